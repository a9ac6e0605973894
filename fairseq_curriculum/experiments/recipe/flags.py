"""A command's flags as a table, so that a recipe, an arm and the command line can be layered."""

import hashlib
import json
import re
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fairseq_curriculum.curriculum.competence import Competence
from fairseq_curriculum.errors import UserError

Flags = dict[str, Any]
"""true is a bare flag, false leaves it out, a list repeats it, and a table is passed as JSON."""

# These say where or how fast a step runs, and not what it computes.
_INCIDENTAL = (
    *("cpu", "workers", "num-workers", "data-buffer-size", "empty-cache-freq"),
    *("ddp-backend", "distributed-backend", "tensorboard-logdir", "wandb-project", "log-interval"),
)
# Like the device itself, what the device decides is recorded, but names no folder.
_BY_DEVICE = [("mixed-precision", "auto"), ("mixed-precision", "off")]
_FILES = (
    *("like", "target", "val", "valid", "valid-target", "test", "test-target"),
    *("word-vectors", "encoder-embed-path", "decoder-embed-path", "finetune-from-model"),
)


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


def _items(flags: Flags) -> Iterable[tuple[str, str | None]]:
    for name, given in flags.items():
        for value in given if isinstance(given, list) else [given]:
            if value is True:
                yield name, None
            elif value is not False:
                yield name, json.dumps(value) if isinstance(value, dict) else str(value)


def words(flags: Flags) -> list[str]:
    return [w for name, value in _items(flags) for w in (f"--{name}", value) if w is not None]


def with_shares(flags: Flags) -> Flags:
    """Turns a value such as "5%" into that share of max-update, so that it follows the budget."""
    resolved = dict(flags)
    for name, value in flags.items():
        if isinstance(value, str) and re.fullmatch(r"\d+(\.\d+)?%", value):
            if not (budget := update_budget(flags)):
                raise UserError(f"{name} is {value} of max-update, which is not set; give either")
            resolved[name] = max(1, round(budget * float(value[:-1]) / 100))
    return resolved


def update_budget(flags: Flags) -> int:
    """0 where only patience or epochs end the run."""
    budget = str(flags.get("max-update") or 0)
    if not budget.isdecimal():
        raise UserError(f"max-update is {budget}; give a whole number")
    return int(budget)


def competence(flags: Flags) -> Competence:
    return Competence(
        steps=int(flags["competence-steps"]),
        init=float(flags.get("competence-init", Competence.init)),
        power=float(flags.get("competence-power", Competence.power)),
    )


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


class Contents:
    """Fingerprints of files, each read once. Neither a path nor a time goes into them."""

    def __init__(self) -> None:
        self._known: dict[Path, str] = {}

    def of_file(self, path: Path) -> str:
        if path.is_dir():  # a prepared folder or a model folder
            return self.of_files(p for p in path.rglob("[!.]*") if p.is_file())
        if path not in self._known:
            try:
                with path.open("rb") as stream:
                    self._known[path] = hashlib.file_digest(stream, "sha256").hexdigest()
            except OSError as error:
                raise UserError(f"cannot read {path}: {error.strerror}") from error
        return self._known[path]

    def of_files(self, paths: Iterable[Path]) -> str:
        return fingerprint([self.of_file(path) for path in sorted(paths)])

    def of_flags(self, flags: Flags) -> str:
        items = [
            (name, self.of_file(Path(value)) if value and name in _FILES else value)
            for name, value in _items(flags)
            if name not in _INCIDENTAL and (name, value) not in _BY_DEVICE
        ]
        return fingerprint(sorted(items, key=lambda item: item[0]))
