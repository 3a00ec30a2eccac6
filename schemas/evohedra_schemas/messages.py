"""What a task is sent and what it answers.

Points travel as rows of numbers in the order of `Problem.columns`. Outcomes travel as they were
measured, under their names, with NaN where one is missing: which way is better is for
`evohedra_schemas.direction` to say. The trained models that tasks carry are in `trained`.

Some answers are stored, so a field that was renamed keeps its stored name as an alias.
"""

from collections.abc import Sequence
from typing import Annotated, Any, Generic, Literal, Protocol, Self, TypeVar

from pydantic import ConfigDict, Field, TypeAdapter

from evohedra_schemas.base import Array, Contract, Point
from evohedra_schemas.families import AnyFamily
from evohedra_schemas.findings import DescriptorTrust, RuleBook, Screening
from evohedra_schemas.objectives import Side
from evohedra_schemas.parts import Part
from evohedra_schemas.problem import Problem
from evohedra_schemas.trained import (
    Centre,
    GlobalModel,
    HistoryModels,
    Hyperparameters,
    LearnerName,
    Models,
    PackedModels,
    Score,
    SourceName,
    SuccessModel,
    Trained,
    Warp,
)

MAX_MESSAGE_BYTES = 64 * 2**20


def outcome_names(problem: Problem) -> tuple[str, ...]:
    """What is learned or computed, in the order of the last axis of an array of outcomes."""
    return tuple(objective.name for objective in problem.searched)


class _Aliased(Contract):
    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)


class PackedResults(Contract):
    """See `evohedra_worker.results`."""

    points: Array
    values: Array
    stds: Array
    sides: Array


class PackedPopulation(_Aliased):
    points: Array
    fitness: Array = Field(alias="merits")
    """One number for each point, which ranks it on all objectives at once. Larger is better."""
    parents: Array
    """For each point two rows of the generation's list of parents; -1 for none."""


class PlateSpread(Contract):
    """How much one outcome differs between plates, as a standard deviation."""

    offset: float = 0
    factor: float = 0


class PackedSurrogate(Contract):
    """The models, with what the acquisition has to know of the results."""

    models: PackedModels
    is_informative: bool
    """Whether anything that is known tells a better recipe from a worse one."""
    ignored: tuple[str, ...]
    """The outcomes of which too little is known for their goals and limits to count."""
    incumbents: Array
    """The best measured points, which a new one has to beat. With sources there may be none."""
    source_best: Array
    """The points that did best in the sources. They need not be allowed."""
    worst: Array
    """The worst measured value of each outcome, from which a hypervolume is measured."""
    plate_spreads: dict[str, PlateSpread] = {}


class Clusters(Contract):
    members: tuple[tuple[int, ...], ...]
    columns: tuple[int, ...]


class Prepared(Contract):
    """What the learners of a global model learn from."""

    warp: Warp
    inputs: tuple[int, ...]
    rows: Array
    """The results that are no wild outliers. The other arrays have a row for each of them."""
    of_sources: Array
    """The sources' predictions."""
    values: Array
    precisions: Array
    """On the warp's scale, with what stands for the bounds."""
    held_out: Array
    """The places among them that the learners are scored on."""


class Learned(Contract):
    state: dict[str, Array]
    held_out: Array
    """The predictions for the held-out rows, from before the learner saw them."""


class PolyhedronGroup(_Aliased):
    """The islands that run in one task. An island is a GA inside one polyhedron."""

    initial: PackedPopulation = Field(alias="founders")
    """The points that the GAs start from."""
    polyhedron: Array
    """For each of those points, the number of its island within the group."""
    offspring_counts: Array = Field(alias="shares")
    """How many offspring each island is to breed."""
    islands: Array | None = None
    """Each island's number among those of its polyhedron. None only in old records."""


class Allotment(_Aliased):
    groups: tuple[PolyhedronGroup, ...] = Field(alias="parcels")
    shared: Point = {}


class Batch(Contract):
    chosen: PackedPopulation
    forecasts: Array | None
    """(median, std, low, high) by point by outcome; None if there was no model."""
    outcomes: tuple[str, ...] | None = None
    """The names of those outcomes. None only in old records: see `evohedra.engine.upgrades`."""
    fidelities: tuple[str | None, ...] = ()
    """For each point its cheaper fidelity, or None for the last. Empty if there are none."""
    unpicked: "Batch | None" = None
    """The other offspring with their forecasts, if the batch was picked from them by shares."""
    exhausted: bool
    shortage: Literal["stock", "none-found"] | None = None
    """Why it is exhausted, if that is not because every allowed point has been tried."""


