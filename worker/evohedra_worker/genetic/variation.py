"""Crossover and mutation, on one genotype to a row."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from evohedra_worker.arrays import Floats, Rng

Gene = TypeVar("Gene", bound=np.generic)


def uniform(mothers: NDArray[Gene], fathers: NDArray[Gene], rng: Rng) -> NDArray[Gene]:
    return np.where(rng.random(mothers.shape) < 0.5, mothers, fathers)


def line(mothers: Floats, fathers: Floats, rng: Rng, beyond: float = 0.25) -> Floats:
    """A point on the line through both parents, at most `beyond` their distance outside them."""
    return mothers + rng.uniform(-beyond, 1 + beyond, (len(mothers), 1)) * (fathers - mothers)


def gaussian(genes: Floats, spread: Floats | float, rng: Rng, rate: Floats | float = 1) -> Floats:
    return genes + spread * rng.normal(size=genes.shape) * (rng.random(genes.shape) < rate)
