"""Keeps glibc from handing each freed tensor back to the kernel, only to fault it in again."""

import ctypes
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def keep_freed_memory() -> None:
    """Does nothing with another C library, or where the user has tuned the allocator."""
    tuned = any(name.startswith(("MALLOC_", "GLIBC_TUNABLES")) for name in os.environ)
    if platform.libc_ver()[0] == "glibc" and not tuned:
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)  # even a pretrained model's embeddings come from the heap
        mallopt(_M_TRIM_THRESHOLD, 2**30)
