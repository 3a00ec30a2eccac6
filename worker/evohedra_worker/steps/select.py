"""Step 6, evolution control: picks the offspring that are worth a real evaluation.

Where the offspring are too few, as in the first generation, new points fill the batch.
"""

from typing import Any, Literal

import numpy as np

from evohedra_schemas.base import Point
from evohedra_schemas.errors import TaskError
from evohedra_schemas.messages import Batch, SelectTask, outcome_names
from evohedra_worker.acquisition.batch import Fidelity
from evohedra_worker.acquisition.candidates import CandidatePool, Jobs, space_within_stock
from evohedra_worker.acquisition.improvement import Acquisition
from evohedra_worker.acquisition.selector import Selector
from evohedra_worker.acquisition.shortlist import MAX_SHORTLIST
from evohedra_worker.arrays import Floats, Rng, pack, unpack
from evohedra_worker.genetic.population import Population
from evohedra_worker.space.keys import keys, new_rows
from evohedra_worker.space.layout import Space, space_of
from evohedra_worker.space.sharing import is_settled, shared_values, with_shared_values
from evohedra_worker.space.unused import find_new
from evohedra_worker.space.validator import allowed
from evohedra_worker.space.variants import contexts_of, in_contexts
from evohedra_worker.surrogate.success import SuccessPredictor


def select(task: SelectTask, rng: Rng) -> Batch:
    problem = task.problem
    selector = Selector(task, rng)
    shared = task.shared | _choose_shared_values(task, selector, rng)
    space = with_shared_values(problem, shared)
    offspring = _offspring(task, space, rng)
    if problem.contexts and selector.strategy == "joint":
        assert selector.acquisition
        offspring = _in_every_context(task, space, selector.acquisition, offspring)
    chosen, fidelities = _jobs(task, selector, shared, offspring, rng)
    if not len(chosen) and (within_stock := _shared_values_within_stock(task, rng)):
        space = with_shared_values(problem, within_stock)
        chosen, fidelities = _jobs(task, selector, within_stock, offspring[:0], rng)
    if not allowed(space, chosen.points).all():
        raise TaskError("A suggestion broke a rule and was held back. This is a bug in Evohedra.")

    exhausted, shortage = _shortage(task, bool(shared), chosen, rng)
    unpicked = offspring[:0]
    if selector.strategy == "shares" and problem.search.method.control.kind == "individual":
        unpicked = offspring[new_rows(space, offspring.points, keys(space, chosen.points))]

    def with_forecasts(population: Population, **facts: Any) -> Batch:
        acquisition = selector.acquisition
        forecasts = acquisition.surrogate.forecast(population.points) if acquisition else None
        return Batch(
            chosen=population.packed(),
            forecasts=pack(np.array(forecasts)) if forecasts else None,
            outcomes=outcome_names(problem),
            exhausted=exhausted,
            **facts,
        )

    return with_forecasts(
        chosen,
        fidelities=tuple(fidelities) if problem.fidelities else (),
        unpicked=with_forecasts(unpicked) if len(unpicked) else None,
        shortage=shortage,
    )


def _jobs(
    task: SelectTask, selector: Selector, shared: Point, offspring: Population, rng: Rng
) -> Jobs:
    """The jobs of the batch, of the fidelities that suit what is known."""

    def batch(count: int, fidelities: list[Fidelity]) -> Jobs:
        return CandidatePool(task, selector, shared, count, fidelities, rng).batch(offspring)

    if task.has_informative_models:
        return batch(task.count, [*task.cheaper, None])
    # Nothing is worth confirming yet, so the space is explored as cheaply as can be.
    cheapest = next(iter(task.cheaper), None)
    if cheapest is None or not selector.budget([cheapest]).affords(cheapest):
        return batch(task.count, [None])
    jobs = batch(task.count, [cheapest])
    # Once the cheapest fidelity has tried every point, one job of the last goes out.
    return jobs if len(jobs.population) else batch(1, [None])


