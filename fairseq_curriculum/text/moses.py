"""From raw text to a model's tokens and back: one pipeline for training and for decoding."""

import io
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from fairseq_curriculum.curriculum.difficulty import DIRECTION_TAG
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.staging import write_text
from fairseq_curriculum.storage.versioned import read_stored, write_stored

if TYPE_CHECKING:
    from fairseq_curriculum.text.moses_rules import Moses

PIPELINE_FILE, CODES_FILE = "pipeline.json", "bpe.codes"
TOKENIZERS = ("moses", "moses-strict", "space")
RESERVED = ("<s>", "<pad>", "</s>", "<unk>")  # fairseq's own symbols
MARKER = "@@"

_FORMAT = ("fairseq-curriculum text pipeline", 1)
# Colour codes, control characters but white space, zero-width spaces, BOMs and lone surrogates.
_INVISIBLE = re.compile(
    r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\u200b\ufeff\ud800-\udfff]"
)


def clean(text: str) -> str:
    """One line in NFC with single spaces, so that no tool can see a line break in it."""
    if not text.isprintable():
        text = _INVISIBLE.sub("", text)
    return unicodedata.normalize("NFC", " ".join(text.split()))


def style_tag(style: str) -> str:
    return f"<2{style}>"


def split_style(text: str) -> tuple[str, str]:
    """("formal", "hi") for "<2formal> hi"; the style is empty where there is no tag."""
    tag = DIRECTION_TAG.match(text)
    return (tag[0][2:-1], text[tag.end() :].lstrip()) if tag else ("", text)


@dataclass(frozen=True, kw_only=True)
class TextPipeline:
    """Cleaning, optional lower-casing, Moses, then BPE or whole words.

    `merges` are subword-nmt's, or None for whole words. A piece that is not among `pieces`, the
    model's dictionary, is split further. `encode` keeps the first `max_source_words` words.
    """

    language: str = "en"
    lowercase: bool = False
    tokenizer: str = TOKENIZERS[0]
    max_source_words: int | None = None
    styles: Sequence[str] = ()
    merges: Sequence[str] | None = field(default=None, repr=False)
    pieces: Sequence[str] = field(default=(), repr=False)

    @classmethod
    def load(cls, folder: Path | str) -> Self:
        path = Path(folder, PIPELINE_FILE)
        stored = read_stored(path, *_FORMAT)
        try:
            settings: dict[str, Any] = {item.name: stored[item.name] for item in fields(cls)}
        except KeyError as error:
            raise UserError(f"{path} is damaged: it lacks {error}; copy it again") from error
        lists: dict[str, Any] = {k: tuple(v) for k, v in settings.items() if isinstance(v, list)}
        return cls(**settings | lists)

    def save(self, folder: Path | str) -> None:
        """Writes pipeline.json, which is all that `load` needs, and bpe.codes for other tools."""
        settings = {item.name: getattr(self, item.name) for item in fields(self)}
        write_stored(Path(folder, PIPELINE_FILE), *_FORMAT, settings)
        if self.uses_bpe:
            write_text(Path(folder, CODES_FILE), self._codes)

    @property
    def uses_bpe(self) -> bool:
        return self.merges is not None

    def encode(self, raw: str) -> str:
        """A source sentence as space-separated model tokens. A leading tag stays whole."""
        style, text = split_style(clean(raw))
        words = self.tokenize(text)[: self.max_source_words]
        return " ".join([*([style_tag(style)] if style else []), *map(self.segment, words)])

    def decode(self, tokens: str) -> str:
        """Readable text for space-separated model tokens, less any leading tag."""
        text = split_style(" ".join(tokens.split()))[1]
        words = (f"{text} ".replace(f"{MARKER} ", "") if self.uses_bpe else text).split()
        return " ".join(words) if self.tokenizer == "space" else self._moses.detokenize(words)

    def tokenize(self, text: str) -> list[str]:
        """The words of a sentence that `clean` has seen, before BPE."""
        text = text.lower() if self.lowercase else text
        return text.split() if self.tokenizer == "space" else self._moses.tokenize(text)

    def segment(self, word: str) -> str:
        """One word as space-separated model tokens."""
        if not self.uses_bpe:
            return "<unk>" if word in RESERVED else word
        *pieces, last = self._bpe.segment_tokens([word]) if self.merges else [word]
        # Text that looks like a marker, a tag or one of fairseq's symbols is spelt out.
        mistakable = last.endswith(MARKER) or last in RESERVED or DIRECTION_TAG.fullmatch(last)
        return " ".join(
            [*pieces, f"{MARKER} ".join(last) if mistakable or not self.merges else last]
        )

    @property
    def _codes(self) -> str:
        return "".join(f"{line}\n" for line in ["#version: 0.2", *(self.merges or ())])

    @cached_property
    def _bpe(self) -> Any:
        from subword_nmt.apply_bpe import BPE

        return BPE(io.StringIO(self._codes), vocab=set(self.pieces))

    @cached_property
    def _moses(self) -> "Moses":
        from fairseq_curriculum.text.moses_rules import Moses

        strict = self.tokenizer == "moses-strict"
        return Moses(self.language, lowercase=self.lowercase, strict=strict)
