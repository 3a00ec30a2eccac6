"""How the numerics use the machine: one thread, and memory that is used again."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import scipy.linalg  # noqa: F401  It has a BLAS of its own, which must be loaded to be limited.
from threadpoolctl import ThreadpoolController

REUSED_BYTES = 30_000_000
"""Just below the 32 MiB up to which glibc adapts to the size of a program's arrays."""


@contextmanager
def single_threaded() -> Iterator[None]:
    """With more threads the order of sums varies, and on small arrays they only wait."""
    with _thread_pools().limit(limits=1):
        yield


@functools.cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


# glibc gives a freed array's memory back to the system, unless it has seen a larger one freed (see
# M_MMAP_THRESHOLD in mallopt(3)). Mapping it again took a sixth of a generation's time.
np.empty(REUSED_BYTES, np.uint8)
