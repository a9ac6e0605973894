"""The default DDP backend is given device_ids, which torch rejects on a CPU."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fairseq_curriculum_compat.loader import record


@contextmanager
def drop_device_ids(distributed_model: Any) -> Iterator[None]:
    yield
    record(__name__)
    data_parallel = distributed_model.DistributedDataParallel

    def build(module: Any, **options: Any) -> Any:
        if next(module.parameters()).device.type == "cpu":
            options |= {"device_ids": None, "output_device": None}
        return data_parallel(module, **options)

    distributed_model.DistributedDataParallel = build
