"""Turns the models' forecasts into the calibrated predictions that are stored and shown."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from typing import Self

from evohedra.engine.calibration import Calibration
from evohedra.state.repository import Repository
from evohedra_schemas.findings import Prediction
from evohedra_schemas.records import Individual
from evohedra_worker import Floats, Observations

Predictions = dict[str, Prediction]
"""For one point, by the objective's name."""

BRED = ("suggested", "model-only")
"""The states of the individuals that may have predictions."""
ENOUGH_RESULTS = 200
"""The earlier predictions are read, latest first, until each objective has this many results."""


class Calibrator:
    """Learns from results and their earlier predictions. An objective with no result gets none.

    Forecasts are (median, std, low, high), each by point by outcome.
    """

    @classmethod
    def of(cls, repository: Repository, observations: Observations) -> Self:
        """Reads only the latest predictions, however many the campaign has made."""
        generations = repository.generations(repository.campaign().generation)
        unread = [generation.generation for generation in generations if generation.models]
        values_of = {result.individual: result.values for result in observations.results}
        individuals: dict[str, Individual] = {}
        counts = Counter[str]()
        while unread and min(counts[name] for name in observations.names) < ENOUGH_RESULTS:
            for individual in _predicted_in(repository, unread.pop()):
                individuals[individual.id] = individual
                counts.update(values_of.get(individual.id, {}).keys())
        return cls(observations, individuals, older=set(unread))

    def __init__(
        self,
        observations: Observations,
        individuals: Mapping[str, Individual],
        older: Set[int] = frozenset(),
    ) -> None:
        results = observations.results
        self._names = observations.names
        self._calibrations = {
            objective.name: Calibration(objective, results, individuals, older)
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


def _predicted_in(repository: Repository, generation: int) -> list[Individual]:
    """The individuals that an emitted generation bred. They never change, and are read once."""
    known: dict[int, list[Individual]] = repository.derived.setdefault("bred individuals", {})
    if generation not in known:
        known[generation] = repository.find(Individual, states=BRED, generation=generation)
    return known[generation]
