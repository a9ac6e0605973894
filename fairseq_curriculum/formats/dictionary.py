"""fairseq's dictionary files: a symbol and its count on each line."""

from collections.abc import Mapping
from itertools import count, islice
from pathlib import Path

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.lines import read_lines
from fairseq_curriculum.text.symbols import RESERVED


def read_entries(path: Path) -> list[tuple[str, int]]:
    """In the order of their ids. To fairseq, a symbol that is marked as overwritten has two."""
    entries = []
    for number, line in enumerate(read_lines(path), 1):
        symbol, _, times = line.rstrip().removesuffix(" #fairseq:overwrite").rpartition(" ")
        if times.removeprefix("-").isdecimal():
            entries.append((symbol, int(times)))
        elif times:
            raise UserError(f"{path} is damaged: line {number} is not a symbol and its count")
    return entries


def read_symbols(path: Path) -> list[str]:
    """The symbol of each token id."""
    return [*RESERVED, *(symbol for symbol, _ in read_entries(path))]


def commonest(
    counts: Mapping[str, int], *, min_count: int = 0, size: int | None = None
) -> dict[str, int]:
    """In fairseq's order: by falling count, then by spelling."""
    kept = [(s, n) for s, n in counts.items() if n >= min_count and s not in RESERVED]
    return dict(sorted(kept, key=lambda item: (-item[1], item[0]))[:size])


def dictionary_text(symbols: Mapping[str, int], tags: Mapping[str, int]) -> str:
    """Padded as fairseq pads a dictionary, to a multiple of 8 for tensor cores."""
    entries = commonest({**symbols, **tags})
    fillers = (word for i in count() if (word := f"madeupword{i:04}") not in entries)
    entries |= dict.fromkeys(list(islice(fillers, -(len(entries) + len(RESERVED)) % 8)), 0)
    return "".join(f"{symbol} {n}\n" for symbol, n in entries.items())
