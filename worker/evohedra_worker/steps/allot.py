"""Step 4, the discrete step: chooses polyhedra and gives each its share of the offspring."""

import numpy as np

from evohedra_schemas.messages import Allotment, AllotTask, Parcel
from evohedra_worker.arrays import Ints, Rng, descending, distinct_rows, pack, rank_within, unpack
from evohedra_worker.genetic import signatures
from evohedra_worker.genetic.amounts import jolt, transplant
from evohedra_worker.genetic.selection import SCHEMES, rank_shares, universal
from evohedra_worker.population import Crowd
from evohedra_worker.space.layout import Space, space_of
from evohedra_worker.space.moves import slide
from evohedra_worker.space.points import fresh
from evohedra_worker.space.polyhedra import polyhedra
from evohedra_worker.space.rounding import snap
from evohedra_worker.space.sampling import sample
from evohedra_worker.space.validator import allowed
from evohedra_worker.surrogate import Surrogate

SCOUTS = 500
ROUNDS = 6
OFFSPRING = 600
PARCEL = 128
"""The most polyhedra that travel in one message."""


def allot(task: AllotTask, rng: Rng) -> Allotment:
    space, genetic = space_of(task.problem), task.problem.search.method.genetic
    parents = Crowd.of(task.parents)
    parents = parents[allowed(space, parents.points)]
    surrogate = Surrogate(task.problem, task.models) if task.models else None
    if surrogate and genetic.inner_generations:
        founders, polyhedron, shares = _by_promise(task, surrogate, parents, rng)
    elif len(parents):
        founders, polyhedron, shares = _by_descent(task, space, parents, rng)
    else:
        return Allotment(parcels=())

    leaders = founders.points[np.unique(polyhedron, return_index=True)[1]]
    cluster = surrogate.clusters(leaders) if surrogate else np.zeros(len(shares), np.int64)
    order, parcels = cluster.argsort(kind="stable"), []
    for first in range(0, len(order), PARCEL):
        members = np.sort(order[first : first + PARCEL])
        rows = np.isin(polyhedron, members)
        parcels.append(
            Parcel(
                founders=founders[rows].message(),
                polyhedron=pack(np.searchsorted(members, polyhedron[rows])),
                shares=pack(shares[members]),
                clusters=tuple(np.unique(cluster[members]).tolist()) if surrogate else (),
            )
        )
    return Allotment(parcels=tuple(parcels))


def _by_promise(
    task: AllotTask, surrogate: Surrogate, parents: Crowd, rng: Rng
) -> tuple[Crowd, Ints, Ints]:
    """Scouts spread from good parents and random points; a polyhedron is as good as its best."""
    space, taken = surrogate.space, unpack(task.taken)
    strangers = Crowd.orphans(sample(space, SCOUTS, rng, repairs=8))
    scouts = strangers.rated(surrogate.promise(strangers.points))
    for round_ in range(ROUNDS):
        # The first rounds start from measured points, whose own promise is spent.
        stock = parents if round_ < 2 and len(parents) else scouts[descending(scouts.merits)[:200]]
        if not len(stock):
            break
        mothers, fathers = universal(stock.merits, 2 * SCOUTS, rng).reshape(2, -1)
        children = _migrate(space, stock, mothers, fathers, 0.25, 0.7, rng, jolted=True)
        scouts = Crowd.join([scouts, children.rated(surrogate.promise(children.points))])
        scouts = scouts[fresh(space, scouts.points, taken)]

    scouts = scouts[descending(scouts.merits)]
    polyhedron = distinct_rows(space.signatures(scouts.points))[1]
    total = max(OFFSPRING, 3 * task.count)
    count = min(polyhedron.max(initial=-1) + 1, max(2 * task.count, 2 * PARCEL))
    shares = np.ceil(total * rank_shares(-np.arange(count, dtype=float))).astype(np.int64)
    kept = polyhedron < count
    kept[kept] = rank_within(polyhedron[kept], scouts.merits[kept]) < shares[polyhedron[kept]]
    return scouts[kept], polyhedron[kept], shares


def _by_descent(
    task: AllotTask, space: Space, parents: Crowd, rng: Rng
) -> tuple[Crowd, Ints, Ints]:
    """One GA step on the discrete values: a polyhedron's share is the children that land in it."""
    genetic = task.problem.search.method.genetic
    mothers, fathers = SCHEMES[genetic.selection](parents.merits, 2 * task.count, rng).reshape(
        2, -1
    )
    children = _migrate(space, parents, mothers, fathers, genetic.crossover, 0.5, rng)
    everyone = Crowd.join([children, parents])
    polyhedron = distinct_rows(space.signatures(everyone.points))[1]
    landed, homes = polyhedron[: len(children)], polyhedron[len(children) :]
    shares = np.bincount(landed)
    # Where a polyhedron has no parents, the children that reached it found it.
    kept = np.r_[~np.isin(landed, homes), homes < len(shares)]
    return everyone[kept], polyhedron[kept], shares


def _migrate(
    space: Space,
    stock: Crowd,
    mothers: Ints,
    fathers: Ints,
    crossover: float,
    mutation: float,
    rng: Rng,
    jolted: bool = False,
) -> Crowd:
    """Allowed children. Of those that are not crossed, the share `mutation` moves next door."""
    before, count = stock.points[mothers], len(mothers)
    crossed = rng.random(count) < crossover
    moved = ~crossed & (rng.random(count) < mutation)
    after = np.where(
        crossed[:, None], signatures.cross(space, before, stock.points[fathers], rng), before
    )
    after[moved] = signatures.neighbours(space, before[moved], rng)
    marks, after = signatures.settle(space, before, after, rng)
    region, possible = polyhedra(space, marks)
    region = region[possible]
    points = transplant(space, region, after[possible])
    if jolted:
        points = slide(space, region, points, jolt(space, region, points, rng))
    points, good = snap(space, region, points, repairs=4)
    fathers = np.where(crossed, fathers, mothers)
    return stock.children(points, mothers[possible], fathers[possible])[good]
