"""Step 6, evolution control: picks the offspring that are worth a real evaluation.

Where the offspring are too few, as in the first generation, new points fill the batch.
"""

from typing import Any, Literal

import numpy as np

from evohedra_schemas.base import Point
from evohedra_schemas.errors import TaskError
from evohedra_schemas.messages import Batch, SelectTask, outcome_names
from evohedra_worker.acquisition.evolution_control import by_mix
from evohedra_worker.acquisition.fidelities import Budget, choose_jobs
from evohedra_worker.acquisition.improvement import Acquisition
from evohedra_worker.acquisition.shaping import Shaper
from evohedra_worker.acquisition.space_filling import away_from_failures, spread_out
from evohedra_worker.acquisition.utility import Utility
from evohedra_worker.arrays import Floats, Ints, Keys, Rng, pack, unpack
from evohedra_worker.genetic.population import Population
from evohedra_worker.space.layout import Space, space_of
from evohedra_worker.space.points import keys, new_rows
from evohedra_worker.space.sampling import find_new
from evohedra_worker.space.sharing import is_settled, shared_values, with_shared_values
from evohedra_worker.space.validator import allowed
from evohedra_worker.surrogate.success import SuccessPredictor


def select(task: SelectTask, rng: Rng) -> Batch:
    problem = task.problem
    whole_space = space_of(problem)
    success = SuccessPredictor(whole_space, task.success)
    acquisition = Acquisition.of(task)
    shared = task.shared | _choose_shared_values(task, success, rng)
    space = with_shared_values(problem, shared)
    candidates = _candidates(task, space, success, unpack(task.taken))

    budget = Budget(task)
    starts_cheaply = not acquisition and budget.affords(budget.cheapest) and budget.cheapest
    if (problem.distinct or problem.stocks) and not starts_cheaply:
        chosen, fidelities = Shaper(task, shared, acquisition, rng).batch(candidates)
        if not len(chosen) and (thrifty := _thrifty_shared_values(task, rng)):
            space = with_shared_values(problem, thrifty)
            chosen, fidelities = Shaper(task, thrifty, acquisition, rng).batch(candidates[:0])
        # A plate that is partly filled may have no room, and still the next one has.
        is_short = not len(chosen) and not (task.neighbours and task.neighbours.shape[0])
    else:
        chosen, fidelities, is_short = _free_batch(
            task, space, success, acquisition, candidates, rng
        )
    if not allowed(space, chosen.points).all():
        raise TaskError("A suggestion broke a rule and was held back. This is a bug in Evohedra.")

    shortage: Literal["stock", "none-found"] | None = None
    exhausted = is_short and not task.is_fixed
    if exhausted and (shared or problem.stocks):  # Other shared values may still have points.
        used = np.r_[unpack(task.taken), keys(space, chosen.points)]
        if len(find_new(whole_space, 1, used, rng)):
            exhausted = bool(problem.stocks) and not len(chosen)
            shortage = "stock" if exhausted else None
    is_partly_listed = whole_space.listed.any() and not whole_space.listed.all()
    if exhausted and (whole_space.formula_rules or is_partly_listed):
        shortage = shortage or "none-found"
    unpicked = candidates[:0]
    control = problem.search.method.control
    if acquisition and control.mix and control.kind == "individual":
        unpicked = candidates[new_rows(space, candidates.points, keys(space, chosen.points))]

    def rated(population: Population, **facts: Any) -> Batch:
        forecasts = acquisition.surrogate.forecast(population.points) if acquisition else None
        return Batch(
            chosen=population.packed(),
            forecasts=pack(np.array(forecasts)) if forecasts else None,
            outcomes=outcome_names(problem),
            exhausted=exhausted,
            **facts,
        )

    return rated(
        chosen,
        fidelities=tuple(fidelities) if problem.fidelities else (),
        unpicked=rated(unpicked) if len(unpicked) else None,
        shortage=shortage,
    )


