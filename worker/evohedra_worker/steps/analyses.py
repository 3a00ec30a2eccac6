"""The tasks outside a generation: which model, which variables, which rules."""

import numpy as np

from evohedra_schemas.families import Fuzzy
from evohedra_schemas.findings import RuleBook, Screening, Tier
from evohedra_schemas.messages import Assessment, FitTask, RulesTask, ScreenTask
from evohedra_schemas.search import ModelSettings
from evohedra_worker import screening
from evohedra_worker.arrays import Floats, Rng, pack, unpack
from evohedra_worker.models import features
from evohedra_worker.models.base import Input
from evohedra_worker.models.choice import attempt, split
from evohedra_worker.models.fitted import Predictor
from evohedra_worker.models.fuzzy.model import RuleSystem
from evohedra_worker.space.layout import space_of


def fit(task: FitTask, rng: Rng) -> Assessment:
    space, search = space_of(task.problem), task.problem.search
    table = features.table(space, unpack(task.points), unpack(task.values))
    # Not the task's own generator: every architecture gets the same folds.
    folds = split(table.x, search.method.models, np.random.default_rng(search.seed))
    trial = attempt(task.architecture, table, folds, search.method.models, rng)
    x = features.features(space, unpack(task.test_points))
    predictor, target = trial.predictor, task.problem.objectives[0].name
    names = features.named(space), Input(target, None, predictor.in_units)
    return Assessment(
        score=trial.score,
        tested=pack(predictor.forecast(x)[0]),
        description=(*predictor.model.describe(*names), *_uncovered(predictor, x)),
        drawing=predictor.model.drawing(*names),
    )


def screen(task: ScreenTask, rng: Rng) -> Screening:
    space = space_of(task.problem)
    table = features.table(space, unpack(task.points), unpack(task.values))
    screen = screening.Screen(table, task.classes, rng)
    chosen = screen.select(task.penalty, rng, task.generations)
    penalties = sorted({*screening.PENALTIES, task.penalty}, reverse=True)
    tiers = zip(penalties, screening.tiers(screen.sweep(penalties)), strict=True)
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
    space, values = space_of(task.problem), unpack(task.values)
    table = features.table(space, unpack(task.points), values)
    trial = attempt(
        Fuzzy(max_rules=10), table, np.empty((0, len(values)), np.int64), ModelSettings(), rng
    )
    predictor, asked = trial.predictor, features.features(space, unpack(task.asked))
    system = predictor.model
    assert isinstance(system, RuleSystem)
    answers = zip(predictor.forecast(asked)[0].tolist(), system.covers(asked), strict=True)
    return RuleBook(
        target=task.target,
        rules=tuple(
            system.rules(features.named(space), Input(task.target, None, predictor.in_units))
        ),
        rows=len(values),
        uncovered=int((~system.covers(table.x)).sum()),
        r2=1 - trial.score.mse / values.var() if values.var() else None,
        answers=tuple(value if covered else None for value, covered in answers),
    )


def _uncovered(predictor: Predictor, x: Floats) -> list[str]:
    covered = (
        predictor.model.covers(x) if isinstance(predictor.model, RuleSystem) else np.ones(0, bool)
    )
    rows = np.flatnonzero(~covered) + 1
    listed = ", ".join(map(str, rows[:20]))
    return [
        f"No rule covers {len(rows)} of the test points, which get the mean: numbers {listed}"
    ] * bool(len(rows))
