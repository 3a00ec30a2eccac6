"""Points with their fitness and parents, held as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evohedra_schemas.messages import PackedPopulation
from evohedra_worker.arrays import Bools, Floats, Ints, pack, unpack


@dataclass(frozen=True)
class Population:
    points: Floats
    """(n, columns)."""
    fitness: Floats
    """(n,). Larger is better."""
    parents: Ints
    """(n, 2). The rows of the generation's parents that each point descends from; -1 for none."""

    @classmethod
    def unpacked(cls, message: PackedPopulation) -> "Population":
        return cls(unpack(message.points), unpack(message.fitness), unpack(message.parents))

    @classmethod
    def without_parents(cls, points: Floats) -> "Population":
        return cls(points, np.zeros(len(points)), np.full((len(points), 2), -1))

    @classmethod
    def empty(cls, columns: int) -> "Population":
        return cls.without_parents(np.empty((0, columns)))

    @classmethod
    def join(cls, populations: Sequence["Population"]) -> "Population":
        return cls(
            np.concatenate([population.points for population in populations]),
            np.concatenate([population.fitness for population in populations]),
            np.concatenate([population.parents for population in populations]),
        )

    def __getitem__(self, rows: Ints | Bools | slice) -> "Population":
        return Population(self.points[rows], self.fitness[rows], self.parents[rows])

    def __len__(self) -> int:
        return len(self.points)

    def with_fitness(self, fitness: Floats) -> "Population":
        return Population(self.points, fitness, self.parents)

    def children(self, points: Floats, mothers: Ints, fathers: Ints) -> "Population":
        """Offspring of these rows, with no fitness yet.

        They name as parents the ancestors that the generation began with, since the individuals
        in between are never stored.
        """
        fathers_side = np.where(
            mothers == fathers, self.parents[mothers, 1], self.parents[fathers, 0]
        )
        return Population(
            points, np.zeros(len(points)), np.c_[self.parents[mothers, 0], fathers_side]
        )

    def packed(self) -> PackedPopulation:
        return PackedPopulation(
            points=pack(self.points), fitness=pack(self.fitness), parents=pack(self.parents)
        )
