"""What every model family provides. Inputs lie in [0, 1] and outputs are standardised."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar

import numpy as np

from evohedra_schemas.families import AnyFamily, Family
from evohedra_worker.arrays import Bools, Floats, Ints, Rng

Architecture = TypeVar("Architecture", bound=Family)
State = dict[str, Floats]


@dataclass(frozen=True)
class TrainingSet:
    x: Floats
    y: Floats
    source: Ints
    """For each input the variable that it comes from: a category's inputs share one."""
    inputs: Ints
    """Which of a point's features these are."""
    optional: Bools
    """The inputs at which 0 means that a component is absent."""

    @property
    def labels(self) -> Bools:
        """The inputs that each stand for one label of a category."""
        return np.bincount(self.source)[self.source] > 1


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

        `folds` and the predictions have one row for each repeat of the cross-validation.
        """

    @abstractmethod
    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        """The mean and the standard deviation of the true value at each point."""

    @abstractmethod
    def draw(self, x: Floats, count: int, rng: Rng) -> Floats:
        """`count` rows, each a joint draw of the true values at all the points."""

    @property
    @abstractmethod
    def weights(self) -> Floats:
        """The numbers that were learned, for the criteria that penalise them."""

    def describe(self, inputs: list[Input], output: Input) -> list[str]:
        return []

    def drawing(self, inputs: list[Input], output: Input) -> str | None:
        return None

    @classmethod
    def locate(cls, y: Floats) -> tuple[float, float]:
        """The offset and the scale that outputs are standardised by."""
        offset, scale = float(y.mean()), float(y.std())
        return offset, scale if scale > 1e-12 * abs(offset) else abs(offset) or 1.0

    @property
    def bends(self) -> tuple[float, float]:
        """How the model bent the two tails of the outputs. It predicts on that bent scale."""
        return 0, 0

    @property
    def noise(self) -> float:
        """The standard deviation of a measurement about the true value."""
        return float(self.state["noise"])


def family(architecture: AnyFamily) -> type[Model[Any]]:
    """A family is imported when first used, so that most commands never load torch."""
    name = architecture.module_name()
    model: type[Model[Any]] = importlib.import_module(f"evohedra_worker.models.{name}").MODEL
    return model
