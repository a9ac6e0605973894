"""Ends fairseq's commands with one message, not a traceback, on the plugin's UserError."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from fairseq_curriculum.errors import UserError
from fairseq_curriculum_compat.patching import wrap


@contextmanager
def report(command: ModuleType) -> Iterator[None]:
    yield

    @wrap(command, "cli_main")
    def _(cli_main: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        try:
            return cli_main(*args, **kwargs)
        except UserError as error:
            raise SystemExit(f"error: {error}") from None
