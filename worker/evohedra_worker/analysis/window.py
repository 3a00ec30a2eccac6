"""The largest box of amounts in which every recipe is likely to meet every limit.

This is a design space in the sense of Peterson (Journal of Biopharmaceutical Statistics 18, 2008):
the probability holds at each point of it, and not only on average. Its volume is maximised while
some probes on its faces keep that probability. Further probes are then tried, and the worst join
them. The rules on amounts are limits like any other.

Shapes: d columns, of which f may vary, and n probes. Ends are in shares of the ranges.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import NonlinearConstraint, minimize
from scipy.special import ndtri

from evohedra_schemas.normal import Z_95
from evohedra_worker.acquisition.utility import Utility
from evohedra_worker.arrays import Floats, Ints, Rng, distinct_rows
from evohedra_worker.genetic.amounts import nearest_allowed
from evohedra_worker.genetic.breeding import START_REPAIRS
from evohedra_worker.models.fitted import Forecasts, chance_between
from evohedra_worker.space.compilation import STEP_TOLERANCE, TINY
from evohedra_worker.space.rules import holds
from evohedra_worker.surrogate.surrogate import Surrogate

STARTS = 1000
PROBES = 40
CHECKS = 600
ROUNDS = 3
ITERATIONS = 25
LEAST_WIDTH = 1e-3
DIFFERENCE = 1e-4
SHRINKING = 0.97
FAR_OUT = 0.2
"""A box that misses by this share of a range shrinks in larger steps."""
SURE = 1 - 1e-6
EDGES = 8
COARSE_STEPS = 30
"""In a range of at most so many steps, one step matters."""
DIGITS = 3
"""Without a step, an end is rounded inward to this many digits of its range."""


class Box(NamedTuple):
    recipe: Floats
    """(d,). It gives the columns that may not vary."""
    columns: Ints
    low: Floats
    high: Floats
    """(f,), in the user's units."""
    balance: list[int]
    edges: Floats
    """Allowed points on its faces: the least certain, and apart from each other."""


