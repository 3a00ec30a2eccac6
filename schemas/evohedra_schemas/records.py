"""What a store keeps. Changing a record so that a stored one no longer reads needs a new FORMAT."""

from typing import Any, ClassVar, Literal, NamedTuple, Self

from pydantic import AwareDatetime, ConfigDict, Field

from evohedra_schemas.addresses import abridged
from evohedra_schemas.base import Array, Contract, Meta, Point
from evohedra_schemas.findings import Explanation, Forecast, Outlook, Prediction, Surface, Window
from evohedra_schemas.messages import Allotment, Batch, Clusters, PackedPopulation
from evohedra_schemas.names import full_name
from evohedra_schemas.objectives import Side
from evohedra_schemas.problem import Problem
from evohedra_schemas.renames import Renames
from evohedra_schemas.trained import HistoryModels, SourceModel, Trained, TrainedGlobal
from evohedra_schemas.wells import WellPosition

FORMAT = 3
IMPORTED = "_row-"
"""Begins the id of an imported row. No campaign's name, and so no job's id, begins like it."""

SERVER = "_server"
"""Stands for the campaign of records that have none. No campaign's name begins like it."""

CampaignState = Literal["running", "paused", "finished", "failed", "cancelled", "archived"]
HiddenState = Literal["deleted", "incomplete"]
"""An incomplete campaign is still being copied or restored, or is being removed."""
JobState = Literal["queued", "leased", "overdue", "done", "failed", "cancelled", "withdrawn"]
"""A withdrawn job was taken back before anyone saw it, so its point may be suggested again."""
OnExpiry = Literal["hold", "requeue"]
TokenKind = Literal["evaluator", "reader", "personal", "metrics"]
Event = Literal["plate", "needs", "finished"]
WorklistFormat = Literal["transfers", "protocol"]
EarlierState = Literal["counts", "excluded", "removed"]
Facts = dict[str, str | bool | int | float | None]


class Record(Contract):
    """A store knows these fields and the lookup key. `version` counts the replacements."""

    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    kind: ClassVar[str]
    campaign: str
    """The campaign's key, which never changes. For one from before format 3 it is its name then."""
    id: str
    generation: int = 0
    state: str = ""
    version: int = 0

    @property
    def lookup_key(self) -> str:
        """What a store finds it by, besides its id. Every record stores this as `tag`."""
        return ""


class Unkeyed(Record):
    """A record with no lookup key."""

    no_key: Literal[""] = Field("", alias="tag", repr=False)


class LogEntry(NamedTuple):
    time: AwareDatetime
    who: str
    action: str
    reason: str | None
    facts: Facts
    """The new values of those that it changed."""


class Logged(Record):
    """A record that holds its own history, so that no change can be stored without its entry."""

    initial_facts: ClassVar[Facts] = {}
    log: tuple[LogEntry, ...] = ()

    def facts(self) -> Facts:
        """What a change of it shows in the history. Records that are never changed have none."""
        return {}


class SubscriptionRecord(Contract):
    id: str
    url: str
    on: tuple[Event, ...]
    secret: str | None
    """Signs a webhook."""
    user: str | None
    """Whose it is, unless it was made on the store or with the server's token."""
    generation: int
    log_entries: int
    """These two say how far the campaign was, since earlier events are not sent."""


class Charge(Contract):
    """Jobs that were made before the cost of their fidelity changed."""

    cheaper_fidelity: str | None
    jobs: int
    cost: float
    """Of each."""


