"""Crossover and mutation, on one genotype to a row."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from evohedra_worker.arrays import Bools, Floats, Rng

Gene = TypeVar("Gene", bound=np.generic)


def uniform(mothers: NDArray[Gene], fathers: NDArray[Gene], rng: Rng) -> NDArray[Gene]:
    return np.where(rng.random(mothers.shape) < 0.5, mothers, fathers)


def line(mothers: Floats, fathers: Floats, rng: Rng, beyond: float = 0.25) -> Floats:
    """A point on the line through both parents, at most `beyond` their distance outside them."""
    return mothers + rng.uniform(-beyond, 1 + beyond, (len(mothers), 1)) * (fathers - mothers)


def gaussian(genes: Floats, spread: Floats | float, rng: Rng, rate: Floats | float = 1) -> Floats:
    return genes + spread * rng.normal(size=genes.shape) * (rng.random(genes.shape) < rate)


def blend(mothers: Floats, fathers: Floats, rng: Rng, beyond: float = 0.5) -> Floats:
    """Like `line`, with a new place between or beyond the parents for every gene (BLX)."""
    return mothers + rng.uniform(-beyond, 1 + beyond, mothers.shape) * (fathers - mothers)


def one_point(mothers: NDArray[Gene], fathers: NDArray[Gene], rng: Rng) -> NDArray[Gene]:
    cut = rng.integers(mothers.shape[1], size=(len(mothers), 1))
    return np.where(np.arange(mothers.shape[1]) <= cut, mothers, fathers)


def max_min_arithmetical(mothers: Floats, fathers: Floats, weight: float = 0.35) -> Floats:
    """Four children for each pair, along a new first axis. The caller keeps the best two."""
    mixtures = [share * mothers + (1 - share) * fathers for share in (weight, 1 - weight)]
    return np.array([np.minimum(mothers, fathers), np.maximum(mothers, fathers), *mixtures])


def differential(genes: Floats, guides: Floats, rng: Rng) -> Floats:
    """Differential evolution's trials: toward a guide, plus the difference of two others."""
    a, b = genes[rng.integers(len(genes), size=(2, len(genes)))]
    factor = rng.uniform(0.4, 0.9, (len(genes), 1))
    return np.where(rng.random(genes.shape) < 0.9, genes + factor * (guides - genes + a - b), genes)


def flip(bits: Bools, rng: Rng) -> Bools:
    """About one bit in each row."""
    return np.asarray(bits ^ (rng.random(bits.shape) < 1 / bits.shape[1]))


def non_uniform(
    genes: Floats, low: Floats, high: Floats, progress: float, rng: Rng, rate: float
) -> Floats:
    """Moves genes toward a bound, by less and less as the run goes on (Michalewicz)."""
    share = (1 - rng.random(genes.shape) ** ((1 - progress) ** 5)) * (
        rng.random(genes.shape) < rate
    )
    return genes + share * (np.where(rng.random(genes.shape) < 0.5, low, high) - genes)
