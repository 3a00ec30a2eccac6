"""Where a campaign stands."""

from collections import Counter
from collections.abc import Iterator

from evohedra.analysis.needs import needs, open_conflicts
from evohedra.engine import estimates
from evohedra.engine.evolution_control import results_lacking
from evohedra.jobs import batches, budget
from evohedra.jobs.transitions import OPEN
from evohedra.jobs.views import as_open_jobs
from evohedra.runners.base import Runner
from evohedra.state import sources
from evohedra.state.ranking import Ranking, rank
from evohedra.state.repository import Repository
from evohedra_schemas import wording
from evohedra_schemas.exchange import JobView
from evohedra_schemas.records import (
    CampaignRecord,
    Estimate,
    Job,
    ModelRecord,
)
from evohedra_schemas.status import Counts, Status


def unresolved(repository: Repository) -> list[JobView]:
    jobs = repository.find(Job, states=(*OPEN, "failed"))
    return [
        JobView(
            **dict(open_job),
            holder=job.hold.holder if job.hold else "a plate" if job.asked else None,
            expires=job.hold and job.hold.expires,
            error=job.error,
            scheduler_id=job.scheduler_id,
        )
        for job, open_job in zip(
            jobs, as_open_jobs(repository, jobs, repository.campaign()), strict=True
        )
    ]


def status(repository: Repository, runner: Runner, ranking: Ranking | None = None) -> Status:
    """`ranking` spares a caller who has ranked the results a second ranking."""
    workers = runner.workers()
    campaign = repository.campaign()
    ranking = ranking or rank(repository, campaign)
    results = ranking.table.results
    cheaper = ranking.table.cheaper
    unmakeable = int((results.unmakeable & ~results.imported).sum())
    jobs = repository.tally(Job)
    estimate = estimates.stored(repository)
    upcoming = repository.generation(campaign.generation + 1)
    earlier = sources.counts(repository)
    has_model = bool(campaign.problem.search.method.models.candidates)
    unused = () if has_model else earlier
    spent = budget.spent(repository, campaign, jobs)
    return Status(
        name=campaign.name,
        group=campaign.group,
        state=campaign.state,
        reason=campaign.reason,
        objectives=campaign.problem.objectives,
        generation=campaign.generation,
        stage=upcoming.state if upcoming and campaign.state == "running" else None,
        version=len(campaign.problems),
        evaluated=int((~results.imported).sum()) - unmakeable + len(ranking.table.blanks),
        imported=int(results.imported.sum()),
        unmakeable=unmakeable + int((cheaper.unmakeable & ~cheaper.imported).sum()),
        failed=jobs.get("failed", 0),
        pending=sum(jobs.get(state, 0) for state in OPEN),
        overdue=jobs.get("overdue", 0),
        conflicts=len(open_conflicts(repository)),
        workers=None
        if workers is None
        else len({name for names in workers.values() for name in names}),
        budget=campaign.problem.search.budget,
        spent=spent,
        cheaper=dict.fromkeys(campaign.problem.cheaper_fidelities, 0)
        | Counter(cheaper.cheaper_fidelity[cheaper.has_values]),
        by_fidelity=_by_fidelity(repository, campaign, ranking),
        earlier=earlier if has_model else {},
        stock=batches.stocks_left(repository, campaign),
        best=estimates.beside(repository, ranking.front[0], estimate) if ranking.front else None,
        front=len(ranking.front),
        needs=tuple(need.text for need in needs(repository, campaign, ranking, runner, workers)),
        notes=(
            *budget.overspending(campaign, spent),
            *_target_notes(campaign, ranking, estimate),
            *wording.plate_effects(ranking.adjusted.effects),
            *_better_but_ruled_out(ranking),
            *_better_but_waiting(ranking),
            *_plain_ga_note(campaign, ranking),
            *(f"the search has no model, and so does not use {name}." for name in unused),
            *_model_notes(repository, campaign.generation),
        ),
    )


def _by_fidelity(
    repository: Repository, campaign: CampaignRecord, ranking: Ranking
) -> dict[str, Counts]:
    """A fidelity that an update has removed is counted for as long as it has jobs or results."""
    problem = campaign.problem
    if not problem.fidelities:
        return {}
    cheaper = ranking.table.cheaper
    jobs = repository.find(Job, states=(*OPEN, "failed"))
    used = [*cheaper.cheaper_fidelity, *filter(None, (job.cheaper_fidelity for job in jobs))]
    counts = {}
    for name in dict.fromkeys([*problem.cheaper_fidelities, *used, None]):
        rows = cheaper[cheaper.cheaper_fidelity == name] if name else ranking.table.results
        states = Counter(job.state for job in jobs if job.cheaper_fidelity == name)
        counts[name or problem.fidelities[-1].name] = Counts(
            evaluated=int((~rows.imported & ~rows.unmakeable).sum()),
            imported=int(rows.imported.sum()),
            pending=sum(states[state] for state in OPEN),
            failed=states["failed"],
            unmakeable=int((~rows.imported & rows.unmakeable).sum()),
        )
    return counts


def _target_notes(
    campaign: CampaignRecord, ranking: Ranking, estimate: Estimate | None
) -> Iterator[str]:
    if estimate and estimate.error:
        yield f"noise could not be allowed for. {estimate.error}"
    on_target = estimates.on_target(campaign.problem, ranking)
    if on_target and estimate and not estimate.reached and campaign.problem.is_robust:
        judged = wording.judged(campaign.problem)
        yield f"the target is reached once a recipe is likely to meet it{judged}."
    elif on_target and estimate and not estimate.reached:
        yield (
            f"{on_target[0][0].trial} meets the target as measured, but that may be noise. "
            "The target is reached once the model or replicates agree, or you confirm that result."
        )


def _better_but_ruled_out(ranking: Ranking) -> Iterator[str]:
    if found := ranking.best_set_aside():
        result, rule = found
        yield (
            f"the best result, {result.trial} with {wording.pairs(result.values)}, is ruled "
            f"out: it breaks {rule}. It still teaches the models."
        )


def _better_but_waiting(ranking: Ranking) -> Iterator[str]:
    if result := ranking.better_but_waiting():
        yield (
            f"{result.id} with {wording.told(result)} may prove better, "
            f"but {wording.outstanding(result)}."
        )


def _plain_ga_note(campaign: CampaignRecord, ranking: Ranking) -> Iterator[str]:
    measured = int(ranking.table.results.has_values.sum())
    if measured and (lacking := results_lacking(campaign.problem, measured)):
        more = wording.plural(lacking, "more result")
        yield f"the plain GA breeds for now, since the smallest model needs {more} to learn from."


def _model_notes(repository: Repository, number: int) -> list[str]:
    """Of an emitted generation. Its models are large, so they are read only once."""
    known: tuple[int, list[str]] = repository.cache.get("model notes", (0, []))
    if number > known[0]:
        generation = repository.generations(number)[-1]
        records = repository.get(ModelRecord, generation.models)
        notes = [note for record in records.values() for note in record.trained.notes]
        notes += [
            f"{name} teaches nothing, since its results do not differ."
            for name in generation.idle_sources
        ]
        repository.cache["model notes"] = known = number, list(dict.fromkeys(notes))[:5]
    return known[1]
