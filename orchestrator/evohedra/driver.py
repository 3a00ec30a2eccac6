"""Reads a campaign's snapshot, asks the plan for a step, and applies it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from evohedra import confirmations, control, estimates, seating, standings
from evohedra.history import History, now
from evohedra.lifecycle import OPEN
from evohedra.plan import Begin, CheckTarget, Continue, Queue, Review, Snapshot, Write, plan
from evohedra.runners.base import Abandoned, Runner, Wanted
from evohedra.snapshots import snapshot
from evohedra_schemas.errors import ConflictError, TaskError
from evohedra_schemas.records import CampaignRecord, Generation, Job, Measurement, Record

if TYPE_CHECKING:
    from evohedra.frozen import Frozen

MAX_FAILED = 1000
"""A generation learns from this many of the latest failed jobs."""


def tidy(history: History) -> None:
    """Applies the steps that need no generation to be computed."""
    while isinstance(step := plan(snapshot(history), now()), Write | Queue | Review | CheckTarget):
        _apply(history, step)


def advance(history: History, runner: Runner, wanted: Wanted = lambda: True) -> int:
    """Applies steps until the campaign has to wait for results, and says how many."""
    frozen, steps = None, 0
    while wanted() and (step := plan(state := snapshot(history), now())):
        steps += 1
        match step:
            case Begin():
                # Replicates that are due take their places on the plate first.
                if step.replacing or not confirmations.queue(history):
                    history.store.insert([_freeze(history, state, step)])
            case Continue(generation):
                frozen = _compute(history, runner, wanted, state.campaign, generation, frozen)
            case _:
                _apply(history, step)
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
        if campaign.reason == "outage":
            advice = " Its evaluator fails also where it once worked. Mend that, and resume it."
        raise ConflictError(f"{campaign.id} is {campaign.state}.{advice}")


def _apply(history: History, step: Write | Queue | Review | CheckTarget) -> None:
    match step:
        case Write():
            records: Sequence[Record] = step.records
            history.store.replace(records)
        case Queue(job):
            history.store.insert([job])
        case Review(campaign):
            from evohedra.judging import review

            review(history, campaign)
        case CheckTarget(campaign):
            estimates.refresh(history, campaign, standings.rank(history, campaign))
            confirmations.queue(history, leased_only=True)


def crashed_jobs(history: History) -> tuple[str, ...]:
    """The ids of the latest failed jobs whose error may have to do with their point."""
    failed = history.store.find(Job, history.name, states=["failed"])
    return tuple(job.id for job in failed if not job.instrument_fault)[-MAX_FAILED:]


def _freeze(history: History, state: Snapshot, step: Begin) -> Generation:
    """Step 1 of a generation."""
    number = state.campaign.generation + 1
    pending = history.store.find(Job, history.name, states=OPEN)
    problem, plate = state.campaign.problem, state.emitted[-1].plate if step.replacing else number
    neighbours = [job for job in pending if job.plate == plate and not job.flag]
    shares_plate = step.replacing or any(job.plate == plate for job in pending)
    withdrawn = history.store.find(Job, history.name, states=["withdrawn"])
    known = {id for generation in state.emitted for id in generation.learned}
    return Generation(
        campaign=history.name,
        id=str(number),
        generation=number,
        state="cluster",
        problem_version=len(state.campaign.problems),
        size=step.size,
        cancelled=state.jobs.get("cancelled", 0),
        withdrawn=tuple(job.id for job in withdrawn),
        amendments=state.amendments,
        plate=plate,
        slots=tuple(seating.free_slots(history, plate, step.size)) if shares_plate else (),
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
