"""torch 2.6 refuses the Namespace, numpy values and meters in fairseq's checkpoints.

They are allow-listed once fairseq is imported, since its scripts call `torch.load` themselves.
`weights_only` stays on, so a checkpoint that carries code is still refused.
"""

import argparse
import pickle
import re
from typing import Any

import numpy as np
import torch

from fairseq_curriculum.errors import UserError
from fairseq_curriculum_compat.loader import record
from fairseq_curriculum_compat.patching import Function, afterwards, wrap


def _plain_data() -> list[Any]:
    from fairseq.logging import meters

    kinds = [meters.AverageMeter, meters.StopwatchMeter, meters.SumMeter, meters.TimeMeter]
    builders: list[Any] = [np.zeros(0).__reduce__()[0], np.float64(0).__reduce__()[0]]
    return [
        argparse.Namespace,
        np.ndarray,
        np.dtype,
        *{type(np.dtype(code)) for code in "?" + np.typecodes["AllInteger"] + "efd"},
        *builders,
        *kinds,
        *[(kind, f"fairseq.meters.{kind.__name__}") for kind in kinds],  # their earlier home
        # Their names in checkpoints written under numpy 1.
        *[(builder, f"numpy.core.multiarray.{builder.__name__}") for builder in builders],
    ]


@afterwards
def allow_list(checkpoint_utils: Any) -> None:
    record(__name__)
    torch.serialization.add_safe_globals(_plain_data())
    for name in ("load_checkpoint_to_cpu", "load_ema_from_checkpoint"):
        wrap(checkpoint_utils, name)(_explaining)


def _explaining(load: Function, *args: Any, **kwargs: Any) -> Any:
    path = args[0] if args else kwargs.get("path", kwargs.get("fpath"))
    # Again, since leaving a `torch.serialization.safe_globals` block removes its entries.
    torch.serialization.add_safe_globals(_plain_data())
    try:
        return load(*args, **kwargs)
    except (pickle.UnpicklingError, EOFError, LookupError, OSError, RuntimeError) as error:
        if getattr(error, "filename", None):  # it could not be opened, and may well be whole
            raise
        if code := re.search(r"GLOBAL ([\w.]+)", str(error)):
            raise UserError(
                f"{path} was not loaded: it holds {code[1]}, which is neither weights nor "
                "settings, and could run code"
            ) from error
        raise UserError(
            f"{path} is cut short, or is no checkpoint; put back a whole copy, name another, or "
            "delete it to train again"
        ) from error
