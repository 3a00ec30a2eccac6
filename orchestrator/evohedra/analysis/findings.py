"""The slow parts of the report. They run as tasks, and a page shows the last that were stored."""

import numpy as np

from evohedra.analysis import explaining
from evohedra.analysis.effects import effects
from evohedra.analysis.predictor import Predictor
from evohedra.engine import estimates
from evohedra.runners.base import Runner
from evohedra.state.ranking import rank
from evohedra.state.repository import Repository
from evohedra_schemas.errors import ConflictError, TaskError
from evohedra_schemas.findings import Explanation
from evohedra_schemas.records import Analysis

SCREEN_GENERATIONS = 25
METHOD = 2
"""Raise it when an analysis changes its meaning, so that stored ones are not shown."""


def stored(repository: Repository) -> tuple[Analysis | None, bool]:
    """The last analysis, and whether it knows all that has happened."""
    last = repository.one(Analysis, "latest")
    if not last or last.method != METHOD:
        return None, False
    return last, (last.measurements, last.problem_version) == _basis(repository)


def refresh(repository: Repository, runner: Runner) -> None:
    campaign = repository.campaign()
    estimates.refresh(repository, campaign, rank(repository, campaign))
    last, current = stored(repository)
    if current and last and not last.error:
        return
    measurements, version = _basis(repository)
    new = Analysis(
        campaign=repository.name,
        id="latest",
        measurements=measurements,
        problem_version=version,
        method=METHOD,
    )
    try:
        if any(result.values for result in repository.results()):
            predictor = Predictor(repository, runner)
            explanations = [
                _explain(repository, runner, predictor, i)
                for i in range(len(predictor.inputs.problem.objectives))
            ]
            new = new.model_copy(
                update={
                    "favourites": tuple(predictor.favourites(3)),
                    "explanations": tuple(explanations),
                }
            )
    except TaskError as error:
        new = new.model_copy(update={"error": str(error)})
    if old := repository.one(Analysis, "latest"):
        repository.replace([new.model_copy(update={"version": old.version})])
    else:
        repository.insert([new])


def _basis(repository: Repository) -> tuple[int, int]:
    return len(repository.measurements()), len(repository.campaign().problems)


def _explain(
    repository: Repository, runner: Runner, predictor: Predictor, index: int
) -> Explanation:
    inputs = predictor.inputs
    name, known = inputs.problem.objectives[index].name, ~np.isnan(inputs.outcomes[:, index])
    bare = Explanation(objective=name, r2=None, effects=(), screening=None, rules=None)
    try:
        data = explaining.dataset(repository, name)
    except ConflictError:  # It is too early, which the page says.
        return bare
    if not (variance := float(np.var(data.values))):
        return bare
    errors = [
        next(
            s.mse
            for s in one.scores[index]
            if s.architecture == one.model.fitted[index].architecture
        )
        for one in predictor.trained
    ]
    r2 = 1 - float(np.mean(errors)) / variance
    return Explanation(
        objective=name,
        margin=predictor.surrogate.margins()[index],
        expected_gain=predictor.expected_gain(index)
        if inputs.problem.objectives[index].goal
        else None,
        r2=r2,
        effects=tuple(
            effects(predictor, index, inputs.points[known], np.array(data.values), trusted=r2 > 0.1)
        ),
        screening=explaining.screen(data, runner, generations=SCREEN_GENERATIONS),
        rules=explaining.rules(data, runner),
    )
