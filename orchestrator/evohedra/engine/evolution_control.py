"""The thesis's evolution control: which generations run on the model alone, or without it."""

import itertools
import statistics
from collections import defaultdict
from collections.abc import Sequence

import evohedra_worker as worker
from evohedra.state.repository import Repository
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Generation, Individual

UNTESTED_SHARE = 0.5
"""A model whose predictions have met no results yet gets this share of its generations."""


def run_on_model(emitted: Sequence[Generation]) -> int:
    """How many of the latest generations ran on the model since it last learned anything."""
    count = 0
    for generation in itertools.takewhile(lambda one: one.model_only, reversed(emitted)):
        count += 1
        if generation.learned:
            break
    return count


def results_lacking(problem: Problem, measured: int) -> int:
    """How many more the smallest model needs. Until then the plain GA breeds (thesis, 4.4).

    A search on the model cannot do without one, so there a Gaussian process stands in.
    """
    method = problem.search.method
    must_have_model = method.genetic.inner_generations or method.control.kind == "none"
    if must_have_model or method.models.pins or not method.models.candidates:
        return 0
    needed = min(worker.rows_needed(problem, worker.space_of(problem)))
    return max(needed - measured, 0)


def next_is_model_only(
    repository: Repository, problem: Problem, emitted: Sequence[Generation]
) -> bool:
    control = problem.search.method.control
    if control.kind == "individual" or not repository.results():
        return False
    if control.kind == "none":
        return True
    if results_lacking(problem, sum(bool(result.values) for result in repository.results())):
        return False
    share = _explained_variance(repository, emitted) if control.adaptive else 1
    return run_on_model(emitted) < round(share * control.model_generations)


def _explained_variance(repository: Repository, emitted: Sequence[Generation]) -> float:
    """The share of the last real generation's variance that the worst of the models foresaw."""
    last = max((one.generation for one in emitted if not one.model_only), default=0)
    predictions = {one.id: one.predicted for one in repository.find(Individual, generation=last)}
    measured: defaultdict[str, list[float]] = defaultdict(list)
    errors: defaultdict[str, list[float]] = defaultdict(list)
    for result in repository.results():
        for name, prediction in predictions.get(result.individual, {}).items():
            if name in result.values:
                measured[name].append(result.values[name])
                errors[name].append(result.values[name] - prediction.mean)
    shares = []
    for name, values in measured.items():
        variance = statistics.pvariance(values)
        mse = statistics.fmean(error**2 for error in errors[name])
        shares.append(max(0, 1 - mse / variance) if variance else 0)
    return min(shares, default=UNTESTED_SHARE)
