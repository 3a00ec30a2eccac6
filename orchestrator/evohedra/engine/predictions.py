"""Turns the models' forecasts of merits into the predictions that are stored and shown."""

from evohedra.engine.calibration import Calibration
from evohedra.engine.inputs import GenerationInputs
from evohedra_schemas.direction import utility
from evohedra_schemas.findings import Prediction
from evohedra_schemas.records import Individual
from evohedra_worker import Floats

Predictions = dict[str, Prediction]
"""For one point, by the objective's name."""


class Calibrator:
    """Learns from a generation's frozen results. An objective with none gets no prediction."""

    def __init__(self, inputs: GenerationInputs) -> None:
        individuals = inputs.repository.unchanging(Individual)
        self._objectives = inputs.problem.objectives
        self._calibrations = {
            objective.name: Calibration(objective, inputs.results, individuals)
            for objective in self._objectives
            if any(objective.name in result.values for result in inputs.results)
        }

    def reported(self, forecasts: Floats) -> list[Predictions]:
        """Forecasts are (value, std, low, high) by point by outcome."""
        return [self.scaled(one) for one in self.unscaled(forecasts)]

    def unscaled(self, forecasts: Floats) -> list[Predictions]:
        """The same before the conformal factor."""
        points: list[Predictions] = [{} for _ in range(forecasts.shape[1])]
        for column, objective in enumerate(self._objectives):
            if calibration := self._calibrations.get(objective.name):
                rows = utility(objective, forecasts[:, :, column].T).tolist()
                for point, (mean, _, *ends) in zip(points, rows, strict=True):
                    point[objective.name] = calibration.unscaled(mean, min(ends), max(ends))
        return points

    def scaled(self, unscaled: Predictions) -> Predictions:
        return {name: self._calibrations[name].scaled(one) for name, one in unscaled.items()}
