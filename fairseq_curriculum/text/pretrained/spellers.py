"""A saved tokeniser, without its special tokens: text to rows, and tokens to text."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

from fairseq_curriculum.storage.hub import NO_CODE, import_transformers, require_extra

_QUICK_FILE = "tokenizer.json"
_NEEDED_BY = "a pretrained model's text pipeline"


class Speller(Protocol):
    rows: dict[str, int]
    """By token."""
    special: set[int]
    byte_level: bool = False

    def encode(self, text: str) -> list[int]: ...

    def decode(self, tokens: list[str]) -> str: ...


class _Quick(Speller):
    """Through the `tokenizers` library, which needs neither transformers nor torch."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        require_extra("tokenizers", _NEEDED_BY)
        import tokenizers

        self._tokenizer = tokenizer = tokenizers.Tokenizer.from_buffer(files[_QUICK_FILE])
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # as text, that is
        self.rows = tokenizer.get_vocab()
        added = tokenizer.get_added_tokens_decoder()
        self.special = {row for row, token in added.items() if token.special}
        self.byte_level = isinstance(tokenizer.decoder, tokenizers.decoders.ByteLevel)

    def encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def decode(self, tokens: list[str]) -> str:
        decoder = self._tokenizer.decoder
        return str(decoder.decode(tokens)) if decoder else " ".join(tokens)


class _Slow(Speller):
    """For a tokeniser that exists only in transformers, such as Marian's or ByT5's."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        loader = import_transformers(_NEEDED_BY).AutoTokenizer
        with TemporaryDirectory() as folder:
            for name, content in files.items():
                Path(folder, name).write_bytes(content)
            self._tokenizer = loader.from_pretrained(folder, split_special_tokens=True, **NO_CODE)
        self.rows = self._tokenizer.get_vocab()
        added = self._tokenizer.added_tokens_decoder
        self.special = {row for row, token in added.items() if token.special}

    def encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False))

    def decode(self, tokens: list[str]) -> str:
        return str(self._tokenizer.convert_tokens_to_string(tokens))


def speller(files: Mapping[str, bytes]) -> Speller:
    return _Quick(files) if _QUICK_FILE in files else _Slow(files)
