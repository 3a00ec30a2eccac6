"""Step 6, evolution control: picks the offspring that are worth a real evaluation."""

import numpy as np

from evohedra_schemas.errors import TaskError
from evohedra_schemas.messages import Batch, SelectTask
from evohedra_worker.acquisition.evolution_control import by_mix
from evohedra_worker.acquisition.improvement import Acquisition
from evohedra_worker.acquisition.space_filling import away_from_failures, spread_out
from evohedra_worker.arrays import Floats, Ints, Keys, Rng, pack, unpack
from evohedra_worker.genetic.population import Population
from evohedra_worker.space.layout import Space, space_of
from evohedra_worker.space.points import keys, new_rows
from evohedra_worker.space.sampling import find_new
from evohedra_worker.space.sharing import shared_values, with_shared_values
from evohedra_worker.space.validator import allowed
from evohedra_worker.surrogate.features import features
from evohedra_worker.surrogate.success import SuccessPredictor


def select(task: SelectTask, rng: Rng) -> Batch:
    whole, taken, shared = space_of(task.problem), unpack(task.taken), task.shared
    success = SuccessPredictor(whole, task.success)
    if not shared and any(variable.shared for variable in whole.variables):
        if task.success:
            first = away_from_failures(whole, 1, taken, success, rng)
        else:
            first = spread_out(whole, 1, taken, rng)
        shared = shared_values(whole, first)
    space = with_shared_values(task.problem, shared)
    offspring = Population.join(
        [Population.orphans(np.empty((0, space.size))), *map(Population.of, task.offspring)]
    )
    offspring = offspring[new_rows(space, offspring.points, taken)]
    offspring = Population.join(
        [offspring, Population.orphans(_second_tries(task, space, success))]
    )
    acquisition = (
        Acquisition(task.problem, task.surrogates, task.success) if task.surrogates else None
    )
    chosen = offspring[_pick(task, acquisition, success, offspring, rng)]

    if missing := task.count - len(chosen):
        used = np.r_[taken, keys(space, chosen.points)]
        extra = _fill(task, space, success, missing, used, rng)
        chosen = Population.join([chosen, Population.orphans(extra)])
    if not allowed(space, chosen.points).all():
        raise TaskError("A suggestion broke a rule and was held back. This is a bug in Evohedra.")

    exhausted = len(chosen) < task.count
    if exhausted and shared:  # Other shared values may still have points.
        exhausted = not len(find_new(whole, 1, np.r_[taken, keys(space, chosen.points)], rng))
    forecasts = pack(acquisition.surrogate.forecast(chosen.points)) if acquisition else None
    return Batch(chosen=chosen.message(), forecasts=forecasts, exhausted=exhausted)


def _second_tries(task: SelectTask, space: Space, success: SuccessPredictor) -> Floats:
    """The points that probably crashed at random, in a space of only labels and steps.

    Such a point may be the best of all, and there no close neighbour can stand in for it.
    """
    if not (space.discrete | (space.step > 0)).all():
        return np.empty((0, space.size))
    points = unpack(task.crashed_once)
    return points[allowed(space, points) & (success.chance(points) >= success.likely)]


def _fill(
    task: SelectTask, space: Space, success: SuccessPredictor, count: int, taken: Keys, rng: Rng
) -> Floats:
    """New points for the places that the offspring leave empty."""
    if task.success:
        return away_from_failures(space, count, taken, success, rng)
    if task.problem.search.method.control.spread:
        return spread_out(space, count, taken, rng)
    return find_new(space, count, taken, rng)


def _pick(
    task: SelectTask,
    acquisition: Acquisition | None,
    success: SuccessPredictor,
    offspring: Population,
    rng: Rng,
) -> Ints:
    control, points = task.problem.search.method.control, offspring.points
    if not acquisition or len(offspring) <= task.count:
        return rng.permutation(len(offspring))[: task.count]
    if not control.mix:
        return acquisition.batch(points, unpack(task.pending), task.count, rng)
    rows = success.shortlist(points, task.count, rng)
    points = points[rows]
    merit = acquisition.goals.standing(acquisition.surrogate.forecast(points)[0])
    doubt = acquisition.surrogate.predict(points)[1][:, acquisition.goals.aims].sum(1)
    x = features(acquisition.surrogate.space, points)
    return rows[by_mix(control, x, merit, doubt, task.count, rng)]
