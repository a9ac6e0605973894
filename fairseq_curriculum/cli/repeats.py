"""argparse keeps the last of a repeated option without a word."""

import logging
from argparse import Action, ArgumentParser, Namespace
from typing import Any

from fairseq_curriculum.errors import UserError

logger = logging.getLogger(__name__)


class _Store(Action):
    def __call__(
        self, parser: ArgumentParser, args: Namespace, value: Any, flag: str | None = None
    ) -> None:
        given = vars(args).setdefault("given", set())
        if flag and self.dest in given and (earlier := getattr(args, self.dest)) != value:
            if self.metavar in ("F", "FILE"):  # more likely a second file than a change of mind
                raise UserError(f"{flag} takes one file; join {earlier} and {value}, or choose one")
            logger.warning(
                f"warning: {flag} takes one value, so {value} is used and {earlier} is not"
            )
        given.add(self.dest)
        setattr(args, self.dest, value)


class Parser(ArgumentParser):
    """Refuses a second file for an option, and warns of another second value. So do subparsers."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.register("action", None, _Store)
