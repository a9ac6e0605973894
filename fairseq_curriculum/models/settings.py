"""Declaring a flag for fairseq, and messages for impossible settings, where it would assert."""

from dataclasses import field
from typing import Any

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.options import flag


def setting(default: object, help: str, **metadata: str) -> Any:
    """A field of one of fairseq's dataclasses, whose parser knows Optional[X] but not X | None."""
    return field(default=default, metadata={"help": help, **metadata})


def require_rate(name: str, rate: float) -> None:
    if not 0 <= rate < 1:
        raise UserError(f"{flag(name)} is {rate}; give a rate from 0 to below 1")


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
