"""The tasks on a table of results: which model fits it, which variables matter, by which rules."""

import importlib.util
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evohedra_schemas.families import AnyFamily, Fuzzy
from evohedra_schemas.findings import RuleBook, Screening, Tier
from evohedra_schemas.messages import Assessment, FitTask, RulesTask, ScreenTask
from evohedra_schemas.problem import Problem
from evohedra_worker.arrays import Floats, Rng, pack, unpack
from evohedra_worker.models import screening
from evohedra_worker.models.base import Input
from evohedra_worker.models.choice import affordable, attempt, fit_to_all, split
from evohedra_worker.models.fitted import FittedModel
from evohedra_worker.models.fuzzy.model import RuleSystem
from evohedra_worker.models.fuzzy.reading import covered_by_any
from evohedra_worker.space.layout import space_of
from evohedra_worker.surrogate.features import Features

MANY_VARIABLES = 40
"""A screening's GA runs all its generations from this many variables on, and fewer for fewer."""
RATED_ROWS = 128
"""It rates a mask on this many rows. It need only come near, since descents on all rows follow."""
RULE_SETTINGS = Fuzzy(max_rules=10, solutions=1, tuning_generations=0)
"""More rules would not be read. The polish alone tunes them as well, and far sooner."""
MAX_RULE_ROWS = 600
"""Rules are learned from so many evenly spaced results, for speed, and counted on all."""
MAX_LISTED_ROWS = 20
"""A note names at most this many of the test points that no rule covers."""


def suitable_architectures(
    problem: Problem, families: Sequence[AnyFamily], points: Floats, values: Floats
) -> tuple[list[AnyFamily], list[str]]:
    """Those for which the table has neither too few rows nor too many, and notes on the others."""
    table = Features(space_of(problem), descriptors=False).training_set(points, values)
    obstacles = {family: _obstacle(family, len(values)) for family in families}
    possible = [family for family in families if not obstacles[family]]
    architectures, notes = affordable(possible, table, problem.search.method.models.folds)
    notes += [f"{one.label()} is left out: {why}" for one, why in obstacles.items() if why]
    return architectures, notes


def _obstacle(family: AnyFamily, rows: int) -> str | None:
    if family.needs_torch() and not importlib.util.find_spec("torch"):
        return "it needs PyTorch, which is not installed"
    return f"it takes at most {family.max_rows:,} rows" if rows > family.max_rows else None


def fit(task: FitTask, rng: Rng) -> Assessment:
    search = task.problem.search
    features = Features(space_of(task.problem), descriptors=False)
    table = features.training_set(unpack(task.points), unpack(task.values))
    # Not the task's own generator: every architecture gets the same folds.
    folds = split(table.x, search.method.models, np.random.default_rng(search.seed))
    scored = attempt(task.architecture, table, folds, search.method.models, rng)

    fitted = scored.fitted_model
    test_x = features.encode(unpack(task.test_points))
    inputs = features.inputs()
    output = Input(task.problem.objectives[0].name, None, fitted.in_units)
    return Assessment(
        score=scored.score,
        tested=pack(fitted.forecast(test_x).median),
        description=(*fitted.model.describe(inputs, output), *_uncovered_note(fitted, test_x)),
        drawing=fitted.model.drawing(inputs, output),
    )


def screen(task: ScreenTask, rng: Rng) -> Screening:
    space = space_of(task.problem)
    table = Features(space, descriptors=False).training_set(
        unpack(task.points), unpack(task.values)
    )
    screen = screening.Screen(table, task.classes, rng, task.max_rows)
    generations = math.ceil(task.generations * min(len(screen.columns) / MANY_VARIABLES, 1))
    screen.select(task.penalty, rng, generations, RATED_ROWS)
    penalties = sorted({*screening.PENALTIES, task.penalty}, reverse=True)
    selections = screen.sweep(penalties)
    # The sweep may find a better mask than the GA did, and the tiers must agree with the answer.
    place = penalties.index(task.penalty)
    chosen = selections[place]
    kept = set(chosen.columns)
    # A stricter selection may hold a stand-in for kept variables, which must not rank above them.
    for index, stricter in enumerate(selections[:place]):
        selections[index] = replace(stricter, columns=sorted(kept & set(stricter.columns)))
    tiers = [
        Tier(penalty=penalty, variables=tuple(space.names[column] for column in columns))
        for penalty, columns in zip(penalties, screening.tiers(selections), strict=True)
        if columns
    ]
    rows = len(table.y)
    sampled = f"{task.max_rows} of the {rows:,} rows were used, drawn at random"
    return Screening(
        target=task.target,
        selected=tuple(space.names[column] for column in chosen.columns),
        tiers=tuple(tiers) if chosen.columns else (),
        error=chosen.error,
        baseline=chosen.baseline,
        rows=rows,
        notes=(sampled,) if rows > task.max_rows else (),
    )


def rules(task: RulesTask, rng: Rng) -> RuleBook:
    features = Features(space_of(task.problem), descriptors=False)
    points = unpack(task.points)
    values = unpack(task.values)
    sample = np.unique(np.linspace(0, len(values) - 1, MAX_RULE_ROWS).round().astype(int))
    table = features.training_set(points[sample], values[sample])
    fitted = fit_to_all(RULE_SETTINGS, table, rng)
    system = fitted.model
    assert isinstance(system, RuleSystem)

    columns = np.c_[features.readable(points), values]
    output = Input(task.target, None, fitted.in_units)
    readable = system.readable_rules(features.inputs(), output, columns)
    errors = fitted.forecast(features.encode(points)).median - values

    asked = unpack(task.asked)
    answers = fitted.forecast(features.encode(asked)).median.tolist()
    covered = covered_by_any(readable, features.readable(asked))
    sampled = f"the rules were learned from {len(sample)} of the results, and counted on all"
    return RuleBook(
        target=task.target,
        rules=tuple(rule.counted(columns) for rule in readable),
        rows=len(values),
        uncovered=int((~covered_by_any(readable, columns)).sum()),
        r2=1 - np.mean(errors**2) / values.var() if values.var() else None,
        answers=tuple(
            answer if inside else None for answer, inside in zip(answers, covered, strict=True)
        ),
        notes=(sampled,) if len(sample) < len(values) else (),
    )


def _uncovered_note(fitted: FittedModel, test_x: Floats) -> list[str]:
    if not isinstance(fitted.model, RuleSystem):
        return []
    numbers = np.flatnonzero(~fitted.model.covers(test_x)) + 1
    if not len(numbers):
        return []
    listed = ", ".join(map(str, numbers[:MAX_LISTED_ROWS]))
    return [
        f"No rule covers {len(numbers)} of the test points, which get the mean: numbers {listed}"
    ]
