"""Predictions from models that know every result so far, also those that no generation has seen."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from evohedra import emission, versions
from evohedra.frozen import Frozen
from evohedra.history import History, now
from evohedra.runners.base import Runner
from evohedra_schemas.base import Point
from evohedra_schemas.errors import ConflictError, refuse
from evohedra_schemas.families import GaussianProcess
from evohedra_schemas.findings import Forecast
from evohedra_schemas.messages import AllotTask, ClusterTask, EvolveTask, Trained
from evohedra_schemas.records import Generation
from evohedra_schemas.search import GeneticSettings, ModelSettings
from evohedra_worker.arrays import Floats, descending, distinct_rows, pack, unpack
from evohedra_worker.goals import Goals
from evohedra_worker.space.points import encode, fresh, keys
from evohedra_worker.space.validator import allowed
from evohedra_worker.surrogate import Surrogate


class Outlook:
    """Steps 1 to 3 of a generation that is never stored."""

    def __init__(self, history: History, runner: Runner) -> None:
        campaign, self._runner = history.campaign(), runner
        if not any(result.values for result in history.results()):
            raise ConflictError(f"{history.name} has no results to predict from yet.")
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
        # As a first generation that has learned everything.
        draft = Generation(
            campaign=history.name,
            id="",
            generation=1,
            plate=1,
            state="cluster",
            size=1,
            started=now(),
            pending=(),
            problem_version=len(campaign.problems),
            learned=tuple(history.measurements()),
        )
        self.frozen = frozen = Frozen(history, campaign, draft)
        (clusters,) = runner.run(
            [ClusterTask(**frozen.header, points=pack(frozen.points[frozen.training_rows()]))]
        )
        self.trained: list[Trained] = runner.run(
            [frozen.train_task(i, clusters) for i in range(len(clusters.members))]
        )
        self.beliefs = frozen.beliefs([one.model for one in self.trained])
        self.surrogate = Surrogate(frozen.problem, self.beliefs)

    def predict(self, points: Sequence[Mapping[str, Any]]) -> list[Forecast]:
        problem = self.frozen.problem
        refuse(
            (f"point {n}: {text}" for n, p in enumerate(points, 1) for text in problem.mistakes(p)),
            "Nothing was predicted.",
        )
        full: list[Point] = [
            versions.restated(problem, {k: v for k, v in p.items() if v is not None})
            for p in points
        ]
        refuse(
            (
                f"point {n}: {name} needs a value."
                for n, p in enumerate(full, 1)
                for name in problem.missing(p)
            ),
            "Nothing was predicted.",
        )
        predicted = emission.predictions(
            problem, self.surrogate.forecast(encode(self.frozen.space, full))
        )
        return [
            Forecast(point=point, predicted=one) for point, one in zip(full, predicted, strict=True)
        ]

    def favourites(self, count: int) -> list[Forecast]:
        """The allowed points that the models expect most of, measured or not."""
        frozen, nothing = self.frozen, np.empty(0, np.uint64)
        common = {**frozen.header, "beliefs": self.beliefs, "taken": pack(nothing), "shared": {}}
        allot = AllotTask.model_validate(
            common | {"parents": frozen.parents()[1], "count": 1, "offspring": 1}
        )
        (allotment,) = self._runner.run([allot])
        tasks = [
            EvolveTask.model_validate(
                common | {"index": i, "parcel": parcel, "progress": 0, "shared": allotment.shared}
            )
            for i, parcel in enumerate(allotment.parcels)
        ]
        points = np.vstack(
            [self.surrogate.leaders, *(unpack(crowd.points) for crowd in self._runner.run(tasks))]
        )
        points = points[allowed(frozen.space, points)]
        return self._ranked(points[fresh(frozen.space, points, nothing)], count)

    def _ranked(self, points: Floats, count: int) -> list[Forecast]:
        frozen, forecasts = self.frozen, self.surrogate.forecast(points)
        rows = descending(Goals(frozen.problem, forecasts.shape[2]).standing(forecasts[0]))
        # The best of each polyhedron, or they would all be one recipe and its nearest neighbours.
        rows = rows[distinct_rows(frozen.space.signatures(points[rows]))[0][:count]]
        measured = dict(
            zip(keys(frozen.space, frozen.points).tolist(), frozen.results, strict=True)
        )
        predicted, hashes = (
            emission.predictions(frozen.problem, forecasts[:, rows]),
            keys(frozen.space, points[rows]).tolist(),
        )
        return [
            Forecast(point=point, predicted=one, id=measured[key].tag if key in measured else None)
            for point, one, key in zip(
                emission.points(frozen, points[rows]), predicted, hashes, strict=True
            )
        ]
