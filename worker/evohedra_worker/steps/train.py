"""Step 3: cross-validates the candidate models on one cluster, and keeps the winners.

Where an outcome has a global model, a Gaussian process with that model as its mean joins them. It
learns from the rows that the global model has predicted unseen, and so knows its true errors.

Shapes: n results, f features.
"""

from dataclasses import replace

import numpy as np

from evohedra_schemas.direction import lower_is_better
from evohedra_schemas.families import AnyFamily, Corrected, GaussianProcess
from evohedra_schemas.messages import TrainTask, Unseen, outcome_names
from evohedra_schemas.objectives import Objective
from evohedra_schemas.trained import MODEL_METHOD, ClusterModel, Hyperparameters, Score, Trained
from evohedra_worker.acquisition.utility import Utility
from evohedra_worker.arrays import Floats, Ints, Rng, distinct_rows, pack, unpack
from evohedra_worker.models.base import TrainingSet
from evohedra_worker.models.choice import (
    ScoredModel,
    affordable,
    attempt,
    by_information,
    criterion,
    fit_to_all,
    is_clearly_better,
    split,
    winner,
)
from evohedra_worker.models.global_model.blend import Blend
from evohedra_worker.models.gp import GaussianProcessModel
from evohedra_worker.models.warp import transform, untransform
from evohedra_worker.results import Results
from evohedra_worker.space.layout import space_of
from evohedra_worker.space.points import encode
from evohedra_worker.steps.training_set import training_set
from evohedra_worker.surrogate.distances import cluster_signatures
from evohedra_worker.surrogate.features import Features
from evohedra_worker.surrogate.posterior import Sources
from evohedra_worker.surrogate.routing import CentreRouter

EXACT_ROWS = 1.5
"""Beside a global model, an exact process learns all results up to this multiple of `max_rows`."""
NEW_ROWS = 2.5
"""The process that corrects a global model learns new results up to this multiple of `max_rows`."""
HELD_OUT_ROWS = 200
"""It also learns this many that the global model held out, which show the size of its errors."""
MAX_VALIDATION_ROWS = 300
"""The held-out predictions that are kept to show."""


def train(task: TrainTask, rng: Rng) -> Trained:
    trainer = _ClusterTrainer(task, rng)
    chosen = {one.name: trainer.select_model(one) for one in task.problem.learned}
    first, which = distinct_rows(trainer.signatures)
    model = ClusterModel(
        fitted=tuple(
            best.fitted_model.packed(name, best.score.architecture)
            for name, (best, _) in chosen.items()
        ),
        error=next((best.score.mse for best, _ in chosen.values()), 0),
        columns=task.columns,
        signatures=pack(trainer.signatures[first]),
        sizes=pack(np.bincount(which)),
        centre=task.centres[task.index] if task.centres else None,
        source_weights={name: pack(one) for name, one in trainer.source_weights.items()},
    )
    return Trained(
        model=model,
        scores=tuple(
            tuple(sorted((one.score for one in tried), key=lambda score: score.error))
            for _, tried in chosen.values()
        ),
        notes=tuple(dict.fromkeys(trainer.notes)),
        hyperparameters=tuple(trainer.hyperparameters),
        method=MODEL_METHOD,
        validation={name: pack(_validation(best)) for name, (best, _) in chosen.items()},
    )


