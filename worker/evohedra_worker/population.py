"""Points with their merits and parents, held as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evohedra_schemas.messages import Population
from evohedra_worker.arrays import Bools, Floats, Ints, pack, unpack


@dataclass(frozen=True)
class Crowd:
    points: Floats
    merits: Floats
    parents: Ints

    @classmethod
    def of(cls, message: Population) -> "Crowd":
        return cls(unpack(message.points), unpack(message.merits), unpack(message.parents))

    @classmethod
    def orphans(cls, points: Floats) -> "Crowd":
        return cls(points, np.zeros(len(points)), np.full((len(points), 2), -1))

    @classmethod
    def join(cls, crowds: Sequence["Crowd"]) -> "Crowd":
        return cls(
            np.concatenate([crowd.points for crowd in crowds]),
            np.concatenate([crowd.merits for crowd in crowds]),
            np.concatenate([crowd.parents for crowd in crowds]),
        )

    def __getitem__(self, rows: Ints | Bools | slice) -> "Crowd":
        return Crowd(self.points[rows], self.merits[rows], self.parents[rows])

    def __len__(self) -> int:
        return len(self.points)

    def rated(self, merits: Floats) -> "Crowd":
        return Crowd(self.points, merits, self.parents)

    def children(self, points: Floats, mothers: Ints, fathers: Ints) -> "Crowd":
        """Unrated offspring, which name the measured individuals that their lines go back to."""
        fathers_line = np.where(
            mothers == fathers, self.parents[mothers, 1], self.parents[fathers, 0]
        )
        return Crowd(points, np.zeros(len(points)), np.c_[self.parents[mothers, 0], fathers_line])

    def message(self) -> Population:
        return Population(
            points=pack(self.points), merits=pack(self.merits), parents=pack(self.parents)
        )