def window(surrogate: Surrogate, recipe: Floats, probability: float, around: bool) -> Box | None:
    """With the labels and components of the recipe (d,). If `around`, the box must hold it."""
    rng = np.random.default_rng(0)
    region = _Region(surrogate.of_limits(), recipe, probability)
    starts = region.start[None]
    if not around:
        others = rng.uniform(region.least, region.greatest, (STARTS, len(region.columns)))
        starts = np.vstack([starts, others, (others + 3 * starts) / 4])
    margins = region.margins(starts)
    if margins.max() < 0:
        return None
    low = high = start = starts[margins.argmax()]
    probes = _probes(PROBES, len(start), rng)
    for _ in range(ROUNDS if len(start) else 0):
        low, high = _largest(region, low, high, probes, start if around else None)
        checks = _probes(CHECKS, len(start), rng)
        margins = region.margins(low + checks * (high - low))
        probes = np.vstack([probes, checks[np.argsort(margins)[: PROBES // 2]]])
    probes = np.vstack([probes, _probes(CHECKS, len(start), rng)])
    while (margins := region.margins(low + probes * (high - low))).min() < 0:
        # The start is known to pass, so this ends.
        shrinking = SHRINKING if margins.min() > -FAR_OUT else SHRINKING**8
        is_tiny = (high - low).max() < LEAST_WIDTH
        low, high = (start + shrinking * (end - start) * ~is_tiny for end in (low, high))
    return region.box(low, high, probes[np.argsort(margins)])


def _probes(count: int, size: int, rng: Rng) -> Floats:
    """(n, f), from 0 to 1: corners, and points on edges and faces."""
    inside = rng.random((count, size))
    return np.where(
        rng.random((count, size)) < rng.uniform(0.3, 1.5, (count, 1)), inside.round(), inside
    )


def _largest(
    region: "_Region", low: Floats, high: Floats, probes: Floats, holding: Floats | None
) -> tuple[Floats, Floats]:
    size = len(low)
    probes = probes[distinct_rows(probes)[0]]

    def at(ends: Floats) -> Floats:
        return ends[:size] + probes * (ends[size:] - ends[:size])

    def slopes(ends: Floats) -> Floats:
        moved = at(ends) + DIFFERENCE * np.vstack([np.zeros(size), np.eye(size)])[:, None]
        slacks = region.slacks(moved.reshape(-1, size)).reshape(size + 1, len(probes), -1)
        by_amount = (slacks[1:] - slacks[0]).transpose(1, 2, 0) / DIFFERENCE
        by_end = [by_amount * (1 - probes[:, None]), by_amount * probes[:, None]]
        return np.concatenate(by_end, axis=2).reshape(-1, 2 * size)

    def loss(ends: Floats) -> tuple[float, Floats]:
        widths = (ends[size:] - ends[:size]).clip(min=0) + 10 * LEAST_WIDTH
        return float(-np.log(widths).sum()), np.r_[1 / widths, -1 / widths]

    lows = zip(region.least, region.greatest if holding is None else holding, strict=True)
    highs = zip(region.least if holding is None else holding, region.greatest, strict=True)
    ends = minimize(
        loss,
        np.r_[low, high],
        jac=True,
        method="SLSQP",
        bounds=[*lows, *highs],
        constraints=NonlinearConstraint(
            lambda ends: region.slacks(at(ends)).ravel(), 0, np.inf, slopes
        ),
        options={"maxiter": ITERATIONS, "ftol": 1e-3},
    ).x
    return np.minimum(ends[:size], ends[size:]), np.maximum(ends[:size], ends[size:])


class _Region:
    """The recipe with some of its amounts set free."""

    def __init__(self, surrogate: Surrogate, recipe: Floats, probability: float) -> None:
        self._surrogate = surrogate
        self._space = space = surrogate.space
        self._recipe = recipe
        self._probability = probability
        self._wanted = Utility(surrogate.problem)
        exists = space.exists(recipe[None])
        is_free = exists[0] & ~(space.discrete | space.listed | space.is_measured)
        is_free &= (space.high > space.floor) & ~(space.optional & (recipe == 0))
        mixtures = [one for one in space.mixtures if recipe[one.columns].any()]
        self._balance = {int(one.columns[recipe[one.columns].argmax()]): one for one in mixtures}
        is_free[list(self._balance)] = False
        rules = [rule for rule in space.linear_rules if holds(rule.when, recipe[None], exists)[0]]
        self._rules = [rule for rule in rules if rule.low < rule.high]
        for rule in (rule for rule in rules if rule.low == rule.high):
            terms = set(np.flatnonzero(rule.weights))
            is_total = any(terms - {one.parent} == set(one.columns) for one in space.mixtures)
            is_free &= (rule.weights == 0) | is_total
        self.columns = np.flatnonzero(is_free)
        ends = space.to_unit(np.array([space.floor, space.high, recipe]))[:, self.columns]
        self.least, self.greatest = ends[:2]
        self.start = ends[2].clip(self.least, self.greatest)
        size = PROBES, len(self.columns)
        anywhere = np.random.default_rng(0).uniform(self.least, self.greatest, size)
        found = self._forecast(self.points(anywhere))
        self._spans = (found.high.max(0) - found.low.min(0)).clip(TINY)

    def points(self, shares: Floats) -> Floats:
        """(n, d), from the free amounts (n, f)."""
        unit = np.zeros((len(shares), self._space.size))
        unit[:, self.columns] = shares
        return self._balanced(self._space.from_unit(unit)[:, self.columns])

    def margins(self, shares: Floats) -> Floats:
        """(n,). It is below 0 where the limits are too much in doubt, or a rule is broken."""
        return np.asarray(self.slacks(shares).min(1))

    def slacks(self, shares: Floats) -> Floats:
        """(n, c): how far within each limit and rule, as a share of its range.

        A chance is flat far from a limit and steep at it, so a search needs these distances.
        """
        space, surrogate, wanted = self._space, self._surrogate, self._wanted
        points = self.points(shares)
        median, _, low, high = forecasts = self._forecast(points)
        # Each limit gets what is left of the risk after the others, and after a failure.
        sides = (wanted.lower, np.inf), (-np.inf, wanted.upper)
        chances = np.array([chance_between(forecasts, *side) for side in sides])
        chances = chances.clip(self._probability**0.5)
        success = surrogate.chance_of_success(points)
        others = (chances.prod((0, 2)) * success)[:, None] / chances
        below, above = ndtri((self._probability / others.clip(TINY)).clip(max=SURE)) / Z_95
        within = [
            median + below * (low - median) - wanted.lower,
            wanted.upper - median - above * (high - median),
        ]
        is_limited = np.isfinite([wanted.lower, wanted.upper])
        slacks = [*(within / self._spans).transpose(0, 2, 1)[is_limited]]
        slacks.append(np.where(success < SURE, success - self._probability, 1))
        sums = [
            (points[:, j], space.floor[j], space.high[j], space.width[j]) for j in self._balance
        ]
        sums += [
            (points @ r.weights, r.low, r.high, abs(r.weights) @ space.width) for r in self._rules
        ]
        at_start = abs(space.formula_values(self._recipe[None])[0]).clip(TINY)
        of_formulas = zip(
            space.formula_values(points).T, space.formula_rules, at_start, strict=True
        )
        sums += [(values, rule.low, rule.high, size) for values, rule, size in of_formulas]
        for values, low, high, size in sums:
            slack = np.nan_to_num(np.minimum(values - low, high - values) / size, nan=-1, posinf=1)
            slacks.append(slack + 1e-9)
        return np.transpose(slacks)

    def box(self, low: Floats, high: Floats, probes: Floats) -> Box:
        """With its ends moved in to values that can be set. The probes come least certain first."""
        space, columns = self._space, self.columns
        exact = self.points(np.array([low, high]))[:, columns]
        widths = np.where(space.log[columns], exact[0], space.width[columns])
        has_step = space.step[columns] > 0
        steps = np.where(has_step, space.step[columns], 10 ** (np.ceil(np.log10(widths)) - DIGITS))
        origins = space.origin[columns] * has_step
        counts = (exact - origins) / steps
        inward = np.array(
            [np.ceil(counts[0] - STEP_TOLERANCE), np.floor(counts[1] + STEP_TOLERANCE)]
        )
        rounded = np.where(inward[0] <= inward[1], origins + steps * inward, exact)
        low, high = self._grown(rounded, probes)

        corners = probes.round()[distinct_rows(probes.round())[0]][:PROBES]
        order = [0]
        while len(order) < min(EDGES, len(corners)):
            order.append(int(abs(corners[:, None] - corners[order]).sum(2).min(1).argmax()))
        edges, is_allowed = nearest_allowed(
            space, self._balanced(low + corners[order] * (high - low)), START_REPAIRS
        )
        edges = edges[is_allowed]
        edges = edges[np.sort(distinct_rows(edges)[0])]
        return Box(self._recipe, columns, low, high, list(self._balance), edges)

    def _grown(self, ends: Floats, probes: Floats) -> Floats:
        """Rounding to coarse steps gives up much of one range, which leaves room in the others.

        So each such end (2, f) is moved out step by step, the narrowest range first.
        """
        space, columns = self._space, self.columns
        steps = space.step[columns]
        coarse = np.flatnonzero(COARSE_STEPS * steps >= space.width[columns]).tolist()
        movable = [(side, free) for free in coarse for side in (0, 1)]
        while movable:
            side, free = min(movable, key=lambda end: np.ptp(ends[:, end[1]]) / steps[end[1]])
            wider = ends.copy()
            wider[side, free] += steps[free] if side else -steps[free]
            slack = STEP_TOLERANCE * steps[free]
            column = columns[free]
            if space.floor[column] - slack <= wider[side, free] <= space.high[column] + slack:
                low, high = space.to_unit(self._balanced(wider))[:, columns]
                if self.margins(low + probes * (high - low)).min() >= 0:
                    ends = wider
                    continue
            movable.remove((side, free))
        return ends

    def _forecast(self, points: Floats) -> Forecasts:
        """Of the true values. A grade has none apart from what is seen, so its noise counts."""
        surrogate = self._surrogate
        median, _, low, high = surrogate.rough_forecast(points, False)
        noise = np.ptp(surrogate.in_units(np.outer([0, Z_95], surrogate.noises)), axis=0)
        noise = np.where([bool(one.levels) for one in surrogate.problem.searched], noise, 0)
        below, above = np.hypot([median - low, high - median], noise)
        return Forecasts.between(median, median - below, median + above)

    def _balanced(self, amounts: Floats) -> Floats:
        points = np.tile(self._recipe, (len(amounts), 1))
        points[:, self.columns] = amounts
        for column, mixture in self._balance.items():
            points[:, column] += mixture.totals(points)[:, 0] - points[:, mixture.columns].sum(1)
        return points
