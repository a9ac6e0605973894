"""Calls the task class's `after_preprocess(args)` once fairseq-preprocess has binarised."""

from typing import Any

from fairseq_curriculum_compat.patching import Function, around


@around("main")
def add(main: Function, args: Any) -> None:
    from fairseq import tasks

    main(args)
    task = tasks.get_task(args.task)
    if hasattr(task, "after_preprocess"):
        task.after_preprocess(args)
