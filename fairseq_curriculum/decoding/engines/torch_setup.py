"""torch's device and threads, for the fairseq engine and the judge of `--faithful`."""

import os

import torch

from fairseq_curriculum.decoding.options import EngineOptions
from fairseq_curriculum.errors import UserError

_IMPORTED_BY = os.getpid()


def one_thread_if_forked() -> None:
    """OpenMP's threads do not survive a fork, and torch would wait for them for ever."""
    if os.getpid() != _IMPORTED_BY:
        torch.set_num_threads(1)


def set_up(options: EngineOptions) -> torch.device:
    if options.threads:
        torch.set_num_threads(options.threads)
    one_thread_if_forked()
    if (device := options.device) == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    gpus = torch.cuda.device_count()
    if device != "cpu" and int(device.partition(":")[2] or 0) >= gpus:
        raise UserError(f"--device {device}: torch sees {gpus} GPUs; use --device cpu")
    return torch.device(device)
