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
    holds,
    joined,
    times_held,
    units_of,
)
from fairseq_curriculum.text.scripts import UNSPACED
from fairseq_curriculum.text.words import number_named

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
    """A stretch of the source, and the stretch of the output that stands for it."""

    source: range
    output: range


def restore(source: Masked, written: str, *, rewriting: bool) -> Restored:
    draft = _Draft(source, written)
    missing = draft.missing()
    meant = {i for i in missing if rewriting and draft.is_meant_to_go(i)}
    mended = [draft.mend(i) for i in missing if i not in meant]
    text = draft.finished()
    # A rewrite may well say once what its source says twice.
    wanted = Counter(span.text for span in source.spans if span.kind == "number" and not rewriting)
    lost = {s.text for s in source.spans if times_held(text, s) < max(1, wanted[s.text])}
    excused = bool(lost) and lost <= {source.units[i].text for i in meant}
    return Restored(text, any(mended), bool(lost), excused)


class _Draft:
    """The output's units. Places in the source count all units, also those that were left out."""

    def __init__(self, source: Masked, written: str) -> None:
        self._source = source
        self._out = units_of(written, (s for s in find_spans(written) if s.kind == "number"))
        self._theirs = [unit.text.casefold() for unit in self._out]
        self._ours = [shown.casefold() for shown in source.shown]
        self._before: defaultdict[int, list[int]] = defaultdict(list)
        """The source's units that are to be inserted, by the output's unit that they precede."""
        self._filled: set[int] = set()
        self._exchange_stand_ins()
        self._gaps: dict[int, _Gap] = {}
        self._align()

    def _exchange_stand_ins(self) -> None:
        for unit, key in zip(self._source.units, self._ours, strict=True):
            if unit.kind and key and key != unit.text.casefold():
                for j, word in enumerate(self._theirs):
                    # A model may inflect a stand-in: Indian for India.
                    inflected = len(key) > 3 and word.startswith(key) and word not in self._ours
                    if word == key or inflected:
                        self._theirs[j] = key
                        self._put(unit, j)

    def _put(self, unit: Unit, j: int) -> None:
        self._out[j] = replace(unit, space=self._out[j].space)
        self._filled.add(j)

    def _align(self) -> None:
        places = [i for i, key in enumerate(self._ours) if key]
        matcher = SequenceMatcher(None, [self._ours[i] for i in places], self._theirs, False)
        matched = [
            (places[a + k], b + k) for a, b, n in matcher.get_matching_blocks() for k in range(n)
        ]
        last = (-1, -1)
        for i, j in [*matched, (len(self._ours), len(self._theirs))]:
            gap = _Gap(range(last[0] + 1, i), range(last[1] + 1, j))
            self._gaps |= dict.fromkeys(gap.source, gap)
            last = i, j

    def missing(self) -> list[int]:
        """The first place of each span that the model was shown and did not write."""
        text = joined(self._out)
        first = {
            unit.text: i
            for i, unit in reversed(list(enumerate(self._source.units)))
            if unit.kind and self._ours[i] and i in self._gaps and not holds(text, unit)
        }
        return sorted(first.values())

    def is_meant_to_go(self, i: int) -> bool:
        """As in "in 1990, no, 1991" and "going 2 school"."""
        gap = self._gaps[i]
        after = self._ours[i + 1 : min(gap.source.stop, i + _LONGEST_PHRASE)]
        spelt = _READ_AS.get(self._ours[i], set()).intersection(self._theirs[j] for j in gap.output)
        return bool(spelt or _CORRECTING.intersection(after).difference(self._theirs))

    def mend(self, i: int) -> bool:
        if any(i in inserted for inserted in self._before.values()):
            return True
        unit, gap = self._source.units[i], self._gaps[i]
        if (j := self._counterpart(i)) is not None:
            self._put(unit, j)
            has_sign = (
                unit.kind == "number" and not unit.text.replace(",", "").replace(".", "").isalnum()
            )
            if has_sign and _SPELT_SIGNS.difference(self._ours).intersection(
                self._theirs[j + 1 : j + 2]
            ):
                self._out[j + 1] = Unit("", "")  # not "$5 dollars"
            return True
        seen = [k for k in gap.source if self._ours[k]]
        if not gap.output and len(seen) <= _LONGEST_PHRASE and self._has_anchor(gap):
            # The model skipped a phrase, which reads better whole than as its span alone.
            self._before[gap.output.start] += [k for k in seen if self._is_wanted_back(k)]
            return True
        distance, j = self._place(i)
        if distance <= _REACH:
            # Where the output is short of words, the one that led up to the span has gone too.
            lead = i - 1 in seen and self._ours[i - 1] not in self._theirs
            lead = lead and len(seen) > len(gap.output) + 1 and self._is_wanted_back(i - 1)
            self._before[j] += [i - 1, i] if lead and self._source.units[i - 1].is_word else [i]
        return distance <= _REACH

    def _is_wanted_back(self, i: int) -> bool:
        unit = self._source.units[i]
        is_placed = any(i in inserted for inserted in self._before.values())
        return not is_placed and not (unit.kind and holds(joined(self._out), unit))

    def _has_anchor(self, gap: _Gap) -> bool:
        return gap.source.start > 0 or gap.source.stop < len(self._ours)

    def _counterpart(self, i: int) -> int | None:
        """What the model wrote instead: a number of its own, or another word in the same place."""
        unit, gap = self._source.units[i], self._gaps[i]
        new = [
            j for j, w in enumerate(self._theirs) if w not in self._ours and j not in self._filled
        ]
        if unit.kind == "number":
            numbers = [
                j
                for j in new
                if self._out[j].kind == "number" or number_named(self._theirs[j]) == unit.text
            ]
            if numbers:
                return min(numbers, key=lambda j: abs(j - self._place(i)[1]))
        seen = [k for k in gap.source if self._ours[k]]
        if len(seen) == len(gap.output) <= _REACH:
            j = gap.output[seen.index(i)]
            return j if j in new and self._out[j].is_word else None
        return None

    def _place(self, i: int) -> tuple[int, int]:
        """How many words lie between a span and the nearest shared one, and its place by that."""
        gap, units = self._gaps[i], self._source.units
        left = sum(bool(self._ours[k]) and units[k].is_word for k in range(gap.source.start, i))
        right = sum(bool(self._ours[k]) and units[k].is_word for k in range(i + 1, gap.source.stop))
        # A word stays beside its neighbour, if the output has moved that elsewhere.
        for k, side in ((i - 1, 1), (i + 1, 0)):
            if left and right and self._theirs.count(self._ours[k]) == 1 and units[k].is_word:
                return 0, self._theirs.index(self._ours[k]) + side
        start, stop = gap.output.start, gap.output.stop
        # The places between words: not within "don't", and not behind the closing mark.
        words = [j for j in gap.output if self._begins_word(j)]
        end = max((j + 1 for j in gap.output if self._out[j].is_word), default=start)
        places = [*(words or [start]), end] if words else [end]
        if not any(self._ours[i + 1 :]) and units[i - 1].text and not units[i - 1].is_word:
            return 0, stop
        if left < right or (left == right and self._is_after_word(gap)):
            return left, places[min(left, len(places) - 1)]
        return right, places[max(0, len(places) - 1 - right)]

    def _begins_word(self, j: int) -> bool:
        unit = self._out[j]
        return j == 0 or (unit.is_word and bool(unit.space or UNSPACED.match(unit.text)))

    def _is_after_word(self, gap: _Gap) -> bool:
        return gap.source.start > 0 and self._source.units[gap.source.start - 1].is_word

    def finished(self) -> str:
        units, seen = self._source.units, [i for i, key in enumerate(self._ours) if key]
        for i in (i for i, key in enumerate(self._ours) if not key):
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
        unit, before = self._source.units[i], self._source.units[i - 1]
        is_same = bool(result) and result[-1].text.casefold() == before.text.casefold()
        return is_same or not unit.is_word or bool(UNSPACED.match(before.text))
