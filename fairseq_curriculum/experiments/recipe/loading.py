"""A recipe: read from TOML, changed from the command line, and checked before anything runs."""

import copy
import re
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from fairseq_curriculum.commands import Flags
from fairseq_curriculum.corpora.options import PrepareOptions
from fairseq_curriculum.corpora.readers.catalogue import CORPORA
from fairseq_curriculum.decoding.options import DecodeOptions
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation.metrics import BY_NAME
from fairseq_curriculum.evaluation.metrics.metric import COPY
from fairseq_curriculum.evaluation.options import ScoreOptions
from fairseq_curriculum.experiments.recipe import SHIPPED, schema
from fairseq_curriculum.models.catalogue import can_export
from fairseq_curriculum.options import unknown
from fairseq_curriculum.stages.train_defaults import BY_BLEU, FROM_SCRATCH
from fairseq_curriculum.stages.training_run import OWN_FLAGS
from fairseq_curriculum.storage.lines import LineReader

_LONGEST_LINE, _DEEPEST = 10_000, 20
_COMMANDS = ("prepare", "train", "generate")
_GENERATES_OWN = ("path", "gen-subset", "results-path", "task", "quiet", "user-dir")
# For a recipe that is `like-train`, where its runs go through fairseq-generate after all.
_GENERATE = {"max-tokens": 8192, "max-len-a": 1.5, "max-len-b": 20, "num-workers": 0}
_OFTEN_CHANGED = (
    "max-update", "max-tokens", "warmup-updates", "validate-interval-updates", "dropout",
    "share-all-embeddings",
)  # fmt: skip


@dataclass(frozen=True)
class Arm:
    name: str
    label: str
    train: Flags
    """All its flags: the recipe's, its own, then the command line's."""
    prepare: Flags
    """Only its changes to the recipe's. With any, it has its own preparation of the same split."""

    @property
    def has_curriculum(self) -> bool:
        return bool(self.train["difficulty"] != "none")


@dataclass(frozen=True)
class Recipe:
    settings: dict[str, Any]
    """The whole file, with defaults and overrides."""
    arms: list[Arm]
    """Those that run. The baseline is always among them."""
    baseline: Arm
    decodings: dict[str, Flags]
    paraphrases: bool
    """Whether runs are exported and decoded as by `train`, and not by fairseq-generate."""

    def __getitem__(self, key: str) -> Any:
        return self.settings[key]

    @cached_property
    def scoring(self) -> ScoreOptions:
        return ScoreOptions.of({key: self["score"].get(key) or None for key in schema.SCORE_KEYS})

    @property
    def baseline_first(self) -> list[Arm]:
        return sorted(self.arms, key=lambda arm: arm is not self.baseline)


def load_recipe(
    name: str,
    *,
    options: Sequence[str] = (),
    assignments: Sequence[str] = (),
    values: Mapping[str, Any] | None = None,
    flags: Mapping[str, Flags] | None = None,
    arms: Sequence[str] | None = None,
) -> Recipe:
    """`options`, KEY=VALUE `assignments`, `values`, then each command's `flags` apply in turn."""
    settings = _read(name)
    for option in options:
        if option not in settings["options"]:
            raise unknown(f"option of {name} named", option, settings["options"])
        settings = schema.checked(_merged(settings, settings["options"][option]))
    for assignment in assignments:
        _assign(settings, assignment)
    added = {command: dict((flags or {}).get(command, {})) for command in _COMMANDS}
    settings = schema.checked(_merged(_merged(schema.checked(settings), values or {}), added))
    if not settings["arms"]:
        raise UserError("the recipe has no arm; add a table such as [arms.baseline]")

    every = {
        key: Arm(
            key,
            arm["label"] or key,
            {"difficulty": "none"} | settings["train"] | arm["train"] | added["train"],
            arm["prepare"],
        )
        for key, arm in settings["arms"].items()
    }
    baseline = settings["baseline"] or next(iter(every))
    if arms is None:
        arms = [key for key, arm in settings["arms"].items() if not arm["optional"]]
    elif list(arms) == ["all"]:
        arms = list(every)
    for key in [baseline, *arms, *filter(None, [settings["control"], settings["primary"]])]:
        if key not in every:
            raise unknown("arm", key, every)
    chosen = [arm for key, arm in every.items() if key in (baseline, *arms)]
    exportable = all(can_export(str((FROM_SCRATCH | arm.train)["arch"])) for arm in chosen)
    keys = {key.replace("-", "_") for own in settings["decodings"].values() for key in own}
    fairseqs = settings["generate"] or keys - set(DecodeOptions.keywords())
    paraphrases = settings["like-train"] and exportable and not fairseqs
    shared = (_GENERATE if settings["like-train"] and not paraphrases else {}) | settings[
        "generate"
    ]
    decodings = {
        key: shared | own | added["generate"]
        for key, own in (settings["decodings"] or {"beam": {}}).items()
    }
    recipe = Recipe(settings, chosen, every[baseline], decodings, paraphrases)
    _check_values(recipe)
    _check_arms(recipe)
    return recipe


