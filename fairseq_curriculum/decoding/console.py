"""Reading lines as they arrive, and writing results."""

import json
import logging
import os
import stat
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import asdict
from io import BufferedIOBase

from fairseq_curriculum.decoding.selection import Result
from fairseq_curriculum.errors import UserError

logger = logging.getLogger(__name__)

_BLOCK, _CHUNK_LINES = 1 << 17, 2500
# Whatever some reader would take for the end of a field or a line.
_BREAKS = "\t\n\v\f\r\x1c\x1d\x1e\x85\u2028\u2029"
_AS_SPACES = str.maketrans(_BREAKS, " " * len(_BREAKS))
_ESCAPED = {ord(character): f"\\u{ord(character):04x}" for character in _BREAKS}


def _blocks(stream: BufferedIOBase) -> Iterator[bytes]:
    """Whole lines: many from a file, one from a terminal or from a program that awaits each."""
    begun: list[bytes] = []
    has_lf = False
    while block := stream.read1(_BLOCK):
        whole, end, rest = block.rpartition(b"\n")
        if end:
            yield b"".join([*begun, whole])
            begun.clear()
            has_lf = True
        begun.append(rest)
    if (last := b"".join(begun)) not in (b"", BOM_UTF8):
        yield last if has_lf else last.removesuffix(b"\r").replace(b"\r", b"\n")


def read_chunks(stream: BufferedIOBase) -> Iterator[list[str]]:
    """CR ends lines only in an input with no LF, so a stray one cannot shift the outputs."""
    done, warned = 0, False
    for block in _blocks(stream):
        try:
            text = block.decode("utf-8" if done else "utf-8-sig")
        except UnicodeDecodeError as error:
            number = done + 1 + error.object.count(b"\n", 0, error.start)
            raise UserError(
                f"line {number} of the input is not UTF-8 text; save it as UTF-8, or convert it "
                "with iconv"
            ) from error
        lines = [line.rstrip("\r") for line in text.split("\n")]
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


def count_lines(stream: BufferedIOBase) -> int | None:
    """How many lines remain, if `stream` is a file: the progress bar's total."""
    if not stream.seekable() or not stat.S_ISREG(os.fstat(stream.fileno()).st_mode):
        return None
    start = stream.tell()
    count = sum(block.count(b"\n") + 1 for block in _blocks(stream))
    stream.seek(start)
    return count


def as_text(result: Result) -> str:
    return "\t".join(text.translate(_AS_SPACES) for text in result.texts)


def as_json(result: Result) -> str:
    return json.dumps(asdict(result), ensure_ascii=False).translate(_ESCAPED)


FORMATS = {"text": as_text, "jsonl": as_json}
