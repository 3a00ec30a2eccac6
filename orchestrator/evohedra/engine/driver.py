"""Reads a campaign's snapshot, asks the plan for a step, and applies it."""

import contextlib
import functools
from collections.abc import Callable, Sequence

from evohedra.engine import confirmations, estimates
from evohedra.engine.freezing import freeze
from evohedra.engine.plan import (
    Begin,
    CheckTarget,
    Continue,
    Queue,
    Review,
    Snapshot,
    Step,
    Write,
    plan,
)
from evohedra.engine.snapshots import snapshot
from evohedra.jobs.review import review
from evohedra.runners.base import Abandoned, Runner, Wanted
from evohedra.runners.local import LocalRunner
from evohedra.state import logs
from evohedra.state.ranking import rank
from evohedra.state.repository import Repository, now
from evohedra.state.sweeping import SWEEP_EVERY, sweep
from evohedra_schemas.errors import ConflictError, TaskError
from evohedra_schemas.records import CampaignRecord, Generation, Record


def tidy(repository: Repository) -> Snapshot:
    """Applies the steps that need no generation to be computed, and gives the state after them."""
    while isinstance(
        step := plan(state := snapshot(repository), now()), Write | Queue | Review | CheckTarget
    ):
        _apply_small(repository, step)
    return state


def advance(repository: Repository, runner: Runner, wanted: Wanted = lambda: True) -> None:
    """Applies steps until the campaign has to wait for results."""

    def is_wanted(number: int) -> bool:
        # Leases go on expiring while workers are awaited.
        return wanted() and lacks_batch(tidy(repository), number)

    while wanted() and (step := plan(state := snapshot(repository), now())):
        apply(repository, runner, state, step, is_wanted)


@logs.acting(logs.ON_ITS_OWN)
def apply(
    repository: Repository,
    runner: Runner,
    state: Snapshot,
    step: Step,
    is_wanted: Callable[[int], bool],
    server: str = "",
) -> None:
    """`is_wanted` is asked with a generation's number while its tasks are awaited.

    A generation that it begins gets the lease of the `server`. If another program begins it first,
    nothing is computed, and the next plan finds theirs.
    """
    match step:
        case Begin() if repository.campaign().version != state.campaign.version:
            pass  # The snapshot may have the jobs that a change withdrew, and lack that change.
        case Begin():
            ranking = rank(repository, state.campaign, state.measurements)
            # Replicates that are due take their places on the plate first.
            if step.replacing or not confirmations.queue(repository, state.campaign, ranking):
                frozen = freeze(repository, state, step, ranking)
                for generation in repository.insert([frozen.model_copy(update={"server": server})]):
                    _compute(repository, runner, state.campaign, generation, is_wanted)
        case Continue(generation):
            _compute(repository, runner, state.campaign, generation, is_wanted)
        case _:
            _apply_small(repository, step)


def prepare_next(repository: Repository, runner: Runner, state: Snapshot, wanted: Wanted) -> bool:
    """Trains what the next generation is known to need, and says whether there was any."""
    last = state.emitted[-1] if state.emitted else None
    if not (last and last.models_ahead and state.campaign.state == "running"):
        return False
    from evohedra.engine.ahead import models_ahead  # It needs numpy.

    with contextlib.suppress(Abandoned, TaskError):  # That generation tries again.
        models_ahead(repository, state.campaign, last, functools.partial(runner.run, wanted=wanted))
    return True


def lacks_batch(state: Snapshot, number: int) -> bool:
    """Whether there is still a use for computing the generation of this number."""
    upcoming = state.upcoming
    is_due = upcoming is not None and upcoming.generation == number and upcoming.state != "emit"
    return is_due and state.campaign.state == "running"


def fail(repository: Repository, reason: str) -> None:
    repository.amend(
        lambda now: {"state": "failed", "reason": reason} if now.state == "running" else {}
    )


def require_active(campaign: CampaignRecord) -> None:
    if campaign.state == "failed":
        raise TaskError(f"{campaign.name} has failed in {campaign.reason}\nResume it to try again.")
    if campaign.state in ("paused", "cancelled", "archived"):
        advice = " Resume it first." if campaign.state == "paused" else ""
        if campaign.reason == "outage":
            advice = " Its evaluator fails also where it once worked. Mend that, and resume it."
        raise ConflictError(f"{campaign.name} is {campaign.state}.{advice}")


@logs.acting(logs.ON_ITS_OWN)
def _apply_small(repository: Repository, step: Write | Queue | Review | CheckTarget) -> None:
    match step:
        case Write():
            records: Sequence[Record] = step.records
            repository.replace(records)
        case Queue(job):
            repository.insert([job])
        case Review(campaign):
            review(repository, campaign)
        case CheckTarget(campaign):
            # Here, since `tell` must not wait for a worker to learn that a campaign is over.
            runner = LocalRunner(processes=1)
            ranking = rank(repository, campaign)
            estimates.refresh(repository, campaign, ranking, runner)
            confirmations.queue(repository, repository.campaign(), ranking, leased_only=True)


def _compute(
    repository: Repository,
    runner: Runner,
    campaign: CampaignRecord,
    generation: Generation,
    is_wanted: Callable[[int], bool],
) -> None:
    # Imported here so that commands that compute nothing start without numpy.
    from evohedra.engine.generation import compute

    try:
        compute(repository, runner, campaign, generation, lambda: is_wanted(generation.generation))
    except Abandoned:
        pass  # The next plan sees whatever made the generation pointless.
    except TaskError as error:
        fail(repository, f"generation {generation.id}: {error}")
    else:
        if generation.generation % SWEEP_EVERY == 0:
            sweep(repository)
