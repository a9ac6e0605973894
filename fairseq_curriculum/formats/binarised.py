"""fairseq's data folders (dictionaries and .bin/.idx files), read without torch."""

import hashlib
import shlex
import struct
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats.dictionary import read_symbols

_DTYPES = {1: "u1", 2: "i1", 3: "i2", 4: "i4", 5: "i8", 8: "u2", 9: "u4", 10: "u8"}
_MMAP_MAGIC, _MMAP_HEADER = b"MMIDIDX\0\0", struct.Struct("<9sQBQ")
_LEGACY_MAGIC, _LEGACY_HEADER = b"TNTIDX\0\0", struct.Struct("<8s5Q")


class Sentences:
    """One side of one split. Sentence `i` is `tokens(i, i + 1)`, end-of-sentence included."""

    def __init__(self, prefix: Path, *, types: int) -> None:
        self._types = types
        self._path, index = Path(f"{prefix}.bin"), Path(f"{prefix}.idx")
        raw = index.read_bytes()
        try:
            if raw.startswith(_MMAP_MAGIC):
                _, _, code, count = _MMAP_HEADER.unpack_from(raw)
                sizes = np.frombuffer(raw, "<i4", count, _MMAP_HEADER.size)
                self.offsets = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
                self._first_id = 0
            elif raw.startswith(_LEGACY_MAGIC):  # --dataset-impl lazy or cached
                _, _, code, _, count, _ = _LEGACY_HEADER.unpack_from(raw)
                start = _LEGACY_HEADER.size + 8 * (count + 1)
                self.offsets = np.frombuffer(raw, "<i8", count + 1, start)
                self._first_id = 1
            else:
                raise ValueError("it is in neither the mmap nor the lazy format")
            self._dtype = np.dtype(_DTYPES[code])
            if self._path.stat().st_size != self.offsets[-1] * self._dtype.itemsize:
                raise ValueError(f"{self._path.name} has another size than it states")
        except (ValueError, KeyError, struct.error) as error:
            raise UserError(
                f"cannot read {index}: {error}; run fairseq-preprocess again"
            ) from error

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def tokens(self, start: int, stop: int) -> NDArray[np.int64]:
        """The token ids of sentences `start` to `stop`, run together."""
        first, last = int(self.offsets[start]), int(self.offsets[stop])
        stored = np.fromfile(
            self._path, self._dtype, last - first, offset=first * self._dtype.itemsize
        )
        tokens = stored.astype(np.int64) - self._first_id
        if tokens.max(initial=0) >= self._types:
            raise UserError(
                f"{self._path} has token ids beyond its dictionary's {self._types:,} types; "
                "put back the dictionary that it was binarised with"
            )
        return tokens


@dataclass(frozen=True)
class BinarisedPairs:
    """One split of a data folder, in one direction."""

    folder: Path
    source_lang: str
    target_lang: str
    split: str = "train"

    @classmethod
    def find(
        cls,
        folder: Path,
        source_lang: str | None = None,
        target_lang: str | None = None,
        split: str = "train",
    ) -> "BinarisedPairs":
        """Infers the languages that are not given. A prepared folder stands for its `bin/`."""
        if not folder.is_dir():
            raise UserError(f"{folder} is not a folder; give fairseq-preprocess's --destdir")
        if (folder / "bin").is_dir() and not any(folder.glob("*.idx")):
            folder /= "bin"
        if source_lang and target_lang:
            return cls(folder, source_lang, target_lang, split)
        languages = [path.name[len("dict.") : -len(".txt")] for path in folder.glob("dict.*.txt")]
        found = [
            cls(folder, *((b, a) if source_lang == b or target_lang == a else (a, b)), split)
            for a, b in permutations(languages, 2)
            if (folder / f"{split}.{a}-{b}.{a}.idx").exists()
            and {source_lang, target_lang} <= {None, a, b}
        ]
        if len(found) > 1:
            raise UserError(f"{folder} holds several language pairs; choose one with -s and -t")
        if not found:
            raise UserError(
                f"{folder} holds no binarised {split} pairs ({split}.SRC-TGT.SRC.idx with "
                "dict.SRC.txt and dict.TGT.txt); give fairseq-preprocess's --destdir"
            )
        return found[0]

    @property
    def stem(self) -> str:
        return f"{self.split}.{self.source_lang}-{self.target_lang}"

    @property
    def as_arguments(self) -> str:
        """How `fairseq-curriculum annotate` is pointed at these pairs."""
        words = [str(self.folder), "-s", self.source_lang, "-t", self.target_lang]
        return shlex.join(words if self.split == "train" else [*words, "--split", self.split])

    def _prefix(self, lang: str) -> Path:
        # fairseq trains in either direction from one set of files.
        for stem in (self.stem, f"{self.split}.{self.target_lang}-{self.source_lang}"):
            if (self.folder / f"{stem}.{lang}.idx").exists():
                return self.folder / f"{stem}.{lang}"
        raise UserError(
            f"{self.folder / self.stem}.{lang}.idx is missing; run fairseq-preprocess on both "
            "sides, with the default --dataset-impl"
        )

    @cached_property
    def source(self) -> Sentences:
        return Sentences(self._prefix(self.source_lang), types=len(self.source_symbols))

    @cached_property
    def target(self) -> Sentences:
        return Sentences(self._prefix(self.target_lang), types=len(self.target_symbols))

    @cached_property
    def source_symbols(self) -> list[str]:
        return read_symbols(self.folder / f"dict.{self.source_lang}.txt")

    @cached_property
    def target_symbols(self) -> list[str]:
        return read_symbols(self.folder / f"dict.{self.target_lang}.txt")

    def __len__(self) -> int:
        if len(self.source) != len(self.target):
            raise UserError(
                f"{self.folder / self.stem} has {len(self.source):,} sources but "
                f"{len(self.target):,} targets; the two text files must match line by line "
                "(fairseq takes a lone carriage return for the end of a line)"
            )
        return len(self.source)

    @cached_property
    def fingerprint(self) -> str:
        """Changes with any token, sentence boundary or symbol, but not with the folder's place."""
        digest = hashlib.sha256()
        for lang in (self.source_lang, self.target_lang):
            for suffix in (".idx", ".bin"):
                with Path(f"{self._prefix(lang)}{suffix}").open("rb") as stream:
                    digest.update(hashlib.file_digest(stream, "sha256").digest())
        for symbols in (self.source_symbols, self.target_symbols):
            digest.update(hashlib.sha256("\n".join(symbols).encode()).digest())
        return f"sha256:{digest.hexdigest()}"
