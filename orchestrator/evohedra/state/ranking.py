"""Which measured points are the best, and which may not be recommended at all."""

import math
import statistics
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from evohedra.state import computing, rules, suspects, versions
from evohedra.state.repository import Repository
from evohedra_schemas.direction import utility
from evohedra_schemas.exchange import Result
from evohedra_schemas.objectives import Objective, Side
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignRecord, Individual, Measurement

Replicates = list[Measurement]


class Appraisal(NamedTuple):
    """What can be said of one result without the others, for as long as the problem stays."""

    recipe: str
    broken_rule: str | None
    rating: tuple[float, ...]


@dataclass(frozen=True)
class Ranking:
    groups: list[Replicates]
    """The results of each point that may be recommended, best first, goal by goal."""
    front: list[Result]
    """The points that no other matches in every goal. With one goal, the best alone."""
    believed: list[Measurement]
    """Every result that has values and is not suspect."""
    suspects: list[suspects.Suspect]
    ruled_out: dict[str, str]
    """For each trial whose point is not allowed today, the rule that it breaks."""
    appraisals: dict[str, Appraisal]
    """By the measurement's id, so that the next ranking need only look at what is new."""


def rank(repository: Repository, campaign: CampaignRecord | None = None) -> Ranking:
    """Ranks again only after a new measurement or a new version of the problem."""
    campaign = campaign or repository.campaign()
    with repository.ranking_lock:
        basis = len(campaign.problems), sum(repository.tally(Measurement).values())
        known_basis, problem, known = repository.derived.get("ranking", (None, None, None))
        ranking: Ranking = known
        if known_basis != basis:
            appraisals = known.appraisals if known and _is_alike(problem, campaign.problem) else {}
            ranking = _rank(repository, campaign, repository.results(), appraisals)
            repository.derived["ranking"] = basis, campaign.problem, ranking
        return ranking


def _is_alike(a: Problem, b: Problem) -> bool:
    return a.objectives == b.objectives and versions.same_space(a, b)


def rank_as_if(repository: Repository, campaign: CampaignRecord) -> Ranking:
    """Under a version of the problem that is not stored."""
    results = computing.completed(campaign.problems, repository.results_as_told())
    return _rank(repository, campaign, results, {})


def _rank(
    repository: Repository,
    campaign: CampaignRecord,
    results: Sequence[Measurement],
    known: Mapping[str, Appraisal],
) -> Ranking:
    problem = campaign.problem
    measured = [result for result in results if result.values]
    new = [result for result in measured if result.id not in known]
    appraisals = {**known, **_appraised(repository, campaign, new)}
    doubted = suspects.find(repository, problem, measured)
    doubted_trials = {suspect.result.trial for suspect in doubted}

    believed = []
    ruled_out = {}
    by_recipe: dict[str, Replicates] = {}
    ratings = {}
    for result in measured:
        recipe, broken_rule, rating = appraisals[result.id]
        if broken_rule:
            ruled_out[result.trial] = broken_rule
        if result.trial in doubted_trials:
            continue
        believed.append(result)
        if not broken_rule:
            by_recipe.setdefault(recipe, []).append(result)
            ratings[recipe] = rating
    ratings |= {key: _rating(problem, group) for key, group in by_recipe.items() if len(group) > 1}
    best_first = sorted(filter(ratings.__getitem__, ratings), key=ratings.__getitem__, reverse=True)
    groups = [by_recipe[recipe] for recipe in best_first]
    return Ranking(groups, front_of(problem, groups), believed, doubted, ruled_out, appraisals)


def _appraised(
    repository: Repository, campaign: CampaignRecord, results: Sequence[Measurement]
) -> dict[str, Appraisal]:
    problem = campaign.problem
    names = problem.columns.keys()
    ruled_out = _ruled_out(repository, campaign, results)
    appraisals = {}
    for result in results:
        point = result.point
        if point.keys() != names:  # It is from another version of the problem.
            point = versions.restated(problem, point)
        appraisals[result.id] = Appraisal(
            suspects.recipe_key(point), ruled_out.get(result.trial), _rating(problem, [result])
        )
    return appraisals


