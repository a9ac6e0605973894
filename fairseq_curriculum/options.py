"""A command's options, declared once. Its flags, Python keywords and recipe keys follow from that.

    @dataclass(frozen=True, kw_only=True)
    class SearchOptions(Options):
        beam_size: int = option(5, "hypotheses to keep", read=whole(1))

gives the flag `--beam-size`, the keyword `beam_size=` and the recipe key `beam-size`.
"""

import difflib
import math
import re
from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from datetime import timedelta
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Self

from fairseq_curriculum.errors import UserError

Reader = Callable[[Any], Any]
"""From a value as it was typed, or as Python gave it, to the option's type. For a bad one it
raises `ValueError` with the fix, such as "give a whole number"."""


def text(value: Any) -> str:
    if not isinstance(value, str | PathLike):
        raise ValueError("give a string")
    return str(fspath(value))


def path(value: Any) -> Path:
    return Path(text(value))


def switch(value: Any) -> bool:
    if value not in (True, False):
        raise ValueError("give True or False")
    return bool(value)


def whole(least: int, most: float = math.inf) -> Reader:
    def read(value: Any) -> int:
        if str(value).isdecimal() and least <= int(value) <= most:
            return int(value)
        end = "up" if most == math.inf else f"to {most}"
        raise ValueError(f"give a whole number from {least} {end}")

    return read


def number(least: float, most: float) -> Reader:
    def read(value: Any) -> float:
        with suppress(ValueError):
            if least <= float(str(value)) <= most:
                return float(value)
        raise ValueError(f"give a number from {least} to {most}")

    return read


def duration(value: Any) -> float:
    """In seconds. A bare number is refused, as it may mean minutes or hours."""
    if isinstance(value, timedelta):
        value = f"{value.total_seconds():f}s"
    parts = re.fullmatch(r"(?:([\d.]+)h)?(?:([\d.]+)m(?:in)?)?(?:([\d.]+)s)?", str(value).lower())
    with suppress(ValueError):
        hours, minutes, seconds = map(float, parts.groups("0") if parts else ())
        if 0 < (total := 3600 * hours + 60 * minutes + seconds) < math.inf:
            return total
    raise ValueError("give a time with its unit, such as 90s, 10m or 2h")


@dataclass(frozen=True, kw_only=True)
class _Option:
    help: str
    read: Reader
    choices: Collection[str]
    metavar: str | None
    flags: Sequence[str]
    group: str | None


def option(
    default: Any,
    help: str = "",
    *,
    read: Reader = text,
    choices: Collection[str] = (),
    metavar: str | None = None,
    flags: Sequence[str] = (),
    group: str | None = None,
) -> Any:
    """A field of an `Options` class. Its default says what kind of flag it gets.

    False gives a bare flag, and True, or None with `read=switch`, gives `--x` and `--no-x`. An
    empty tuple gives a flag that can be repeated, and `read` then gets each value.
    `flags` replace the one that its name gives, and `group` is its heading in `--help`.
    """
    read = switch if isinstance(default, bool) else read
    how = _Option(help=help, read=read, choices=choices, metavar=metavar, flags=flags, group=group)
    return field(default=default, metadata={"option": how})


def unknown(what: str, name: str, known: Iterable[str]) -> UserError:
    known = list(known)
    close = difflib.get_close_matches(name, known, n=1)
    hint = f"did you mean {close[0]}?" if close else f"choose from {', '.join(known) or 'nothing'}"
    return UserError(f"there is no {what} {name!r}; {hint}")


@dataclass(frozen=True, kw_only=True)
class Options:
    """`of` checks each value that a user gives. `__post_init__` is for rules that span several."""

    given: Mapping[str, Any] = field(default_factory=dict, repr=False, compare=False)
    """What `of` was given, by keyword and as it was typed."""

    @classmethod
    def keywords(cls) -> list[str]:
        return list(cls._declared())

    @classmethod
    def _declared(cls) -> dict[str, tuple[Any, _Option]]:
        return {f.name: (f.default, f.metadata["option"]) for f in fields(cls) if f.metadata}

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """From keywords, or from a recipe's keys such as `no-header`. None leaves a default."""
        declared, given = cls._declared(), {}
        for key, value in values.items():
            name = key.replace("-", "_")
            if name not in declared and value is True and name.removeprefix("no_") in declared:
                name, value = name.removeprefix("no_"), False
            if name not in declared:
                spelt = (n.replace("_", "-") if "-" in key else n for n in declared)
                raise unknown("option", key, spelt)
            if value is not None:
                given[name] = value
        read = {name: _read(name, value, *declared[name]) for name, value in given.items()}
        return cls(given=given, **read)

    @classmethod
    def of_flags(cls, flags: Mapping[str, Any]) -> Self:
        """From a recipe's table, in which false leaves a flag out."""
        return cls.of({key: value for key, value in flags.items() if value is not False})

    @classmethod
    def among(cls, values: "Namespace | Options") -> Self:
        """From those that are its own, of a parsed command line or of a wider class of options."""
        given = vars(values) if isinstance(values, Namespace) else values.given
        return cls.of({name: given[name] for name in cls.keywords() if name in given})

    @classmethod
    def add_flags(cls, parser: ArgumentParser, only: Collection[str] | None = None) -> None:
        groups: dict[str | None, Any] = {None: parser}
        for name, (default, how) in cls._declared().items():
            if only is not None and name not in only:
                continue
            if how.group not in groups:
                groups[how.group] = parser.add_argument_group(how.group)
            silent = default in (None, (), "") or how.read is switch
            shown = "" if silent else f"(default: {default})"
            kind: dict[str, Any] = {"metavar": how.metavar, "choices": how.choices or None}
            if how.read is switch:
                kind = {"action": "store_true" if default is False else BooleanOptionalAction}
            elif default == ():
                kind["action"] = "append"
            help = f"{how.help} {shown}".strip().replace("%", "%%")
            flags = how.flags or [flag(name)]
            groups[how.group].add_argument(*flags, dest=name, default=SUPPRESS, help=help, **kind)

    def flags(self) -> dict[str, Any]:
        """What was given, as a table from which `commands.words` makes the command line."""
        table: dict[str, Any] = {}
        for name, value in self.given.items():
            default, how = self._declared()[name]
            key = flag(name, how.flags).lstrip("-")
            if how.read is switch:
                table |= {key: True} if value else {} if default is False else {f"no-{key}": True}
            else:
                table[key] = list(map(str, _items(value))) if default == () else str(value)
        return table


def flag(name: str, own: Sequence[str] = ()) -> str:
    return own[0] if own else f"--{name.replace('_', '-')}"


def _items(value: Any) -> list[Any]:
    return (
        list(value)
        if isinstance(value, Iterable) and not isinstance(value, str | Mapping)
        else [value]
    )


def _read(name: str, given: Any, default: Any, how: _Option) -> Any:
    def read(value: Any) -> Any:
        try:
            if how.choices and value not in list(how.choices):
                raise ValueError(f"give one of {', '.join(how.choices)}")
            return how.read(value)
        except ValueError as error:
            shown = value if str(value).isdecimal() else repr(value)
            raise UserError(f"{flag(name, how.flags)} is {shown}; {error}") from error

    return tuple(map(read, _items(given))) if default == () else read(given)
