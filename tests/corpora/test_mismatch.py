"""Pairs whose targets belong to other sources are set aside, and no others."""

import csv
import random
import string

import pytest

from benchmarks.curricula import with_shuffled_targets
from corpora.helpers import lines, prepare_text
from fairseq_curriculum.corpora.examples import Example
from fairseq_curriculum.corpora.mismatch import mismatched
from fairseq_curriculum.corpora.summary import summary
from fairseq_curriculum.text.edits import only_respell
from support import real_data

RNG = random.Random(1)
WORDS = ["".join(RNG.choices(string.ascii_lowercase, k=5)) for _ in range(150)]
SENTENCES = [RNG.choices(WORDS, k=RNG.randint(5, 14)) for _ in range(600)]
EDITED = [(" ".join(s), " ".join([*s[2:], RNG.choice(WORDS)])) for s in SENTENCES]
CYRILLIC = str.maketrans(string.ascii_lowercase, "абвгдежзийклмнопрстуфхцчшщ")
TRANSLATED = [(" ".join(s), " ".join(s).translate(CYRILLIC)) for s in SENTENCES]


def found(pairs):
    return mismatched([Example(source, (target,)) for source, target in pairs])


def assert_mostly_found(clean, share):
    noisy = with_shuffled_targets(clean, share)
    wrong = {i for i, pair in enumerate(noisy) if pair != clean[i]}
    caught = found(noisy)
    assert len(caught & wrong) > 0.85 * len(wrong) > 0
    assert len(caught - wrong) < 0.15 * len(wrong)


@pytest.mark.parametrize("clean", [EDITED, TRANSLATED], ids=["edited", "translated"])
def test_shuffled_targets_are_found_also_where_true_pairs_share_no_letter(clean):
    assert not found(clean)
    assert_mostly_found(clean, 0.15)
    assert_mostly_found(clean, 0.3)


def test_what_cannot_be_judged_is_kept(caplog):
    assert not found(with_shuffled_targets(EDITED, 1))
    assert "slipped by a row" in caplog.text
    assert not found(with_shuffled_targets(EDITED[:100], 0.3))
    assert not found([*EDITED, *((word, RNG.choice(WORDS)) for word in WORDS)])


@pytest.mark.slow
def test_quoras_free_paraphrases_are_kept():
    pairs = [tuple(line.split("\t")) for line in lines(real_data("quora/pairs-85k.tsv"))[:4000]]
    assert not found(pairs)
    assert_mostly_found(pairs, 0.3)


def test_prepare_lists_what_it_sets_aside_and_leaves_the_test_set_whole(tmp_path):
    pairs = [(f"={source}", target) for source, target in with_shuffled_targets(EDITED, 0.3)]
    (file := tmp_path / "pairs.tsv").write_text("".join(f"{s}\t{t}\n" for s, t in pairs))
    sifted = prepare_text("pairs", file, tmp_path / "sifted")
    whole = prepare_text("pairs", file, tmp_path / "whole", "--keep-mismatched")
    with (sifted.path / "mismatched.csv").open(encoding="utf-8-sig", newline="") as stream:
        listed = [row["source"] for row in csv.DictReader(stream)]
    gone = set(lines(whole.source("train"))) - set(lines(sifted.source("train")))
    assert sorted(listed) == sorted(f"'{source}" for source in gone)
    assert f"{len(gone)} training pairs" in summary(sifted) and len(gone) > 100
    assert lines(sifted.source("test")) == lines(whole.source("test"))

    file.write_text(f"{file.read_text()}a new one\tthe new one\n")
    more = prepare_text("pairs", file, tmp_path / "more", "--with-pairs-of", sifted.path)
    assert lines(more.source("test")) == lines(sifted.source("test"))
    assert lines(more.source("train")).count("a new one") == 20
    assert more.manifest["settings"]["corrections"] == [["", "a new one", "the new one"]]


def test_a_change_of_spelling_is_told_from_a_change_of_words():
    old = "Il eſt vray que ie ne ſçay pas encore ce que vous auez dit à noſtre pere"
    assert only_respell(
        [(old, "Il est vrai que je ne sçay pas encore ce que vous avez dit à notre pere")]
    )
    assert not only_respell([(old, old.replace(" encore", ""))])
    assert not only_respell(EDITED)
