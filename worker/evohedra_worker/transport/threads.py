"""Keeps the numerics to one thread."""

import functools
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import ThreadpoolController


@contextmanager
def single_threaded() -> Iterator[None]:
    """With more threads the order of sums varies, and on small arrays they only wait."""
    with _thread_pools("scipy.linalg" in sys.modules).limit(limits=1):
        yield


@functools.cache
def _thread_pools(with_scipy: bool) -> ThreadpoolController:
    """Looking for them takes 30 ms. SciPy brings a BLAS of its own, which must be found too."""
    return ThreadpoolController()
