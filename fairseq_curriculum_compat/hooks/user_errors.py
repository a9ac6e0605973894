"""Ends fairseq's commands with one message, not a traceback, on the plugin's UserError."""

from pathlib import Path
from typing import Any

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.staging import writing
from fairseq_curriculum_compat.patching import Function, afterwards, wrap


def _reporting(function: Function, *args: Any, **kwargs: Any) -> Any:
    from torch.multiprocessing.spawn import ProcessExitedException

    try:
        return function(*args, **kwargs)
    except UserError as error:
        raise SystemExit(f"error: {error}") from None
    except ProcessExitedException as error:
        if error.exit_code != 1:
            raise
        raise SystemExit(1) from None  # the rank has printed its message


def _naming_the_folder(preprocess: Function, args: Any) -> Any:
    with writing(Path(args.destdir).absolute()):
        return preprocess(args)


@afterwards
def report(command: Any) -> None:
    if command.__spec__.name == "fairseq_cli.preprocess":
        wrap(command, "main")(_naming_the_folder)
    wrap(command, "cli_main")(_reporting)
    wrap(command, "main")(_reporting)  # where the ranks of several GPUs start
