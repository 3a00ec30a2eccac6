"""The bodies of HTTP requests and answers, and their limits."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, Field

from evohedra_schemas.base import Cell, Contract, Count, Label, ListOf, Number, Point
from evohedra_schemas.exchange import Outcome
from evohedra_schemas.mistakes import Mistake
from evohedra_schemas.records import CampaignRecord, CampaignState, Measurement, OnExpiry
from evohedra_schemas.roles import MemberRole
from evohedra_schemas.search import MAX_BATCH
from evohedra_schemas.status import Status
from evohedra_schemas.worklists import LiquidNeeded

MAX_BODY_BYTES = 16 * 2**20
MAX_PROBLEM_BYTES = 160 * 2**20
"""With the tables that it names."""
MAX_DUMP_BYTES = 20 * 2**30
MAX_ITEMS = 10_000
MAX_POINTS = 250_000
MAX_LEASE_SECONDS = 366 * 86_400
MAX_WAIT_SECONDS = 60

Seconds = Annotated[Number, Field(gt=0, le=MAX_LEASE_SECONDS)]
Ids = Annotated[ListOf[Label], Field(max_length=MAX_ITEMS)]
Note = Annotated[str, Field(max_length=2000, description="The reason, for the history.")]
Points = Annotated[Sequence[Mapping[str, Any]], Field(max_length=MAX_POINTS)]


class LeaseRequest(Contract):
    count: Annotated[Count, Field(le=MAX_BATCH)] = 1
    seconds: Seconds = 3600
    request_id: Annotated[Label, Field(max_length=200)] | None = Field(
        None, description="The same id gives the same jobs. It also becomes the lease's id."
    )
    on_expiry: OnExpiry = Field("hold", description="Wait for a person, or queue the job again.")
    wait: Annotated[Number, Field(ge=0, le=MAX_WAIT_SECONDS)] = Field(
        0, description="Seconds to wait for a job if none is queued."
    )
    fidelity: Label | None = Field(None, description="Take only jobs of this fidelity.")


class Renewal(Contract):
    lease: Label
    seconds: Seconds = 3600
    scheduler_ids: Annotated[dict[Label, Label], Field(max_length=MAX_ITEMS)] = Field(
        {}, description="For each job that a batch scheduler has, its id there."
    )


class Release(Contract):
    lease: Label
    ids: Ids | None = Field(None, description="By default all that have no outcome.")


class Results(Contract):
    results: Annotated[tuple[Outcome, ...], Field(max_length=MAX_ITEMS)]


class JobIds(Contract):
    ids: Ids


class Held(JobIds):
    """`ids` are the jobs that a lease still holds."""

    unwanted: tuple[str, ...] = Field((), description="Those of its jobs that need no result now.")
    state: CampaignState = "running"


class Interface(Contract):
    """What an evaluator of a campaign is given, and what it has to return."""

    name: str
    first_name: str = Field(description="The one that it had before any rename.")
    created: AwareDatetime = Field(description="Tells it from another campaign of the same name.")
    inputs: dict[str, tuple[str, ...]] = Field(
        description="The variables, components, derived values and fidelity, each with any labels."
    )
    variables: tuple[str, ...] = Field(description="Those of the inputs that are searched.")
    objectives: tuple[str, ...]
    batch: int


class Names(Contract):
    """What a campaign and its results are called."""

    key: str = Field(description="With @ before it, it stands for the name, even after a rename.")
    name: str
    group: str | None
    objectives: tuple[str, ...] = Field(description="Those that are measured.")
    former: dict[str, str] = Field(description="For each column that was renamed, today's name.")


class Origin(Contract):
    """What another campaign can learn from this one, also in another store."""

    campaign: CampaignRecord
    results: tuple[Measurement, ...]


class RelatedCampaign(Contract):
    campaign: str | Origin = Field(description="The name of another campaign of this server.")
    columns: dict[str, str] = Field({}, description="Its name for each of ours that differs.")
    source: str | None = Field(None, description="What to call it. By default, by its name.")


class OpenPlate(Contract):
    header: list[str]
    rows: list[list[Cell]]
    wells: int = Field(description="The size of the newest plate, or else of the next.")
    well_plates: dict[str, int] = Field(description="The size of each well plate that a row is on.")
    partly_told: tuple[str, ...] = Field(description="The jobs that have some of their results.")
    to_pipette: int = Field(description="How many jobs no worklist has had.")
    flags: dict[str, str] = Field(description="For each job that breaks a rule, that rule.")
    waiting: int = Field(description="How many more jobs asking would hand out at once.")
    liquids: tuple[LiquidNeeded, ...] = ()
    worklist_notes: tuple[str, ...] = ()


class RecipeFields(Contract):
    values: Point = Field(description="One for every variable and component.")
    point: Point = Field(description="Only those that exist in this recipe.")
    totals: Point = Field(description="What each mixture must sum to.")
    mistakes: tuple[Mistake, ...]


class RowQuery(Contract):
    search: Annotated[str, Field(max_length=200, description="Words or numbers in any cell.")] = ""
    status: Label | None = None
    within: Label | None = Field(None, description="The column that `low` and `high` are for.")
    low: Number | None = None
    high: Number | None = None
    sort: Label | None = Field(None, description="A column. By default the newest come first.")
    descending: bool = False
    offset: Annotated[int, Field(ge=0)] = 0
    limit: Annotated[Count, Field(le=MAX_ITEMS)] = 100


class Rows(Contract):
    names: dict[str, str] = Field({}, description="By id, what their tables call imported rows.")
    header: list[str]
    rows: list[list[Cell]]
    matching: int
    total: int
    statuses: dict[str, int]


class Need(Contract):
    kind: Literal[
        "failed", "uncollected", "overdue", "forbidden", "conflict", "workers", "never worked",
        "outage", "suspect", "missing", "controls",
    ]  # fmt: skip
    text: str
    ids: tuple[str, ...] = ()


class Contours(Contract):
    axes: tuple[str, ...] = ()
    caption: str = ""
    charts: dict[str, dict[str, Any]] = {}
    """By the names that `Campaign.figures` lists. None if there are no two things to vary."""


class WrittenProblem(Contract):
    version: int
    problem: dict[str, Any]


class Summary(Contract):
    """A campaign in the list."""

    name: str
    """Its name within its group."""
    group: str | None
    """The group that it belongs to, if any."""
    full_name: str
    """Its group, a colon and its name. It tells it from one of the same name in another group."""
    key: str
    """What tells it from all others for good."""
    state: Literal[CampaignState, "deleted"]
    """Such as `running` or `archived`."""
    generation: int
    """The last generation whose jobs are out."""
    role: MemberRole
    """What you may do in it."""


class Campaigns(Contract):
    campaigns: tuple[Summary, ...]
    matching: int


class Rejection(Status):
    sentences: tuple[str, ...] = Field(description="What happened.")


class Restored(Contract):
    """What a restore has put into the store."""

    campaigns: tuple[str, ...]
    """Their full names."""
    tokens_left_out: int
    """How many tokens that worked were not restored."""


class Failure(Contract):
    detail: str = Field(description="The whole message.")
    code: str = Field(description="The kind of error, such as input or conflict.")
    mistakes: tuple[Mistake, ...] = Field(description="Each thing that it says, as data.")
