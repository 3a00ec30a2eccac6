"""Turns the models' forecasts into the predictions that are stored and shown."""

from collections.abc import Sequence

import numpy as np

from evohedra_schemas.findings import Prediction
from evohedra_schemas.objectives import Objective
from evohedra_worker import Floats, Forecasts, Observations, chance_between

Predictions = dict[str, Prediction]
"""For one point, by the objective's name."""


def predictions(
    observations: Observations, forecasts: Sequence[Floats] | Floats
) -> list[Predictions]:
    """From (median, std, low, high), each by point by outcome."""
    points: list[Predictions] = [{} for _ in forecasts[0]]
    for objective in observations.predictable:
        column = observations.names.index(objective.name)
        parts = [part[:, column].tolist() for part in forecasts]
        for point, *forecast in zip(points, *parts, strict=True):
            point[objective.name] = _within_range(objective, *forecast)
    return points


def _within_range(
    objective: Objective, median: float, std: float, low: float, high: float
) -> Prediction:
    mean = objective.within_range(median)
    # The ends move with the mean, or an interval past the range would shrink to a point.
    least, greatest = (objective.within_range(end + mean - median) for end in (low, high))
    share = (greatest - least) / (high - low) if high > low else 1
    levels = (
        _chances(objective.levels, Forecasts(*np.array([[median], [std], [low], [high]])))
        if objective.levels
        else {}
    )
    return Prediction(mean=mean, std=share * std, low=least, high=greatest, levels=levels)


def _chances(levels: Sequence[str], forecast: Forecasts) -> dict[str, float]:
    borders = np.r_[-np.inf, np.arange(len(levels) - 1) + 0.5, np.inf]
    chances = chance_between(forecast, borders[:-1], borders[1:])
    return dict(zip(levels, chances.round(4).tolist(), strict=True))
