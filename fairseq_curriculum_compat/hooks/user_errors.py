"""Ends fairseq's commands with one message, not a traceback, on the plugin's UserError."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from fairseq_curriculum.errors import UserError
from fairseq_curriculum_compat.patching import wrap


def _reporting(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    from torch.multiprocessing.spawn import ProcessExitedException

    try:
        return function(*args, **kwargs)
    except UserError as error:
        raise SystemExit(f"error: {error}") from None
    except ProcessExitedException as error:
        if error.exit_code != 1:
            raise
        raise SystemExit(1) from None  # the rank has printed its message


@contextmanager
def report(command: ModuleType) -> Iterator[None]:
    yield
    wrap(command, "cli_main")(_reporting)
    wrap(command, "main")(_reporting)  # where the ranks of several GPUs start
