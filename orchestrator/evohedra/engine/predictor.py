"""Predictions from models that know the results so far, also those that no generation has seen."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from evohedra.engine import requests, stored_models
from evohedra.engine.clusters import latest
from evohedra.engine.predictions import Predictions, predictions
from evohedra.engine.reading import read_latest
from evohedra.engine.stored_models import Basis
from evohedra.jobs import stocks
from evohedra.jobs.outages import crashed_jobs
from evohedra.runners.base import Runner
from evohedra.state.repository import Repository
from evohedra_schemas import wording
from evohedra_schemas.base import Point
from evohedra_schemas.errors import ConflictError
from evohedra_schemas.families import GaussianProcess
from evohedra_schemas.findings import Forecast, Outlook, Validation, WhatIf
from evohedra_schemas.messages import Models
from evohedra_schemas.objectives import Objective
from evohedra_schemas.points import PointReader
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignRecord, Job
from evohedra_schemas.search import GeneticSettings, ModelSettings
from evohedra_worker import (
    Floats,
    Neighbourhood,
    Surrogate,
    best_predicted,
    chances_of_limits,
    check_rules,
    keys,
    outlooks,
    packed_models,
    search,
    single_threaded,
    train_models,
    unpack,
)

MAX_VALIDATED = 300
"""The held-out predictions that are shown, and that a model's skill is judged by."""
TRUE_VALUE_SAMPLES = 2000


