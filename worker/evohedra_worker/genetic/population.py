"""Points with their merits and parents, held as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evohedra_schemas.messages import PackedPopulation
from evohedra_worker.arrays import Bools, Floats, Ints, pack, unpack


@dataclass(frozen=True)
class Population:
    points: Floats
    merits: Floats
    parents: Ints

    @classmethod
    def of(cls, message: PackedPopulation) -> "Population":
        return cls(unpack(message.points), unpack(message.merits), unpack(message.parents))

    @classmethod
    def orphans(cls, points: Floats) -> "Population":
        return cls(points, np.zeros(len(points)), np.full((len(points), 2), -1))

    @classmethod
    def join(cls, populations: Sequence["Population"]) -> "Population":
        return cls(
            np.concatenate([population.points for population in populations]),
            np.concatenate([population.merits for population in populations]),
            np.concatenate([population.parents for population in populations]),
        )

    def __getitem__(self, rows: Ints | Bools | slice) -> "Population":
        return Population(self.points[rows], self.merits[rows], self.parents[rows])

    def __len__(self) -> int:
        return len(self.points)

    def rated(self, merits: Floats) -> "Population":
        return Population(self.points, merits, self.parents)

    def children(self, points: Floats, mothers: Ints, fathers: Ints) -> "Population":
        """Unrated offspring, which name the measured individuals that their lines go back to."""
        fathers_line = np.where(
            mothers == fathers, self.parents[mothers, 1], self.parents[fathers, 0]
        )
        return Population(
            points, np.zeros(len(points)), np.c_[self.parents[mothers, 0], fathers_line]
        )

    def message(self) -> PackedPopulation:
        return PackedPopulation(
            points=pack(self.points), merits=pack(self.merits), parents=pack(self.parents)
        )
