"""How much a point, or a batch of points, promises to improve on what has been measured."""

import numpy as np
from scipy.special import erfcx, log_ndtr, ndtr

from evohedra_schemas.messages import SuccessModel, Surrogates
from evohedra_schemas.problem import Problem
from evohedra_worker.acquisition.utility import Goals
from evohedra_worker.arrays import Bools, Floats, Ints, Rng, log_uniform, unpack
from evohedra_worker.models.warp import to_model, to_table
from evohedra_worker.surrogate.clustered import Surrogate
from evohedra_worker.surrogate.success import DARING_SHARE, at_least

CANDIDATES = 800
DRAWS = 1024
"""Shared among the outcomes, down to a quarter each."""
RAYS_PER_DRAW = 4
MISJUDGEMENT = (0.5, 2.5)
"""The model's doubt may itself be wrong, so each draw scales it by a factor in this range."""
DARING_BOLDNESS = (1, 1.5)
"""Between these values of boldness, the least chance of success falls from likely to daring."""
RISK_PENALTY = 200
"""What the log of the expected improvement loses for each unit of chance below the least."""


class Acquisition:
    def __init__(
        self, problem: Problem, surrogates: Surrogates, success: SuccessModel | None
    ) -> None:
        self.surrogate = surrogate = Surrogate(problem, surrogates, success)
        self.goals = goals = Goals(problem)
        self._may_fail = success is not None
        self._low, self._high = (
            np.array(
                [to_model(warp, limit) for warp, limit in zip(surrogate.warps, limits, strict=True)]
            )
            for limits in (goals.low, goals.high)
        )
        mean = surrogate.predict(surrogate.leaders)[0]
        worst = unpack(surrogates.worst)[goals.aims]
        best = self._in_table(mean).max(0)
        self._width = np.where(
            best > worst, best - worst, [surrogate.warps[aim].scale for aim in goals.aims]
        )
        self._origin = worst - 0.1 * self._width
        # With no measured point within the limits, any that is within them is an improvement.
        self._floor = (
            float(to_model(surrogate.warps[goals.aims[0]], worst)[0] - 1)
            if len(goals.aims) == 1
            else 0.0
        )
        self._bar = np.where(self._within(mean)[:, None], self._reach(mean), self._floor).max(0)

    def promise(self, points: Floats, boldness: Floats | float = 1) -> Floats:
        """The log of the expected improvement, with the model's doubt scaled by `boldness`.

        There is a column for each ray; with a single goal, one.
        """
        mean, deviation = self.surrogate.predict(points)
        reach = self._reach(mean)
        spread = (self._reach(mean + deviation) - reach).clip(1e-9) * np.reshape(boldness, (-1, 1))
        # Promise is boundless where nothing can be measured, so a factor would not hold it back.
        success = self.surrogate.success
        least = np.interp(boldness, DARING_BOLDNESS, [success.likely, success.daring])
        discount = -RISK_PENALTY * (least - success.chance(points)).clip(min=0)
        for outcome in self.goals.limited:
            margins = mean[:, outcome] - self._low[outcome], self._high[outcome] - mean[:, outcome]
            discount += sum(log_ndtr(margin / deviation[:, outcome]) for margin in margins)
        return np.asarray(log_improvement(reach, spread, self._bar) + discount[:, None])

    def ranking(self, points: Floats, boldness: float = 1) -> Ints:
        """Best first, and with several goals the best along every ray before the second best."""
        promise = self.promise(points, boldness)
        places = (-promise).argsort(0, kind="stable").argsort(0)
        return np.argsort(places.min(1), kind="stable")

    def batch(self, points: Floats, pending: Floats, count: int, rng: Rng) -> Ints:
        """Each pick adds most to what the batch achieves, averaged over draws of the truth."""
        success = self.surrogate.success
        rows = self.ranking(points, MISJUDGEMENT[1])[: max(CANDIDATES, count)]
        if self._may_fail:
            rows = np.union1d(rows, self.ranking(points)[: 2 * count])
            rows = rows[at_least(success.chance(points[rows]), success.daring, count)]
        chance = success.chance(points[rows])
        likely = at_least(chance, success.likely, count)
        times = DRAWS // min(len(self.surrogate.warps), 4)
        draws = self.surrogate.draw(
            np.vstack([points[rows], self.surrogate.leaders, pending]), times, rng
        )
        middle, factors = draws.mean(0), log_uniform(MISJUDGEMENT, (times, 1, 1), rng)
        aims = np.isin(np.arange(draws.shape[2]), self.goals.aims)
        draws = middle + (draws - middle) * np.where(aims, factors, 1)
        usable = self._within(draws)
        if self._may_fail:
            # One number decides for all points of a draw: where the edge is near, the riskier
            # points fail with the safer ones. The leaders are known to work.
            known = np.ones(len(self.surrogate.leaders))
            chances = np.r_[chance, known, success.chance(pending)]
            usable &= rng.random((times, 1)) < chances
        utility = self._utility(draws, usable)

        values, bar = utility[:, : len(rows)], utility[:, len(rows) :].max(1, keepdims=True)
        return rows[_greedy(values, bar, likely, count, rng)]

    def _within(self, outcomes: Floats) -> Bools:
        return np.asarray(((outcomes >= self._low) & (outcomes <= self._high)).all(-1))

    def _in_table(self, outcomes: Floats) -> Floats:
        warps = self.surrogate.warps
        return np.stack([to_table(warps[aim], outcomes[..., aim]) for aim in self.goals.aims], -1)

    def _scaled(self, outcomes: Floats) -> Floats:
        """Several goals meet in the user's units, where the hypervolume is measured."""
        return np.asarray(((self._in_table(outcomes) - self._origin) / self._width).clip(-3, 3))

    def _reach(self, outcomes: Floats) -> Floats:
        return (
            outcomes[..., self.goals.aims]
            if len(self.goals.aims) == 1
            else self.goals.reach(self._scaled(outcomes))
        )

    def _utility(self, draws: Floats, usable: Bools) -> Floats:
        """With several goals, each draw gives a few rows: one for each ray that it looks along."""
        goals = len(self.goals.aims)
        if goals == 1:
            return np.where(usable, draws[..., self.goals.aims[0]], self._floor)
        scaled = self._scaled(draws).clip(min=0) * usable[..., None]
        rays = np.resize(self.goals.rays, (len(draws), RAYS_PER_DRAW, goals)).swapaxes(0, 1)
        return np.vstack([(scaled / ray[:, None]).min(-1) ** goals for ray in rays])


