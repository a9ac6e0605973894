"""The step that writes a difficulty which `prepare` does not."""

from dataclasses import dataclass
from pathlib import Path

from fairseq_curriculum.commands import Command, words
from fairseq_curriculum.curriculum.difficulty import DEFAULT_METRICS, LOSS, METRICS
from fairseq_curriculum.stages.fingerprints import KEY_LENGTH, fingerprint
from fairseq_curriculum.stages.prepare import Data
from fairseq_curriculum.stages.step import Step
from fairseq_curriculum.stages.training_run import TrainingRun


@dataclass(kw_only=True)
class Annotate(Step):
    stage = "train"
    prepared: Path
    difficulty: str
    """The sidecar's name."""
    train: TrainingRun | None
    """The run whose loss it takes."""

    @property
    def command(self) -> Command:
        return Command("annotate", [self.prepared / "bin", *words(self.flags)])

    @property
    def log(self) -> Path:
        return self.folder / "annotate.log"

    def is_whole(self) -> bool:
        return has_sidecar(self.prepared, self.difficulty)


def has_sidecar(prepared: Path, name: str) -> bool:
    return (prepared / "bin" / f"train.src-tgt.difficulty.{name}.json").is_file()


def annotation(difficulty: str, data: Data, baseline: TrainingRun, out: Path) -> Annotate | None:
    """None for a difficulty that needs no sidecar, or whose sidecar is not the study's to write."""
    if difficulty not in (*METRICS, LOSS):
        return None
    model = baseline if difficulty == LOSS else None
    # The name ties the values to their model, so that studies can share a prepared folder.
    key = fingerprint(data.key, *([model.folder.name] if model else []))[:KEY_LENGTH]
    name = f"{LOSS}-{key}" if model else difficulty
    folder = out / "data" / f"annotate-{difficulty}-{key}"
    given = has_sidecar(data.path, difficulty) and not folder.exists()
    if given or (data.waits_for and difficulty in DEFAULT_METRICS):
        return None
    step = Annotate(
        name=f"annotate {difficulty}-{key}",
        folder=folder,
        flags={"metric": difficulty},
        waits_for=data.waits_for,
        prepared=data.path,
        difficulty=name,
        train=model,
    )
    if model:
        step.flags |= {"checkpoint": str(model.checkpoint), "name": name}
        step.after(model)
    return step
