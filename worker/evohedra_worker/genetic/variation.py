"""Crossover and mutation on plain arrays (p, g), with one genotype to a row.

Row i of `mothers` is crossed with row i of `fathers`. Nothing here knows of bounds or rules unless
it is handed them.
"""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from evohedra_worker.arrays import Bools, Draws, Floats, Rng

Gene = TypeVar("Gene", bound=np.generic)

LINE_EXTENSION = 0.25
BLEND_EXTENSION = 0.5
"""The customary values. With children only between their parents, a population would shrink."""
ARITHMETICAL_WEIGHT = 0.35
"""The weight of one parent in max-min-arithmetical crossover, as in MOGUL (see `models.fuzzy`)."""
DIFFERENTIAL_WEIGHTS = (0.4, 0.9)
"""The range of differential evolution's F. Drawing it for each trial spares tuning it."""
DIFFERENTIAL_CROSSOVER = 0.9
"""Its CR, which is high because the weights of a network only make sense together."""
NON_UNIFORM_DECAY = 5
"""How fast non-uniform mutations shrink; Michalewicz calls it b."""


def uniform(mothers: NDArray[Gene], fathers: NDArray[Gene], rng: Draws) -> NDArray[Gene]:
    """Each gene from either parent, with equal chances."""
    return np.where(rng.random(mothers.shape) < 0.5, mothers, fathers)


def one_point(mothers: NDArray[Gene], fathers: NDArray[Gene], rng: Rng) -> NDArray[Gene]:
    """The mother's genes up to a random cut, and the father's after it."""
    cut = rng.integers(mothers.shape[1], size=(len(mothers), 1))
    return np.where(np.arange(mothers.shape[1]) <= cut, mothers, fathers)


def line(mothers: Floats, fathers: Floats, rng: Draws, extension: float = LINE_EXTENSION) -> Floats:
    """A point on the line through both parents, at most `extension` of their distance outside."""
    positions = rng.uniform(-extension, 1 + extension, (len(mothers), 1))
    return mothers + positions * (fathers - mothers)


def blend(mothers: Floats, fathers: Floats, rng: Draws) -> Floats:
    """Like `line`, with a new position for every gene: BLX (Eshelman and Schaffer, 1993)."""
    positions = rng.uniform(-BLEND_EXTENSION, 1 + BLEND_EXTENSION, mothers.shape)
    return mothers + positions * (fathers - mothers)


def max_min_arithmetical(mothers: Floats, fathers: Floats) -> Floats:
    """Four children for each pair, (4, p, g). The caller keeps the best two."""
    weights = ARITHMETICAL_WEIGHT, 1 - ARITHMETICAL_WEIGHT
    means = [weight * mothers + (1 - weight) * fathers for weight in weights]
    return np.array([np.minimum(mothers, fathers), np.maximum(mothers, fathers), *means])


def differential(genes: Floats, guides: Floats, rng: Rng) -> Floats:
    """Differential evolution's trials: toward a guide, plus the difference of two random rows.

    This is current-to-pbest/1 with binomial crossover (Zhang and Sanderson, JADE, 2009).
    """
    first, second = genes[rng.integers(len(genes), size=(2, len(genes)))]
    weight = rng.uniform(*DIFFERENTIAL_WEIGHTS, (len(genes), 1))
    mutants = genes + weight * (guides - genes + first - second)
    return np.where(rng.random(genes.shape) < DIFFERENTIAL_CROSSOVER, mutants, genes)


def gaussian(genes: Floats, sigma: Floats | float, rng: Draws, rate: Floats | float = 1) -> Floats:
    """Adds normal noise with the standard deviation `sigma` to the share `rate` of the genes."""
    noise = sigma * rng.standard_normal(genes.shape)
    mutates = rng.random(genes.shape) < rate
    return genes + noise * mutates


def bit_flip(bits: Bools, rng: Rng) -> Bools:
    """Flips about one bit in each row."""
    return np.asarray(bits ^ (rng.random(bits.shape) < 1 / bits.shape[1]))


def non_uniform(
    genes: Floats, low: Floats, high: Floats, progress: float, rng: Rng, rate: float
) -> Floats:
    """Moves genes toward a bound, by less and less as `progress` goes from 0 to 1.

    It is from Michalewicz, Genetic Algorithms + Data Structures = Evolution Programs (1992).
    """
    draws = rng.random(genes.shape)
    mutates = np.flatnonzero(rng.random(genes.shape) < rate)
    fraction = np.zeros(genes.shape)
    fraction.put(mutates, 1 - draws.take(mutates) ** ((1 - progress) ** NON_UNIFORM_DECAY))
    bound = np.where(rng.random(genes.shape) < 0.5, low, high)
    return genes + fraction * (bound - genes)


def one_of(mask: Bools, rng: Draws) -> Bools:
    """Keeps one True of each row, at random. A row with none stays as it is."""
    draws = rng.random(mask.shape) * mask
    one: Bools = mask & (draws == draws.max(1, keepdims=True))
    return one
