"""Step 4, the discrete step: chooses polyhedra and gives each its share of the offspring."""

import numpy as np

from evohedra_schemas.base import Point
from evohedra_schemas.messages import Allotment, AllotTask, Parcel
from evohedra_worker.acquisition.improvement import Acquisition
from evohedra_worker.arrays import (
    Floats,
    Ints,
    Rng,
    descending,
    distinct_rows,
    pack,
    rank_within,
    unpack,
)
from evohedra_worker.genetic import signatures
from evohedra_worker.genetic.amounts import move_into, mutate_multiscale
from evohedra_worker.genetic.population import Population
from evohedra_worker.genetic.selection import rank_shares, scheme_of, stochastic_universal
from evohedra_worker.space.layout import Space, space_of
from evohedra_worker.space.moves import move_toward
from evohedra_worker.space.points import encode, new_rows
from evohedra_worker.space.polyhedra import polyhedra
from evohedra_worker.space.rounding import round_to_steps
from evohedra_worker.space.sampling import sample
from evohedra_worker.space.sharing import shared_values, with_shared_values
from evohedra_worker.space.validator import allowed

SCOUTS = 500
ROUNDS = 10
STOCK = 200
CROWDED = 32
OFFSPRING = 600
PARCEL = 128
"""The most polyhedra that travel in one message."""


def allot(task: AllotTask, rng: Rng) -> Allotment:
    space, genetic = space_of(task.problem), task.problem.search.method.genetic
    parents, shared = Population.of(task.parents), task.shared
    acquisition = (
        Acquisition(task.problem, task.surrogates, task.success) if task.surrogates else None
    )
    scouting = acquisition if genetic.inner_generations else None
    if not shared and any(variable.shared for variable in space.variables):
        # The batch gets the shared values of the one point that would be tried first.
        shared = shared_values(space, _first_choice(task, space, scouting, parents, rng))
    space = with_shared_values(task.problem, shared)
    parents = _settled(space, parents, shared)

    if scouting:
        founders, polyhedron, shares = _by_promise(
            task, _scout(task, space, scouting, parents, rng), space
        )
    elif len(parents):
        founders, polyhedron, shares = _by_descent(task, space, parents, rng)
    else:
        return Allotment(parcels=(), shared=shared)
    parcels = []
    for first in range(0, len(shares), PARCEL):
        rows = polyhedron // PARCEL == first // PARCEL
        parcel = {
            "polyhedron": pack(polyhedron[rows] - first),
            "shares": pack(shares[first : first + PARCEL]),
        }
        parcels.append(Parcel(founders=founders[rows].message(), **parcel))
    return Allotment(parcels=tuple(parcels), shared=shared)


def _settled(space: Space, parents: Population, shared: Point) -> Population:
    """The parents as allowed points: one dosed off the grid breeds from the nearest on it."""
    points, columns = parents.points.copy(), [space.column[name] for name in shared]
    points[:, columns] = encode(space, [shared])[:, columns]
    if len(outside := np.flatnonzero(~allowed(space, points))):
        region, possible = polyhedra(space, space.canonical(space.signatures(points[outside])))
        rows, region = outside[possible], region[possible]
        points[rows] = round_to_steps(
            space, region, move_into(space, region, points[rows]), repairs=8
        )[0]
    return Population(points, parents.merits, parents.parents)[allowed(space, points)]


def _first_choice(
    task: AllotTask, space: Space, acquisition: Acquisition | None, parents: Population, rng: Rng
) -> Floats:
    parents = _settled(space, parents, {})
    if acquisition:
        points = _scout(task, space, acquisition, parents, rng).points
    elif len(parents):
        mothers, fathers = stochastic_universal(parents.merits, 64, rng).reshape(2, -1)
        points = _migrate(space, parents, mothers, fathers, 0.25, 0.7, rng, jolted=True).points
    else:
        points = parents.points
    return points[new_rows(space, points, unpack(task.taken))]


