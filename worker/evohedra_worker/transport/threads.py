"""Keeps the numerics to one thread."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager

import scipy.linalg  # noqa: F401  It has a BLAS of its own, which must be loaded to be limited.
from threadpoolctl import ThreadpoolController


@contextmanager
def single_threaded() -> Iterator[None]:
    """With more threads the order of sums varies, and on small arrays they only wait."""
    with _thread_pools().limit(limits=1):
        yield


@functools.cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
