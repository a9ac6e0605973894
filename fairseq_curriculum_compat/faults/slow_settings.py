"""Each update reads some fifty settings, and omegaconf searches every one for a reference.

A number or a group of settings holds none, so it is handed over at once.
"""

from typing import Any

from omegaconf import DictConfig, ValueNode

from fairseq_curriculum_compat.loader import record
from fairseq_curriculum_compat.patching import Function, afterwards, wrap


def _read(resolve: Function, settings: DictConfig, name: str) -> Any:
    content = vars(settings).get("_content")
    node = content.get(name) if isinstance(content, dict) else None
    if isinstance(node, DictConfig) and isinstance(vars(node)["_content"], dict):
        return node
    if isinstance(node, ValueNode) and isinstance(value := node._value(), int | float):
        return value
    return resolve(settings, name)


@afterwards
def read_directly(_: object) -> None:
    record(__name__)
    wrap(DictConfig, "__getattr__")(_read)
