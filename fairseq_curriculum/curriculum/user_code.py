"""Users' own difficulties and pacings: the file that holds them, and the checks that they share."""

import math
import re
import sys
import traceback
from collections.abc import Callable, Collection
from importlib.util import module_from_spec, spec_from_file_location
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.paths import expanded

_loaded: dict[Path, bytes] = {}


def load_user_dir(place: Path | str) -> None:
    """Runs a Python file, or a folder's `__init__.py`, unless that very code ran last."""
    path = expanded(place).resolve()
    file = path / "__init__.py" if path.is_dir() else path
    name = path.stem if path.stem not in sys.modules else f"_user_{path.stem}"
    if not file.is_file() or not (spec := spec_from_file_location(name, file)):
        raise UserError(f"--user-dir {place}: name a .py file, or a folder with an __init__.py")
    if _loaded.get(file) == (code := file.read_bytes()):
        return
    if str(path.parent) not in sys.path:  # so that it can import the files beside it
        sys.path.append(str(path.parent))
    sys.modules[name] = module = module_from_spec(spec)
    try:  # not from cached bytecode, which misses an edit made within the same second
        exec(compile(code, str(file), "exec"), vars(module))
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"--user-dir {place} failed: {_described(error)}") from error
    _loaded.clear()  # it may have registered an earlier file's names
    _loaded[file] = code


def check_name(kind: str, name: object, taken: Collection[str]) -> None:
    if not (isinstance(name, str) and re.fullmatch(r"\w[\w-]{0,99}", name)):
        raise UserError(f"a {kind}'s name is up to 100 letters, digits, _ and -, and not {name!r}")
    if name in taken:
        raise UserError(f"{name} is a built-in {kind}; choose another name")


def number_from(function: Callable[..., Any], arguments: tuple[Any, ...], who: str) -> float:
    """What the function returns, if that is a finite number. `who` names it in an error."""
    try:
        value = function(*arguments)
    except Exception as error:
        raise UserError(f"{who} failed on {_shown(arguments)}: {_described(error)}") from error
    if not (isinstance(value, Real | np.bool_) and math.isfinite(value)):
        raise UserError(f"{who} gives {value!r} for {_shown(arguments)}; return a finite number")
    return float(value)


def _shown(arguments: tuple[Any, ...]) -> str:
    return " and ".join(f"{argument!r:.80}" for argument in arguments)


def _described(error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)[1:]
    place = f" ({Path(frames[0].filename).name}, line {frames[0].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"