def _read(name: str) -> dict[str, Any]:
    path = SHIPPED.get(name, Path(name))
    if not path.is_file():
        raise unknown("recipe or file named", name, SHIPPED)
    text = "\n".join(LineReader(longest=_LONGEST_LINE).lines(path))
    try:
        given = _parse(text)
        if "version" not in given:
            raise UserError(f"it states no version; put `version = {schema.VERSION}` at its top")
        if isinstance(given["version"], int) and given["version"] > schema.VERSION:
            raise UserError(f"its version, {given['version']}, needs a newer fairseq-curriculum")
        return schema.checked(given)
    except (UserError, tomllib.TOMLDecodeError) as error:
        raise UserError(f"{path}: {error}") from error


def _parse(text: str) -> dict[str, Any]:
    with suppress(RecursionError):
        if _depth(given := tomllib.loads(text)) <= _DEEPEST:
            return given
    raise UserError(f"a value is nested more than {_DEEPEST} deep; a recipe never needs that")


def _depth(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = copy.deepcopy(dict(base))
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = _merged(merged[key], value) if both else copy.deepcopy(value)
    return merged


def _assign(settings: dict[str, Any], assignment: str) -> None:
    """Only fairseq knows its flags, so a key that the recipe lacks must be marked as new by +."""
    key, equals, text = assignment.partition("=")
    path = key.strip().removeprefix("+").split(".")
    if not equals or len(path) > _DEEPEST:
        raise UserError(f"--set {assignment[:60]}: write KEY=VALUE, such as train.dropout=0.3")
    try:
        value = _parse(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text
    table = settings
    for depth, part in enumerate(path):
        if not isinstance(table, dict):
            raise UserError(f"--set {key}: {'.'.join(path[:depth])} is not a table")
        known = [*table, *_usual_keys(settings, path[:depth])]
        if part not in known and not key.startswith("+"):
            raise UserError(f"--set {key}: {unknown('key', part, known)} (or add it as +{key})")
        if depth < len(path) - 1:
            table = table.setdefault(part, {})
    table[path[-1]] = value


def _usual_keys(settings: dict[str, Any], place: list[str]) -> list[str]:
    """Those that a table is known to take, beside those that it holds."""
    match place:
        case ["arms", _, "prepare" | "train" as command]:
            return [*settings[command], *_usual_keys(settings, [command])]
        case ["prepare"]:
            return [name.replace("_", "-") for name in PrepareOptions.keywords()]
        case ["score"]:
            return schema.SCORE_KEYS
        case ["train"] if settings["like-train"]:
            return [*FROM_SCRATCH, *BY_BLEU, *_OFTEN_CHANGED]
        case ["generate"] if settings["like-train"]:
            return list(_GENERATE)
    return []


def _check_values(recipe: Recipe) -> None:
    seeds, sizes, paper = recipe["seeds"], recipe["sizes"], recipe["paper"]
    if recipe["corpus"] not in CORPORA:
        raise unknown("corpus", recipe["corpus"], CORPORA)
    if len(set(seeds)) < len(seeds):
        raise UserError(f"the seeds are {seeds}; give distinct numbers, such as 1,2,3")
    for size in (s for s in sizes if not re.fullmatch(schema.SIZE, s) or sizes.count(s) > 1):
        raise UserError(f"the size {size!r} must be given once, as 4000, 50k or rest")
    if recipe["curriculum"]["steps"] and recipe["curriculum"]["budget-share"]:
        raise UserError("curriculum.steps and curriculum.budget-share both give T; set one to 0")
    able = [n for n, m in BY_NAME.items() if not (m.descriptive or m.needs or m.lower_is_better)]
    if recipe.scoring.metric_names[0] not in able:
        raise UserError(
            f"the first of score.metrics decides the verdict; put one of {', '.join(able)} first"
        )
    for name, row in (row for table in paper["tables"] for row in table["rows"].items()):
        if len(row) != len(paper["columns"]):
            raise UserError(f"the paper's row {name} needs a figure for each of paper.columns")
    for flags in recipe.decodings.values():
        if recipe.paraphrases:
            DecodeOptions.of_flags(flags)
        for flag in (flag for flag in _GENERATES_OWN if flag in flags):
            raise UserError(f"the experiment sets fairseq-generate's --{flag}; leave it out")


def _check_arms(recipe: Recipe) -> None:
    labels = [COPY, *(arm.label for arm in recipe.arms)]
    if len(set(labels)) < len(labels) or COPY in recipe["arms"]:
        raise UserError(f"give each arm its own label, and call none {COPY}: that is the source")
    if recipe.baseline.has_curriculum:
        raise UserError(f"the baseline, {recipe.baseline.name}, must have the difficulty none")
    if recipe["primary"] == recipe.baseline.name:
        raise UserError("primary names the arm to set against the baseline, and not the baseline")
    open_ended = recipe["open-ended"]
    ends = ["max-epoch", "patience"] if open_ended else ["max-update", "max-epoch", "patience"]
    for arm in recipe.arms:
        PrepareOptions.of_flags(recipe["prepare"] | arm.prepare)
        for flag in (flag for flag in ("seed", *OWN_FLAGS) if flag in arm.train):
            raise UserError(f"the experiment sets fairseq-train's --{flag}; leave it out")
        flags = {"max-update": recipe["like-train"]} | arm.train
        if {str(flags.get(flag) or 0) for flag in ends} <= {"0", "-1"}:
            raise UserError(f"{arm.name} would never stop; set one of {', '.join(ends)}")
        if open_ended and arm.train.get("total-num-update"):
            raise UserError(
                f"the learning rate of {arm.name} falls to 0 at a set update, so its score would "
                "level there whatever it had left to learn; give --max-update with --patience"
            )
