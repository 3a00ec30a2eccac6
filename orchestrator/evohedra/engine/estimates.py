"""What the best results are truly worth, and so whether a target is reached or was luck."""

import math
from collections.abc import Sequence

from evohedra.runners.local import LocalRunner
from evohedra.state import versions
from evohedra.state.means import Replicates, assured
from evohedra.state.ranking import Ranking
from evohedra.state.repository import Repository
from evohedra_schemas.direction import reaches
from evohedra_schemas.errors import TaskError
from evohedra_schemas.exchange import Result
from evohedra_schemas.messages import EstimateTask, TrueValues
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignRecord, Estimate, Job, Measurement

MIN_RESULTS = 12
"""With fewer, only a replicate can show noise. On plates that would cost a whole further round."""
MAX_MISS_CHANCE = 0.1
"""The greatest chance of being luck at which a result counts as reaching the target."""
MAX_MISS_CHANCE_IN_KNOWN_NOISE = 0.2
"""The same once replicates have measured the noise, so that the chance is itself more certain."""
HOPELESS_MISS_CHANCE = 0.9
"""Past this chance of being luck, a result is not worth a replicate."""
MAX_REPLICATES = 4
"""The most results of one point that are spent on settling whether it reaches the target."""
MAX_POINTS = 50
"""The most points on target that are looked at."""


def stored(repository: Repository) -> Estimate | None:
    return repository.one(Estimate, "latest")


def on_target(problem: Problem, ranking: Ranking) -> list[Replicates]:
    """The points whose measured mean meets the target, best first."""
    goal = problem.goals[0]
    target = problem.search.target
    if target is None or ranking.is_provisional:
        return []
    return [
        group
        for group in ranking.leading(MAX_POINTS)
        if reaches(goal, assured([goal], group)[goal.name], target)
    ]


def ids(groups: Sequence[Replicates]) -> tuple[str, ...]:
    return tuple(result.id for group in groups for result in group)


def beside(repository: Repository, best: Result, estimate: Estimate | None) -> Result:
    """The best result with its estimate, if that is of it and knows every result."""
    if estimate is None or estimate.best != best.id:
        return best
    if estimate.measurements != repository.count(Measurement):
        return best
    return best.model_copy(update={"estimate": estimate.predicted})


def refresh(repository: Repository, campaign: CampaignRecord, ranking: Ranking) -> Estimate | None:
    """The estimate for the results as they are now. None while there is no best result."""
    last = stored(repository)
    if not ranking.front:
        return None
    candidates = on_target(campaign.problem, ranking)
    new = Estimate(
        campaign=repository.name,
        id="latest",
        measurements=repository.count(Measurement),
        problem_version=len(campaign.problems),
        best=ranking.front[0].id,
        on_target=ids(candidates),
        reached=bool(candidates),
    )
    basis = {"measurements", "problem_version", "best", "on_target"}
    if last and last.model_dump(include=basis) == new.model_dump(include=basis):
        return last
    try:
        new = _allowing_for_noise(repository, new, campaign, ranking, candidates)
    except TaskError as error:  # The measured values then stand, and the status says why.
        new = new.model_copy(update={"error": str(error)})
    repository.overwrite(new)
    return new


def _allowing_for_noise(
    repository: Repository,
    estimate: Estimate,
    campaign: CampaignRecord,
    ranking: Ranking,
    candidates: list[Replicates],
) -> Estimate:
    name = campaign.problem.goals[0].name
    groups = candidates or ranking.leading(1)
    if campaign.problem.is_known(name) or any(name in one.bounds for one in groups[0]):
        return estimate  # It has no noise, or no value that noise could have moved.
    replicated = ranking.replicated()
    noise_is_seen = not all(_is_repeatable(group, name) for group in replicated)
    jobs = repository.get(Job, [group[0].trial for group in candidates])
    has_evaluator = any(job.hold for job in jobs.values())
    is_too_early = ranking.believed_count < MIN_RESULTS and not has_evaluator
    if not noise_is_seen and (replicated or is_too_early):
        return estimate

    found = _true_values(campaign, ranking, groups)
    changes: dict[str, object] = {"predicted": {name: found.first} if found.is_noisy else {}}
    if candidates and not any(result.confirmed for group in groups for result in group):
        miss_chance = min(found.miss_chances)
        group = groups[found.miss_chances.index(miss_chance)]
        greatest = MAX_MISS_CHANCE_IN_KNOWN_NOISE if noise_is_seen else MAX_MISS_CHANCE
        reached = miss_chance <= greatest
        # From so few results the model can be sure for no reason.
        reached &= noise_is_seen or ranking.believed_count >= MIN_RESULTS
        changes["reached"] = reached
        # Until replicates have shown noise, it may be a rough but repeatable result.
        if not reached and len(group) < MAX_REPLICATES:
            is_hopeless = noise_is_seen and miss_chance > HOPELESS_MISS_CHANCE
            changes["to_replicate"] = None if is_hopeless else group[0].trial
    return estimate.model_copy(update=changes)


def _is_repeatable(group: Replicates, name: str) -> bool:
    values = [result.values[name] for result in group if name in result.values]
    return math.isclose(min(values), max(values))


def _true_values(
    campaign: CampaignRecord, ranking: Ranking, groups: Sequence[Replicates]
) -> TrueValues:
    # Imported here so that commands that compute nothing start without numpy.
    import numpy as np

    from evohedra_worker import encode, pack, space_of

    name = campaign.problem.goals[0].name
    results = [result for result in ranking.believed() if name in result.values]
    problem = versions.widened(campaign.problems, results)
    space = space_of(problem)
    task = EstimateTask(
        problem=problem,
        generation=0,
        points=pack(encode(space, [result.point for result in results])),
        values=pack(np.array([result.values[name] for result in results])),
        asked=pack(encode(space, [group[0].point for group in groups])),
    )
    # It takes a moment, and `tell` must not wait for a worker to learn that a campaign is over.
    return LocalRunner().run([task])[0]
