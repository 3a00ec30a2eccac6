"""What a model sees of a point. This is the only link between the space and the models.

`Features` is a list of encodings. Each turns one variable into one or more inputs, and says what
kind of inputs those are, so that no model has to guess it. A new kind of input is a new `Encoding`.

Shapes: n points, f features.
"""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evohedra_schemas.variables import Categorical, Mixture
from evohedra_worker.arrays import Bools, Floats, Ints
from evohedra_worker.descriptors import ScaledDescriptors
from evohedra_worker.models.base import Input, TrainingSet
from evohedra_worker.space.compilation import TINY
from evohedra_worker.space.keys import splitmix64
from evohedra_worker.space.layout import Space
from evohedra_worker.space.sampling import sample

MAX_RANGES = 100
"""A mistyped dose counts as at most this many ranges off, so that it cannot overflow a model."""
MAX_ONE_HOT = 1000
MAX_ONE_HOT_IF_DESCRIBED = 128
"""A category with more labels than this gets a short code for each, in place of an input."""
CODE_LENGTH = 32
REFERENCE_POINTS = 128
DERIVED_RANGE = 6**0.5
"""Spread evenly over this range, two values have a mean squared distance of 1, as labels have."""
USUAL_LABELS = 10
CATALOGUE_POWER = 0.2
"""The more labels there are, the less of each can be learned, and the more descriptors count."""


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
    """Whether its inputs tell only which label it is."""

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

    def __init__(self, space: Space, column: int, labels: Sequence[str], scale: float) -> None:
        super().__init__(space, column)
        self.labels = labels
        self.width = len(labels)
        self._scale = scale

    def encode(self, points: PointColumns) -> Floats:
        return np.asarray(self._is_chosen(points) / np.sqrt(2) * self._scale)

    def readable(self, points: PointColumns) -> Floats:
        return self._is_chosen(points).astype(float)

    def inputs(self) -> list[Input]:
        return [Input(self.name, label) for label in self.labels]

    def _is_chosen(self, points: PointColumns) -> Bools:
        matches = points.values[:, self.column, None] == self.space.levels[self.column]
        return np.asarray(matches & points.exists[:, self.column, None])


class LabelCode(Encoding):
    """A fixed random code for each label of a catalogue. Any two are about equally far apart."""

    is_label = True
    width = CODE_LENGTH

    def __init__(self, space: Space, column: int, scale: float) -> None:
        super().__init__(space, column)
        self._scale = scale

    def encode(self, points: PointColumns) -> Floats:
        return np.asarray(self.readable(points) * np.sqrt(2 / CODE_LENGTH) * self._scale)

    def readable(self, points: PointColumns) -> Floats:
        hashes = splitmix64(points.values[:, self.column].astype(np.uint64) + np.uint64(1))
        bits = (hashes[:, None] >> np.arange(CODE_LENGTH, dtype=np.uint64)) & np.uint64(1)
        return np.asarray(bits * points.exists[:, self.column, None], float)

    def inputs(self) -> list[Input]:
        return [Input(self.name, f"one of group {number + 1}") for number in range(CODE_LENGTH)]


class Described(Encoding):
    """One set of descriptors. Where the variable does not exist, they have their means."""

    def __init__(
        self, space: Space, column: int, descriptors: ScaledDescriptors, scale: float
    ) -> None:
        super().__init__(space, column)
        self.name = space.variables[column].name
        self.is_optional = False
        self.descriptors = descriptors
        self.width = len(descriptors.names)
        self._scale = scale

    @abstractmethod
    def of_points(self, points: PointColumns) -> Floats:
        """(n, width), on the scale of the descriptors."""

    def encode(self, points: PointColumns) -> Floats:
        return np.asarray(self.of_points(points) * self._scale)

    def readable(self, points: PointColumns) -> Floats:
        return self.descriptors.centres + self.descriptors.scales * self.of_points(points)

    def inputs(self) -> list[Input]:
        return [
            Input(f"{name} of {self.name}", None, functools.partial(self._in_units, index))
            for index, name in enumerate(self.descriptors.names)
        ]

    def _in_units(self, index: int, value: float) -> float:
        descriptors = self.descriptors
        return float(descriptors.centres[index] + descriptors.scales[index] * value / self._scale)


class LabelDescriptors(Described):
    """Those of the chosen label."""

    def of_points(self, points: PointColumns) -> Floats:
        rows = self.descriptors.values[points.values[:, self.column].astype(np.int64)]
        return np.asarray(rows * points.exists[:, self.column, None])


class CompositionDescriptors(Described):
    """The mean over a mixture's components, each weighted by the root of its amount."""

    def of_points(self, points: PointColumns) -> Floats:
        values = self.descriptors.values
        weights = np.sqrt(points.values[:, self.column : self.column + len(values)].clip(min=0))
        return np.asarray(weights @ values / weights.sum(1, keepdims=True).clip(TINY))


