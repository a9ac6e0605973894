"""fairseq's commands in this process, where a tiny run takes a fifth of a second.

Most of a real command's second goes to hydra, which builds the configuration's tree before it
sets the flags' values in it. Here each kind of tree is built once.
"""

import copy
import io
import logging
import os
import sys
from contextlib import ExitStack, chdir, contextmanager, redirect_stdout
from functools import cache
from importlib import import_module
from subprocess import CompletedProcess
from unittest import mock

from fairseq import checkpoint_utils
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental import compose

from support import skip_if_quick

_parse = cache(OverridesParser.create().parse_override)


@cache
def _tree(name, choices):
    return compose(name, overrides=list(choices), strict=False)


def _compose(name, overrides, strict):
    values = [override for override in overrides if "." in override.partition("=")[0]]
    tree = copy.deepcopy(_tree(name, tuple(o for o in overrides if o not in values)))
    ConfigLoaderImpl._apply_overrides_to_config(list(map(_parse, values)), tree)
    return tree


def quick_configuration():
    return mock.patch("fairseq.dataclass.utils.compose", _compose)


@contextmanager
def _logging_to(stream, tool):
    handler, level = logging.StreamHandler(stream), logging.root.level
    handler.setFormatter(logging.Formatter("| %(name)s | %(message)s"))
    logging.root.setLevel(logging.INFO)
    try:
        with mock.patch.object(logging.root, "handlers", [handler]), redirect_stdout(stream):
            yield
    finally:
        logging.root.setLevel(level)
        own = logging.getLogger(f"fairseq_cli.{tool}").handlers  # preprocess.log
        while own:
            own.pop().close()


def in_process(tool, *arguments, cwd=".", env=None, check=True):
    """Like `support.fairseq`. Any exception but SystemExit reaches the test."""
    skip_if_quick()
    command, output = import_module(f"fairseq_cli.{tool}"), io.StringIO()
    result = CompletedProcess(arguments, 0, stderr="")
    # fairseq keeps the best score so far in attributes of these functions.
    remembering = checkpoint_utils.save_checkpoint, getattr(command, "should_stop_early", None)
    with ExitStack() as stack:
        for context in [
            mock.patch.object(sys, "argv", [f"fairseq-{tool}", *map(str, arguments)]),
            mock.patch.dict(os.environ, env or {}),
            *(mock.patch.dict(vars(function)) for function in remembering if function),
            chdir(cwd),
            quick_configuration(),
            _logging_to(output, tool),
        ]:
            stack.enter_context(context)
        try:
            command.cli_main()
        except SystemExit as stop:
            if check:
                raise
            result.returncode, result.stderr = 1, f"{stop}\n"
    result.stdout = output.getvalue()
    return result
