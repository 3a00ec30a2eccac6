"""Fuzzy rules as arrays, and inference with them.

A rule reads "IF x1 is low AND x2 is high THEN y is medium". Each term such as "low" is a triangle
(a, b, c): membership rises from 0 at a to 1 at b, and falls to 0 at c. A rule fires as strongly as
the least membership among its conditions. The prediction is the mean of the centroids of the
rules' conclusions, weighted by how strongly each fires and by its weight.

Inputs and the output are on scales from 0 to 1. Memberships are in single precision, for speed.

Shapes: r rules, d inputs, v = d + 1 columns with the output last, and n examples. `...` is any
leading shape, such as a population of rule bases that are rated at once.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evohedra_worker.arrays import Bools, Floats, Ints

ANY = -1
"""The term of an input that a rule does not mention. Ordinary terms count from 0, the lowest."""
ABSENT = -2
PRESENT = -3
"""Crisp terms, for a component. They also say that a category has not, or has, a label."""

FIRING_THRESHOLD = 0.05
"""The membership from which an example counts as matching, as in MOGUL."""
SHOWN_MEMBERSHIP = 0.5
"""A term is shown as the range in which it holds at least this much."""
MIN_SIDE = 1e-6
"""The least width of a triangle's side, so that its slope is finite."""
MIN_TOTAL_WEIGHT = 1e-9
"""With no more weight than this, no rule has fired."""


@dataclass(frozen=True)
class RuleBase:
    """Some rules, without their weights."""

    terms: Ints
    """The term that each triangle started from, (r, v)."""
    triangles: Floats
    """The corners, (r, v, 3). They mean nothing for `ANY` and the crisp terms."""

    def __getitem__(self, rows: Ints | Bools | slice) -> "RuleBase":
        return RuleBase(self.terms[rows], self.triangles[rows])

    def __len__(self) -> int:
        return len(self.terms)

    @classmethod
    def empty(cls, columns: int) -> "RuleBase":
        return cls(np.empty((0, columns), np.int64), np.empty((0, columns, 3)))

    @classmethod
    def join(cls, parts: list["RuleBase"]) -> "RuleBase":
        terms = np.concatenate([part.terms for part in parts])
        triangles = np.concatenate([part.triangles for part in parts])
        return cls(terms, triangles)


@dataclass(frozen=True)
class Examples:
    """The rows that rules are learned from."""

    x: Floats
    """(n, d)"""
    y: Floats
    """(n)"""
    optional: Bools
    """The inputs at which 0 means that a component is absent, (d)."""
    labels: Bools
    """The inputs that each stand for one label of a category, (d)."""

    def firing(self, rules: RuleBase) -> Floats:
        """How well each example matches each rule's conditions, (r, n)."""
        return firing(rules.terms, rules.triangles, self._x_by_column, self.optional)

    def agreement(self, rules: RuleBase) -> Floats:
        """How well each example matches each rule's conclusion, (r, n)."""
        return membership(rules.triangles[:, -1], self.y)

    @cached_property
    def _x_by_column(self) -> Floats:
        """Laid out as `firing` reads it."""
        return np.asfortranarray(self.x, np.float32)


def shaped_triangles(terms: Ints, shapes: Floats | float, count: int) -> Floats:
    """The triangles (r, v, 3) of terms (r, v), of which `count` are evenly spaced from 0 to 1.

    A shape (r, 3 v) says where each corner lies between its `corner_bounds`, from 0 to 1.
    """
    lowest = np.maximum(terms, 0).repeat(3, axis=1) + np.tile([-1.5, -0.5, 0.5], terms.shape[1])
    return np.asarray((lowest + shapes) / (count - 1)).reshape(*terms.shape, 3)


def corner_bounds(triangles: Floats) -> tuple[Floats, Floats]:
    """How low and how high each corner may move: by half a side, so that they stay in order."""
    left, right = np.moveaxis(np.diff(triangles) / 2, -1, 0)
    low = triangles - np.stack([left, left, right], -1)
    high = triangles + np.stack([left, right, right], -1)
    return low, high


def membership(triangles: Floats, values: Floats) -> Floats:
    """Triangles (..., 3) and values (n) or (..., n) give degrees (..., n)."""
    corners = triangles.astype(np.float32)[..., None]
    a, b, c = corners[..., 0, :], corners[..., 1, :], corners[..., 2, :]
    x = values.astype(np.float32, copy=False)
    rising = x - a
    rising *= 1 / np.maximum(b - a, MIN_SIDE)
    falling = c - x
    falling *= 1 / np.maximum(c - b, MIN_SIDE)
    degree: Floats = np.minimum(rising, falling, out=rising)
    return degree.clip(0, 1, out=degree)


def firing(terms: Ints, triangles: Floats, x: Floats, optional: Bools) -> Floats:
    """Terms (r, v), triangles (..., r, v, 3) and inputs (n, d) give strengths (..., r, n)."""
    strengths = np.ones((*triangles.shape[:-2], len(x)), np.float32)
    conditions = terms[:, :-1]
    rules, columns = (conditions >= 0).nonzero()
    degrees = membership(triangles[..., rules, columns, :], x.T[columns])
    # Each rule's first triangle, then each one's second, and so on.
    places = np.arange(len(rules)) - rules.searchsorted(rules)
    for place in range(places.max(initial=-1) + 1):
        here = np.flatnonzero(places == place)
        of_place = degrees[..., here, :]
        if place:
            np.minimum(of_place, strengths[..., rules[here], :], out=of_place)
        strengths[..., rules[here], :] = of_place

    # A little of something is not none of it, so a triangle too needs its amount to be there.
    needs = (conditions == PRESENT) | ((conditions >= 0) & optional)
    # The sum below counts all that are needed only if none of the absent ones takes a 1 off it.
    signs = needs.astype(np.float32) - (conditions == ABSENT)
    strengths *= signs @ (x > 0).T.astype(np.float32) == needs.sum(1, dtype=np.float32)[:, None]
    return strengths  # type: ignore[return-value]


def infer(
    strengths: Floats, weights: Floats, triangles: Floats, default: float
) -> tuple[Floats, Floats]:
    """The predictions (..., n), with the default where no rule fires, and their total weights."""
    weights = weights.astype(strengths.dtype)
    centroids = triangles[..., -1, :].mean(-1).astype(strengths.dtype)
    total = (weights[..., None, :] @ strengths)[..., 0, :]
    weighted_sum = ((weights * centroids)[..., None, :] @ strengths)[..., 0, :]
    means = weighted_sum / total.clip(min=MIN_TOTAL_WEIGHT)
    return np.where(total > MIN_TOTAL_WEIGHT, means, default), total
