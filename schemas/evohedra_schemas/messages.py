"""What a task is sent and what it answers.

Points travel as rows of numbers in the order of `Problem.columns`. Outcomes travel as they were
measured, under their names, with NaN where one is missing: which way is better is for
`evohedra_schemas.direction` to say. Where evaluations fail is no outcome: it has a model of its
own, the `SuccessModel`.

Some answers are stored, so a field that was renamed keeps its stored name as an alias.
"""

from collections.abc import Sequence
from typing import Annotated, Any, Generic, Literal, Protocol, Self, TypeVar

from pydantic import ConfigDict, Field, TypeAdapter

from evohedra_schemas.base import Array, Contract, Point
from evohedra_schemas.families import AnyArchitecture, AnyFamily
from evohedra_schemas.findings import DescriptorTrust, RuleBook, Screening
from evohedra_schemas.objectives import Side
from evohedra_schemas.parts import Part
from evohedra_schemas.problem import Problem

MAX_MESSAGE_BYTES = 64 * 2**20
MODEL_METHOD = 3
"""Raise it when the state of a model changes its meaning, so that stored ones are trained anew."""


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


class Score(Contract):
    architecture: AnyArchitecture
    error: float
    """By the criterion that chose among the candidates."""
    mse: float


class Warp(Contract):
    """How a model's own scale relates to the user's units: see `evohedra_worker.models.warp`."""

    offset: float
    scale: float
    """Negative if the model's scale is the mirror image of the user's."""
    below: float
    above: float
    span: tuple[float, float] | None = None
    """The least and the greatest result, before the bend."""


class Fitted(Contract):
    """What is needed to rebuild a model."""

    outcome: str | None = None
    """The name of what it predicts. None only in old records."""
    architecture: AnyArchitecture
    inputs: tuple[int, ...]
    """Which of a point's features it sees."""
    warp: Warp
    state: dict[str, Array]


LearnerName = Literal["trees", "sparse-gp", "network"]
"""The slowest comes first, so that two workers finish at about the same time."""


class GlobalModel(Contract):
    """One outcome's model of all results: see `evohedra_worker.models.global_model`."""

    outcome: str
    warp: Warp
    states: dict[LearnerName, dict[str, Array]]
    weights: dict[LearnerName, float]
    inputs: tuple[int, ...] = ()
    """Which of a point's features it sees."""
    others: tuple["GlobalModel", ...] = ()
    """Results that are too many for one message are dealt into parts. These learned the others."""
    optimism: float | None = None
    """Only in old records."""


class TrainedGlobal(Contract):
    model: GlobalModel
    fingerprints: Array | None = None
    """A number for each result that it learned from. Without them it is never kept."""
    held_out: Array | None = None
    """For each of those its prediction from before the learners saw it, or else NaN."""


class SourceName(Contract):
    """Where results come from that teach the models and are never the best."""

    kind: Literal["campaign", "fidelity"]
    name: str


class Centre(Contract):
    """A cluster that holds the points nearer to these features than to any other cluster's."""

    features: Array
    lengths: Array
    """What each feature is divided by, to measure distances."""


class ClusterModel(Contract):
    """A cluster's models, and what routing needs to know of the cluster."""

    fitted: tuple[Fitted, ...]
    """One for each outcome that is learned."""
    error: float
    columns: tuple[int, ...]
    signatures: Array
    sizes: Array
    """How many of the cluster's results have each signature."""
    centre: Centre | None = None
    """None if the cluster goes by its signatures."""
    source_weights: dict[str, Array] = {}
    """For each outcome, the means and the stds of its sources' weights, if learned here."""


class SharedModel(Contract):
    """One outcome in many earlier campaigns: see `evohedra_worker.steps.history`."""

    fitted: Fitted
    """A Gaussian process whose rows are the support points, with the last campaign's units."""
    campaigns: tuple[SourceName, ...]
    means: Array
    """Each campaign's posterior mean at each support point, as (points, campaigns)."""
    variances: Array
    """The mean of each campaign's posterior variances there."""


class History(Contract):
    """The models of earlier campaigns that are learned together."""

    models: tuple[SharedModel, ...]
    """One for each outcome that any of them has."""
    digest: str = ""
    """Of what it was trained from, so that it is kept until that changes."""


class PackedModels(Contract):
    """What the posteriors are rebuilt from: those of the campaign, or of one of its sources."""

    outcomes: tuple[str, ...]
    """Those that have results."""
    clusters: tuple[Part[ClusterModel], ...]
    global_models: tuple[Part[GlobalModel], ...] = ()
    sources: "tuple[PackedModels | Part[History], ...]" = ()
    source: SourceName | None = None
    """Whose they are. None stands for the campaign."""