def _free_batch(
    task: SelectTask,
    space: Space,
    success: SuccessPredictor,
    acquisition: Acquisition | None,
    candidates: Population,
    rng: Rng,
) -> tuple[Population, list[str | None], bool]:
    """The points, their fidelities, and whether the space had too few."""
    budget = Budget(task)
    if acquisition and task.problem.fidelities and len(candidates):
        candidates = candidates[acquisition.candidates(candidates.points, task.count)]
        rows, fidelities = choose_jobs(acquisition, task, candidates.points, budget, rng)
    else:
        rows = _pick(task, acquisition, candidates.points, rng)
        fidelities = budget.spend_blindly(len(rows))
    chosen = candidates[rows[: len(fidelities)]]
    # With fidelities, a place stays empty if the offspring had nothing that is worth its cost.
    is_worth_filling = not (task.problem.fidelities and len(chosen))
    if not (is_worth_filling and (empty := budget.spend_blindly(task.count - len(chosen)))):
        return chosen, fidelities, False
    extra, labels = _fill_places(task, space, success, empty, keys(space, chosen.points), rng)
    chosen = Population.join([chosen, Population.without_parents(extra)])
    return chosen, fidelities + labels, len(extra) < (1 if task.problem.fidelities else len(empty))


def _choose_shared_values(task: SelectTask, success: SuccessPredictor, rng: Rng) -> Point:
    """Where step 4 chose none, those of the one point that best stands for the space."""
    if is_settled(task.problem, task.shared):
        return {}
    space = with_shared_values(task.problem, task.shared)
    taken = unpack(task.taken)
    if task.success:
        return shared_values(space, away_from_failures(space, 1, taken, success, rng))
    return shared_values(space, spread_out(space, 1, taken, rng))


def _thrifty_shared_values(task: SelectTask, rng: Rng) -> Point:
    """Those of any point that the stock is enough for, if the batch is free to choose them."""
    has_neighbours = task.neighbours and task.neighbours.shape[0]
    if not task.problem.stocks or is_settled(task.problem, {}) or task.is_fixed or has_neighbours:
        return {}
    space = Shaper(task, {}, None, rng).thrifty_space(np.array(task.stock_left).clip(min=0))
    return shared_values(space, find_new(space, 1, unpack(task.taken), rng))


def _candidates(
    task: SelectTask, space: Space, success: SuccessPredictor, taken: Keys
) -> Population:
    """The new offspring of all tasks, and the points that deserve a second try."""
    nobody = Population.without_parents(np.empty((0, space.size)))
    offspring = Population.join([nobody, *map(Population.unpacked, task.offspring)])
    new = offspring[new_rows(space, offspring.points, taken)]
    return Population.join([new, Population.without_parents(_second_tries(task, space, success))])


def _second_tries(task: SelectTask, space: Space, success: SuccessPredictor) -> Floats:
    """The points that probably crashed at random, in a space of only labels and steps.

    Such a point may be the best of all, and there no close neighbour can stand in for it.
    """
    if not (space.discrete | (space.step > 0)).all():
        return np.empty((0, space.size))
    points = unpack(task.crashed_once)
    return points[allowed(space, points) & (success.chance(points) >= success.safe_chance)]


def _pick(task: SelectTask, acquisition: Acquisition | None, points: Floats, rng: Rng) -> Ints:
    """The rows of the points that go into the batch."""
    control = task.problem.search.method.control
    if not acquisition or len(points) <= task.count:
        return rng.permutation(len(points))[: task.count]
    if not control.mix:
        return acquisition.choose_batch(points, unpack(task.pending), task.count, rng)

    surrogate = acquisition.surrogate
    utility = Utility(task.problem)
    rows = surrogate.success.shortlist(points, task.count, rng)
    fitness = utility.fitness(surrogate.forecast(points[rows]).median)
    _, stds = surrogate.posterior(points[rows])
    std = stds[:, utility.goals].sum(1)
    x = surrogate.features.encode(points[rows])
    return rows[by_mix(control, x, fitness, std, task.count, rng)]


def _fill_places(
    task: SelectTask,
    space: Space,
    success: SuccessPredictor,
    fidelities: list[str | None],
    chosen: Keys,
    rng: Rng,
) -> tuple[Floats, list[str | None]]:
    """New points for places of one fidelity. If that has tried every point, one gets the last."""
    taken = np.r_[unpack(task.taken), chosen]
    if cheaper := fidelities[0]:
        also_taken = np.r_[taken, unpack(task.cheaper[cheaper].taken)]
        if len(points := _fill(task, space, success, len(fidelities), also_taken, rng)):
            return points, fidelities[: len(points)]
        fidelities = [None]
    points = _fill(task, space, success, len(fidelities), taken, rng)
    return points, fidelities[: len(points)]


def _fill(
    task: SelectTask, space: Space, success: SuccessPredictor, count: int, taken: Keys, rng: Rng
) -> Floats:
    """New points for the places that the offspring leave empty."""
    if task.success:
        return away_from_failures(space, count, taken, success, rng)
    if task.problem.search.method.control.spread:
        return spread_out(space, count, taken, rng)
    return find_new(space, count, taken, rng)
