"""Finds results that are too unlikely to be believed at once, such as 730 typed for 73.0.

The test is Dixon's: the gap between the most extreme results and the rest, as a multiple of the
range of the rest. How wide the gap must be depends on what the model predicted beforehand.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from evohedra.state.repository import Repository
from evohedra_schemas.base import Point
from evohedra_schemas.findings import Prediction
from evohedra_schemas.objectives import Objective
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Individual, Measurement

MIN_OTHERS = 3
MIN_OTHERS_FOR_SEVERAL = 6
"""Two high results among five are a screening's usual hits, not two slips."""
FALSE_ALARMS = 0.01
"""The chance that evenly spread results have a gap that is called wide."""
WIDE_GAP = 3.0
"""The least gap that counts as wide, however many results there are."""
UNFORESEEN_GAP = 0.5
UNFORESEEN_DEVIATIONS = 8.0
"""A narrower gap is enough for a result that is this many deviations from its prediction."""
MANY = 200
"""Past this many results, their usual range is remembered, and new ones within it pass at once."""


@dataclass(frozen=True)
class Suspect:
    result: Measurement
    objective: str
    others: tuple[float, float]
    """The least and the greatest of the results that it stands apart from."""
    favourable: bool
    """Whether it would look better than they do, if it were believed."""
    replicates: tuple[float, ...]

    def __str__(self) -> str:
        value = self.result.values[self.objective]
        (low, high) = self.others
        start = f"{self.result.trial} is suspect: {self.objective} = {value:g}"
        if self.replicates:
            again = ", ".join(f"{one:g}" for one in self.replicates[:5])
            return f"{start}, but the same recipe also gave {again}. Correct or exclude it."
        return (
            f"{start}, where the others lie from {low:g} to {high:g}. "
            "It does not count yet. Correct, confirm or replicate it."
        )


def find(repository: Repository, problem: Problem, results: Sequence[Measurement]) -> list[Suspect]:
    """Each suspect result once, for the first objective in which it stands out."""
    found: dict[str, Suspect] = {}
    for objective in problem.learned:
        name = objective.name
        # Looked up before they are sorted, while the results still lie in order in memory.
        told = [result.values.get(name, math.nan) for result in results]
        rows = [row for row, value in enumerate(told) if not math.isnan(value)]
        rows.sort(key=told.__getitem__)
        rising = [told[row] for row in rows]
        measured = [results[row] for row in rows]
        for ordered, values, upward in (
            (measured[::-1], rising[::-1], True),
            (measured, rising, False),
        ):
            for suspect in _outliers(repository, objective, ordered, values, upward):
                found.setdefault(suspect.result.trial, suspect)
    return list(found.values())


def believed(repository: Repository) -> list[Measurement]:
    """The results that count and are not suspect."""
    results = repository.results()
    doubted = {one.result.trial for one in find(repository, repository.campaign().problem, results)}
    return [result for result in results if result.trial not in doubted]


