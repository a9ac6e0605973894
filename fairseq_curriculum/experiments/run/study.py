"""From a recipe and what is on disk to the steps of a study.

The plan is made anew whenever a step ends, since the learning rate and T come from finished runs.
Until they are known, LR and T stand in for them, and the steps that need them wait.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from fairseq_curriculum.commands import Flags
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.experiments.recipe.loading import Arm, Recipe
from fairseq_curriculum.experiments.run.annotating import Annotate, annotation
from fairseq_curriculum.experiments.run.data import Preparations, check_same_split
from fairseq_curriculum.experiments.run.decoding import Decode, Export, Generate, Paraphrase
from fairseq_curriculum.migrations.studies import is_earlier_run
from fairseq_curriculum.stages import budget
from fairseq_curriculum.stages.fingerprints import KEY_LENGTH, of_flags
from fairseq_curriculum.stages.prepare import Data
from fairseq_curriculum.stages.step import Step
from fairseq_curriculum.stages.train_defaults import FROM_SCRATCH, default_flags, fitted
from fairseq_curriculum.stages.training_run import TrainingRun, with_shares

PLACEHOLDERS = {"lr": "LR", "competence-steps": "T"}


@dataclass(frozen=True)
class Run:
    arm: Arm
    seed: int
    train: TrainingRun
    decodes: dict[tuple[str, str], Decode]
    """By decoding and split."""
    annotation: Annotate | None

    def steps(self) -> Iterator[Step]:
        """Without those whose product is gone but no longer needed."""
        if self.annotation and (self.annotation.done or not self.train.done):
            yield self.annotation
        yield self.train
        for step in self.decodes.values():
            if isinstance(step, Paraphrase) and (step.export.done or not step.done):
                yield step.export
            yield step


@dataclass
class Part:
    """All that is run on one training size."""

    size: str
    data: Data
    preparations: list[Step]
    trials: dict[float, TrainingRun] = field(default_factory=dict)
    """The baseline, at each learning rate that is tried."""
    lr: float | None = None
    rule_steps: int | None = None
    """T by the rule, from the baseline's first seed."""
    runs: list[Run] = field(default_factory=list)

    @property
    def diverged(self) -> list[TrainingRun]:
        """The trials that have lost the search in this way. That was their result."""
        return [trial for trial in self.trials.values() if len(self.trials) > 1 and trial.diverged]


def steps_of(parts: list[Part]) -> list[Step]:
    """Each once, in the order in which they should start."""
    unique: dict[Path, Step] = {}
    for part in parts:
        of_runs = (step for run in part.runs for step in run.steps())
        for step in (*part.preparations, *part.trials.values(), *of_runs):
            unique.setdefault(step.folder, step)
    return list(unique.values())


