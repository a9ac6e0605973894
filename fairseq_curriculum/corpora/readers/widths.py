"""A row with more cells than the others: further paraphrases, or a sentence cut at a separator."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from fairseq_curriculum.corpora.readers.delimited import Row
from fairseq_curriculum.text.scripts import ends_sentence

_AGREEMENT = 0.9


class Widths:
    """`rows` reads the whole table again, which only a row or a column past the usual needs."""

    def __init__(self, rows: Callable[[], Iterable[Row]], delimiter: str) -> None:
        self._rows, self._delimiter = rows, delimiter

    @cached_property
    def _counts(self) -> Counter[int]:
        return Counter(len(cells) for _, cells in self._rows() if any(map(str.strip, cells)))

    @property
    def widest(self) -> int:
        return max(self._counts)

    def holds_paraphrases(self, line: str, texts: Sequence[str], header: int | None) -> bool:
        """`texts` are the long row's chosen and further cells, and `header` the header's width.

        Where the other rows agree in width, only whole sentences show that none was cut in two.
        """
        if self._splits_prose(line):
            return False
        return self._vary(header) or all(ends_sentence(text) for text in texts if text.strip())

    def _vary(self, header: int | None) -> bool:
        counts = self._counts
        agree = sum(counts[w] for w in counts if w <= header) if header else max(counts.values())
        return agree < _AGREEMENT * counts.total()

    def _splits_prose(self, line: str) -> bool:
        """Whether an unquoted separator has a space after it, as a comma within a sentence has."""
        return self._delimiter != "\t" and f"{self._delimiter} " in re.sub(r'"[^"]*"', "", line)
