"""Curriculum learning and paraphrase models for fairseq.

Importing this package loads neither torch nor fairseq. The compat package registers the task
and the models (see `plugin.py`) when fairseq is imported.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fairseq_curriculum.autotrain import TrainedModel, train
    from fairseq_curriculum.curriculum.difficulty import register_difficulty
    from fairseq_curriculum.curriculum.pacing import register_pacing
    from fairseq_curriculum.decoding import Paraphraser

__all__ = [
    "Paraphraser",
    "TrainedModel",
    "__version__",
    "register_difficulty",
    "register_pacing",
    "train",
]
__version__ = "0.2.0"

_HOMES = {
    "Paraphraser": "decoding",
    "TrainedModel": "autotrain",
    "train": "autotrain",
    "register_difficulty": "curriculum.difficulty",
    "register_pacing": "curriculum.pacing",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
