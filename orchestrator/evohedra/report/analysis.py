"""The slow parts of the report. They run as tasks, and a page shows the last that were stored."""

import numpy as np

from evohedra import estimates, explaining, standings
from evohedra.forecasts import Outlook
from evohedra.history import History
from evohedra.report.effects import effects
from evohedra.runners.base import Runner
from evohedra_schemas.errors import ConflictError, TaskError
from evohedra_schemas.findings import Explanation
from evohedra_schemas.records import Analysis

SCREEN_GENERATIONS = 25
METHOD = 2
"""Raise it when an analysis changes its meaning, so that stored ones are not shown."""


def stored(history: History) -> tuple[Analysis | None, bool]:
    """The last analysis, and whether it knows all that has happened."""
    last = history.store.one(Analysis, history.name, "latest")
    if not last or last.method != METHOD:
        return None, False
    return last, (last.measurements, last.problem_version) == _basis(history)


def refresh(history: History, runner: Runner) -> None:
    campaign = history.campaign()
    estimates.refresh(history, campaign, standings.rank(history, campaign))
    last, current = stored(history)
    if current and last and not last.error:
        return
    measurements, version = _basis(history)
    new = Analysis(
        campaign=history.name,
        id="latest",
        measurements=measurements,
        problem_version=version,
        method=METHOD,
    )
    try:
        if any(result.values for result in history.results()):
            outlook = Outlook(history, runner)
            explanations = [
                _explain(history, runner, outlook, i)
                for i in range(len(outlook.frozen.problem.objectives))
            ]
            new = new.model_copy(
                update={
                    "favourites": tuple(outlook.favourites(3)),
                    "explanations": tuple(explanations),
                }
            )
    except TaskError as error:
        new = new.model_copy(update={"error": str(error)})
    if old := history.store.one(Analysis, history.name, "latest"):
        history.store.replace([new.model_copy(update={"version": old.version})])
    else:
        history.store.insert([new])


def _basis(history: History) -> tuple[int, int]:
    return len(history.measurements()), len(history.campaign().problems)


def _explain(history: History, runner: Runner, outlook: Outlook, index: int) -> Explanation:
    frozen = outlook.frozen
    name, known = frozen.problem.objectives[index].name, ~np.isnan(frozen.outcomes[:, index])
    bare = Explanation(objective=name, r2=None, effects=(), screening=None, rules=None)
    try:
        data = explaining.dataset(history, name)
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
        for one in outlook.trained
    ]
    r2 = 1 - float(np.mean(errors)) / variance
    return Explanation(
        objective=name,
        margin=outlook.surrogate.margins()[index],
        expected_gain=outlook.expected_gain(index)
        if frozen.problem.objectives[index].goal
        else None,
        r2=r2,
        effects=tuple(
            effects(outlook, index, frozen.points[known], np.array(data.values), trusted=r2 > 0.1)
        ),
        screening=explaining.screen(data, runner, generations=SCREEN_GENERATIONS),
        rules=explaining.rules(data, runner),
    )
