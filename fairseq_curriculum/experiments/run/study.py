"""From a recipe and what is on disk to the steps of a study.

The plan is made anew whenever a step ends, since the learning rate and T come from finished runs.
Until they are known, LR and T stand in for them, and the steps that need them wait.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from fairseq_curriculum.commands import Flags
from fairseq_curriculum.curriculum.competence import steps_for_share
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.experiments.recipe.flags import (
    Contents,
    fingerprint,
    update_budget,
    with_shares,
)
from fairseq_curriculum.experiments.recipe.loading import Arm, Recipe
from fairseq_curriculum.experiments.run.annotating import Annotate, annotation
from fairseq_curriculum.experiments.run.base_step import Step
from fairseq_curriculum.experiments.run.data import KEY_LENGTH, Data, Preparations
from fairseq_curriculum.experiments.run.record import folder_for
from fairseq_curriculum.experiments.run.steps import Decode, Train

_UNKNOWN = {"lr": ("LR", "the learning rate"), "competence-steps": ("T", "T")}


@dataclass(frozen=True)
class Run:
    arm: Arm
    seed: int
    train: Train
    decodes: dict[tuple[str, str], Decode]
    """By decoding and split."""
    annotation: Annotate | None = None


@dataclass
class Part:
    """All that is run on one training size."""

    size: str
    data: Data
    preparations: list[Step] = field(default_factory=list)
    trials: dict[float, Train] = field(default_factory=dict)
    """The baseline's first seed, at each learning rate that is tried."""
    lr: float | None = None
    rule_steps: int | None = None
    """T by the rule, from the baseline's first seed."""
    runs: list[Run] = field(default_factory=list)

    @property
    def diverged(self) -> list[Train]:
        """The trials that have lost the search in this way."""
        return [trial for trial in self.trials.values() if len(self.trials) > 1 and trial.diverged]

    def steps(self) -> Iterator[Step]:
        yield from [*self.preparations, *self.trials.values()]
        for run in self.runs:
            if run.annotation and (run.annotation.finished or not run.train.finished):
                yield run.annotation
            yield from [run.train, *run.decodes.values()]


def steps_of(parts: list[Part]) -> list[Step]:
    """Each once, in the order in which they should start. The best trial is also a run."""
    unique: dict[Path, Step] = {}
    for step in (step for part in parts for step in part.steps()):
        unique.setdefault(step.folder, step)
    return list(unique.values())