class CampaignRecord(Unkeyed, Logged):
    """`generation` is the last one whose jobs are out. `id` is its key."""

    kind = "campaigns"
    format: int = FORMAT
    state: Literal[CampaignState, HiddenState] = "running"
    reason: str | None = None
    former_states: tuple[tuple[CampaignState, str | None], ...] = ()
    """With their reasons, for when it is taken out of the archive or its deletion is undone."""
    expires: AwareDatetime | None = None
    """When a hidden campaign is removed for good."""
    group: str | None = None
    earlier_names: tuple[str, ...] = ()
    origin: str | None = None
    """What it was copied or restored from."""
    subscriptions: tuple[SubscriptionRecord, ...] = ()
    problems: tuple[Problem, ...]
    """Every version of the problem, all in today's names. The first is version 1."""
    renames: Renames = Renames()
    """Other records keep the names that they were written with, and are read through this."""
    renamed: int = 0
    """The last version that renamed something."""
    charges: tuple[Charge, ...] = ()
    reopened: int = 0
    """The generation at which the problem last changed, from which patience is counted."""
    fixed: Point = {}
    fixed_for: int = 0
    """The values that the user dictates, and the one generation that they are for."""
    more: int = 0
    more_for: int = 0
    """How many jobs the user wants although others are open, and from which generation on."""
    reviewed: int = 1
    """The version of the problem that the open jobs have been checked against."""
    created: AwareDatetime

    @property
    def problem(self) -> Problem:
        return self.problems[-1]

    @property
    def key(self) -> str:
        return self.id

    @property
    def name(self) -> str:
        return self.problem.name

    @property
    def first_name(self) -> str:
        """A rename and a move to another store both keep it."""
        return (*self.earlier_names, self.name)[0]

    @property
    def full_name(self) -> str:
        return full_name(self.group, self.name)

    @property
    def lookup_key(self) -> str:
        """A store lets no two campaigns have the same. A hidden one leaves its name free."""
        return f"{self.name}:{self.group or ''}" + (f":{self.id}" if self.expires else "")

    def named(self, group: str | None, name: str) -> dict[str, Any]:
        """The changes that give it this name."""
        if name == self.name:
            return {"group": group}
        problems = tuple(one.model_copy(update={"name": name}) for one in self.problems)
        earlier = (*self.earlier_names, self.name)
        return {"group": group, "problems": problems, "earlier_names": earlier}

    def facts(self) -> Facts:
        facts: Facts = {"name": self.name, "group": self.group, "origin": self.origin}
        facts |= {"state": self.state, "because": self.reason, "version": len(self.problems)}
        facts |= {f"name of {old}": new for old, new in self.renames.names.items()}
        for name, labels in self.renames.labels.items():
            facts |= {f"name of {name} {old}": new for old, new in labels.items()}
        for one in self.subscriptions:
            facts[f"notify {one.id}"] = f"{abridged(one.url)} on {', '.join(one.on)}"
        return facts


class ProblemPart(Unkeyed):
    """A piece of the JSON of a large problem, which its versions share. `id` is its SHA-256."""

    kind = "problem_parts"
    text: str


class ProblemVersion(Unkeyed):
    """A whole version of a large problem, as format 1 has it."""

    kind = "problems"
    problem: Problem


class Generation(Unkeyed):
    """A generation's frozen inputs, then its models, and then its batch."""

    kind = "generations"
    state: Literal["cluster", "train", "allot", "evolve", "select", "emit"]
    """The step that is due: "train", "allot" or "emit". The others are only in old records."""
    server: str = ""
    """The id of the `ServerLease` under which it is being computed, if any."""
    problem_version: int
    name: str = ""
    """The campaign's when it began, which its jobs' ids begin with. In old records, its key."""
    size: int
    controls: tuple[str, ...] = ()
    """The name of the control in each further well of its plate. `size` counts them too."""
    is_extra: bool = False
    """Whether it has the further jobs that a user asked for."""
    model_only: bool = False
    learned: tuple[str, ...]
    """The measurements that no earlier generation froze. It learns from those too."""
    learned_earlier: tuple[str, ...] = ()
    """The same for the results of earlier campaigns."""
    source_changes: int = 0
    """How many changes of those there were when it began."""
    suspects: tuple[str, ...] = ()
    """The trials whose results were suspect when it began, and teach it nothing."""
    budget_left: float | None = None
    """The most that its jobs may cost, if there are fidelities and a budget."""
    pending: tuple[str, ...]
    failed: tuple[str, ...] = ()
    """The latest jobs that crashed or timed out, from which it learns where not to go."""
    cancelled: int = 0
    """How many jobs had been cancelled when it began."""
    withdrawn: tuple[str, ...] = ()
    """The jobs that had been withdrawn when it began."""
    amendments: int | None = None
    """How many imported rows, earlier results and revisions there were when it began."""
    plate: int
    """Its own number, or that of the generation whose cancelled jobs it replaces."""
    slots: tuple[int, ...] = ()
    """The places on that plate that it fills."""
    shared: Point = {}
    fixed: Point = {}
    """Those of the shared values that the user dictated. Replacements on its plate keep them."""
    neighbours: tuple[str, ...] = ()
    """The other jobs on its plate, if a rule about batches has to count them."""
    stock_left: tuple[float, ...] = ()
    jobs_left: float | None = None
    started: AwareDatetime
    selected: AwareDatetime | None = None
    clusters: Clusters | None = None
    allotment: Allotment | None = None
    offspring: tuple[PackedPopulation, ...] = ()
    """These three are only in old records."""
    models: tuple[str, ...] = ()
    """The clusters' models. These and the two kinds below may be an earlier generation's."""
    global_models: tuple[str, ...] = ()
    source_models: tuple[str, ...] = ()
    models_ahead: int = 0
    """How many global models its jobs will outgrow: see `evohedra.engine.ahead`."""
    idle_sources: tuple[str, ...] = ()
    """The earlier campaigns whose results are all alike."""
    parents: tuple[str, ...] = ()
    batch: Batch | None = None


