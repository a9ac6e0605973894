"""A pretrained model's own tokens, under names that a fairseq dictionary can hold."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import chain
from typing import Self

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.text.cleaning import clean, printable
from fairseq_curriculum.text.pieces import begun_surface, byte_level_surface, has_bytes
from fairseq_curriculum.text.pipeline import Frame, TextPipeline
from fairseq_curriculum.text.pretrained.base_model import FLAG, BaseModel, dictionary_rows
from fairseq_curriculum.text.pretrained.spellers import Speller, speller
from fairseq_curriculum.text.symbols import RESERVED, UNK

PRETRAINED = "pretrained"
_STRAY_PAIRS, _STRAY_SHARE = 2, 0.05  # so many pairs may hold a character that the model lacks
_NO_SYMBOL = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ufeff]|^$|^#fairseq:")


@dataclass(frozen=True, kw_only=True)
class PretrainedPipeline(TextPipeline):
    """It spells a sentence as the model's tokeniser does, except that a typed </s> stays text."""

    tokenises = False

    tokenizer: str = PRETRAINED
    base: BaseModel = field(repr=False)
    files: Mapping[str, bytes] = field(repr=False, metadata={"files": True})

    @classmethod
    def check(cls, *, language: str, whole_words: bool) -> None:
        if whole_words:
            raise UserError(f"{FLAG} brings its own pieces; leave out --words")

    @cached_property
    def symbols(self) -> list[str]:
        """Of fairseq's dictionary, in the order of their ids."""
        return [self._by_row[row] for row in dictionary_rows(self.base)]

    @property
    def frame(self) -> Frame:
        rows = self.base["before"], self.base["after"], self.base["opening"][1:]
        return Frame(*([self._by_row[row] for row in part] for part in rows))

    def can_decode(self, lines: Sequence[str]) -> bool:
        """Tokens are all symbols, and some stand for other text, as `Ġcat` and `Ã©` do.

        Each word of "The cat saw a dog" is one of BART's symbols too, so that line shows nothing.
        """
        symbols, surface = set(self.symbols), cache(self.surface)
        rows = [line.split() for line in lines]
        spelt = [row for row in rows if symbols.issuperset(row)]
        marked = sum(any(surface(t) != t for t in row if t not in RESERVED) for row in spelt)
        return marked > len(rows) - len(spelt)

    def never_generated(self, symbols: Iterable[str]) -> list[str]:
        unused = set(range(self.base["rows"])) - set(self._speller.rows.values())
        names = {self._by_row[row] for row in self._speller.special | unused} - set(RESERVED)
        symbols = list(symbols)
        return sorted({*super().never_generated(symbols), *names.intersection(symbols)})

    def segment(self, word: str) -> str:
        return self.segment_first(f" {word}")

    def segment_first(self, word: str) -> str:
        return " ".join(self._by_row[row] for row in self._rows(word))

    def join(self, tokens: Sequence[str]) -> str:
        return clean(self._speller.decode([self._renamed.get(token, token) for token in tokens]))

    def surface(self, token: str) -> str:
        if self._speller.byte_level:
            return byte_level_surface(token)
        if has_bytes(token):
            return begun_surface(token)
        # A decoder drops the space that begins a text, so something has to stand before it.
        return self._speller.decode(["a", self._renamed.get(token, token), "a"])[1:-1] or "\ufffd"

    def learn(self, words: Mapping[str, int], types: int) -> tuple[Self, dict[str, int]]:
        counts = self.count_pieces(words, self.symbols)
        return self, {symbol: counts[symbol] for symbol in self.symbols[len(RESERVED) :]}

    def require_writable(self, lost: Sequence[set[str]], pairs: int) -> None:
        """`lost` has the characters of each pair that spelling changes, of `pairs` in all.

        One that is only normalised, as … is to three full stops, does no harm.
        """
        unknown = {c for c in set[str]().union(*lost) if RESERVED[UNK] in self.segment(c).split()}
        spoilt = [sorted(found) for characters in lost if (found := characters & unknown)]
        if len(spoilt) > max(_STRAY_PAIRS, _STRAY_SHARE * pairs):
            commonest = " ".join(c for c, _ in Counter(chain(*spoilt)).most_common(10))
            raise UserError(
                f"{self.base['name']} can neither read nor write characters that {len(spoilt):,} "
                f"of the {pairs:,} training pairs hold, most often {printable(commonest)}; give "
                f"{FLAG} facebook/bart-base, which spells any text, or train from scratch"
            )

    def _rows(self, text: str) -> Iterable[int]:
        """T5's pieces include its special tokens, so those are spelt out here."""
        known, unknown = self._speller.rows, self.base["reserved"][UNK]
        for row in self._speller.encode(text):
            if row in self._speller.special and row != unknown:
                yield from (known.get(character, unknown) for character in self._tokens[row])
            else:
                yield row

    @cached_property
    def _speller(self) -> Speller:
        return speller(self.files)

    @cached_property
    def _tokens(self) -> dict[int, str]:
        return {row: token for token, row in self._speller.rows.items()}

    @cached_property
    def _by_row(self) -> list[str]:
        """A row is named by its number if it has no token, or one that cannot be a symbol."""
        tokens = (self._tokens.get(row, "") for row in range(self.base["rows"]))
        symbols = [
            f"<row:{row}>" if token in RESERVED or _NO_SYMBOL.search(token) else token
            for row, token in enumerate(tokens)
        ]
        for symbol, row in zip(RESERVED, self.base["reserved"], strict=True):
            symbols[row] = symbol
        return symbols

    @cached_property
    def _renamed(self) -> dict[str, str]:
        pairs = ((self._by_row[row], token) for row, token in self._tokens.items())
        return {symbol: token for symbol, token in pairs if symbol not in (token, *RESERVED)}
