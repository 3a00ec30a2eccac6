"""Which variables matter and by which rules, in a table or in a campaign."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evohedra.drafts.datasets import Dataset
from evohedra.runners.base import Runner
from evohedra.state import versions
from evohedra.state.ranking import rank
from evohedra.state.repository import Repository
from evohedra_schemas.base import Point
from evohedra_schemas.errors import ConflictError, InputError
from evohedra_schemas.explain import suggest
from evohedra_schemas.findings import RuleBook, Screening
from evohedra_schemas.messages import MAX_SCREENED_ROWS, RulesTask, ScreenTask
from evohedra_schemas.points import PointReader
from evohedra_schemas.problem import Problem
from evohedra_worker import Floats, encode, pack, space_of

MIN_RESULTS = 20
"""With fewer, a variable or a rule would stand out by chance."""


@dataclass(frozen=True)
class Explained:
    """One target's results, as the models take them."""

    problem: Problem
    target: str
    points: Floats
    values: Floats
    has_classes: bool = False
    notes: Sequence[str] = ()


def of_table(table: Dataset) -> Explained:
    points = encode(space_of(table.problem), table.points)
    values = np.array(table.values, float)
    return Explained(table.problem, table.target, points, values, bool(table.classes), table.notes)


def of_campaign(repository: Repository, objective: str | None = None) -> Explained:
    """A campaign's results of one objective, by default the first goal."""
    campaign = repository.campaign()
    names = [one.name for one in campaign.problem.objectives]
    objective = objective or campaign.problem.goals[0].name
    if objective not in names:
        raise InputError(
            f"{objective!r} is not an objective of {repository.name}.{suggest(objective, names)}"
        )
    believed = rank(repository, campaign).believed
    results = believed[~believed.lacks(campaign.problem, objective)]
    if len(results) < MIN_RESULTS:
        raise ConflictError(
            f"It is too early: {repository.name} has {len(results)} results of {objective}, "
            f"and this needs {MIN_RESULTS}."
        )
    problem = versions.with_labels_of(campaign.problems, results.labels_used(campaign.problems))
    points = results.for_models(campaign.problems, problem).points
    return Explained(problem, objective, points, results.values_of(campaign.problem, objective))


def screen(
    data: Explained,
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
        points=pack(data.points),
        values=pack(data.values),
        classes=data.has_classes,
        penalty=penalty,
        generations=generations,
        max_rows=max_rows,
    )
    (found,) = runner.run([task])
    return found.model_copy(update={"notes": (*data.notes, *found.notes)})


def rules(data: Explained, runner: Runner, asked: Sequence[Point] = ()) -> RuleBook:
    """Fuzzy rules that describe the target, and what they say of the points that are asked."""
    asked = PointReader(data.problem).points(asked, "The rules were not asked.")
    task = RulesTask(
        problem=data.problem,
        generation=0,
        target=data.target,
        points=pack(data.points),
        values=pack(data.values),
        asked=pack(encode(space_of(data.problem), asked)),
    )
    (book,) = runner.run([task])
    (objective,) = (one for one in data.problem.objectives if one.name == data.target)
    answers = (None if one is None else objective.within_range(one) for one in book.answers)
    return book.model_copy(update={"answers": tuple(answers)})