def among(repository: Repository, new: Sequence[Measurement]) -> list[Suspect]:
    """Which of these results are suspect, or would be if they were stored."""
    new = [result for result in new if not result.cheaper_fidelity]
    if not new:
        return []
    problem = repository.campaign().problem
    learned = [objective.name for objective in problem.learned]
    told = ((name, one.values[name]) for one in new for name in learned if name in one.values)
    if all(_is_usual(repository, name, value) for name, value in told):
        return []
    trials = repository.trials() | {result.trial: result for result in new}
    results = [
        result for result in trials.values() if not (result.excluded or result.cheaper_fidelity)
    ]
    for objective in problem.learned:
        values = sorted(
            one.values[objective.name] for one in results if objective.name in one.values
        )
        if len(values) >= MANY:
            low = values[len(values) // 10]
            high = values[-len(values) // 10]
            margin = UNFORESEEN_GAP * (high - low)
            repository.usual_values[objective.name] = low - margin, high + margin
    new_trials = {result.trial for result in new}
    return [one for one in find(repository, problem, results) if one.result.trial in new_trials]


def recipe_key(point: Point) -> str:
    """The same for replicates, also where their numbers differ by round-off."""
    parts = [
        f"{name}\0{value}" if isinstance(value, str) else f"{name}\0{value:.10g}"
        for name, value in point.items()
        if value
    ]
    return "\0".join(sorted(parts))


def _is_usual(repository: Repository, name: str, value: float) -> bool:
    low, high = repository.usual_values.get(name, (math.inf, -math.inf))
    return low <= value <= high


def _outliers(
    repository: Repository,
    objective: Objective,
    ordered: Sequence[Measurement],
    values: Sequence[float],
    upward: bool,
) -> Iterator[Suspect]:
    """The largest group at the start of `ordered` whose `values` stand apart from the rest."""
    name = objective.name
    for count in range(min(2 + len(values) // 40, 50), 0, -1):
        others = len(values) - count
        if others < (MIN_OTHERS if count == 1 else MIN_OTHERS_FOR_SEVERAL):
            continue
        # The last tenth is left out, or a wild result at the other end would hide this one.
        near = values[count]
        far = values[-1 - others // 10]
        scale = _scale(objective, near, far)
        group = ordered[:count]
        if not scale or abs(values[count - 1] - near) < UNFORESEEN_GAP * scale or _vouched(group):
            continue
        favourable = _is_favourable(objective, upward, near)
        wide = max(WIDE_GAP, FALSE_ALARMS ** (-1 / (others - 1)) - 1)
        predictions = _predictions(repository, group, name)
        if all(
            _is_wild(value, abs(value - near) / scale, wide, predictions.get(one.trial), favourable)
            for one, value in zip(group, values, strict=False)
        ):
            span = min(near, values[-1]), max(near, values[-1])
            for result in group:
                again = tuple(one.values[name] for one in _replicates(result, ordered[count:]))
                yield Suspect(result, name, span, favourable, again)
            return


def _is_favourable(objective: Objective, upward: bool, others: float) -> bool:
    if objective.value is not None:
        return upward == (objective.value > others)
    if objective.goal:
        return upward == (objective.goal == "maximize")
    return objective.max is None if upward else objective.min is None


def _scale(objective: Objective, near: float, far: float) -> float:
    """The range of the rest, or more where they happen to lie close together."""
    if objective.range:  # After yields of 0 to 3 %, one of 50 % is a hit and no slip.
        return max(abs(near - far), (objective.range[1] - objective.range[0]) / 4)
    return max(abs(near - far), abs(near) / 20) if near != far else abs(near)


def _vouched(group: Sequence[Measurement]) -> bool:
    """Whether a person or a replicate has confirmed one of them."""
    recipes = {recipe_key(result.point) for result in group}
    return len(recipes) < len(group) or any(result.confirmed for result in group)


def _is_wild(
    value: float, gap: float, wide: float, prediction: Prediction | None, favourable: bool
) -> bool:
    if prediction and prediction.low <= value <= prediction.high:
        return False
    unforeseen = prediction is not None and (
        abs(value - prediction.mean) > UNFORESEEN_DEVIATIONS * prediction.std
    )
    if favourable:
        return unforeseen or gap > wide
    # Very poor results are common and lead nothing, so both tests must agree.
    return unforeseen and gap > wide


def _predictions(
    repository: Repository, results: Sequence[Measurement], name: str
) -> Mapping[str, Prediction]:
    """What was predicted for each result, unless it was dosed differently."""
    planned = repository.get(Individual, {one.individual for one in results})
    return {
        result.trial: individual.predicted[name]
        for result in results
        if (individual := planned.get(result.individual))
        and individual.predicts(name, result.point)
    }


def _replicates(result: Measurement, others: Sequence[Measurement]) -> list[Measurement]:
    return [
        one for one in others if one.individual == result.individual or one.point == result.point
    ]
