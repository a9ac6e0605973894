"""The hardware and software at hand, found without importing torch into this process."""

import os
import platform
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from itertools import count
from pathlib import Path
from typing import Self

from fairseq_curriculum import __version__
from fairseq_curriculum.cores import thread_limit, usable_cores
from fairseq_curriculum.errors import UserError

_CORES_A_JOB = 4
_LIST_GPUS = """from torch import cuda
for number in range(cuda.device_count()): print(cuda.get_device_name(number))"""


@cache
def versions() -> dict[str, str]:
    packages = {name: metadata.version(name) for name in ("fairseq", "torch", "sacrebleu")}
    return {"fairseq-curriculum": __version__, **packages, "Python": platform.python_version()}


def processor() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", info.read_text()) if info.is_file() else None
    cores = "1 core" if usable_cores() == 1 else f"{usable_cores()} cores"
    return f"{cores} of {model[1] if model else platform.machine()}"


def _gpus() -> dict[str, str]:
    """Names by the id that CUDA_VISIBLE_DEVICES takes. Only torch knows which it can use."""
    if not shutil.which("nvidia-smi"):  # which spares the seconds that torch takes to load
        return {}
    names = subprocess.run([sys.executable, "-P", "-c", _LIST_GPUS], capture_output=True, text=True)
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    ids = visible.replace(" ", "").split(",") if visible else map(str, count())
    return dict(zip(ids, names.stdout.splitlines(), strict=False))


@dataclass(frozen=True)
class Machine:
    gpus: dict[str, str]
    cores: int
    jobs: int
    """How many steps run at once."""

    @classmethod
    def find(cls, *, jobs: int | None = None, ranks: int = 1, cpu: bool = False) -> Self:
        gpus, cores = {} if cpu else _gpus(), usable_cores()
        if 0 < len(gpus) < ranks:
            raise UserError(f"--ranks {ranks} needs that many GPUs, but there are {len(gpus)}")
        # Small models use two single threads better than one pair; memory limits a large machine.
        on_cores = max(min(cores, 4), cores // _CORES_A_JOB)
        return cls(gpus, cores, jobs or max(1, (len(gpus) or on_cores) // ranks))

    def threads(self, processes: int) -> int:
        return thread_limit() or max(1, self.cores // processes)

    def least_busy(self, count: int, busy: list[str]) -> list[str]:
        return sorted(self.gpus, key=busy.count)[:count]

    def describe(self, gpus: list[str]) -> str:
        return " and ".join(
            [*([f"{len(gpus)} x {self.gpus[gpus[0]]}"] if gpus else []), processor()]
        )
