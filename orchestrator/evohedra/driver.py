"""Reads a campaign's snapshot, asks the plan for a step, and applies it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from evohedra import control, seating, standings
from evohedra.history import History, now
from evohedra.lifecycle import OPEN
from evohedra.plan import Begin, Continue, Review, Snapshot, Write, plan
from evohedra.runners.base import Abandoned, Runner, Wanted
from evohedra_schemas.errors import ConflictError, TaskError
from evohedra_schemas.records import CampaignRecord, Generation, Job, Measurement, Record
from evohedra_schemas.search import Trigger

if TYPE_CHECKING:
    from evohedra.frozen import Frozen

MAX_FAILED = 1000
"""A generation learns from this many of the latest failed jobs."""


def tidy(history: History) -> None:
    """Applies the steps that need no computing."""
    while isinstance(step := plan(snapshot(history), now()), Write | Review):
        _apply(history, step)


def advance(history: History, runner: Runner, wanted: Wanted = lambda: True) -> int:
    """Applies steps until the campaign has to wait for results, and says how many."""
    frozen, steps = None, 0
    while wanted() and (step := plan(state := snapshot(history), now())):
        steps += 1
        match step:
            case Write() | Review():
                _apply(history, step)
            case Begin():
                history.store.insert([_freeze(history, state, step)])
            case Continue(generation):
                frozen = _compute(history, runner, wanted, state.campaign, generation, frozen)
    return steps


def fail(history: History, reason: str) -> None:
    history.amend(
        lambda now: {"state": "failed", "reason": reason} if now.state == "running" else {}
    )


def require_active(campaign: CampaignRecord) -> None:
    if campaign.state == "failed":
        raise TaskError(f"{campaign.id} has failed in {campaign.reason}\nResume it to try again.")
    if campaign.state in ("paused", "cancelled"):
        advice = " Resume it first." if campaign.state == "paused" else ""
        raise ConflictError(f"{campaign.id} is {campaign.state}.{advice}")


def snapshot(history: History) -> Snapshot:
    # The campaign is read first: if the rest is newer, a write based on it will lose its race.
    store, name, campaign = history.store, history.name, history.campaign()
    search, jobs = campaign.problem.search, store.tally(Job, name)
    answered = []
    measurements = store.tally(Measurement, name)
    if measurements.get("measured", 0) > jobs.get("done", 0):
        unfinished = store.find(Job, name, states=(*OPEN, "failed", "cancelled"))
        results = store.get(Measurement, name, [job.id for job in unfinished])
        answered = [job for job in unfinished if job.id in results]
    early = search.trigger.quorum or search.trigger.deadline
    emitted = history.generations(campaign.generation)
    waiting = (
        [j for j in store.find(Job, name, states=OPEN) if j.plate == emitted[-1].plate]
        if early and emitted
        else []
    )
    return Snapshot(
        campaign=campaign,
        emitted=emitted,
        upcoming=history.generation(campaign.generation + 1),
        jobs=jobs,
        measurements=sum(measurements.values()),
        leased=store.find(Job, name, states=["leased"]) if jobs.get("leased") else [],
        answered=answered,
        waiting=len(waiting),
        reachable_since=history.reachable_since,
        front=standings.leaders(campaign, history.results())
        if _standings_matter(history, campaign, jobs)
        else [],
    )


def crashed_jobs(history: History) -> tuple[str, ...]:
    """The ids of the latest failed jobs whose error may have to do with their point."""
    failed = history.store.find(Job, history.name, states=["failed"])
    return tuple(job.id for job in failed if not job.instrument_fault)[-MAX_FAILED:]


def _standings_matter(history: History, campaign: CampaignRecord, jobs: dict[str, int]) -> bool:
    """Ranking all results is too slow to do after each one for nothing."""
    search, goal = campaign.problem.search, campaign.problem.goals[0]
    if search.patience and (search.trigger != Trigger() or not jobs.keys() & OPEN):
        return True
    return search.target is not None and any(
        goal.sign * (one.values[goal.name] - search.target) >= 0
        for one in history.measurements().values()
        if goal.name in one.values
    )


def _apply(history: History, step: Write | Review) -> None:
    if isinstance(step, Write):
        records: Sequence[Record] = step.records
        history.store.replace(records)
    else:
        from evohedra.judging import review

        review(history, step.campaign)


def _freeze(history: History, state: Snapshot, step: Begin) -> Generation:
    """Step 1 of a generation."""
    number = state.campaign.generation + 1
    pending = history.store.find(Job, history.name, states=OPEN)
    problem, plate = state.campaign.problem, state.emitted[-1].plate if step.replacing else number
    neighbours = [job for job in pending if job.plate == plate and not job.flag]
    known = {id for generation in state.emitted for id in generation.learned}
    return Generation(
        campaign=history.name,
        id=str(number),
        generation=number,
        state="cluster",
        problem_version=len(state.campaign.problems),
        size=step.size,
        cancelled=state.jobs.get("cancelled", 0),
        plate=plate,
        slots=tuple(seating.free_slots(history, plate, step.size)) if step.replacing else (),
        shared=seating.shared_values(problem, neighbours),
        model_only=not step.replacing
        and control.next_is_model_only(history, problem, state.emitted),
        learned=tuple(id for id in history.store.ids(Measurement, history.name) if id not in known),
        pending=tuple(job.id for job in pending),
        failed=crashed_jobs(history),
        started=now(),
    )


def _compute(
    history: History,
    runner: Runner,
    wanted: Wanted,
    campaign: CampaignRecord,
    generation: Generation,
    frozen: "Frozen | None",
) -> "Frozen":
    # Imported here so that commands that compute nothing start without numpy.
    from evohedra.frozen import Frozen
    from evohedra.generation import Stages

    def still_wanted() -> bool:
        tidy(history)  # Leases go on expiring while workers are awaited.
        latest = history.generation(generation.generation)
        due = latest is not None and latest.version == generation.version
        return wanted() and due and history.campaign().state == "running"

    if not frozen or frozen.number != generation.generation:
        frozen = Frozen(history, campaign, generation)
    try:
        Stages(frozen, runner, still_wanted).run(generation)
    except Abandoned:
        pass  # The next plan sees whatever made the stage pointless.
    except TaskError as error:
        fail(history, f"generation {generation.id}, {generation.state}: {error}")
    return frozen
