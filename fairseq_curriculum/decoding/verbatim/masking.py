"""What the model is shown in place of a sentence with verbatim spans.

A number that it can spell stays. An address or an unknown word gives way to a stand-in, a word
that the model will copy to the right place. A symbol has no part in the grammar, and is left out.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from fairseq_curriculum.decoding.verbatim.spans import Span, Unit, find_spans, joined, units_of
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


def mask(text: str, vocabulary: Vocabulary, is_wanted: Callable[[str], bool]) -> Masked | None:
    """None for a sentence without spans. A text that is not wanted is no span and no stand-in."""
    found = list(find_spans(text))
    gaps = zip([0, *(s.stop for s in found)], [*(s.start for s in found), len(text)], strict=True)
    unknown = [span for gap in gaps for span in vocabulary.unspellable(text, *gap)]
    spans = [span for span in sorted(found + unknown) if is_wanted(text[span.start : span.stop])]
    if not spans:
        return None
    units = units_of(text, list(_merged(text, spans)))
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

    words = [text[start:stop] for start, stop, kind in unknown if kind == "word"]
    return Masked([Unit(u.space, u.text, u.kind, show(u)) for u in units], words)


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
