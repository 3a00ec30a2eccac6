"""Which variables matter and by which rules, in a table or in a campaign."""

from collections.abc import Sequence

import numpy as np

from evohedra.runners.base import Runner
from evohedra.sheets.datasets import Dataset
from evohedra.state import versions
from evohedra.state.ranking import rank
from evohedra.state.repository import Repository
from evohedra_schemas.base import Point
from evohedra_schemas.errors import ConflictError, InputError
from evohedra_schemas.explain import suggest
from evohedra_schemas.findings import RuleBook, Screening
from evohedra_schemas.messages import MAX_SCREENED_ROWS, RulesTask, ScreenTask
from evohedra_schemas.points import PointReader
from evohedra_worker import encode, pack, space_of

MIN_RESULTS = 20
"""With fewer, a variable or a rule would stand out by chance."""


def dataset(repository: Repository, objective: str | None = None) -> Dataset:
    """A campaign's results of one objective, by default the first goal."""
    campaign = repository.campaign()
    names = [one.name for one in campaign.problem.objectives]
    objective = objective or campaign.problem.goals[0].name
    if objective not in names:
        raise InputError(
            f"{objective!r} is not an objective of {repository.name}.{suggest(objective, names)}"
        )
    ranking = rank(repository, campaign)
    results = [one for one in ranking.records(ranking.believed) if objective in one.values]
    if len(results) < MIN_RESULTS:
        raise ConflictError(
            f"It is too early: {repository.name} has {len(results)} results of {objective}, "
            f"and this needs {MIN_RESULTS}."
        )
    points = [result.point for result in results]
    values = [result.values[objective] for result in results]
    return Dataset(versions.widened(campaign.problems, results), objective, points, values)


def screen(
    data: Dataset,
    runner: Runner,
    penalty: float = 0.002,
    generations: int = 100,
    max_rows: int = MAX_SCREENED_ROWS,
) -> Screening:
    """Which variables predict the target. Each must lower the error by `penalty` of its range."""
    if not 0 <= penalty <= 1:
        raise InputError(
            f"The penalty is a share of the target's range, from 0 to 1, not {penalty}."
        )
    task = ScreenTask(
        problem=data.problem,
        generation=0,
        target=data.target,
        points=pack(encode(space_of(data.problem), data.points)),
        values=pack(np.array(data.values, float)),
        classes=bool(data.classes),
        penalty=penalty,
        generations=generations,
        max_rows=max_rows,
    )
    (found,) = runner.run([task])
    return found.model_copy(update={"notes": (*data.notes, *found.notes)})


def rules(data: Dataset, runner: Runner, asked: Sequence[Point] = ()) -> RuleBook:
    """Fuzzy rules that describe the target, and what they say of the points that are asked."""
    asked = PointReader(data.problem).points(asked, "The rules were not asked.")
    space = space_of(data.problem)
    task = RulesTask(
        problem=data.problem,
        generation=0,
        target=data.target,
        points=pack(encode(space, data.points)),
        values=pack(np.array(data.values, float)),
        asked=pack(encode(space, asked)),
    )
    (book,) = runner.run([task])
    (objective,) = (one for one in data.problem.objectives if one.name == data.target)
    answers = (None if one is None else objective.within_range(one) for one in book.answers)
    return book.model_copy(update={"answers": tuple(answers)})
