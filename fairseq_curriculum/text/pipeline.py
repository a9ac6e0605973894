"""What every text pipeline does. One pipeline serves training and decoding."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

from fairseq_curriculum.text.cleaning import clean
from fairseq_curriculum.text.symbols import BOS, FILLER, PAD, RESERVED, split_style, style_tag


class Frame(NamedTuple):
    """Special tokens that a pretrained model expects, and that fairseq's data files leave out."""

    before: Sequence[str] = ()
    after: Sequence[str] = ()
    """Around a source."""
    opening: Sequence[str] = ()
    """At the beginning of every output."""


@dataclass(frozen=True, kw_only=True)
class TextPipeline(ABC):
    """Raw text is cleaned, split into words (`tokenize`), and each word into tokens (`segment`).

    The fields are what pipeline.json holds; one with a `file` in its metadata holds that file's
    bytes, and one with `files` those of several, by name. `encode` keeps the first
    `max_source_words` words.
    """

    tokenises: ClassVar[bool] = True
    """Whether punctuation is set apart from words. If not, `join` gives readable text."""
    learnt_from_pairs: ClassVar[bool] = False
    """Whether its tokens come from the training pairs, and so show what the model has seen."""

    tokenizer: str
    language: str = "en"
    lowercase: bool = False
    max_source_words: int | None = None
    styles: Sequence[str] = ()
    untagged: bool = False
    """Whether, beside those with `styles`, some training sources had no tag."""

    @classmethod  # noqa: B027
    def check(cls, *, language: str, whole_words: bool) -> None:
        """Raises `UserError` if a pipeline of this kind cannot be learnt so."""

    def encode(self, raw: str) -> str:
        """A source sentence as space-separated model tokens. A leading tag stays whole."""
        style, text = self.split_tag(clean(raw))
        words = self.tokenize(text)[: self.max_source_words]
        return " ".join([*([style_tag(style)] if style else []), *self.segment_all(words)])

    def decode(self, tokens: str) -> str:
        """Readable text for space-separated model tokens, less any leading tag."""
        return self.detokenize(self.join(split_style(tokens.strip())[1].split()).split())

    def split_tag(self, text: str) -> tuple[str, str]:
        """The style that a cleaned source asks for, if any, and the sentence."""
        style, rest = split_style(text)
        return (style, rest) if style in self.styles else ("", text)

    @property
    def makes_pieces(self) -> bool:
        """As against leaving each word whole."""
        return True

    @property
    def frame(self) -> Frame:
        return Frame()

    def can_decode(self, lines: Sequence[str]) -> bool:
        """False for a model's lines that `decode` would harm, since they are text already."""
        return True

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

    def segment_first(self, word: str) -> str:
        """The same for a sentence's first word, which has no space before it."""
        return self.segment(word)

    def segment_all(self, words: Sequence[str]) -> list[str]:
        """The tokens of each word of a sentence."""
        return [*map(self.segment_first, words[:1]), *map(self.segment, words[1:])]

    @abstractmethod
    def join(self, tokens: Sequence[str]) -> str:
        """The space-separated words that `tokens` spell."""

    @abstractmethod
    def surface(self, token: str) -> str:
        """What `token` writes, with a space before if it begins a word and after if it ends one."""

    @abstractmethod
    def learn(self, words: Mapping[str, int], types: int) -> tuple[Self, dict[str, int]]:
        """A pipeline with about `types` pieces for these counted words, and each piece's count."""

    def copies(self) -> dict[str, str]:
        """Text files for other tools, by name."""
        return {}
