"""How a problem is searched: when to stop, and the settings of each step of a generation."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    PlainSerializer,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from evohedra_schemas.base import (
    Contract,
    Count,
    Fraction,
    Keyword,
    Label,
    ListOf,
    Number,
    Point,
    Whole,
)
from evohedra_schemas.families import AnyFamily, GaussianProcess, Mlp

MAX_BATCH = 2000
MAX_BUDGET = 1_000_000
MAX_EFFORT = 16


def whole_if_possible(number: float) -> int | float:
    return int(number) if number % 1 == 0 else number


Amount = Annotated[
    Number,
    Field(gt=0, le=1e12),
    AfterValidator(whole_if_possible),
    PlainSerializer(whole_if_possible),
]
"""A number of jobs, which stays a whole number, or a cost."""


class Settings(Contract):
    """Defaults are those of the preset `auto`. Only what the user wrote is stored."""

    @model_serializer(mode="wrap")
    def _only_written(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {
            key: value for key, value in serialize(self).items() if key in self.model_fields_set
        }

    def over(self, preset: Self) -> Self:
        """These settings, with a preset's value for each one that was not written.

        Args:
            preset: The settings to fall back on.
        """
        return preset.model_copy(update={key: getattr(self, key) for key in self.model_fields_set})


class ClusterSettings(Settings):
    """How results are split into clusters: groups of similar recipes, each with its own model.

    Example:
        >>> search = Search(clusters=ClusterSettings(min_size=50, metric="jaccard"))
    """

    min_size: Count | Literal["weights"] | None = None
    """The fewest results in a cluster. It is raised to what the candidate with the most weights
    needs, and `weights` asks for no more than that. Without it, clusters begin at 2,000 results."""
    metric: Annotated[Literal["hamming", "jaccard"], Keyword] = "hamming"
    """How the difference between two recipes is measured. With `jaccard`, an ingredient that both
    lack does not make them more alike."""
    columns: ListOf[Label] | None = None
    """The variables or components to cluster by. By default, whether each component is present, and
    each discrete variable that the others do not determine."""

    @property
    def by_discrete_values(self) -> bool:
        """Whether any setting asks for the thesis's clusters. Otherwise amounts count too."""
        return self.min_size is not None or self.columns is not None or self.metric != "hamming"


class Pin(Contract):
    """A model that is used whatever cross-validation says. `Campaign.pin` writes these.

    Example:
        >>> models = ModelSettings(pins=[Pin(model=GaussianProcess())])
    """

    model: AnyFamily
    """The family of the model, with its settings."""
    point: Point | None = None
    """A recipe whose cluster gets the model. Without it, every cluster does."""


class ModelSettings(Settings):
    """Which models are tried on the results, and how one of them is chosen.

    The choice is by cross-validation: each model predicts results that it was not trained on.

    Example:
        >>> search = Search(models=ModelSettings(candidates=[GaussianProcess(), Svr()], folds=10))
    """

    candidates: Annotated[ListOf[AnyFamily], Field(max_length=50)] = (GaussianProcess(),)
    """The model families to compare. One with more weights than a fold has results is left out, and
    the status says so."""
    folds: Annotated[Whole, Field(ge=2, le=50)] = 5
    """Into how many parts cross-validation splits the results. Replicates stay in one part."""
    repeats: Annotated[Count, Field(le=50)] = 1
    """How many times cross-validation is done, each time with another split."""
    criterion: Annotated[Literal["mse", "mae", "msereg", "aic", "bic"], Keyword] = "mse"
    """The measure by which the models' errors on held-out results are compared."""
    ratio: Fraction = 0.9
    """The share of the error in the criterion `msereg`. The rest is the size of the weights."""
    margin: Fraction = 0.75
    """The first candidate stays unless the winner's mean squared error is lower by this share. It
    favours the Gaussian process, whose uncertainty picks better batches."""
    max_rows: Annotated[Whole, Field(ge=10, le=3000)] = 400
    """The most results that a candidate learns from: the best, the neighbours of the very best, and
    a random sample. Past this, a global model of all results joins a Gaussian process, which may
    then have 1.5 times as many."""
    discrete_inputs: bool = True
    """Whether the models see the categorical and discrete variables."""
    screen: Fraction | None = None
    """A penalty for each variable, such as 0.002. With it, screening chooses the inputs of each
    model."""
    pins: Annotated[ListOf[Pin], Field(max_length=100)] = ()
    """Models that are used whatever cross-validation says. `evohedra models --pin` sets them."""