def _scout(
    task: AllotTask, space: Space, acquisition: Acquisition, parents: Population, rng: Rng
) -> Population:
    """A short GA across polyhedra, from good parents and random points. The best come first."""
    taken = unpack(task.taken)
    strangers = Population.orphans(sample(space, SCOUTS, rng, repairs=8))
    promise = acquisition.promise(strangers.points)
    # With several goals, each ray is measured against its own best stranger, so that none is lost.
    usual = promise.max(0, initial=-1e12)
    scouts = strangers.rated((promise - usual).max(1))
    for round_ in range(ROUNDS):
        # The first rounds start from measured points, whose own promise is spent.
        stock = (
            parents if round_ < 2 and len(parents) else scouts[descending(scouts.merits)[:STOCK]]
        )
        # Scouts that go on in a few polyhedra gather on one peak, which cannot fill a large batch.
        gathered = len(distinct_rows(space.signatures(stock.points))[0]) * CROWDED < task.count
        if not len(stock) or (round_ >= 3 and gathered):
            break
        mothers, fathers = stochastic_universal(stock.merits, 2 * SCOUTS, rng).reshape(2, -1)
        children = _migrate(space, stock, mothers, fathers, 0.25, 0.7, rng, jolted=True)
        scouts = Population.join(
            [scouts, children.rated((acquisition.promise(children.points) - usual).max(1))]
        )
        scouts = scouts[new_rows(space, scouts.points, taken)]
    return scouts[descending(scouts.merits)]


def _by_promise(task: AllotTask, scouts: Population, space: Space) -> tuple[Population, Ints, Ints]:
    """A polyhedron is as good as its best scout."""
    polyhedron = distinct_rows(space.signatures(scouts.points))[1]
    total = max(OFFSPRING, min(3 * task.count, task.offspring))
    count = min(polyhedron.max(initial=-1) + 1, max(2 * task.count, 2 * PARCEL))
    shares = np.ceil(total * rank_shares(-np.arange(count, dtype=float))).astype(np.int64)
    kept = polyhedron < count
    kept[kept] = rank_within(polyhedron[kept], scouts.merits[kept]) < shares[polyhedron[kept]]
    return scouts[kept], polyhedron[kept], shares


def _by_descent(
    task: AllotTask, space: Space, parents: Population, rng: Rng
) -> tuple[Population, Ints, Ints]:
    """One GA step on the discrete values: a polyhedron's share is the children that land in it."""
    genetic = task.problem.search.method.genetic
    mothers, fathers = scheme_of(genetic)(parents.merits, 2 * task.offspring, rng).reshape(2, -1)
    children = _migrate(space, parents, mothers, fathers, genetic.crossover, 0.5, rng)
    everyone = Population.join(
        [children if genetic.inherit else Population.orphans(children.points), parents]
    )
    polyhedron = distinct_rows(space.signatures(everyone.points))[1]
    landed, homes = polyhedron[: len(children)], polyhedron[len(children) :]
    shares = np.bincount(landed)
    # Where a polyhedron has no parents, the children that reached it found it.
    kept = np.r_[~np.isin(landed, homes), homes < len(shares)]
    return everyone[kept], polyhedron[kept], shares


def _migrate(
    space: Space,
    stock: Population,
    mothers: Ints,
    fathers: Ints,
    crossover: float,
    mutation: float,
    rng: Rng,
    jolted: bool = False,
) -> Population:
    """Allowed children. Of those that are not crossed, the share `mutation` moves next door."""
    before, count = stock.points[mothers], len(mothers)
    crossed = rng.random(count) < crossover
    moved = ~crossed & (rng.random(count) < mutation)
    after = np.where(
        crossed[:, None], signatures.cross(space, before, stock.points[fathers], rng), before
    )
    after[moved] = signatures.neighbours(space, before[moved], rng)
    marks, after = signatures.fill_conditional(space, before, after, rng)
    region, possible = polyhedra(space, marks)
    region = region[possible]
    points = move_into(space, region, after[possible])
    if jolted:
        points = move_toward(space, region, points, mutate_multiscale(space, region, points, rng))
    points, good = round_to_steps(space, region, points, repairs=4)
    fathers = np.where(crossed, fathers, mothers)
    return stock.children(points, mothers[possible], fathers[possible])[good]