class Predictor:
    """Predicts with stored models where they are current, and else trains and stores new ones."""

    @classmethod
    def of(cls, repository: Repository, runner: Runner) -> "Predictor":
        """The one that this process made last, for as long as it serves."""
        campaign = repository.campaign()
        today = Basis.of(repository, campaign)
        failed = repository.tally(Job).get("failed", 0)
        known: Predictor | None = repository.cache.get("predictor")
        if known and known._serves(today, failed):
            known._runner = runner
            return known
        repository.cache["predictor"] = predictor = cls(repository, runner, campaign, today, failed)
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
        problem = _with_models(campaign.problem)
        inputs = read_latest(repository, campaign, problem, crashed_jobs(repository))
        if not (inputs.observations.predictable and inputs.evaluated.has_values.any()):
            raise ConflictError(f"{repository.name} has no results to predict from yet.")
        self._repository = repository
        self._inputs = inputs
        self._runner = runner
        self._failed = failed
        self.observations = inputs.observations
        self._tolerated = stored_models.tolerated_results(self.observations)

        if stored := stored_models.find(repository, campaign, self.observations, today):
            models, self._basis = stored
        else:
            last = latest(repository)
            start = last[1] if last else Models()
            models = train_models(self.observations, inputs.number, start, runner.run)
            self._basis = today
            stored_models.keep(repository, models, today)
        self._models = models
        classify = requests.classify(inputs)
        self._success = runner.run([classify])[0] if classify else None
        surrogates = self.observations.surrogates(packed_models(self.observations, models))
        self.surrogate = Surrogate(inputs.problem, surrogates, self._success)

    @single_threaded()
    def predict(self, points: Sequence[Mapping[str, Any]]) -> list[Forecast]:
        whole = PointReader(self._inputs.problem).points(points, "Nothing was predicted.")
        predicted = self._predictions(self._inputs.encode(whole))
        return [
            Forecast(point=point, predicted=one)
            for point, one in zip(whole, predicted, strict=True)
        ]

    @single_threaded()
    def true_values(self, points: Sequence[Point], name: str) -> tuple[Predictions, Floats]:
        """Without noise: the predictions of the first point, and one outcome's samples (s, n)."""
        rows = self._inputs.encode(points)
        (first,) = self._predictions(rows[:1], with_noise=False)
        samples = self.surrogate.sample(rows, TRUE_VALUE_SAMPLES, np.random.default_rng(0))
        return first, self.surrogate.in_units(samples)[..., self.observations.names.index(name)]

    @single_threaded()
    def what_if(self, point: Mapping[str, Any]) -> WhatIf:
        inputs = self._inputs
        (forecast,) = self.predict([point])
        rows = inputs.encode([forecast.point])
        nearest, far_from_data = self._neighbourhood.nearest(rows[0])
        checks = check_rules(self.observations.space, rows, any_step=True)
        # Crashes that have nothing to do with the recipe can meet this one too.
        crashes = len(inputs.crashed) + inputs.evaluated.unmakeable.sum()
        in_regions = self._success.failing_share if self._success else 0
        at_random = max(crashes / (len(inputs.crashed) + len(inputs.evaluated)) - in_regions, 0)
        return WhatIf(
            point=forecast.point,
            predicted=forecast.predicted,
            chances=self._chances(rows)[0],
            chance_of_failure=1 - float(self.surrogate.success.chance(rows)[0] * (1 - at_random)),
            nearest=inputs.evaluated.trial[inputs.evaluated.has_values][nearest],
            far_from_data=far_from_data,
            breaks=next((rule for rule, obeyed in checks if not obeyed[0]), None),
        )

    @single_threaded()
    def outlooks(self) -> list[Outlook]:
        """None until the models can predict results that they have not seen."""
        observations = self.observations
        lacks_skill = self._of_goals and not any(one.has_skill for one in self._of_goals)
        if lacks_skill or not observations.is_informative:
            return []
        correlation = float(np.mean([one.correlation for one in self._of_goals] or 1))
        return outlooks(self.surrogate, self._next_batch, observations.results.values, correlation)

    @single_threaded()
    def favourites(self, count: int) -> list[Forecast]:
        """The allowed points that the models expect most of, measured or not.

        If none is predicted to meet the limits, it is the closest alone, with a warning.
        """
        inputs = self._inputs
        objectives = inputs.problem.searched
        rows = self._best_predicted[:count]
        trials = dict(zip(self.observations.keys.tolist(), inputs.rows.trial, strict=True))
        found = [
            Forecast(
                point=point,
                predicted=predicted,
                chances=chances,
                id=trials.get(key),
                warning=_warning(objectives, predicted, self.is_hopeless),
            )
            for point, predicted, chances, key in zip(
                inputs.decode(rows),
                self._predictions(rows),
                self._chances(rows),
                keys(self.observations.space, rows).tolist(),
                strict=True,
            )
        ]
        return [one for one in found if not _shortfalls(objectives, one.predicted)] or found[:1]

    def validation(self, name: str) -> Validation:
        """Some results of a learned outcome, and their predictions by cross-validation."""
        pairs = np.hstack([unpack(trained.validation[name]) for trained in self._models.clusters])
        measured, predicted = pairs[:, :: pairs.shape[1] // MAX_VALIDATED + 1].tolist()
        return Validation(measured=measured, predicted=predicted)

    @property
    def is_hopeless(self) -> bool:
        """Whether enough results show that no goal can be predicted."""
        return bool(self._of_goals) and all(one.shows_no_skill for one in self._of_goals)

    @cached_property
    def _of_goals(self) -> list[Validation]:
        behind = map(self.observations.learned_behind, self.observations.problem.goals)
        return [self.validation(name) for name in sorted(set[str]().union(*behind))]

    def _serves(self, today: Basis, failed: int) -> bool:
        new_failures = abs(failed - self._failed)
        return self._basis.serves(today, self._tolerated - new_failures)

    def _predictions(self, rows: Floats, with_noise: bool = True) -> list[Predictions]:
        return predictions(self.observations, self.surrogate.forecast(rows, with_noise))

    def _chances(self, rows: Floats) -> list[dict[str, float]]:
        names = {one.name for one in self.observations.predictable}
        chances = chances_of_limits(self.surrogate, rows)
        return [
            {name: float(column[row]) for name, column in chances.items() if name in names}
            for row in range(len(rows))
        ]

    @cached_property
    def _neighbourhood(self) -> Neighbourhood:
        measured = self._inputs.evaluated_points[self._inputs.evaluated.has_values]
        return Neighbourhood(self.observations.space, measured)

    @cached_property
    def _best_predicted(self) -> Floats:
        return best_predicted(self.surrogate)

    @cached_property
    def _next_batch(self) -> Floats:
        """The points that a generation would choose now, for jobs of the last fidelity."""
        campaign = self._repository.campaign()
        left = stocks.left(self._repository, campaign, campaign.generation + 1)
        inputs = replace(self._inputs, stock_left=tuple(left))
        request = requests.search_request(inputs, inputs.problem.search.batch, shared={})
        found = search(self.observations, self._models, request, self._runner.run)
        return unpack(found.batch.chosen.points)


def _with_models(problem: Problem) -> Problem:
    """The problem with the default search on its own models. If it has none, a Gaussian process."""
    stated = problem.search
    models = dict(stated.method.models)
    if stated.preset == "auto" and models["candidates"] and not stated.genetic.model_fields_set:
        return problem  # Word for word, so that the last generation's models are recognised.
    models["candidates"] = models["candidates"] or (GaussianProcess(),)
    changes = {"preset": "auto", "models": ModelSettings(**models), "genetic": GeneticSettings()}
    return problem.model_copy(update={"search": stated.model_copy(update=changes)})


def _warning(
    objectives: Sequence[Objective], predicted: Predictions, is_hopeless: bool
) -> str | None:
    """What to say of the best point, if it falls short or not all of it can be predicted."""
    sentences = ["So far the model predicts no better than the results' mean."] * is_hopeless
    if shortfalls := _shortfalls(objectives, predicted):
        sentences.append(
            "No point is predicted to meet the limits. "
            f"This one comes closest, but {' and '.join(shortfalls)}."
        )
    sentences += [
        f"{one.name} has not been measured yet, and played no part in the choice."
        for one in objectives
        if one.is_wanted and one.name not in predicted
    ]
    return " ".join(sentences) or None


def _shortfalls(objectives: Sequence[Objective], predicted: Predictions) -> list[str]:
    found = []
    for objective in objectives:
        prediction = predicted.get(objective.name)
        if prediction and not objective.accepts(prediction.mean):
            too_low = objective.min is not None and prediction.mean < objective.min
            side, limit = ("below", objective.min) if too_low else ("above", objective.max)
            found.append(
                f"its {objective.name} is predicted to be {wording.figure(prediction.mean)}, "
                f"{side} the limit of {limit:g}"
            )
    return found