def _validation(scored: ScoredModel) -> Floats:
    pairs = np.array([scored.results, scored.results + scored.residuals[0]])
    return pairs[:, :: pairs.shape[1] // MAX_VALIDATION_ROWS + 1]


def _beats_global(residuals: Floats, of_global: Floats, learns_all: bool) -> bool:
    """A model of all results need only err less. One of some results must be clearly better."""
    if learns_all and np.mean(residuals**2) < np.mean(of_global**2):
        return True
    return is_clearly_better(residuals, of_global)


class _ClusterTrainer:
    """What the models of one cluster have in common, and what else their training finds."""

    def __init__(self, task: TrainTask, rng: Rng) -> None:
        self._task = task
        self._rng = rng
        self._settings = task.problem.search.method.models
        self._space = space_of(task.problem)
        self._features = Features(self._space)
        self._results = Results.unpacked(task.results)
        self._fitness = Utility(task.problem).fitness(self._results.values)
        self.signatures = self._signatures(self._results.points[: task.members])
        self.notes: list[str] = []
        self.hyperparameters: list[Hyperparameters] = []
        self.source_weights: dict[str, Floats] = {}

    def select_model(self, objective: Objective) -> tuple[ScoredModel, list[ScoredModel]]:
        """The model to use for one objective, and all that were tried."""
        task = self._task
        column = outcome_names(task.problem).index(objective.name)
        known = np.flatnonzero(self._results.known[:, column])
        unseen = next(
            (one for one in task.global_models if one.model.outcome == objective.name), None
        )
        pinned = self._pinned()
        most = self._settings.max_rows
        learns_all = bool(unseen) and task.is_alone and len(known) <= EXACT_ROWS * most
        rows = known if learns_all else self._at_most(most, known)
        candidates = self._candidates(objective, rows, pinned, has_global=unseen is not None)
        best = next((one for one in candidates if one.score.architecture == pinned), None)
        if best is None and candidates:
            best = winner(candidates, self._settings.margin)

        if unseen:
            tested = self._rows_to_correct_by(unseen)
            corrected = self._corrected(objective, unseen, tested)
            candidates = [corrected, *candidates]
            if best is None:
                return corrected, candidates
            _, in_rows, in_tested = np.intersect1d(rows, tested, return_indices=True)
            residuals = best.residuals[:, in_rows], corrected.residuals[:, in_tested]
            if not (pinned or _beats_global(*residuals, learns_all)):
                return corrected, candidates
        assert best
        if len(rows) < len(known) and (pinned or not unseen):
            note = f"a model learned from {len(rows)} of its {len(known):,} results (max_rows)"
            self.notes.append(note)
        return best, candidates

    def _rows_to_correct_by(self, unseen: Unseen) -> Ints:
        """The results that are new to the global model, and some of those that it held out."""
        rows, is_new = unpack(unseen.rows), np.isnan(unpack(unseen.predictions))
        new = self._at_most(int(NEW_ROWS * self._settings.max_rows), rows[is_new])
        return np.union1d(new, self._rng.permutation(rows[~is_new])[:HELD_OUT_ROWS])

    def _at_most(self, cap: int, rows: Ints) -> Ints:
        if len(rows) <= cap:
            return rows
        x = self._features.encode(self._results.points[rows])
        return rows[np.sort(by_information(x, self._fitness[rows], cap, self._rng)[:cap])]

    def _candidates(
        self, objective: Objective, rows: Ints, pinned: AnyFamily | None, has_global: bool
    ) -> list[ScoredModel]:
        """The user's candidates, each trained on these rows alone."""
        settings = self._settings
        wanted = settings.candidates
        if has_global and not self._task.has_best:
            # An exact process earns its time only where precision counts: near the best result.
            wanted = [one for one in wanted if not isinstance(one, GaussianProcess)]
        if has_global and not (wanted or pinned):
            return []
        table, notes = training_set(self._task, objective, self._results[rows], self._rng)
        architectures: list[AnyFamily] = []
        if len(rows):
            architectures, left_out = affordable(wanted, table.with_plain_inputs(), settings.folds)
            if pinned and pinned not in architectures:
                architectures.append(pinned)
            notes += left_out
        if not (architectures or has_global):
            architectures = [GaussianProcess()]
            if not any(isinstance(one, GaussianProcess) for one in wanted):
                notes.append("no candidate fits so few results, so a Gaussian process stands in")
        self.notes += notes
        folds = split(table.x, settings, self._rng)
        return [self._attempt(objective, one, table, folds) for one in architectures]

    def _corrected(self, objective: Objective, unseen: Unseen, rows: Ints) -> ScoredModel:
        """The Gaussian process on the global model, for rows that it has held out or never had."""
        blend = Blend(unseen.model)
        results = self._results[rows]
        x = self._features.encode(results.points)
        sources = Sources(self._space, objective.name, self._task.sources)
        of_sources = sources.moments(results.points, x)
        means, stds = blend.moments(np.c_[x, of_sources])
        held_out = unpack(unseen.predictions)[np.searchsorted(unpack(unseen.rows), rows)]
        is_new = np.isnan(held_out)
        # Rows that the global model has learned only keep the new rows' correction local. With no
        # new rows its std is left out, or those rows would count twice.
        moments = np.c_[means, stds * is_new.any()]

        column = outcome_names(self._task.problem).index(objective.name)
        table = self._features.training_set(results.points, results.values[:, column])
        table = table.columns(np.isin(table.inputs, blend.inputs))
        table = table.taught_by(["global"], moments, x.shape[1] + of_sources.shape[1])
        table = replace(
            table, stds=results.stds[:, column], sides=results.sides[:, column], warp=blend.warp
        )
        folds = split(table.x, self._settings, self._rng)
        scored = attempt(GaussianProcess(), table, folds, self._settings, self._rng)
        return self._as_if_unseen(scored, table, means, np.where(is_new, means, held_out))

    def _as_if_unseen(
        self, scored: ScoredModel, table: TrainingSet, means: Floats, held_out: Floats
    ) -> ScoredModel:
        """The model, scored by what the global model predicted before it saw the rows."""
        fitted = scored.fitted_model
        shifts = untransform(fitted.warp, held_out) - untransform(fitted.warp, means)
        is_exact = table.sides == 0
        residuals = scored.residuals + shifts * is_exact
        y = transform(fitted.warp, table.y)
        optimism = np.mean(((held_out - y) ** 2 - (means - y) ** 2) * is_exact).clip(min=0)
        fitted.model.state["noise"] = np.array(np.sqrt(fitted.model.noise**2 + optimism))
        error = criterion(self._settings, residuals, fitted.model.weights, fitted.warp.scale)
        score = Score(architecture=Corrected(), error=error, mse=float(np.mean(residuals**2)))
        return replace(scored, score=score, residuals=residuals)

    def _attempt(
        self, objective: Objective, architecture: AnyFamily, table: TrainingSet, folds: Ints
    ) -> ScoredModel:
        """Starts from the last generation's hyperparameters, and notes the new ones."""
        name = objective.name
        for last in self._task.hyperparameters:
            if (last.outcome, last.architecture) == (name, architecture):
                table = replace(table, start=unpack(last.values))
        mirrored = lower_is_better(objective)
        if not isinstance(architecture, GaussianProcess):
            table = self._as_plain_numbers(table, mirrored)
        candidate = attempt(architecture, table, folds, self._settings, self._rng, mirrored)
        model = candidate.fitted_model.model
        if model.hyperparameters is not None:
            values = pack(model.hyperparameters)
            self.hyperparameters.append(
                Hyperparameters(outcome=name, architecture=architecture, values=values)
            )
        if isinstance(model, GaussianProcessModel) and table.teachers:
            self.source_weights[name] = np.array(model.teacher_weights())
        return candidate

    def _as_plain_numbers(self, table: TrainingSet, mirrored: bool) -> TrainingSet:
        """Other families know no bounds or errors, so such rows get what a process expects."""
        is_inexact = (table.sides != 0) | (table.stds > 0)
        if is_inexact.any():
            process = fit_to_all(GaussianProcess(), table, self._rng, mirrored)
            expected = untransform(process.warp, process.model.predict(table.x)[0])
            is_possible = (expected - table.y) * table.sides >= 0
            table = replace(table, y=np.where(is_inexact & is_possible, expected, table.y))
        return replace(table.with_plain_inputs(), warp=None)

    def _pinned(self) -> AnyFamily | None:
        """The architecture of the latest pin that is for this cluster, or for all."""
        for pin in reversed(self._settings.pins):
            if pin.point is None or self._holds(encode(self._space, [pin.point])):
                return pin.model.architectures()[-1]
        return None

    def _holds(self, point: Floats) -> bool:
        task = self._task
        if task.centres:
            routed = CentreRouter(task.centres).route(point, self._features.encode(point))
            return bool(routed[0] == task.index)
        return bool((self.signatures == self._signatures(point)).all(1).any())

    def _signatures(self, points: Floats) -> Floats:
        return cluster_signatures(self._space, points)[:, list(self._task.columns)]
