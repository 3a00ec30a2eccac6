"""How a problem is searched: when to stop, and the settings of each step of a generation."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from evohedra_schemas.base import Contract, Count, Fraction, Keyword, Label, Number, Whole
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
    min_size: Count = 500
    metric: Annotated[Literal["hamming", "jaccard"], Keyword] = "hamming"
    columns: tuple[Label, ...] | None = None


class ModelSettings(Settings):
    candidates: Annotated[tuple[AnyFamily, ...], Field(max_length=50)] = (
        GaussianProcess(),
        Mlp(layers=(3,), starts=1, iterations=25, decay=0.01),
        Mlp(layers=(6,), starts=1, iterations=25, decay=0.01),
    )
    folds: Annotated[Whole, Field(ge=2, le=50)] = 5
    repeats: Annotated[Count, Field(le=50)] = 1
    criterion: Annotated[Literal["mse", "mae", "msereg", "aic", "bic"], Keyword] = "mse"
    ratio: Fraction = 0.9
    margin: Fraction = 0.3
    max_rows: Annotated[Whole, Field(ge=10, le=5000)] = 400


class GeneticSettings(Settings):
    selection: Annotated[Literal["roulette", "universal", "tournament"], Keyword] = "universal"
    crossover: Fraction = 0.8
    mutation: Fraction = 0.03
    inner_generations: Annotated[Whole, Field(ge=0, le=1000)] = 8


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


PRESETS = {
    "auto": Method(),
    "plain-ga": Method(
        models=ModelSettings(candidates=()), genetic=GeneticSettings(inner_generations=0)
    ),
}


class Search(Method):
    batch: Annotated[Count, Field(le=MAX_BATCH)] = 8
    budget: Annotated[Count, Field(le=MAX_BUDGET)] | None = None
    target: Number | None = None
    patience: Count | None = None
    trigger: Trigger = Trigger()
    seed: Annotated[Whole, Field(ge=0, lt=2**64)] = 0
    preset: Annotated[Literal["auto", "plain-ga"], Keyword] = "auto"

    @property
    def method(self) -> Method:
        preset = PRESETS[self.preset]
        return Method(
            **{
                step: getattr(self, step).over(getattr(preset, step))
                for step in Method.model_fields
            }
        )
