"""The one reader of text: for corpora, outputs, vectors, recipes and standard input.

LF and CRLF end lines. A lone CR stays within its line, so that a stray one cannot shift one file
against another. Only in a file with no LF, as old Macs save it, does CR end lines.
"""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedIOBase
from itertools import chain
from pathlib import Path

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.archives import Member, check_packing, open_bytes

UTF8 = "utf-8-sig"
LONGEST_LINE = 1_000_000

_BLOCK = 1 << 17


@dataclass(frozen=True, kw_only=True)
class LineReader:
    """`remedy` ends the message for text in another encoding. `errors` is as for `open`.

    Excel for Mac ends rows with CR and breaks a cell's lines with LF. With `mostly_cr`, both end
    lines in a file that has more lone CRs than LFs and does not end with an LF. With `keep_cr`,
    a line keeps the CR of its CRLF.
    """

    encoding: str = UTF8
    errors: str = "strict"
    remedy: str = "save it as UTF-8"
    longest: int = LONGEST_LINE
    mostly_cr: bool = False
    keep_cr: bool = False

    def text(self, file: Path | Member) -> str:
        with open_bytes(file) as stream:
            return "".join(self._decode(stream, file))

    def lines(self, file: Path | Member) -> Iterator[str]:
        """Without their ends."""
        with open_bytes(file) as stream:
            yield from chain.from_iterable(self.batches(stream, file))

    def batches(self, stream: BufferedIOBase, name: object) -> Iterator[list[str]]:
        """Lines as they arrive: many from a file, one from a program that awaits each answer."""
        blocks = self._decode(stream, name)
        head, cr_ends_lines = self._beginning(blocks)
        done, rest = 0, ""
        for block in chain(head, blocks):
            text = rest + block
            if cr_ends_lines:  # the LF of a CRLF may be in the next block
                text = text[:-1].replace("\r\n", "\n").replace("\r", "\n") + text[-1]
            *lines, rest = text.split("\n")
            if "\r" in text and not self.keep_cr:
                lines = [line.rstrip("\r") for line in lines]
            if len(text) > self.longest:
                self._check_lengths([*lines, rest], name, done)
            done += len(lines)
            if lines:
                yield lines
        if rest:
            yield [rest.rstrip("\r")]

    def _decode(self, stream: BufferedIOBase, name: object) -> Iterator[str]:
        decoder = codecs.getincrementaldecoder(self.encoding)(self.errors)
        ends = {"\n": 0, "\r": 0}
        for block in chain(iter(lambda: stream.read1(_BLOCK), b""), [b""]):
            try:
                text = decoder.decode(block, final=not block)
            except UnicodeError as error:
                before = (
                    error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
                )
                lfs, crs = (
                    n + before.decode(self.encoding, "ignore").count(e) for e, n in ends.items()
                )
                shown = "UTF-8" if self.encoding == UTF8 else self.encoding
                raise UserError(
                    f"line {(lfs or crs) + 1} of {name} is not {shown} text; {self.remedy}"
                ) from error
            ends = {end: count + text.count(end) for end, count in ends.items()}
            if text:
                yield text

    def _beginning(self, blocks: Iterator[str]) -> tuple[list[str], bool]:
        """Reads until it is known whether CR ends lines, which the first block usually shows."""
        head, lfs, crs, unended = [], 0, 0, 0
        for block in blocks:
            head.append(block)
            lfs += block.count("\n")
            crs += block.count("\r") - block.count("\r\n")
            unended = len(block.rpartition("\n")[2]) + (0 if "\n" in block else unended)
            if lfs and not (self.mostly_cr and crs > lfs):
                return head, False
            if unended > self.longest:
                break
        return head, bool(unended)

    def _check_lengths(self, lines: list[str], name: object, done: int) -> None:
        for number, line in enumerate(lines, done + 1):
            if len(line) > self.longest:
                raise UserError(
                    f"{name}, line {number} is past the limit of {self.longest:,} characters; "
                    "save it with one record a line"
                )


def read_lines(file: Path | Member) -> list[str]:
    """The lines of a UTF-8 file."""
    check_packing(file)
    return list(LineReader().lines(file))
