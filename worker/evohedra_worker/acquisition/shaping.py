"""A batch under `distinct` and `stock` rules.

The offspring know nothing of those rules, so they are first made into a pool that suits them:

- For each `distinct` rule, the settings are those of the points that would be picked if each needed
  a setting of its own. The pool then pairs those settings with the other variables of many points.
  So a sample is chosen for its best conditions, and its conditions are chosen with all the others.
- For the stocks, the pool also gets thrifty points, which use no more than a job's fair share.

The batch is then picked as usual, among the points that `BatchLimits` still allows.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from evohedra_schemas.base import Point
from evohedra_schemas.constraints import Distinct, Formula
from evohedra_schemas.messages import SelectTask
from evohedra_worker.acquisition.fidelities import Budget, choose_jobs
from evohedra_worker.acquisition.improvement import CANDIDATES, SAMPLE_EXPLORATION, Acquisition
from evohedra_worker.acquisition.space_filling import MAX_POOL, spread_among
from evohedra_worker.arrays import Floats, Ints, Rng, rank_within, unpack
from evohedra_worker.genetic.amounts import made_allowed
from evohedra_worker.genetic.population import Population
from evohedra_worker.genetic.signatures import fill_conditional
from evohedra_worker.space.batch_rules import (
    BatchLimits,
    fits,
    setting_columns,
    settings,
    stock_uses,
)
from evohedra_worker.space.layout import Space, space_of
from evohedra_worker.space.points import new_rows
from evohedra_worker.space.sampling import find_new, sample
from evohedra_worker.space.sharing import with_shared_values
from evohedra_worker.surrogate.success import SuccessPredictor, safe_enough

RANDOM_POINTS = 400
VARIANTS = 3000
VARIANTS_PER_JOB = 6
"""How many pairings of a setting with other variables are tried: the greater of the two."""
REPAIRS = 8
PACE = 2
"""A batch may use this multiple of its share of a campaign's stock. With no budget to go by, it is
half of what is left."""

Jobs = tuple[Population, list[str | None]]
Limits = Callable[[Floats], BatchLimits]


class Shaper:
    def __init__(
        self, task: SelectTask, shared: Point, acquisition: Acquisition | None, rng: Rng
    ) -> None:
        self._task = task
        self._shared = shared
        self._acquisition = acquisition
        self._rng = rng
        self._space = with_shared_values(task.problem, shared)
        self._stocks = task.problem.stocks
        self._taken = unpack(task.taken)
        nobody = np.empty((0, self._space.size))
        self._on_plate = unpack(task.neighbours) if task.neighbours else nobody

    def batch(self, offspring: Population) -> Jobs:
        """It keeps some of the stock for later batches, unless it cannot be filled that way."""
        left = np.array(self._task.stock_left).clip(min=0)
        jobs_left = self._task.jobs_left
        share = min(PACE * self._task.count / jobs_left, 1) if jobs_left else 1 / PACE
        paced = left * [share if stock.per == "campaign" else 1 for stock in self._stocks]
        chosen, fidelities = self._batch_within(offspring, paced)
        is_full = len(chosen) == self._task.count or (self._task.problem.fidelities and len(chosen))
        if not is_full and (paced < left).any():
            chosen, fidelities = self._batch_within(offspring, left)
        order = self._by_sample(chosen.points)
        return chosen[order], [fidelities[row] for row in order]

    def thrifty_space(self, left: Floats) -> Space:
        """The points that use at most this much of each stock."""
        rules = [
            Formula(formula=stock.formula, max=most, when=stock.when)
            for stock, most in zip(self._stocks, left.tolist(), strict=True)
        ]
        return with_shared_values(self._task.problem, self._shared, rules)

    def _batch_within(self, offspring: Population, left: Floats) -> Jobs:
        task = self._task
        count = task.count
        pool = self._pool(offspring, left)
        places = count + len(self._on_plate)
        rules = [(rule, math.ceil(places / rule.max)) for rule in task.problem.distinct]
        unshaped = pool
        for number, (rule, jobs_each) in enumerate(rules):
            if len(pool) and jobs_each > 1:
                pool = self._paired(pool, rule, rules[:number], left / jobs_each)
        if task.problem.fidelities:  # Cheaper jobs are free of the rules.
            pool = self._new(Population.join([pool, unshaped]))
        if not len(pool):
            return pool, []

        limits = self._limits(count, rules, left)
        if self._acquisition and task.problem.fidelities:
            pool = pool[self._shortlist(pool.points, count, limits)]
            rows, fidelities = choose_jobs(
                self._acquisition, task, pool.points, Budget(task), self._rng, limits(pool.points)
            )
            return pool[rows], fidelities
        blind = Budget(task).spend_blindly(count)
        rows = self._pick(pool.points, len(blind), limits)
        return pool[rows], blind[: len(rows)]

    def _pool(self, offspring: Population, left: Floats) -> Population:
        """The offspring, random points, and thrifty ones of both kinds."""
        count = self._task.count
        drawn = sample(self._space, max(RANDOM_POINTS, 2 * count), self._rng, REPAIRS)
        pool = self._new(Population.join([offspring, Population.without_parents(drawn)]))
        if len(pool) < 2 * count:
            last = find_new(self._space, 2 * count, self._taken, self._rng)
            pool = self._new(Population.join([pool, Population.without_parents(last)]))
        for share in (1 / count, 1) if self._stocks else ():
            uses = stock_uses(self._space, self._stocks, pool.points)
            is_thrifty = fits(uses, left * share, self._stocks)
            if not is_thrifty.all():
                space = self.thrifty_space(left * share)
                lavish = pool[~is_thrifty][:RANDOM_POINTS]
                points, is_allowed = made_allowed(space, lavish.points, REPAIRS)
                drawn = sample(space, max(RANDOM_POINTS, 2 * count), self._rng, REPAIRS)
                moved = Population(points, lavish.fitness, lavish.parents)[is_allowed]
                pool = self._new(Population.join([pool, moved, Population.without_parents(drawn)]))
                if len(drawn):
                    break
        uses = stock_uses(self._space, self._stocks, pool.points)
        return pool[fits(uses, left, self._stocks)]

    def _paired(
        self,
        pool: Population,
        rule: Distinct,
        settled: Sequence[tuple[Distinct, int]],
        left: Floats,
    ) -> Population:
        """The pool with only as many settings as the rule allows, each with many conditions."""
        space = self._space
        free = rule.max - len(np.unique(settings(space, rule, self._on_plate)))
        count = min(max(free, 0), self._task.count)
        limits = self._limits(count, [(rule, 1), *settled], left)
        firsts = pool[self._pick(pool.points, count, limits)] if count else pool[:0]
        samples = Population.join([firsts, Population.without_parents(self._on_plate)])
        if not len(samples):
            return pool

        size = max(VARIANTS, VARIANTS_PER_JOB * self._task.count)
        of_samples = samples[np.arange(size) % len(samples)]
        conditions = pool.points[self._rng.integers(len(pool), size=size)]
        columns = setting_columns(space, rule)
        crosses = np.where(columns, of_samples.points, conditions)
        _, crosses = fill_conditional(space, conditions, crosses, self._rng)
        crosses = np.where(columns, of_samples.points, crosses)
        points, is_allowed = made_allowed(space, crosses, 0)
        is_same = settings(space, rule, points) == settings(space, rule, of_samples.points)
        variants = Population(points, of_samples.fitness, of_samples.parents)[is_allowed & is_same]
        paired = self._new(Population.join([firsts, variants]))
        # Where the settings have too few conditions left, others must be there to choose from.
        return (
            paired
            if len(paired) >= self._task.count
            else self._new(Population.join([paired, pool]))
        )

    def _limits(self, count: int, rules: Sequence[tuple[Distinct, int]], left: Floats) -> Limits:
        return lambda points: BatchLimits(
            self._space, points, count, rules, self._on_plate, self._stocks, left
        )

    def _pick(self, points: Floats, count: int, limits: Limits) -> Ints:
        task = self._task
        rows = self._shortlist(points, count, limits)
        within = limits(points[rows])
        control = task.problem.search.method.control
        if self._acquisition and not control.mix:
            pending = unpack(task.pending)
            return rows[
                self._acquisition.choose_among(points[rows], pending, count, self._rng, within)
            ]
        if not (self._acquisition or task.offspring) and control.spread and 2 * count < MAX_POOL:
            return rows[spread_among(self._space, points[rows], count, self._rng, within)]
        return rows[within.take(np.arange(len(rows)), count)]

    def _shortlist(self, points: Floats, count: int, limits: Limits) -> Ints:
        """Best first, with the best of every group that the limits tell apart."""
        if self._acquisition:
            order = self._acquisition.ranking(points, max(SAMPLE_EXPLORATION))
        else:  # A plain GA's offspring come before the random points, which are in no order.
            success = SuccessPredictor(space_of(self._task.problem), self._task.success)
            is_safe = safe_enough(success.chance(points), success.safe_chance, count)
            order = np.argsort(~is_safe, kind="stable")
        groups = limits(points).groups()[order]
        turn = rank_within(groups, -np.arange(len(order), dtype=float))
        return order[np.sort(np.argsort(turn, kind="stable")[: max(CANDIDATES, 2 * count)])]

    def _new(self, pool: Population) -> Population:
        return pool[new_rows(self._space, pool.points, self._taken)]

    def _by_sample(self, points: Floats) -> Ints:
        """An order in which the jobs of one setting stand together: the first rule's above all."""
        firsts = []
        for rule in self._task.problem.distinct:
            _, first, which = np.unique(
                settings(self._space, rule, points), return_index=True, return_inverse=True
            )
            firsts.append(first[which])
        return np.lexsort([np.arange(len(points)), *firsts[::-1]])
