"""The tasks outside a generation: which model, which variables, which rules."""

import numpy as np

from evohedra_schemas.families import Fuzzy
from evohedra_schemas.findings import RuleBook, Screening, Tier
from evohedra_schemas.messages import Assessment, FitTask, RulesTask, ScreenTask
from evohedra_schemas.search import ModelSettings
from evohedra_worker.arrays import Floats, Rng, pack, unpack
from evohedra_worker.models import screening
from evohedra_worker.models.base import Input
from evohedra_worker.models.choice import attempt, split
from evohedra_worker.models.fitted import FittedModel
from evohedra_worker.models.fuzzy.model import RuleSystem
from evohedra_worker.models.fuzzy.reading import covered_by_any
from evohedra_worker.models.warp import to_table
from evohedra_worker.space.layout import Space, space_of
from evohedra_worker.surrogate import features

MAX_RULES = 10
"""More would not be read."""
MAX_RULE_ROWS = 600
"""Rules are learned from so many evenly spaced results, for speed, and counted on all."""


def fit(task: FitTask, rng: Rng) -> Assessment:
    space, search = space_of(task.problem), task.problem.search
    table = features.training_set(space, unpack(task.points), unpack(task.values))
    # Not the task's own generator: every architecture gets the same folds.
    folds = split(table.x, search.method.models, np.random.default_rng(search.seed))
    trial = attempt(task.architecture, table, folds, search.method.models, rng)
    x = features.features(space, unpack(task.test_points))
    fitted_model, target = trial.fitted_model, task.problem.objectives[0].name
    names = features.named(space), Input(target, None, fitted_model.in_units)
    return Assessment(
        score=trial.score,
        tested=pack(fitted_model.forecast(x)[0]),
        description=(*fitted_model.model.describe(*names), *_uncovered(fitted_model, x)),
        drawing=fitted_model.model.drawing(*names),
    )


def screen(task: ScreenTask, rng: Rng) -> Screening:
    space = space_of(task.problem)
    table = features.training_set(space, unpack(task.points), unpack(task.values))
    screen = screening.Screen(table, task.classes, rng)
    screen.select(task.penalty, rng, task.generations)
    penalties = sorted({*screening.PENALTIES, task.penalty}, reverse=True)
    selections = screen.sweep(penalties)
    # The sweep may find a better mask than the GA did, and the tiers must agree with the answer.
    chosen = selections[penalties.index(task.penalty)]
    tiers = zip(penalties, screening.tiers(selections), strict=True)
    sampled = f"{screening.MAX_ROWS} of the {len(table.y):,} rows were used, drawn at random"
    return Screening(
        target=task.target,
        selected=tuple(space.names[column] for column in chosen.columns),
        tiers=tuple(
            Tier(penalty=p, variables=tuple(space.names[j] for j in tier))
            for p, tier in tiers
            if tier and chosen.columns
        ),
        error=chosen.error,
        baseline=chosen.baseline,
        rows=len(table.y),
        notes=(sampled,) * (len(table.y) > screening.MAX_ROWS),
    )


def rules(task: RulesTask, rng: Rng) -> RuleBook:
    space = space_of(task.problem)
    points = unpack(task.points)
    values = unpack(task.values)
    sample = np.unique(np.linspace(0, len(values) - 1, MAX_RULE_ROWS).round().astype(int))
    table = features.training_set(space, points[sample], values[sample])
    no_folds = np.empty((0, len(sample)), np.int64)
    fitted_model = attempt(
        Fuzzy(max_rules=MAX_RULES), table, no_folds, ModelSettings(), rng
    ).fitted_model
    system = fitted_model.model
    assert isinstance(system, RuleSystem)

    columns = np.c_[_user_columns(space, points), values]
    output = Input(task.target, None, fitted_model.in_units)
    readable = system.readable_rules(features.named(space), output, columns)
    errors = fitted_model.forecast(features.features(space, points))[0] - values

    asked = unpack(task.asked)
    x = features.features(space, asked)
    # Tuning moves the ranges a little, so a printed rule may reach where no tuned one does.
    untuned = to_table(fitted_model.warp, system.untuned(x))
    answers = np.where(system.covers(x), fitted_model.forecast(x)[0], untuned).tolist()
    covered = covered_by_any(readable, _user_columns(space, asked))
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


def _user_columns(space: Space, points: Floats) -> Floats:
    """A column for each of a model's inputs, as `fuzzy.reading` wants them."""
    source = features.sources(space)
    # A component that cannot be there is absent. Any other such variable has no value.
    amounts = np.where(space.exists(points) | space.optional, points, np.nan)[:, source]
    is_label = [subject.label is not None for subject in features.named(space)]
    return np.where(is_label, features.features(space, points) > 0, amounts)


def _uncovered(fitted_model: FittedModel, x: Floats) -> list[str]:
    covered = (
        fitted_model.model.covers(x)
        if isinstance(fitted_model.model, RuleSystem)
        else np.ones(0, bool)
    )
    rows = np.flatnonzero(~covered) + 1
    listed = ", ".join(map(str, rows[:20]))
    return [
        f"No rule covers {len(rows)} of the test points, which get the mean: numbers {listed}"
    ] * bool(len(rows))
