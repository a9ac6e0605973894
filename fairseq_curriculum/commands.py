"""Commands, as users type them and as this interpreter runs them."""

import json
import shlex
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from fairseq_curriculum.errors import UserError

Flags = dict[str, Any]
"""true is a bare flag, false leaves it out, a list repeats it, and a table is passed as JSON."""


def parse_flags(text: str) -> Flags:
    """{"amp": True, "lr": "0.1"} for "--amp --lr 0.1"."""
    try:
        given = shlex.split(text)
    except ValueError as error:
        raise UserError(f"cannot read the flags {text!r}: {error}") from error
    found: dict[str, list[Any]] = {}
    last: list[Any] = []
    for word in given:
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            last = found.setdefault(name, [])
            last.append(value if equals else True)
        elif last and last[-1] is True:
            last[-1] = word
        else:
            raise UserError(f"{word!r} in {text!r} follows no flag; write --flag or --flag VALUE")
    return {name: values if len(values) > 1 else values[0] for name, values in found.items()}


def flag_items(flags: Flags) -> Iterator[tuple[str, str | None]]:
    for name, given in flags.items():
        for value in given if isinstance(given, list) else [given]:
            if value is True:
                yield name, None
            elif value is not False:
                yield name, json.dumps(value) if isinstance(value, dict) else str(value)


def words(flags: Flags) -> list[str]:
    return [w for name, value in flag_items(flags) for w in (f"--{name}", value) if w is not None]


@dataclass(frozen=True)
class Command:
    """`fairseq-curriculum TOOL ARGUMENTS`; `str()` quotes it for a shell."""

    tool: str
    arguments: Sequence[object]

    @property
    def words(self) -> list[str]:
        return list(map(str, self.arguments))

    @property
    def argv(self) -> list[str]:
        """For `subprocess`. It needs no activated environment; -P keeps the folder off the path."""
        return [sys.executable, "-P", "-m", "fairseq_curriculum", self.tool, *self.words]

    def __str__(self) -> str:
        return shlex.join(["fairseq-curriculum", self.tool, *self.words])


@dataclass(frozen=True)
class FairseqCommand(Command):
    """`fairseq-TOOL ARGUMENTS --user-dir fairseq_curriculum`, through torchrun for `ranks`."""

    ranks: int = 1

    @property
    def words(self) -> list[str]:
        """Importing fairseq registers this package, so a user's own folder can take its place."""
        given = list(map(str, self.arguments))
        return given if "--user-dir" in given else [*given, "--user-dir", "fairseq_curriculum"]

    @property
    def argv(self) -> list[str]:
        launcher = ["-m", "torch.distributed.run"] if self.ranks > 1 else []
        return [sys.executable, "-P", *launcher, *self._module, *self.words]

    def __str__(self) -> str:
        program = ["torchrun", *self._module] if self.ranks > 1 else [f"fairseq-{self.tool}"]
        return shlex.join([*program, *self.words])

    @property
    def _module(self) -> list[str]:
        where = ["--standalone", "--local-addr", "127.0.0.1", "--nproc-per-node", str(self.ranks)]
        return [*(where if self.ranks > 1 else []), "-m", f"fairseq_cli.{self.tool}"]
