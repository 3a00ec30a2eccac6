"""Turns the models' forecasts into the calibrated predictions that are stored and shown."""

from collections.abc import Mapping, Sequence

from evohedra.engine.calibration import Calibration
from evohedra_schemas.findings import Prediction
from evohedra_schemas.records import Individual
from evohedra_worker import Floats, Observations

Predictions = dict[str, Prediction]
"""For one point, by the objective's name."""


class Calibrator:
    """Learns from results and their earlier predictions. An objective with no result gets none.

    Forecasts are (median, std, low, high), each by point by outcome.
    """

    def __init__(self, observations: Observations, individuals: Mapping[str, Individual]) -> None:
        results = observations.results
        self._names = observations.names
        self._calibrations = {
            objective.name: Calibration(objective, results, individuals)
            for objective in observations.problem.searched
            if any(objective.name in result.values for result in results)
        }

    def reported(self, forecasts: Sequence[Floats] | Floats) -> list[Predictions]:
        return [self.scaled(one) for one in self.unscaled(forecasts)]

    def unscaled(self, forecasts: Sequence[Floats] | Floats) -> list[Predictions]:
        """The predictions before their conformal factor."""
        median, _, low, high = forecasts
        points: list[Predictions] = [{} for _ in median]
        for name, calibration in self._calibrations.items():
            column = self._names.index(name)
            columns = [part[:, column].tolist() for part in (median, low, high)]
            for point, *forecast in zip(points, *columns, strict=True):
                point[name] = calibration.unscaled(*forecast)
        return points

    def scaled(self, unscaled: Predictions) -> Predictions:
        return {name: self._calibrations[name].scaled(one) for name, one in unscaled.items()}
