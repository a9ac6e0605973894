"""The step that writes a difficulty which `prepare` does not."""

import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from fairseq_curriculum.commands import words
from fairseq_curriculum.curriculum.difficulty import DEFAULT_METRICS, METRICS
from fairseq_curriculum.curriculum.sidecars import LOSS
from fairseq_curriculum.experiments.recipe.flags import fingerprint
from fairseq_curriculum.experiments.run.base_step import Step
from fairseq_curriculum.experiments.run.data import KEY_LENGTH, Data
from fairseq_curriculum.experiments.run.steps import Train


@dataclass(kw_only=True)
class Annotate(Step):
    stage = "train"
    prepared: Path
    difficulty: str
    """The sidecar's name."""
    model: Train | None = None
    """The run whose loss it takes."""

    @property
    def _words(self) -> list[str]:
        return ["annotate", str(self.prepared / "bin"), *words(self.flags)]

    @property
    def argv(self) -> list[str]:
        return [sys.executable, "-P", "-m", "fairseq_curriculum", *self._words]

    @property
    def command(self) -> str:
        return shlex.join(["fairseq-curriculum", *self._words])

    @property
    def product(self) -> Path:
        return _sidecar(self.prepared, self.difficulty)

    @property
    def log(self) -> Path:
        return self.folder / "annotate.log"


def _sidecar(prepared: Path, name: str) -> Path:
    return prepared / "bin" / f"train.src-tgt.difficulty.{name}.json"


def is_available(difficulty: str, prepared: Path) -> bool:
    """Whether it needs no sidecar, has one, or gets one in the course of a study."""
    ours = difficulty in ("none", "random", *METRICS) or difficulty.startswith(f"{LOSS}-")
    return ours or _sidecar(prepared, difficulty).is_file()


def annotation(difficulty: str, data: Data, baseline: Train, out: Path) -> Annotate | None:
    """None for a difficulty that needs no sidecar, or whose sidecar is not the study's to write."""
    if difficulty not in (*METRICS, LOSS):
        return None
    by_model = difficulty == LOSS
    # The name ties the values to their model, so that studies can share a prepared folder.
    key = fingerprint(data.key, *[baseline.folder.name] * by_model)[:KEY_LENGTH]
    name = f"{LOSS}-{key}" if by_model else difficulty
    folder = out / "data" / f"annotate-{difficulty}-{key}"
    given = _sidecar(data.path, difficulty).is_file() and not folder.exists()
    if given or (data.waits_for and difficulty in DEFAULT_METRICS):
        return None
    flags = {"metric": difficulty}
    if by_model:
        flags |= {"checkpoint": str(baseline.checkpoint), "name": name}
    return Annotate(
        name=f"annotate {difficulty}-{key}",
        folder=folder,
        flags=flags,
        waits_for=data.waits_for + [baseline.name] * (by_model and not baseline.finished),
        prepared=data.path,
        difficulty=name,
        model=baseline if by_model else None,
    )
