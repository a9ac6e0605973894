"""The default DDP backend is given device_ids, which torch rejects on a CPU."""

from typing import Any

from fairseq_curriculum_compat.patching import Function, around


@around("DistributedDataParallel")
def drop_device_ids(data_parallel: Function, module: Any, **options: Any) -> Any:
    if next(module.parameters()).device.type == "cpu":
        options |= {"device_ids": None, "output_device": None}
    return data_parallel(module, **options)