class DerivedValue(Encoding):
    """Its place among those of random points, since a ratio can span many orders of magnitude.

    The models treat it like a set of one descriptor, and so learn whether it is of use.
    """

    def __init__(self, space: Space, name: str) -> None:
        super().__init__(space, 0)
        self.name = name
        self.is_optional = False
        values = space.evaluate(name, _reference_points(space))
        # Rounded, so that the last bits of another processor give the same scale.
        self._values = np.unique([0.0] if not len(values) else [float(f"{v:.9g}") for v in values])
        self._places = np.linspace(-DERIVED_RANGE / 2, DERIVED_RANGE / 2, len(self._values))

    def encode(self, points: PointColumns) -> Floats:
        return np.nan_to_num(np.interp(self.readable(points), self._values, self._places))

    def readable(self, points: PointColumns) -> Floats:
        return self.space.evaluate(self.name, points.values)[:, None]

    def inputs(self) -> list[Input]:
        return [Input(self.name, None, lambda x: float(np.interp(x, self._places, self._values)))]


@functools.lru_cache(maxsize=32)
def _reference_points(space: Space) -> Floats:
    return sample(space, REFERENCE_POINTS, np.random.default_rng(0), repairs=0)


class Features:
    """The inputs that models may see of the points of one space.

    Without `descriptors` they are only the user's own variables, as screening and rules need them.
    """

    def __init__(self, space: Space, descriptors: bool = True) -> None:
        self._space = space
        scales = {name: _descriptor_scale(space, name) for name in space.descriptors if descriptors}
        self.described = [one for name in scales for one in _described(space, name, scales[name])]
        """The encoding of each set of descriptors. Their features follow the variables' own."""
        encodings = [
            _encoding(space, column, 1 / scales.get(variable.name, 1))
            for column, variable in enumerate(space.variables)
        ]
        self._derived = [DerivedValue(space, name) for name in space.derived if descriptors]
        self._encodings = [*encodings, *self.described, *self._derived]
        self.variable: Ints = self._each(range(len(self._encodings)))
        """(f,). For each feature the column of the point that it comes from. The sets of
        descriptors and the derived values are numbered on from the last column."""
        self.count = len(self.variable)
        self._labels = self._each(one.is_label for one in self._encodings)
        self._optional = self._each(one.is_optional for one in self._encodings)

    def encode(self, points: Floats) -> Floats:
        """(n, f). Those of an allowed point lie in [0, 1], but descriptors about 0."""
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
        inputs = np.arange(self.count)
        if columns is not None:
            variables = self._space.variables
            names = {variables[column].name for column in np.flatnonzero(columns)}
            formulas = self._space.formulas
            needs = [formulas.columns(formulas.named[one.name]) for one in self._derived]
            is_seen = np.r_[
                columns,
                [one.name in names for one in self.described],
                [columns[needed].all() for needed in needs],
            ]
            inputs = np.flatnonzero(is_seen[self.variable])
        return TrainingSet(
            x=self.encode(points)[:, inputs],
            y=values,
            variable=self.variable[inputs],
            inputs=inputs,
            optional=self._optional[inputs],
            labels=self._labels[inputs],
            descriptors=self.variable[inputs] >= self._space.size,
            contexts=np.isin(self.variable[inputs], np.flatnonzero(self._space.is_context)),
        )

    def _each(self, values: Iterable[int]) -> NDArray[Any]:
        """From a value for each encoding to one for each feature."""
        return np.repeat(list(values), [one.width for one in self._encodings])

    def _columns(self, points: Floats) -> PointColumns:
        unit = self._space.to_unit(points).clip(-MAX_RANGES, MAX_RANGES)
        return PointColumns(points, unit, self._space.exists(points))


def _descriptor_scale(space: Space, name: str) -> float:
    """What a variable's descriptors are multiplied by, and its labels' own inputs divided by."""
    count = len(space.descriptors[name][0].values)
    return float((min(count, MAX_ONE_HOT) / USUAL_LABELS) ** CATALOGUE_POWER)


def _described(space: Space, name: str, scale: float) -> list[Described]:
    column = [variable.name for variable in space.variables].index(name)
    is_mixture = isinstance(space.variables[column], Mixture)
    encoding = CompositionDescriptors if is_mixture else LabelDescriptors
    return [encoding(space, column, one, scale) for one in space.descriptors[name]]


def _encoding(space: Space, column: int, label_scale: float) -> Encoding:
    variable = space.variables[column]
    if isinstance(variable, Categorical):
        if len(variable.values) > (MAX_ONE_HOT_IF_DESCRIBED if label_scale != 1 else MAX_ONE_HOT):
            return LabelCode(space, column, label_scale)
        return OneHot(space, column, variable.values, label_scale)
    if space.optional[column] or (isinstance(variable, Mixture) and variable.active):
        return RootOfAmount(space, column)
    return Amount(space, column)
