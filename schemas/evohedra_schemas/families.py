"""The settings of each model family. Its numerics are in `evohedra_worker.models.<family>`."""

import itertools
import math
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from evohedra_schemas.base import Contract, Count, Fraction, Number, Whole

MAX_ARCHITECTURES = 500
"""The most networks that ranges of sizes may stand for, since each is cross-validated."""

Width = Annotated[Count, Field(le=200)]
Widths = Width | tuple[Width, Width]
"""One size, or the first and last of a range of sizes."""


def _sizes(widths: Widths) -> range:
    first, last = (widths, widths) if isinstance(widths, int) else sorted(widths)
    return range(first, last + 1)


class Family(Contract):
    """What the settings of every model family have in common.

    A family is a kind of model. Write it as its name, or as a table with `family` and its settings.
    """

    max_rows: ClassVar[int] = 20_000
    """Past this many rows it would take too long, and `fit` leaves it out."""

    def architectures(self) -> list[Self]:
        """One copy for each combination of the sizes that these settings range over."""
        return [self]

    def weights(self, inputs: int) -> int:
        """How many numbers an architecture has to learn; 0 if any number of rows will do."""
        return 0

    def label(self) -> str:
        """A short name for tables and messages, such as "mlp 6-3"."""
        return str(self.model_dump()["family"])

    def needs_torch(self) -> bool:
        """Whether its training takes PyTorch, which some machines cannot have."""
        return False

    def module_name(self) -> str:
        """The file or folder of `evohedra_worker.models` that has the family's numerics."""
        return str(self.model_dump()["family"]).replace("-", "_")


class GaussianProcess(Family):
    """A Gaussian process, the default model.

    It learns well from few results, and knows best how uncertain its predictions are.
    """

    max_rows = 3000
    family: Literal["gp"] = "gp"
    """The name of this family."""
    tune_folds: bool = False
    """Whether each fold of the cross-validation gets hyperparameters of its own.

    That is slower, and makes the reported error fairer. `evohedra fit` does so.
    """


class Corrected(Family):
    """A Gaussian process with the global model as its mean. It stands in for a large one."""

    family: Literal["global"] = "global"

    def module_name(self) -> str:
        return "gp"


class WithSources(Family):
    """Only in old records: a model that built on sources, as every Gaussian process can."""

    family: Literal["transfer"] = "transfer"


class Layered(Family):
    """The settings that both kinds of multilayer perceptron share."""

    layers: Annotated[tuple[Widths, ...], Field(min_length=1, max_length=3)] = (6,)
    """The number of neurons in each of one to three hidden layers.

    A size may be a range `[first, last]`, and every combination is then a candidate. For example,
    `[[2, 8], 3]` tries seven networks that each have two hidden layers.
    """

    @model_validator(mode="after")
    def _check(self) -> Self:
        if math.prod(len(_sizes(layer)) for layer in self.layers) > MAX_ARCHITECTURES:
            raise ValueError(f"layers make over {MAX_ARCHITECTURES} architectures. Narrow them.")
        return self

    @property
    def hidden(self) -> list[int]:
        """The size of each hidden layer; of a range, the largest."""
        return [_sizes(layer)[-1] for layer in self.layers]

    def architectures(self) -> list[Self]:
        combinations = itertools.product(*map(_sizes, self.layers))
        return [self.model_copy(update={"layers": layers}) for layers in combinations]

    def weights(self, inputs: int) -> int:
        sizes = [inputs, *self.hidden, 1]
        return sum((before + 1) * after for before, after in itertools.pairwise(sizes))

    def label(self) -> str:
        return f"{super().label()} {'-'.join(map(str, self.hidden))}"


class Mlp(Layered):
    """A neural network (a multilayer perceptron), trained by the Levenberg-Marquardt method."""

    family: Literal["mlp"] = "mlp"
    """The name of this family."""
    starts: Annotated[Count, Field(le=50)] = 2
    """How many times it is trained from random weights. The best result is kept."""
    iterations: Annotated[Count, Field(le=5000)] = 60
    """The most steps that one training takes."""
    decay: Annotated[Number, Field(ge=0, le=1000)] = 0
    """The penalty on the sum of squared weights. More of it gives a smoother model."""
    ratio: Annotated[Number, Field(gt=0, le=1)] = 1
    """Below 1 it is trained by MSEREG: this share of the mean squared error, and the rest of the
    mean squared weight."""

    def needs_torch(self) -> bool:
        """It always does."""
        return True


