"""What `score` returns, and its JSON."""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation.findings import Findings
from fairseq_curriculum.evaluation.metrics import BY_NAME
from fairseq_curriculum.evaluation.metrics.metric import COPY
from fairseq_curriculum.evaluation.rendering import render
from fairseq_curriculum.evaluation.significance import Score
from fairseq_curriculum.evaluation.thirds import Third

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("table", "json", "markdown", "latex")
_VERSION = 1


@dataclass(frozen=True)
class Report(Findings):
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

    def figure(self) -> "Figure":
        """The change in BLEU over the baseline in each third. Needs `score(..., thirds=True)`."""
        from fairseq_curriculum.evaluation.figure import draw_thirds  # matplotlib is slow to import

        return draw_thirds(self.thirds)

    def _describe(self, system: str) -> dict[str, Any]:
        described = {name: _describe(score) for name, score in self.systems[system].items()}
        behind = self.not_above_copy(system)
        for name, entry in described.items():
            if system != COPY and not BY_NAME[name].descriptive:
                entry["beats_copy"] = name not in behind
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
