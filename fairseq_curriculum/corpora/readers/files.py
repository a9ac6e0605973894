"""A corpus file's lines or JSON, in the encoding that the user named."""

import json
from pathlib import Path
from typing import Any

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.archives import Member
from fairseq_curriculum.storage.lines import UTF8, LineReader

_NAME_IT = "name it with --encoding, such as cp1252 or utf-16"


def corpus_reader(encoding: str) -> LineReader:
    remedy = f"mend that line or, if the whole file is in another encoding, {_NAME_IT}"
    return LineReader(encoding=encoding, remedy=remedy, mostly_cr=True)


def corpus_lines(file: Path | Member, encoding: str = UTF8) -> list[str]:
    """A CR that ends no line becomes a space."""
    if isinstance(file, Path) and (file.is_dir() or not file.exists()):
        raise UserError(f"{file} is {'a folder' if file.exists() else 'missing'}; name a file")
    lines = [line.replace("\r", " ") for line in corpus_reader(encoding).lines(file)]
    if lines and "\0" in lines[0]:
        raise UserError(
            f"{file} is not plain text; unpack it or, if it has another encoding, {_NAME_IT}"
        )
    return lines


def first_json_value(file: Path | Member, encoding: str) -> tuple[Any, bool]:
    """The file's first JSON value, and whether more follows it."""
    text = corpus_reader(encoding).text(file)
    try:
        value, end = json.JSONDecoder().raw_decode(text, len(text) - len(text.lstrip()))
    except json.JSONDecodeError as error:
        raise UserError(f"{file}, line {error.lineno} is not valid JSON ({error.msg})") from error
    except RecursionError as error:
        raise UserError(f"{file} is nested too deeply to be a corpus") from error
    return value, bool(text[end:].strip())