def _rating(problem: Problem, group: Replicates) -> tuple[float, ...]:
    """The utility of each goal. Empty if the means are not within the limits."""
    values = assured(problem.objectives, group)
    return tuple(utilities(problem, values)) if is_acceptable(problem, values) else ()


def summary(group: Sequence[Measurement]) -> Result:
    first = group[0]
    return Result(
        id=first.trial,
        point=first.point,
        values=means(group),
        bounds=_bounds(group),
        std={name: _known_error(group, name) for one in group for name in one.std},
        meta={key: value for one in reversed(group) for key, value in one.meta.items()},
        replicates=len(group),
        generation=first.generation,
    )


def means(group: Sequence[Measurement]) -> dict[str, float]:
    if len(group) == 1:
        return group[0].values
    names = dict.fromkeys(name for one in group for name in one.values)
    return {
        name: statistics.fmean(one.values[name] for one in group if name in one.values)
        for name in names
    }


def assured(objectives: Sequence[Objective], group: Sequence[Measurement]) -> dict[str, float]:
    """The means, with each bound as bad as it may be: a purity of <99 meets no least purity."""
    values = means(group)
    bounds = _bounds(group)
    for objective in objectives if bounds else ():
        name = objective.name
        if name in bounds:
            far = objective.far_end(bounds[name])
            is_worse = objective.goal and utility(objective, far) < utility(objective, values[name])
            if is_worse or not objective.accepts(far):
                values = values | {name: far}
    return values


def _known_error(group: Sequence[Measurement], name: str) -> float:
    """Of the mean."""
    errors = [one.std.get(name, 0) for one in group if name in one.values]
    return math.hypot(*errors) / max(len(errors), 1)


def _bounds(group: Sequence[Measurement]) -> dict[str, Side]:
    """The mean of a bound and of exact values is a bound. That of opposite bounds is none."""
    if len(group) == 1:
        return group[0].bounds
    told = dict.fromkeys(pair for one in group for pair in one.bounds.items())
    side_counts = Counter(name for name, _ in told)
    return {name: side for name, side in told if side_counts[name] == 1}


def is_acceptable(problem: Problem, values: dict[str, float]) -> bool:
    """Whether the values meet every limit and include every goal."""
    for objective in problem.objectives:
        value = values.get(objective.name)
        if (value is None and objective.goal) or not objective.accepts(value):
            return False
    return True


def utilities(problem: Problem, values: dict[str, float]) -> list[float]:
    return [utility(goal, values[goal.name]) for goal in problem.goals]


def front_of(problem: Problem, groups: Sequence[Replicates]) -> list[Result]:
    """`groups` are in order, best first."""
    kept: list[tuple[list[float], Result]] = []
    for group in groups if len(problem.goals) > 1 else groups[:1]:
        ours = utilities(problem, assured(problem.objectives, group))
        if not any(
            all(a >= b for a, b in zip(other, ours, strict=True)) for other, _ in reversed(kept)
        ):
            kept.append((ours, summary(group)))
    return [result for _, result in kept]


def _ruled_out(
    repository: Repository, campaign: CampaignRecord, results: Sequence[Measurement]
) -> dict[str, str]:
    """The one rule for whether a measured point may be recommended, however it came in.

    What was really made must obey today's rules, within the tolerance of a reading. That tolerance
    is for dosing, so a plan that a later version forbids gets none.
    """
    if not results:
        return {}
    problem = versions.widened(campaign.problems, results)
    broken = rules.broken(problem, [result.point for result in results], as_made=True)
    found = {result.trial: rule for result, rule in zip(results, broken, strict=True) if rule}
    if all(versions.same_space(version, campaign.problem) for version in campaign.problems):
        return found
    individuals = repository.unchanging(Individual)
    planned = [one for one in results if not one.imported and one.trial not in found]
    plans = [individuals[result.individual].point for result in planned]
    broken = rules.broken(problem, plans, any_step=True)
    return found | {
        result.trial: rule
        for result, plan, rule in zip(planned, plans, broken, strict=True)
        if rule and suspects.recipe_key(plan) == suspects.recipe_key(result.point)
    }
