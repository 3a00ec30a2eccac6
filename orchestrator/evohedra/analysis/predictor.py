"""Predictions from models that know every result so far, also those that no generation has seen."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from evohedra.engine import emission
from evohedra.engine.driver import crashed_jobs
from evohedra.engine.inputs import GenerationInputs
from evohedra.engine.predictions import Calibrator, Predictions
from evohedra.runners.base import Runner
from evohedra.state import suspects
from evohedra.state.repository import Repository, now
from evohedra_schemas import wording
from evohedra_schemas.direction import utility
from evohedra_schemas.errors import ConflictError
from evohedra_schemas.families import GaussianProcess
from evohedra_schemas.findings import Forecast
from evohedra_schemas.messages import AllotTask, ClusterTask, EvolveTask, Trained
from evohedra_schemas.points import PointReader
from evohedra_schemas.problem import Objective
from evohedra_schemas.records import Generation
from evohedra_schemas.search import GeneticSettings, ModelSettings
from evohedra_worker import (
    Floats,
    Goals,
    Surrogate,
    allowed,
    descending,
    distinct_rows,
    encode,
    keys,
    new_rows,
    pack,
    unpack,
)


class Predictor:
    """Steps 1 to 3 of a generation that is never stored."""

    def __init__(self, repository: Repository, runner: Runner) -> None:
        campaign, self._runner = repository.campaign(), runner
        if not any(result.values for result in repository.results()):
            raise ConflictError(f"{repository.name} has no results to predict from yet.")
        search = campaign.problem.search
        models = search.method.models.model_copy(
            update={"candidates": search.method.models.candidates or (GaussianProcess(),)}
        )
        search = search.model_copy(
            update={
                "preset": "auto",
                "models": ModelSettings(**dict(models)),
                "genetic": GeneticSettings(),
            }
        )
        today = campaign.problem.model_copy(update={"search": search})
        campaign = campaign.model_copy(update={"problems": (*campaign.problems[:-1], today)})
        # As a first generation that has learned everything but the suspect results.
        draft = Generation(
            campaign=repository.name,
            id="",
            generation=1,
            plate=1,
            state="cluster",
            size=1,
            started=now(),
            pending=(),
            failed=crashed_jobs(repository),
            problem_version=len(campaign.problems),
            learned=tuple(result.id for result in suspects.believed(repository)),
        )
        self.inputs = inputs = GenerationInputs(repository, campaign, draft)
        (clusters,) = runner.run(
            [ClusterTask(**inputs.header, points=pack(inputs.points[inputs.training_rows()]))]
        )
        self.trained: list[Trained] = runner.run(
            [inputs.train_task(i, clusters) for i in range(len(clusters.members))]
        )
        self.surrogates = inputs.surrogates([one.model for one in self.trained])
        self._success = inputs.success_model(runner)
        self.surrogate = Surrogate(inputs.problem, self.surrogates, self._success)
        self._calibrator = Calibrator(inputs)

    def predict(self, points: Sequence[Mapping[str, Any]]) -> list[Forecast]:
        whole = PointReader(self.inputs.problem).points(points, "Nothing was predicted.")
        forecasts = self.surrogate.forecast(encode(self.inputs.space, whole))
        return [
            Forecast(point=point, predicted=predicted)
            for point, predicted in zip(whole, self._calibrator.reported(forecasts), strict=True)
        ]

    def favourites(self, count: int) -> list[Forecast]:
        """The allowed points that the models expect most of, measured or not.

        If none is predicted to meet the limits, it is the closest alone, with a warning.
        """
        inputs = self.inputs
        points = self._candidates
        forecasts = self.surrogate.forecast(points)
        rows = descending(Goals(inputs.problem).standing(forecasts[0]))
        # The best of each polyhedron, or they would all be one recipe and its nearest neighbours.
        rows = rows[distinct_rows(inputs.space.signatures(points[rows]))[0][:count]]
        measured_keys = keys(inputs.space, inputs.points).tolist()
        trials_by_key = {
            key: one.trial for key, one in zip(measured_keys, inputs.results, strict=True)
        }
        found = [
            Forecast(
                point=point,
                predicted=predicted,
                id=trials_by_key.get(key),
                warning=_warning(inputs.problem.objectives, predicted),
            )
            for point, predicted, key in zip(
                emission.points(inputs, points[rows]),
                self._calibrator.reported(forecasts[:, rows]),
                keys(inputs.space, points[rows]).tolist(),
                strict=True,
            )
        ]
        return [one for one in found if not one.warning] or found[:1]

    def expected_gain(self, index: int) -> float | None:
        """How much more of one goal the models expect of any point than of a measured one.

        Both are predictions, so that a lucky measurement hides nothing. It is None unless there
        are points of both kinds that are predicted to meet the limits.
        """
        objective = self.inputs.problem.objectives[index]
        bests = []
        for points in (self._candidates, self.surrogate.leaders):
            outcomes = self.surrogate.forecast(points)[0]
            goals = Goals(self.inputs.problem)
            within = ((goals.low <= outcomes) & (outcomes <= goals.high)).all(1)
            if not within.any():
                return None
            bests.append(float(outcomes[within, index].max()))
        ceiling = max(utility(objective, end) for end in objective.range or (-np.inf, np.inf))
        anywhere, measured = (min(best, ceiling) for best in bests)
        return max(anywhere - measured, 0)

    @cached_property
    def _candidates(self) -> Floats:
        """The best measured points, and those bred from them that are likely to work."""
        inputs, nothing = self.inputs, np.empty(0, np.uint64)
        common = {
            **inputs.header,
            "surrogates": self.surrogates,
            "taken": pack(nothing),
            "shared": {},
        }
        common["success"] = self._success
        allot = AllotTask.model_validate(
            common | {"parents": inputs.parents()[1], "count": 1, "offspring": 1}
        )
        (allotment,) = self._runner.run([allot])
        tasks = [
            EvolveTask.model_validate(
                common | {"index": i, "parcel": parcel, "progress": 0, "shared": allotment.shared}
            )
            for i, parcel in enumerate(allotment.parcels)
        ]
        bred = [unpack(population.points) for population in self._runner.run(tasks)]
        likely = self.surrogate.success.likely
        safe = [points[self.surrogate.chance_of_success(points) >= likely] for points in bred]
        points = np.vstack([self.surrogate.leaders, *safe])
        points = points[allowed(inputs.space, points)]
        return points[new_rows(inputs.space, points, nothing)]


def _warning(objectives: Sequence[Objective], predicted: Predictions) -> str | None:
    """What to say of the best point, if it falls short."""
    shortfalls = []
    for objective in objectives:
        prediction = predicted.get(objective.name)
        if objective.accepts(prediction.mean if prediction else None):
            continue
        if not prediction:
            shortfalls.append(f"{objective.name} has not been measured yet")
            continue
        too_low = objective.min is not None and prediction.mean < objective.min
        side, limit = ("below", objective.min) if too_low else ("above", objective.max)
        shortfalls.append(
            f"its {objective.name} is predicted to be {wording.figure(prediction.mean)}, "
            f"{side} the limit of {limit:g}"
        )
    if not shortfalls:
        return None
    return (
        "No point is predicted to meet the limits. "
        f"This one comes closest, but {' and '.join(shortfalls)}."
    )
