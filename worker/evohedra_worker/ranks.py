"""Ranks and their correlation. `scipy.stats` has both, and is slow to load."""

import numpy as np

from evohedra_worker.arrays import Floats


def standard_ranks(values: Floats) -> Floats:
    """Of values (n,), with a mean of 0 and a standard deviation of 1. Equal ones share a rank."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(counts) - counts / 2)[codes]
    return (ranks - float(ranks.mean())) / float(ranks.std() or 1)


def rank_correlation(first: Floats, second: Floats) -> float:
    """Spearman's, of two arrays (n,). It is 0 if either is constant."""
    return float((standard_ranks(first) * standard_ranks(second)).mean())
