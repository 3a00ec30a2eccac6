"""Brings stored models and batches that name no outcomes into today's form, as they are read.

In such a record, outcomes go by their position, and those of a minimised goal are negated. After
the objectives there may be one more, for whether a recipe can be made, which nothing uses. The
store keeps the record as it was written.
"""

import numpy as np

from evohedra_schemas.direction import utility
from evohedra_schemas.messages import Batch, Fitted, Trained, outcome_names
from evohedra_schemas.objectives import Objective
from evohedra_schemas.problem import Problem
from evohedra_worker import pack, unpack


def trained(problem: Problem, stored: Trained) -> Trained:
    if stored.model.fitted[0].outcome is not None:
        return stored
    objectives = problem.objectives
    fitted = tuple(map(_fitted, objectives, stored.model.fitted))
    model = stored.model.model_copy(update={"fitted": fitted})
    return stored.model_copy(update={"model": model, "scores": stored.scores[: len(objectives)]})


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


def _fitted(objective: Objective, stored: Fitted) -> Fitted:
    # A model of the negated values is a model of the values themselves, with a mirrored warp.
    offset = utility(objective, stored.warp.offset)
    scale = utility(objective, stored.warp.scale)
    warp = stored.warp.model_copy(update={"offset": offset, "scale": scale})
    state = dict(stored.state)
    if stored.architecture.family == "gp":
        # It took every variable with several inputs for a category, and so did not store which.
        source = unpack(state["source"]).astype(np.int64)
        state["labels"] = pack((np.bincount(source)[source] > 1).astype(float))
    return stored.model_copy(update={"outcome": objective.name, "warp": warp, "state": state})
