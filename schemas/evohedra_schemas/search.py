"""How a problem is searched: when to stop, and the settings of each step of a generation."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from evohedra_schemas.base import Contract, Count, Fraction, Keyword, Label, Number, Point, Whole
from evohedra_schemas.families import AnyFamily, GaussianProcess, Mlp

MAX_BATCH = 2000
MAX_BUDGET = 1_000_000


class Settings(Contract):
    """Defaults are those of the preset `auto`. Only what the user wrote is stored."""

    @model_serializer(mode="wrap")
    def _only_written(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {
            key: value for key, value in serialize(self).items() if key in self.model_fields_set
        }

    def over(self, preset: Self) -> Self:
        return preset.model_copy(update={key: getattr(self, key) for key in self.model_fields_set})


class ClusterSettings(Settings):
    min_size: Count | None = None
    metric: Annotated[Literal["hamming", "jaccard"], Keyword] = "hamming"
    columns: tuple[Label, ...] | None = None


class Pin(Contract):
    """Fixes the model of the cluster that has this point's signature; with no point, of all."""

    model: AnyFamily
    point: Point | None = None


class ModelSettings(Settings):
    candidates: Annotated[tuple[AnyFamily, ...], Field(max_length=50)] = (
        GaussianProcess(),
        Mlp(layers=(4,), starts=1, iterations=20, decay=0.01),
    )
    folds: Annotated[Whole, Field(ge=2, le=50)] = 5
    repeats: Annotated[Count, Field(le=50)] = 1
    criterion: Annotated[Literal["mse", "mae", "msereg", "aic", "bic"], Keyword] = "mse"
    ratio: Fraction = 0.9
    margin: Fraction = 0.75
    max_rows: Annotated[Whole, Field(ge=10, le=3000)] = 400
    discrete_inputs: bool = True
    screen: Fraction | None = None
    pins: Annotated[tuple[Pin, ...], Field(max_length=100)] = ()


class GeneticSettings(Settings):
    selection: Annotated[Literal["roulette", "universal", "tournament"], Keyword] = "universal"
    pressure: Annotated[Number, Field(ge=0, le=5)] = 0.5
    tournament: Annotated[Count, Field(le=100)] = 4
    recombination: Annotated[Literal["uniform", "blend", "line"], Keyword] = "uniform"
    crossover: Fraction = 0.8
    mutation: Fraction = 0.03
    shrink: Fraction = 0
    elite: Annotated[Whole, Field(ge=0, le=MAX_BATCH)] = 0
    inherit: bool = True
    inner_generations: Annotated[Whole, Field(ge=0, le=1000)] = 8


Share = Annotated[Number, Field(ge=0, le=MAX_BATCH)]


class ControlSettings(Settings):
    kind: Annotated[Literal["individual", "generation", "none"], Keyword] = "individual"
    spread: bool = True
    enlarge: Annotated[Count, Field(le=100)] = 10
    best: Share = 0
    random: Share = 0
    representative: Share = 0
    uncertain: Share = 0
    representative_by: Annotated[Literal["best", "centre"], Keyword] = "best"
    model_generations: Annotated[Count, Field(le=1000)] = 3
    adaptive: bool = False
    training_cap: Annotated[Whole, Field(ge=2, le=MAX_BUDGET)] | None = None

    @property
    def mix(self) -> dict[str, float]:
        """The shares of the batch that are set. With none, it is picked by joint improvement."""
        ways = ("best", "random", "uncertain", "representative")
        return {way: getattr(self, way) for way in ways if getattr(self, way)}


class Trigger(Contract):
    """When the next generation starts. With nothing set: when every job is resolved."""

    quorum: Annotated[Number, Field(gt=0, le=1)] | None = None
    deadline: Annotated[Number, Field(gt=0, le=1e8)] | None = None
    in_flight: Annotated[Count, Field(le=MAX_BATCH)] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.in_flight and (self.quorum or self.deadline):
            raise ValueError("in_flight waits for no quorum or deadline. Remove one or the other.")
        return self


class Method(Contract):
    """The settings of every step, with the preset filled in."""

    clusters: ClusterSettings = ClusterSettings()
    models: ModelSettings = ModelSettings()
    genetic: GeneticSettings = GeneticSettings()
    control: ControlSettings = ControlSettings()


def _thesis(
    candidates: tuple[AnyFamily, ...], control: ControlSettings, **open_choices: Any
) -> Method:
    return Method(
        clusters=ClusterSettings(min_size=1000),
        models=ModelSettings(candidates=candidates, margin=0, max_rows=3000),
        genetic=GeneticSettings(inner_generations=0, inherit=False, **open_choices),
        control=control.model_copy(update={"spread": False}),
    )


_SIX_NEURONS = (Mlp(layers=(6,), starts=1, iterations=25),)
PRESETS = {
    "auto": Method(),
    "plain-ga": _thesis((), ControlSettings(), pressure=0.42),
    # Picking a tenth of the offspring is pressure enough, so the parents are picked more gently.
    "individual-control": _thesis(
        _SIX_NEURONS, ControlSettings(best=1), recombination="blend", pressure=0.2
    ),
    "generation-control": _thesis(
        _SIX_NEURONS, ControlSettings(kind="generation", enlarge=1, best=1)
    ),
}
Preset = Literal["auto", "plain-ga", "individual-control", "generation-control"]


class Search(Method):
    batch: Annotated[Count, Field(le=MAX_BATCH)] = 8
    budget: Annotated[Count, Field(le=MAX_BUDGET)] | None = None
    target: Number | None = None
    patience: Count | None = None
    trigger: Trigger = Trigger()
    seed: Annotated[Whole, Field(ge=0, lt=2**64)] = 0
    preset: Annotated[Preset, Keyword] = "auto"

    @model_validator(mode="after")
    def _check(self) -> Self:
        method = self.method
        if method.genetic.shrink and not self.budget:
            raise ValueError("genetic.shrink needs a budget, over which the mutations shrink.")
        if method.control.kind != "individual" and not method.models.candidates:
            raise ValueError("generations on the model need a model. Give models.candidates.")
        return self

    @property
    def method(self) -> Method:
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
