"""What a generation is computed from. `engine.reading` fills it in from the store."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from evohedra.state.result_table import ResultTable
from evohedra_schemas.base import Point
from evohedra_schemas.messages import CheaperJobs
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Generation, Individual
from evohedra_worker import Floats, Keys, Observations, decode, encode


@dataclass(frozen=True)
class GenerationInputs:
    number: int
    """The generation's number, which seeds its tasks."""
    observations: Observations
    """The results. Their problem also has the labels and components of earlier versions."""
    rows: ResultTable
    """Those of the observations' results, in the same order."""
    evaluated: ResultTable
    evaluated_points: Floats
    """All that count, at any fidelity, whether they have values or not."""
    stated_problem: Problem
    """The problem as the user wrote it."""
    crashed: Floats
    """The points of the latest jobs that crashed or timed out."""
    pending: Floats
    """The points of the latest jobs of the last fidelity that await a result."""
    taken: Keys
    """The points that may not be suggested, with a key for each job and each result."""
    cheaper: Mapping[str, CheaperJobs] = field(default_factory=dict)
    """The same two for each cheaper fidelity."""
    budget_left: float | None = None
    unconfirmed_cost: float = 0
    """What the cheaper jobs have cost since the latest job of the last fidelity."""
    neighbours: Floats | None = None
    """The points on the plate already, if a rule about batches has to count them."""
    stock_left: tuple[float, ...] = ()
    jobs_left: float | None = None
    is_fixed: bool = False
    """Whether the user has dictated values for this batch."""
    emitted: Sequence[Generation] = ()
    model_only: Sequence[Individual] | None = None
    """The individuals of the last generation, if that ran on the model alone."""

    @property
    def problem(self) -> Problem:
        return self.observations.problem

    def encode(self, points: Sequence[Point]) -> Floats:
        return encode(self.observations.space, points)

    def decode(self, rows: Floats) -> list[Point]:
        """The points, without the components that only earlier versions of the problem had."""
        names = list(self.stated_problem.columns)
        points = decode(self.observations.space, rows)
        return [{name: point[name] for name in names} for point in points]
