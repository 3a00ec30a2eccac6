"""Where a campaign stands."""

from collections.abc import Iterator, Sequence

from evohedra import estimates, outages, standings, wording
from evohedra.history import History
from evohedra.leases import shown
from evohedra.lifecycle import OPEN
from evohedra.runners.base import Runner
from evohedra.standings import Ranking
from evohedra.store.base import Store
from evohedra.wording import plural
from evohedra_schemas.exchange import JobView, Status
from evohedra_schemas.http import Summary
from evohedra_schemas.records import CampaignRecord, Estimate, Job, Measurement, ModelRecord
from evohedra_schemas.search import MAX_BATCH

MAX_NAMED = 10


def summaries(store: Store) -> list[Summary]:
    records = (History(store, name).campaign() for name in store.campaigns())
    return [Summary(name=r.id, state=r.state, generation=r.generation) for r in records]


def unresolved(history: History) -> list[JobView]:
    return [
        JobView(
            **dict(shown(job)),
            holder=job.hold.holder if job.hold else "a plate" if job.asked else None,
            expires=job.hold and job.hold.expires,
            error=job.error,
        )
        for job in history.store.find(Job, history.name, states=(*OPEN, "failed"))
    ]


def status(history: History, runner: Runner, ranking: Ranking | None = None) -> Status:
    """`ranking` spares a caller who has ranked the results a second ranking."""
    workers = runner.workers()
    campaign, results = history.campaign(), history.results()
    jobs = history.store.tally(Job, history.name)
    ranking = ranking or standings.rank(history, campaign)
    estimate = estimates.stored(history)
    conflicts = _open_conflicts(history)
    upcoming = history.generation(campaign.generation + 1)
    return Status(
        name=campaign.id,
        state=campaign.state,
        reason=campaign.reason,
        objectives=campaign.problem.objectives,
        generation=campaign.generation,
        stage=upcoming.state if upcoming else None,
        version=len(campaign.problems),
        evaluated=sum(not (one.imported or one.unmakeable) for one in results),
        imported=sum(one.imported for one in results),
        unmakeable=sum(one.unmakeable and not one.imported for one in results),
        failed=jobs.get("failed", 0),
        pending=sum(jobs.get(state, 0) for state in OPEN),
        overdue=jobs.get("overdue", 0),
        conflicts=conflicts,
        workers=None
        if workers is None
        else len({name for names in workers.values() for name in names}),
        budget=campaign.problem.search.budget,
        best=estimates.beside(history, ranking.front[0], estimate) if ranking.front else None,
        front=len(ranking.front),
        needs=(
            *_needs(history, campaign, jobs, conflicts, workers, runner.outage),
            *_evaluator_needs(history, campaign, jobs),
            *map(str, ranking.suspects[:MAX_NAMED]),
            *_missing_values(campaign, results),
        ),
        notes=(
            *_target_notes(campaign, ranking, estimate),
            *_better_but_ruled_out(campaign, ranking),
            *_model_notes(history, campaign.generation),
        ),
    )


def _open_conflicts(history: History) -> int:
    """A contradiction is settled once the job's result is confirmed, corrected or excluded."""
    told = [one for one in history.measurements().values() if one.state == "conflict"]
    trials = history.trials() if told else {}
    return sum(
        trials[one.tag].revision == 1 or one.received >= trials[one.tag].received for one in told
    )


def _needs(
    history: History,
    campaign: CampaignRecord,
    jobs: dict[str, int],
    conflicts: int,
    workers: dict[str, list[str]] | None,
    outage: str,
) -> Iterator[str]:
    if campaign.state == "failed":
        yield f"It has failed in {campaign.reason} Resume it to try again."
    if overdue := jobs.get("overdue"):
        yield (
            f"Overdue, waiting for a person: {plural(overdue, 'job')}. Tell, retry or reject them."
        )
    changed = (
        history.store.find(Job, history.name, states=OPEN) if len(campaign.problems) > 1 else []
    )
    if flagged := sum(job.flag is not None for job in changed):
        yield f"Handed out and no longer allowed: {plural(flagged, 'job')}. Tell or reject them."
    if conflicts:
        yield (
            f"Contradicted and kept on record: {plural(conflicts, 'result')}. "
            "`evohedra revisions` shows a job's. Confirm or correct the stored result."
        )
    if workers == {}:
        yield outage
    elif workers and (idle := [queue for queue, names in workers.items() if not names]):
        yield (
            f"There is no worker running for {' or '.join(idle)} tasks. "
            "Start one with `evohedra worker`."
        )


def _evaluator_needs(
    history: History, campaign: CampaignRecord, jobs: dict[str, int]
) -> Iterator[str]:
    if jobs.get("failed", 0) >= outages.FAILURES_IN_A_ROW and not jobs.get("done"):
        yield "No job has worked yet. If the evaluator was at fault, mend it and retry the jobs."
    queued = history.store.find(Job, history.name, states=["queued"], limit=MAX_BATCH)
    if control := next((job for job in queued if job.purpose == "control" and job.error), None):
        yield (
            f"The evaluator seems to be down: it fails also where it once worked ({control.error})."
            " The jobs that failed meanwhile are queued again."
        )


def _missing_values(campaign: CampaignRecord, results: Sequence[Measurement]) -> Iterator[str]:
    wanted = [{one.name for one in problem.objectives} for problem in campaign.problems]
    own = [result for result in results if result.values and not result.imported]
    for name in (objective.name for objective in campaign.problem.objectives):
        if ids := [
            result.tag
            for result in own
            if name not in result.values and name in wanted[result.problem_version - 1]
        ]:
            listed = ", ".join(ids[:MAX_NAMED]) + ", ..." * (len(ids) > MAX_NAMED)
            yield f"{name} is missing for {plural(len(ids), 'job')}: {listed}. Tell it when known."


def _target_notes(
    campaign: CampaignRecord, ranking: Ranking, estimate: Estimate | None
) -> Iterator[str]:
    if estimate and estimate.error:
        yield f"noise could not be allowed for. {estimate.error}"
    on_target = estimates.on_target(campaign.problem, ranking)
    if on_target and estimate and not estimate.reached:
        yield (
            f"{on_target[0][0].tag} meets the target as measured, but that may be noise. "
            "The target is reached once the model or replicates agree, or you confirm that result."
        )


def _better_but_ruled_out(campaign: CampaignRecord, ranking: Ranking) -> Iterator[str]:
    """The result that would be best but for a rule, or but for a limit that has changed."""
    problem, goal = campaign.problem, campaign.problem.goals[0]
    found = []
    for result in ranking.believed:
        if goal.name not in result.values:
            continue
        if standings.is_acceptable(problem, result.values):
            rule = ranking.ruled_out.get(result.tag)
        else:
            then = campaign.problems[result.problem_version - 1]
            rule = "a new limit" if standings.is_acceptable(then, result.values) else None
        if rule:
            found.append((goal.sign * result.values[goal.name], result, rule))
    if found:
        merit, result, rule = max(found, key=lambda entry: entry[0])
        if not ranking.front or merit > goal.sign * ranking.front[0].values[goal.name]:
            yield (
                f"the best result, {result.tag} with {wording.pairs(result.values)}, is ruled out: "
                f"it breaks {rule}. It still teaches the models."
            )


def _model_notes(history: History, number: int) -> list[str]:
    generation = history.generation(number)
    records = history.store.get(ModelRecord, history.name, generation.models if generation else ())
    return list(
        dict.fromkeys(note for record in records.values() for note in record.trained.notes)
    )[:5]
