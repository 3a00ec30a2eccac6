"""Which measured points are the best."""

import statistics
from collections.abc import Sequence

from evohedra import versions
from evohedra_schemas.exchange import Result
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignRecord, Measurement


def ranking(campaign: CampaignRecord, results: Sequence[Measurement]) -> list[list[Measurement]]:
    """The replicates of each point that may be recommended, best first, goal by goal."""
    problem, groups = campaign.problem, dict[tuple[object, ...], list[Measurement]]()
    columns = list(problem.columns)
    for result in eligible(campaign, [result for result in results if result.values]):
        groups.setdefault(tuple([x or 0 for x in map(result.point.get, columns)]), []).append(
            result
        )
    rated = [
        (_merits(problem, values), group)
        for group in groups.values()
        if _fits(problem, values := means(group))
    ]
    return [group for _, group in sorted(rated, key=lambda pair: pair[0], reverse=True)]


def front(problem: Problem, ranked: Sequence[Sequence[Measurement]]) -> list[Result]:
    """Of a ranking, the points that no other matches in every goal.

    With one goal, the best alone.
    """
    kept: list[tuple[list[float], Result]] = []
    for group in ranked if len(problem.goals) > 1 else ranked[:1]:
        merits = _merits(problem, means(group))
        if not any(
            all(a >= b for a, b in zip(other, merits, strict=True)) for other, _ in reversed(kept)
        ):
            kept.append((merits, summary(group)))
    return [result for _, result in kept]


def leaders(campaign: CampaignRecord, results: Sequence[Measurement]) -> list[Result]:
    return front(campaign.problem, ranking(campaign, results))


def summary(group: Sequence[Measurement]) -> Result:
    first = group[0]
    return Result(
        id=first.tag,
        point=first.point,
        values=means(group),
        replicates=len(group),
        generation=first.generation,
    )


def eligible(campaign: CampaignRecord, results: Sequence[Measurement]) -> list[Measurement]:
    """Results from outside today's space teach the models, and are never recommended."""
    same = [versions.same_space(version, campaign.problem) for version in campaign.problems]
    doubtful = [one for one in results if one.imported or not all(same)]
    if not doubtful:
        return list(results)
    from evohedra.judging import breaches

    problem = versions.widened(campaign.problems, doubtful)
    verdicts = breaches(problem, [one.point for one in doubtful], as_made=True)
    outside = {one.id for one, rule in zip(doubtful, verdicts, strict=True) if rule}
    return [one for one in results if one.id not in outside]


def means(group: Sequence[Measurement]) -> dict[str, float]:
    if len(group) == 1:
        return group[0].values
    names = dict.fromkeys(name for one in group for name in one.values)
    return {
        name: statistics.fmean(one.values[name] for one in group if name in one.values)
        for name in names
    }


def _fits(problem: Problem, values: dict[str, float]) -> bool:
    return all(
        o.accepts(values.get(o.name)) and (o.name in values or not o.goal)
        for o in problem.objectives
    )


def _merits(problem: Problem, values: dict[str, float]) -> list[float]:
    return [goal.sign * values[goal.name] for goal in problem.goals]
