"""What a campaign should do next. Pure: the driver reads the snapshot and applies the step."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from evohedra.engine import supply
from evohedra.engine.evolution_control import run_on_model
from evohedra.jobs import budget, outages
from evohedra.jobs.transitions import OPEN, after, answered, queued_again
from evohedra.state.demand import Demand
from evohedra_schemas.objectives import at_least
from evohedra_schemas.records import CampaignRecord, Estimate, Generation, Hold, Job
from evohedra_schemas.status import Result

GRACE = timedelta(seconds=15)
"""How long evaluators get to renew the leases that ran out while the server was away."""


@dataclass(frozen=True)
class Snapshot:
    campaign: CampaignRecord
    emitted: list[Generation]
    """The generations whose jobs are out, from the first."""
    upcoming: Generation | None
    """The generation that is being computed."""
    jobs: Mapping[str, int]
    """How many jobs are in each state."""
    spent: float
    """How much of the budget they take."""
    measurements: int
    amendments: int
    """How many imported rows, earlier results and revisions there are."""
    leased: list[Job]
    recent: list[Job]
    """The latest jobs in the order in which they went out. Only looked up once one has failed."""
    control: Job | None
    """The control job that would tell an outage from a bad region, if one is called for."""
    stale: list[Job]
    """Jobs that nobody has seen, and that were chosen before an import or a correction."""
    for_next_plate: list[Job]
    """The open jobs, if they all wait for the next plate."""
    answered: list[Job]
    """Jobs that have a result and do not know it yet."""
    open_on_plate: int
    """Open jobs of the last plate. Only counted if a quorum or a deadline needs it."""
    reachable_since: datetime | None
    demand: Demand
    front: list[Result]
    """The best results. Only looked up if a target or patience needs it."""
    on_target: tuple[str, ...]
    """The results of the points whose measured mean meets the target."""
    estimate: Estimate | None

    @property
    def open(self) -> int:
        return sum(self.jobs.get(state, 0) for state in OPEN)

    @property
    def room(self) -> float:
        return budget.room(self.campaign, self.spent)

    @property
    def withdrawn(self) -> int:
        """How many jobs have been withdrawn since the last generation began."""
        if not self.emitted:
            return 0
        return max(self.jobs.get("withdrawn", 0) - len(self.emitted[-1].withdrawn), 0)


@dataclass(frozen=True)
class Write:
    """Replace these records."""

    records: list[Job] | list[CampaignRecord]


@dataclass(frozen=True)
class Begin:
    """Begin a generation: a new plate, or jobs to replace those that the last one lost."""

    size: int
    replacing: bool = False
    is_extra: bool = False
    """Whether it has the further jobs that a user asked for."""


@dataclass(frozen=True)
class Review:
    """Check the open jobs against a new version of the problem."""

    campaign: CampaignRecord


@dataclass(frozen=True)
class Continue:
    """Compute the next stage of this generation."""

    generation: Generation


@dataclass(frozen=True)
class Queue:
    """Add this job."""

    job: Job


@dataclass(frozen=True)
class CheckTarget:
    """Estimate whether the results that meet the target are more than luck."""

    campaign: CampaignRecord


Step = Write | Queue | Review | CheckTarget | Begin | Continue
Rule = Callable[[Snapshot, datetime], Step | None]


def plan(snapshot: Snapshot, now: datetime) -> Step | None:
    """The step of the first rule that has one; None if the campaign must wait for results."""
    rules: tuple[Rule, ...] = (
        _close_answered_jobs,
        _expire_leases,
        _review_new_version,
        _undo_outage,
        _check_evaluator,
        _withdraw_stale,
        _check_target,
        _finish_or_reopen,
        _continue_generation,
        _begin_generation,
    )
    return next(filter(None, (rule(snapshot, now) for rule in rules)), None)


def next_deadline(snapshot: Snapshot, now: datetime) -> datetime | None:
    """When the plan may have a step although nothing has been written."""
    moments = [_expiry(snapshot, job.hold) for job in snapshot.leased if job.hold]
    seconds = snapshot.campaign.problem.search.trigger.deadline
    if seconds and snapshot.emitted and (selected := _last_plate(snapshot).selected):
        deadline = selected + timedelta(seconds=seconds)
        moments += [deadline] if deadline > now else []
    return min(moments, default=None)


def _last_plate(snapshot: Snapshot) -> Generation:
    return snapshot.emitted[snapshot.emitted[-1].plate - 1]


def _close_answered_jobs(snapshot: Snapshot, now: datetime) -> Step | None:
    """A result is stored before its job is closed, and a crash can come between the two."""
    done = [new for job in snapshot.answered if (new := answered(job))]
    return Write(done) if done else None


def _expire_leases(snapshot: Snapshot, now: datetime) -> Step | None:
    expired = [
        new
        for job in snapshot.leased
        if job.hold
        and now >= _expiry(snapshot, job.hold)
        and (new := after(job, job.hold.on_expiry))
    ]
    return Write(expired) if expired else None


def _expiry(snapshot: Snapshot, hold: Hold) -> datetime:
    back = snapshot.reachable_since
    return back + GRACE if back and hold.expires < back else hold.expires


def _review_new_version(snapshot: Snapshot, now: datetime) -> Step | None:
    campaign = snapshot.campaign
    return Review(campaign) if campaign.reviewed != len(campaign.problems) else None


def _undo_outage(snapshot: Snapshot, now: datetime) -> Step | None:
    campaign = snapshot.campaign
    lost = outages.lost_to_outage(snapshot.recent)
    if not lost:
        return None
    control = next(job for job in lost if job.purpose == "control")
    if campaign.state == "running" and control.failures % outages.MAX_CONTROL_FAILURES == 0:
        return Write([campaign.model_copy(update={"state": "paused", "reason": "outage"})])
    # The control goes last: while it is still failed, a crash in between is made up for.
    lost.sort(key=lambda job: job.purpose == "control")
    return Write([new for job in lost if (new := queued_again(job))])


def _check_evaluator(snapshot: Snapshot, now: datetime) -> Step | None:
    running = snapshot.campaign.state == "running"
    return Queue(snapshot.control) if running and snapshot.control else None


def _withdraw_stale(snapshot: Snapshot, now: datetime) -> Step | None:
    withdrawn = [new for job in snapshot.stale if (new := after(job, "withdraw"))]
    return Write(withdrawn) if withdrawn else None


def _check_target(snapshot: Snapshot, now: datetime) -> Step | None:
    """A measured value that meets the target may be luck."""
    campaign = snapshot.campaign
    estimate = snapshot.estimate
    if not snapshot.on_target or campaign.state not in ("running", "finished"):
        return None
    is_current = (
        estimate is not None
        and estimate.on_target == snapshot.on_target
        and estimate.problem_version == len(campaign.problems)
        # Other results change it little, so they are taken in when their batch is complete.
        and (estimate.measurements >= snapshot.measurements or snapshot.open > 0)
    )
    return None if is_current else CheckTarget(campaign)


def _finish_or_reopen(snapshot: Snapshot, now: datetime) -> Step | None:
    campaign = snapshot.campaign
    if campaign.state not in ("running", "finished"):
        return None
    if snapshot.on_target and snapshot.estimate and snapshot.estimate.reached:
        reason: str | None = "target"
    elif snapshot.open or snapshot.upcoming:
        reason = None
    else:
        reason = _reason_to_stop(snapshot)
    state = "finished" if reason else "running"
    if (state, reason) == (campaign.state, campaign.reason):
        return None
    return Write([campaign.model_copy(update={"state": state, "reason": reason})])


def _continue_generation(snapshot: Snapshot, now: datetime) -> Step | None:
    running = snapshot.campaign.state == "running"
    return Continue(snapshot.upcoming) if running and snapshot.upcoming else None


def _begin_generation(snapshot: Snapshot, now: datetime) -> Step | None:
    if snapshot.campaign.state != "running" or _reason_to_stop(snapshot):
        return None
    wanted = _wanted_generation(snapshot, now)
    size = wanted.size
    if not snapshot.campaign.problem.fidelities:  # Otherwise the search keeps to the budget.
        size = int(min(size, snapshot.room))
    return replace(wanted, size=size) if size > 0 else None


def _wanted_generation(snapshot: Snapshot, now: datetime) -> Begin:
    """Whatever the budget. Its size is 0 or less if no jobs are wanted now."""
    problem = snapshot.campaign.problem
    search = problem.search
    if _wants_more(snapshot):
        return Begin(snapshot.campaign.more + len(problem.control_wells), is_extra=True)
    if search.trigger.in_flight:
        # An overdue job waits for a person, and keeps no evaluator busy.
        return Begin(search.trigger.in_flight - snapshot.open + snapshot.jobs.get("overdue", 0))
    if _follows_demand(snapshot):
        size = supply.jobs_to_prepare(problem, snapshot.demand, snapshot.jobs, snapshot.emitted)
        return Begin(size if snapshot.open else max(size, search.batch))
    plate_is_open = bool(snapshot.emitted) and snapshot.open > len(snapshot.for_next_plate)
    if not (plate_is_open or snapshot.withdrawn) or _may_start_early(snapshot, now):
        return Begin(
            search.batch - sum(job.purpose == "confirmation" for job in snapshot.for_next_plate)
        )
    cancelled = snapshot.jobs.get("cancelled", 0) - snapshot.emitted[-1].cancelled
    return Begin(min(cancelled + snapshot.withdrawn, search.batch), replacing=True)


def _wants_more(snapshot: Snapshot) -> bool:
    """Whether `ask --more` is still unmet. Only a generation that was begun for it meets it."""
    campaign = snapshot.campaign
    since = snapshot.emitted[campaign.more_for - 1 :]
    return bool(campaign.more) and not any(one.is_extra and not one.model_only for one in since)


def _follows_demand(snapshot: Snapshot) -> bool:
    has_evaluators = bool(snapshot.demand.waiting or snapshot.jobs.get("leased"))
    return (
        snapshot.demand.is_parallel and has_evaluators and snapshot.campaign.problem.follows_demand
    )


def _may_start_early(snapshot: Snapshot, now: datetime) -> bool:
    """Whether a quorum or a deadline lets the next generation start while jobs are still open."""
    trigger = snapshot.campaign.problem.search.trigger
    if not snapshot.emitted or snapshot.withdrawn or not (trigger.quorum or trigger.deadline):
        return False
    plate = _last_plate(snapshot)
    resolved = plate.size - snapshot.open_on_plate
    if at_least(resolved, (trigger.quorum or 1) * plate.size):
        return True
    # A deadline with nothing resolved would pile up generations that have learned nothing.
    age = (now - (plate.selected or now)).total_seconds()
    return resolved > 0 and trigger.deadline is not None and age >= trigger.deadline


def _reason_to_stop(snapshot: Snapshot) -> str | None:
    """Why there should be no further generation."""
    if shortage := _shortage(snapshot):
        return shortage
    if _model_generations_are_done(snapshot):
        return "model-only"
    if not snapshot.room:
        return "budget"
    return "patience" if _patience_has_run_out(snapshot) else None


def _shortage(snapshot: Snapshot) -> str | None:
    """What the last generation ran out of, unless there may be more of it by now."""
    if not snapshot.emitted or snapshot.withdrawn:
        return None
    last = snapshot.emitted[-1]
    is_current = last.problem_version == len(snapshot.campaign.problems)
    if not (is_current and not last.model_only and last.batch and last.batch.exhausted):
        return None
    # A rejected job gives its stock back, and a real dose may be below the plan.
    is_as_counted = snapshot.jobs.get(
        "cancelled", 0
    ) == last.cancelled and _has_learned_all_results(snapshot)
    if last.batch.shortage == "stock" and not is_as_counted:
        return None
    return last.batch.shortage or "exhausted"


def _has_learned_all_results(snapshot: Snapshot) -> bool:
    return snapshot.measurements == sum(len(one.learned) for one in snapshot.emitted)


def _model_generations_are_done(snapshot: Snapshot) -> bool:
    control = snapshot.campaign.problem.search.method.control
    if control.kind != "none":
        return False
    return (
        _has_learned_all_results(snapshot)
        and run_on_model(snapshot.emitted) >= control.model_generations
    )


def _patience_has_run_out(snapshot: Snapshot) -> bool:
    search = snapshot.campaign.problem.search
    if not (search.patience and snapshot.front) or snapshot.withdrawn:
        return False
    if snapshot.front[0].outstanding:  # No recipe is known to meet the limits yet.
        return False
    last_gain = max(snapshot.campaign.reopened, *(best.generation for best in snapshot.front))
    # A generation that only replaces jobs is no batch of its own.
    batches = [one for one in snapshot.emitted[last_gain:] if one.plate == one.generation]
    jobs = sum(_worth_in_jobs(snapshot.campaign, one) for one in batches if not one.model_only)
    return at_least(jobs, search.patience * search.batch)


def _worth_in_jobs(campaign: CampaignRecord, generation: Generation) -> float:
    """In jobs of the last fidelity, since no cheaper one can bring a new best result."""
    if generation.batch and generation.batch.fidelities:
        costs = (budget.cost(campaign, fidelity) for fidelity in generation.batch.fidelities)
        return sum(costs) / budget.cost(campaign)
    return max(generation.slots) + 1 if generation.slots else generation.size
