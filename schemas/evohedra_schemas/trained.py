"""Trained models as they are stored and sent. `evohedra_worker` rebuilds them to predict.

Outcomes go by their names. Where evaluations fail is no outcome: it has a model of its own, the
`SuccessModel`.
"""

from typing import Literal

from evohedra_schemas.base import Array, Contract
from evohedra_schemas.families import AnyArchitecture, AnyFamily
from evohedra_schemas.parts import Part
from evohedra_schemas.problem import Problem

MODEL_METHOD = 3
"""Raise it when the state of a model changes its meaning, so that stored ones are trained anew."""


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


class HistoryModels(Contract):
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
    sources: "tuple[PackedModels | Part[HistoryModels], ...]" = ()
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
    attainable_chance: float = 1
    """No higher chance of success is demanded of a suggestion."""


class Hyperparameters(Contract):
    outcome: str
    architecture: AnyFamily
    values: Array


class Trained(Contract):
    """One cluster's models, with the scores of all the candidates."""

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
    sources: tuple[SourceModel | HistoryModels, ...] = ()

    @property
    def are_usable(self) -> bool:
        """Those that an earlier method stored can be shown, but no longer predict."""
        return bool(self.clusters) and all(one.method == MODEL_METHOD for one in self.clusters)

    def are_of(self, problem: Problem) -> bool:
        """Whether they are usable, and call the outcomes what the problem does."""
        named = {fitted.outcome for one in self.clusters for fitted in one.model.fitted}
        return self.are_usable and named == {objective.name for objective in problem.learned}
