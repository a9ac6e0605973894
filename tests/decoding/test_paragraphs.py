import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from decoding.scripted import answering
from decoding.trained import command
from fairseq_curriculum.decoding.folder import ModelFolder
from fairseq_curriculum.decoding.paragraphs import is_longer, split_sentences, usual_source
from fairseq_curriculum.text.cleaning import clean

SENTENCES = ["ma will sell da car.", "pops will fix da tv.", "the kid will find da book."]
PARAGRAPH = " ".join(SENTENCES)


def formal(shown):
    return [shown.replace(" da ", " the "), shown.replace(" da ", " that ")]


@given(st.text(st.sampled_from("aB .?!\"'()。😀3…é\u0301") | st.characters()))
def test_splitting_loses_no_text(text):
    text = clean(text)
    sentences = split_sentences(text, "en")
    assert "".join(sentences) == text and (all(sentences) or not text)


@pytest.mark.parametrize(
    "sentences, language",
    [
        (["Dr. Smith paid $3.50, e.g. for tea. ", "see a.org/b?C=1! ", "ok"], "en"),
        (["我爱你。", "你好吗？", "很好"], "zh-TW"),
    ],
)
def test_abbreviations_and_addresses_end_no_sentence(sentences, language):
    assert split_sentences("".join(sentences), language) == sentences


def test_one_stray_paragraph_does_not_count_as_the_usual_length():
    sources = ["Yes."] * 80 + ["Yes. No."] * 19 + ["Far too long. " * 50]
    assert usual_source(sources, "en") == {"characters": 8, "sentences": 2, "common_sentences": 1}


def test_paragraphs_are_rewritten_in_one_batch_and_joined(either):
    paraphraser, batches = answering(either, formal)
    assert paraphraser([PARAGRAPH, "", SENTENCES[0]], n=2) == [
        formal(PARAGRAPH),
        [""],
        formal(SENTENCES[0]),
    ]
    assert batches == [[*SENTENCES, SENTENCES[0]]]


@pytest.mark.parametrize(
    "usual, splitting, count",
    [
        ({"characters": 68, "sentences": 3}, "auto", 1),
        ({"characters": 67, "sentences": 3}, "auto", 3),
        ({"characters": 68, "sentences": 2}, "auto", 3),
        ({"characters": 68, "sentences": 3}, "always", 3),
        ({"characters": 1, "sentences": 1}, "never", 1),
        (None, "auto", 3),
    ],
)
def test_auto_splits_what_is_longer_than_in_training(model, tmp_path, usual, splitting, count):
    folder = shutil.copytree(model, tmp_path / "model")
    settings = json.loads((folder / "model.json").read_text())
    del settings["usual_source"]
    (folder / "model.json").write_text(
        json.dumps(settings | ({"usual_source": usual} if usual else {}))
    )
    paraphraser, batches = answering(folder, formal)
    paraphraser(PARAGRAPH, split_sentences=splitting, mode="rewrite")
    assert len(PARAGRAPH) == 68 and len(batches[0]) == count


def test_a_paraphrase_splits_a_line_of_more_sentences_than_was_common():
    usual = {"characters": 500, "sentences": 3, "common_sentences": 2}
    longer = [is_longer(SENTENCES[:n], usual, rewriting=False) for n in (2, 3)]
    assert longer == [False, True]


def test_export_records_that_the_sources_were_single_sentences(model):
    assert ModelFolder.open(model).settings["usual_source"]["sentences"] == 1


def test_what_is_not_rewritten_stays_in_its_place(pieces, caplog):
    beams = {"ma will sell da car.": ["ma sells"], "the kid will find da book.": ["found."]}
    paraphraser, _ = answering(pieces, lambda shown: beams.get(shown, []))
    ((found,),) = (r.paraphrases for r in paraphraser.stream(f"1. {PARAGRAPH} 🙏"))
    assert found.text == "1. ma sells. pops will fix da tv. found. 🙏"
    assert found.flags == ("no-candidate",) and found.score == -1
    assert "line 1: no paraphrase met the conditions; a sentence is passed" in caplog.text


def test_a_line_past_the_models_limit_is_still_rewritten(model):
    paraphraser, _ = answering(model, formal)
    line = " ".join(SENTENCES * 200)
    assert paraphraser(line) == formal(line)[:1]
    assert paraphraser(line, split_sentences="never") == [line]


def test_a_lines_tag_holds_for_all_its_sentences(tagged):
    paraphraser, tags = answering(tagged, lambda shown: ["mom"])[0], set()
    search = paraphraser._fairseq.search
    paraphraser._fairseq.search = lambda queries, how: (
        tags.update(query.tokens[0] for query in queries) or search(queries, how)
    )
    paraphraser("<2informal> my mom. my mom.", style="formal", split_sentences="always")
    assert tags == {"<2informal>"}


def test_the_command_gives_each_sentence_what_it_gives_it_alone(model):
    arguments = ("paraphrase", model, "--split-sentences", "always")
    whole, *parts = command(*arguments, stdin="\n".join([PARAGRAPH, *SENTENCES]))[1].splitlines()
    assert whole.replace(".", "") == " ".join(parts).replace(".", "")


@pytest.mark.parametrize(
    "block",
    [
        ["```python", "sell da car", "", "  ", "~~~", "    ```", "``` da", "```"],
        ["~~~~", "~~~", "sell da car", "~~~~~ "],
        ["- ```", "  sell da car", "  > ```", "  ```"],
        ["> ```", "> sell da car", "> ```"],
    ],
)
def test_a_code_block_passes_through_across_chunks(pieces, block, caplog):
    chunks = [[line] for line in [SENTENCES[0], *block, SENTENCES[0]]]
    first, *code, last = (r for (r,) in answering(pieces, formal)[0].stream_chunks(chunks))
    assert first.texts == last.texts == formal(SENTENCES[0])[:1]
    assert ["".join(result.texts) for result in code] == block and not caplog.text
    assert {p.flags for result in code for p in result.paraphrases} == {("code",)}


def test_a_fence_that_is_never_closed_is_named(pieces, caplog):
    answering(pieces, formal)[0](["```da``` car", "~~~ da car ~~~", "```", *SENTENCES])
    assert "line 3: this code fence is never closed" in caplog.text


def test_a_fence_in_a_column_holds_no_other_row(model):
    table = f"text\n```\n{SENTENCES[0]}\n"
    assert "code" not in command("paraphrase", model, "--column", "text", stdin=table)[1]
    assert '["code"]' in command("paraphrase", model, "--format", "jsonl", stdin=table)[1]


@pytest.mark.parametrize(
    "line",
    [
        "| sell da car | fix da tv |",
        "  |sell da car. fix da tv.|| 12 |   fix da tv  |  ",
        "> | sell da car | fix da tv",
        "|:--|--:|",
        "- sell da car  ",
        "sell da car. fix da tv.\\",
        "?  ",
    ],
)
def test_bars_and_line_breaks_are_kept(pieces, line):
    paraphraser, batches = answering(pieces, formal)
    assert paraphraser(line) == formal(line)[:1] and "|" not in str(batches)
