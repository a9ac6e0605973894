"""Capitals that training did not show are hidden from the model, and put back in its output."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache

from fairseq_curriculum.decoding.verbatim.spans import WORD, Span, find_spans

IsFixed = Callable[[str, Span], bool]
"""Whether a span of a text keeps its case."""
_STYLES: dict[str | None, Callable[[str], str]] = {"upper": str.upper, "title": str.capitalize}


@lru_cache(4)  # each sentence is asked about several times in a row
def case_of(text: str) -> str | None:
    """`upper` for a text in capitals, and `title` for Title Case."""
    words = [w for w in text.split() if w.isupper() or w[0].isupper() or w[0].islower()]
    if len(words) < 3:
        return "upper" if text.isupper() and len(words) > 1 else None
    if sum(map(str.isupper, words)) > 0.7 * len(words):
        return "upper"
    small = sum(word[0].islower() for word in words)
    return "title" if small <= (0.3 * len(words) if len(words) > 4 else 0) else None


def respelt(text: str, spell: Callable[[str], str], is_fixed: IsFixed) -> str:
    """With `spell` applied to each word. A fixed span keeps its case, as does the t of "don't"."""
    spans = {i for s in find_spans(text) if is_fixed(text, s) for i in range(s.start, s.stop)}

    def spelling(start: int, word: str) -> str:
        is_clitic = start > 1 and text[start - 1] in "'’" and text[start - 2].isalpha()
        if start in spans:
            return word
        return word if (new := spell(word)).istitle() and is_clitic and word.islower() else new

    return str(WORD.sub(lambda word: spelling(word.start(), word[0]), text))


def with_capitals_of(
    source: str, output: str, is_known: Callable[[str], bool], is_fixed: IsFixed
) -> str:
    """A word of the source is written as it was there, and a new word in the source's style."""
    typed: defaultdict[str, list[str]] = defaultdict(list)
    for i, word in enumerate(WORD.findall(source)):
        # The first word's capital belongs to its place, unless the word may be a name.
        if i or not (word.istitle() and is_known(word)):
            typed[word.lower()].append(word)
    style = _STYLES.get(case_of(source), str)

    def spell(word: str) -> str:
        forms = typed[word.lower()] or [style(word)]
        form = forms.pop(0) if len(forms) > 1 else forms[0]
        return word if form.islower() and not word.islower() else form

    output = respelt(output, spell, is_fixed)
    begins_with_span = any(span.start == 0 for span in find_spans(output))
    return (
        output[0].upper() + output[1:] if source[0].isupper() and not begins_with_span else output
    )
