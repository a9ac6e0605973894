"""`--swap-words`."""

from types import SimpleNamespace

import pytest
import torch
from fairseq.data import Dictionary, LanguagePairDataset

from fairseq_curriculum.training.swapping import WordSwapper


def swapped(pairs, rate=1.0, seed=1, **padding):
    """The first pair's source, target and decoder's input, as text."""
    words = Dictionary()
    sides = [[words.encode_line(text).long() for text in side] for side in zip(*pairs, strict=True)]
    sizes = [list(map(len, side)) for side in sides]
    data = LanguagePairDataset(sides[0], sizes[0], words, sides[1], sizes[1], words, **padding)
    torch.manual_seed(seed)
    batch = WordSwapper(data, rate)(data.collater([data[i] for i in range(len(data))]))
    row = batch["id"].tolist().index(0)
    tables = (
        batch["net_input"]["src_tokens"],
        batch["target"],
        batch["net_input"]["prev_output_tokens"],
    )
    texts = (words.string(table[row], extra_symbols_to_ignore={words.pad()}) for table in tables)
    return SimpleNamespace(**dict(zip(["source", "target", "previous"], texts, strict=True)))


@pytest.mark.parametrize("left", [False, True])
@pytest.mark.parametrize(
    ("kept", "other", "rest"),
    [("▁ka ta", "▁ze bra", "▁{} ▁ 7 ."), ("ka@@ ta", "ze@@ bra", "{} 7 .")],
    ids=["sentencepiece", "bpe"],
)
def test_a_kept_word_changes_alike_everywhere_and_a_rewritten_one_never(kept, other, rest, left):
    pairs = [(f"{kept} {rest.format('u')} {kept}", f"{kept} {rest.format('you')}")]
    pairs.append((f"{other} {other} {other} {other}",) * 2)
    found = [swapped(pairs, seed=seed, left_pad_target=left) for seed in range(12)]
    expected = {tuple(text.replace(kept, word) for text in pairs[0]) for word in (kept, other)}
    assert {(one.source, one.target) for one in found} == expected
    assert all(one.previous == one.target for one in found)


def test_a_dropped_word_changes_where_the_target_adds_nothing():
    source = swapped([("▁um ▁so", "▁So"), ("▁a ▁b ▁c",) * 2]).source.split()
    assert source[0] != "▁um" and source[1] == "▁so"


@pytest.mark.parametrize(
    "pair",
    [("▁um", "▁well"), ("▁anna", "▁Anna"), ("▁so ▁so", "▁So ▁so"), ("▁two", "▁2"), ("▁dot", ".")],
)
def test_a_word_that_may_have_been_rewritten_stays(pair):
    for seed in range(5):
        found = swapped([pair, ("▁a ▁b ▁c ▁d",) * 2], seed=seed)
        assert (found.source, found.target) == pair


def test_the_rate_is_a_share_of_the_words_and_the_seed_decides_which():
    text = " ".join(f"▁{a}{b}" for a in "abcdefghijklmnopqrst" for b in "abcdefghijklmnopqrst")
    first, again, other = (swapped([(text, text)], 0.25, seed).source for seed in (1, 1, 2))
    assert first == again != other
    changed = sum(a != b for a, b in zip(first.split(), text.split(), strict=True))
    assert 70 < changed < 130  # 100 of 400, give or take 3.5 standard deviations
