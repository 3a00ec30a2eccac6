"""What a task is sent and what it answers.

Points travel as rows of numbers in the order of `Problem.columns`. Outcomes have a column of
merits for each objective, NaN where one is missing. A population's merits rank it on all of these
at once. Where evaluations fail is no outcome: it has a model of its own, the `SuccessModel`.
"""

from typing import Annotated, Generic, Literal, TypeVar

from pydantic import Field, TypeAdapter

from evohedra_schemas.base import Contract, Point
from evohedra_schemas.families import AnyFamily
from evohedra_schemas.findings import Prediction, RuleBook, Screening
from evohedra_schemas.problem import Problem

MAX_MESSAGE_BYTES = 64 * 2**20


class Array(Contract):
    """Little-endian numbers, deflated, in base64: exact, and far quicker than JSON lists."""

    dtype: Literal["<f8", "<i8", "<u8"]
    shape: tuple[int, ...]
    data: str


class PackedPopulation(Contract):
    points: Array
    merits: Array
    parents: Array
    """For each point two rows of the generation's list of parents; -1 for none."""


class Score(Contract):
    architecture: AnyFamily
    error: float
    """By the criterion that chose among the candidates."""
    mse: float


class Warp(Contract):
    """How a model's outputs relate to the table's: see `evohedra_worker.models.warp`."""

    offset: float
    scale: float
    below: float
    above: float


class Fitted(Contract):
    """What is needed to rebuild a model."""

    architecture: AnyFamily
    inputs: tuple[int, ...]
    warp: Warp
    state: dict[str, Array]


class ClusterModel(Contract):
    """A cluster's models, and what routing needs to know of the cluster."""

    fitted: tuple[Fitted, ...]
    """One for each objective. A stored model may have one more after them, which is not used."""
    error: float
    columns: tuple[int, ...]
    signatures: Array
    sizes: Array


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


class Surrogates(Contract):
    models: tuple[ClusterModel, ...]
    leaders: Array
    """The best measured points, which a new one has to beat."""
    worst: Array
    """For each objective a poor merit, from which a hypervolume is measured."""


class Clusters(Contract):
    members: tuple[tuple[int, ...], ...]
    columns: tuple[int, ...]


class Trained(Contract):
    model: ClusterModel
    scores: tuple[tuple[Score, ...], ...]
    notes: tuple[str, ...]


class Parcel(Contract):
    """Some polyhedra: the points that their GAs start from, and how many offspring each owes."""

    founders: PackedPopulation
    polyhedron: Array
    shares: Array


class Allotment(Contract):
    parcels: tuple[Parcel, ...]
    shared: Point = {}


class Batch(Contract):
    chosen: PackedPopulation
    forecasts: Array | None
    """Merits as (value, std, low, high) by point by objective; None if there was no model."""
    exhausted: bool


Answer = TypeVar("Answer", bound=Contract)


class Task(Contract, Generic[Answer]):
    problem: Problem
    generation: int
    index: int = 0


class ClusterTask(Task[Clusters]):
    step: Literal["cluster"] = "cluster"
    points: Array


class TrainTask(Task[Trained]):
    step: Literal["train"] = "train"
    points: Array
    outcomes: Array
    members: int
    """How many of the first rows are the cluster's own. The rest make up for missing values."""
    columns: tuple[int, ...]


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
    success: SuccessModel | None = None
    """None if no evaluation has failed."""


class AllotTask(SearchTask[Allotment]):
    step: Literal["allot"] = "allot"
    parents: PackedPopulation
    taken: Array
    count: int
    offspring: int
    shared: Point
    """The values of the shared variables, if they are already settled."""


class EvolveTask(SearchTask[PackedPopulation]):
    step: Literal["evolve"] = "evolve"
    parcel: Parcel
    taken: Array
    progress: float
    """The share of the budget that is spent."""
    shared: Point


class SelectTask(SearchTask[Batch]):
    step: Literal["select"] = "select"
    offspring: tuple[PackedPopulation, ...]
    pending: Array
    crashed_once: Array
    """The taken points whose only job crashed."""
    taken: Array
    count: int
    shared: Point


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


class ScreenTask(Task[Screening]):
    step: Literal["screen"] = "screen"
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


class TrueValues(Contract):
    is_noisy: bool
    first: Prediction
    """The true value at the first point that was asked about, if there is noise."""
    doubts: tuple[float, ...]
    """For each point, the chance that it falls short of the target."""


class EstimateTask(Task[TrueValues]):
    """Allows for noise in the results of the first goal."""

    step: Literal["estimate"] = "estimate"
    points: Array
    values: Array
    asked: Array


AnyTask = (
    ClusterTask
    | TrainTask
    | ClassifyTask
    | AllotTask
    | EvolveTask
    | SelectTask
    | FitTask
    | ScreenTask
    | RulesTask
    | EstimateTask
)
TASK: TypeAdapter[AnyTask] = TypeAdapter(Annotated[AnyTask, Field(discriminator="step")])
ANSWERS: dict[str, type[Contract]] = {
    "cluster": Clusters,
    "train": Trained,
    "classify": SuccessModel,
    "allot": Allotment,
    "evolve": PackedPopulation,
    "select": Batch,
    "fit": Assessment,
    "screen": Screening,
    "rules": RuleBook,
    "estimate": TrueValues,
}
