"""Keeps Python's garbage collector from going through a large table again and again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """The collector frees only objects that refer to each other in a cycle, which rows never do.

    Of threads that overlap, the one that paused it starts it again.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
