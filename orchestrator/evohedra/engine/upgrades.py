"""Brings a stored batch that names no outcomes into today's form, as it is read.

In such a record, outcomes go by their position, and those of a minimised goal are negated. After
the objectives there may be one more, for whether a recipe can be made, which nothing uses. The
store keeps the record as it was written.
"""

import numpy as np

from evohedra_schemas.direction import utility
from evohedra_schemas.messages import Batch, outcome_names
from evohedra_schemas.problem import Problem
from evohedra_worker import pack, unpack


def batch(problem: Problem, stored: Batch) -> Batch:
    if stored.outcomes is not None or stored.forecasts is None:
        return stored
    old = unpack(stored.forecasts)
    columns = []
    for column, objective in enumerate(problem.objectives):
        median, std, *ends = old[:, :, column]
        low, high = np.sort(utility(objective, np.array(ends)), axis=0)
        columns.append([utility(objective, median), std, low, high])
    forecasts = pack(np.stack(columns, -1))
    return stored.model_copy(update={"forecasts": forecasts, "outcomes": outcome_names(problem)})
