"""The slow parts of the report. They run as tasks, and a page shows the last that were stored."""

import numpy as np

from evohedra.analysis import explaining, knowledge
from evohedra.analysis.predictor import Predictor
from evohedra.engine import estimates
from evohedra.runners.base import Runner
from evohedra.state.ranking import rank
from evohedra.state.repository import Repository
from evohedra_schemas.computed import used_by
from evohedra_schemas.errors import ConflictError, TaskError
from evohedra_schemas.findings import Explanation
from evohedra_schemas.objectives import Objective
from evohedra_schemas.records import Analysis, EarlierResult, Measurement
from evohedra_worker import effects, single_threaded

FAVOURITES = 3
MIN_R2 = 0.1
"""The effects that a model gives are left out if it explains less of the variance than this."""
SCREEN_GENERATIONS = 25
SCREEN_ROWS = 400
"""Fewer than when the user asks for a screening, so that the report comes sooner."""
METHOD = 3
"""Raise it when an analysis changes its meaning, so that stored ones are not shown."""


def stored(repository: Repository) -> tuple[Analysis | None, bool]:
    """The last analysis, and whether it knows all that has happened."""
    last = repository.one(Analysis, "latest")
    if not last or last.method != METHOD:
        return None, False
    return last, (last.measurements, last.problem_version) == _basis(repository)


def refresh(repository: Repository, runner: Runner) -> None:
    """Computes and stores the analysis, unless the stored one is current."""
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
            predictor = Predictor.of(repository, runner)
            problem = predictor.observations.problem
            explanations = [
                _explain(repository, runner, predictor, objective)
                for objective in problem.searched
                if not problem.is_known(objective.name)
            ]
            new = new.model_copy(
                update={
                    "favourites": tuple(predictor.favourites(FAVOURITES)),
                    "outlooks": tuple(predictor.outlooks()),
                    "explanations": tuple(explanations),
                }
            )
    except TaskError as error:
        new = new.model_copy(update={"error": str(error)})
    repository.overwrite(new)


def _basis(repository: Repository) -> tuple[int, int]:
    told = repository.count(Measurement) + repository.count(EarlierResult)
    return told, len(repository.campaign().problems)


def _r2(predictor: Predictor, name: str) -> float:
    variance = float(np.nanvar(predictor.observations.values(name)))
    return 1 - predictor.mean_squared_error(name) / variance if variance else 1.0


@single_threaded()
def _explain(
    repository: Repository, runner: Runner, predictor: Predictor, objective: Objective
) -> Explanation:
    name = objective.name
    observations = predictor.observations
    is_learned = not objective.formula
    nothing = Explanation(
        objective=name,
        descriptors=knowledge.descriptor_trust(observations, runner, name) if is_learned else (),
        sources=knowledge.source_trust(predictor, name) if is_learned else (),
        r2=None,
        effects=(),
        screening=None,
        rules=None,
    )
    try:
        data = explaining.dataset(repository, name)
    except ConflictError:  # It is too early, which the page says.
        return nothing
    if not np.var(data.values):
        return nothing

    # A formula is as well known as the least known result that it is computed from.
    trees = observations.problem.formulas
    behind = {name} if is_learned else used_by(trees[name], trees)
    r2 = min(_r2(predictor, one.name) for one in observations.problem.learned if one.name in behind)
    values = observations.values(name)
    known = ~np.isnan(values)
    points = observations.points[known]
    found = effects(predictor.surrogate, name, points, values[known], trusts_model=r2 > MIN_R2)
    return Explanation(
        objective=name,
        descriptors=nothing.descriptors,
        sources=nothing.sources,
        margin=predictor.surrogate.noise_margins().get(name),
        expected_gain=predictor.expected_gain(objective),
        r2=r2 if is_learned else None,
        effects=tuple(found),
        screening=explaining.screen(
            data, runner, generations=SCREEN_GENERATIONS, max_rows=SCREEN_ROWS
        ),
        rules=explaining.rules(data, runner),
    )
