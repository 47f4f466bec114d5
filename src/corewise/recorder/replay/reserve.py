"""Compiled code cannot move an array that it is using, so those that grow are reserved at their largest."""

import mmap
import os
import resource

import numpy as np

from corewise.jit import Int64s

_NO_RESERVE = 0x4000
_LIMIT = resource.getrlimit(resource.RLIMIT_AS)[0]
MEMORY_BYTES = (
    os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE if _LIMIT == resource.RLIM_INFINITY else _LIMIT // 4
)


def reserved(share_of_memory: float) -> Int64s:
    """Zeros that take room only once they are written."""
    size = int(share_of_memory * MEMORY_BYTES) // mmap.PAGESIZE * mmap.PAGESIZE
    return Int64s.over(np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE | _NO_RESERVE), np.int64))
