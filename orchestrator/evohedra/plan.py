"""What a campaign should do next. Pure: the driver reads the snapshot and applies the step."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from evohedra.control import run_on_model
from evohedra.lifecycle import OPEN, after
from evohedra_schemas.exchange import Result
from evohedra_schemas.records import CampaignRecord, Generation, Job

GRACE = timedelta(seconds=15)
"""How long evaluators get to renew the leases that ran out while the server was away."""


@dataclass(frozen=True)
class Snapshot:
    campaign: CampaignRecord
    emitted: list[Generation]
    upcoming: Generation | None
    jobs: Mapping[str, int]
    """How many jobs are in each state."""
    measurements: int
    leased: list[Job]
    answered: list[Job]
    """Jobs that have a result and do not know it yet."""
    waiting: int
    """Open jobs of the last plate. Only counted if a quorum or a deadline needs it."""
    reachable_since: datetime | None
    front: list[Result]
    """The best results. Only looked up if a target or patience needs it."""

    @property
    def open(self) -> int:
        return sum(self.jobs.get(state, 0) for state in OPEN)

    @property
    def spent(self) -> int:
        return sum(self.jobs.values()) - self.jobs.get("cancelled", 0)


@dataclass(frozen=True)
class Write:
    records: list[Job] | list[CampaignRecord]


@dataclass(frozen=True)
class Begin:
    size: int
    replacing: bool = False


@dataclass(frozen=True)
class Review:
    campaign: CampaignRecord


@dataclass(frozen=True)
class Continue:
    generation: Generation


Step = Write | Review | Begin | Continue
Rule = Callable[[Snapshot, datetime], Step | None]


def plan(snapshot: Snapshot, now: datetime) -> Step | None:
    rules: tuple[Rule, ...] = (_settle, _expire, _review, _finish_or_reopen, _continue, _begin)
    return next(filter(None, (rule(snapshot, now) for rule in rules)), None)


def _settle(snapshot: Snapshot, now: datetime) -> Step | None:
    """A result is stored before its job is closed, and a crash can come between the two."""
    done = [new for job in snapshot.answered if (new := after(job, "measure", error=None))]
    return Write(done) if done else None


def _expire(snapshot: Snapshot, now: datetime) -> Step | None:
    def due(expires: datetime) -> bool:
        back = snapshot.reachable_since
        return now >= (back + GRACE if back and expires < back else expires)

    expired = [
        new
        for job in snapshot.leased
        if job.hold and due(job.hold.expires) and (new := after(job, job.hold.on_expiry))
    ]
    return Write(expired) if expired else None


def _review(snapshot: Snapshot, now: datetime) -> Step | None:
    campaign = snapshot.campaign
    return Review(campaign) if campaign.reviewed != len(campaign.problems) else None


def _finish_or_reopen(snapshot: Snapshot, now: datetime) -> Step | None:
    campaign = snapshot.campaign
    if campaign.state not in ("running", "finished"):
        return None
    reason = _target_met(snapshot)
    if not (reason or snapshot.open or snapshot.upcoming):
        reason = _nothing_more(snapshot)
    state = "finished" if reason else "running"
    if (state, reason) == (campaign.state, campaign.reason):
        return None
    return Write([campaign.model_copy(update={"state": state, "reason": reason})])


def _continue(snapshot: Snapshot, now: datetime) -> Step | None:
    running = snapshot.campaign.state == "running"
    return Continue(snapshot.upcoming) if running and snapshot.upcoming else None


def _begin(snapshot: Snapshot, now: datetime) -> Step | None:
    search = snapshot.campaign.problem.search
    if snapshot.campaign.state != "running" or _nothing_more(snapshot):
        return None
    replacing = False
    if search.trigger.in_flight:
        # An overdue job waits for a person, and keeps no evaluator busy.
        size = search.trigger.in_flight - snapshot.open + snapshot.jobs.get("overdue", 0)
    elif not (snapshot.open and snapshot.emitted) or _early(snapshot, now):
        size = search.batch
    else:
        size, replacing = (
            min(snapshot.jobs.get("cancelled", 0) - snapshot.emitted[-1].cancelled, search.batch),
            True,
        )
    size = min(size, search.budget - snapshot.spent) if search.budget else size
    return Begin(size, replacing) if size > 0 else None


def _early(snapshot: Snapshot, now: datetime) -> bool:
    """Whether a quorum or a deadline lets the next generation start while jobs are still open."""
    trigger = snapshot.campaign.problem.search.trigger
    if not snapshot.emitted or not (trigger.quorum or trigger.deadline):
        return False
    last = snapshot.emitted[-1]
    plate = next(one for one in reversed(snapshot.emitted) if one.generation == last.plate)
    last, resolved = plate, plate.size - snapshot.waiting
    if resolved >= (trigger.quorum or 1) * last.size - 1e-9:
        return True
    # A deadline with nothing resolved would pile up generations that have learned nothing.
    age = (now - (last.selected or now)).total_seconds()
    return resolved > 0 and trigger.deadline is not None and age >= trigger.deadline


def _target_met(snapshot: Snapshot) -> str | None:
    problem = snapshot.campaign.problem
    target, goal = problem.search.target, problem.goals[0]
    met = target is not None and any(
        goal.sign * (best.values[goal.name] - target) >= 0 for best in snapshot.front
    )
    return "target" if met else None


def _nothing_more(snapshot: Snapshot) -> str | None:
    """Why there should be no further generation."""
    campaign, search = snapshot.campaign, snapshot.campaign.problem.search
    last, control = snapshot.emitted[-1] if snapshot.emitted else None, search.method.control
    current = last is not None and last.problem_version == len(campaign.problems)
    if current and last and last.batch and last.batch.exhausted and not last.model_only:
        return "exhausted"
    informed = snapshot.measurements == sum(len(one.learned) for one in snapshot.emitted)
    if (
        control.kind == "none"
        and informed
        and run_on_model(snapshot.emitted) >= control.model_generations
    ):
        return "model-only"
    if search.budget and snapshot.spent >= search.budget:
        return "budget"
    if search.patience and snapshot.front:
        since = max(campaign.reopened, *(best.generation for best in snapshot.front))
        if (
            sum(g.size for g in snapshot.emitted[since:] if not (g.model_only or g.slots))
            >= search.patience * search.batch
        ):
            return "patience"
    return None
