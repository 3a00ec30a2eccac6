"""Effects that make sense in a mixture, where no amount can change alone."""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy.special import stdtrit

from evohedra.analysis.predictor import Predictor
from evohedra_schemas.direction import utility
from evohedra_schemas.findings import Effect
from evohedra_schemas.variables import Categorical
from evohedra_worker import Bools, Floats, Space, allowed

MIN_GROUP = 3
MAX_POINTS = 200
TRADE = 0.1
"""The share of a mixture's total that a component gains at the cost of the rest."""


def effects(
    predictor: Predictor, objective: int, points: Floats, values: Floats, trusted: bool
) -> list[Effect]:
    """Largest first. Those that need a model are left out unless it is `trusted`."""
    space, goal = predictor.inputs.space, predictor.inputs.problem.objectives[objective]
    found = [
        _contrast(name, change, values[a], values[b])
        for name, change, a, b in _groups(space, points)
        if min(a.sum(), b.sum()) >= MIN_GROUP
    ]
    for name, change, before, after in _changes(space, points) if trusted else ():
        rows = np.flatnonzero(allowed(space, after, as_made=True))
        if len(rows := rows[:: len(rows) // MAX_POINTS + 1]) >= MIN_GROUP:
            old, new = (
                predictor.surrogate.forecast(side[rows])[0, :, objective]
                for side in (before, after)
            )
            found.append(
                Effect(
                    variable=name,
                    change=f"{name}: {change}",
                    size=utility(goal, float((new - old).mean())),
                    margin=None,
                    counts=(len(rows),),
                )
            )
    return sorted(found, key=lambda effect: -abs(effect.size))


def _groups(space: Space, points: Floats) -> Iterator[tuple[str, str, Bools, Bools]]:
    """Each: a variable, what is compared, and the rows on the two sides."""
    exists, parts = (
        space.exists(points),
        {column for blend in space.mixtures for column in blend.columns.tolist()},
    )
    for column, (name, variable) in enumerate(zip(space.names, space.variables, strict=True)):
        there, values = exists[:, column], points[:, column]
        if isinstance(variable, Categorical):
            for position, label in enumerate(variable.values):
                yield (
                    name,
                    f"{label} against the others",
                    there & (values == position),
                    there & (values != position),
                )
        elif column in parts or space.optional[column]:
            yield name, "present against absent", there & (values > 0), there & (values <= 0)


def _contrast(name: str, change: str, a: Floats, b: Floats) -> Effect:
    error = np.sqrt(a.var(ddof=1) / len(a) + b.var(ddof=1) / len(b))
    margin = float(stdtrit(min(len(a), len(b)) - 1, 0.975) * error)
    return Effect(
        variable=name,
        change=f"{name}: {change}",
        size=float(a.mean() - b.mean()),
        margin=margin,
        counts=(len(a), len(b)),
    )


def _changes(space: Space, points: Floats) -> Iterator[tuple[str, str, Floats, Floats]]:
    """Each: a variable, its change, and the points before and after it."""
    alone = np.array([not isinstance(variable, Categorical) for variable in space.variables])
    for blend in space.mixtures:
        alone[blend.columns] = False
        for column in blend.columns:
            gain = TRADE * blend.total
            before = points[(points[:, column] > 0) & (points[:, column] <= blend.total - gain)]
            after = before.copy()
            after[:, blend.columns] *= 1 - gain / (blend.total - before[:, column, None])
            after[:, column] = before[:, column] + gain
            yield space.names[column], f"{gain:g} more, traded for the rest", before, after
    for column in np.flatnonzero(alone):
        there = points[space.exists(points)[:, column]]
        # In two halves, or an optimum in the middle would look like no effect.
        values = np.unique(there[:, column])
        marks = (
            np.unique(np.quantile(values, [0.1, 0.5, 0.9], method="nearest"))
            if len(values)
            else values
        )
        for low, high in itertools.pairwise(marks):
            before, after = there.copy(), there.copy()
            before[:, column], after[:, column] = low, high
            yield space.names[column], f"from {low:.4g} to {high:.4g}", before, after