def _greedy(values: Floats, bar: Floats, likely: Bools, count: int, rng: Rng) -> list[int]:
    """The columns that raise the rows' bars most, one after another. A row is one draw."""
    gains, free, picks = (values - bar).clip(min=0).sum(0), np.ones(len(likely), bool), list[int]()
    while len(picks) < count:
        open_ = np.flatnonzero(free & (likely | (rng.random() < DARING_SHARE)))
        # Once no draw can be improved, each draw in turn names its best.
        spent = gains[open_].max() < 1e-9
        pick = int(open_[(values[len(picks) % len(values)] if spent else gains)[open_].argmax()])
        raised = np.flatnonzero(values[:, pick] > bar[:, 0])
        before, after = bar[raised], values[raised, pick, None]
        gains -= (values[raised].clip(before, after) - before).sum(0)
        bar[raised], free[pick] = after, False
        picks.append(pick)
    return picks


def log_improvement(mean: Floats, deviation: Floats, best: Floats | float) -> Floats:
    """The logarithm of the expected improvement, which still ranks points far below the best."""
    z = ((mean - best) / deviation).clip(min=-1e4)
    below, above = z.clip(max=0), z.clip(min=0)
    tail = np.log1p(below * np.sqrt(np.pi / 2) * erfcx(-below / np.sqrt(2))) - below**2 / 2
    head = np.log(np.exp(-(above.clip(max=30) ** 2) / 2) + np.sqrt(2 * np.pi) * above * ndtr(above))
    result: Floats = np.where(z < 0, tail, head) + np.log(deviation / np.sqrt(2 * np.pi))
    return result
