"""torch 2.6 refuses the Namespace and numpy values in fairseq's checkpoints.

They are allow-listed while a checkpoint loads. `weights_only` stays on, so a checkpoint that
carries code is still refused.
"""

import argparse
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import numpy as np
import torch

from fairseq_curriculum.errors import UserError
from fairseq_curriculum_compat.loader import record
from fairseq_curriculum_compat.patching import wrap


def _plain_data() -> list[Any]:
    builders: list[Any] = [np.zeros(0).__reduce__()[0], np.float64(0).__reduce__()[0]]
    return [
        argparse.Namespace,
        np.ndarray,
        np.dtype,
        *{type(np.dtype(code)) for code in "?" + np.typecodes["AllInteger"] + "efd"},
        *builders,
        # Their names in checkpoints written under numpy 1.
        *[(builder, f"numpy.core.multiarray.{builder.__name__}") for builder in builders],
    ]


@contextmanager
def allow_list(checkpoint_utils: ModuleType) -> Iterator[None]:
    yield
    record(__name__)

    @wrap(checkpoint_utils, "load_checkpoint_to_cpu")
    def _(load: Callable[..., Any], path: str, *args: Any, **kwargs: Any) -> Any:
        # Leaving the block removes its entries, even those that the caller had allowed before.
        allowed = torch.serialization.get_safe_globals()
        try:
            with torch.serialization.safe_globals([x for x in _plain_data() if x not in allowed]):
                return load(path, *args, **kwargs)
        except pickle.UnpicklingError as error:
            raise UserError(
                f"{path} was not loaded: it is no checkpoint, or holds objects other than weights "
                "and settings, which could run code. To list them, call "
                "torch.serialization.get_unsafe_globals_in_checkpoint on it"
            ) from error
