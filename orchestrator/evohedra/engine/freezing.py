"""Step 1 of a generation: writes down all that it is computed from."""

from evohedra.engine import evolution_control
from evohedra.engine.plan import Begin, Snapshot
from evohedra.jobs import batches, budget, controls, outages, plates, stocks
from evohedra.jobs.transitions import OPEN
from evohedra.state.ranking import Ranking
from evohedra.state.repository import Repository, now
from evohedra_schemas.records import EarlierResult, Generation, Job, SourceChange


def freeze(repository: Repository, state: Snapshot, step: Begin, ranking: Ranking) -> Generation:
    """What the snapshot has counted none of is not looked for."""
    number = state.campaign.generation + 1
    pending = repository.find(Job, states=OPEN) if state.open else []
    problem = state.campaign.problem
    plate = state.emitted[-1].plate if step.replacing else number
    neighbours = [job for job in pending if job.plate == plate and not job.flag]
    shares_plate = step.replacing or any(job.plate == plate for job in pending)
    withdrawn = repository.find(Job, states=["withdrawn"]) if state.jobs.get("withdrawn") else []
    known = {id for generation in state.emitted for id in generation.learned}
    known_earlier = {id for generation in state.emitted for id in generation.learned_earlier}
    earlier = repository.ids(EarlierResult) if state.amendments else []
    fixed = batches.fixed_values(repository, state.campaign)
    if step.replacing and neighbours:
        fixed = state.emitted[-1].fixed | fixed
    fixed = {name: value for name, value in fixed.items() if name in problem.columns}
    total = problem.search.budget
    is_model_only = not step.replacing and evolution_control.next_is_model_only(
        repository, problem, state.emitted
    )
    # The last plate of a budget keeps a place for one suggestion.
    wells = (
        []
        if is_model_only
        else controls.missing(repository, state.campaign, plate)[: step.size - 1]
    )
    standards = [controls.point_of(problem, name, fixed) for name in wells]
    standards = [point for point in standards if any(one is not None for one in point.values())]
    spent = state.spent + len(wells) * budget.cost(state.campaign)
    return Generation(
        campaign=repository.key,
        id=str(number),
        generation=number,
        state="train",
        problem_version=len(state.campaign.problems),
        name=state.campaign.name,
        size=step.size,
        is_extra=step.is_extra,
        cancelled=state.jobs.get("cancelled", 0),
        withdrawn=tuple(job.id for job in withdrawn),
        amendments=state.amendments,
        plate=plate,
        slots=tuple(plates.free_slots(repository, plate, step.size)) if shares_plate else (),
        shared=(plates.shared_values(repository, state.campaign, plate) if shares_plate else {})
        | fixed,
        fixed=fixed,
        neighbours=tuple(job.id for job in batches.neighbours(repository, state.campaign, plate)),
        stock_left=tuple(stocks.left(repository, state.campaign, plate, standards)),
        jobs_left=state.room if total else None,
        model_only=is_model_only,
        controls=tuple(wells),
        learned=tuple(sorted(set(ranking.table.id) - known)),
        learned_earlier=tuple(id for id in earlier if id not in known_earlier),
        source_changes=repository.count(SourceChange) if earlier else 0,
        suspects=tuple(sorted(ranking.suspect_trials)),
        budget_left=total - spent if total and problem.fidelities else None,
        pending=tuple(job.id for job in pending),
        failed=outages.crashed_jobs(repository) if state.jobs.get("failed") else (),
        started=now(),
    )
