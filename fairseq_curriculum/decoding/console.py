"""Reading lines as they arrive, and writing results."""

import json
import logging
import os
import stat
import sys
from collections.abc import Iterator
from dataclasses import asdict
from io import BufferedIOBase, BufferedReader

from fairseq_curriculum.decoding.selection import Result
from fairseq_curriculum.storage.lines import LineReader
from fairseq_curriculum.text.cleaning import printable
from fairseq_curriculum.text.edits import Edit, edits

logger = logging.getLogger(__name__)

_CHUNK_LINES = 1000
_BINARY_TABLES = (b"PK\3\4", b"PAR1\x15")
# A line that the model cannot take is passed through, so the limit is generous.
READER = LineReader(remedy="save it as UTF-8, or convert it with iconv", longest=10_000_000)
# Whatever some reader would take for the end of a field or a line.
_BREAKS = "\t\n\v\f\r\x1c\x1d\x1e\x85\u2028\u2029"
_BRACKETS, _COLOURS = ("[-{}-]", "{{+{}+}}"), ("\x1b[9;31m{}\x1b[0m", "\x1b[4;32m{}\x1b[0m")
_AS_SPACES = str.maketrans(_BREAKS, " " * len(_BREAKS))
_ESCAPED = {ord(character): f"\\u{ord(character):04x}" for character in _BREAKS}


def read_chunks(stream: BufferedIOBase) -> Iterator[list[str]]:
    done, warned = 0, False
    for lines in READER.batches(stream, "the input"):
        for number, line in enumerate(lines, done + 1):
            if not warned and ("\r" in line or "\t" in line.strip()):
                warned = True
                logger.warning(
                    f"warning: line {number} holds a tab or a lone CR, which counts as a space; "
                    "the input should be one sentence a line (see `cut -f` and `tr '\\r' '\\n'`)"
                )
        done += len(lines)
        for start in range(0, len(lines), _CHUNK_LINES):
            yield lines[start : start + _CHUNK_LINES]


def is_binary_table(stream: BufferedIOBase) -> bool:
    """Whether it begins as a workbook or a Parquet file does. Nothing is taken from it."""
    if isinstance(stream, BufferedReader):
        return not stream.isatty() and stream.peek().startswith(_BINARY_TABLES)
    start = stream.read(8)
    stream.seek(-len(start), os.SEEK_CUR)
    return start.startswith(_BINARY_TABLES)


def count_lines(stream: BufferedIOBase) -> int | None:
    """How many lines remain, if `stream` is a file: the progress bar's total."""
    if not stream.seekable() or not stat.S_ISREG(os.fstat(stream.fileno()).st_mode):
        return None
    start = stream.tell()
    count = sum(map(len, READER.batches(stream, "the input")))
    stream.seek(start)
    return count


def as_text(result: Result) -> str:
    """A tab separates paraphrases, except in the indent of a line that has only one."""
    if len(result.texts) == 1:
        body = result.texts[0].lstrip(" \t")
        return result.texts[0].removesuffix(body) + body.translate(_AS_SPACES)
    return "\t".join(text.translate(_AS_SPACES) for text in result.texts)


def one_json_line(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).translate(_ESCAPED)


def as_json(result: Result) -> str:
    return one_json_line(asdict(result))


def as_diff(result: Result) -> str:
    """Like `git diff --word-diff`: in colour on a terminal, and else as [-old-]{+new+}."""
    marks = _COLOURS if sys.stdout.isatty() and not os.environ.get("NO_COLOR") else _BRACKETS

    def marked(edit: Edit) -> str:
        if not edit.changed:
            return printable(edit.after)
        before, after = (printable(side.strip()) for side in (edit.before, edit.after))
        space = " " if (edit.after or edit.before)[0].isspace() else ""
        return space + "".join(
            m.format(t) for m, t in zip(marks, (before, after), strict=True) if t
        )

    source, texts = (
        result.source.translate(_AS_SPACES),
        (t.translate(_AS_SPACES) for t in result.texts),
    )
    return "\t".join("".join(map(marked, edits(source, text))) for text in texts)


FORMATS = {"text": as_text, "jsonl": as_json, "diff": as_diff}
