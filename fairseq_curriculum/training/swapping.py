"""`--swap-words`: a pair's rarer words give way to random ones, the same on both sides.

A model can otherwise learn its few pairs by heart, and then garbles the words that they lack.
"""

import random
import re
from collections import Counter, defaultdict
from functools import cache
from typing import Any

import numpy as np
import torch

from fairseq_curriculum.text.pieces import BEGINS, GOES_ON
from fairseq_curriculum.text.scripts import UNSPACED
from fairseq_curriculum.text.symbols import FILLER, PAD

Word = tuple[int, ...]

_COMMON = 300  # a word that was counted more often is swapped less, by the root of its count
_MOST_PAIRS = 30_000
_WORD = re.compile("Bc*|Sc+|m*e")  # over the tokens' kinds
_LETTERS = re.compile(r"[^\W\d_]")


def _kind(token: str, marks_beginnings: bool) -> str:
    """B, c, m, e: it begins, continues, is in the middle of or ends a word. S: a lone space."""
    text = token.removeprefix(BEGINS).removesuffix(GOES_ON)
    if token == BEGINS:
        return "S"
    if not _LETTERS.match(text) or FILLER.fullmatch(text):
        return "x"
    if marks_beginnings and not UNSPACED.match(text):
        return "B" if token.startswith(BEGINS) else "c"
    return "m" if token.endswith(GOES_ON) else "e"


class WordSwapper:
    """A word gives way to one of as many tokens, so a batch keeps its shape."""

    def __init__(self, pairs: Any, rate: float) -> None:
        """`pairs` is fairseq's dataset."""
        self._rate, self._symbols = rate, pairs.src_dict.symbols
        marks = any(token.startswith(BEGINS) for token in self._symbols)
        self._kinds = [_kind(token, marks) for token in self._symbols]
        rows = range(0, len(pairs), -(-len(pairs) // _MOST_PAIRS))
        sources, targets = (
            Counter(word for i in rows for word in self._words(tuple(side[i].tolist())).values())
            for side in (pairs.src, pairs.tgt)
        )
        self._chances = {
            word: rate * (_COMMON / max(_COMMON, count)) ** 0.5
            for word, count in (sources + targets).items()
        }
        self._stock: defaultdict[int, list[Word]] = defaultdict(list)
        for word in targets:  # a word of the sources alone may be one to correct
            self._stock[len(word)].append(word)
        self._folded = cache(lambda word: "".join(map(self._symbols.__getitem__, word)).lower())

    def _words(self, tokens: Word) -> dict[int, Word]:
        """By where each begins. Marks and digits are no words."""
        kinds = "".join(map(self._kinds.__getitem__, tokens))
        return {a: tokens[a:b] for a, b in map(re.Match.span, _WORD.finditer(kinds))}

    def _swappable(self, old: list[Word], new: list[Word], *, adds_others: bool) -> list[Word]:
        """Those that are kept or surely dropped. Any other may be rewritten, if only in case."""
        fold = self._folded
        spellings = Counter(map(fold, {*old, *new}))
        only_drops = not adds_others and {*map(fold, new)} <= {*map(fold, old)}
        safe = set(old if only_drops else new)
        return [word for word in dict.fromkeys(old) if word in safe and spellings[fold(word)] == 1]

    def _swaps(self, words: list[Word], rng: random.Random) -> dict[Word, Word]:
        return {
            word: rng.choice(stock)
            for word in words
            if (stock := self._stock[len(word)])
            if rng.random() < self._chances.get(word, self._rate)
        }

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        # fairseq seeds torch at each update, so a resumed run swaps the same words.
        rng, inputs = random.Random(int(torch.randint(2**62, ()))), batch["net_input"]
        tensors = inputs["src_tokens"], batch["target"], inputs["prev_output_tokens"]
        tables = [tensor.tolist() for tensor in tensors]
        for source, target, previous in zip(*tables, strict=True):
            old, new = self._words(tuple(source)), self._words(tuple(target))
            added = set(target).difference(source, [PAD], *new.values())  # such as digits
            words = self._swappable(list(old.values()), list(new.values()), adds_others=bool(added))
            if not (swaps := self._swaps(words, rng)):
                continue
            shifted = {start + 1: word for start, word in new.items()}
            for row, found in ((source, old), (target, new), (previous, shifted)):
                for start, word in found.items():
                    if word in swaps:
                        row[start : start + len(word)] = swaps[word]
        device = batch["target"].device  # numpy reads lists far quicker than torch
        source, target, previous = (torch.from_numpy(np.array(t)).to(device) for t in tables)
        inputs = inputs | {"src_tokens": source, "prev_output_tokens": previous}
        return batch | {"net_input": inputs, "target": target}
