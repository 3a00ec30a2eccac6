"""Finds results that are too unlikely to be believed at once, such as 730 typed for 73.0.

The test is Dixon's: the gap between the most extreme results and the rest, as a multiple of the
range of the rest. How wide the gap must be depends on what the model predicted beforehand.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evohedra.state.repository import Repository
from evohedra.state.result_table import Reader, ResultTable, recipe_number
from evohedra_schemas import wording
from evohedra_schemas.findings import Prediction
from evohedra_schemas.objectives import Objective
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Individual, Measurement
from evohedra_worker import Bools, Floats, Ints

OTHERS_PER_SUSPECT = 3
"""Two high results among five are a screening's usual hits, not two slips."""
MAX_SUSPECTS = 5
RESULTS_PER_FURTHER_SUSPECT = 40
"""More recipes than that, all as high, are a finding."""
MAX_GROUP = 50
"""The most results that stand apart together, with their replicates."""
USUAL_SKEW = 3.0
"""The best of ordinary results is up to this many times their median."""
MAX_WIDENING = 2.0
"""With more, ten times the best result would pass for a hit in skewed results."""
FALSE_ALARMS = 0.01
"""The chance that evenly spread results have a gap that is called wide."""
WIDE_GAP = 3.0
"""The least gap that counts as wide, however many results there are."""
UNFORESEEN_GAP = 0.5
UNFORESEEN_DEVIATIONS = 8.0
"""A narrower gap is enough for a result that is this many deviations from its prediction."""


@dataclass(frozen=True)
class Suspect:
    result: Measurement
    objective: str
    others: tuple[float, float]
    """The least and the greatest of the results that it stands apart from."""
    favourable: bool
    """Whether it would look better than they do, if it were believed."""
    replicates: tuple[float, ...]

    def describe(self, well: str | None = None) -> str:
        value = self.result.values[self.objective]
        (low, high) = self.others
        job = wording.job(self.result.trial, well, self.result.name)
        start = f"{job} is suspect: {self.objective} = {value:g}"
        if self.replicates:
            again = ", ".join(f"{one:g}" for one in self.replicates[:5])
            return f"{start}, but the same recipe also gave {again}. Correct or exclude it."
        return (
            f"{start}, where the others lie from {low:g} to {high:g}. "
            "It does not count yet. Correct, confirm or replicate it."
        )


class Results:
    """Some rows of the result table, and after them results that it may not have yet."""

    def __init__(
        self, problem: Problem, rows: ResultTable, read: Reader, new: Sequence[Measurement] = ()
    ) -> None:
        self.problem = problem
        self._rows = rows
        self._read = read
        self._new = new

    def rising(self, name: str) -> tuple[Ints, Floats]:
        """The rows that have a value of this objective, and those values, the least first."""
        new = [result.values.get(name, math.nan) for result in self._new]
        values = np.concatenate([self._rows.values_of(self.problem, name), new])
        rows = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
        return rows, values[rows]

    def doubted(self) -> Ints:
        new = np.array([one.doubted and not one.confirmed for one in self._new], bool)
        return np.flatnonzero(np.r_[self._rows.is_doubted, new])

    def records(self, rows: Ints) -> list[Measurement]:
        stored = len(self._rows)
        read = iter(self._read(self._rows.id[rows[rows < stored]].tolist()))
        return [next(read) if row < stored else self._new[row - stored] for row in rows]

    def recipes(self, rows: Ints) -> list[int]:
        """A number for each row, the same for replicates."""
        stored = len(self._rows)
        return [
            self._rows.recipe[row]
            if row < stored
            else recipe_number(self.problem, self._new[row - stored].point)
            for row in rows
        ]

    def are_replicates(self, result: Measurement) -> Bools:
        recipe = recipe_number(self.problem, result.point)
        stored = (self._rows.individual == result.individual) | (self._rows.recipe == recipe)
        new = [
            one.individual == result.individual or one.point == result.point for one in self._new
        ]
        return np.concatenate([stored, np.array(new, bool)])


def find(history: Repository | None, results: Results) -> list[Suspect]:
    """Each suspect result once, for the first objective in which it stands out.

    Without their `history`, neither a prediction nor an earlier plate speaks for any of them.
    """
    found: dict[str, Suspect] = {}
    for objective in (one for one in results.problem.learned if not one.levels):
        rows, values = results.rising(objective.name)
        for suspect in (
            *_outliers(history, objective, results, rows[::-1], values[::-1], upward=True),
            *_outliers(history, objective, results, rows, values, upward=False),
        ):
            found.setdefault(suspect.result.trial, suspect)
    for suspect in _still_doubted(results):
        found.setdefault(suspect.result.trial, suspect)
    return list(found.values())


