"""The settings of each model family. Its numerics are in `evohedra_worker.models.<family>`."""

import itertools
import math
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from evohedra_schemas.base import Contract, Count, Fraction, Number, Whole

MAX_ARCHITECTURES = 500

Width = Annotated[Count, Field(le=200)]
Widths = Width | tuple[Width, Width]
"""One size, or the first and last of a range of sizes."""


def _sizes(widths: Widths) -> range:
    first, last = (widths, widths) if isinstance(widths, int) else sorted(widths)
    return range(first, last + 1)


class Family(Contract):
    max_rows: ClassVar[int] = 20_000
    """Past this many rows it would take too long, and `fit` leaves it out."""

    def architectures(self) -> list[Self]:
        """One copy for each combination of the sizes that these settings range over."""
        return [self]

    def weights(self, inputs: int) -> int:
        """How many numbers an architecture has to learn; 0 if any number of rows will do."""
        return 0

    def label(self) -> str:
        return str(self.model_dump()["family"])

    def module_name(self) -> str:
        """The file or folder of `evohedra_worker.models` that has the family's numerics."""
        return str(self.model_dump()["family"]).replace("-", "_")


class GaussianProcess(Family):
    max_rows = 3000
    family: Literal["gp"] = "gp"
    tune_folds: bool = False


class Layered(Family):
    layers: Annotated[tuple[Widths, ...], Field(min_length=1, max_length=3)] = (6,)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if math.prod(len(_sizes(layer)) for layer in self.layers) > MAX_ARCHITECTURES:
            raise ValueError(f"layers make over {MAX_ARCHITECTURES} architectures. Narrow them.")
        return self

    @property
    def hidden(self) -> list[int]:
        return [_sizes(layer)[-1] for layer in self.layers]

    def architectures(self) -> list[Self]:
        combinations = itertools.product(*map(_sizes, self.layers))
        return [self.model_copy(update={"layers": layers}) for layers in combinations]

    def weights(self, inputs: int) -> int:
        return sum((a + 1) * b for a, b in itertools.pairwise([inputs, *self.hidden, 1]))

    def label(self) -> str:
        return f"{super().label()} {'-'.join(map(str, self.hidden))}"


class Mlp(Layered):
    family: Literal["mlp"] = "mlp"
    starts: Annotated[Count, Field(le=50)] = 2
    iterations: Annotated[Count, Field(le=5000)] = 60
    decay: Annotated[Number, Field(ge=0, le=1000)] = 0


class Rbf(Family):
    family: Literal["rbf"] = "rbf"
    components: Widths = 8
    basis: Literal["linear", "cubic", "gaussian", "cauchy"] = "gaussian"
    iterations: Annotated[Whole, Field(ge=0, le=5000)] = 50

    @property
    def size(self) -> int:
        return _sizes(self.components)[-1]

    def architectures(self) -> list[Self]:
        return [self.model_copy(update={"components": size}) for size in _sizes(self.components)]

    def weights(self, inputs: int) -> int:
        return self.size * (inputs + 2) + 1

    def label(self) -> str:
        return f"rbf {self.basis} {self.size}"


class Polynomial(Family):
    family: Literal["polynomial"] = "polynomial"

    def weights(self, inputs: int) -> int:
        return (inputs + 1) * (inputs + 2) // 2


class Svr(Family):
    max_rows = 10_000
    family: Literal["svr"] = "svr"
    c: Annotated[Number, Field(gt=0, le=1e4)] = 10
    epsilon: Fraction = 0.05
    gamma: Annotated[Number, Field(gt=0, le=1e4)] | None = None

    def label(self) -> str:
        return f"svr c={self.c:g}"


class MlpGa(Layered):
    max_rows = 5000
    family: Literal["mlp-ga"] = "mlp-ga"
    activation: Literal["sigmoid", "step", "saturated"] = "sigmoid"
    selection: Literal["tournament", "roulette"] = "tournament"
    population: Annotated[Whole, Field(ge=10, le=2000)] = 60
    generations: Annotated[Count, Field(le=100_000)] = 500
    target_error: Annotated[Number, Field(ge=0)] = 0
    polish: bool = False

    @model_validator(mode="after")
    def _check_polish(self) -> Self:
        if self.polish and self.activation != "sigmoid":
            raise ValueError(f"a {self.activation} activation has no derivative to polish by.")
        return self

    def weights(self, inputs: int) -> int:
        return super().weights(inputs) + sum(self.hidden)


class Grnn(Family):
    max_rows = 5000
    family: Literal["grnn"] = "grnn"
    smoothing: Annotated[Number, Field(ge=1e-3, le=100)] | None = None


class Evolved(Family):
    max_rows = 5000
    population: Annotated[Whole, Field(ge=4, le=1000)] = 12
    generations: Annotated[Count, Field(le=1000)] = 6
    max_neurons: Annotated[Count, Field(le=100)] = 14
    max_evaluations: Annotated[Count, Field(le=10**9)] = 2_250_000
    weight_generations: Annotated[Count, Field(le=100_000)] = 20
    polish: bool = True

    def module_name(self) -> str:
        return "evolved"


class EvolvedNet(Evolved):
    family: Literal["evolved-net"] = "evolved-net"


class EvolvedRnn(Evolved):
    family: Literal["evolved-rnn"] = "evolved-rnn"


FitnessTerm = Literal[
    "frequency", "covering", "negatives", "confidence", "completeness", "j", "symmetry"
]


class Fuzzy(Family):
    max_rows = 5000
    family: Literal["fuzzy"] = "fuzzy"
    terms: Literal[3, 5, 7] = 5
    max_rules: Annotated[Count, Field(le=100)] = 15
    fitness: Annotated[dict[FitnessTerm, Fraction], Field(min_length=1)] = {
        "j": 1,
        "frequency": 0.5,
        "covering": 0.5,
        "negatives": 0.25,
        "confidence": 1,
        "completeness": 0.25,
        "symmetry": 0.25,
    }
    combine: Literal["product", "sum"] = "product"
    brevity: Annotated[Number, Field(ge=0, le=100)] = 0.1
    solutions: Annotated[Count, Field(le=20)] = 3
    tuning_generations: Annotated[Whole, Field(ge=0, le=100_000)] = 60

    def __hash__(self) -> int:
        return hash(self.model_dump_json())


def _by_name(value: object) -> object:
    return {"family": value.strip().lower()} if isinstance(value, str) else value


Families = (
    GaussianProcess | Mlp | Rbf | Polynomial | Svr | MlpGa | Grnn | EvolvedNet | EvolvedRnn | Fuzzy
)
AnyFamily = Annotated[Families, Field(discriminator="family"), BeforeValidator(_by_name)]
FAMILIES: dict[str, Any] = {f.model_fields["family"].default: f for f in get_args(Families)}
