"""Systems from the command line's `[NAME=]HYP` arguments."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation.inputs.outputs import Output, Runs
from fairseq_curriculum.evaluation.metrics.metric import COPY
from fairseq_curriculum.storage.paths import expanded

_SPLIT = "{split}"


def name_systems(
    arguments: Sequence[str], *, splits: Sequence[str], average: bool
) -> dict[str, Runs]:
    """`{split}` in a path stands for each of `splits`. With `average`, a NAME may repeat."""
    given = [_parse(argument, splits[0]) for argument in arguments]
    unnamed = [path for name, path in given if not name]
    defaults = iter(_default_names(unnamed, taken={COPY, *(name for name, _ in given)}))
    systems: dict[str, list[Output]] = {}
    for name, path in given:
        if name in systems and not average:
            raise UserError(
                f"two systems are named {name!r}; rename one, or pass --average-runs if they are "
                "runs of one system"
            )
        by_split = {split: str(path).replace(_SPLIT, split) for split in splits}
        output = by_split if _SPLIT in str(path) else path
        systems.setdefault(name or next(defaults), []).append(output)
    return {name: Runs(outputs) for name, outputs in systems.items()}


def _parse(argument: str, split: str) -> tuple[str, Path]:
    name, equals, path = argument.partition("=")
    # Folders of runs are often named like lr=0.1.
    if not equals or Path(argument.replace(_SPLIT, split)).exists():
        return "", Path(argument)
    if not path:
        raise UserError(f"{argument} names no file; write NAME=FILE, without spaces around the =")
    return name.strip(), expanded(path)


def _default_names(paths: Sequence[Path], *, taken: set[str]) -> list[str]:
    """Each file's stem, or as much of its path as tells it from the others."""
    if repeated := [path for path, n in Counter(p.absolute() for p in paths).items() if n > 1]:
        raise UserError(f"{repeated[0]} is given twice; to score it twice, write NAME=FILE")
    options = [_spellings(path) for path in paths]
    names = []
    for own in options:
        others = taken.union(*(other for other in options if other is not own))
        names.append(next((name for name in own if name not in others), own[-1]))
    return names


def _spellings(path: Path) -> list[str]:
    whole = path.absolute()
    tails = [Path(*whole.parts[-depth:]) for depth in range(1, len(whole.parts) + 1)]
    return [name for tail in tails for name in (str(tail.parent / tail.stem), str(tail))]
