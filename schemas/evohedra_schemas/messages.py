"""What a task is sent and what it answers.

Points travel as rows of numbers in the order of `Problem.columns`, and results as merits.
"""

from typing import Annotated, Generic, Literal, TypeVar

from pydantic import Field, TypeAdapter

from evohedra_schemas.base import Contract
from evohedra_schemas.families import AnyFamily
from evohedra_schemas.problem import Problem

MAX_MESSAGE_BYTES = 64 * 2**20


class Array(Contract):
    """Little-endian numbers, deflated, in base64: exact, and far quicker than JSON lists."""

    dtype: Literal["<f8", "<i8", "<u8"]
    shape: tuple[int, ...]
    data: str


class Population(Contract):
    points: Array
    merits: Array
    parents: Array
    """For each point two rows of the generation's list of parents; -1 for none."""


class Score(Contract):
    model: str
    error: float
    """By the criterion that chose among the candidates."""
    mse: float


class Fitted(Contract):
    """What is needed to rebuild a model."""

    architecture: AnyFamily
    inputs: tuple[int, ...]
    offset: float
    scale: float
    state: dict[str, Array]


class ClusterModel(Contract):
    """A cluster's model, and what routing needs to know of the cluster."""

    fitted: Fitted
    error: float
    best: float
    """The best merit that the model gives to a measured member."""
    columns: tuple[int, ...]
    signatures: Array
    sizes: Array


class Clusters(Contract):
    members: tuple[tuple[int, ...], ...]
    columns: tuple[int, ...]


class Trained(Contract):
    model: ClusterModel
    scores: tuple[Score, ...]
    notes: tuple[str, ...]


class Parcel(Contract):
    """Some polyhedra: the points that their GAs start from, and how many offspring each owes."""

    founders: Population
    polyhedron: Array
    shares: Array
    clusters: tuple[int, ...]


class Allotment(Contract):
    parcels: tuple[Parcel, ...]


class Batch(Contract):
    chosen: Population
    deviations: Array | None
    """None if there was no model, and so the merits predict nothing."""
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
    merits: Array
    columns: tuple[int, ...]


class AllotTask(Task[Allotment]):
    step: Literal["allot"] = "allot"
    models: tuple[ClusterModel, ...]
    parents: Population
    taken: Array
    count: int


class EvolveTask(Task[Population]):
    step: Literal["evolve"] = "evolve"
    models: tuple[ClusterModel, ...]
    parcel: Parcel
    taken: Array
    best: float


class SelectTask(Task[Batch]):
    step: Literal["select"] = "select"
    models: tuple[ClusterModel, ...]
    offspring: tuple[Population, ...]
    leaders: Array
    """The best measured points, which a new one has to beat."""
    pending: Array
    taken: Array
    count: int


AnyTask = ClusterTask | TrainTask | AllotTask | EvolveTask | SelectTask
TASK: TypeAdapter[AnyTask] = TypeAdapter(Annotated[AnyTask, Field(discriminator="step")])
ANSWERS: dict[str, type[Contract]] = {
    "cluster": Clusters,
    "train": Trained,
    "allot": Allotment,
    "evolve": Population,
    "select": Batch,
}