class EdgeModel(Contract):
    """One classifier of where evaluations work: see `evohedra_worker.models.classifier`."""

    inputs: tuple[int, ...]
    centres: Array
    scales: Array
    """What is taken from each input, and what it is then divided by."""
    length: float | None
    """The kernel's length scale; None if the edge is a plane."""
    precisions: Array
    coefficients: Array


class SuccessModel(Contract):
    """Where evaluations work, as a weighted average of classifiers that learned from `points`."""

    points: Array
    edges: tuple[EdgeModel, ...]
    weights: tuple[float, ...]
    """What they lack of 1 is the probability that failures have nothing to do with the point."""
    failing_share: float
    """The share of all evaluations that failed, random crashes aside."""


class PlateSpread(Contract):
    """How much one outcome differs between plates, as a standard deviation."""

    offset: float = 0
    factor: float = 0


class Surrogates(Contract):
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


class Hyperparameters(Contract):
    outcome: str
    architecture: AnyFamily
    values: Array


class Trained(Contract):
    model: ClusterModel
    scores: tuple[tuple[Score, ...], ...]
    """For each outcome the candidates, best first."""
    notes: tuple[str, ...]
    hyperparameters: tuple[Hyperparameters, ...] = ()
    """Also of the candidates that lost, so that none has to start afresh."""
    digest: str = ""
    """Of what it was trained from, so that a cluster in which nothing changed keeps its models."""
    method: int = 1
    validation: dict[str, Array] = {}
    """For each outcome, some of the cluster's results and their held-out predictions, as (2, n)."""


class SourceModel(Contract):
    """The models of one source alone."""

    source: SourceName
    clusters: tuple[Trained, ...] = ()
    global_models: tuple[TrainedGlobal, ...] = ()
    fitted: tuple[Fitted, ...] = ()
    notes: tuple[str, ...] = ()
    digest: str = ""
    """These three are only in old records."""


class Models(Contract):
    """All that was trained on some results."""

    clusters: tuple[Trained, ...] = ()
    global_models: tuple[TrainedGlobal, ...] = ()
    sources: tuple[SourceModel | History, ...] = ()

    @property
    def are_usable(self) -> bool:
        """Those that an earlier method stored can be shown, but no longer predict."""
        return bool(self.clusters) and all(one.method == MODEL_METHOD for one in self.clusters)

    def are_of(self, problem: Problem) -> bool:
        """Whether they are usable, and call the outcomes what the problem does."""
        named = {fitted.outcome for one in self.clusters for fitted in one.model.fitted}
        return self.are_usable and named == {objective.name for objective in problem.learned}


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
    sources: tuple[PackedModels | Part[History], ...] = ()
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


class HistoryTask(Task[History]):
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
    surrogates: Surrogates | None
    """None if there are no models of the objectives."""
    success: Part[SuccessModel] | None = None
    """None if no evaluation has failed."""

    @property
    def has_informative_models(self) -> bool:
        """Whether there are models that can tell a better point from a worse one."""
        return self.surrogates is not None and self.surrogates.is_informative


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


class Found(Contract):
    """What steps 4 to 6 give."""

    batch: Batch
    shared: Point
    parents: tuple[int, ...]
    """The results that bred. The individuals of `model_only` follow them in the list of parents."""


class PackedObservations(Contract):
    """See `evohedra_worker.steps.observations`."""

    results: PackedResults
    sources: tuple[tuple[SourceName, PackedResults], ...]
    ruled_out: tuple[int, ...]
    """The results whose points may no longer be made."""
    plate_spreads: dict[str, PlateSpread] = {}


class Computed(Contract):
    models: Models
    found: Found


class GenerationTask(Task[Computed]):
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


class Measured(Contract):
    """What one experiment gave."""

    values: dict[str, float]
    bounds: dict[str, Side]
    std: dict[str, float]


class ReplayedTable(Contract):
    """Its recipes go by their keys."""

    results: dict[int, tuple[Measured, ...]]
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
    "history": History,
    "prepare": Prepared,
    "learn": Learned,
    "train": Trained,
    "classify": SuccessModel,
    "allot": Allotment,
    "evolve": PackedPopulation,
    "select": Batch,
    "generation": Computed,
    "fit": Assessment,
    "screen": Screening,
    "rules": RuleBook,
    "descriptors": DescriptorEvidence,
    "replay": ReplayedRun,
}
