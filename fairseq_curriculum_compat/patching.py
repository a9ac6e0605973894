"""The ways in which this package changes other code.

A patch is a context manager that surrounds the execution of a module. `afterwards` and `around`
make the two common kinds from plain functions.
"""

import functools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any
from unittest import mock

from fairseq_curriculum_compat.loader import record

Function = Callable[..., Any]
Patch = Callable[[Any], AbstractContextManager[None]]


def swapped(owner: Any, name: str, value: object) -> AbstractContextManager[object]:
    """Sets `owner.name` for the length of the block."""
    return mock.patch.object(owner, name, value, create=True)


def wrap(owner: Any, name: str) -> Callable[[Function], None]:
    """Replaces `owner.name` for good. The decorated function gets the original first."""

    def replace(wrapper: Function) -> None:
        original = getattr(owner, name)

        @functools.wraps(original)
        def replacement(*args: Any, **kwargs: Any) -> Any:
            return wrapper(original, *args, **kwargs)

        setattr(owner, name, replacement)

    return replace


def afterwards(change: Callable[[Any], None]) -> Patch:
    """The patch that calls `change(module)` once the module has run."""

    @contextmanager
    def patch(module: Any) -> Iterator[None]:
        yield
        change(module)

    return patch


def around(name: str, *, only_if: Callable[[Any], bool] = bool) -> Callable[[Function], Patch]:
    """The patch that wraps the module's "function" or "Class.method", if `only_if(module)`."""
    *path, attribute = name.split(".")

    def install(wrapper: Function, module: Any) -> None:
        if only_if(module):
            record(wrapper.__module__)
            wrap(functools.reduce(getattr, path, module), attribute)(wrapper)

    return lambda wrapper: afterwards(functools.partial(install, wrapper))
