"""What every model family provides.

A family sees only arrays: inputs of about unit range, and one standardised output. It knows
nothing of the space that the inputs come from, nor of whether the output is to be high or low.

Shapes: n rows to learn from, m points to predict, d inputs.
"""

import importlib
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Literal, Self, TypeVar

import numpy as np

from evohedra_schemas.families import Family
from evohedra_schemas.trained import Warp
from evohedra_worker.arrays import Bools, Floats, Ints, Rng

Architecture = TypeVar("Architecture", bound=Family)
State = dict[str, Floats]
TeacherKind = Literal["campaign", "fidelity", "global"]
"""A teacher is another model whose predictions are inputs: a source's, or the global model."""

_BY_ROW = ("x", "y", "stds", "sides")
_BY_INPUT = ("variable", "inputs", "optional", "labels", "descriptors", "contexts")


@dataclass(init=False)
class TrainingSet:
    """The rows that a model learns from, and what kind of input each column is.

    Unless told otherwise, each input is a plain number and a variable of its own.
    """

    x: Floats
    """(n, d)."""
    y: Floats
    """(n,)."""
    variable: Ints
    """(d,). For each input the variable that it comes from: a category's inputs share one."""
    inputs: Ints
    """(d,). Which of a point's features these are."""
    optional: Bools
    """(d,). The inputs at which 0 means that a component is absent."""
    labels: Bools
    """(d,). The inputs that tell only which label a category has."""
    descriptors: Bools
    """(d,). The inputs that are descriptors. Each set of them counts as a `variable`."""
    contexts: Bools
    """(d,). The inputs that tell in which context a recipe is used."""
    stds: Floats
    """(n,). The known errors of y, with 0 where there is none."""
    sides: Floats
    """(n,). -1 where the true value is only known to be below y, 1 for above, and else 0."""
    teachers: tuple[TeacherKind, ...]
    """The other models whose predictions are the last inputs: each one's mean, and then its std."""
    warp: Warp | None
    """The scale to learn on, if that does not come from y itself."""
    start: Floats | None
    """The `hyperparameters` of a model of nearly the same rows, which training may start from."""
    is_graded: bool
    """Whether y is the place of a level, so that a rare one is no outlier."""

    def __init__(
        self,
        x: Floats,
        y: Floats,
        variable: Ints | None = None,
        inputs: Ints | None = None,
        optional: Bools | None = None,
        labels: Bools | None = None,
        descriptors: Bools | None = None,
        stds: Floats | None = None,
        sides: Floats | None = None,
        teachers: tuple[TeacherKind, ...] = (),
        warp: Warp | None = None,
        start: Floats | None = None,
        is_graded: bool = False,
        contexts: Bools | None = None,
    ) -> None:
        count = x.shape[1]
        self.x = x
        self.y = y
        self.variable = np.arange(count) if variable is None else variable
        self.inputs = np.arange(count) if inputs is None else inputs
        self.optional = np.zeros(count, bool) if optional is None else optional
        self.labels = np.zeros(count, bool) if labels is None else labels
        self.descriptors = np.zeros(count, bool) if descriptors is None else descriptors
        self.contexts = np.zeros(count, bool) if contexts is None else contexts
        self.stds = np.zeros(len(y)) if stds is None else stds
        self.sides = np.zeros(len(y)) if sides is None else sides
        self.teachers = teachers
        self.warp = warp
        self.start = start
        self.is_graded = is_graded

    def rows(self, rows: Ints | Bools) -> Self:
        return replace(self, **{name: getattr(self, name)[rows] for name in _BY_ROW})

    def columns(self, columns: Ints | Bools) -> Self:
        by_input = {name: getattr(self, name)[columns] for name in _BY_INPUT}
        return replace(self, x=self.x[:, columns], **by_input)

    def taught_by(self, teachers: Sequence[TeacherKind], moments: Floats, first: int) -> Self:
        """With these models' moments (n, 2 t) as inputs. They are the features from `first` on."""
        inputs = first + np.arange(moments.shape[1])
        added = TrainingSet(moments, self.y, self.variable.max() + 1 + inputs, inputs)
        by_input = {name: np.r_[getattr(self, name), getattr(added, name)] for name in _BY_INPUT}
        return replace(self, x=np.c_[self.x, moments], teachers=tuple(teachers), **by_input)

    def with_plain_inputs(self) -> Self:
        """For a learner that knows no teachers: their means are inputs like any other."""
        stds = self.x.shape[1] - 1 - 2 * np.arange(len(self.teachers))
        plain = self.columns(np.delete(np.arange(self.x.shape[1]), stds))
        return replace(plain, teachers=())


def differ(values: Floats, sides: Floats) -> bool:
    """Whether results (n,) show any difference. Those that one constant would explain do not."""
    least = values[sides <= 0].min(initial=np.inf)
    greatest = values[sides >= 0].max(initial=-np.inf)
    return bool(greatest > least and not math.isclose(greatest, least, rel_tol=1e-12))


@dataclass(frozen=True)
class Input:
    """What an input or the output is called, for a model that can explain itself."""

    name: str
    label: str | None = None
    """The category's value, if the input stands for one."""
    in_units: Callable[[float], float] = float

    @property
    def title(self) -> str:
        return self.name if self.label is None else f"{self.name} = {self.label}"


class Model(ABC, Generic[Architecture]):
    """A trained model, wholly described by its architecture and a few plain arrays."""

    def __init__(self, architecture: Architecture, state: State) -> None:
        self.architecture = architecture
        self.state = state

    @classmethod
    @abstractmethod
    def train(
        cls, architecture: Architecture, table: TrainingSet, folds: Ints, rng: Rng
    ) -> tuple[Self, Floats]:
        """The model of all rows, and each row's prediction with its fold held out.

        `folds` and the predictions are (repeats of the cross-validation, n).
        """

    @abstractmethod
    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        """The mean and the standard deviation (m,) of the true value at each row of x (m, d)."""

    def with_misfit(self, means: Floats, stds: Floats) -> Floats:
        """The stds (2, m) below and above these predictions, allowing for a wrong model."""
        return np.array([stds, stds])

    @abstractmethod
    def draw(self, x: Floats, count: int, rng: Rng) -> Floats:
        """(count, m). Each row is a joint posterior sample of the true values at all points."""

    @property
    @abstractmethod
    def weights(self) -> Floats:
        """The numbers that were learned, for the criteria that penalise them."""

    @property
    def hyperparameters(self) -> Floats | None:
        """What the next generation's training can start from, if anything."""
        return None

    def describe(self, inputs: list[Input], output: Input) -> list[str]:
        """What was learned, in lines for the user."""
        return []

    def drawing(self, inputs: list[Input], output: Input) -> str | None:
        """A picture of the model as SVG, if the family has one."""
        return None

    @classmethod
    def standardization(cls, y: Floats) -> tuple[float, float]:
        """The offset and the scale that outputs are standardised by."""
        mean = float(y.mean())
        std = float(y.std())
        if std > 1e-12 * abs(mean):
            return mean, std
        return mean, abs(mean) or 1.0  # The outputs are all the same, round-off aside.

    @property
    def bends(self) -> tuple[float, float]:
        """How the model bent the two tails of the outputs. It predicts on that bent scale."""
        return 0, 0

    @property
    def noise(self) -> float:
        """The standard deviation of a measurement about the true value."""
        return float(self.state["noise"])


def family(architecture: Family) -> type[Model[Any]]:
    """A family is imported when first used, so that most commands never load torch."""
    name = architecture.module_name()
    model: type[Model[Any]] = importlib.import_module(f"evohedra_worker.models.{name}").MODEL
    return model
