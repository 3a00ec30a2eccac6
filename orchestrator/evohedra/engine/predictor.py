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
from evohedra.engine.shortfalls import shortfalls, warning
from evohedra.engine.stored_models import Basis
from evohedra.jobs import stocks
from evohedra.jobs.outages import crashed_jobs
from evohedra.runners.base import Runner
from evohedra.state.repository import Repository
from evohedra_schemas import wording
from evohedra_schemas.base import Point
from evohedra_schemas.descriptors import DescriptorTable
from evohedra_schemas.errors import ConflictError, InputError, refuse
from evohedra_schemas.families import GaussianProcess
from evohedra_schemas.findings import Forecast, Outlook, Validation, WhatIf
from evohedra_schemas.points import PointReader
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignRecord, Job
from evohedra_schemas.search import GeneticSettings, ModelSettings
from evohedra_schemas.trained import Models
from evohedra_schemas.variables import Categorical, Discrete
from evohedra_worker import (
    Floats,
    Neighbourhood,
    RobustSurrogate,
    Surrogate,
    Variants,
    allowed,
    best_predicted,
    chances_of_limits,
    check_rules,
    contexts_of,
    keys,
    outlooks,
    over_variants,
    packed_models,
    search,
    single_threaded,
    train_models,
    unpack,
    violations,
    with_shared_values,
)

