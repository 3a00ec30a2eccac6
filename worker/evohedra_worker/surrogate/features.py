"""What a model sees of a point. This is the only link between the space and the models.

`Features` is a list of encodings. Each turns one variable into one or more inputs, and says what
kind of inputs those are, so that no model has to guess it. A new kind of input is a new `Encoding`.

Shapes: n points, f features.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evohedra_schemas.variables import Categorical, Mixture
from evohedra_worker.arrays import Bools, Floats
from evohedra_worker.models.base import Input, TrainingSet
from evohedra_worker.space.layout import Space

MAX_RANGES = 100
"""A mistyped dose counts as at most this many ranges off, so that it cannot overflow a model."""


@dataclass(frozen=True)
class PointColumns:
    """Points in the forms that encodings start from, each (n, columns of the space)."""

    values: Floats
    unit: Floats
    """From 0 to 1 over each variable's range."""
    exists: Bools


class Encoding(ABC):
    """How one variable becomes inputs."""

    width = 1
    """The number of its inputs."""
    is_label = False
    """Whether each of its inputs stands for one label."""

    def __init__(self, space: Space, column: int) -> None:
        self.space = space
        self.column = column
        self.name = space.names[column]
        self.is_optional = bool(space.optional[column])
        """Whether 0 means that the variable is absent."""

    @abstractmethod
    def encode(self, points: PointColumns) -> Floats:
        """Its inputs, as (n, width)."""

    @abstractmethod
    def readable(self, points: PointColumns) -> Floats:
        """The same in the user's terms: amounts in their units, and 0 or 1 for a label."""

    @abstractmethod
    def inputs(self) -> list[Input]:
        """What each of its inputs is called."""


class Amount(Encoding):
    """A number from 0 to 1 over its range. Where the variable does not exist, the middle."""

    def encode(self, points: PointColumns) -> Floats:
        return np.where(points.exists[:, self.column], points.unit[:, self.column], 0.5)[:, None]

    def readable(self, points: PointColumns) -> Floats:
        # A component that cannot be there is absent. Any other such variable has no value.
        has_value = points.exists[:, self.column] | self.is_optional
        return np.where(has_value, points.values[:, self.column], np.nan)[:, None]

    def inputs(self) -> list[Input]:
        return [Input(self.name, None, self.in_units)]

    def in_units(self, value: float) -> float:
        """An input's value in the user's units."""
        unit = np.zeros((1, self.space.size))
        unit[0, self.column] = value
        return float(self.space.from_unit(unit)[0, self.column])


class RootOfAmount(Amount):
    """For a component that can be absent: its first few per cent tend to matter most."""

    def encode(self, points: PointColumns) -> Floats:
        return np.asarray(np.sqrt(points.unit[:, self.column, None].clip(min=0)))

    def in_units(self, value: float) -> float:
        return super().in_units(value**2)


class OneHot(Encoding):
    """An input for each label. Two labels are as far apart as the two ends of a range."""

    is_label = True

    def __init__(self, space: Space, column: int, labels: Sequence[str]) -> None:
        super().__init__(space, column)
        self.labels = labels
        self.width = len(labels)

    def encode(self, points: PointColumns) -> Floats:
        return np.asarray(self._is_chosen(points) / np.sqrt(2))

    def readable(self, points: PointColumns) -> Floats:
        return self._is_chosen(points).astype(float)

    def inputs(self) -> list[Input]:
        return [Input(self.name, label) for label in self.labels]

    def _is_chosen(self, points: PointColumns) -> Bools:
        matches = points.values[:, self.column, None] == self.space.levels[self.column]
        return np.asarray(matches & points.exists[:, self.column, None])


class Features:
    """The inputs that models may see of the points of one space."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._encodings = [_encoding(space, column) for column in range(space.size)]
        widths = [encoding.width for encoding in self._encodings]
        self.count = sum(widths)
        self.source = np.repeat([one.column for one in self._encodings], widths)
        """(f,). For each feature, the column of the point that it comes from."""
        self._labels = np.repeat([one.is_label for one in self._encodings], widths)
        self._optional = np.repeat([one.is_optional for one in self._encodings], widths)

    def encode(self, points: Floats) -> Floats:
        """(n, f). Those of an allowed point lie in [0, 1]."""
        columns = self._columns(points)
        return np.hstack([encoding.encode(columns) for encoding in self._encodings])

    def readable(self, points: Floats) -> Floats:
        """(n, f), in the user's terms. NaN stands where a variable has no value."""
        columns = self._columns(points)
        return np.hstack([encoding.readable(columns) for encoding in self._encodings])

    def inputs(self) -> list[Input]:
        """The features in the user's words, each with the way back to the user's units."""
        return [one for encoding in self._encodings for one in encoding.inputs()]

    def training_set(
        self, points: Floats, values: Floats, columns: Bools | None = None
    ) -> TrainingSet:
        """What a model learns from: the features of all the point's columns, or of those marked."""
        inputs = np.arange(self.count) if columns is None else np.flatnonzero(columns[self.source])
        return TrainingSet(
            x=self.encode(points)[:, inputs],
            y=values,
            source=self.source[inputs],
            inputs=inputs,
            optional=self._optional[inputs],
            labels=self._labels[inputs],
        )

    def _columns(self, points: Floats) -> PointColumns:
        unit = self._space.to_unit(points).clip(-MAX_RANGES, MAX_RANGES)
        return PointColumns(points, unit, self._space.exists(points))


def _encoding(space: Space, column: int) -> Encoding:
    variable = space.variables[column]
    if isinstance(variable, Categorical):
        return OneHot(space, column, variable.values)
    if space.optional[column] or (isinstance(variable, Mixture) and variable.active):
        return RootOfAmount(space, column)
    return Amount(space, column)