class Rbf(Family):
    """A network of radial basis functions: a sum of curves, each around a centre of its own."""

    family: Literal["rbf"] = "rbf"
    """The name of this family."""
    components: Widths = 8
    """The number of centres, or a range `[first, last]` of numbers to try."""
    basis: Literal["linear", "cubic", "gaussian", "cauchy"] = "gaussian"
    """How a component's value changes with the distance from its centre."""
    iterations: Annotated[Whole, Field(ge=0, le=5000)] = 50
    """The most steps of training the centres, radii and weights together.

    With 0, the centres stay where clustering put them, and only the weights are fitted.
    """

    @property
    def size(self) -> int:
        """The number of components; of a range, the largest."""
        return _sizes(self.components)[-1]

    def architectures(self) -> list[Self]:
        return [self.model_copy(update={"components": size}) for size in _sizes(self.components)]

    def weights(self, inputs: int) -> int:
        return self.size * (inputs + 2) + 1

    def label(self) -> str:
        return f"rbf {self.basis} {self.size}"


class Polynomial(Family):
    """A polynomial of second order, the classic response surface. It has no settings."""

    family: Literal["polynomial"] = "polynomial"
    """The name of this family."""

    def weights(self, inputs: int) -> int:
        return (inputs + 1) * (inputs + 2) // 2


class Svr(Family):
    """Support vector regression with a Gaussian kernel."""

    max_rows = 10_000
    family: Literal["svr"] = "svr"
    """The name of this family."""
    c: Annotated[Number, Field(gt=0, le=1e4)] = 10
    """The cost of an error. A higher one follows the results more closely."""
    epsilon: Fraction = 0.05
    """Errors up to this size cost nothing. It is in standard deviations of the results."""
    gamma: Annotated[Number, Field(gt=0, le=1e4)] | None = None
    """How fast a result's influence falls with distance. By default it is set from the data."""

    def label(self) -> str:
        return f"svr c={self.c:g}"


class MlpGa(Layered):
    """A neural network (a multilayer perceptron), trained by a genetic algorithm.

    It needs no derivatives, so its neurons may be steps.
    """

    max_rows = 5000
    family: Literal["mlp-ga"] = "mlp-ga"
    """The name of this family."""
    activation: Literal["sigmoid", "step", "saturated"] = "sigmoid"
    """How a neuron responds: along a smooth curve, by a step, or along a line with two limits."""
    selection: Literal["tournament", "roulette"] = "tournament"
    """How parents are chosen: by contests of two, or in proportion to their fitness."""
    population: Annotated[Whole, Field(ge=10, le=2000)] = 60
    """The number of networks in a generation."""
    generations: Annotated[Count, Field(le=100_000)] = 500
    """The most generations that are bred."""
    target_error: Annotated[Number, Field(ge=0)] = 0
    """Training stops early at this error.

    The error is half the sum of the squared differences from the results, which are measured in
    their standard deviations.
    """
    polish: bool = False
    """Whether the Levenberg-Marquardt method finishes the training. It needs `sigmoid` neurons."""

    def needs_torch(self) -> bool:
        """Only its polish does."""
        return self.polish

    @model_validator(mode="after")
    def _check_polish(self) -> Self:
        if self.polish and self.activation != "sigmoid":
            raise ValueError(f"a {self.activation} activation has no derivative to polish by.")
        return self

    def weights(self, inputs: int) -> int:
        return super().weights(inputs) + sum(self.hidden)


class Grnn(Family):
    """A general regression neural network: a mean of the results, in which near ones count more."""

    max_rows = 5000
    family: Literal["grnn"] = "grnn"
    """The name of this family."""
    smoothing: Annotated[Number, Field(ge=1e-3, le=100)] | None = None
    """The distance over which results are averaged, where each variable runs from -1 to 1.

    By default it is the one that best predicts each result from the others.
    """