MAX_VALIDATED = 300
"""The held-out predictions that are shown, and that a model's skill is judged by."""
TRUE_VALUE_SAMPLES = 2000
DRAWS = 32
"""The points within its tolerances at which a recipe is judged."""
SEARCHED_VARIANTS = 12
MAX_VARIANTS = 500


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
        labels: Sequence[Point] = (),
    ) -> None:
        """With further `labels`, it trains models that have a place for them, and stores none."""
        problem = _with_models(campaign.problem)
        inputs = read_latest(repository, campaign, problem, crashed_jobs(repository), labels)
        if not (inputs.observations.predictable and inputs.evaluated.has_values.any()):
            raise ConflictError(f"{repository.name} has no results to predict from yet.")
        self._repository = repository
        self._inputs = inputs
        self._runner = runner
        self._failed = failed
        self.observations = inputs.observations
        self._tolerated = stored_models.tolerated_results(self.observations)

        if labels:
            models = train_models(self.observations, inputs.number, Models(), runner.run)
            self._basis = today
        elif stored := stored_models.find(repository, campaign, self.observations, today):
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
        packed_surrogate = self.observations.packed_surrogate(
            packed_models(self.observations, models)
        )
        self.surrogate = Surrogate(inputs.problem, packed_surrogate, self._success)
        """That of single experiments."""
        self._best_in: dict[tuple[tuple[str, object], ...], Floats] = {}

    def knowing(self, points: Sequence[Mapping[str, Any]]) -> "Predictor":
        """One that also knows those labels of the points that only the descriptors have."""
        labels: list[Point] = []
        for name, variable in self._inputs.problem.columns.items():
            if isinstance(variable, Categorical):
                new = {one for point in points if isinstance(one := point.get(name), str)}
                new -= set(variable.values)
                if new and not variable.is_measured:
                    table = variable.descriptors
                    new &= set(table.labels if isinstance(table, DescriptorTable) else ())
                labels += [{name: label} for label in new]
        if not labels:
            return self
        repository = self._repository
        return Predictor(
            repository, self._runner, repository.campaign(), self._basis, self._failed, labels
        )

    def over(self, context: Point, wanders: bool = True, most: int = MAX_VARIANTS) -> Surrogate:
        """That of a recipe over its tolerances, and over all contexts that have these values."""
        problem, space = self._inputs.problem, self.observations.space
        contexts = contexts_of(space).copy()
        for name, value in zip(space.names, self._inputs.encode([context])[0], strict=True):
            if name in context:
                is_matching = contexts[:, space.column[name]] == value
                contexts = contexts[is_matching] if is_matching.any() else contexts
                contexts[:, space.column[name]] = value
        contexts = np.unique(contexts, axis=0)
        return over_variants(
            self.surrogate, Variants.of(problem, DRAWS * wanders, contexts=contexts).first(most)
        )

    def recipe(self, point: Mapping[str, Any] | None) -> tuple[Floats, Point]:
        """A point's row, and the contexts that it states. By default it is the best recipe."""
        if point is not None:
            (whole,) = self._whole([point], "Nothing was predicted.")
            stated = {
                one.name: whole[one.name]
                for one in self._contexts
                if point.get(one.name) is not None
            }
            return self._inputs.encode([whole])[0], stated
        if not len(best := self._best({})):
            raise ConflictError(f"No recipe of {self._repository.name} is likely to work yet.")
        return best[0], {}

    def context_of(self, row: Floats) -> Point:
        (point,) = self._inputs.decode(row[None])
        return {one.name: point[one.name] for one in self._contexts}

    def shown(self, row: Floats, context: Point) -> Point:
        """A recipe without what is measured, and with only the contexts that were asked about."""
        (point,) = self._inputs.decode(row[None])
        columns = self._inputs.problem.columns
        return {
            name: context.get(name, one)
            for name, one in point.items()
            if name in context or not columns[name].role
        }

    def in_hardest_contexts(self, rows: Floats, context: Point) -> list[Point]:
        """Each recipe as an experiment, in the context in which its limits are least sure.

        Those that have been measured are left out.
        """
        points = []
        for row in rows:
            surrogate = self.over(context, wanders=False)
            each = (
                surrogate.variants.around(row[None])[0]
                if isinstance(surrogate, RobustSurrogate)
                else row[None]
            )
            is_allowed = allowed(self.observations.space, each)
            each = each[is_allowed] if is_allowed.any() else row[None]
            chances = np.prod(list(chances_of_limits(self.surrogate, each).values()), axis=0)
            hardest = each[chances.argmin()]
            if keys(self.observations.space, hardest[None])[0] not in self._inputs.taken:
                points.append(self.shown(hardest, self.context_of(hardest)))
        return points

    @single_threaded()
    def predict(self, points: Sequence[Mapping[str, Any]]) -> list[Forecast]:
        """A point that leaves a context out is predicted over all its values."""
        whole = self._whole(points, "Nothing was predicted.")
        rows = self._inputs.encode(whole)
        predicted = self._predictions(self.surrogate, rows)
        for number, point in enumerate(points if self._contexts else ()):
            if lacking := [one.name for one in self._contexts if point.get(one.name) is None]:
                whole[number] = {k: one for k, one in whole[number].items() if k not in lacking}
                (predicted[number],) = self._predictions(self._of(point), rows[number, None])
        return [
            Forecast(point=point, predicted=one)
            for point, one in zip(whole, predicted, strict=True)
        ]

    @single_threaded()
    def true_values_of_best(self, name: str) -> Floats:
        """Samples (s,) of what the best recipe gives over its variants. None if there is none."""
        surrogate = self.over({})
        samples = surrogate.sample(self._best({})[:1], TRUE_VALUE_SAMPLES, np.random.default_rng(0))
        return surrogate.in_units(samples)[..., self.observations.names.index(name)].ravel()

    @single_threaded()
    def true_values(self, points: Sequence[Point], name: str) -> tuple[Predictions, Floats]:
        """Without noise: the predictions of the first point, and one outcome's samples (s, n)."""
        rows = self._inputs.encode(points)
        (first,) = self._predictions(self.surrogate, rows[:1], with_noise=False)
        samples = self.surrogate.sample(rows, TRUE_VALUE_SAMPLES, np.random.default_rng(0))
        return first, self.surrogate.in_units(samples)[..., self.observations.names.index(name)]

    @single_threaded()
    def what_if(self, point: Mapping[str, Any]) -> WhatIf:
        inputs = self._inputs
        (forecast,) = self.predict([point])
        rows = self.recipe(point)[0][None]
        surrogate = self._of(point)
        nearest, far_from_data = self._neighbourhood.nearest(rows[0])
        checks = check_rules(self.observations.space, rows, any_step=True)
        # Crashes that have nothing to do with the recipe can meet this one too.
        crashes = len(inputs.crashed) + inputs.evaluated.unmakeable.sum()
        in_regions = self._success.failing_share if self._success else 0
        at_random = max(crashes / (len(inputs.crashed) + len(inputs.evaluated)) - in_regions, 0)
        return WhatIf(
            point=forecast.point,
            predicted=forecast.predicted,
            chances=self._chances(surrogate, rows)[0],
            chance_of_failure=1 - float(surrogate.chance_of_success(rows)[0] * (1 - at_random)),
            nearest=inputs.evaluated.trial[inputs.evaluated.has_values][nearest],
            far_from_data=far_from_data,
            breaks=next((rule for rule, obeyed in checks if not obeyed[0]), None),
            violations=tuple(violations(self.observations.space, rows[0])),
        )

    @single_threaded()
    def outlooks(self) -> list[Outlook]:
        """None until the models can predict results that they have not seen."""
        observations = self.observations
        lacks_skill = self._of_goals and not any(one.has_skill for one in self._of_goals)
        if lacks_skill or not observations.is_informative:
            return []
        correlation = float(np.mean([one.correlation for one in self._of_goals] or 1))
        return outlooks(self.over({}), self._next_batch, observations.results.values, correlation)

    @single_threaded()
    def favourites(self, count: int, context: Mapping[str, Any] | None = None) -> list[Forecast]:
        """The allowed points that the models expect most of, measured or not, in these contexts.

        If none is predicted to meet the limits, it is the closest alone, with a warning.
        """
        inputs = self._inputs
        objectives = inputs.problem.searched
        stated = self._context(context or {})
        surrogate = self.over(stated)
        rows = self._best(stated)[:count]
        trials = dict(zip(self.observations.keys.tolist(), inputs.rows.trial, strict=True))
        if len(stated) < len(self._contexts):
            trials = {}
        untested = self._untested(stated)
        found = [
            Forecast(
                point=self.shown(row, stated),
                predicted=predicted,
                chances=chances,
                id=trials.get(key),
                warning=warning(objectives, predicted, self.is_hopeless, untested),
            )
            for row, predicted, chances, key in zip(
                rows,
                self._predictions(surrogate, rows),
                self._chances(surrogate, rows),
                keys(self.observations.space, rows).tolist(),
                strict=True,
            )
        ]
        return [one for one in found if not shortfalls(objectives, one.predicted)] or found[:1]

    def contexts(self) -> list[Point]:
        return [self.context_of(row) for row in contexts_of(self.observations.space)]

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

    @property
    def _contexts(self) -> list[Categorical | Discrete]:
        return self._inputs.problem.contexts

    def _whole(self, points: Sequence[Mapping[str, Any]], advice: str) -> list[Point]:
        """Any context stands in for one that is left out."""
        problem = self._inputs.problem
        any_context = self.context_of(contexts_of(self.observations.space)[0])
        stated = ({name: one for name, one in point.items() if one is not None} for point in points)
        return PointReader(problem).points((any_context | point for point in stated), advice)

    def _context(self, given: Mapping[str, Any]) -> Point:
        names = [one.name for one in self._contexts]
        values, mistakes = PointReader(self._inputs.problem).values(given)
        mistakes |= {name: f"{name} is no context." for name in values if name not in names}
        refuse(mistakes.values(), "Nothing was predicted.")
        space = self.observations.space
        # A label that only the descriptors have is in no context, and no rule can name it.
        contexts = self._inputs.stated_problem.contexts
        columns = [space.column[one.name] for one in contexts if values.get(one.name) in one.values]
        stated = self._inputs.encode([values])[:, columns]
        if not (space.listed.any() or (contexts_of(space)[:, columns] == stated).all(1).any()):
            raise InputError(f"A rule forbids {wording.pairs(values)}, so no recipe is for that.")
        return values

    def _untested(self, stated: Point) -> list[str]:
        """A sentence on each context variable that the answer covers values of without a result."""
        space, points = self.observations.space, self.observations.results.points
        sentences = []
        for context in (one for one in self._contexts if one.name not in stated):
            column = space.column[context.name]
            rows = contexts_of(space)
            rows = rows[~np.isin(rows[:, column], points[:, column])]
            if values := list(dict.fromkeys(self.context_of(row)[context.name] for row in rows)):
                others = f" and {len(values) - 1} more" * (len(values) > 1)
                sentences.append(
                    f"There is no result yet for {context.name} = {wording.number(values[0])}"
                    f"{others}, so the true value may lie well outside the interval."
                )
        return sentences

    def _of(self, point: Mapping[str, Any]) -> Surrogate:
        """The surrogate that speaks for a point as it was stated."""
        stated = self.recipe(point)[1]
        return (
            self.surrogate
            if len(stated) == len(self._contexts)
            else self.over(stated, wanders=False)
        )

    def _predictions(
        self, surrogate: Surrogate, rows: Floats, with_noise: bool = True
    ) -> list[Predictions]:
        return predictions(self.observations, surrogate.forecast(rows, with_noise))

    def _chances(self, surrogate: Surrogate, rows: Floats) -> list[dict[str, float]]:
        names = {one.name for one in self.observations.predictable}
        chances = chances_of_limits(surrogate, rows)
        return [
            {name: float(column[row]) for name, column in chances.items() if name in names}
            for row in range(len(rows))
        ]

    @cached_property
    def _neighbourhood(self) -> Neighbourhood:
        measured = self._inputs.evaluated_points[self._inputs.evaluated.has_values]
        return Neighbourhood(self.observations.space, measured)

    def _best(self, context: Point) -> Floats:
        if (key := tuple(sorted(context.items()))) not in self._best_in:
            space = with_shared_values(self._inputs.problem, {})
            rough = self.over(
                context, most=MAX_VARIANTS if space.listed.all() else SEARCHED_VARIANTS
            )
            surrogate = self.over(context)
            best = best_predicted(surrogate, space, rough)
            is_stated = np.isin(space.names, list(context))
            self._best_in[key] = np.where(is_stated, surrogate.recipes(best), best)
        return self._best_in[key]

    @cached_property
    def _next_batch(self) -> Floats:
        """The points that a generation would choose now, for jobs of the last fidelity."""
        campaign = self._repository.campaign()
        count = campaign.problem.search.batch - len(campaign.problem.control_wells)
        chosen = stored_models.batch_chosen_now(self._repository, campaign)
        if chosen and chosen.chosen.points.shape == (count, self.observations.space.size):
            return unpack(chosen.chosen.points)
        left = stocks.left(self._repository, campaign, campaign.generation + 1)
        inputs = replace(self._inputs, stock_left=tuple(left))
        request = requests.search_request(inputs, count, shared={})
        request = request.model_copy(update={"is_rough": True})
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
