import json
from collections import Counter
from dataclasses import dataclass, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacremoses import MosesPunctNormalizer, MosesTokenizer

from fairseq_curriculum.corpora.tokenising import tokenise_all
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.text.cleaning import clean
from fairseq_curriculum.text.moses import MosesPipeline
from fairseq_curriculum.text.moses_rules import Moses
from fairseq_curriculum.text.stored import PIPELINES, load_pipeline, save_pipeline
from fairseq_curriculum.text.symbols import RESERVED
from support import run

WORDS = MosesPipeline()
COUNTS = Counter({"like": 9, "much": 7, "lower": 5, "x@@": 4, "</s>": 4, "<2formal>": 3, "'t": 2})
BPE = replace(WORDS.learn(COUNTS, 250)[0], pieces=())
STRICT, LOWER = MosesPipeline(tokenizer="moses-strict"), MosesPipeline(lowercase=True)
MOSES = Moses("en", lowercase=False, strict=True)
TOKENIZER, NORMALIZER = MosesTokenizer("en"), MosesPunctNormalizer("en")


@pytest.mark.parametrize("pipeline", [WORDS, BPE], ids=["words", "bpe"])
@pytest.mark.parametrize(
    "text",
    [
        'I don\'t like "R&B" [much].',
        "i <3 u",
        "a final @@",
        "x@@ y",
        "At 10:30, see http://example.org/a?b=1&c=2.",
        "C++ and/or C# for $5 (50%)?",
        "It is known as 'the one', lol :-P",
        "the kids' toys and the dogs' bowls",
        "안녕 하세요",
        "我喜欢你。",
        "क्या आप ठीक हैं?",
        "ok 👩‍👩‍👧",
    ],
)
def test_text_comes_back_as_written(pipeline, text):
    assert pipeline.decode(pipeline.encode(text)) == text


def test_curly_quotes_are_normalised():
    assert WORDS.encode("I don’t like “R&B” [much].") == 'I don \'t like " R&B " [ much ] .'


def test_a_marker_that_ends_a_hypothesis_is_removed():
    assert BPE.decode("so mu@@ ch lo@@") == "so much lo"


def test_french_elision_follows_the_language():
    french = MosesPipeline(language="fr")
    assert french.encode("L'homme d'ici") == "L' homme d' ici"
    assert french.decode("L' homme d' ici") == "L'homme d'ici"


def test_a_leading_tag_survives_and_is_not_decoded():
    assert BPE.encode("<2formal> like much") == "<2formal> like much"
    assert LOWER.encode(" <2Formal>Hi") == "<2Formal> hi"
    assert BPE.decode("<2formal> like") == "like"


def test_text_never_becomes_one_of_fairseqs_symbols():
    assert "</s>" not in BPE.encode("like </s> much").split()
    assert BPE.decode(BPE.encode("like </s> much")) == "like </s> much"
    assert WORDS.encode("a </s> b") == "a <unk> b"


def test_lower_casing_keeps_abbreviations_and_splits_full_stops():
    expected = "mr. smith left . he ran ."
    assert LOWER.encode("Mr. Smith left. He ran.") == expected
    assert LOWER.encode("mr. smith left. he ran.") == expected


_PIECES = st.sampled_from(
    ["a", "Mr", "No", "B", "7", "x-y", "-", "é", "’", "DOTMULTI", *" " * 6, *",,..?!'\"&(:"]
)


@given(st.lists(_PIECES, max_size=12).map("".join).map(clean))
def test_the_strict_tokenizer_is_sacremoses(text):
    assert STRICT.tokenize(text) == TOKENIZER.tokenize(NORMALIZER.normalize(text), escape=False)


@given(
    st.lists(st.sampled_from(["a", "Mr", "No", "B", "7", "7,", "x-y", "-", "so,"]), min_size=1),
    st.sampled_from(["", ".", "?", "!"]),
)
def test_the_shortcut_for_plain_sentences_changes_nothing(words, mark):
    text = " ".join(words) + mark
    assert MOSES.tokenize(text) == MOSES.apply_rules(text)


@given(st.text([chr(c) for c in (*range(0xA1), 0x200B, 0x2028, 0x4E00, 0xFEFF)], max_size=30))
def test_any_text_encodes_to_one_line_and_decodes(text):
    encoded = BPE.encode(text)
    assert encoded == " ".join(encoded.split())
    assert not set(encoded.split()) & set(RESERVED)
    assert len(BPE.decode(encoded).splitlines()) <= 1


def test_workers_tokenise_as_one_process_does():
    sentences = [f"Is {i % 9000}, then, enough?" for i in range(10_000)]
    words = tokenise_all(sentences, WORDS, workers=2)
    assert words == {f"Is {i}, then, enough?": f"Is {i} , then , enough ?" for i in range(9000)}


def test_a_saved_pipeline_loads_without_sacremoses_or_torch(tmp_path):
    save_pipeline(BPE, tmp_path)
    assert load_pipeline(tmp_path) == BPE
    script = (
        "import sys; from fairseq_curriculum.text.stored import load_pipeline;"
        "load_pipeline(sys.argv[1]);"
        "print({'sacremoses', 'subword_nmt', 'torch'} & set(sys.modules))"
    )
    assert run("python", "-c", script, tmp_path).stdout == "set()\n"


def test_a_newer_or_damaged_pipeline_is_refused(tmp_path):
    save_pipeline(WORDS, tmp_path)
    path = tmp_path / "pipeline.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 3}))
    with pytest.raises(UserError, match=r"version 3.*upgrade"):
        load_pipeline(tmp_path)
    path.write_text("[")
    with pytest.raises(UserError, match="damaged"):
        load_pipeline(tmp_path)


def edit_stored(folder, change):
    path = folder / "pipeline.json"
    path.write_text(json.dumps(change(json.loads(path.read_text()))))


@pytest.mark.parametrize("version", [1, 2])
def test_a_setting_that_joins_later_leaves_stored_pipelines_whole(tmp_path, monkeypatch, version):
    @dataclass(frozen=True, kw_only=True)
    class Later(MosesPipeline):
        truecase: bool = False

    save_pipeline(BPE, tmp_path)
    edit_stored(tmp_path, lambda stored: stored | {"version": version})
    monkeypatch.setitem(PIPELINES, "moses", Later)
    assert load_pipeline(tmp_path) == Later(merges=BPE.merges)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda stored: stored | {"tokenizer": "mecab"}, "names the tokenizer 'mecab'"),
        (lambda stored: stored | {"merges": [1]}, "merges.0: Input should be a"),
        (
            lambda stored: {k: v for k, v in stored.items() if k != "lowercase"},
            "lowercase: Field required",
        ),
    ],
)
def test_a_pipeline_that_cannot_be_rebuilt_is_never_replaced_by_another(tmp_path, change, message):
    save_pipeline(BPE, tmp_path)
    edit_stored(tmp_path, change)
    with pytest.raises(UserError, match=message):
        load_pipeline(tmp_path)