class Evolved(Family):
    """The settings that both kinds of evolved network share."""

    max_rows = 5000
    population: Annotated[Whole, Field(ge=4, le=1000)] = 12
    """The number of architectures in a generation."""
    generations: Annotated[Count, Field(le=1000)] = 6
    """The number of generations of architectures, including the first, random one."""
    max_neurons: Annotated[Count, Field(le=100)] = 14
    """The most hidden neurons in a network. A small table gets fewer."""
    max_evaluations: Annotated[Count, Field(le=10**9)] = 2_250_000
    """The most sets of weights that are tried for one model, over all its architectures."""
    weight_generations: Annotated[Count, Field(le=100_000)] = 10
    """The generations of differential evolution that train each architecture's weights."""
    polish: bool = True
    """Whether the Levenberg-Marquardt method then improves those weights."""
    early_stopping: bool = True
    """Whether the training of weights ends once the error on held-out rows stops falling."""

    def module_name(self) -> str:
        return "evolved"


class EvolvedNet(Evolved):
    """A neural network whose architecture is found by genetic programming."""

    family: Literal["evolved-net"] = "evolved-net"
    """The name of this family."""


class EvolvedRnn(Evolved):
    """An evolved neural network that may also have recurrent links.

    It runs over a point's two nearest results before the point itself.
    """

    family: Literal["evolved-rnn"] = "evolved-rnn"
    """The name of this family."""


FitnessTerm = Literal[
    "frequency", "covering", "negatives", "confidence", "completeness", "j", "symmetry"
]


class Fuzzy(Family):
    """Rules that a person can read, such as "IF Fe is high THEN yield is low".

    Genetic algorithms generate the rules, simplify them, weight them and tune them.
    """

    max_rows = 5000
    family: Literal["fuzzy"] = "fuzzy"
    """The name of this family."""
    terms: Literal[3, 5, 7] = 5
    """How many words, such as "low" and "high", divide the range of a variable."""
    max_rules: Annotated[Count, Field(le=100)] = 15
    """The most rules that are kept after simplification."""
    fitness: Annotated[dict[FitnessTerm, Fraction], Field(min_length=1)] = {
        "j": 1,
        "frequency": 0.5,
        "covering": 0.5,
        "negatives": 0.25,
        "confidence": 1,
        "completeness": 0.25,
        "symmetry": 0.25,
    }
    """What makes a new rule good: a weight for each criterion that should count.

    `frequency` is how well the rule matches all the results that are not yet covered, and
    `covering` how well it matches those of them that it applies to. `negatives` falls with the
    results that contradict it.

    `confidence` is how often the conclusion holds where the conditions do, and `completeness` is
    the reverse. `j` is the information that the rule gives (the J-measure). `symmetry` prefers
    terms that are not lopsided.
    """
    combine: Literal["product", "sum"] = "product"
    """Whether the criteria are multiplied, with their weights as powers, or added up."""
    brevity: Annotated[Number, Field(ge=0, le=100)] = 0.1
    """How much simplification prefers fewer rules to a smaller error.

    At 0.1, keeping every generated rule counts as an error that is 10 % larger.
    """
    solutions: Annotated[Count, Field(le=20)] = 3
    """How many different simplifications are tried. The best after weighting is kept."""
    tuning_generations: Annotated[Whole, Field(ge=0, le=100_000)] = 20
    """The generations that adjust the ranges of the terms at the end."""
    polish: bool = True
    """Whether gradient descent then finishes the ranges and the weights."""

    def __hash__(self) -> int:
        # Pydantic would hash the fields, and `fitness` is a dict.
        return hash(self.model_dump_json())


def _by_name(value: object) -> object:
    return {"family": value.strip().lower()} if isinstance(value, str) else value


Families = (
    GaussianProcess | Mlp | Rbf | Polynomial | Svr | MlpGa | Grnn | EvolvedNet | EvolvedRnn | Fuzzy
)
AnyFamily = Annotated[Families, Field(discriminator="family"), BeforeValidator(_by_name)]
AnyArchitecture = AnyFamily | Corrected | WithSources
"""What a stored model can be. The last two are never a user's choice."""
FAMILIES: dict[str, Any] = {f.model_fields["family"].default: f for f in get_args(Families)}
"""The settings class of each family, by its name."""
