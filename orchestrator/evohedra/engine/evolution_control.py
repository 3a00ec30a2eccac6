"""Generation-based evolution control: which generations run on the model alone."""

import itertools
import statistics
from collections.abc import Sequence

from evohedra.state.repository import Repository
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Generation, Individual


def run_on_model(emitted: Sequence[Generation]) -> int:
    """How many of the latest generations ran on the model since it last learned anything."""
    count = 0
    for generation in itertools.takewhile(lambda one: one.model_only, reversed(emitted)):
        count += 1
        if generation.learned:
            break
    return count


def next_is_model_only(
    repository: Repository, problem: Problem, emitted: Sequence[Generation]
) -> bool:
    control = problem.search.method.control
    if control.kind == "individual" or not repository.results():
        return False
    trust = _trust(repository, emitted) if control.adaptive else 1
    return control.kind == "none" or run_on_model(emitted) < round(
        trust * control.model_generations
    )


def _trust(repository: Repository, emitted: Sequence[Generation]) -> float:
    """How much of the last real generation's variance the model foresaw; at first a half."""
    last = max((one.generation for one in emitted if not one.model_only), default=0)
    individuals = {one.id: one for one in repository.find(Individual, generation=last)}
    pairs: dict[str, list[tuple[float, float]]] = {}
    for result in repository.results():
        for name, prediction in (
            one.predicted if (one := individuals.get(result.individual)) else {}
        ).items():
            if name in result.values:
                pairs.setdefault(name, []).append((result.values[name], prediction.mean))
    shares = []
    for both in pairs.values():
        variance = statistics.pvariance([value for value, _ in both])
        error = statistics.fmean((value - mean) ** 2 for value, mean in both)
        shares.append(max(0, 1 - error / variance) if variance else 0)
    return min(shares, default=0.5)