Answer = TypeVar("Answer", bound=Contract)


class Task(Contract, Generic[Answer]):
    problem: Part[Problem]
    generation: int
    index: int = 0
    label: str = ""
    """A few words that say which part of its step it is, such as "cluster 3". Flower shows them."""

    def __class_getitem__(cls, answer: Any) -> type[Self]:
        """Only type checkers need the answer's type, and pydantic would build a class for each."""
        return cls


class RunTasks(Protocol):
    def __call__(self, tasks: Sequence[Task[Answer]]) -> list[Answer]:
        """The answers, in order. The tasks are of one step, and may run side by side."""


class ClusterTask(Task[Clusters]):
    step: Literal["cluster"] = "cluster"
    points: Array


class ResultsTask(Task[Answer], Generic[Answer]):
    results: PackedResults
    sources: tuple[PackedModels | Part[HistoryModels], ...] = ()
    source: SourceName | None = None
    """Whose results they are. None stands for the campaign."""


class Unseen(Contract):
    """A global model, and the rows of a task's results that can test it."""

    model: Part[GlobalModel]
    rows: Array
    predictions: Array
    """From before it saw each of those rows. NaN for one that it has still not seen."""


class TrainTask(ResultsTask[Trained]):
    step: Literal["train"] = "train"
    members: int
    """How many of the first rows are the cluster's own. The rest are other clusters'."""
    columns: tuple[int, ...]
    centres: tuple[Centre, ...] = ()
    """Those of all clusters, if they go by centres."""
    global_models: tuple[Unseen, ...] = ()
    is_alone: bool = True
    """Whether there is no other cluster."""
    has_best: bool = True
    """Whether the best result is in this cluster."""
    hyperparameters: tuple[Hyperparameters, ...] = ()
    """Those of the last generation, as a start."""


class HistoryTask(Task[HistoryModels]):
    step: Literal["history"] = "history"
    campaigns: tuple[SourceName, ...]
    counts: tuple[int, ...]
    results: PackedResults
    """Those of each campaign in turn, which has its count of them."""


class PrepareTask(ResultsTask[Prepared]):
    step: Literal["prepare"] = "prepare"
    outcome: str


class LearnTask(Task[Learned]):
    step: Literal["learn"] = "learn"
    points: Part[Array]
    prepared: Part[Prepared]
    learner: LearnerName


class ClassifyTask(Task[SuccessModel]):
    """The points of each kind of evaluation, oldest first."""

    step: Literal["classify"] = "classify"
    succeeded: Array
    crashed: Array
    """Those that crashed or timed out, perhaps at random."""
    unmakeable: Array


class SearchTask(Task[Answer], Generic[Answer]):
    surrogate: PackedSurrogate | None
    """None if there are no models of the objectives."""
    success: Part[SuccessModel] | None = None
    """None if no evaluation has failed."""

    @property
    def has_informative_models(self) -> bool:
        """Whether there are models that can tell a better point from a worse one."""
        return self.surrogate is not None and self.surrogate.is_informative


class AllotTask(SearchTask[Allotment]):
    step: Literal["allot"] = "allot"
    parents: PackedPopulation
    taken: Part[Array]
    count: int
    offspring: int
    effort: int = 1
    """How many searches run side by side."""
    shared: Point
    """The values that the whole batch has: shared ones that are settled, and fixed ones."""


class EvolveTask(SearchTask[PackedPopulation]):
    step: Literal["evolve"] = "evolve"
    group: PolyhedronGroup
    taken: Part[Array]
    progress: float
    """The share of the budget that is spent."""
    effort: int = 1
    """As in the `AllotTask`. It lengthens the climb."""
    shared: Point


class CheaperJobs(Contract):
    """What has been asked of one cheaper fidelity."""

    pending: Array
    taken: Array


class BatchRequest(Contract):
    """What a batch must be, and what it has to keep away from."""

    pending: Array
    tried: Array
    """The latest points that any job or result has had."""
    crashed_once: Array
    """The taken points whose only job crashed."""
    taken: Part[Array]
    count: int
    shared: Point
    is_fixed: bool = False
    """Whether the user fixed some of those, so that a later batch is free of them."""
    neighbours: Array | None = None
    """The points that are already on the plate, if a rule about batches has to count them."""
    stock_left: tuple[float, ...] = ()
    """What this batch may use of each stock."""
    jobs_left: float | None = None
    """How many jobs the budget still pays for, this batch included."""
    cheaper: dict[str, CheaperJobs] = {}
    """By fidelity. `pending` and `taken` above are of the last."""
    budget_left: float | None = None
    """The most that the batch may cost, if there are fidelities and a budget."""
    unconfirmed_cost: float = 0
    """What the cheaper jobs have cost since the latest job of the last fidelity."""


