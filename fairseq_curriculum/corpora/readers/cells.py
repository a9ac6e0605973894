"""A list of sentences within one cell, as Python, JSON and numpy print one."""

import ast
import json
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress

from fairseq_curriculum.text.scripts import UNSPACED

_STRING = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_ITEM = rf"(?:{_STRING}|(?:np|numpy)\.str_\({_STRING}\)|(?:np\.)?nan|NaN|None|null|<NA>)"
_ITEMS = rf"\s*+(?:{_ITEM}\s*+,?\s*+)*+"
# A tuple needs its comma: ("Hello") is a sentence in brackets.
_LIST = re.compile(
    rf"\[{_ITEMS}\]|\{{{_ITEMS}\}}|\(\s*+{_ITEM}\s*+,{_ITEMS}\)"
    rf"|array\(\[{_ITEMS}\](?:,\s*+dtype=[^()]*+)?\)",
    re.DOTALL,
)
# Such as [['a', 0.9]] or {'text': 'a'}.
_STRUCTURE = re.compile(rf"(?:[\[{{][\[({{\s]*+|\(\s*+(?={_STRING},)){_STRING}.*[\])}}]", re.DOTALL)


def listed_sentences(cell: str) -> list[str] | None:
    """None for a cell that is no such list, as "[laughs]" is not. Missing values are left out."""
    if not _LIST.fullmatch(cell := cell.strip()):
        return None
    items = cell[: cell.rindex("]")] if cell.startswith("array") else cell
    # One by one: numpy prints no commas, and Python would join such strings.
    try:
        return [_unquoted(item) for item in re.findall(_STRING, items, re.DOTALL)]
    except (SyntaxError, ValueError):
        return None


def list_warning(source: str, references: Sequence[str]) -> str | None:
    """The end of a warning, if a row's lists may have been read otherwise than they were meant."""
    if any(map(_STRUCTURE.fullmatch, [source, *references])):
        return (
            "has a list or a mapping that is kept as one sentence, brackets and all; only a "
            "target that is a flat list of quoted sentences is taken apart, so save it as that"
        )
    if _look_like_tokens(source, references):
        return (
            "has single words as its targets, and each becomes a pair; if they are the tokens of "
            "one sentence, join them with spaces"
        )
    return None


def _look_like_tokens(source: str, targets: Sequence[str]) -> bool:
    """Whether a whole sentence has only single words as its targets, and several of them."""
    if len(targets) < 3 or any(" " in target for target in targets):
        return False
    if UNSPACED.search(source):
        return 2 * max(map(len, targets)) < len(source)
    return source.count(" ") > 1


def _unquoted(item: str) -> str:
    if "\\" not in item:
        return item[1:-1]
    with suppress(ValueError):
        return str(json.loads(item, strict=False))
    with warnings.catch_warnings(action="ignore"):  # of an escape that Python does not know
        return str(ast.literal_eval(item))
