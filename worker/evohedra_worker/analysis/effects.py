"""How much each variable changes an outcome, in ways that make sense in a mixture.

A label or a component is judged by the results alone: the difference between the means of those
with it and those without, with a conservative Welch interval. An amount is judged by the model: the
mean change of its forecast over the measured points. In a mixture no amount can change alone, so a
component gains while the others shrink in proportion (Cox, A note on polynomial response functions
for mixtures, Biometrika 58, 1971).
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from evohedra_schemas.findings import Effect
from evohedra_schemas.variables import Categorical
from evohedra_worker.arrays import Bools, Floats
from evohedra_worker.space.layout import Space
from evohedra_worker.space.validator import allowed
from evohedra_worker.surrogate.surrogate import Surrogate

MIN_GROUP = 3
"""An effect that rests on fewer points is not shown."""
MAX_POINTS = 200
"""The model's effects are averaged over at most this many points, for speed."""
CHANGES_AT_ONCE = 16
"""They are predicted together, since each prediction calls on the model of every cluster."""
TRADE = 0.1
"""The share of a mixture's total that a component gains at the cost of the rest."""
QUANTILES = (0.1, 0.5, 0.9)
"""A number changes in two steps, or an optimum in the middle would look like no effect."""


class Contrast(NamedTuple):
    """Two groups of the measured points."""

    variable: str
    description: str
    first: Bools
    second: Bools


class Change(NamedTuple):
    """Some measured points, before and after one variable is changed."""

    variable: str
    description: str
    before: Floats
    after: Floats


def effects(
    surrogate: Surrogate, name: str, points: Floats, values: Floats, trusts_model: bool
) -> list[Effect]:
    """On one outcome, in its own units, largest first. `values` are its results at the points."""
    space = surrogate.space
    found = [
        _measured_effect(contrast, values)
        for contrast in _contrasts(space, points)
        if min(contrast.first.sum(), contrast.second.sum()) >= MIN_GROUP
    ]
    if trusts_model:
        changes = itertools.chain(_trades(space, points), _steps(space, points))
        samples = (_allowed_sample(space, change) for change in changes)
        usable = (change for change in samples if len(change.after) >= MIN_GROUP)
        while some := list(itertools.islice(usable, CHANGES_AT_ONCE)):
            found += _modelled_effects(surrogate, name, some)
    return sorted(found, key=lambda effect: -abs(effect.size))


def _measured_effect(contrast: Contrast, values: Floats) -> Effect:
    a = values[contrast.first]
    b = values[contrast.second]
    standard_error = np.sqrt(a.var(ddof=1) / len(a) + b.var(ddof=1) / len(b))
    degrees_of_freedom = min(len(a), len(b)) - 1
    return Effect(
        variable=contrast.variable,
        change=f"{contrast.variable}: {contrast.description}",
        size=float(a.mean() - b.mean()),
        margin=float(stdtrit(degrees_of_freedom, 0.975) * standard_error),
        counts=(len(a), len(b)),
    )


def _allowed_sample(space: Space, change: Change) -> Change:
    """The change of some of the points that it leaves allowed."""
    rows = np.flatnonzero(allowed(space, change.after, as_made=True))
    rows = rows[:: len(rows) // MAX_POINTS + 1]
    return change._replace(before=change.before[rows], after=change.after[rows])


def _modelled_effects(surrogate: Surrogate, name: str, changes: list[Change]) -> list[Effect]:
    before = surrogate.median(np.vstack([change.before for change in changes]), name)
    after = surrogate.median(np.vstack([change.after for change in changes]), name)
    ends = np.cumsum([len(change.after) for change in changes])
    return [
        Effect(
            variable=change.variable,
            change=f"{change.variable}: {change.description}",
            size=float(differences.mean()),
            margin=None,
            counts=(len(differences),),
        )
        for change, differences in zip(changes, np.split(after - before, ends[:-1]), strict=True)
    ]


def _contrasts(space: Space, points: Floats) -> Iterator[Contrast]:
    exists = space.exists(points)
    in_mixture = _in_mixture(space)
    for column, (name, variable) in enumerate(zip(space.names, space.variables, strict=True)):
        there = exists[:, column]
        values = points[:, column]
        if isinstance(variable, Categorical):
            for position in np.unique(values):
                label = variable.values[int(position)]
                has = values == position
                yield Contrast(name, f"{label} against the others", there & has, there & ~has)
        elif in_mixture[column] or space.optional[column]:
            has = values > 0
            yield Contrast(name, "present against absent", there & has, there & ~has)


def _trades(space: Space, points: Floats) -> Iterator[Change]:
    """For each component of a mixture, more of it and less of all the others."""
    for mixture in space.mixtures:
        gain = TRADE * mixture.total
        for column in mixture.columns if gain else ():
            amounts = points[:, column]
            before = points[(amounts > 0) & (amounts <= mixture.totals(points)[:, 0] - gain)]
            after = before.copy()
            rest = mixture.totals(before) - before[:, column, None]
            after[:, mixture.columns] *= 1 - gain / rest
            after[:, column] = before[:, column] + gain
            description = f"{gain:g} more, traded for the rest"
            yield Change(space.names[column], description, before, after)


def _steps(space: Space, points: Floats) -> Iterator[Change]:
    """For each number that can change alone, from one quantile of its values to the next."""
    exists = space.exists(points)
    for column in np.flatnonzero(~_in_mixture(space)):
        there = points[exists[:, column]]
        if isinstance(space.variables[column], Categorical) or not len(there):
            continue
        stops = np.unique(np.quantile(np.unique(there[:, column]), QUANTILES, method="nearest"))
        for low, high in itertools.pairwise(stops):
            before = there.copy()
            before[:, column] = low
            after = there.copy()
            after[:, column] = high
            yield Change(space.names[column], f"from {low:.4g} to {high:.4g}", before, after)


def _in_mixture(space: Space) -> Bools:
    marked = np.zeros(space.size, bool)
    for mixture in space.mixtures:
        marked[mixture.columns] = True
    return marked
