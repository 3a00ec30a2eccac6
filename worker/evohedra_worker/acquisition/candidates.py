"""The points that a batch is picked from: the offspring, made to suit the rules about batches.

Random points join them, since a GA gathers on peaks and the first generation has none at all. The
offspring know nothing of `distinct` and `stock` rules, so:

- For each `distinct` rule, the settings are those of the points that would be picked if each needed
  a setting of its own. The pool then pairs those settings with the other variables of many points.
  So a sample is chosen for its best conditions, and its conditions are chosen with all the others.
- Where a stock may run short, the pool also gets points that use no more than a job's share of it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evohedra_schemas.base import Point
from evohedra_schemas.constraints import Distinct, Formula
from evohedra_schemas.messages import SelectTask
from evohedra_worker.acquisition.batch import Budget, Fidelity
from evohedra_worker.acquisition.selector import LimitsFactory, Selector
from evohedra_worker.acquisition.shortlist import MAX_SHORTLIST
from evohedra_worker.arrays import Floats, Ints, Rng, unpack
from evohedra_worker.genetic.amounts import nearest_allowed
from evohedra_worker.genetic.population import Population
from evohedra_worker.genetic.signatures import fill_conditional
from evohedra_worker.space.batch_rules import (
    BatchLimits,
    fits,
    setting_columns,
    settings,
    stock_uses,
)
from evohedra_worker.space.keys import keys, new_rows
from evohedra_worker.space.layout import Space
from evohedra_worker.space.sampling import sample
from evohedra_worker.space.sharing import with_shared_values
from evohedra_worker.space.unused import find_new, sample_new

RANDOM_POINTS = 400
RANDOM_POINTS_PER_JOB = 20
"""Enough for an even batch, where no descriptor, failure or limit narrows the choice."""
PAIRINGS = 3000
PAIRINGS_PER_JOB = 6
"""How many pairings of a setting with other variables are tried: the greater of the two."""
REPAIRS = 8
"""The most points at a time that a MILP mends when rounding breaks a rule, since that is slow."""
STOCK_PACE = 2
"""A batch may use this multiple of its share of a campaign's stock. With no budget to go by, it is
half of what is left."""


class Jobs(NamedTuple):
    population: Population
    fidelities: list[Fidelity]


class CandidatePool:
    """For `count` jobs of some fidelities, with these values shared."""

    def __init__(
        self,
        task: SelectTask,
        selector: Selector,
        shared: Point,
        count: int,
        fidelities: list[Fidelity],
        rng: Rng,
    ) -> None:
        self._task = task
        self._selector = selector
        self._shared = shared
        self._count = count
        self._fidelities = fidelities
        self._rng = rng
        self._space = with_shared_values(task.problem, shared)
        self._taken = unpack(task.taken)
        self._stocks = task.problem.stocks
        self._distinct = task.problem.distinct
        if cheaper := fidelities[-1]:  # Cheaper jobs are free of the rules.
            self._taken = np.r_[self._taken, unpack(task.cheaper[cheaper].taken)]
            self._stocks, self._distinct = [], []
        rules = enumerate(map(task.problem.sample_of, self._stocks))
        self._per_setting = {column: rule for column, rule in rules if rule}
        no_points = np.empty((0, self._space.size))
        self._on_plate = unpack(task.neighbours) if task.neighbours else no_points

    def batch(self, offspring: Population) -> Jobs:
        """It keeps some of the stock for later batches, unless it cannot be filled that way."""
        left = np.array(self._task.stock_left[: len(self._stocks)]).clip(min=0)
        jobs_left = self._task.jobs_left
        share = min(STOCK_PACE * self._count / jobs_left, 1) if jobs_left else 1 / STOCK_PACE
        paced = left * [share if stock.per == "campaign" else 1 for stock in self._stocks]
        chosen, fidelities = self._batch_within(offspring, paced)
        # With fidelities, their costs may leave a batch short, whatever the stock.
        needed = 1 if self._task.problem.fidelities else self._count
        if len(chosen) < needed and (paced < left).any():
            chosen, fidelities = self._batch_within(offspring, left)
        order = self._by_setting(chosen.points)
        return Jobs(chosen[order], [fidelities[row] for row in order])

    def _batch_within(self, offspring: Population, left: Floats) -> Jobs:
        pool = unpaired = self._within_stock(self._with_random_points(offspring), left)
        plate_size = self._count + len(self._on_plate)
        rules = [(rule, math.ceil(plate_size / rule.max)) for rule in self._distinct]
        for number, (rule, jobs_each) in enumerate(rules):
            if len(pool) and jobs_each > 1:
                uses = [
                    1 if self._per_setting.get(j) == rule else jobs_each for j in range(len(left))
                ]
                pool = self._paired(pool, rule, rules[:number], left / uses)
        if rules and len(self._fidelities) > 1:
            pool = self._with_new(pool, unpaired)
        limits = self._limits(self._count, rules, left)
        budget = self._selector.budget(self._fidelities)
        rows, fidelities = self._selector.pick(pool.points, self._count, limits, budget)
        return Jobs(pool[rows], fidelities)

    def _with_random_points(self, offspring: Population) -> Population:
        """The offspring, and random points unless the batch is to be of the offspring alone."""
        count = self._count
        needs_variety = self._selector.strategy == "joint" or bool(self._distinct)
        if len(offspring) >= 2 * count and needs_variety:
            drawn = sample(self._space, RANDOM_POINTS, self._rng, REPAIRS)
            return self._with_new(offspring, Population.without_parents(drawn))
        if len(offspring) >= count and not self._distinct:
            return offspring
        drawn = sample_new(self._space, self._random_point_count(), self._taken, self._rng)
        pool = self._with_new(offspring, Population.without_parents(drawn))
        if len(pool) < 2 * count:
            last = find_new(self._space, 2 * count, self._taken, self._rng)
            pool = self._with_new(pool, Population.without_parents(last))
        return pool

    def _random_point_count(self) -> int:
        """For a batch that has too few offspring to be picked from."""
        space, task = self._space, self._task
        if space.descriptors or space.listed.all() or task.success or task.surrogate:
            size = MAX_SHORTLIST
        else:
            size = min(RANDOM_POINTS_PER_JOB * self._count, MAX_SHORTLIST)
        if self._distinct or self._stocks:
            size = max(size, RANDOM_POINTS)
        return max(size, 2 * self._count)

    def _within_stock(self, pool: Population, left: Floats) -> Population:
        """The points that the stocks are enough for, with some that need only their share."""
        for share in (1 / self._count, 1):
            uses = stock_uses(self._space, self._stocks, pool.points)
            needs_more = ~fits(uses, left * share, self._stocks)
            if needs_more.any():
                space = space_within_stock(self._task, self._shared, left * share)
                costly = pool[needs_more][:RANDOM_POINTS]
                points, is_allowed = nearest_allowed(space, costly.points, REPAIRS)
                drawn = sample(space, max(RANDOM_POINTS, 2 * self._count), self._rng, REPAIRS)
                moved = Population(points, costly.fitness, costly.parents)[is_allowed]
                pool = self._with_new(pool, moved, Population.without_parents(drawn))
                if len(drawn):
                    break
        return pool[fits(stock_uses(self._space, self._stocks, pool.points), left, self._stocks)]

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
        count = min(max(free, 0), self._count)
        limits = self._limits(count, [(rule, 1), *settled], left)
        firsts = pool[self._selector.pick(pool.points, count, limits, Budget.unlimited())[0]]
        samples = Population.join([firsts, Population.without_parents(self._on_plate)])
        if not len(samples):
            return pool

        size = max(PAIRINGS, PAIRINGS_PER_JOB * self._count)
        of_samples = samples[np.arange(size) % len(samples)]
        conditions = pool.points[self._rng.integers(len(pool), size=size)]
        columns = setting_columns(space, rule)
        crosses = np.where(columns, of_samples.points, conditions)
        _, crosses = fill_conditional(space, conditions, crosses, self._rng)
        crosses = np.where(columns, of_samples.points, crosses)
        points, is_allowed = nearest_allowed(space, crosses, 0)
        is_same = settings(space, rule, points) == settings(space, rule, of_samples.points)
        pairings = Population(points, of_samples.fitness, of_samples.parents)[is_allowed & is_same]
        paired = self._with_new(firsts, pairings)
        # Where the settings have too few conditions left, others must be there to choose from.
        return paired if len(paired) >= self._count else self._with_new(paired, pool)

    def _limits(
        self, count: int, rules: Sequence[tuple[Distinct, int]], left: Floats
    ) -> LimitsFactory:
        return lambda points: BatchLimits(
            self._space, points, count, rules, self._on_plate, self._stocks, left, self._per_setting
        )

    def _with_new(self, pool: Population, *others: Population) -> Population:
        """The pool, and those of the other points that are neither in it nor taken."""
        more = Population.join(others)
        taken = np.r_[self._taken, keys(self._space, pool.points)]
        return Population.join([pool, more[new_rows(self._space, more.points, taken)]])

    def _by_setting(self, points: Floats) -> Ints:
        """An order in which the jobs of one setting stand together. The first rule sorts first."""
        firsts = []
        for rule in self._distinct:
            _, first, which = np.unique(
                settings(self._space, rule, points), return_index=True, return_inverse=True
            )
            firsts.append(first[which])
        return np.lexsort([np.arange(len(points)), *firsts[::-1]])


def space_within_stock(task: SelectTask, shared: Point, left: Floats) -> Space:
    """The points that use at most this much of each stock."""
    rules = [
        Formula(formula=stock.formula, max=most, when=stock.when)
        for stock, most in zip(task.problem.stocks, left.tolist(), strict=True)
    ]
    return with_shared_values(task.problem, shared, rules)
