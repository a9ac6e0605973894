"""argparse keeps the last of a repeated option without a word."""

import logging
from argparse import Action, ArgumentParser, Namespace
from typing import Any

logger = logging.getLogger(__name__)


class _Store(Action):
    def __call__(
        self, parser: ArgumentParser, args: Namespace, value: Any, flag: str | None = None
    ) -> None:
        given = vars(args).setdefault("given", set())
        if flag and self.dest in given and (earlier := getattr(args, self.dest)) != value:
            logger.warning(
                f"warning: {flag} takes one value, so {value} is used and {earlier} is not"
            )
        given.add(self.dest)
        setattr(args, self.dest, value)


class Parser(ArgumentParser):
    """Warns where an option that takes one value is given two. Its subparsers do so too."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.register("action", None, _Store)
