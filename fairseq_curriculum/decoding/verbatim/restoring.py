"""Putting a source's spans back into what the model wrote.

A stand-in that was copied turns back into its span. For any other span, the output is aligned with
the source word by word, and the span goes where its neighbours went.
"""

from collections import Counter, defaultdict
from dataclasses import replace
from difflib import SequenceMatcher
from typing import NamedTuple

from fairseq_curriculum.decoding.verbatim.masking import Masked
from fairseq_curriculum.decoding.verbatim.spans import (
    Unit,
    find_spans,
    joined,
    times_held,
    units_of,
)
from fairseq_curriculum.text.scripts import UNSPACED
from fairseq_curriculum.text.words import NUMBERS

_REACH = 3
"""A span that is further than this from any word that the output shares has no place there."""
_LONGEST_PHRASE = 8
_CORRECTING = frozenset([
    "no", "not", "nope", "sorry", "wait", "rather", "instead", "or", "actually", "scratch", "make",
    "mean", "meant", "oops", "oh", "er", "erm", "uh", "um",
])  # fmt: skip
_SPELT_SIGNS = frozenset(["percent", "dollar", "dollars", "euro", "euros", "pound", "pounds"])
_READ_AS = {"2": {"to", "too"}, "4": {"for"}}


class Restored(NamedTuple):
    text: str
    mended: bool = False
    """Whether a span that the model had left out or changed was put back."""
    lost: bool = False
    meant: bool = False
    """Whether leaving the lost spans out is the rewriting that was asked for."""


class _Gap(NamedTuple):
    """A stretch of the source, the part that the model saw, and the output that stands for it."""

    source: range
    seen: list[int]
    output: range


def restore(source: Masked, written: str, *, rewriting: bool, english: bool) -> Restored:
    draft = _Draft(source, written)
    missing = draft.missing()
    meant = {i for i in missing if rewriting and english and draft.is_meant_to_go(i)}
    mended = [draft.mend(i) for i in missing if i not in meant]
    text, needed = draft.finished(), [span for span in source.spans if not span.optional]
    # A rewrite may well say once what its source says twice.
    wanted = Counter(span.text for span in needed if span.kind == "number" and not rewriting)
    lost = {s.text for s in needed if times_held(text, s.text, s.kind) < max(1, wanted[s.text])}
    excused = bool(lost) and lost <= {source.units[i].text for i in meant}
    return Restored(text, any(mended), bool(lost), excused)


def _is_in(text: str, span: Unit) -> bool:
    return times_held(text, span.text, span.kind) > 0


