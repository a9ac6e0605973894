"""A list of sentences within one cell, as Python, JSON and numpy print one."""

import ast
import json
import re
import warnings
from contextlib import suppress

_STRING = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_LIST = re.compile(rf"\[\s*+(?:{_STRING}\s*+,?\s*+)*+\]", re.DOTALL)


def listed_sentences(cell: str) -> list[str] | None:
    """None for a cell that is no such list, as "[laughs]" is not."""
    if not cell.lstrip().startswith("[") or not _LIST.fullmatch(cell.strip()):
        return None
    # One by one: numpy prints no commas, and Python would join such strings.
    try:
        return [_unquoted(item) for item in re.findall(_STRING, cell, re.DOTALL)]
    except (SyntaxError, ValueError):
        return None


def _unquoted(item: str) -> str:
    if "\\" not in item:
        return item[1:-1]
    with suppress(ValueError):
        return str(json.loads(item, strict=False))
    with warnings.catch_warnings(action="ignore"):  # of an escape that Python does not know
        return str(ast.literal_eval(item))
