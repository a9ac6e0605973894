"""A recipe: read from TOML, changed from the command line, and checked before anything runs."""

import copy
import re
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairseq_curriculum.commands import Flags
from fairseq_curriculum.corpora.readers.catalogue import CORPORA
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation.metrics import BY_NAME, MODELS, choose
from fairseq_curriculum.evaluation.metrics.metric import COPY
from fairseq_curriculum.evaluation.metrics.texts import TOKENIZE, Tokenizer
from fairseq_curriculum.experiments.recipe import schema
from fairseq_curriculum.storage.lines import LineReader

SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("shipped").glob("*.toml"))}

_LONGEST_LINE, _DEEPEST = 10_000, 20
_COMMANDS = ("prepare", "train", "generate")
_RUNNERS_OWN = {
    "train": ("seed", "save-dir", "restore-file", "task", "log-format", "user-dir"),
    "generate": ("path", "gen-subset", "results-path", "task", "quiet", "user-dir"),
}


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

    def __getitem__(self, key: str) -> Any:
        return self.settings[key]

    @property
    def judges(self) -> dict[str, Any]:
        """The settings for pretrained models, as `score` takes them."""
        score = self["score"]
        return {
            "models": {name: model for name in MODELS if (model := score[f"{name}-model"])},
            "bertscore_layer": score["bertscore-layer"] or None,
            "classifier": score["classifier"] or None,
        }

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
    settings = _merged(schema.DEFAULTS, _read(name))
    for option in options:
        if option not in settings["options"]:
            raise schema.unknown(f"option of {name} named", option, settings["options"])
        settings = _merged(settings, settings["options"][option])
    for assignment in assignments:
        _assign(settings, assignment)
    added = {command: dict((flags or {}).get(command, {})) for command in _COMMANDS}
    schema.check(settings)
    settings = _merged(_merged(settings, values or {}), added)
    _check_values(settings)

    every = {
        key: Arm(
            key,
            arm.get("label", key),
            {"difficulty": "none"} | settings["train"] | arm.get("train", {}) | added["train"],
            arm.get("prepare", {}),
        )
        for key, arm in settings["arms"].items()
    }
    baseline = settings["baseline"] or next(iter(every))
    if arms is None:
        arms = [key for key, arm in settings["arms"].items() if not arm.get("optional")]
    elif list(arms) == ["all"]:
        arms = list(every)
    for key in [baseline, *arms, *filter(None, [settings["control"], settings["primary"]])]:
        if key not in every:
            raise schema.unknown("arm", key, every)
    decodings = {
        key: settings["generate"] | own | added["generate"]
        for key, own in (settings["decodings"] or {"beam": {}}).items()
    }
    chosen = [arm for key, arm in every.items() if key in (baseline, *arms)]
    recipe = Recipe(settings, chosen, every[baseline], decodings)
    _check_arms(recipe)
    return recipe


def _read(name: str) -> dict[str, Any]:
    path = SHIPPED.get(name, Path(name))
    if not path.is_file():
        raise schema.unknown("recipe or file named", name, SHIPPED)
    try:
        given = _parse("\n".join(LineReader(longest=_LONGEST_LINE).lines(path)), path)
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not TOML: {error}") from error
    try:
        version, line = given.get("version"), f"`version = {schema.VERSION}`"
        if version is None:
            raise UserError(f"it states no version; put {line} at its top, above any [table]")
        if isinstance(version, int) and version > schema.VERSION:
            raise UserError(
                f"its version is {version}, and this release reads {line}; a newer one needs a "
                "newer fairseq-curriculum"
            )
        if version != schema.VERSION:
            raise UserError(f"its version is {version!r}; write {line}, without quotation marks")
        schema.check(given)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    return given


def _parse(text: str, name: object) -> dict[str, Any]:
    with suppress(RecursionError):
        given = tomllib.loads(text)
        if _depth(given) <= _DEEPEST:
            return given
    raise UserError(f"{name} is nested more than {_DEEPEST} deep; a recipe never needs that")


def _depth(value: Any) -> int:
    inner = (
        value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
    )
    return 0 if inner is None else 1 + max(map(_depth, inner), default=0)


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = copy.deepcopy(dict(base))
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = _merged(merged[key], value) if both else copy.deepcopy(value)
    return merged


