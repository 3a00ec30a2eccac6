"""Step 3: cross-validates the candidate models on one cluster, and keeps the winners.

Where an outcome has a global model, that model with this cluster's correction is the one to beat.
Where it has sources, the model that builds on them takes the place of the Gaussian process.

Shapes: n results, f features.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from evohedra_schemas.direction import lower_is_better
from evohedra_schemas.families import AnyFamily, GaussianProcess
from evohedra_schemas.messages import (
    ClusterModel,
    Fitted,
    Hyperparameters,
    Score,
    Trained,
    TrainTask,
    outcome_names,
)
from evohedra_schemas.objectives import Objective
from evohedra_worker.acquisition.utility import Utility
from evohedra_worker.arrays import Floats, Ints, Rng, distinct_rows, pack, unpack
from evohedra_worker.models.base import TrainingSet
from evohedra_worker.models.choice import (
    ScoredModel,
    affordable,
    attempt,
    by_information,
    errors,
    scored,
    split,
    winner,
)
from evohedra_worker.models.fitted import FittedModel, StoredModel
from evohedra_worker.models.global_model.blend import rebuild_blend
from evohedra_worker.models.global_model.correcting import correct, is_far_better
from evohedra_worker.models.gp import prior_state
from evohedra_worker.models.readings import with_readings
from evohedra_worker.models.screening import Screen
from evohedra_worker.models.transfer import Source, TransferModel, on_shared_scale, sources_of
from evohedra_worker.models.warp import to_table
from evohedra_worker.space.layout import space_of
from evohedra_worker.space.points import encode
from evohedra_worker.space.sampling import sample
from evohedra_worker.surrogate.features import Features
from evohedra_worker.surrogate.routing import CentreRouter, marks

SCREENING_GENERATIONS = 20
"""Fewer than when the user asks for a screening, since this one runs in every generation."""
REFERENCE_POINTS = 64
"""Random points that show how far a process spreads over the whole space."""
REFERENCE_REPAIRS = 4

Candidate = ScoredModel[StoredModel]


def train(task: TrainTask, rng: Rng) -> Trained:
    trainer = _Trainer(task, rng)
    fitted: list[Fitted] = []
    squared_errors: list[float] = []
    scores: list[tuple[Score, ...]] = []
    for objective in task.problem.learned:
        best, candidates = trainer.select_model(objective)
        fitted.append(best.fitted_model.packed(objective.name))
        squared_errors.append(best.score.mse)
        ranked = sorted((one.score for one in candidates), key=lambda score: score.error)
        scores.append(tuple(ranked))

    first, which = distinct_rows(trainer.signatures)
    model = ClusterModel(
        fitted=tuple(fitted),
        error=squared_errors[0],
        columns=task.columns,
        signatures=pack(trainer.signatures[first]),
        sizes=pack(np.bincount(which)),
        centre=task.centres[task.index] if task.centres else None,
    )
    return Trained(
        model=model,
        scores=tuple(scores),
        notes=tuple(dict.fromkeys(trainer.notes)),
        hyperparameters=tuple(trainer.hyperparameters),
    )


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
        self._outcomes = {
            name: unpack(task.outcomes[name].values) for name in outcome_names(task.problem)
        }
        outcomes = np.column_stack(list(self._outcomes.values()))
        self._fitness = Utility(task.problem).fitness(outcomes)
        self.signatures = self._signatures(self._points[: task.members])
        self.notes: list[str] = []
        self.hyperparameters: list[Hyperparameters] = []

    def select_model(self, objective: Objective) -> tuple[Candidate, list[Candidate]]:
        """The model to use for one objective, and all that were tried."""
        name = objective.name
        known = np.flatnonzero(~np.isnan(self._outcomes[name]))
        global_model = next((one for one in self._task.global_models if one.outcome == name), None)
        pinned = self._pinned()
        rows = known
        cap = self._settings.max_rows
        if len(known) > cap:
            order = by_information(self._x[known], self._fitness[known], cap, self._rng)
            rows = known[np.sort(order[:cap])]

        candidates = self._candidates(objective, rows, pinned, has_global=global_model is not None)
        best = next((one for one in candidates if one.score.architecture == pinned), None)
        if best is None and candidates:
            best = winner(candidates, self._settings.margin)
        if global_model:
            corrected = correct(
                rebuild_blend(global_model),
                self._x[known],
                self._outcomes[name][known],
                self._fitness[known],
                np.searchsorted(known, rows),
                self._settings,
                self._rng,
            )
            candidates = [corrected, *candidates]
            if best is None or not (pinned or is_far_better(best, corrected)):
                return corrected, candidates
        assert best
        if len(rows) < len(known) and (pinned or not global_model):
            note = f"a model learned from {len(rows)} of its {len(known):,} results (max_rows)"
            self.notes.append(note)
        return best, candidates

    def _candidates(
        self, objective: Objective, rows: Ints, pinned: AnyFamily | None, has_global: bool
    ) -> list[Candidate]:
        """The user's candidates, each trained on these rows alone."""
        settings = self._settings
        sources = sources_of(self._task.sources, objective.name)
        if sources and not len(rows):
            return [self._from_sources_alone(sources)]
        table = self._training_set(objective.name, rows)
        if len(rows):
            table = with_readings(table, self._task.outcomes[objective.name], rows)
        architectures, left_out = affordable(settings.candidates, table, settings.folds)
        self.notes += left_out
        if has_global and not self._task.has_best:
            # An exact process earns its time only where precision counts: near the best result.
            architectures = [one for one in architectures if not isinstance(one, GaussianProcess)]
        if pinned and pinned not in architectures:
            architectures.append(pinned)
        transfers = bool(sources) and (self._task.has_best or not has_global)
        if not (architectures or has_global or transfers):
            architectures = [GaussianProcess()]
            self.notes.append("no candidate fits so few results, so a Gaussian process stands in")

        folds = split(table.x, settings, self._rng)
        tried = [self._attempt(objective, one, table, folds) for one in architectures]
        if not transfers:
            return list(tried)
        processes = [one for one in tried if isinstance(one.score.architecture, GaussianProcess)]
        plain = (
            processes[0] if processes else self._attempt(objective, GaussianProcess(), table, folds)
        )
        others = [one for one in tried if one is not plain or one.score.architecture == pinned]
        return [self._transfer(plain.fitted_model, sources, rows, table, folds), *others]

    def _transfer(
        self, plain: FittedModel, sources: list[Source], rows: Ints, table: TrainingSet, folds: Ints
    ) -> Candidate:
        state, warp = on_shared_scale(plain, table, sources[-1])
        model = TransferModel(state | {"features": self._x[rows]}, plain.inputs, warp, sources)
        model = model.with_hypotheses(self._reference)
        residuals = errors(to_table(model.warp, model.held_out(folds)), table)
        return scored(model, residuals, self._settings)

    def _from_sources_alone(self, sources: list[Source]) -> Candidate:
        """Until there are results, the best guess of their units is those of the last source."""
        table = self._features.training_set(self._points[:0], np.empty(0))
        state = prior_state(table) | {"features": table.x}
        model = TransferModel(state, table.inputs, sources[-1].warp, sources)
        score = Score(architecture=model.architecture, error=0, mse=0)
        return ScoredModel(model.with_hypotheses(self._reference), score, np.empty((0, 0)))

    @cached_property
    def _reference(self) -> Floats:
        drawn = sample(self._space, REFERENCE_POINTS, self._rng, REFERENCE_REPAIRS)
        return self._features.encode(np.vstack([drawn, self._points[:1]]))

    def _attempt(
        self, objective: Objective, architecture: AnyFamily, table: TrainingSet, folds: Ints
    ) -> ScoredModel[FittedModel]:
        """Starts from the last generation's hyperparameters, and notes the new ones."""
        name = objective.name
        for last in self._task.hyperparameters:
            if (last.outcome, last.architecture) == (name, architecture):
                table = replace(table, start=unpack(last.values))
        mirrored = lower_is_better(objective)
        if table.sides is not None and not isinstance(architecture, GaussianProcess):
            table = self._with_likely_values(table, mirrored)
        candidate = attempt(architecture, table, folds, self._settings, self._rng, mirrored)
        values = candidate.fitted_model.model.hyperparameters
        if values is not None:
            found = Hyperparameters(outcome=name, architecture=architecture, values=pack(values))
            self.hyperparameters.append(found)
        return candidate

    def _with_likely_values(self, table: TrainingSet, mirrored: bool) -> TrainingSet:
        """Other families know no bounds, so they get what a Gaussian process expects there."""
        assert table.sides is not None
        no_folds = np.empty((0, len(table.y)), np.int64)
        process = attempt(GaussianProcess(), table, no_folds, self._settings, self._rng, mirrored)
        expected = to_table(
            process.fitted_model.warp, process.fitted_model.model.predict(table.x)[0]
        )
        is_behind = (expected - table.y) * table.sides > 0
        return replace(table, y=np.where(is_behind, expected, table.y))

    def _training_set(self, name: str, rows: Ints) -> TrainingSet:
        space = self._space
        points = self._points[rows]
        values = self._outcomes[name][rows]
        if not len(rows):
            self.notes.append(f"nothing is known of {name} yet")
            # One row says nothing but that everywhere else is unknown.
            points = self._points[:1] if len(self._points) else space.low[None]
            values = np.zeros(1)
        sees_discrete = self._settings.discrete_inputs or space.discrete.all()
        is_seen = ~space.discrete | sees_discrete
        table = self._features.training_set(points, values, is_seen)
        if self._settings.screen is None:
            return table
        variables = Features(space, descriptors=False).training_set(points, values, is_seen)
        screen = Screen(variables, False, self._rng)
        kept = screen.select(self._settings.screen, self._rng, SCREENING_GENERATIONS).columns
        if not kept:
            return table
        self.notes.append(f"screening chose the inputs {', '.join(space.names[j] for j in kept)}")
        return self._features.training_set(points, values, np.isin(np.arange(space.size), kept))

    def _pinned(self) -> AnyFamily | None:
        """The architecture of the latest pin that is for this cluster, or for all."""
        for pin in reversed(self._settings.pins):
            if pin.point is None or self._holds(encode(self._space, [pin.point])):
                return pin.model.architectures()[-1]
        return None

    def _holds(self, point: Floats) -> bool:
        task = self._task
        if task.centres:
            return bool(CentreRouter(self._space, task.centres).route(point)[0] == task.index)
        return bool((self.signatures == self._signatures(point)).all(1).any())

    def _signatures(self, points: Floats) -> Floats:
        return marks(self._space, points)[:, list(self._task.columns)]
