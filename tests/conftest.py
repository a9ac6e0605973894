import logging
import os
import shutil

import pytest
from hypothesis import settings

# Tiny models gain nothing from threads, and the tests run side by side.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Commands are forked from a process that must not have started CUDA.
os.environ.setdefault("PYTORCH_NVML_BASED_CUDA_CHECK", "1")
# fairseq would start a rank on each GPU, where the tests mean one.
if shutil.which("nvidia-smi"):
    os.environ["CUDA_VISIBLE_DEVICES"] = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def warnings_only():
    """`main` turns progress messages on, which would reach `caplog` in every later test."""
    logging.getLogger("fairseq_curriculum").setLevel(logging.NOTSET)
