"""The few pairs that `train --from` was given, which a model folder answers as they were given.

A small network cannot learn ten odd pairs by heart without getting worse at the rest. A folder
holds none of the user's sentences, so each target is masked by a hash of its source.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import shake_256
from operator import xor
from pathlib import Path
from typing import Self

from typing_extensions import TypedDict

from fairseq_curriculum.storage.versioned import Format

CORRECTION, CORRECTIONS_FILE = "correction", "corrections.json"
_KEY_BYTES = 16


class _Stored(TypedDict):
    targets: dict[str, str]


_FORMAT = Format("fairseq-curriculum corrections", 1, _Stored, "export the model again")


def _hash(style: str, source: str, size: int = 0) -> tuple[str, bytes]:
    """The source's key, and a mask of `size` bytes that the key does not reveal."""
    typed = f"{style}\n{source}".encode(errors="surrogatepass")
    stream = shake_256(typed).digest(_KEY_BYTES + size)
    return stream[:_KEY_BYTES].hex(), stream[_KEY_BYTES:]


@dataclass(frozen=True)
class Corrections:
    targets: dict[str, str]

    @classmethod
    def of(cls, rows: Iterable[Sequence[str]]) -> Self:
        """Each row is a style, a source and its target. Of a source's targets, the last counts."""
        targets = {}
        for style, source, target in rows:
            key, mask = _hash(style, source, len(plain := target.encode()))
            targets[key] = bytes(map(xor, plain, mask)).hex()
        return cls(targets)

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(_FORMAT.read(folder / CORRECTIONS_FILE)["targets"])

    def uncontradicted_by(self, rows: Iterable[Sequence[str]]) -> Self:
        """Less those whose source has only other targets among these rows."""
        agrees: dict[str, bool] = {}
        for style, source, target in rows:
            if (key := _hash(style, source)[0]) in self.targets:
                agrees[key] = agrees.get(key) or self.get(style, source) == target
        return type(self)({k: masked for k, masked in self.targets.items() if agrees.get(k, True)})

    def write(self, folder: Path) -> None:
        _FORMAT.write(folder / CORRECTIONS_FILE, {"targets": self.targets})

    def get(self, style: str, source: str) -> str:
        masked = bytes.fromhex(self.targets.get(_hash(style, source)[0], ""))
        return bytes(map(xor, masked, _hash(style, source, len(masked))[1])).decode()
