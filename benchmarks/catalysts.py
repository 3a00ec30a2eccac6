"""Synthetic catalysts with the shape of the thesis's HCN problem: 1 to 6 metals on one support."""

import functools

import numpy as np


@functools.cache
class Catalyst:
    """Saturating activities, sparse synergies, support effects and one favoured phase.

    The median random recipe scores 0, and the best that a long search finds 100.
    """

    def __init__(self, instance, metals, supports):
        rng = np.random.default_rng([2011, instance])
        self.metals = [f"m{i:02}" for i in range(metals)]
        self.supports = [f"s{i:02}" for i in range(supports)]
        self.activity, self.saturation = rng.normal(0, 0.6, metals), rng.uniform(0.05, 0.4, metals)
        strength, interacts = (
            rng.normal(0, 2, (metals, metals)),
            rng.random((metals, metals)) < 0.25,
        )
        self.synergy = np.triu(strength * interacts, 1)
        self.support_effect = rng.normal(0, 0.35, supports)
        self.affinity = rng.normal(0, 0.5, (supports, 2)) @ rng.normal(0, 0.7, (2, metals))
        shares, self.phase = rng.dirichlet([4] * 4), np.zeros(metals)
        self.phase[rng.choice(metals, 4, replace=False)] = shares
        self.zero, self.hundred = self._calibrate(rng)

    def score(self, support, amounts):
        return 100 * (self._raw(support, amounts) - self.zero) / (self.hundred - self.zero)

    def _raw(self, support, amounts):
        roots = np.sqrt(amounts)
        alone = amounts / (amounts + self.saturation) * self.activity
        together = roots @ self.synergy * roots + self.affinity[support] * amounts
        near_phase = np.exp(-2 * np.square(roots - np.sqrt(self.phase)).sum(1))
        return (alone + together).sum(1) + self.support_effect[support] + 2.5 * near_phase

    def _calibrate(self, rng, walkers=6000):
        shape = walkers, len(self.metals)
        support = rng.integers(len(self.supports), size=walkers)
        amounts = legal(rng.exponential(size=shape), rng.integers(1, 7, (walkers, 1)))
        heights = self._raw(support, amounts)
        median = np.median(heights)
        for stride in np.geomspace(0.2, 0.003, 120):
            there = legal(amounts + rng.normal(0, stride, shape) * (rng.random(shape) < 0.4), 6)
            hops = rng.random(walkers) < 0.3
            landing = np.where(hops, rng.integers(len(self.supports), size=walkers), support)
            reached = self._raw(landing, there)
            up = reached > heights
            amounts[up], support[up], heights[up] = there[up], landing[up], reached[up]
        return median, heights.max()


def legal(weights, most, least=0.02):
    """Fractions from any weights: the largest `most` are kept, and those under `least` dropped."""
    rank = np.argsort(np.argsort(-weights, axis=1), axis=1)
    kept = weights.clip(min=1e-9) * (rank < most)
    kept *= kept >= least * kept.sum(1, keepdims=True)
    return kept / kept.sum(1, keepdims=True)
