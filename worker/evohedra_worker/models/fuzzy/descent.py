"""Finishes the tuning of a rule base by gradient descent.

It finds the most probable rules, under a normal prior around wider copies of the generated ones. So
noisy results move them little, and precise ones as far as is needed. The parameters are each
condition's peak and the logarithms of its two sides, and each rule's centroid and log weight.

Shapes are those of `rules`, and there are c conditions with a triangle.
"""

import numpy as np
from scipy.optimize import Bounds, minimize

from evohedra_worker.arrays import Floats
from evohedra_worker.models.fuzzy.rules import (
    ANY,
    MIN_SIDE,
    SHOWN_MEMBERSHIP,
    Examples,
    RuleBase,
    firing,
)

WIDENING = 2.5
"""Rules that overlap this much blend into a smooth trend, where narrow ones make steps."""
CONCLUSION_DEVIATIONS = 1.5
"""A conclusion reaches this many deviations of the results that its rule applies to."""
PEAK_SPREAD = 0.05
SIDE_SPREAD = 0.3
CENTROID_SPREAD = 0.2
WEIGHT_SPREAD = 0.5
"""The prior's standard deviations."""
DEFAULT_WEIGHT = 0.002
"""The say of the mean, which gives a slope also at the edge of what the rules cover."""
MIN_MSE = 1e-6
STEPS = 80


def descend(
    generated: RuleBase, start: RuleBase, weights: Floats, examples: Examples
) -> tuple[RuleBase, Floats]:
    """`start` is `generated` with other triangles. Returns better triangles, and their weights."""
    posterior = _Posterior(_widened(generated), examples)
    first = posterior.parameters(_widened(start), weights)
    low, high = np.full((2, len(first)), [[-np.inf], [np.inf]])
    low[posterior.centroids] = 0
    high[posterior.centroids] = 1 / CENTROID_SPREAD
    found = minimize(
        posterior.cost,
        first,
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(low, high),
        options={"maxiter": STEPS},
    )
    rules, weights = posterior.rule_base(found.x)
    return _with_fitting_conclusions(rules, examples), weights


def _widened(rules: RuleBase) -> RuleBase:
    peaks = rules.triangles[:, :-1, 1:2]
    conditions = peaks + WIDENING * (rules.triangles[:, :-1] - peaks)
    return RuleBase(rules.terms, np.concatenate([conditions, rules.triangles[:, -1:]], 1))


def _with_fitting_conclusions(rules: RuleBase, examples: Examples) -> RuleBase:
    """A prediction uses only their centroids, so their widths are free to show the scatter."""
    applies = examples.firing(rules) >= SHOWN_MEMBERSHIP
    centroids = rules.triangles[:, -1].mean(1, keepdims=True)
    squares = (applies * (examples.y - centroids) ** 2).sum(1) / applies.sum(1).clip(min=1)
    sides = CONCLUSION_DEVIATIONS * np.sqrt(squares).clip(MIN_SIDE) / (1 - SHOWN_MEMBERSHIP)
    triangles = rules.triangles.copy()
    triangles[:, -1] = centroids + sides[:, None] * np.array([-1, 0, 1])
    return RuleBase(rules.terms, triangles)


class _Posterior:
    """Parameters are in units of the prior's spread, which also suits the optimiser."""

    def __init__(self, generated: RuleBase, examples: Examples) -> None:
        self._generated = generated
        self._y = examples.y
        conditions = generated.terms[:, :-1]
        self._rule, self._column = (conditions >= 0).nonzero()
        self._x = examples.x.T[self._column]
        # What no triangle can change: the crisp conditions, and that an amount must be there.
        crisp = np.where(generated.terms < ANY, generated.terms, ANY)
        self._may_fire = firing(crisp, generated.triangles, examples.x, examples.optional)
        is_there = (self._x > 0) | ~examples.optional[self._column, None]
        np.minimum.at(self._may_fire, self._rule, is_there)
        counts = [len(self._rule)] * 3 + [len(generated)] * 2
        spreads = [PEAK_SPREAD, SIDE_SPREAD, SIDE_SPREAD, CENTROID_SPREAD, WEIGHT_SPREAD]
        self._spreads = np.repeat(spreads, counts)
        self._ends = np.cumsum(counts)
        self.centroids = slice(self._ends[2], self._ends[3])
        self._prior = self.parameters(generated, np.ones(len(generated)))

    def parameters(self, rules: RuleBase, weights: Floats) -> Floats:
        triangles = rules.triangles[self._rule, self._column]
        left, right = np.log(np.diff(triangles).clip(MIN_SIDE)).T
        centroids = rules.triangles[:, -1].mean(1).clip(0, 1)
        parts = [triangles[:, 1], left, right, centroids, np.log(weights.clip(0.01))]
        return np.asarray(np.concatenate(parts) / self._spreads)

    def rule_base(self, parameters: Floats) -> tuple[RuleBase, Floats]:
        peaks, left, right, centroids, weights = self._decoded(parameters)
        triangles = self._generated.triangles.copy()
        triangles[self._rule, self._column] = np.c_[peaks - left, peaks, peaks + right]
        triangles[:, -1] += (centroids - triangles[:, -1].mean(1))[:, None]
        return RuleBase(self._generated.terms, triangles), weights / weights.mean()

    def cost(self, parameters: Floats) -> tuple[float, Floats]:
        """The negative log posterior, and its gradient."""
        peaks, left, right, centroids, weights = self._decoded(parameters)
        offsets = self._x - peaks[:, None]
        is_left = offsets < 0
        slopes = np.where(is_left, 1 / left[:, None], -1 / right[:, None])
        degrees = (1 + offsets * slopes).clip(min=0)
        strengths = self._may_fire.astype(float)
        for rule, degree in zip(self._rule, degrees, strict=True):
            np.minimum(strengths[rule], degree, out=strengths[rule])
        totals = weights @ strengths + DEFAULT_WEIGHT
        predicted = ((weights * centroids) @ strengths + DEFAULT_WEIGHT * self._y.mean()) / totals
        errors = predicted - self._y
        mse = np.mean(errors**2) + MIN_MSE

        pulls = weights[:, None] * (errors / mse / totals)
        by_strength = pulls * (centroids[:, None] - predicted)
        decides = (degrees == strengths[self._rule]) & (degrees > 0)
        by_offset = by_strength[self._rule] * decides * slopes
        by_side = -by_offset * offsets
        gradient = np.concatenate(
            [
                -by_offset.sum(1),
                (by_side * is_left).sum(1),
                (by_side * ~is_left).sum(1),
                (pulls * strengths).sum(1),
                (by_strength * strengths).sum(1),
            ]
        )
        moved = parameters - self._prior
        cost = len(errors) * np.log(mse) / 2 + moved @ moved / 2
        return float(cost), gradient * self._spreads + moved

    def _decoded(self, parameters: Floats) -> tuple[Floats, ...]:
        peaks, left, right, centroids, weights = np.split(
            parameters * self._spreads, self._ends[:-1]
        )
        return peaks, np.exp(left), np.exp(right), centroids, np.exp(weights)