class Study:
    def __init__(
        self, recipe: Recipe, input: Path, out: Path, *, vectors: Path | None = None, ranks: int = 1
    ) -> None:
        self.recipe, self.out, self.vectors, self.ranks = recipe, out, vectors, ranks
        self.input = input
        if ":" in str(out) or (input.is_dir() and ":" in str(input)):
            raise UserError("fairseq splits paths at a colon; name INPUT and OUT without one")
        if vectors and not vectors.is_file():
            raise UserError(f"{vectors} is missing; name a file of word vectors")
        if recipe["word-vectors"] and not vectors:
            raise UserError(
                "this recipe starts its embeddings from GloVe's 300-dimensional vectors; give "
                "--vectors FILE, or do without by --set word-vectors=false"
            )
        self._contents = Contents()
        self.preparations = Preparations(recipe, input, out, self._contents)

    def plan(self, settled: Callable[[Step], bool] = lambda step: step.done) -> list[Part]:
        """`settled` says whether a step has ended for good, be it by failing."""
        return [self._part(size, settled) for size in self.preparations.sizes]

    def _part(self, size: str, settled: Callable[[Step], bool]) -> Part:
        recipe, shared = self.recipe, self.preparations.get(size)
        part = Part(size, shared)
        data = {arm.name: self.preparations.get(size, arm.prepare) for arm in recipe.arms}
        part.preparations = [d.step for d in [shared, *data.values()] if d.step]
        splits = self.preparations.test_splits(shared) if recipe.decodings else []
        for arm in (arm for arm in recipe.arms if arm.prepare):
            self.preparations.check_same_split(data[arm.name], shared, arm.name)

        def train(arm: Arm, seed: int, chosen: Flags, sidecar: Annotate | None = None) -> Train:
            return self._train(arm, seed, data[arm.name], size, chosen, sidecar)

        rate: Flags = {}
        if recipe["tune"]["lr"] and "lr" not in recipe.baseline.train:
            for lr in sorted(recipe["tune"]["lr"]):
                part.trials[lr] = trial = train(recipe.baseline, recipe["seeds"][0], {"lr": lr})
                trial.name += f" at lr {lr}"
            part.lr = _best_rate(part.trials, settled)
            rate = {"lr": part.lr}
        first = train(recipe.baseline, recipe["seeds"][0], rate)
        if settled(first) and first.finished and not first.diverged and first.curve.points:
            part.rule_steps = first.curve.competence_steps(recipe["curriculum"]["share"])

        # Seed by seed, so that a study that is cut short can still compare all its arms.
        for seed in recipe["seeds"]:
            for arm in recipe.baseline_first:
                sidecar = annotation(arm.train["difficulty"], data[arm.name], first, self.out)
                step = train(arm, seed, rate | self._ramp(arm, part.rule_steps), sidecar)
                decodes = {
                    (decoding, split): self._decode(step, data[arm.name], decoding, split)
                    for decoding in recipe.decodings
                    for split in splits
                }
                part.runs.append(Run(arm, seed, step, decodes, sidecar))
        return part

    def _ramp(self, arm: Arm, by_rule: int | None) -> Flags:
        """An arm's own --competence-steps overrides this in turn."""
        if not arm.has_curriculum:
            return {}
        given = self.recipe["curriculum"]
        if not (share := arm.train.get("competence-share") or given["budget-share"]):
            return {"competence-steps": given["steps"] or by_rule}
        try:
            return {"competence-steps": steps_for_share(float(share), update_budget(arm.train))}
        except (TypeError, ValueError) as error:
            raise UserError(f"competence-share is {share}; give a share such as 0.5") from error

    def _train(
        self, arm: Arm, seed: int, data: Data, size: str, chosen: Flags, sidecar: Annotate | None
    ) -> Train:
        flags = with_shares(chosen | arm.train) | {"seed": seed}
        flags.pop("competence-share", None)  # it has become T
        if self.recipe["open-ended"]:
            flags.pop("max-update", None)
        if sidecar:
            flags["difficulty"] = sidecar.difficulty
        if self.recipe["word-vectors"]:
            flags = flags | {"word-vectors": flags.get("word-vectors", str(self.vectors))}
        if interval := flags.get("validate-interval-updates"):
            # Only a validation that is saved can become the best checkpoint.
            flags |= {"save-interval-updates": interval, "keep-interval-updates": 1}
        unknown = {flag: names for flag, names in _UNKNOWN.items() if flags.get(flag, 0) is None}
        flags |= {flag: placeholder for flag, (placeholder, _) in unknown.items()}
        key = fingerprint(data.key, self._contents.of_flags(flags), self.ranks)[:KEY_LENGTH]
        if kept := arm.train.get("keep-interval-updates"):  # it changes nothing that is computed
            flags["keep-interval-updates"] = kept
        difficulty = "none" if sidecar else arm.train["difficulty"]  # ours follows from the key
        contents = self.preparations.contents(data, "train", "valid", difficulty=difficulty)
        name = "-".join(filter(None, [size, arm.name, f"seed{seed}"]))
        step = Train(
            name=f"train {name}",
            folder=folder_for(
                self.out / "runs" / f"{name}-{'PENDING' if unknown else key}", contents
            ),
            flags=flags,
            data=contents,
            waits_for=data.waits_for + [meaning for _, meaning in unknown.values()],
            prepared=data.path,
            arm=arm.name,
            ranks=self.ranks,
            keeps_only_weights=self.recipe["keep"] == "weights",
            keeps_intervals=bool(kept or (not interval and flags.get("save-interval-updates"))),
        )
        if sidecar and not (sidecar.finished or step.finished):
            step.waits_for.append(sidecar.name)
        return step

    def _decode(self, train: Train, data: Data, decoding: str, split: str) -> Decode:
        flags = self.recipe.decodings[decoding]
        key = self._contents.of_flags(flags)[:KEY_LENGTH]
        contents = self.preparations.contents(data, split)
        return Decode(
            name=f"decode {train.name.removeprefix('train ')} {split} {decoding}",
            folder=folder_for(train.folder / f"{split}-{decoding}-{key}", contents),
            flags=flags,
            data=contents,
            waits_for=[] if train.done else [train.name],
            train=train,
            split=split,
        )


def _best_rate(trials: dict[float, Train], settled: Callable[[Step], bool]) -> float | None:
    """The rate with the best dev score; the lowest of equals. One that fails has lost."""
    if len(trials) == 1:
        return next(iter(trials))
    trials = {lr: trial for lr, trial in trials.items() if not trial.diverged}
    if not all(map(settled, trials.values())):
        return None
    curves = {lr: trial.curve for lr, trial in trials.items() if trial.finished}
    if not all(curve.points for curve in curves.values()):
        return None
    merits = {lr: curve.merit(curve.best.value) for lr, curve in curves.items()}
    return max(merits, key=merits.__getitem__, default=None)