def _assign(settings: dict[str, Any], assignment: str) -> None:
    """Only fairseq knows its flags, so a key that the recipe lacks must be marked as new by +."""
    key, equals, text = assignment.partition("=")
    if not equals:
        raise UserError(f"--set {assignment} lacks a value; write KEY=VALUE: train.dropout=0.3")
    try:
        value = _parse(f"value = {text}", f"--set {key[:60]}")["value"]
    except tomllib.TOMLDecodeError:
        value = text
    path = key.strip().removeprefix("+").split(".")
    if len(path) > _DEEPEST:
        raise UserError(f"--set {key[:60]} is nested more than {_DEEPEST} deep")
    table = settings
    for depth, part in enumerate(path):
        if not isinstance(table, dict):
            raise UserError(f"--set {key}: {'.'.join(path[:depth])} is not a table")
        known = list(table)
        if path[0] == "arms" and depth == 2:
            known += schema.SCHEMA["arms"][schema.NAME]
        elif path[0] == "arms" and depth == 3 and path[2] in _COMMANDS:
            known += settings[path[2]]
        if part not in known and not key.startswith("+"):
            raise UserError(
                f"--set {key}: {schema.unknown('key', part, known)} (to add a key, write +{key})"
            )
        if depth < len(path) - 1:
            table = table.setdefault(part, {})
    table[path[-1]] = value


def _check_values(settings: dict[str, Any]) -> None:
    seeds, curriculum, score = settings["seeds"], settings["curriculum"], settings["score"]
    if settings["corpus"] not in CORPORA:
        raise schema.unknown("corpus", settings["corpus"], CORPORA)
    if settings["keep"] not in schema.KEEP:
        raise schema.unknown("value of keep", settings["keep"], schema.KEEP)
    if not seeds or len(set(seeds)) < len(seeds) or min(seeds) < 0:
        raise UserError(f"the seeds are {seeds}; give distinct numbers from 0 up, such as 1,2,3")
    for size in settings["sizes"]:
        if not re.fullmatch(schema.SIZE, size) or settings["sizes"].count(size) > 1:
            raise UserError(f"the size {size!r} must be given once, as 4000, 50k or rest")
    if curriculum["steps"] < 0 or not 0 < curriculum["share"] <= 1:
        raise UserError("give curriculum.steps from 0 up, and curriculum.share above 0, up to 1")
    if not 0 <= curriculum["budget-share"] <= 1:
        raise UserError("give curriculum.budget-share, or --competence-share, from 0 to 1")
    if curriculum["steps"] and curriculum["budget-share"]:
        raise UserError("curriculum.steps and curriculum.budget-share both give T; set one to 0")
    if any(rate <= 0 for rate in settings["tune"]["lr"]) or score["samples"] < 0:
        raise UserError("give tune.lr above 0, and score.samples from 0 up")
    if not settings["arms"]:
        raise UserError("the recipe has no arm; add a table such as [arms.baseline]")
    score["metrics"] = choose(score["metrics"])
    if (first := BY_NAME[score["metrics"][0]]).descriptive or first.needs:
        able = [name for name, m in BY_NAME.items() if not (m.descriptive or m.needs)]
        raise UserError(
            f"the first of score.metrics decides the verdict; put one of {', '.join(able)} first"
        )
    Tokenizer(score["tokenize"] or TOKENIZE, lowercase=False)
    for table in settings["paper"]["tables"]:
        for name, row in table.setdefault("rows", {}).items():
            schema.check(row, [(int, float)], f"the paper's row {name}")
            if len(row) != len(settings["paper"]["columns"]):
                raise UserError(f"the paper's row {name} needs a figure for each of paper.columns")


def _check_arms(recipe: Recipe) -> None:
    labels = [COPY, *(arm.label for arm in recipe.arms)]
    if len(set(labels)) < len(labels) or COPY in recipe["arms"]:
        raise UserError(f"give each arm its own label, and call none {COPY}: that is the source")
    if recipe.baseline.has_curriculum:
        raise UserError(f"the baseline, {recipe.baseline.name}, must have the difficulty none")
    if recipe["primary"] == recipe.baseline.name:
        raise UserError("primary names the arm to set against the baseline, and not the baseline")
    tables = {"train": [arm.train for arm in recipe.arms], "generate": recipe.decodings.values()}
    for command, own in _RUNNERS_OWN.items():
        for flag in (flag for table in tables[command] for flag in own if flag in table):
            raise UserError(f"the experiment sets fairseq-{command}'s --{flag}; leave it out")
    for arm in recipe.arms:
        ends = ["max-update"] * (not recipe["open-ended"]) + ["max-epoch", "patience"]
        if {str(arm.train.get(flag) or 0) for flag in ends} <= {"0", "-1"}:
            raise UserError(f"{arm.name} would never stop; set one of {', '.join(ends)}")
        if recipe["open-ended"] and arm.train.get("total-num-update"):
            raise UserError(
                f"the learning rate of {arm.name} falls to 0 at a set update, so its score would "
                "level there whatever it had left to learn; give --max-update with --patience"
            )
