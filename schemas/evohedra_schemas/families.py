"""The settings of each model family. Its numerics are in `evohedra_worker.models.<family>`."""

import itertools
import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from evohedra_schemas.base import Contract, Count, Number

MAX_ARCHITECTURES = 500

Width = Annotated[Count, Field(le=200)]
Widths = Width | tuple[Width, Width]
"""One size, or the first and last of a range of sizes."""


def _sizes(widths: Widths) -> range:
    first, last = (widths, widths) if isinstance(widths, int) else sorted(widths)
    return range(first, last + 1)


class Family(Contract):
    def architectures(self) -> list[Self]:
        """One copy for each combination of the sizes that these settings range over."""
        return [self]

    def weights(self, inputs: int) -> int:
        """How many numbers an architecture has to learn; 0 if any number of rows will do."""
        return 0

    def label(self) -> str:
        return str(self.model_dump()["family"])


class GaussianProcess(Family):
    family: Literal["gp"] = "gp"


class Mlp(Family):
    family: Literal["mlp"] = "mlp"
    layers: Annotated[tuple[Widths, ...], Field(min_length=1, max_length=3)] = (6,)
    starts: Annotated[Count, Field(le=50)] = 2
    iterations: Annotated[Count, Field(le=5000)] = 60
    decay: Annotated[Number, Field(ge=0, le=1000)] = 0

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
        return f"mlp {'-'.join(map(str, self.hidden))}"


AnyFamily = Annotated[GaussianProcess | Mlp, Field(discriminator="family")]