class Study:
    def __init__(
        self, recipe: Recipe, input: Path, out: Path, *, vectors: Path | None = None, ranks: int = 1
    ) -> None:
        self.recipe, self.input, self.out = recipe, input, out
        self.vectors, self.ranks = vectors, ranks
        if ":" in str(out) or (input.is_dir() and ":" in str(input)):
            raise UserError("fairseq splits paths at a colon; name INPUT and OUT without one")
        if vectors and not vectors.is_file():
            raise UserError(f"{vectors} is missing; name a file of word vectors")
        if recipe["word-vectors"] and not vectors:
            raise UserError(
                "this recipe starts its embeddings from GloVe's 300-dimensional vectors; give "
                "--vectors FILE, or do without by --set word-vectors=false"
            )
        self.preparations = Preparations(recipe, input, out)
        self._defaults: dict[tuple[str, str], Flags] = {}

    def plan(self, given_up: Callable[[Step], bool] = lambda step: False) -> list[Part]:
        """`given_up` says whether a step has failed, and is not to be waited for."""
        return [self._part(size, given_up) for size in self.preparations.sizes]

    def _part(self, size: str, given_up: Callable[[Step], bool]) -> Part:
        recipe, shared = self.recipe, self.preparations.get(size, {})
        data = {arm.name: self.preparations.get(size, arm.prepare) for arm in recipe.arms}
        part = Part(size, shared, [d.step for d in [shared, *data.values()] if d.step])
        splits = self.preparations.test_splits(shared)
        for name, own in data.items():
            check_same_split(own, shared, name)

        def train(arm: Arm, seed: int, chosen: Flags, sidecar: Annotate | None) -> TrainingRun:
            return self._train(arm, seed, data[arm.name], size, chosen, sidecar)

        rate: Flags = {}
        if recipe["tune"]["lr"] and "lr" not in recipe.baseline.train:
            part.trials = _trials(recipe, lambda s, lr: train(recipe.baseline, s, {"lr": lr}, None))
            part.lr = _best_rate(part.trials, given_up)
            rate = {"lr": part.lr or PLACEHOLDERS["lr"]}
        first = train(recipe.baseline, recipe["seeds"][0], rate, None)
        if first.done and first.curve.points:
            part.rule_steps = first.curve.competence_steps(recipe["curriculum"]["share"])
        ramp = {"competence-steps": recipe["curriculum"]["steps"] or part.rule_steps or "T"}
        if share := recipe["curriculum"]["budget-share"]:
            ramp = {"competence-share": share}

        # Seed by seed, so that a study that is cut short can still compare all its arms.
        for seed in recipe["seeds"]:
            for arm in recipe.baseline_first:
                sidecar = annotation(arm.train["difficulty"], data[arm.name], first, self.out)
                own_t = not arm.has_curriculum or arm.train.get("competence-share")
                step = train(arm, seed, rate if own_t else rate | ramp, sidecar)
                decodes = {
                    (decoding, split): self._decode(step, data[arm.name], decoding, split)
                    for decoding in recipe.decodings
                    for split in splits
                }
                part.runs.append(Run(arm, seed, step, decodes, sidecar))
        return part

    def _train(
        self, arm: Arm, seed: int, data: Data, size: str, chosen: Flags, sidecar: Annotate | None
    ) -> TrainingRun:
        recipe = self.recipe
        flags = with_shares(self._like_train(arm, data) | chosen | arm.train) | {"seed": seed}
        if recipe["open-ended"]:
            flags.pop("max-update", None)
        if sidecar:
            flags["difficulty"] = sidecar.difficulty
        if recipe["word-vectors"]:
            flags.setdefault("word-vectors", str(self.vectors))
        unknown = [name for flag, name in PLACEHOLDERS.items() if flags.get(flag) == name]
        step = TrainingRun.of(
            "-".join(filter(None, [size, arm.name, f"seed{seed}"])),
            data,
            flags,
            self.out,
            ranks=self.ranks,
            unknown=[*unknown, *(data.waits_for if recipe["like-train"] else ())],
            keeps_only_weights=recipe["keep"] == "weights",
            reads_sidecar=not sidecar,  # ours follows from the key
        )
        if sidecar:
            step.after(sidecar)
        return step

    def _like_train(self, arm: Arm, data: Data) -> Flags:
        """The flags that `train` would choose, if the recipe asks for them."""
        if not self.recipe["like-train"]:
            return {}
        # Without a last update, the rate has no point to fall to.
        level = {"lr-scheduler": "inverse_sqrt"} if self.recipe["open-ended"] else {}
        given = level | arm.train
        if data.waits_for:  # only for --dry-run to check
            some = budget.Size(pairs=1, tokens=1)
            return fitted(FROM_SCRATCH | budget.budget(budget.REWRITER, some, some, given), given)
        if (key := (arm.name, data.key)) not in self._defaults:
            self._defaults[key] = default_flags(PreparedFolder.open(data.path), given) | level
        return self._defaults[key]

    def _decode(self, train: TrainingRun, data: Data, decoding: str, split: str) -> Decode:
        flags, name = self.recipe.decodings[decoding], train.name.removeprefix("train ")
        settings: dict[str, Any] = {
            "name": f"decode {name} {split} {decoding}",
            "folder": train.folder / f"{split}-{decoding}-{of_flags(flags)[:KEY_LENGTH]}",
            "flags": flags,
            "data": data.contents(split),
            "waits_for": [] if train.done else [train.name],
            "train": train,
            "split": split,
        }
        if not self.recipe.paraphrases:
            return Generate(**settings)
        export = Export(name=f"export {name}", folder=train.folder / "export", train=train)
        export.after(train)
        (step := Paraphrase(export=export, **settings)).after(export)
        return step


def _trials(recipe: Recipe, train: Callable[[int, float], TrainingRun]) -> dict[float, TrainingRun]:
    """With a seed of their own: the best of several runs would flatter the baseline."""
    rates, seeds = sorted(recipe["tune"]["lr"]), recipe["seeds"]
    trials = {lr: train(seeds[0], lr) for lr in rates}
    if len(rates) > 1:
        spare = {lr: train(next(n for n in count() if n not in seeds), lr) for lr in rates}
        # Release 0.1.0 tried the rates with the first seed, and such a study goes on so.
        is_earlier = any(is_earlier_run(trial.folder) for trial in trials.values())
        if not is_earlier or any(trial.folder.is_dir() for trial in spare.values()):
            trials = spare
    for lr, trial in trials.items():
        trial.name += f" at lr {lr}"
    return trials


def _best_rate(trials: dict[float, TrainingRun], given_up: Callable[[Step], bool]) -> float | None:
    """The rate with the best dev score; the lowest of equals. One that fails has lost."""
    if len(trials) == 1:
        return next(iter(trials))
    left = {lr: trial for lr, trial in trials.items() if not (trial.diverged or given_up(trial))}
    if not all(trial.done and trial.curve.points for trial in left.values()):
        return None
    return max(left, key=lambda lr: (curve := left[lr].curve).merit(curve.best.value), default=None)
