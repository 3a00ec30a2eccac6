"""What each learner of the global model provides."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import numpy as np

from evohedra_worker.arrays import Bools, Floats, Ints, Rng, row_blocks
from evohedra_worker.models.base import State

CHUNK = 512
"""Rows are worked through this many at a time, so that memory stays small and in the cache."""


class Rows(NamedTuple):
    x: Floats
    y: Floats
    precision: Floats
    """(n,), with a mean of 1. A known error or a bound makes a row count for less."""

    def where(self, rows: Bools | Ints) -> "Rows":
        return Rows(self.x[rows], self.y[rows], self.precision[rows])


class Learner(ABC):
    """Wholly described by a few plain arrays. Outputs are standardised."""

    def __init__(self, state: State) -> None:
        self.state = state

    @classmethod
    @abstractmethod
    def train(cls, rows: Rows, held_out: Bools, rng: Rng) -> tuple[Self, Floats]:
        """The model of all rows, and predictions for the held-out rows from before it saw them."""

    @abstractmethod
    def predict(self, x: Floats) -> Floats:
        """The mean at each row of x."""


def chunks(rows: int) -> list[slice]:
    """No rows make one empty chunk, so that there is something to concatenate."""
    return row_blocks(max(rows, 1), CHUNK)


def robust_std(errors: Floats) -> float:
    """The deviation of normal errors, from their 80 % quantile, so that wild ones do not count."""
    return max(float(np.quantile(abs(errors), 0.8)) / 1.28, 1e-9)
