"""What `score` returns, and its JSON."""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation.metrics.metric import COPY, DESCRIPTIVE, METRICS
from fairseq_curriculum.evaluation.significance import Score
from fairseq_curriculum.evaluation.thirds import Third

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("table", "json", "markdown", "latex")
_VERSION = 1


@dataclass(frozen=True)
class Report:
    systems: dict[str, dict[str, Score]]
    """By system, then by metric. The baseline is first and `copy` is last."""
    sentences: int
    resamples: int
    seed: int
    thirds: dict[str, list[Third]]
    """By difficulty, from easy to difficult; empty unless they were asked for."""
    unavailable: dict[str, str]
    """Each metric or difficulty that could not be computed, with the fix."""
    unknown_words: dict[str, tuple[float, float]]
    """By system: the percentage of words without a vector, in its output and in the references."""
    warnings: list[str]

    @property
    def baseline(self) -> str:
        return next(iter(self.systems))

    @property
    def metrics(self) -> list[str]:
        return list(self.systems[COPY])

    def not_above_copy(self, system: str) -> list[str]:
        """The metrics of quality on which copying the source does at least as well."""
        return [
            name
            for name, score in self.systems[system].items()
            # Summing in another order must not turn a tie into a win.
            if name not in DESCRIPTIVE and score.score <= self.systems[COPY][name].score + 1e-9
        ]

    @property
    def notes(self) -> list[str]:
        """What a reader of the scores must be told, as plain sentences."""
        notes = [
            f"{system} does not beat copying the source on {_listed(behind)}."
            for system in self.systems
            if system != COPY and (behind := self.not_above_copy(system))
        ]
        for reason in dict.fromkeys(self.unavailable.values()):
            names = [name for name, fix in self.unavailable.items() if fix == reason]
            notes.append(f"No {_listed(names)}: {reason}.")
        if self.unknown_words:
            shares = [f"{name} {own:.1f}%" for name, (own, _) in self.unknown_words.items()]
            notes.append(
                f"Words without a vector: {', '.join(shares)}; "
                f"the references {self.unknown_words[COPY][1]:.1f}%."
            )
        return notes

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
        from fairseq_curriculum.evaluation.rendering import render

        return render(self, format)

    def figure(self) -> "Figure":
        """The change in BLEU over the baseline in each third. Needs `score(..., thirds=True)`."""
        from fairseq_curriculum.evaluation.figure import draw_thirds  # matplotlib is slow to import

        return draw_thirds(self.thirds)

    def _describe(self, system: str) -> dict[str, Any]:
        described = {name: _describe(score) for name, score in self.systems[system].items()}
        behind = self.not_above_copy(system)
        for name, entry in described.items():
            if system != COPY and name not in DESCRIPTIVE:
                entry["beats_copy"] = name not in behind
            if name in ("eacs", "gms"):
                own, references = self.unknown_words[system]
                entry["unknown_words"] = {"output": own, "references": references}
        return described


def _listed(names: list[str]) -> str:
    *most, last = [METRICS.get(name, f"thirds by {name}") for name in names]
    return f"{', '.join(most)} or {last}" if most else last


def _describe(score: Score) -> dict[str, Any]:
    entry = {"score": score.score, "signature": score.signature, "interval": list(score.interval)}
    if len(score.runs) > 1:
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
