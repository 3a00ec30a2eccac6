"""Orders things that depend on each other, such as formulas or nested mixtures."""

import graphlib
from collections.abc import Iterable, Mapping


def dependency_order(needs: Mapping[str, Iterable[str]], complaint: str) -> list[str]:
    """The keys, each after those that it needs. A circle raises ValueError with the complaint."""
    try:
        order = list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError as error:
        raise ValueError(f"{complaint}: {' -> '.join(error.args[1])}.") from None
    return [name for name in order if name in needs]
