"""Step 6, evolution control: picks the offspring that are worth a real evaluation."""

import numpy as np

from evohedra_schemas.errors import TaskError
from evohedra_schemas.messages import Batch, SelectTask
from evohedra_worker.arrays import Floats, Ints, Keys, Rng, descending, pack, unpack
from evohedra_worker.population import Crowd
from evohedra_worker.space.layout import Space, space_of
from evohedra_worker.space.points import fresh, keys
from evohedra_worker.space.sampling import unused
from evohedra_worker.space.validator import allowed
from evohedra_worker.surrogate import Surrogate

CANDIDATES = 1000
DRAWS = 256


def select(task: SelectTask, rng: Rng) -> Batch:
    space, taken = space_of(task.problem), unpack(task.taken)
    nobody = Crowd.orphans(np.empty((0, space.size)))
    offspring = Crowd.join([nobody, *map(Crowd.of, task.offspring)])
    offspring = offspring[fresh(space, offspring.points, taken)]
    surrogate = Surrogate(task.problem, task.models) if task.models else None
    if surrogate and len(offspring) > task.count:
        chosen = offspring[_by_joint_improvement(task, surrogate, offspring.points, rng)]
    else:
        chosen = offspring[rng.permutation(len(offspring))[: task.count]]
    if missing := task.count - len(chosen):
        extra = _explore(space, missing, np.r_[taken, keys(space, chosen.points)], rng)
        chosen = Crowd.join([chosen, Crowd.orphans(extra)])
    if not allowed(space, chosen.points).all():
        raise TaskError("A suggestion broke a rule and was held back. This is a bug in Evohedra.")

    mean, deviation = surrogate.predict(chosen.points, measured=True) if surrogate else (None, None)
    return Batch(
        chosen=(chosen if mean is None else chosen.rated(mean)).message(),
        deviations=None if deviation is None else pack(deviation),
        exhausted=len(chosen) < task.count,
    )


def _explore(space: Space, count: int, taken: Keys, rng: Rng) -> Floats:
    return unused(space, count, taken, rng)


def _by_joint_improvement(task: SelectTask, surrogate: Surrogate, points: Floats, rng: Rng) -> Ints:
    """Each pick adds most to the best value of the batch, averaged over draws of the truth."""
    rows = descending(surrogate.promise(points))[: max(CANDIDATES, task.count)]
    rivals = np.vstack([unpack(task.leaders), unpack(task.pending)])
    draws = surrogate.draw(np.vstack([points[rows], rivals]), DRAWS, rng)
    values, bar = (
        draws[:, : len(rows)].astype(np.float32),
        draws[:, len(rows) :].max(1, keepdims=True).astype(np.float32),
    )
    picks: list[int] = []
    while len(picks) < task.count:
        gains = (values - bar).clip(min=0).sum(0)
        pick = int(gains.argmax() if gains.max() > 0 else values[len(picks) % DRAWS].argmax())
        picks.append(pick)
        bar = np.maximum(bar, values[:, pick, None])
        values[:, pick] = -np.inf
    return rows[picks]