class GeneticSettings(Settings):
    """How the genetic algorithm breeds new recipes from good ones.

    Example:
        >>> search = Search(genetic=GeneticSettings(inner_generations=0, selection="tournament"))
    """

    selection: Annotated[Literal["roulette", "universal", "tournament"], Keyword] = "universal"
    """How parents are chosen. `roulette` and `universal` draw them by rank, and `tournament` takes
    the best of a few."""
    pressure: Annotated[Number, Field(ge=0, le=5)] = 0.5
    """How strongly good parents are favoured. A parent's chance is in proportion to its rank to the
    power of minus this."""
    tournament: Annotated[Count, Field(le=100)] = 4
    """How many parents compete in each tournament."""
    recombination: Annotated[Literal["uniform", "blend", "line"], Keyword] = "uniform"
    """How the amounts of two parents are combined."""
    crossover: Fraction = 0.8
    """The share of children that come from two parents. The rest are mutants of one."""
    mutation: Fraction = 0.03
    """The standard deviation of a mutation, as a share of the variable's range. A search on the
    model varies it, from an eighth of this to 13 times as much."""
    shrink: Fraction = 0
    """The share of `mutation` that is gone by the time the budget is spent. It needs a budget."""
    elite: Annotated[Whole, Field(ge=0, le=MAX_BATCH)] = 0
    """How many of the best results of all time also breed. They are not evaluated again. A search
    on the model starts from the best 64, and from this many more."""
    inherit: bool = True
    """Whether a combination of ingredients with no parents starts from the amounts of a similar
    one. Otherwise it starts at random."""
    inner_generations: Annotated[Whole, Field(ge=0, le=1000)] = 8
    """How many generations are bred on the model within each combination of ingredients, and four
    times as many with several goals. With 0 the last generation breeds once."""


Share = Annotated[Number, Field(ge=0, le=MAX_BATCH)]


class ControlSettings(Settings):
    """Which of the bred recipes are really evaluated, and which only on the model.

    `best`, `random`, `representative` and `uncertain` are shares of the batch, in any unit. If none
    is set, the batch is the one that is expected to improve most on the best result.

    Example:
        >>> search = Search(control=ControlSettings(best=70, representative=30))
    """

    kind: Annotated[Literal["individual", "generation", "none"], Keyword] = "individual"
    """`individual` breeds more recipes than a batch holds and lets the model pick. `generation`
    runs `model_generations` generations on the model between the real ones. `none` asks for no more
    experiments: after new results it runs that many generations on the model, stores the predicted
    points, and finishes."""
    spread: bool = True
    """Whether the first batch is spread out evenly. Otherwise it is random."""
    enlarge: Annotated[Count, Field(le=100)] = 10
    """How many recipes are bred for each place in the batch. A search on the model counts a batch
    as at least 60 places."""
    best: Share = 0
    """The share of the batch for the recipes with the best predictions."""
    random: Share = 0
    """The share of the batch that is picked at random."""
    representative: Share = 0
    """The share of the batch for recipes that each stand for a k-means cluster of the bred ones."""
    uncertain: Share = 0
    """The share of the batch for the recipes that the model is least sure of."""
    representative_by: Annotated[Literal["best", "centre"], Keyword] = "best"
    """Which recipe stands for a k-means cluster: its best, or the one nearest its centre."""
    model_generations: Annotated[Count, Field(le=1000)] = 3
    """How many generations in a row run only on the model, if `kind` is `generation` or `none`."""
    adaptive: bool = False
    """Whether `model_generations` is scaled by the share of the last real generation's variance
    that the model predicted."""
    training_cap: Annotated[Whole, Field(ge=2, le=MAX_BUDGET)] | None = None
    """If set, the models learn only from this many of the newest results."""

    @property
    def mix(self) -> dict[str, float]:
        """The shares of the batch that are set. With none, it is picked by joint improvement."""
        ways = ("best", "random", "uncertain", "representative")
        return {way: getattr(self, way) for way in ways if getattr(self, way)}


