"""Turns points into the inputs of a model."""

import numpy as np

from evohedra_schemas.variables import Categorical, Mixture
from evohedra_worker.arrays import Bools, Floats, Ints
from evohedra_worker.models.base import Table
from evohedra_worker.space.layout import Space


def features(space: Space, points: Floats) -> Floats:
    """Amounts from 0 to 1, and a column for each label of a category."""
    unit, exists = space.to_unit(points), space.exists(points)
    parts = []
    for column, variable in enumerate(space.variables):
        if isinstance(variable, Categorical):
            labels = (points[:, column, None] == space.levels[column]) & exists[:, column, None]
            # Two labels are then as far apart as the two ends of a range.
            parts.append(labels / np.sqrt(2))
        elif space.switched[column] or (isinstance(variable, Mixture) and variable.active):
            # The first few per cent of a component tend to matter more than the last.
            parts.append(np.sqrt(unit[:, column, None].clip(min=0)))
        else:
            parts.append(np.where(exists[:, column], unit[:, column], 0.5)[:, None])
    return np.hstack(parts)


def sources(space: Space) -> Ints:
    """For each input, the column of the point that it comes from."""
    widths = [len(v.values) if isinstance(v, Categorical) else 1 for v in space.variables]
    return np.arange(space.size).repeat(widths)


def table(space: Space, points: Floats, values: Floats, columns: Bools | None = None) -> Table:
    """What a model learns from: the inputs of all the point's columns, or of those marked."""
    source = sources(space)
    inputs = np.flatnonzero(np.ones(len(source)) if columns is None else columns[source])
    optional = space.switched[source[inputs]]
    return Table(features(space, points)[:, inputs], values, source[inputs], inputs, optional)
