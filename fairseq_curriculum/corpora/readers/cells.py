"""The sentences in a row's cells, which may hold lists, also as Python or numpy print them."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

from fairseq_curriculum.corpora.readers.input_options import InputOptions
from fairseq_curriculum.corpora.readers.word_lists import JOIN_OR_NOT, are_words, is_word, joined

_STRING = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_ITEM = rf"(?:{_STRING}|(?:np|numpy)\.str_\({_STRING}\)|(?:np\.)?nan|NaN|None|null|<NA>)"
_ITEMS = rf"\s*+(?:{_ITEM}\s*+,?\s*+)*+"
# A tuple needs its comma: ("Hello") is a sentence in brackets.
_LIST = re.compile(
    rf"\[{_ITEMS}\]|\{{{_ITEMS}\}}|\(\s*+{_ITEM}\s*+,{_ITEMS}\)"
    rf"|array\(\[{_ITEMS}\](?:,\s*+dtype=[^()]*+)?\)",
    re.DOTALL,
)
_OPENINGS = ("[", "(", "{", "array(")
# Such as [['a', 0.9]] or {'text': 'a'}.
_STRUCTURE = re.compile(rf"(?:[\[{{][\[({{\s]*+|\(\s*+(?={_STRING},)){_STRING}.*[\])}}]", re.DOTALL)


class CellError(Exception):
    """The end of a message that begins with the row's place."""


def row_texts(cells: list[Any], options: InputOptions) -> list[str]:
    """The source and then the targets, from the cells of their columns."""
    if all(type(cell) is str and not cell.lstrip().startswith(_OPENINGS) for cell in cells):
        return cells
    source, words = _parsed(cells[0], options), 0
    if isinstance(source, list):
        items = _strings(source)
        if len(items) > 1 and not (options.join_words or are_words(items)):
            raise CellError(
                "has a list of sentences as its source; save one pair a record, or pass "
                "--join-words to make one text of each list"
            )
        source, words = joined(items), len(items)
    targets = []
    for cell in cells[1:]:
        if not isinstance(cell := _parsed(cell, options), list):
            targets.append(cell)
        elif (
            cell and all(isinstance(item, list) for item in cell) and (words or options.join_words)
        ):
            targets += [joined(_strings(item)) for item in cell]
        elif _is_one_sentence(items := _strings(cell), source, words, options.join_words):
            targets.append(joined(items))
        else:
            targets += items
    return [source, *targets]


def _is_one_sentence(items: list[str], source: str, source_words: int, join: bool | None) -> bool:
    if join is not None:
        return join
    if source_words:
        return len(items) == source_words or any(map(is_word, items))
    # Short sentences without spaces look like words too, but are about as long as their source.
    has_more = source.count(" ") > 1 or 2 * max(map(len, items), default=0) < len(source)
    if len(items) > 2 and are_words(items) and has_more and not is_word(source.strip()):
        raise CellError(f"has a list of single words as its target; {JOIN_OR_NOT}")
    return False


def _parsed(cell: Any, options: InputOptions) -> str | list[Any]:
    if not isinstance(cell, str):
        return cell if isinstance(cell, list) else "".join(_strings([cell]))
    if not options.cell_lists:
        return cell
    if (listed := _listed(cell)) is not None:
        return listed
    if _STRUCTURE.fullmatch(cell.strip()):
        raise CellError(
            "has a nested list or a mapping in a cell; save a sentence or a flat list of them "
            "there, or pass --no-cell-lists if it is text"
        )
    return cell


def _strings(items: list[Any]) -> list[str]:
    if any(isinstance(item, list | dict) for item in items):
        raise CellError("has a nested list in place of text; save a sentence or a flat list there")
    return ["" if item is None else str(item) for item in items]


def _listed(cell: str) -> list[str] | None:
    """None for a cell that is no such list, as "[laughs]" is not. Missing values are left out."""
    if not _LIST.fullmatch(cell := cell.strip()):
        return None
    items = cell[: cell.rindex("]")] if cell.startswith("array") else cell
    # One by one: numpy prints no commas, and Python would join such strings.
    try:
        return [_unquoted(item) for item in re.findall(_STRING, items, re.DOTALL)]
    except (SyntaxError, ValueError):
        return None


def _unquoted(item: str) -> str:
    if "\\" not in item:
        return item[1:-1]
    with suppress(ValueError):
        return str(json.loads(item, strict=False))
    with warnings.catch_warnings(action="ignore"):  # of an escape that Python does not know
        return str(ast.literal_eval(item))
