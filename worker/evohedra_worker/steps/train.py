"""Step 3: cross-validates the candidate models on one cluster, and keeps the winners.

Shapes: n results, f features.
"""

import numpy as np

from evohedra_schemas.direction import lower_is_better
from evohedra_schemas.families import AnyFamily, GaussianProcess
from evohedra_schemas.messages import ClusterModel, Fitted, Score, Trained, TrainTask, outcome_names
from evohedra_schemas.problem import Objective
from evohedra_worker.acquisition.utility import Utility
from evohedra_worker.arrays import Floats, Ints, Rng, descending, distinct_rows, pack, unpack
from evohedra_worker.models.base import TrainingSet
from evohedra_worker.models.choice import ScoredModel, affordable, attempt, split, winner
from evohedra_worker.models.screening import Screen
from evohedra_worker.space.layout import space_of
from evohedra_worker.space.points import encode
from evohedra_worker.surrogate.features import Features
from evohedra_worker.surrogate.routing import marks

SCREENING_GENERATIONS = 20
"""Fewer than when the user asks for a screening, since this one runs in every generation."""


def train(task: TrainTask, rng: Rng) -> Trained:
    trainer = _Trainer(task, rng)
    fitted: list[Fitted] = []
    errors: list[float] = []
    scores: list[tuple[Score, ...]] = []
    for objective in task.problem.objectives:
        best, candidates = trainer.select_model(objective)
        fitted.append(best.fitted_model.packed(objective.name))
        errors.append(best.score.mse)
        ranked = sorted((one.score for one in candidates), key=lambda score: score.error)
        scores.append(tuple(ranked))

    first, which = distinct_rows(trainer.signatures)
    model = ClusterModel(
        fitted=tuple(fitted),
        error=errors[0],
        columns=task.columns,
        signatures=pack(trainer.signatures[first]),
        sizes=pack(np.bincount(which)),
    )
    return Trained(model=model, scores=tuple(scores), notes=tuple(dict.fromkeys(trainer.notes)))


class _Trainer:
    """What the models of one cluster have in common, and the notes for the user that they leave."""

    def __init__(self, task: TrainTask, rng: Rng) -> None:
        self._task = task
        self._rng = rng
        self._settings = task.problem.search.method.models
        self._space = space_of(task.problem)
        self._features = Features(self._space)
        self._points = unpack(task.points)
        self._x = self._features.encode(self._points)
        self._outcomes = {name: unpack(task.outcomes[name]) for name in outcome_names(task.problem)}
        outcomes = np.column_stack(list(self._outcomes.values()))
        self._fitness = Utility(task.problem).fitness(outcomes)
        self.signatures = self._signatures(self._points[: task.members])
        self.notes: list[str] = []

    def select_model(self, objective: Objective) -> tuple[ScoredModel, list[ScoredModel]]:
        """The model to use for one objective, and all that were tried."""
        settings = self._settings
        table = self._training_set(objective.name)
        pinned = self._pinned()
        architectures, left_out = affordable(settings.candidates, table, settings.folds)
        self.notes += left_out
        if pinned and pinned not in architectures:
            architectures.append(pinned)
        if not architectures:
            architectures = [GaussianProcess()]
            self.notes.append("no candidate fits so few results, so a Gaussian process stands in")

        folds = split(table.x, settings, self._rng)
        candidates = [
            attempt(one, table, folds, settings, self._rng, mirrored=lower_is_better(objective))
            for one in architectures
        ]
        if pinned:
            return candidates[architectures.index(pinned)], candidates
        return winner(candidates, settings.margin), candidates

    def _training_set(self, name: str) -> TrainingSet:
        space = self._space
        points, values = self._results(name)
        sees_discrete = self._settings.discrete_inputs or space.discrete.all()
        table = self._features.training_set(points, values, ~space.discrete | sees_discrete)
        if self._settings.screen is None:
            return table
        screen = Screen(table, False, self._rng)
        kept = screen.select(self._settings.screen, self._rng, SCREENING_GENERATIONS).columns
        if not kept:
            return table
        self.notes.append(f"screening chose the inputs {', '.join(space.names[j] for j in kept)}")
        return self._features.training_set(points, values, np.isin(np.arange(space.size), kept))

    def _results(self, name: str) -> tuple[Floats, Floats]:
        """The points and the values that the model of one outcome learns from."""
        values = self._outcomes[name]
        known = np.flatnonzero(~np.isnan(values))
        if not len(known):
            self.notes.append(f"nothing is known of {name} yet")
            # One row says nothing but that everywhere else is unknown.
            return self._points[:1], np.zeros(1)
        rows = known
        cap = self._settings.max_rows
        if len(known) > cap:
            rows = known[_most_informative(self._x[known], self._fitness[known], cap, self._rng)]
            self.notes.append(
                f"a model learned from {len(rows)} of its {len(known):,} results (max_rows)"
            )
        return self._points[rows], values[rows]

    def _pinned(self) -> AnyFamily | None:
        """The architecture of the latest pin that is for this cluster, or for all."""
        for pin in reversed(self._settings.pins):
            if pin.point is not None:
                signature = self._signatures(encode(self._space, [pin.point]))
                if not (self.signatures == signature).all(1).any():
                    continue
            return pin.model.architectures()[-1]
        return None

    def _signatures(self, points: Floats) -> Floats:
        return marks(self._space, points)[:, list(self._task.columns)]


def _most_informative(x: Floats, fitness: Floats, count: int, rng: Rng) -> Ints:
    """`count` rows of x (n, f): a third each of the best, of the best one's neighbours, and any."""
    by_fitness = descending(fitness)
    by_distance = np.argsort(((x - x[by_fitness[0]]) ** 2).sum(1), kind="stable")
    wanted = np.r_[by_fitness[: count // 3], by_distance[: count // 3], rng.permutation(len(x))]
    first_mentions = np.sort(np.unique(wanted, return_index=True)[1])
    return np.sort(wanted[first_mentions[:count]])
