"""Each output with its own scores, as a table that can be sorted to find the worst."""

import csv
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, starmap
from operator import itemgetter
from pathlib import Path

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation.metrics.metric import COPY, Array
from fairseq_curriculum.evaluation.options import ScoreOptions
from fairseq_curriculum.storage.staging import staged
from fairseq_curriculum.text.edits import spaced_words
from fairseq_curriculum.text.spreadsheets import as_text
from fairseq_curriculum.text.words import change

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

    def side_by_side(self) -> list[Row]:
        """A row for each sentence. Those on which the systems differ most come first.

        Its `disagreement` is the largest share of words that two outputs differ in, out of 100. A
        lone system is set against the reference.
        """
        systems = {name: runs.start for name, runs in self.systems.items() if name != COPY}
        rows: list[Row] = []
        for index, source in enumerate(self.sources):
            outputs = {name: self.outputs[run][index] for name, run in systems.items()}
            reference = self.references[index][0]
            texts = [*outputs.values(), *([reference] if len(outputs) == 1 else [])]
            most = max(starmap(change, combinations(map(spaced_words, texts), 2)))
            row: Row = {"line": index + 1, "disagreement": 100 * most}
            row |= {"source": source, "reference": reference}
            rows.append(row | {f"{n} output" if n in row else n: outputs[n] for n in outputs})
        return sorted(rows, key=itemgetter("disagreement"), reverse=True)


def check_tables(options: ScoreOptions, inputs: Sequence[Path]) -> None:
    tables = list(filter(None, [options.per_sentence, options.side_by_side]))
    if len(set(map(Path.resolve, tables))) < len(tables):
        raise UserError(f"--per-sentence and --side-by-side both name {tables[0]}; rename one")
    for table in tables:
        _check_table(table, inputs)


def _check_table(path: Path, inputs: Sequence[Path] = ()) -> None:
    if path.suffix.lower() not in _DELIMITERS or path.is_dir():
        raise UserError(f"cannot write a table to {path}; name a {' or '.join(_DELIMITERS)} file")
    if path.resolve() in map(Path.resolve, inputs):
        raise UserError(f"{path} is one of the files to be scored; name another for the table")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise UserError(f"cannot write {path}: {folder} is not a writable folder; choose another")


def write_table(rows: Iterable[Row], path: Path) -> None:
    _check_table(path)
    with staged(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=_DELIMITERS[path.suffix.lower()], lineterminator="\n")
        for number, row in enumerate(rows):
            if not number:
                writer.writerow(map(as_text, row))
            writer.writerow(map(_cell, row.values()))


def _cell(value: str | int | float) -> str:
    if isinstance(value, str):
        return as_text(value)
    return f"{value:z.2f}" if isinstance(value, float) else str(value)
