"""Predictions from models that know the results so far, also those that no generation has seen."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from evohedra.analysis import stored_models
from evohedra.analysis.stored_models import Basis
from evohedra.engine import tasks
from evohedra.engine.clusters import latest
from evohedra.engine.driver import crashed_jobs
from evohedra.engine.predictions import Calibrator, Predictions
from evohedra.engine.reading import read_latest
from evohedra.engine.training import train_models
from evohedra.runners.base import Runner
from evohedra.state.repository import Repository
from evohedra_schemas import wording
from evohedra_schemas.errors import ConflictError
from evohedra_schemas.families import GaussianProcess
from evohedra_schemas.findings import Forecast, Outlook, WhatIf
from evohedra_schemas.messages import PackedPopulation
from evohedra_schemas.objectives import Objective
from evohedra_schemas.points import PointReader
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignRecord, Job
from evohedra_schemas.search import GeneticSettings, ModelSettings
from evohedra_worker import (
    Acquisition,
    Neighbourhood,
    PredictedOptima,
    check_rules,
    keys,
    outlooks,
    single_threaded,
)


class Predictor:
    """Predicts with stored models where they are current, and else trains and stores new ones."""

    @classmethod
    def of(cls, repository: Repository, runner: Runner) -> "Predictor":
        """The one that this process made last, for as long as it serves."""
        campaign = repository.campaign()
        today = Basis.of(repository, campaign)
        failed = repository.tally(Job).get("failed", 0)
        known: Predictor | None = repository.derived.get("predictor")
        if known and known._serves(today, failed):
            known._runner = runner
            return known
        repository.derived["predictor"] = predictor = cls(
            repository, runner, campaign, today, failed
        )
        return predictor

    @single_threaded()
    def __init__(
        self,
        repository: Repository,
        runner: Runner,
        campaign: CampaignRecord,
        today: Basis,
        failed: int,
    ) -> None:
        *earlier, problem = campaign.problems
        if not any(result.values for result in repository.results()):
            raise ConflictError(f"{repository.name} has no results to predict from yet.")
        inputs = read_latest(
            repository, [*earlier, _with_models(problem)], crashed_jobs(repository)
        )
        self._inputs = inputs
        self._runner = runner
        self._failed = failed
        self.observations = inputs.observations
        self._tolerated = stored_models.tolerated_results(self.observations)

        if stored := stored_models.find(repository, campaign, self.observations, today):
            models, self._basis = stored
        else:
            last = latest(repository)
            models = train_models(inputs, runner, last=last[1] if last else None)
            self._basis = today
            stored_models.keep(repository, models, today)
        self._trained = models.clusters
        classify = tasks.classify(inputs)
        success = runner.run([classify])[0] if classify else None
        surrogates = models.surrogates(self.observations)
        self._models = tasks.SearchModels(surrogates, success)
        self._acquisition = Acquisition(inputs.problem, surrogates, success)
        self.surrogate = self._acquisition.surrogate
        self._calibrator = Calibrator.of(repository, self.observations)

    @single_threaded()
    def predict(self, points: Sequence[Mapping[str, Any]]) -> list[Forecast]:
        whole = PointReader(self._inputs.problem).points(points, "Nothing was predicted.")
        forecasts = self.surrogate.forecast(self.observations.encode(whole))
        return [
            Forecast(point=point, predicted=predicted)
            for point, predicted in zip(whole, self._calibrator.reported(forecasts), strict=True)
        ]

    @single_threaded()
    def what_if(self, point: Mapping[str, Any]) -> WhatIf:
        observations = self.observations
        (forecast,) = self.predict([point])
        rows = observations.encode([forecast.point])
        nearest, far_from_data = self._neighbourhood.nearest(rows[0])
        checks = check_rules(observations.space, rows, any_step=True)
        # Crashes that have nothing to do with the recipe can meet this one too.
        crashes = len(self._inputs.crashed) + (~observations.makeable).sum()
        in_regions = self._models.success.failing_share if self._models.success else 0
        at_random = max(
            crashes / (len(self._inputs.crashed) + len(observations.results)) - in_regions, 0
        )
        return WhatIf(
            point=forecast.point,
            predicted=forecast.predicted,
            chance_of_failure=1 - float(self.surrogate.success.chance(rows)[0] * (1 - at_random)),
            nearest=observations.results[self._measured[nearest]].trial,
            far_from_data=far_from_data,
            breaks=next((rule for rule, obeyed in checks if not obeyed[0]), None),
        )

    @single_threaded()
    def outlooks(self) -> list[Outlook]:
        observations = self.observations
        return list(
            outlooks(self._acquisition, self._offspring, observations.keys, observations.outcomes)
        )

    def favourites(self, count: int) -> list[Forecast]:
        """The allowed points that the models expect most of, measured or not.

        If none is predicted to meet the limits, it is the closest alone, with a warning.
        """
        observations = self.observations
        rows, forecasts = self._optima.best(count)
        found = [
            Forecast(
                point=point,
                predicted=predicted,
                id=self._trials_by_key.get(key),
                warning=_warning(observations.problem.searched, predicted),
            )
            for point, predicted, key in zip(
                self._inputs.decode(rows),
                self._calibrator.reported(forecasts),
                keys(observations.space, rows).tolist(),
                strict=True,
            )
        ]
        return [one for one in found if not one.warning] or found[:1]

    def expected_gain(self, objective: Objective) -> float | None:
        """How much better the models expect any point to be than the best measured one.

        None for an objective with no goal, or if the limits leave nothing to compare.
        """
        return self._optima.expected_gain(objective) if objective.goal else None

    def mean_squared_error(self, name: str) -> float:
        """Of one outcome's models by cross-validation, averaged over the clusters."""
        column = [objective.name for objective in self.observations.problem.learned].index(name)
        errors = []
        for trained in self._trained:
            chosen = trained.model.fitted[column].architecture
            scores = trained.scores[column]
            errors.append(next(score.mse for score in scores if score.architecture == chosen))
        return sum(errors) / len(errors)

    def _serves(self, today: Basis, failed: int) -> bool:
        new_failures = abs(failed - self._failed)
        return self._basis.serves(today, self._tolerated - new_failures)

    @cached_property
    def _trials_by_key(self) -> dict[int, str]:
        trials = [result.trial for result in self.observations.results]
        return dict(zip(self.observations.keys.tolist(), trials, strict=True))

    @cached_property
    def _measured(self) -> list[int]:
        return [row for row, result in enumerate(self.observations.results) if result.values]

    @cached_property
    def _neighbourhood(self) -> Neighbourhood:
        return Neighbourhood(self.observations.space, self.observations.points[self._measured])

    @cached_property
    @single_threaded()
    def _optima(self) -> PredictedOptima:
        return PredictedOptima(self.surrogate)

    @cached_property
    def _offspring(self) -> list[PackedPopulation]:
        """Those that the next generation would breed."""
        batch = self._inputs.problem.search.batch
        _, parents = self.observations.parents(model_only=None)
        allot = tasks.allot(self._inputs, self._models, parents, count=batch, shared={})
        (allotment,) = self._runner.run([allot])
        return self._runner.run(tasks.evolve(self._inputs, self._models, allotment))


def _with_models(problem: Problem) -> Problem:
    """The problem with the default search on its own models. If it has none, a Gaussian process."""
    search = problem.search
    models = dict(search.method.models)
    if search.preset == "auto" and models["candidates"] and not search.genetic.model_fields_set:
        return problem  # Word for word, so that the last generation's models are recognised.
    models["candidates"] = models["candidates"] or (GaussianProcess(),)
    changes = {"preset": "auto", "models": ModelSettings(**models), "genetic": GeneticSettings()}
    return problem.model_copy(update={"search": search.model_copy(update=changes)})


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
