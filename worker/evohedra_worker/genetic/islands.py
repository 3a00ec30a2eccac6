"""Islands: the GAs of step 5, each inside one polyhedron, and their packing into messages.

A polyhedron with a large share of the offspring has several islands, which start from different
points and never meet. An island's seed comes from its polyhedron and its number within that, so it
makes no difference which message it travels in.

Shapes: u islands, i initial points.
"""

from dataclasses import dataclass

import numpy as np

from evohedra_schemas.messages import PolyhedronGroup
from evohedra_worker.arrays import Ints, distinct_rows, pack, rank_within, unpack
from evohedra_worker.genetic.population import Population
from evohedra_worker.genetic.selection import rank_shares
from evohedra_worker.space.layout import Space
from evohedra_worker.space.polyhedra import bound_polyhedra

MIN_POPULATION = 8
"""With fewer, a mother would seldom find a better father."""
MEAN_POPULATION = 12
"""The offspring go to as many polyhedra as can have this many on average."""
MAX_POPULATION = 32
"""A polyhedron with more is split into islands, so that even a single one can fill many workers."""


@dataclass(frozen=True)
class Islands:
    initial: Population
    """(i,). The points that the islands start from; in each island the best come first."""
    island: Ints
    """(i,). Which island each of those belongs to."""
    sizes: Ints
    """(u,). How many offspring each island breeds. With none, it only passes on its points."""
    numbers: Ints
    """(u,). Each island's number among those of its polyhedron."""

    @classmethod
    def unpacked(cls, group: PolyhedronGroup) -> "Islands":
        sizes = unpack(group.offspring_counts)
        assert group.islands
        numbers = unpack(group.islands)
        return cls(Population.unpacked(group.initial), unpack(group.polyhedron), sizes, numbers)

    def packed(self, message: Ints) -> tuple[PolyhedronGroup, ...]:
        """`message` (u,) has the same number for islands that travel together, and never falls."""
        groups = []
        for one in np.unique(message):
            members = np.flatnonzero(message == one)
            rows = np.flatnonzero(message[self.island] == one)
            group = PolyhedronGroup(
                initial=self.initial[rows].packed(),
                polyhedron=pack(self.island[rows] - members[0]),
                offspring_counts=pack(self.sizes[members]),
                islands=pack(self.numbers[members]),
            )
            groups.append(group)
        return tuple(groups)

    def evenly_packed(self, most: int) -> tuple[PolyhedronGroup, ...]:
        """In as few messages of equal work as can have about `most` offspring each."""
        total = max(int(self.sizes.sum()), 1)
        count = max(round(total / most), 1)
        offspring_before = self.sizes.cumsum() - self.sizes
        return self.packed(np.minimum(offspring_before * count // total, count - 1))


def share_out(space: Space, found: Population, polyhedron_count: int, offspring: int) -> Islands:
    """Islands for the best polyhedra of the points in `found`, which is in order, best first.

    The offspring go by rank to the first of those that have amounts to vary. The rest pass on
    their best points as they are, so that the batch has a choice among many polyhedra.
    """
    signatures = space.signatures(found.points)
    first, polyhedron = distinct_rows(signatures)
    region, _ = bound_polyhedra(space, signatures[first[:polyhedron_count]])
    breeding = np.flatnonzero(region.free.any(1))[: max(offspring // MEAN_POPULATION, 1)]
    shares = rank_shares(-np.arange(len(breeding), dtype=float))
    counts = np.zeros(len(region), np.int64)
    counts[breeding] = np.ceil(offspring * shares).clip(min=MIN_POPULATION)

    # A polyhedron starts from its best points, at most one for each of its offspring.
    rows = np.flatnonzero(polyhedron < len(counts))
    rank = rank_within(polyhedron[rows], found.fitness[rows])
    is_kept = rank < np.maximum(counts, 1)[polyhedron[rows]]
    rows = rows[is_kept]
    rank = rank[is_kept]

    # Its islands share its offspring equally, and its points are dealt out to them in turn.
    available = np.bincount(polyhedron[rows], minlength=len(counts))
    island_counts = np.ceil(counts / MAX_POPULATION).astype(np.int64).clip(1, available)
    first_island = island_counts.cumsum() - island_counts
    island = first_island[polyhedron[rows]] + rank % island_counts[polyhedron[rows]]
    sizes = np.ceil(counts / island_counts).astype(np.int64).repeat(island_counts)
    numbers = np.arange(len(sizes)) - first_island.repeat(island_counts)
    return Islands(found[rows], island, sizes, numbers)
