"""Turns points into the inputs of a model."""

import functools

import numpy as np

from evohedra_schemas.variables import Categorical, Mixture
from evohedra_worker.arrays import Bools, Floats, Ints
from evohedra_worker.models.base import Input, TrainingSet
from evohedra_worker.space.layout import Space

_FAR = 100
"""A mistyped dose may be far out of range, and must not overflow a model."""


def features(space: Space, points: Floats) -> Floats:
    """Amounts from 0 to 1, and a column for each label of a category."""
    unit, exists = space.to_unit(points).clip(-_FAR, _FAR), space.exists(points)
    parts = []
    for column, variable in enumerate(space.variables):
        if isinstance(variable, Categorical):
            labels = (points[:, column, None] == space.levels[column]) & exists[:, column, None]
            # Two labels are then as far apart as the two ends of a range.
            parts.append(labels / np.sqrt(2))
        elif _rooted(space, column):
            parts.append(np.sqrt(unit[:, column, None].clip(min=0)))
        else:
            parts.append(np.where(exists[:, column], unit[:, column], 0.5)[:, None])
    return np.hstack(parts)


def sources(space: Space) -> Ints:
    """For each input, the column of the point that it comes from."""
    widths = [len(v.values) if isinstance(v, Categorical) else 1 for v in space.variables]
    return np.arange(space.size).repeat(widths)


def training_set(
    space: Space, points: Floats, values: Floats, columns: Bools | None = None
) -> TrainingSet:
    """What a model learns from: the inputs of all the point's columns, or of those marked."""
    source = sources(space)
    inputs = np.flatnonzero(np.ones(len(source)) if columns is None else columns[source])
    optional = space.optional[source[inputs]]
    return TrainingSet(features(space, points)[:, inputs], values, source[inputs], inputs, optional)


def named(space: Space) -> list[Input]:
    """The inputs in the user's words, each with the way back to the user's units."""

    def in_units(column: int, value: float) -> float:
        unit = np.zeros((1, space.size))
        unit[0, column] = value**2 if _rooted(space, column) else value
        return float(space.from_unit(unit)[0, column])

    return [
        Input(name, label, functools.partial(in_units, column))
        for column, (name, variable) in enumerate(zip(space.names, space.variables, strict=True))
        for label in (variable.values if isinstance(variable, Categorical) else [None])
    ]


def _rooted(space: Space, column: int) -> bool:
    """Where a component can be absent, its first few per cent tend to matter more than its last."""
    variable = space.variables[column]
    return bool(space.optional[column] or (isinstance(variable, Mixture) and variable.active))
