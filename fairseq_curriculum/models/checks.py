"""Messages for impossible settings, where fairseq would fail an assertion."""

from typing import Any

from fairseq_curriculum.errors import UserError


def require_heads_divide_width(side: str, *, heads: int, width: int) -> None:
    if heads < 1 or width % heads:
        possible = ", ".join(str(count) for count in range(1, 17) if width % count == 0)
        raise UserError(
            f"{heads} attention heads do not divide the width {width}; set "
            f"--{side}-attention-heads to one of {possible}, or change --{side}-embed-dim"
        )


def require_joint_dictionary(task: Any, needed_by: str) -> None:
    if task.source_dictionary.indices != task.target_dictionary.indices:
        raise UserError(
            f"{needed_by} needs one dictionary for source and target, but the data has two; "
            "binarise it with --joined-dictionary, after a joint BPE"
        )
