"""torch's device and threads, for the fairseq engine and the judge of `--faithful`."""

import os

import torch

from fairseq_curriculum.decoding.options import EngineOptions
from fairseq_curriculum.errors import UserError

_IMPORTED_BY = os.getpid()


def ready_after_fork(device: str) -> None:
    """OpenMP's threads do not survive a fork, and torch would wait for them for ever."""
    if os.getpid() != _IMPORTED_BY:
        torch.set_num_threads(1)
    if device.startswith("cuda") and gpu_lost_to_fork():
        raise UserError(
            f"a forked process cannot use {device}, which its parent has started; spawn the "
            'workers, as with multiprocessing.get_context("spawn").Pool(), or use device="cpu"'
        )


def gpu_lost_to_fork() -> bool:
    """CUDA cannot be used in a process that was forked from one that had started it."""
    return bool(torch.cuda._is_in_bad_fork())


def set_up(options: EngineOptions) -> torch.device:
    if options.threads:
        torch.set_num_threads(options.threads)
    ready_after_fork(options.device)
    if (device := options.device) == "auto":
        usable = not gpu_lost_to_fork() and torch.cuda.is_available()
        return torch.device("cuda" if usable else "cpu")
    gpus = torch.cuda.device_count()
    if device != "cpu" and int(device.partition(":")[2] or 0) >= gpus:
        raise UserError(f"--device {device}: torch sees {gpus} GPUs; use --device cpu")
    return torch.device(device)
