"""Random numbers for many small GAs that run as one array.

Each GA has its own generator, which fills its own rows. So what it draws is the same whichever
others run beside it.
"""

from collections.abc import Sequence

import numpy as np

from evohedra_worker.arrays import Floats, Ints, Shape


class Streams:
    """Every shape must begin with the number of all rows, which is the sum of `row_counts`."""

    def __init__(self, seeds: Sequence[Sequence[int]], row_counts: Ints) -> None:
        ends = row_counts.cumsum()
        self._parts = [
            (np.random.default_rng(seed), slice(end - count, end))
            for seed, count, end in zip(seeds, row_counts.tolist(), ends.tolist(), strict=True)
            if count
        ]

    def random(self, size: Shape) -> Floats:
        draws = np.empty(size)
        for generator, rows in self._parts:
            generator.random(out=draws[rows])
        return draws

    def standard_normal(self, size: Shape) -> Floats:
        draws = np.empty(size)
        for generator, rows in self._parts:
            generator.standard_normal(out=draws[rows])
        return draws

    def uniform(self, low: float, high: float, size: Shape) -> Floats:
        return low + (high - low) * self.random(size)
