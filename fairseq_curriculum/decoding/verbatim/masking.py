"""What the model is shown in place of a sentence with verbatim spans.

A number that it can spell stays. An address or an unknown word gives way to a stand-in, a word
that the model will copy to the right place. A symbol has no part in the grammar, and is left out.
A span of a kind that the training targets change is the model's to rewrite, and stays too.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from fairseq_curriculum.decoding.habits import kind_of
from fairseq_curriculum.decoding.verbatim.spans import (
    WORD,
    Fate,
    Span,
    Unit,
    find_spans,
    joined,
    units_of,
)
from fairseq_curriculum.decoding.verbatim.unseen import Unseen
from fairseq_curriculum.decoding.vocabulary import Vocabulary
from fairseq_curriculum.text.scripts import UNSPACED, ends_sentence
from fairseq_curriculum.text.words import spaced


@dataclass(frozen=True)
class Masked:
    units: list[Unit]
    unknown: list[str]
    """The words that the model cannot spell."""

    @property
    def spans(self) -> list[Unit]:
        return [unit for unit in self.units if unit.kind]

    @property
    def text(self) -> str:
        kept, gap = [], False
        for unit in self.units:
            if unit.shown:
                apart = gap and unit.is_word and not UNSPACED.match(unit.shown)
                kept.append(Unit(" " if apart else unit.space, unit.shown))
            gap = not unit.shown
        return joined(kept)


def mask(
    text: str,
    vocabulary: Vocabulary,
    is_wanted: Callable[[str], bool],
    unseen: Sequence[Unseen] = (),
    terms: Sequence[Span] = (),
    *,
    rewriting: bool,
) -> Masked | None:
    """None for a sentence without spans. A text that is not wanted is no span and no stand-in."""
    fates, unknown = _fates(text, vocabulary, unseen, rewriting)
    for term in sorted(terms, key=lambda span: span.stop - span.start):  # the longest stays
        fates = {s: fates[s] for s in fates if s.stop <= term.start or term.stop <= s.start}
        fates[term] = "kept"
    spans = [span for span in sorted(fates) if is_wanted(text[span.start : span.stop])]
    if not spans:
        return None
    optional = {text[s.start : s.stop] for s in spans if fates[s] == "dropped"}
    units = [replace(u, optional=u.text in optional) for u in units_of(text, _merged(text, spans))]
    given: dict[str, str] = {}
    taken = {word for unit in units for word in spaced(unit.text).split()}

    def stand_in(unit: Unit) -> str:
        if unit.text not in given:
            pool = vocabulary.stand_ins.get(unit.kind or "word") or vocabulary.stand_ins["word"]
            free = (word for word in pool if word.casefold() not in taken and is_wanted(word))
            given[unit.text] = next(free, "")
            taken.add(given[unit.text].casefold())
        return given[unit.text]

    def show(unit: Unit) -> str:
        if not unit.kind or (unit.kind == "number" and vocabulary.can_spell(unit.text)):
            return unit.text
        trails = unit is units[-1] and ends_sentence(joined(units[:-1]))
        return "" if unit.kind == "symbol" or trails else stand_in(unit)

    shown = [replace(u, shown=show(u)) for u in units if not (u.optional and u.kind == "symbol")]
    return Masked(shown, unknown)


def _fates(
    text: str, vocabulary: Vocabulary, unseen: Sequence[Unseen], rewriting: bool
) -> tuple[dict[Span, Fate], list[str]]:
    """The spans that the model may not change, and the words that it cannot spell."""
    fate, found = partial(vocabulary.habits.fate, rewriting=rewriting), list(find_spans(text))
    fates = {span: fate(kind_of(text, span)) for span in found}
    for span in found:
        if span.kind == "symbol" and fates[span] != "kept":  # only what it can spell is shown
            fates[span] = "changed" if vocabulary.can_spell(text[slice(*span[:2])]) else "dropped"
    # A stand-in for the 10 of "10gb" takes the letters too: glued to them, it would be no word.
    numbers = (s for s in found if s.kind == "number" and fates[s] != "changed")
    edges = {i for s in numbers if not vocabulary.can_spell(text[s.start : s.stop]) for i in s[:2]}
    unknown, hidden = [], {word.word: word.fate for word in unseen}
    gaps = zip([0, *(s.stop for s in found)], [*(s.start for s in found), len(text)], strict=True)
    for gap in gaps:
        unspellable = list(vocabulary.unspellable(text, *gap))
        for span in unspellable:
            word = text[span.start : span.stop]
            fates[span] = fate("word") if span.kind == "word" else "kept"
            if fates[span] == "changed" and not vocabulary.habits.has_seen(word):
                fates[span] = "kept"  # the model could only garble it
            if span.kind == "word":
                unknown.append(word)
        for match in WORD.finditer(text, *gap) if hidden or edges else ():
            is_free = not any(span.start <= match.start() < span.stop for span in unspellable)
            if is_free and (match[0].lower() in hidden or edges.intersection(match.span())):
                fates[Span(match.start(), match.end(), "word")] = hidden.get(
                    match[0].lower(), "kept"
                )
    return {span: fate for span, fate in fates.items() if fate != "changed"}, unknown


def _merged(text: str, spans: list[Span]) -> Iterator[Span]:
    """Spans that touch are one word, and so is a row of words: two stand-ins would read oddly."""
    last = spans[0]
    for span in spans[1:]:
        between, kinds = text[last.stop : span.start], {last.kind, span.kind}
        if between == " " and kinds in ({"word"}, {"symbol"}):
            last = last._replace(stop=span.stop)
        elif between in ("", "-") and kinds != {"symbol"} and (between or "symbol" not in kinds):
            last = Span(last.start, span.stop, "word")
        else:
            yield last
            last = span
    yield last