class ModelRecord(Unkeyed):
    kind = "models"
    trained: Trained


class GlobalModelRecord(Unkeyed):
    kind = "global_models"
    trained: TrainedGlobal


class SourceModelRecord(Unkeyed):
    kind = "source_models"
    trained: SourceModel | HistoryModels


class Individual(Unkeyed):
    kind = "individuals"
    state: Literal["suggested", "model-only", "added"] = "suggested"
    point: Point
    cheaper_fidelity: str | None = None
    """None for the fidelity that counts, as in jobs and measurements."""
    control: str | None = None
    parents: tuple[str, ...] = ()
    predicted: dict[str, Prediction] = {}
    unscaled: dict[str, Prediction] = {}
    """Only in old records."""

    def predicts(self, objective: str, point: Point) -> bool:
        """A prediction for the planned point says nothing of one that was dosed differently."""
        planned = {name: value for name, value in self.point.items() if value is not None}
        return objective in self.predicted and planned.items() <= point.items()


class Hold(Contract):
    """Who has a job, and until when."""

    holder: str
    expires: AwareDatetime
    on_expiry: OnExpiry


class Job(Logged):
    """One real evaluation."""

    kind = "jobs"
    initial_facts = {"state": "queued", "on a plate": False}
    state: JobState = "queued"
    lease: str = Field("", alias="tag")
    """The lease that it was last given out under."""
    individual: str
    point: Point
    """What it was told to be. Nothing changes that."""
    dosed: Point = {}
    """The real amounts that differ from it, where they were told without a result."""
    spoiled: tuple[Point, ...] = ()
    """What was made for it each time that it failed and was retried."""
    cheaper_fidelity: str | None = None
    plate: int = 0
    slot: int = 0
    asked: bool = False
    """Whether `ask` has shown it. Someone may then be making it, and no evaluator gets it."""
    started: AwareDatetime | None = None
    """When it was last handed out."""
    purpose: Literal["control", "confirmation"] | None = None
    """Why the campaign itself repeats a point: to check the evaluator, or to check a result."""
    control: str | None = None
    """The name of the problem's control that it is."""
    failures: int = 0
    flag: str | None = None
    """The rule that it breaks, if the problem changed after it was handed out."""
    hold: Hold | None = None
    error: str | None = None
    instrument_fault: bool = False
    """Its error had nothing to do with the recipe."""
    meta: Meta = {}
    """What was told of it without a result."""
    scheduler_id: str | None = None
    """What a batch scheduler calls it, under its latest lease."""

    @property
    def lookup_key(self) -> str:
        return self.lease

    @property
    def is_blank(self) -> bool:
        return bool(self.control) and all(value is None for value in self.point.values())

    def facts(self) -> Facts:
        facts: Facts = {"state": self.state, "on a plate": self.asked, "error": self.error}
        facts |= {f"dosed {name}": value for name, value in self.dosed.items()}
        return facts | {f"noted {name}": value for name, value in self.meta.items()}

    @classmethod
    def of(cls, individual: Individual, id: str, plate: int, slot: int) -> Self:
        return cls(
            campaign=individual.campaign,
            id=id,
            generation=individual.generation,
            individual=individual.id,
            point=individual.point,
            cheaper_fidelity=individual.cheaper_fidelity,
            control=individual.control,
            plate=plate,
            slot=slot,
        )


