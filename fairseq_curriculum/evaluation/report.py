"""What `score` returns, and its JSON."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation.findings import Findings
from fairseq_curriculum.evaluation.inputs.sentences import FilePath
from fairseq_curriculum.evaluation.metrics import BY_NAME
from fairseq_curriculum.evaluation.metrics.metric import COPY
from fairseq_curriculum.evaluation.per_sentence import Row, SentenceScores, write_table
from fairseq_curriculum.evaluation.rendering import render
from fairseq_curriculum.evaluation.significance import Score
from fairseq_curriculum.evaluation.thirds import Third

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("table", "json", "markdown", "latex")
_VERSION = 1


@dataclass(frozen=True)
class Report(Findings):
    sentence_scores: SentenceScores | None = field(default=None, repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        data: dict[str, Any] = {
            "version": _VERSION,
            "systems": {system: self._describe(system) for system in self.systems},
            "baseline": self.baseline,
            "sentences": self.sentences,
            "bootstrap": {"resamples": self.resamples, "seed": self.seed},
            "unavailable": self.unavailable,
            "notes": self.notes,
            "warnings": self.warnings,
        }
        if self.truncated:
            data["truncated"] = {name: asdict(found) for name, found in self.truncated.items()}
        if self.thirds:
            data["thirds"] = {
                name: [_describe_third(third) for third in thirds]
                for name, thirds in self.thirds.items()
            }
        return data

    def render(self, format: str = "table") -> str:
        """The whole report as a terminal `table`, `json`, `markdown` or `latex`."""
        if format not in FORMATS:
            raise UserError(f"no format is named {format!r}; choose from {', '.join(FORMATS)}")
        if format == "json":
            return json.dumps(self.to_dict(), indent=2, allow_nan=False)
        return render(self, format)

    def per_sentence(self) -> Iterator[Row]:
        """A row for each output: its line, system and run, each metric's score, and the texts."""
        if self.sentence_scores is None:
            raise UserError("this report holds no sentences; take one that `score` returned")
        return self.sentence_scores.rows()

    def write_per_sentence(self, path: FilePath) -> None:
        """Writes those rows as a `.tsv` or `.csv` file."""
        write_table(self.per_sentence(), Path(path))

    def figure(self) -> "Figure":
        """The change in BLEU over the baseline in each third. Needs `score(..., thirds=True)`."""
        from fairseq_curriculum.evaluation.figure import draw_thirds  # matplotlib is slow to import

        return draw_thirds(self.thirds)

    def _describe(self, system: str) -> dict[str, Any]:
        described = {name: _describe(score) for name, score in self.systems[system].items()}
        for name, entry in described.items():
            if system != COPY and not BY_NAME[name].descriptive:
                entry["beats_copy"] = self.beats_copy(system, name)
            if BY_NAME[name].needs == "vectors":
                own, references = self.unknown_words[system]
                entry["unknown_words"] = {"output": own, "references": references}
        return described


def _describe(score: Score) -> dict[str, Any]:
    entry = {"score": score.score, "signature": score.signature, "interval": list(score.interval)}
    entry["runs"] = list(score.runs)
    if versus := score.versus_baseline:
        entry["difference"] = versus.difference
        entry["difference_interval"] = list(versus.interval)
        entry["p_value"] = versus.p_value
    return entry


def _describe_third(third: Third) -> dict[str, Any]:
    return {
        "level": third.level,
        "sentences": len(third.sentences),
        "range": [third.lowest, third.highest],
        "bleu": {system: _describe(score) for system, score in third.bleu.items()},
    }
