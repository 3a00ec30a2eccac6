"""What the best results are truly worth, and so whether a target is reached or was luck."""

import math
from collections.abc import Sequence

from evohedra.runners.base import Runner
from evohedra.state.means import Replicates, means, worst_case
from evohedra.state.ranking import Ranking
from evohedra.state.repository import Repository
from evohedra_schemas import direction
from evohedra_schemas.direction import reaches
from evohedra_schemas.errors import TaskError
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignRecord, Estimate, Job, Measurement
from evohedra_schemas.status import Result

MIN_RESULTS = 12
"""With fewer, only a replicate can show noise. On plates that would cost a whole further round."""
MAX_MISS_CHANCE = 0.1
"""The greatest chance of being luck at which a result counts as reaching the target."""
HOPELESS_MISS_CHANCE = 0.9
"""Past this chance of being luck, a result is not worth a replicate."""
NOTICEABLE = 0.03
"""Noise is evident where it has moved the best result by this share of the results' spread."""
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
        if reaches(goal, worst_case([goal], group)[goal.name], target)
    ]


def ids(groups: Sequence[Replicates]) -> tuple[str, ...]:
    return tuple(result.id for group in groups for result in group)


def beside(repository: Repository, best: Result, estimate: Estimate | None) -> Result:
    """The best result with its estimate, if that is of it and knows every result."""
    if estimate is None or estimate.best != best.id:
        return best
    is_renamed = not estimate.predicted.keys() <= best.values.keys()
    if is_renamed or estimate.measurements != repository.count(Measurement):
        return best
    return best.model_copy(update={"estimate": estimate.predicted})


def refresh(
    repository: Repository, campaign: CampaignRecord, ranking: Ranking, runner: Runner
) -> Estimate | None:
    """The estimate for the results as they are now. None while there is no best result."""
    last = stored(repository)
    if not ranking.front:
        return None
    candidates = on_target(campaign.problem, ranking)
    new = Estimate(
        campaign=repository.key,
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
        new = _allowing_for_noise(repository, runner, new, campaign, ranking, candidates)
    except TaskError as error:  # The measured values then stand, and the status says why.
        new = new.model_copy(update={"error": str(error)})
    repository.overwrite(new)
    return new


def _allowing_for_noise(
    repository: Repository,
    runner: Runner,
    estimate: Estimate,
    campaign: CampaignRecord,
    ranking: Ranking,
    candidates: list[Replicates],
) -> Estimate:
    name = campaign.problem.goals[0].name
    groups = candidates or ranking.leading(1)
    if campaign.problem.is_robust:
        return (
            _over_all_variants(repository, runner, estimate, campaign) if candidates else estimate
        )
    if campaign.problem.is_known(name) or any(name in one.bounds for one in groups[0]):
        return estimate  # It has no noise, or no value that noise could have moved.
    replicated = ranking.replicated()
    has_known_error = any(one.std.get(name) for one in groups[0])
    noise_is_seen = has_known_error or not all(_is_repeatable(one, name) for one in replicated)
    jobs = repository.get(Job, [group[0].trial for group in candidates])
    has_evaluator = any(job.hold for job in jobs.values())
    is_too_early = ranking.believed_count < MIN_RESULTS and not has_evaluator
    if not noise_is_seen and (replicated or is_too_early):
        return estimate

    # Imported here so that commands that compute nothing start without numpy.
    from evohedra.engine.predictor import Predictor

    predictor = Predictor.of(repository, runner)
    first, samples = predictor.true_values([group[0].point for group in groups], name)
    luck = abs(means(groups[0])[name] - first[name].mean)
    is_noisy = noise_is_seen or luck > NOTICEABLE * predictor.observations.spread(name)
    # A model that predicts nothing cannot tell noise from roughness either.
    is_shown = noise_is_seen or (is_noisy and not predictor.is_hopeless)
    changes: dict[str, object] = {"predicted": {name: first[name]} if is_shown else {}}
    target = campaign.problem.search.target
    is_vouched_for = any(result.confirmed for group in groups for result in group)
    if candidates and target is not None and not is_vouched_for:
        low, high = direction.on_target(campaign.problem.goals[0], target)
        miss_chances = ((samples < low) | (samples > high)).mean(0)
        miss_chance = float(miss_chances.min())
        group = groups[miss_chances.argmin()]
        reached = miss_chance <= MAX_MISS_CHANCE or not is_noisy
        # A model can take noise for detail, and be sure for no reason. One more job settles that.
        reached &= noise_is_seen or not has_evaluator
        changes["reached"] = reached
        # Until replicates have shown noise, it may be a rough but repeatable result.
        if not reached and len(group) < MAX_REPLICATES:
            is_hopeless = noise_is_seen and miss_chance > HOPELESS_MISS_CHANCE
            changes["to_replicate"] = None if is_hopeless else group[0].trial
    return estimate.model_copy(update=changes)


def _over_all_variants(
    repository: Repository, runner: Runner, estimate: Estimate, campaign: CampaignRecord
) -> Estimate:
    """One experiment cannot show that a recipe holds, so it is the recommended one that must."""
    from evohedra.engine.predictor import Predictor

    problem = campaign.problem
    assert problem.search.target is not None
    values = Predictor.of(repository, runner).true_values_of_best(problem.goals[0].name)
    low, high = direction.on_target(problem.goals[0], problem.search.target)
    miss_chance = ((values < low) | (values > high)).mean() if len(values) else 1
    return estimate.model_copy(update={"reached": bool(miss_chance <= MAX_MISS_CHANCE)})


def _is_repeatable(group: Replicates, name: str) -> bool:
    values = [result.values[name] for result in group if name in result.values]
    return math.isclose(min(values), max(values))
