"""The keys that a recipe may hold. docs/experiments.md says what each means."""

import difflib
import re
from collections.abc import Iterable
from typing import Any

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation.metrics import MODELS

VERSION = 1
KEEP = ("all", "weights")
SIZE = r"\d+k?|rest"
"""How a recipe writes a training size, with which the names of its runs begin."""
NAME = "NAME"
"""In a table of the schema, stands for any key."""

_NUMBER = (int, float)
_KINDS: dict[object, str] = {
    str: "text in quotes",
    int: "a whole number",
    bool: "true or false",
    dict: "a table",
    _NUMBER: "a number",
}
_JUDGES = {f"{name}-model": "" for name in MODELS} | {"bertscore-layer": 0, "classifier": ""}
_SETTINGS: dict[str, Any] = {
    "version": int,
    "title": str,
    "description": str,
    "corpus": str,
    "seeds": [int],
    "sizes": [str],
    "baseline": str,
    "control": str,
    "primary": str,
    "open-ended": bool,
    "word-vectors": bool,
    "keep": str,
    "prepare": dict,
    "train": dict,
    "generate": dict,
    "decodings": {NAME: dict},
    "tune": {"lr": [_NUMBER]},
    "curriculum": {"steps": int, "share": _NUMBER, "budget-share": _NUMBER},
    "score": {"metrics": [str], "tokenize": str, "tokenised-bleu": bool, "samples": int}
    | {key: type(unset) for key, unset in _JUDGES.items()},
    "arms": {NAME: {"label": str, "optional": bool, "prepare": dict, "train": dict}},
    "paper": {
        "citation": str,
        "corpus": str,
        "note": str,
        "columns": {NAME: [str]},
        "tables": [
            {"title": str, "split": str, "train": [int], "test": int, "rows": dict},
        ],
    },
}
SCHEMA = _SETTINGS | {"options": {NAME: _SETTINGS}}

DEFAULTS: dict[str, Any] = {
    "title": "Experiment",
    "description": "",
    "corpus": "pairs",
    "seeds": [1, 2, 3],
    "sizes": [],
    "baseline": "",
    "control": "",
    "primary": "",
    "open-ended": False,
    "word-vectors": False,
    "keep": KEEP[0],
    "prepare": {},
    "train": {},
    "generate": {},
    "decodings": {},
    "tune": {"lr": []},
    "curriculum": {"steps": 0, "share": 0.95, "budget-share": 0},
    "score": {"metrics": ["bleu"], "tokenize": "", "tokenised-bleu": False, "samples": 8} | _JUDGES,
    "arms": {},
    "paper": {"citation": "", "corpus": "", "note": "", "columns": {}, "tables": []},
    "options": {},
}


def unknown(what: str, name: str, known: Iterable[str]) -> UserError:
    known = list(known)
    close = difflib.get_close_matches(name, known, n=1)
    hint = f"did you mean {close[0]}?" if close else f"choose from {', '.join(known) or 'nothing'}"
    return UserError(f"there is no {what} {name!r}; {hint}")


def check(value: Any, schema: Any = SCHEMA, place: str = "") -> None:
    if isinstance(schema, dict):
        check(value, dict, place)
        for key, item in value.items():
            if NAME in schema:
                if not re.fullmatch(r"\w[\w-]{0,59}", key):
                    raise UserError(f"name {place}.{key!r} with up to 60 letters, digits, _ and -")
            elif key not in schema:
                raise unknown(f"key in [{place}] named" if place else "key", key, schema)
            check(item, schema.get(NAME) or schema[key], f"{place}.{key}".lstrip("."))
    elif isinstance(schema, list):
        if not isinstance(value, list):
            raise UserError(f"{place} is {value!r}; give a list in square brackets")
        for item in value:
            check(item, schema[0], place)
    elif not isinstance(value, schema) or (isinstance(value, bool) and schema is not bool):
        raise UserError(f"{place} holds {value!r}; give {_KINDS[schema]}")
