"""Curriculum learning and paraphrase models for fairseq.

Importing this package loads neither torch nor fairseq. The compat package registers the task
and the models (see `plugin.py`) when fairseq is imported.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from fairseq_curriculum import moved

if TYPE_CHECKING:
    from fairseq_curriculum.decoding import Paraphraser

__all__ = ["Paraphraser", "__version__"]
__version__ = "0.1.0"

moved.install()


def __getattr__(name: str) -> object:
    if name != "Paraphraser":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module("fairseq_curriculum.decoding").Paraphraser
