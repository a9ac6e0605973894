"""Calls the task class's `after_preprocess(args)` once fairseq-preprocess has binarised."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from fairseq_curriculum_compat.patching import wrap


@contextmanager
def add(preprocess: ModuleType) -> Iterator[None]:
    yield

    @wrap(preprocess, "main")
    def _(main: Callable[..., None], args: Any) -> None:
        main(args)
        task = preprocess.tasks.get_task(args.task)
        if hasattr(task, "after_preprocess"):
            task.after_preprocess(args)