class SelectTask(SearchTask[Batch], BatchRequest):
    step: Literal["select"] = "select"
    offspring: tuple[PackedPopulation, ...]


class SearchRequest(Contract):
    """All that steps 4 to 6 need besides the results and their models."""

    generation: int
    batch: BatchRequest
    failures: ClassifyTask | None
    """None if no evaluation has failed."""
    progress: float
    """The share of the budget that is spent."""
    model_only: PackedResults | None
    """The predictions of the last generation, if that ran on the model alone."""
    is_rough: bool = False
    """Whether the batch will only be rated, and not made. The least effort then serves."""


class SearchResult(Contract):
    """What steps 4 to 6 give."""

    batch: Batch
    shared: Point
    parents: tuple[int, ...]
    """The results that bred. The individuals of `model_only` follow them in the list of parents."""


class PackedObservations(Contract):
    """See `evohedra_worker.generation.observations`."""

    results: PackedResults
    sources: tuple[tuple[SourceName, PackedResults], ...]
    ruled_out: tuple[int, ...]
    """The results whose points may no longer be made."""
    plate_spreads: dict[str, PlateSpread] = {}


class GenerationResult(Contract):
    models: Models
    found: SearchResult


class GenerationTask(Task[GenerationResult]):
    """Steps 2 to 6 of a generation that is too small to gain from several workers."""

    step: Literal["generation"] = "generation"
    observations: PackedObservations
    models: Models
    trains: bool
    """Whether those models are only the start of new ones."""
    request: SearchRequest


class Assessment(Contract):
    score: Score
    tested: Array
    description: tuple[str, ...] = ()
    drawing: str | None = None


class FitTask(Task[Assessment]):
    """Cross-validates one architecture on a table, and predicts another."""

    step: Literal["fit"] = "fit"
    architecture: AnyFamily
    points: Array
    values: Array
    test_points: Array


MAX_SCREENED_ROWS = 800
"""A rating is quadratic or cubic in the rows, so a larger table is sampled."""


class ScreenTask(Task[Screening]):
    step: Literal["screen"] = "screen"
    max_rows: int = MAX_SCREENED_ROWS
    target: str
    points: Array
    values: Array
    classes: bool = False
    penalty: float
    generations: int = 100


class RulesTask(Task[RuleBook]):
    step: Literal["rules"] = "rules"
    target: str
    points: Array
    values: Array
    asked: Array


class DescriptorEvidence(Contract):
    sets: tuple[DescriptorTrust, ...]


class DescriptorsTask(Task[DescriptorEvidence]):
    """Asks of each set of descriptors whether it helps to explain one outcome."""

    step: Literal["descriptors"] = "descriptors"
    points: Array
    values: Array


class ReplayedResult(Contract):
    """What one experiment gave."""

    values: dict[str, float]
    bounds: dict[str, Side]
    std: dict[str, float]


class ReplayedTable(Contract):
    """Its recipes go by their keys."""

    results: dict[int, tuple[ReplayedResult, ...]]
    good: tuple[int, ...]
    needed: int
    """How many of the good recipes must be found."""


class ReplayedRun(Contract):
    experiments: int | None
    """None if the budget ended first."""


class ReplayTask(Task[ReplayedRun]):
    """A whole campaign on a measured table. `index` is added to the problem's seed."""

    step: Literal["replay"] = "replay"
    table: Part[ReplayedTable]


AnyTask = (
    ClusterTask
    | HistoryTask
    | PrepareTask
    | LearnTask
    | TrainTask
    | ClassifyTask
    | AllotTask
    | EvolveTask
    | SelectTask
    | GenerationTask
    | FitTask
    | ScreenTask
    | RulesTask
    | DescriptorsTask
    | ReplayTask
)
TASK: TypeAdapter[AnyTask] = TypeAdapter(
    Annotated[AnyTask, Field(discriminator="step")], config=ConfigDict(defer_build=True)
)
ANSWERS: dict[str, type[Contract]] = {
    "cluster": Clusters,
    "history": HistoryModels,
    "prepare": Prepared,
    "learn": Learned,
    "train": Trained,
    "classify": SuccessModel,
    "allot": Allotment,
    "evolve": PackedPopulation,
    "select": Batch,
    "generation": GenerationResult,
    "fit": Assessment,
    "screen": Screening,
    "rules": RuleBook,
    "descriptors": DescriptorEvidence,
    "replay": ReplayedRun,
}