class _Draft:
    """The output's units. Places in the source count all units, also those that were left out."""

    def __init__(self, source: Masked, written: str) -> None:
        self._units = source.units
        self._out = units_of(written, (s for s in find_spans(written) if s.kind == "number"))
        self._written = [unit.text.casefold() for unit in self._out]
        self._shown = [unit.shown.casefold() for unit in source.units]
        """Both are case-folded, and stand for `_out` and `_units` in the alignment."""
        self._before: defaultdict[int, list[int]] = defaultdict(list)
        """The source's units that are to be inserted, by the output's unit that they precede."""
        self._filled: set[int] = set()
        self._exchange_stand_ins()
        self._gaps: dict[int, _Gap] = {}
        self._align()

    def _exchange_stand_ins(self) -> None:
        for unit, key in zip(self._units, self._shown, strict=True):
            if unit.kind and key and key != unit.text.casefold():
                for j, word in enumerate(self._written):
                    # A model may inflect a stand-in: Indian for India.
                    inflected = len(key) > 3 and word.startswith(key) and word not in self._shown
                    if word == key or inflected:
                        self._written[j] = key
                        self._put(unit, j)

    def _put(self, unit: Unit, j: int) -> None:
        self._out[j] = replace(unit, space=self._out[j].space)
        self._filled.add(j)

    def _align(self) -> None:
        places = [i for i, key in enumerate(self._shown) if key]
        matcher = SequenceMatcher(None, [self._shown[i] for i in places], self._written, False)
        matched = [
            (places[a + k], b + k) for a, b, n in matcher.get_matching_blocks() for k in range(n)
        ]
        last = (-1, -1)
        for i, j in [*matched, (len(self._shown), len(self._written))]:
            stretch = range(last[0] + 1, i)
            gap = _Gap(stretch, [k for k in stretch if self._shown[k]], range(last[1] + 1, j))
            self._gaps |= dict.fromkeys(stretch, gap)
            last = i, j

    def missing(self) -> list[int]:
        """The first place of each span that the model was shown and did not write."""
        text = joined(self._out)
        first = {
            unit.text: i
            for i, unit in reversed(list(enumerate(self._units)))
            if unit.kind and self._shown[i] and i in self._gaps and not _is_in(text, unit)
        }
        return sorted(first.values())

    def is_meant_to_go(self, i: int) -> bool:
        """As in "in 1990, no, 1991" and "going 2 school"."""
        gap = self._gaps[i]
        after = self._shown[i + 1 : min(gap.source.stop, i + _LONGEST_PHRASE)]
        is_spelt = any(self._written[j] in _READ_AS.get(self._shown[i], ()) for j in gap.output)
        return is_spelt or any(w in _CORRECTING and w not in self._written for w in after)

    def mend(self, i: int) -> bool:
        if self._is_inserted(i):
            return True
        unit, gap = self._units[i], self._gaps[i]
        if (j := self._counterpart(i)) is not None:
            self._put(unit, j)
            has_sign = not unit.text.replace(",", "").replace(".", "").isalnum()
            spelt = _SPELT_SIGNS.difference(self._shown).intersection(self._written[j + 1 : j + 2])
            if unit.kind == "number" and has_sign and spelt:
                self._out[j + 1] = Unit("", "")  # not "$5 dollars"
            return True
        if unit.optional:
            return False
        seen, has_neighbour = gap.seen, len(gap.source) < len(self._units)
        if not gap.output and len(seen) <= _LONGEST_PHRASE and has_neighbour:
            # The model skipped a phrase, which reads better whole than as its span alone.
            self._before[gap.output.start] += [k for k in seen if self._is_wanted_back(k)]
            return True
        distance, j = self._place(i)
        if distance <= _REACH:
            # Where the output is short of words, the one that led up to the span has gone too.
            lead = i - 1 in seen and self._shown[i - 1] not in self._written
            lead = lead and len(seen) > len(gap.output) + 1 and self._is_wanted_back(i - 1)
            self._before[j] += [i - 1, i] if lead and self._units[i - 1].is_word else [i]
        return distance <= _REACH

    def _is_inserted(self, i: int) -> bool:
        return any(i in inserted for inserted in self._before.values())

    def _is_wanted_back(self, i: int) -> bool:
        unit = self._units[i]
        return not self._is_inserted(i) and not (unit.kind and _is_in(joined(self._out), unit))

    def _counterpart(self, i: int) -> int | None:
        """What the model wrote instead: a number of its own, or another word in the same place."""
        unit, gap = self._units[i], self._gaps[i]
        out, written = self._out, self._written
        new = [j for j, w in enumerate(written) if w not in self._shown and j not in self._filled]
        if unit.kind == "number":
            numbers = [j for j in new if out[j].kind or NUMBERS.get(written[j]) == unit.text]
            if numbers:
                return min(numbers, key=lambda j: abs(j - self._place(i)[1]))
        if len(gap.seen) == len(gap.output) <= _REACH and not unit.optional:
            j = gap.output[gap.seen.index(i)]
            return j if j in new and out[j].is_word else None
        return None

    def _place(self, i: int) -> tuple[int, int]:
        """How many words lie between a span and the nearest shared one, and its place by that."""
        gap, units = self._gaps[i], self._units
        left = sum(units[k].is_word for k in gap.seen if k < i)
        right = sum(units[k].is_word for k in gap.seen if k > i)
        # A word stays beside its neighbour, if the output has moved that elsewhere.
        for k, side in ((i - 1, 1), (i + 1, 0)):
            if left and right and self._written.count(self._shown[k]) == 1 and units[k].is_word:
                return 0, self._written.index(self._shown[k]) + side
        if not any(self._shown[i + 1 :]) and not units[i - 1].is_word:
            return 0, gap.output.stop
        # The places between words: not within "don't", and not behind the closing mark.
        end = max((j + 1 for j in gap.output if self._out[j].is_word), default=gap.output.start)
        places = [*filter(self._begins_word, gap.output), end]
        is_after_word = gap.source.start > 0 and units[gap.source.start - 1].is_word
        if left < right or (left == right and is_after_word):
            return left, places[min(left, len(places) - 1)]
        return right, places[max(0, len(places) - 1 - right)]

    def _begins_word(self, j: int) -> bool:
        unit = self._out[j]
        return j == 0 or (unit.is_word and bool(unit.space or UNSPACED.match(unit.text)))

    def finished(self) -> str:
        units, seen = self._units, [i for i, key in enumerate(self._shown) if key]
        for i in (i for i, key in enumerate(self._shown) if not key):
            edge = 0 if i < seen[0] else len(self._out) if i > seen[-1] else None
            self._before[self._place(i)[1] if edge is None else edge].append(i)
        result: list[Unit] = []
        for j in range(len(self._out) + 1):
            inserted = sorted(self._before.get(j, ()))
            for i in inserted:
                is_glued = not units[i].space and i > 0 and self._follows(result, i)
                result.append(replace(units[i], space="" if is_glued else " "))
            if j < len(self._out):
                unit = self._out[j]
                if inserted:
                    following = units[inserted[-1] + 1 : inserted[-1] + 2]
                    is_same = following and following[0].text.casefold() == unit.text.casefold()
                    apart = " " if unit.is_word and not UNSPACED.match(unit.text) else unit.space
                    unit = replace(unit, space=following[0].space if is_same else apart)
                result.append(unit)
        return joined(result)

    def _follows(self, result: list[Unit], i: int) -> bool:
        """Whether a unit that had no space before it can do without one here."""
        unit, before = self._units[i], self._units[i - 1]
        is_same = bool(result) and result[-1].text.casefold() == before.text.casefold()
        return is_same or not unit.is_word or bool(UNSPACED.match(before.text))
