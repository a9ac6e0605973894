"""Text for a table that may be opened in a spreadsheet."""

import re

from fairseq_curriculum.text.cleaning import printable

# Control characters, line and paragraph separators, and what UTF-8 cannot hold.
_BREAKING = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_FORMULA = re.compile(r"\s*[-=+@＝＋－＠]")
_OPENING, _CLOSING = re.compile(r" '\w"), re.compile(r"(?<![ s])'(?!\w)")  # not as in dogs'


def as_text(text: str) -> str:
    """One line that no spreadsheet takes for a formula."""
    text = _BREAKING.sub(lambda match: printable(match[0]), text)
    return f"'{text}" if _FORMULA.match(text) else text


def as_typed(cell: str) -> str:
    """Without the apostrophe of `as_text`. One that opens a quotation stays."""
    if not (cell.startswith("'") and _FORMULA.match(cell, 1)):
        return cell
    return cell if len(_CLOSING.findall(cell, 1)) > len(_OPENING.findall(cell)) else cell[1:]
