"""Which mode `export` chooses from the training pairs."""

import shutil

import pytest

from corpora.helpers import NO_HOLD_OUT, prepare_text, save
from decoding.trained import command
from fairseq_curriculum.decoding.export.mode import choose_mode

NINE = "one two three four five six seven eight nine"


@pytest.mark.parametrize(
    ("pair", "count", "mode", "shares"),
    [
        (("Is it so?", "is it so"), 4, "paraphrase", ("4.0%", "4.0%")),
        (("Is it so?", "is it so"), 5, "rewrite", ("5.0%", "5.0%")),
        (("Who no what is it?", "What is it?"), 14, "paraphrase", ("14.0%", "0.0%")),
        (("Who no what is it?", "What is it?"), 15, "rewrite", ("15.0%", "0.0%")),
        ((f"{NINE} tne", f"{NINE} ten"), 15, "rewrite", ("15.0%", "0.0%")),
        ((f"{NINE} tne", f"zero {NINE} ten"), 60, "paraphrase", ("0.0%", "0.0%")),
    ],
)
def test_the_mode_follows_the_share_of_near_copies(tmp_path, pair, count, mode, shares):
    pairs = [(f"say it {i}", f"tell me {i}")[:: (-1) ** i] for i in range(100 - count)]
    pairs += [pair] * count
    path = save(tmp_path / "pairs.tsv", "".join(f"{s}\t{t}\n" for s, t in pairs))
    options = (*NO_HOLD_OUT, "--tokenizer", "space", "--words")
    choice = choose_mode(prepare_text("pairs", path, tmp_path / "data", *options))
    assert choice.mode == mode
    assert tuple(word for word in choice.reason.split() if "%" in word) == shares


def _choice(tmp_path, rows, *options):
    path = save(tmp_path / "pairs.tsv", "".join("\t".join(row) + "\n" for row in rows))
    options = (*NO_HOLD_OUT, "--tokenizer", "space", "--words", *options)
    return choose_mode(prepare_text("pairs", path, tmp_path / "data", *options))


WORDS = [("you have", "thou hast"), ("he has", "the man hath")] * 10
STYLED = [(f"{old} a w{i}", f"{new} a w{i}") for i, (old, new) in enumerate(WORDS)]


def test_a_change_of_style_is_a_rewrite_however_far_its_targets_are(tmp_path):
    choice = _choice(tmp_path, STYLED)
    assert (choice.mode, choice.by_near_copies) == ("rewrite", False)
    assert choice.reason.startswith("67% of each side's")  # of the sources', all but "a"


@pytest.mark.parametrize("prompts", [["say again"], ["paraphrase:", "reword this.", "anew"]])
def test_an_instruction_before_each_source_is_no_style(tmp_path, prompts):
    pairs = STYLED + [pair[::-1] for pair in STYLED]
    rows = [(f"{prompts[i % len(prompts)]} {s}", t) for i, (s, t) in enumerate(pairs)]
    assert _choice(tmp_path, rows).mode == "paraphrase"


def test_the_same_pairs_in_both_directions_are_paraphrases_unless_tagged(tmp_path):
    back = [pair[::-1] for pair in STYLED]
    assert _choice(tmp_path, STYLED + back).mode == "paraphrase"
    rows = [(f"<2old> {s}", t) for s, t in STYLED] + [(f"<2new> {s}", t) for s, t in back]
    assert _choice(tmp_path, rows).mode == "rewrite"


def test_the_words_of_a_source_with_many_targets_are_not_avoided(tmp_path):
    rows = [(f"a{i} b{i} here", f"c{i}x{k} d{i} here") for i in range(20) for k in range(6)]
    assert _choice(tmp_path, rows).mode == "paraphrase"


def test_export_says_why_it_chose_the_mode_even_without_the_text(trained, tmp_path):
    data = shutil.copytree(trained.prepared, tmp_path / "data")
    words = "export", trained.checkpoint, data, tmp_path / "model", "--no-ctranslate2"
    assert "% of the training targets are near copies" in command(*words)[1]
    shutil.rmtree(data / "text")
    status, printed = command(*words)
    assert status == 0 and f"mode paraphrase, because {data} has no training text" in printed
    assert "mode rewrite, because you asked for it" in command(*words, "--mode", "rewrite")[1]
