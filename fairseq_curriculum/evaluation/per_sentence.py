"""Each output with its own scores, as a table that can be sorted to find the worst."""

import csv
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation.metrics.metric import Array
from fairseq_curriculum.storage.staging import staged
from fairseq_curriculum.text.spreadsheets import as_text

Row = dict[str, str | int | float]

_DELIMITERS = {".tsv": "\t", ".csv": ","}


@dataclass(frozen=True)
class SentenceScores:
    sources: Sequence[str]
    references: Sequence[Sequence[str]]
    outputs: Sequence[Sequence[str]]
    """By run, then by sentence."""
    systems: Mapping[str, slice]
    """The runs of each system."""
    scores: Mapping[str, Array]
    """By metric: (runs, sentences), out of 100."""

    def rows(self) -> Iterator[Row]:
        for system, runs in self.systems.items():
            for number, run in enumerate(range(runs.start, runs.stop), start=1):
                for index, output in enumerate(self.outputs[run]):
                    yield {
                        "line": index + 1,
                        "system": system,
                        "run": number,
                        **{name: float(found[run, index]) for name, found in self.scores.items()},
                        "source": self.sources[index],
                        "output": output,
                        "reference": self.references[index][0],
                    }


def check_table(path: Path, inputs: Sequence[Path] = ()) -> None:
    if path.suffix.lower() not in _DELIMITERS or path.is_dir():
        raise UserError(f"cannot write a table to {path}; name a {' or '.join(_DELIMITERS)} file")
    if path.resolve() in map(Path.resolve, inputs):
        raise UserError(f"{path} is one of the files to be scored; give --per-sentence another")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise UserError(f"cannot write {path}: {folder} is not a writable folder; choose another")


def write_table(rows: Iterator[Row], path: Path) -> None:
    check_table(path)
    with staged(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=_DELIMITERS[path.suffix.lower()], lineterminator="\n")
        for number, row in enumerate(rows):
            if not number:
                writer.writerow(row)
            writer.writerow(map(_cell, row.values()))


def _cell(value: str | int | float) -> str:
    if isinstance(value, str):
        return as_text(value)
    return f"{value:z.2f}" if isinstance(value, float) else str(value)
