"""The keys that a recipe may hold, and their defaults. docs/experiments.md says what each means."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, ValidationError

from fairseq_curriculum.commands import Flags
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation.options import ScoreOptions
from fairseq_curriculum.options import unknown

VERSION = 2
SIZE = r"\d+k?|rest"
"""How a recipe writes a training size, with which the names of its runs begin."""
SCORE_KEYS = [
    name.replace("_", "-")
    for name in ScoreOptions.keywords()
    if name.endswith("_model") or name in ("metrics", "tokenize", "bertscore_layer", "classifier")
]
"""The options of `score` that a study leaves to its recipe."""

Name = Annotated[str, Field(pattern=r"^\w[\w-]{0,59}$")]
_FIXES = {"string_pattern_mismatch": "give a name of up to 60 letters, digits, _ and -"}


class _Table(BaseModel):
    model_config = ConfigDict(
        strict=True, extra="forbid", alias_generator=lambda name: name.replace("_", "-")
    )


class _Tune(_Table):
    lr: list[PositiveFloat | Annotated[int, Field(gt=0)]] = []


class _Curriculum(_Table):
    steps: NonNegativeInt = 0
    share: float = Field(0.95, gt=0, le=1)
    budget_share: float = Field(0, ge=0, le=1)


class _Score(_Table, extra="allow"):
    metrics: list[str] = ["bleu"]
    tokenised_bleu: bool = False
    samples: NonNegativeInt = 8


class _Arm(_Table):
    label: str = ""
    optional: bool = False
    prepare: Flags = {}
    train: Flags = {}


class _PapersTable(_Table):
    title: str = ""
    split: str = ""
    train: list[int] = []
    test: int = 0
    rows: dict[str, list[float]] = {}


class _Paper(_Table):
    citation: str = ""
    corpus: str = ""
    note: str = ""
    columns: dict[Name, list[str]] = {}
    tables: list[_PapersTable] = []


class _Recipe(_Table):
    version: int
    title: str = "Experiment"
    description: str = ""
    corpus: str = "pairs"
    seeds: list[NonNegativeInt] = Field([1, 2, 3], min_length=1)
    sizes: list[str] = []
    baseline: str = ""
    control: str = ""
    primary: str = ""
    like_train: bool = False
    open_ended: bool = False
    word_vectors: bool = False
    keep: Literal["all", "weights"] = "all"
    prepare: Flags = {}
    train: Flags = {}
    generate: Flags = {}
    decodings: dict[Name, Flags] = {}
    tune: _Tune = _Tune()
    curriculum: _Curriculum = _Curriculum.model_validate({})
    score: _Score = _Score()
    arms: dict[Name, _Arm] = {}
    paper: _Paper = _Paper()
    options: dict[Name, dict[str, Any]] = {}


def checked(settings: dict[str, Any]) -> dict[str, Any]:
    """With a default for every key that is left out."""
    try:
        complete = _Recipe.model_validate(settings).model_dump(by_alias=True)
    except ValidationError as error:
        first = error.errors()[0]
        *place, key = (str(part) for part in first["loc"])
        if first["type"] == "extra_forbidden":
            table = f"key in [{'.'.join(place)}] named" if place else "key"
            known = {
                f.alias or n for t in _Table.__subclasses__() for n, f in t.model_fields.items()
            }
            raise unknown(table, key, sorted(known - {key})) from error
        fix = _FIXES.get(first["type"]) or first["msg"].replace("Input should be", "give")
        raise UserError(f"{'.'.join([*place, key])} is {first['input']!r}; {fix}") from error
    known = {*SCORE_KEYS, "tokenised-bleu", "samples"}
    for key in complete["score"].keys() - known:
        raise unknown("key in [score] named", key, sorted(known))
    return complete
