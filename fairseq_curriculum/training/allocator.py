"""How the C libraries under torch keep memory during training."""

import ctypes
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def keep_freed_memory() -> None:
    """Keeps glibc from handing each freed tensor back to the kernel, only to fault it in again.

    Does nothing with another C library, or where the user has tuned the allocator.
    """
    tuned = any(name.startswith(("MALLOC_", "GLIBC_TUNABLES")) for name in os.environ)
    if platform.libc_ver()[0] == "glibc" and not tuned:
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)  # even a pretrained model's embeddings come from the heap
        mallopt(_M_TRIM_THRESHOLD, 2**30)


def keep_few_kernels() -> None:
    """oneDNN and torch each keep the kernels of 1,024 shapes of bfloat16 product.

    Few shapes outlive their batch, and with t5-small the rest cost a gigabyte. The libraries read
    these limits at their first product.
    """
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "64")