def _still_doubted(results: Results) -> Iterator[Suspect]:
    """Results that were suspect where they came from, which may have had a prediction to go by."""
    doubted = results.doubted()
    for row, result in zip(doubted, results.records(doubted), strict=True):
        furthest = []
        for objective in (one for one in results.problem.learned if one.name in result.values):
            rows, values = results.rising(objective.name)
            is_replicate = results.are_replicates(result)[rows]
            again = values[is_replicate & (rows != row)]
            rest = values[~is_replicate & ~np.isin(rows, doubted)]
            value = result.values[objective.name]
            low, high = (float(rest[0]), float(rest[-1])) if len(rest) else (value, value)
            middle = (low + high) / 2
            favourable = _is_favourable(objective, value > middle, middle)
            suspect = Suspect(
                result, objective.name, (low, high), favourable, tuple(again.tolist())
            )
            is_repeated = bool((abs(again - value) <= abs(again - middle)).any())
            furthest.append((abs(value - middle) / (high - low or 1), is_repeated, suspect))
        if furthest:
            _, is_repeated, suspect = max(furthest, key=lambda one: one[0])
            yield from [] if is_repeated else [suspect]


def _outliers(
    history: Repository | None,
    objective: Objective,
    results: Results,
    rows: Ints,
    values: Floats,
    upward: bool,
) -> Iterator[Suspect]:
    """Those of each group at the start of `rows` whose `values` stand apart from the rest."""
    name = objective.name
    recipes = results.recipes(rows[:MAX_GROUP])
    for count, scale, wide in _gaps(objective, values, recipes):
        near = float(values[count])
        group = results.records(rows[:count])
        favourable = _is_favourable(objective, upward, near)
        predictions = _predictions(history, group, name) if history else {}
        if all(
            _is_wild(value, abs(value - near) / scale, wide, predictions.get(one.trial), favourable)
            for one, value in zip(group, values[:count].tolist(), strict=True)
        ):
            last = float(values[-1])
            span = min(near, last), max(near, last)
            for result in _unconfirmed(group, recipes[:count], in_order=history is not None):
                again = tuple(values[count:][results.are_replicates(result)[rows[count:]]].tolist())
                yield Suspect(result, name, span, favourable, again)


def far_apart(objective: Objective, values: Floats) -> list[int]:
    """The places of the values (n,) that lie beyond a wide gap, where nothing else is known."""
    found: set[int] = set()
    rising = np.argsort(values, kind="stable")
    for rows in (rising, rising[::-1]):
        for count, scale, wide in _gaps(objective, values[rows], rows[:MAX_GROUP].tolist()):
            if abs(values[rows[count - 1]] - values[rows[count]]) > wide * scale:
                found.update(rows[:count].tolist())
    return sorted(found)


def _gaps(
    objective: Objective, values: Floats, recipes: Sequence[int]
) -> Iterator[tuple[int, float, float]]:
    """For each gap among the first of the sorted values, how many come before it.

    With the scale of the rest, and how many times that scale would be a wide gap.
    """
    most = MAX_SUSPECTS + len(values) // RESULTS_PER_FURTHER_SUSPECT
    for count in range(len(recipes), 0, -1):
        others = len(values) - count
        # Recipes are counted, so that the replicate of one suspect does not clear the others.
        if len(set(recipes[:count])) > min(most, others // OTHERS_PER_SUSPECT):
            continue
        scale = _scale(objective, values[count:])
        if scale and abs(values[count - 1] - values[count]) >= UNFORESEEN_GAP * scale:
            yield count, scale, max(WIDE_GAP, FALSE_ALARMS ** (-1 / (others - 1)) - 1)


def _is_favourable(objective: Objective, upward: bool, others: float) -> bool:
    if objective.value is not None:
        return upward == (objective.value > others)
    if objective.goal:
        return upward == (objective.goal == "maximize")
    return objective.max is None if upward else objective.min is None


def _scale(objective: Objective, rest: Floats) -> float:
    """The range of the rest, or more where that understates what can be measured."""
    # The last tenth is left out, or a wild result at the other end would hide this one.
    near = float(rest[0])
    far = float(rest[-1 - len(rest) // 10])
    span = abs(near - far)
    if abs(far) < abs(near) / 10:
        # In a screening most results lie near 0, and each hit is a multiple of the one before.
        middle = float(rest[(len(rest) - 1) // 2] + rest[len(rest) // 2]) / 2
        skew = abs(near / middle / USUAL_SKEW) if middle else math.inf
        span *= min(max(skew, 1), MAX_WIDENING)
    if objective.range:  # After yields of 0 to 3 %, one of 50 % is a hit and no slip.
        return max(span, (objective.range[1] - objective.range[0]) / 4)
    return max(span, abs(near) / 20) if span else abs(near)


def _unconfirmed(
    group: Sequence[Measurement], recipes: Sequence[int], in_order: bool
) -> list[Measurement]:
    """Those that neither a person nor a replicate has confirmed.

    A confirmed result also shows what can be measured, but only for the jobs that come after it.
    """
    by_recipe: dict[int, list[Measurement]] = {}
    for result, recipe in zip(group, recipes, strict=True):
        by_recipe.setdefault(recipe, []).append(result)
    waiting = []
    confirmations = []
    for replicates in by_recipe.values():
        first, *repeats = sorted(replicates, key=lambda one: one.received)
        if first.confirmed:
            confirmations.append(first)
        elif repeats:
            confirmations.append(repeats[0])
        else:
            waiting.append(first)
    earlier = confirmations if in_order else []
    return [one for one in waiting if not any(_follows(one, other) for other in earlier)]


def _follows(result: Measurement, previous: Measurement) -> bool:
    return result.generation > previous.generation and result.received > previous.received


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
