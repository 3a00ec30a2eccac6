"""The slow parts of the report. They run as tasks, and a page shows the last that were stored."""

import contextlib

import numpy as np

from evohedra.analysis import explaining, knowledge
from evohedra.engine import estimates, regions
from evohedra.engine.predictor import Predictor
from evohedra.runners.base import Runner
from evohedra.state.ranking import rank
from evohedra.state.repository import Repository
from evohedra_schemas.errors import ConflictError, InputError, TaskError
from evohedra_schemas.findings import WINDOW_PROBABILITY, Explanation, Validation, Window
from evohedra_schemas.objectives import Objective
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Analysis, EarlierResult, Measurement, SourceChange
from evohedra_schemas.variables import Categorical, Mixture
from evohedra_worker import effects, single_threaded

FAVOURITES = 3
SCREEN_GENERATIONS = 25
SCREEN_ROWS = 400
"""Fewer than when the user asks for a screening, so that the report comes sooner."""
MAX_SMALL = 3
METHOD = 6
"""Raise it when an analysis changes its meaning, so that stored ones are not shown."""


def stored(repository: Repository) -> tuple[Analysis | None, bool]:
    """The last analysis, and whether it knows all that has happened."""
    last = repository.one(Analysis, "latest")
    if not last or last.method != METHOD or last.problem_version < repository.campaign().renamed:
        return None, False
    return last, (last.measurements, last.problem_version) == _basis(repository)


def refresh(repository: Repository, runner: Runner) -> None:
    """Computes and stores the analysis, unless the stored one is current."""
    campaign = repository.campaign()
    estimates.refresh(repository, campaign, rank(repository, campaign), runner)
    last, current = stored(repository)
    if current and last and not last.error:
        return
    measurements, version = _basis(repository)
    new = Analysis(
        campaign=repository.key,
        id="latest",
        measurements=measurements,
        problem_version=version,
        method=METHOD,
    )
    try:
        with contextlib.suppress(ConflictError):  # There are no results to predict from yet.
            predictor = Predictor.of(repository, runner)
            problem = predictor.observations.problem
            explanations = [
                _explain(repository, runner, predictor, objective)
                for objective in problem.searched
                if not problem.is_known(objective.name)
            ]
            favourites = predictor.favourites(FAVOURITES)
            new = new.model_copy(
                update={
                    "favourites": tuple(favourites),
                    "outlooks": tuple(predictor.outlooks()),
                    "explanations": tuple(explanations),
                    "window": likely_window(predictor),
                    "surface": regions.surface(predictor, (), None) if favourites else None,
                }
            )
    except TaskError as error:
        new = new.model_copy(update={"error": str(error)})
    repository.overwrite(new)


def likely_window(predictor: Predictor) -> Window | None:
    """None if there is no limit, or no recipe is likely enough to meet them."""
    with contextlib.suppress(InputError, ConflictError):
        return regions.window(predictor, None, WINDOW_PROBABILITY)
    return None


def _is_small(problem: Problem) -> bool:
    """Whether a contour shows nearly all of it, and so says more than rules do."""
    chosen = [one for one in problem.variables if not one.role]
    sizes = [len(one.components) - 1 if isinstance(one, Mixture) else 1 for one in chosen]
    return 2 <= sum(sizes) <= MAX_SMALL and not all(isinstance(one, Categorical) for one in chosen)


def _basis(repository: Repository) -> tuple[int, int]:
    told = sum(repository.count(kind) for kind in (Measurement, EarlierResult, SourceChange))
    return told, len(repository.campaign().problems)


@single_threaded()
def _explain(
    repository: Repository, runner: Runner, predictor: Predictor, objective: Objective
) -> Explanation:
    name = objective.name
    observations = predictor.observations
    is_learned = not objective.formula
    nothing = Explanation(
        objective=name,
        validation=predictor.validation(name) if is_learned else Validation(),
        descriptors=knowledge.descriptor_trust(observations, runner, name) if is_learned else (),
        sources=knowledge.source_trust(predictor, name) if is_learned else (),
        r2=None,
        effects=(),
        screening=None,
        rules=None,
    )
    try:
        data = explaining.of_campaign(repository, name)
    except ConflictError:  # It is too early, which the page says.
        return nothing
    if not np.var(data.values):
        return nothing

    # A formula is as well known as the least known result that it is computed from.
    has_skill = all(
        predictor.validation(one).has_skill for one in observations.learned_behind(objective)
    )
    values = observations.values(name)
    known = ~np.isnan(values)
    points = observations.results.points[known]
    found = effects(predictor.surrogate, name, points, values[known], trusts_model=has_skill)
    screening = explaining.screen(
        data, runner, generations=SCREEN_GENERATIONS, max_rows=SCREEN_ROWS
    )
    return nothing.model_copy(
        update={
            "margin": predictor.surrogate.noise_margin(name),
            "r2": nothing.validation.r2,
            "effects": tuple(found),
            "screening": screening,
            "rules": None if _is_small(observations.problem) else explaining.rules(data, runner),
        }
    )
