"""What `score` returns: the scores, what a reader must be told of them, and their JSON."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairseq_curriculum.evaluation.inputs.sentences import FilePath
from fairseq_curriculum.evaluation.metrics import BY_NAME
from fairseq_curriculum.evaluation.metrics.metric import COPY, Truncation
from fairseq_curriculum.evaluation.per_sentence import Row, SentenceScores, write_table
from fairseq_curriculum.evaluation.rendering import render
from fairseq_curriculum.evaluation.significance import Comparison, Score
from fairseq_curriculum.evaluation.thirds import Third
from fairseq_curriculum.options import unknown

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("table", "json", "markdown", "latex")
_VERSION = 1
# Summing in another order must not turn a tie into a win.
_TIE = 1e-9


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
    truncated: dict[str, Truncation]
    """For each metric that asks a model: how much text was too long for it."""
    remarks: list[str]
    """What a column means, where its heading cannot say."""
    sentence_scores: SentenceScores = field(repr=False, compare=False)

    @property
    def baseline(self) -> str:
        return next(iter(self.systems))

    @property
    def metrics(self) -> list[str]:
        return list(self.systems[COPY])

    def versus_copy(self, system: str, metric: str = "bleu") -> Comparison:
        """The system's score less the copy row's, by the paired bootstrap."""
        return self.systems[system][metric].versus(self.systems[COPY][metric])

    def beats_copy(self, system: str, metric: str = "bleu") -> bool:
        """Whether the 95% interval of the difference from the copy row is on the better side."""
        sign = _sign(metric)
        return min(sign * end for end in self.versus_copy(system, metric).interval) > _TIE

    @property
    def notes(self) -> list[str]:
        """What a reader of the scores must be told, as plain sentences."""
        notes = [note for name in self.systems if name != COPY for note in self._on_copying(name)]
        if lower := [name for name in self.metrics if BY_NAME[name].lower_is_better]:
            notes.append(f"On {_listed(lower, 'and')}, lower is better.")
        notes += self.model_notes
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

    @property
    def model_notes(self) -> list[str]:
        """Those of the notes that say how to read the pretrained models' judgements."""
        notes = list(self.remarks)
        for change in dict.fromkeys(filter(None, (BY_NAME[n].beside for n in self.metrics))):
            kept = [name for name in self.metrics if BY_NAME[name].beside == change]
            notes.append(
                f"A copy is perfect on {_listed(kept, 'and')}, so read "
                f"{'them' if len(kept) > 1 else 'it'} beside {_listed([change])}, which says how "
                "much of the wording is new. A good paraphrase keeps the meaning in new words."
            )
        for name, found in self.truncated.items():
            if found.cut:
                notes.append(
                    f"For {_listed([name])}, {found.cut:,} of {found.texts:,} distinct inputs ran "
                    f"past the model's limit of {found.limit:,} tokens. Their ends were not judged."
                )
        return notes

    def _on_copying(self, system: str) -> Iterator[str]:
        quality = [name for name in self.metrics if not BY_NAME[name].descriptive]
        won = [name for name in quality if self.beats_copy(system, name)]
        behind = [
            name
            for name in quality
            if _sign(name) * self.versus_copy(system, name).difference <= _TIE
        ]
        unclear = [name for name in quality if name not in won + behind]
        if ahead := [name for name in won if BY_NAME[name].judges_edits]:
            yield f"{system} beats copying the source on {_listed(ahead, 'and')}."
            if lenient := [name for name in behind if not BY_NAME[name].judges_edits]:
                yield (
                    f"Copying scores at least as much as {system} on {_listed(lenient, 'and')}, "
                    "where every word that the references keep counts for the copy."
                )
            behind = [name for name in behind if name not in lenient]
        if behind:
            yield f"{system} does not beat copying the source on {_listed(behind)}."
        if unclear:
            yield f"{system} does not measurably beat copying the source on {_listed(unclear)}."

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
            raise unknown("format", format, FORMATS)
        if format == "json":
            return json.dumps(self.to_dict(), indent=2, allow_nan=False)
        return render(self, format)

    def per_sentence(self) -> Iterator[Row]:
        """A row for each output: its line, system and run, each metric's score, and the texts."""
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


def _sign(metric: str) -> int:
    return -1 if BY_NAME[metric].lower_is_better else 1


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


def _listed(names: list[str], conjunction: str = "or") -> str:
    *most, last = [
        BY_NAME[name].heading if name in BY_NAME else f"thirds by {name}" for name in names
    ]
    return f"{', '.join(most)} {conjunction} {last}" if most else last
