"""Step 6, evolution control: picks the offspring that are worth a real evaluation."""

import numpy as np

from evohedra_schemas.errors import TaskError
from evohedra_schemas.messages import Batch, SelectTask
from evohedra_worker.acquisition import Judge
from evohedra_worker.arrays import Ints, Rng, pack, unpack
from evohedra_worker.design import spread_out
from evohedra_worker.models.features import features
from evohedra_worker.picking import by_mix
from evohedra_worker.population import Crowd
from evohedra_worker.space.layout import space_of
from evohedra_worker.space.points import fresh, keys
from evohedra_worker.space.sampling import unused
from evohedra_worker.space.sharing import narrowed, shared_values
from evohedra_worker.space.validator import allowed


def select(task: SelectTask, rng: Rng) -> Batch:
    whole, taken, shared = space_of(task.problem), unpack(task.taken), task.shared
    if not shared and any(variable.shared for variable in whole.variables):
        shared = shared_values(whole, spread_out(whole, 1, taken, rng))
    space = narrowed(task.problem, shared)
    offspring = Crowd.join(
        [Crowd.orphans(np.empty((0, space.size))), *map(Crowd.of, task.offspring)]
    )
    offspring = offspring[fresh(space, offspring.points, taken)]
    judge = Judge(task.problem, task.beliefs) if task.beliefs else None
    chosen = offspring[_pick(task, judge, offspring, rng)]

    if missing := task.count - len(chosen):
        fill = spread_out if task.problem.search.method.control.spread else unused
        extra = fill(space, missing, np.r_[taken, keys(space, chosen.points)], rng)
        chosen = Crowd.join([chosen, Crowd.orphans(extra)])
    if not allowed(space, chosen.points).all():
        raise TaskError("A suggestion broke a rule and was held back. This is a bug in Evohedra.")

    exhausted = len(chosen) < task.count
    if exhausted and shared:  # Other shared values may still have points.
        exhausted = not len(unused(whole, 1, np.r_[taken, keys(space, chosen.points)], rng))
    forecasts = pack(judge.surrogate.forecast(chosen.points)) if judge else None
    return Batch(chosen=chosen.message(), forecasts=forecasts, exhausted=exhausted)


def _pick(task: SelectTask, judge: Judge | None, offspring: Crowd, rng: Rng) -> Ints:
    control, points = task.problem.search.method.control, offspring.points
    if not judge or len(offspring) <= task.count:
        return rng.permutation(len(offspring))[: task.count]
    if not control.mix:
        return judge.batch(points, unpack(task.pending), task.count, rng)
    merit = judge.goals.standing(judge.surrogate.forecast(points)[0])
    doubt = judge.surrogate.predict(points)[1][:, judge.goals.aims].sum(1)
    return by_mix(control, features(judge.surrogate.space, points), merit, doubt, task.count, rng)