class IssuedWorklist(Contract):
    attempts: dict[str, int]
    """For each of its jobs, how many times that had been retried."""
    formats: tuple[WorklistFormat, ...]
    issued: AwareDatetime
    """The same on every plate that it is for."""


class PlateRecord(Unkeyed, Logged):
    """The wells that a plate's jobs were given. `id` and `generation` are its number."""

    kind = "plates"
    size: int
    places: dict[str, WellPosition] = {}
    """By the id of each job. An entry is never changed or removed."""
    worklists: tuple[IssuedWorklist, ...] = ()
    is_assumed: bool = False
    """Format 1 stored no wells, so these are only the ones that its pages showed."""

    def facts(self) -> Facts:
        pipetted = sum(len(one.attempts) for one in self.worklists)
        return {"size": self.size, "wells in worklists": pipetted or None}


class Retried(Unkeyed):
    """Marks the job of this id as one that may have `spoiled` attempts, in whatever state."""

    kind = "retried"


class AnswerRecord(Unkeyed):
    """What an HTTP request with an idempotency key was answered. `id` is a hash of that key."""

    kind = "answers"
    state: Literal["begun", "answered"] = "begun"
    request: str
    """A hash of the request."""
    begun: AwareDatetime
    status: int = 0
    body: str = ""


class Notification(Record):
    """One event on its way to one subscription. `id` follows from those two."""

    kind = "notifications"
    state: Literal["due", "sent"] = "due"
    subscription: str = Field(alias="tag")
    event: Event
    time: AwareDatetime
    text: str
    jobs: tuple[str, ...] = ()
    withdrawn: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    """What it tells of, so that no need is told twice."""
    tries: int = 0
    next_try: AwareDatetime
    error: str | None = None

    @property
    def lookup_key(self) -> str:
        return self.subscription


class Lease(Unkeyed):
    """The answer to one request for jobs, kept so that asking again gives the same."""

    kind = "leases"
    jobs: tuple[str, ...]


class Measurement(Logged):
    """One result. Never changed or removed.

    A trial is a job or an imported row. A trial's first result has
    the trial's id, so that the store itself refuses a second. Revision n has the id `trial#n`, and
    the highest one counts. One that contradicts it unasked is kept under another id as a conflict.
    """

    kind = "measurements"
    state: Literal["measured", "imported", "revision", "conflict"] = "measured"
    trial: str = Field(alias="tag")
    revision: int = 1
    individual: str
    point: Point
    """What was really made."""
    cheaper_fidelity: str | None = None
    """If set, it teaches the models and is never the best."""
    is_blank: bool = False
    """A control that has no recipe. It shows its plate's offset, and counts for nothing else."""
    values: dict[str, float]
    """As they were told. Computed objectives are never stored."""
    bounds: dict[str, Side] = {}
    std: dict[str, float] = {}
    unmakeable: bool = False
    excluded: bool = False
    retracted: bool = False
    """It is excluded because the job was later reported as failed."""
    confirmed: bool = False
    """A person vouches for it, however unlikely it looks."""
    doubted: bool = False
    """It was suspect in the campaign that exported it, and stays so until it is confirmed."""
    plate: str | None = None
    well: str | None = None
    """Where an imported row was made, if its table said so."""
    name: str | None = None
    """What its table calls an imported row, such as a sample's name."""
    exported_revision: int = 1
    """The revision that an imported row had in the latest export of it."""
    note: str | None = None
    problem_version: int
    received: AwareDatetime
    late: bool = False
    meta: Meta = Field({}, alias="other_cells")
    """What was told beside the results. Among imported rows, it tells replicates apart."""

    @property
    def imported(self) -> bool:
        return self.trial.startswith(IMPORTED)

    @property
    def lookup_key(self) -> str:
        return self.trial


class EarlierResult(Logged):
    """A result of a related campaign. It is no measurement of this one, so nothing ranks it.

    Its values are in that campaign's units. Its point may lack variables, and may have labels and
    components that this problem has not.
    """

    kind = "earlier_results"
    source: str = Field(alias="tag")
    label: str | None = None
    """What the user called its source, if that is divided by fidelity."""
    table: str = ""
    """Which of the source's tables it came in. A later version of that table replaces its rows."""
    point: Point
    values: dict[str, float]
    bounds: dict[str, Side] = {}
    std: dict[str, float] = {}

    @property
    def lookup_key(self) -> str:
        return self.source


