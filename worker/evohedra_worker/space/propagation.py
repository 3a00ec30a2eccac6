"""Bound propagation: how large the linear rules let each column be.

A rule a . x <= b bounds each of its terms by b less the least that the other terms can be. The new
bounds then tighten other rules in turn, as in the presolve of a mixed-integer solver. Here it finds
the amounts that the rules confine to a tiny part of their bounds, which need tolerances of their
own.
"""

import numpy as np

from evohedra_worker.arrays import Floats

CONFINED = 1e-5
"""An amount that the rules hold below this share of its bounds is computed on its own scale."""
_ROUNDS = 10
"""Each round passes a bound on through one more rule, and real chains of rules are shorter."""
_MARGIN = 1e-4
"""Added to each limit as a share of its row's terms, so that cancellation implies no tiny bound."""
_ROUND_OFF = 1e-14
"""The relative error of a sum of floats, with room to spare."""


def implied_magnitudes(sides: Floats, limits: Floats, low: Floats, high: Floats) -> Floats:
    """For each column, a bound on |x| where sides . x <= limits and low <= x <= high.

    `sides` is (rules, columns). If no x obeys the rules, it is the size at which they conflict.
    """
    finite = np.isfinite(limits)
    sides = sides[finite]
    limits = limits[finite]
    for _ in range(_ROUNDS):
        least = np.where(sides > 0, sides * low, sides * high)
        others = least.sum(1, keepdims=True) - least
        size_of_others = abs(least).sum(1, keepdims=True) - abs(least)
        spare = limits[:, None] - others + _MARGIN * (size_of_others + abs(limits[:, None]))
        # Taking a large term from a sum that it dominates leaves round-off in place of the others.
        spare += _ROUND_OFF * abs(least)
        with np.errstate(over="ignore"):
            bounds = spare / np.where(sides == 0, 1, sides)
        high = np.where(sides > 0, bounds, np.inf).min(0, initial=np.inf).clip(low, high)
        low = np.where(sides < 0, bounds, -np.inf).max(0, initial=-np.inf).clip(low, high)
    return np.asarray(np.maximum(abs(low), abs(high)))