class Trigger(Contract):
    """When the next generation starts. By default it waits until no job is open.

    Jobs that are still open stay open, and the preset `auto` picks new ones with them in mind.

    Example:
        >>> search = Search(batch=48, trigger=Trigger(quorum=0.9, deadline=86400))
    """

    quorum: Annotated[Number, Field(gt=0, le=1)] | None = None
    """Start once this share of the last batch has a result or has failed."""
    deadline: Annotated[Number, Field(gt=0, le=1e8)] | None = None
    """Start this many seconds after the last batch, once at least one of its jobs has a result or
    has failed."""
    in_flight: Annotated[Count, Field(le=MAX_BATCH)] | None = None
    """Keep this many jobs open, and suggest more whenever fewer are. It cannot be combined with
    `quorum` or `deadline`."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.in_flight and (self.quorum or self.deadline):
            raise ValueError("in_flight waits for no quorum or deadline. Remove one or the other.")
        return self


class Method(Contract):
    """The settings of every step, with the preset filled in."""

    clusters: ClusterSettings = ClusterSettings()
    """How results are split into groups with a model each."""
    models: ModelSettings = ModelSettings()
    """Which models are tried, and how one is chosen."""
    genetic: GeneticSettings = GeneticSettings()
    """How new recipes are bred."""
    control: ControlSettings = ControlSettings()
    """Which of the bred recipes are really evaluated."""


def _thesis(candidates: tuple[AnyFamily, ...], control: ControlSettings) -> Method:
    """The thesis has one GA for all its experiments. What it does not state is Matlab's default."""
    return Method(
        clusters=ClusterSettings(min_size="weights"),
        models=ModelSettings(candidates=candidates, margin=0, max_rows=3000),
        genetic=GeneticSettings(inner_generations=0, inherit=False),
        control=control.model_copy(update={"spread": False}),
    )


_SIX_NEURONS = (Mlp(layers=(6,), starts=1, iterations=25),)
PRESETS = {
    "auto": Method(),
    "plain-ga": _thesis((), ControlSettings()),
    "individual-control": _thesis(_SIX_NEURONS, ControlSettings(best=1)),
    "generation-control": _thesis(
        _SIX_NEURONS, ControlSettings(kind="generation", enlarge=1, best=1)
    ),
}
Preset = Literal["auto", "plain-ga", "individual-control", "generation-control"]


class Search(Method):
    """How large a batch is, when to stop, and how to search.

    Most campaigns need only `batch` and `budget`. A campaign also finishes once every allowed
    recipe has been tried.

    Example:
        >>> search = Search(batch=24, budget=96, target=90)
    """

    batch: Annotated[Count, Field(le=MAX_BATCH)] = 8
    """How many jobs a generation has. Give the number of experiments that you run at once.

    If you give neither this nor a `trigger`, evaluators that work in parallel get jobs as they
    need them, and a plate has 8."""
    budget: Amount | None = None
    """How many jobs the campaign may have in all, failed ones included. With fidelities it is what
    they may cost. `extend` adds to it."""
    target: Number | None = None
    """Finish once the goal reaches this value, and not just by luck. It needs a single goal. For
    the goal `match`, it is how far from the value a result may be."""
    patience: Count | None = None
    """Finish after this many batches in a row that bring no new best result, or with several goals
    no new point on the Pareto front."""
    trigger: Trigger = Trigger()
    """When the next generation starts."""
    effort: Annotated[Count, Field(le=MAX_EFFORT)] = 1
    """How thoroughly the models are searched for each batch. The search takes up to this many times
    the computing, which workers can share."""
    seed: Annotated[Whole, Field(ge=0, lt=2**64)] = 0
    """The same seed, results and hardware give the same suggestions."""
    preset: Annotated[Preset, Keyword] = "auto"
    """The starting values of `clusters`, `models`, `genetic` and `control`. Whatever you write
    there takes the place of the preset's value."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        method = self.method
        if method.genetic.shrink and not self.budget:
            raise ValueError("genetic.shrink needs a budget, over which the mutations shrink.")
        if method.control.kind != "individual" and not method.models.candidates:
            raise ValueError("generations on the model need a model. Give models.candidates.")
        if self.effort > 1 and not (method.models.candidates and method.genetic.inner_generations):
            raise ValueError(
                "effort is for a search on the models, which needs models.candidates and "
                "genetic.inner_generations. Remove it, or use the preset auto."
            )
        return self

    @model_serializer(mode="wrap")
    def _batch_only_if_written(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields: dict[str, Any] = serialize(self)
        if "batch" not in self.model_fields_set:
            fields.pop("batch", None)
        return fields

    @property
    def method(self) -> Method:
        """The settings of every step, with the preset's values for those that were not written."""
        preset = PRESETS[self.preset]
        if self.control.mix:  # A mix that the user writes is whole, not added to the preset's.
            preset = preset.model_copy(
                update={"control": preset.control.model_copy(update={"best": 0})}
            )
        return Method(
            **{
                step: getattr(self, step).over(getattr(preset, step))
                for step in Method.model_fields
            }
        )