class SourceChange(Unkeyed, Logged):
    """What became of some earlier results. `id` and `generation` count these changes from 1."""

    kind = "source_changes"
    rows: dict[str, tuple[str, EarlierState]]
    """By the id of each, its source and its new state."""
    note: str | None = None


class ArtefactRecord(Logged):
    """A file of a job or an imported row. `id` is `trial/name`."""

    kind = "artefacts"
    state: Literal["", "removed"] = ""
    trial: str = Field(alias="tag")
    name: str
    size: int
    sha256: str
    received: AwareDatetime
    contents: str
    """The key of its chunks."""

    @property
    def lookup_key(self) -> str:
        return self.trial

    def facts(self) -> Facts:
        return {f"file {self.name}": None if self.state else f"{self.size:,} bytes"}


class Token(Logged):
    """`id` is its SHA-256. A personal one, or one for the metrics, stands under `SERVER`."""

    kind = "tokens"
    state: Literal["active", "revoked"] = "active"
    label: str = Field(alias="tag")
    """Who has it, or what a person uses it for."""
    role: TokenKind = "evaluator"
    owner: str | None = None
    """The person whose it is, or the group whose metrics it reads."""
    maker: str | None = None
    """Who made a campaign's token. It works only while they manage that campaign."""
    parent: str | None = None
    """The personal token that it was made with, and is revoked with."""
    created: AwareDatetime
    expires: AwareDatetime | None = None

    @property
    def lookup_key(self) -> str:
        return self.label

    def facts(self) -> Facts:
        expires = f"{self.expires:%F %R} UTC" if self.expires else None
        return {"state": self.state, "role": self.role, "expires": expires}


class Analysis(Unkeyed):
    """The slow parts of the report, as last computed. Nothing else depends on it."""

    kind = "analyses"
    measurements: int
    problem_version: int
    method: int = 1
    """The version of the analyses that made it. One from an older version is computed again."""
    favourites: tuple[Forecast, ...] = ()
    outlooks: tuple[Outlook, ...] = ()
    explanations: tuple[Explanation, ...] = ()
    window: Window | None = None
    surface: Surface | None = None
    error: str | None = None


class Estimate(Unkeyed):
    """What the best results are worth once noise is allowed for. Computed again when stale."""

    kind = "estimates"
    measurements: int
    problem_version: int
    best: str
    predicted: dict[str, Prediction] = {}
    """The true value of the first goal at the best result. Empty where no noise is evident."""
    on_target: tuple[str, ...] = ()
    """The results of the points whose measured mean meets the target."""
    reached: bool = False
    """Whether one of those points truly meets it, as far as can be told."""
    to_replicate: str | None = None
    """The result whose replicate would settle that soonest."""
    error: str | None = None


class LatestModels(Unkeyed):
    """Models that were trained for a prediction, because the last generation's knew too little."""

    kind = "latest_models"
    problem_version: int
    measurements: int
    amendments: int
    trained: tuple[Trained, ...]
    global_models: tuple[TrainedGlobal, ...] = ()
    sources: tuple[SourceModel | HistoryModels, ...] = ()


class ResultColumns(Contract):
    """By the names of the result table's columns."""

    lists: dict[str, list[str | None] | list[int] | list[bool] | list[list[str | None]]]
    arrays: dict[str, Array]


class ResultPage(Record):
    """Some rows of the result table. They follow from the measurements, so no dump has them."""

    kind = "result_pages"
    digest: str = Field(alias="tag")
    """Of the problem that they hold for."""
    columns: ResultColumns

    @property
    def lookup_key(self) -> str:
        return self.digest


# Read in this order, a record that is found never refers to one that is missed.
KINDS: tuple[type[Record], ...] = (
    CampaignRecord,
    Analysis,
    Estimate,
    LatestModels,
    ResultPage,
    Notification,
    Token,
    ArtefactRecord,
    Lease,
    AnswerRecord,
    Retried,
    PlateRecord,
    Generation,
    ModelRecord,
    GlobalModelRecord,
    SourceModelRecord,
    Job,
    Measurement,
    SourceChange,
    EarlierResult,
    Individual,
)
