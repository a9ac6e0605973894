"""What every text pipeline does. One pipeline serves training and decoding."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

from fairseq_curriculum.text.cleaning import clean
from fairseq_curriculum.text.symbols import BOS, FILLER, PAD, RESERVED, split_style, style_tag


@dataclass(frozen=True, kw_only=True)
class TextPipeline(ABC):
    """Raw text is cleaned, split into words (`tokenize`), and each word into tokens (`segment`).

    The fields are what pipeline.json holds. `encode` keeps the first `max_source_words` words.
    """

    files: ClassVar[tuple[str, ...]]
    """What `save_files` may write beside pipeline.json."""

    tokenizer: str
    language: str = "en"
    lowercase: bool = False
    max_source_words: int | None = None
    styles: Sequence[str] = ()

    def encode(self, raw: str) -> str:
        """A source sentence as space-separated model tokens. A leading tag stays whole."""
        style, text = split_style(clean(raw))
        words = self.tokenize(text)[: self.max_source_words]
        return " ".join([*([style_tag(style)] if style else []), *map(self.segment, words)])

    def decode(self, tokens: str) -> str:
        """Readable text for space-separated model tokens, less any leading tag."""
        return self.detokenize(self.join(split_style(tokens.strip())[1].split()).split())

    def never_generated(self, symbols: Iterable[str]) -> list[str]:
        """Those of a dictionary's symbols that no output may hold, besides <unk>."""
        special = {RESERVED[BOS], RESERVED[PAD], *map(style_tag, self.styles)}
        return [symbol for symbol in symbols if symbol in special or FILLER.fullmatch(symbol)]

    def count_pieces(self, words: Mapping[str, int], also: Iterable[str]) -> dict[str, int]:
        """How often each token occurs in the counted `words`; those of `also` may have 0."""
        counts = dict.fromkeys(also, 0)
        for word, n in words.items():
            for piece in self.segment(word).split():
                counts[piece] = counts.get(piece, 0) + n
        return counts

    def tokenize(self, text: str) -> list[str]:
        """The words of a sentence that `clean` has seen."""
        return (text.lower() if self.lowercase else text).split()

    def detokenize(self, words: list[str]) -> str:
        return " ".join(words)

    @abstractmethod
    def segment(self, word: str) -> str:
        """One word as space-separated model tokens."""

    @abstractmethod
    def join(self, tokens: Sequence[str]) -> str:
        """The space-separated words that `tokens` spell."""

    @abstractmethod
    def surface(self, token: str) -> str:
        """What `token` writes, with a space before if it begins a word and after if it ends one."""

    @abstractmethod
    def learn(self, words: Mapping[str, int], types: int) -> tuple[Self, dict[str, int]]:
        """A pipeline with about `types` pieces for these counted words, and each piece's count."""

    @abstractmethod
    def save_files(self, folder: Path) -> None:
        """Writes those of `files` that this pipeline has."""
