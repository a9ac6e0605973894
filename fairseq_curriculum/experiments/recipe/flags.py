"""A command's flags as a table, so that a recipe, an arm and the command line can be layered."""

import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import Path

from fairseq_curriculum.commands import Flags, flag_items
from fairseq_curriculum.curriculum.competence import Competence
from fairseq_curriculum.errors import UserError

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
            for name, value in flag_items(flags)
            if name not in _INCIDENTAL and (name, value) not in _BY_DEVICE
        ]
        return fingerprint(sorted(items, key=lambda item: item[0]))
