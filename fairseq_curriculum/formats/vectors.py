"""Word vectors as GloVe or word2vec text: a word and its numbers on each line.

The file is streamed, so memory grows with the words asked for and not with the file.
"""

import logging
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.archives import Member, find_members
from fairseq_curriculum.storage.lines import LineReader

logger = logging.getLogger(__name__)

_BAD_BYTE = re.compile(r"[\udc80-\udcff]")
_REMEDY = "give UTF-8 text with a word and its numbers on each line, not word2vec's binary format"
# Not str.split: GloVe has words that hold, or are, a no-break space.
_BLANKS = re.compile(r"[ \t]+")
_HEADER = re.compile(r"[0-9]{1,12} ([1-9][0-9]{0,5})")
_NUMBER = re.compile(r"[-+]?(([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[-+]?[0-9]+)?|nan|inf)", re.IGNORECASE)


@dataclass(frozen=True)
class WordVectors:
    vectors: dict[str, NDArray[np.float32]]
    """The words asked for that the file has."""
    width: int
    mean: NDArray[np.float32] | None = None
    """The mean of every row of the file, if it was asked for."""


def read_vectors(
    path: Path,
    words: Container[str],
    *,
    member: str | None = None,
    width: int | None = None,
    with_mean: bool = False,
) -> WordVectors:
    """Reads the vectors of `words` from a plain, `.gz` or `.zip` file, with or without a header.

    `member` names the file within a zip that holds several. A file whose vectors are not `width`
    wide is refused. Where a word has two rows, the first counts.
    """
    name = f"{path} ({member})" if member else str(path)
    vectors: dict[str, NDArray[np.float32]] = {}
    total, rows, found = np.zeros(()), 0, None
    unreadable = first = 0
    for number, line in _lines(path, member):
        try:
            if found is None:
                header = _HEADER.fullmatch(line)
                found = int(header[1]) if header else _count_numbers(line)
                _check_width(found, width)
                if header:
                    continue
            word, numbers = _split_row(line, found)
            wanted = word in words and word not in vectors
            if wanted:
                vectors[word] = _parse(numbers)
            if with_mean:
                total = total + (vectors[word] if wanted else _parse(numbers))
        except ValueError as error:
            cause = f"this is not UTF-8 text; {_REMEDY}" if _BAD_BYTE.search(line) else error
            raise UserError(f"{name}, line {number}: {cause}") from error
        # word2vec cuts long words at a number of bytes, be that inside a character.
        if not word.isascii() and _BAD_BYTE.search(word):
            unreadable, first = unreadable + 1, first or number
        rows += 1
    if not rows or found is None:
        raise UserError(f"{name} holds no word vectors; {_REMEDY}")
    if unreadable:
        logger.warning(
            f"warning: {name}: {unreadable:,} of {rows:,} words are not UTF-8 and were passed "
            f"over, first on line {first}"
        )
    return WordVectors(vectors, found, (total / rows).astype(np.float32) if with_mean else None)


def _lines(path: Path, member: str | None) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, numbered, with one space between their fields."""
    try:
        for number, line in enumerate(
            LineReader(errors="surrogateescape").lines(_file(path, member)), 1
        ):
            if line := line.strip(" \t\r"):
                yield number, _BLANKS.sub(" ", line) if "\t" in line or "  " in line else line
    except OSError as error:
        raise UserError(f"cannot read the word vectors in {path}: {error.strerror}") from error


def _file(path: Path, member: str | None) -> Member:
    if path.suffix.lower() != ".zip":
        if member:
            raise UserError(f"{path} is not a .zip, so it has no member {member!r}; name none")
        return Member(path)
    names = [found.name for found in find_members(path)]
    if member in names or (not member and len(names) == 1):
        return Member(path, member or names[0])
    raise UserError(
        f"{path} holds {', '.join(names[:20]) or 'no file'}; name one as the member to read"
        + (f", not {member!r}" if member else "")
    )


def _count_numbers(line: str) -> int:
    """How many numbers end the line. Its first field is a word, even if that is `1990`."""
    fields = line.split(" ")[:0:-1]
    return next((i for i, field in enumerate(fields) if not _NUMBER.fullmatch(field)), len(fields))


def _check_width(found: int, needed: int | None) -> None:
    if not found:
        raise ValueError(f"this is not a word followed by numbers; {_REMEDY}")
    if needed not in (None, found):
        raise ValueError(
            f"the vectors are {found} wide but {needed} are needed; give a file of that width, "
            f"or set the width to {found}"
        )


def _split_row(line: str, width: int) -> tuple[str, str]:
    """The word, which may hold spaces, and the text of its numbers."""
    spare = line.count(" ") - width
    *parts, numbers = line.split(" ", max(spare, 0) + 1)
    if spare >= width and any(map(_is_value, parts[1:-1])):
        raise ValueError("several rows run together; end each with LF or CRLF")
    if spare < 0 or (spare and _is_value(parts[-1])):
        raise ValueError(
            f"{line.partition(' ')[0][:40]!r} has {width + spare} numbers where the file's width "
            f"is {width}; mend or remove the line, or fetch the file again if it was cut short"
        )
    return " ".join(parts), numbers


def _is_value(field: str) -> bool:
    # "route 66" is a word; "cat 0.25" is a word and a number too many.
    return bool(_NUMBER.fullmatch(field)) and not field.isdigit()


def _parse(numbers: str) -> NDArray[np.float32]:
    try:
        with np.errstate(over="ignore"):
            vector = np.array(numbers.split(" "), dtype=np.float32)
    except ValueError as error:
        raise ValueError(f"{str(error)[:80]}; write numbers with a decimal point") from error
    if not np.isfinite(vector).all():
        raise ValueError("a number is not finite; mend or remove the line")
    return vector
