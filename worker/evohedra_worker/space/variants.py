"""The ways in which one recipe is used: in every context, and anywhere within its tolerances.

Shapes: m points, d columns, c contexts and v variants. A context is one combination of the values
of all the variables that have that role.
"""

import functools
import itertools
import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from evohedra_schemas.errors import InputError
from evohedra_schemas.problem import Problem
from evohedra_worker.arrays import Bools, Floats
from evohedra_worker.space import listed
from evohedra_worker.space.compilation import TINY
from evohedra_worker.space.layout import Space, space_of
from evohedra_worker.space.rules import holds
from evohedra_worker.space.validator import check_rules

MAX_CONTEXTS = 500


@functools.lru_cache(maxsize=8)
def contexts_of(space: Space) -> Floats:
    """(c, d), with 0 in the other columns: those that the list and their own rules allow."""
    rows = np.zeros((1, space.size))
    if (in_list := space.is_context & space.listed).any():
        rows = np.unique(listed.listed_rows(space) * in_list, axis=0)
        rows = rows[~((rows < 0) & np.isin(np.arange(space.size), list(space.positions))).any(1)]
    columns = np.flatnonzero(space.is_context & ~space.listed)
    levels = [space.levels[column] for column in columns.tolist()]
    if (count := len(rows) * math.prod(map(len, levels))) > 2 * MAX_CONTEXTS:
        raise _too_many(count)
    combinations = np.array(list(itertools.product(*levels)))
    rows = rows.repeat(len(combinations), axis=0)
    rows[:, columns] = np.tile(combinations, (len(rows) // len(combinations), 1))
    for rule in space.count_rules:
        is_of_contexts = all(space.is_context[column] for column, _ in rule.when)
        if rule.when and is_of_contexts and not rule.weights.any():
            rows = rows[~holds(rule.when, rows, np.ones(rows.shape, bool))]
    return rows


def require_contexts(space: Space) -> None:
    count = len(contexts_of(space))
    if count > MAX_CONTEXTS:
        raise _too_many(count)
    if count < 2 and space.is_context.any():
        names = " and ".join(itertools.compress(space.names, space.is_context))
        raise InputError(
            f"{names}: a context needs two or more values, and the rules leave only one. Add "
            "another, or remove its role."
        )


def _too_many(count: int) -> InputError:
    return InputError(
        f"There are {count:,} combinations of contexts, and the limit is {MAX_CONTEXTS}. List "
        "fewer: the others can be predicted from their descriptors."
    )


@dataclass(frozen=True)
class Variants:
    """A context and a deviation for each variant, in an order whose start is a fair sample."""

    space: Space
    contexts: Floats
    """(v, d)."""
    shifts: Floats
    shares: Floats
    """(v, d). How far each amount has wandered: by so much, and by this share of itself."""

    @classmethod
    def of(
        cls, problem: Problem, draws: int, seed: int = 0, contexts: Floats | None = None
    ) -> Self:
        """Every context, and with tolerances at least `draws` variants. With 0, nothing wanders."""
        space = space_of(problem)
        rng = np.random.default_rng(seed)
        contexts = rng.permutation(contexts_of(space) if contexts is None else contexts)
        if not (problem.tolerances and draws):
            return cls(space, contexts, *np.zeros((2, *contexts.shape)))
        # Opposite pairs in one context cancel the slope, which would else pass for a gain.
        pairs = len(contexts) * math.ceil(draws / 2 / len(contexts))
        sizes = np.linspace(-1, 1, 2 * pairs)[pairs:, None].repeat(space.size, axis=1)
        half = rng.permuted(sizes, axis=0) * rng.choice([-1, 1], sizes.shape)
        units = np.stack([half, -half], axis=1).reshape(-1, space.size)
        amounts, shares = np.zeros((2, space.size))
        for name, tolerance in problem.tolerances.items():
            if isinstance(tolerance, str):
                shares[space.column[name]] = float(tolerance.removesuffix("%")) / 100
            else:
                amounts[space.column[name]] = tolerance
        in_turn = contexts[np.arange(2 * pairs) // 2 % len(contexts)]
        return cls(space, in_turn, units * amounts, units * shares)

    def __len__(self) -> int:
        return len(self.contexts)

    def first(self, count: int) -> Self:
        return type(self)(
            self.space, *(one[:count] for one in (self.contexts, self.shifts, self.shares))
        )

    def around(self, points: Floats) -> Floats:
        """(m, v, d). What is absent stays so, and an amount may wander past its bounds."""
        space = self.space
        is_there = space.exists(points) & ~(space.optional & (points == 0))
        for mixture in space.mixtures:
            is_there[:, mixture.columns] &= points[:, mixture.columns] > 0
        moves = (self.shifts + self.shares * points[:, None]) * is_there[:, None]
        least = np.where(space.log, space.low / 2, np.where(space.low >= 0, 0, -np.inf))
        moved = np.where(moves, np.maximum(points[:, None] + moves, least), points[:, None])
        moved = np.where(space.is_context, self.contexts, moved).reshape(-1, space.size)
        for mixture in space.mixtures if moves.any() else ():
            amounts = moved[:, mixture.columns]
            sums = amounts.sum(1, keepdims=True).clip(TINY)
            moved[:, mixture.columns] = amounts / sums * mixture.totals(moved)
        return np.asarray(moved.reshape(len(points), len(self), space.size))


def in_contexts(space: Space, points: Floats, contexts: Floats) -> Floats:
    """(m c, d): each point in each of the contexts (c, d)."""
    return np.where(space.is_context, contexts, points[:, None]).reshape(-1, space.size)


def serves_all(space: Space, points: Floats, contexts: Floats) -> Bools:
    """(m,). Whether no rule forbids a point in some of the contexts and allows it in others.

    A gap in a list of points does not count, since that only says what can be tested.
    """
    rules = [*space.count_rules, *space.linear_rules]
    conditions = [rule.when for rule in rules] + [rule.when for rule in space.formula_rules]
    named = [column for condition in conditions for column, _ in condition]
    is_weighed = space.in_formulas | np.any([rule.weights for rule in rules], axis=0)
    serves = np.ones(len(points), bool)
    if space.is_context[named].any() or (space.is_context & is_weighed).any():
        for label, obeyed in check_rules(space, in_contexts(space, points, contexts)):
            by_context = obeyed.reshape(len(points), len(contexts))
            serves &= by_context.all(1) | ~by_context.any(1) | (label == listed.RULE)
    return serves
