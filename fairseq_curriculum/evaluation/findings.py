"""The scores of several systems, and what a reader must be told of them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from fairseq_curriculum.evaluation.metrics import BY_NAME
from fairseq_curriculum.evaluation.metrics.metric import COPY, Truncation
from fairseq_curriculum.evaluation.significance import Comparison, Score
from fairseq_curriculum.evaluation.thirds import Third

# Summing in another order must not turn a tie into a win.
_TIE = 1e-9


@dataclass(frozen=True)
class Findings:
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
    truncated: dict[str, Truncation] = field(default_factory=dict)
    """For each metric that asks a model: how much text was too long for it."""
    remarks: list[str] = field(default_factory=list)
    """What a column means, where its heading cannot say."""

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
        """Whether the 95% interval of the difference from the copy row lies above zero."""
        return self.versus_copy(system, metric).interval[0] > _TIE

    def not_above_copy(self, system: str) -> list[str]:
        """The metrics of quality on which copying the source does at least as well."""
        quality = (name for name in self.metrics if not BY_NAME[name].descriptive)
        return [name for name in quality if self.versus_copy(system, name).difference <= _TIE]

    def edits_above_copy(self, system: str) -> list[str]:
        """The metrics that judge edits, such as SARI, on which the system beats copying."""
        return [n for n in self.metrics if BY_NAME[n].judges_edits and self.beats_copy(system, n)]

    @property
    def notes(self) -> list[str]:
        """What a reader of the scores must be told, as plain sentences."""
        notes = [note for name in self.systems if name != COPY for note in self._on_copying(name)]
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
        behind = self.not_above_copy(system)
        rest = [n for n in self.metrics if not BY_NAME[n].descriptive and n not in behind]
        if ahead := self.edits_above_copy(system):
            yield f"{system} beats copying the source on {_listed(ahead, 'and')}."
            if lenient := [name for name in behind if not BY_NAME[name].judges_edits]:
                yield (
                    f"Copying scores at least as much as {system} on {_listed(lenient, 'and')}, "
                    "where every word that the references keep counts for the copy."
                )
            behind = [name for name in behind if name not in lenient]
        if behind:
            yield f"{system} does not beat copying the source on {_listed(behind)}."
        if unclear := [name for name in rest if not self.beats_copy(system, name)]:
            yield f"{system} does not measurably beat copying the source on {_listed(unclear)}."


def _listed(names: list[str], conjunction: str = "or") -> str:
    *most, last = [
        BY_NAME[name].heading if name in BY_NAME else f"thirds by {name}" for name in names
    ]
    return f"{', '.join(most)} {conjunction} {last}" if most else last
