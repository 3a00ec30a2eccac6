"""What a store keeps. Changing a record so that a stored one no longer reads needs a new FORMAT."""

from typing import ClassVar, Literal

from pydantic import AwareDatetime

from evohedra_schemas.base import Contract, Point
from evohedra_schemas.messages import Allotment, Batch, Clusters, Population, Trained
from evohedra_schemas.problem import Problem

FORMAT = 1

CampaignState = Literal["running", "paused", "finished", "failed", "cancelled"]
JobState = Literal["queued", "leased", "overdue", "done", "failed", "cancelled"]
OnExpiry = Literal["hold", "requeue"]


class Record(Contract):
    """A store knows these fields and no others. `version` counts the replacements."""

    kind: ClassVar[str]
    campaign: str
    id: str
    generation: int = 0
    state: str = ""
    tag: str = ""
    version: int = 0


class CampaignRecord(Record):
    """`generation` is the last one whose jobs are out."""

    kind = "campaigns"
    format: int = FORMAT
    state: CampaignState = "running"
    reason: str | None = None
    problems: tuple[Problem, ...]
    """Every version of the problem; the first is version 1."""
    reopened: int = 0
    """The generation at which the problem last changed, from which patience is counted."""
    created: AwareDatetime

    @property
    def problem(self) -> Problem:
        return self.problems[-1]


class Generation(Record):
    """A generation's frozen inputs, and the result of each stage until the next has used it."""

    kind = "generations"
    state: Literal["cluster", "train", "allot", "evolve", "select", "emit"]
    problem_version: int
    size: int
    learned: tuple[str, ...]
    """The measurements that no earlier generation froze. It learns from those too."""
    pending: tuple[str, ...]
    started: AwareDatetime
    selected: AwareDatetime | None = None
    clusters: Clusters | None = None
    models: tuple[str, ...] = ()
    parents: tuple[str, ...] = ()
    allotment: Allotment | None = None
    offspring: tuple[Population, ...] = ()
    batch: Batch | None = None


class ModelRecord(Record):
    kind = "models"
    trained: Trained


class Prediction(Contract):
    """What a model expected a measurement to show. Never itself a measurement."""

    mean: float
    std: float


class Individual(Record):
    kind = "individuals"
    state: Literal["suggested", "model-only", "added", "imported"] = "suggested"
    point: Point
    parents: tuple[str, ...] = ()
    predicted: dict[str, Prediction] = {}


class Hold(Contract):
    """Who has a job, and until when."""

    holder: str
    expires: AwareDatetime
    on_expiry: OnExpiry


class Job(Record):
    """One real evaluation. `tag` is the id of the lease that it was last given out under."""

    kind = "jobs"
    state: JobState = "queued"
    individual: str
    point: Point
    hold: Hold | None = None
    error: str | None = None


class Lease(Record):
    """The answer to one request for jobs, kept so that asking again gives the same."""

    kind = "leases"
    jobs: tuple[str, ...]


class Measurement(Record):
    """One result. Never changed or removed.

    `tag` is the job that it answers. A job's first result has the job's id, so that the store
    itself refuses a second; one that contradicts it is kept under another id as a conflict.
    """

    kind = "measurements"
    state: Literal["measured", "conflict"] = "measured"
    individual: str
    point: Point
    """What was really made."""
    values: dict[str, float]
    problem_version: int
    received: AwareDatetime
    late: bool = False


class Token(Record):
    """An evaluator's token. `id` is its SHA-256, and `tag` says who has it."""

    kind = "tokens"
    state: Literal["active", "revoked"] = "active"
    created: AwareDatetime


# Read in this order, a record that is found never refers to one that is missed.
KINDS: tuple[type[Record], ...] = (
    CampaignRecord,
    Token,
    Lease,
    Generation,
    ModelRecord,
    Job,
    Measurement,
    Individual,
)