def _shortage(
    task: SelectTask, has_shared: bool, chosen: Population, rng: Rng
) -> tuple[bool, Literal["stock", "none-found"] | None]:
    """Whether nothing is left to suggest, and why, if that is not because all has been tried."""
    problem = task.problem
    space = with_shared_values(problem, {})
    # Rules and costs may leave a batch short, although there is more to suggest.
    needed = 1 if problem.distinct or problem.stocks or problem.fidelities else task.count
    if len(chosen) >= needed or _is_narrowed(task):
        return False, None
    if has_shared or problem.stocks:  # Other shared values may still have points.
        used = np.r_[unpack(task.taken), keys(space, chosen.points)]
        if len(find_new(space, 1, used, rng)):
            return (True, "stock") if problem.stocks else (False, None)
    is_partly_listed = space.listed.any() and not space.listed.all()
    if space.formula_rules or is_partly_listed:  # The solver cannot prove that none is left.
        return True, "none-found"
    return True, None


def _choose_shared_values(task: SelectTask, selector: Selector, rng: Rng) -> Point:
    """Where step 4 chose none, those of the one point that would be tried first."""
    if is_settled(task.problem, task.shared):
        return {}
    space = with_shared_values(task.problem, task.shared)
    pool = CandidatePool(task, selector, task.shared, 1, [None], rng)
    first, _ = pool.batch(Population.empty(space.size))
    return shared_values(space, first.points)


def _shared_values_within_stock(task: SelectTask, rng: Rng) -> Point:
    """Those of any point that the stock is enough for, if the batch is free to choose them."""
    if not task.problem.stocks or is_settled(task.problem, {}) or _is_narrowed(task):
        return {}
    space = space_within_stock(task, {}, np.array(task.stock_left).clip(min=0))
    return shared_values(space, find_new(space, 1, unpack(task.taken), rng))


def _is_narrowed(task: SelectTask) -> bool:
    """Whether fixed values, or the jobs already on its plate, bind this batch but not the next."""
    return task.is_fixed or bool(task.neighbours and task.neighbours.shape[0])


def _offspring(task: SelectTask, space: Space, rng: Rng) -> Population:
    """The new ones of all tasks, and the points that deserve a second try, in a random order."""
    bred = [Population.unpacked(one) for one in task.offspring]
    offspring = Population.join([Population.empty(space.size), *bred])
    new = offspring[new_rows(space, offspring.points, unpack(task.taken))]
    everyone = Population.join([new, Population.without_parents(_second_tries(task, space))])
    return everyone[rng.permutation(len(everyone))]


def _in_every_context(
    task: SelectTask, space: Space, acquisition: Acquisition, offspring: Population
) -> Population:
    """The offspring, and the most promising recipes in each context that they have not had."""
    recipes = acquisition.robust.recipes(
        np.vstack([acquisition.surrogate.incumbents, offspring.points])
    )
    if not len(recipes):
        return offspring
    contexts = contexts_of(acquisition.surrogate.space)
    best = acquisition.most_promising(recipes, MAX_SHORTLIST // len(contexts) + 1)
    points = in_contexts(space, best, contexts)
    points = points[allowed(space, points)]
    taken = np.r_[unpack(task.taken), keys(space, offspring.points)]
    return Population.join(
        [offspring, Population.without_parents(points[new_rows(space, points, taken)])]
    )


def _second_tries(task: SelectTask, space: Space) -> Floats:
    """The points that probably crashed at random, in a space of only labels and steps.

    Such a point may be the best of all, and there no close neighbour can stand in for it.
    """
    if not (space.discrete | (space.step > 0)).all():
        return np.empty((0, space.size))
    points = unpack(task.crashed_once)
    success = SuccessPredictor(space_of(task.problem), task.success)
    return points[allowed(space, points) & (success.chance(points) >= success.safe_chance)]
