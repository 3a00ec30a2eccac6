"""What the models say of whole regions around a recipe: its window, and a surface through it."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import evohedra_worker as worker
from evohedra.engine.predictor import Predictor
from evohedra_schemas import wording
from evohedra_schemas.base import Point, without_round_off
from evohedra_schemas.errors import ConflictError, InputError
from evohedra_schemas.explain import suggest
from evohedra_schemas.findings import Surface, Window
from evohedra_schemas.variables import Categorical, Mixture
from evohedra_worker import Floats, single_threaded

Stated = Mapping[str, Any]
MAX_CONTEXTS_SAMPLED = 12
"""A surface over more contexts is that of a sample of them."""


@single_threaded()
def window(predictor: Predictor, point: Stated | None, probability: float) -> Window:
    """Around the point, or else anywhere with the labels and components of the best recipe."""
    problem = predictor.observations.problem
    limited = [one for one in problem.searched if (one.min, one.max) != (None, None)]
    if not limited:
        raise InputError("A window needs a limit. Give an objective a min or a max.")
    if not 0.5 <= probability < 1:
        raise InputError(f"The probability is {probability:g}. Give one from 0.5 to below 1.")
    for objective in (one for one in limited if one not in predictor.observations.predictable):
        raise ConflictError(f"It is too early for a window: {objective.name} has no result yet.")
    recipe, context = predictor.recipe(point)
    surrogate = predictor.over(context, wanders=False)
    box = worker.window(surrogate, recipe, probability, around=point is not None)
    if box is None:
        where = "This recipe is not" if point else "No recipe like the best one is"
        raise ConflictError(
            f"There is no window yet. {where} {100 * probability:g} % likely to meet every limit. "
            "Run more experiments, or ask for a lower probability."
        )
    names = [surrogate.space.names[column] for column in box.columns]
    balance = [surrogate.space.names[column] for column in box.balance]
    ends = zip(box.low.tolist(), box.high.tolist(), strict=True)
    fixed = wording.present(problem, predictor.shown(recipe, context))
    return Window(
        probability=probability,
        ranges={
            name: (without_round_off(low), without_round_off(high))
            for name, (low, high) in zip(names, ends, strict=True)
        },
        fixed={name: value for name, value in fixed.items() if name not in (*names, *balance)},
        balance=tuple(balance),
        edges=tuple(predictor.in_hardest_contexts(box.edges, context)),
    )


@single_threaded()
def surface(predictor: Predictor, axes: Sequence[str], point: Stated | None) -> Surface | None:
    """Without `axes`, over what matters most. None if there are no two things to vary."""
    recipe, context = predictor.recipe(point)
    space = predictor.observations.space
    columns = _named(space, recipe, axes) if axes else _most_telling(predictor, recipe, context)
    if len(columns) < 2:
        return None
    grid = worker.grid(space, recipe, columns)
    if space.is_context[columns].any():
        surrogate, context = predictor.surrogate, predictor.context_of(recipe)
    else:
        surrogate = predictor.over(context, wanders=False, most=MAX_CONTEXTS_SAMPLED)
    medians = np.full((len(grid.points), len(surrogate.outcomes)), np.nan)
    medians[grid.is_shown] = surrogate.rough_forecast(grid.points[grid.is_shown]).median
    by_name = dict(
        zip(surrogate.outcomes, medians.T.reshape(-1, len(grid.y), len(grid.x)), strict=True)
    )
    names = [space.names[column] for column in columns]

    def ticks(column: int, values: Floats) -> tuple[float | str, ...]:
        if isinstance(variable := space.variables[column], Categorical):
            return tuple(variable.values[int(value)] for value in values)
        return tuple(values.tolist())

    return Surface(
        axes=tuple(names),
        x=ticks(columns[0], grid.x),
        y=ticks(columns[1], grid.y),
        recipe=predictor.shown(recipe, context),
        medians={
            one.name: tuple(
                tuple(None if np.isnan(value) else one.within_range(value) for value in row)
                for row in by_name[one.name].tolist()
            )
            for one in predictor.observations.predictable
            if one.is_wanted
        },
    )


def _named(space: worker.Space, recipe: Floats, axes: Sequence[str]) -> list[int]:
    """A mixture stands for its three largest components."""
    mixtures = {one.name: one for one in space.variables if isinstance(one, Mixture)}
    for name in (one for one in axes if one not in space.column and one not in mixtures):
        hint = suggest(name, [*space.names, *mixtures])
        raise InputError(f"{name!r} is not a variable or component.{hint}")
    columns = [space.column[name] for name in dict.fromkeys(axes) if name in space.column]
    if len(axes) == 1 and axes[0] in mixtures:
        columns = _largest_three(space, recipe, mixtures[axes[0]])
    elif len(columns) < len(axes):
        columns = []
    is_triangle = len(columns) == 3 and len({space.variables[j].name for j in columns}) == 1
    if not (is_triangle or len(columns) == len(axes) == 2):
        raise InputError("A contour needs two variables, or three components of one mixture.")
    if is_triangle and not recipe[columns].any():
        raise InputError("The recipe has none of those three components.")
    return columns


def _largest_three(space: worker.Space, recipe: Floats, mixture: Mixture) -> list[int]:
    columns = [space.column[name] for name in mixture.components]
    return sorted(sorted(columns, key=lambda j: (-recipe[j], -space.high[j]))[:3])


def _most_telling(predictor: Predictor, recipe: Floats, context: Point) -> list[int]:
    """The two whose own ranges move the first goal most. Numbers come before labels."""
    surrogate = predictor.over(context, wanders=False, most=MAX_CONTEXTS_SAMPLED)
    space = surrogate.space
    can_vary = space.exists(recipe[None])[0] & (space.high > space.low)
    is_absent = [isinstance(one, Mixture) for one in space.variables] & (recipe == 0)
    columns = np.flatnonzero(can_vary & ~(space.is_context | space.is_measured | is_absent))
    moved = np.tile(recipe, (len(columns), 2, 1))
    moved[np.arange(len(columns)), :, columns] = np.c_[space.low, space.high][columns]
    goal = surrogate.outcomes.index(surrogate.problem.goals[0].name)
    means = surrogate.moments(np.vstack([recipe, *moved]))[0][:, goal]
    changes = abs(means[1:] - means[0]).reshape(-1, 2).max(1)
    is_label = [isinstance(space.variables[column], Categorical) for column in columns]
    ranked: list[int] = columns[np.lexsort((-changes, is_label))].tolist()
    for first in ranked[:1]:
        mixture = space.variables[first]
        if isinstance(mixture, Mixture) and len(mixture.components) > 2:
            return _largest_three(space, recipe, mixture)
    # Two components that make up their mixture are one and the same axis.
    others = (
        j
        for j in [*ranked[1:], *np.flatnonzero(space.is_context).tolist()]
        if space.variables[j] != space.variables[ranked[0]]
    )
    return sorted([*ranked[:1], *itertools.islice(others, len(ranked[:1]))])
