"""The results that one outcome's global model learns from, and how its learners become one.

Shapes: n results.
"""

import hashlib
import math
from collections.abc import Mapping, Sequence

import numpy as np

from evohedra_schemas.families import GaussianProcess
from evohedra_schemas.messages import Learned, Prepared
from evohedra_schemas.trained import GlobalModel, LearnerName, TrainedGlobal
from evohedra_worker.arrays import Bools, Floats, pack, unpack
from evohedra_worker.generation.observations import Observations
from evohedra_worker.models.base import differ
from evohedra_worker.models.global_model.blend import stack
from evohedra_worker.models.warp import rewarp
from evohedra_worker.results import Results
from evohedra_worker.space.keys import splitmix64
from evohedra_worker.surrogate.features import Features

MIN_TRAINING_ROWS = 30
"""A global model needs more recipes than this. A cluster with fewer borrows from the others."""
GROWTH = 0.15
MAX_NEW_RESULTS = 1000
"""A global model is trained again once the results have grown by this share, or by so many.

Until then the clusters' models learn the new ones. So a campaign stores few global models.
"""
MIN_BATCHES_AHEAD = 4
"""A model is trained a batch ahead only if it lasts this many batches, since it loses one."""
MAX_CELLS = 11_500_000
"""The most results times features in one part, which keeps a task's message within its 64 MiB."""


class GlobalTable:
    def __init__(self, observations: Observations, outcome: str, sources_digest: str) -> None:
        self.outcome = outcome
        self._observations = observations
        self._settings = observations.problem.search.method.models
        rows = observations.training_rows()
        self._rows = rows[~np.isnan(observations.values(outcome)[rows])]
        column = observations.names.index(outcome)
        results = observations.results
        values, stds, sides = (
            one[self._rows, column] for one in (results.values, results.stds, results.sides)
        )
        point_keys = observations.keys[self._rows]
        has_enough = len(np.unique(point_keys)) > MIN_TRAINING_ROWS
        self.is_worth_learning = has_enough and differ(values, sides)

        # A number for each result, which changes with all that a model makes of it.
        meaning = observations.problem.model_dump_json(exclude={"search"})
        meaning += f"{self._settings.screen} {self._settings.discrete_inputs} {sources_digest}"
        salt = np.frombuffer(hashlib.sha256(meaning.encode()).digest(), np.uint64)[0]
        self._fingerprints = point_keys ^ salt
        for part in (values, stds, sides):
            self._fingerprints = splitmix64(self._fingerprints ^ part.view(np.uint64))

        most = MAX_CELLS // (Features(observations.space).count + 6 * len(observations.names))
        count = math.ceil(len(values) / most)
        self._parts = [np.arange(first, len(values), count) for first in range(count)]

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def parts(self) -> list[Results]:
        """All the results, dealt evenly into as few parts as can be sent."""
        return [self._observations.results[self._rows[part]] for part in self._parts]

    def can_keep(self, trained: TrainedGlobal) -> bool:
        """Whether every result that it learned from still stands, and few have come since."""
        if trained.model.outcome != self.outcome or trained.fingerprints is None:
            return False
        learned = unpack(trained.fingerprints)
        has_grown = len(self) - len(learned) > _room(trained)
        return not has_grown and bool(np.isin(learned, self._fingerprints).all())

    def blend(
        self, learned: Sequence[tuple[Prepared, Mapping[LearnerName, Learned]]]
    ) -> TrainedGlobal:
        """From what the tasks of each part answered."""
        models = []
        predictions = np.full(len(self), np.nan)
        for part, (prepared, learners) in zip(self._parts, learned, strict=True):
            model, held_out = self._stacked(prepared, learners)
            models.append(model)
            rows = part[unpack(prepared.rows)[unpack(prepared.held_out)]]
            predictions[rows] = rewarp(model.warp, models[0].warp, held_out)
        return TrainedGlobal(
            model=models[0].model_copy(update={"others": tuple(models[1:])}),
            fingerprints=pack(self._fingerprints),
            held_out=pack(predictions),
        )

    def _stacked(
        self, prepared: Prepared, learners: Mapping[LearnerName, Learned]
    ) -> tuple[GlobalModel, Floats]:
        """The model of one part, and its predictions of the rows that were held out."""
        places = unpack(prepared.held_out)
        y = unpack(prepared.values)[places]
        roots = np.sqrt(unpack(prepared.precisions)[places])
        held_out = {name: unpack(one.held_out) for name, one in learners.items()}
        weights = stack({name: (one - y) * roots for name, one in held_out.items()})
        # The sparse process gives the uncertainty and the length scales, whatever its weight.
        kept = [name for name in learners if name in weights or name == "sparse-gp"]
        model = GlobalModel(
            outcome=self.outcome,
            warp=prepared.warp,
            states={name: learners[name].state for name in kept},
            weights=weights,
            inputs=prepared.inputs,
        )
        return model, np.sum([weight * held_out[name] for name, weight in weights.items()], 0)

    def unseen(self, trained: TrainedGlobal) -> tuple[Bools, Floats]:
        """For all of the campaign's results (n,): which can test the model, and its predictions.

        Those are the results that were held out, and the new ones, whose prediction is NaN.
        """
        assert trained.fingerprints and trained.held_out
        learned, first = np.unique(unpack(trained.fingerprints), return_index=True)
        places = np.searchsorted(learned, self._fingerprints).clip(max=len(learned) - 1)
        is_new = learned[places] != self._fingerprints
        predictions = np.full(len(self._observations.results), np.nan)
        predictions[self._rows] = np.where(is_new, np.nan, unpack(trained.held_out)[first][places])
        is_unseen = ~np.isnan(predictions)
        is_unseen[self._rows[is_new]] = True
        return is_unseen, predictions


def outgrown_soon(
    observations: Observations, models: Sequence[TrainedGlobal], coming: int
) -> list[str]:
    """The outcomes whose global models cannot be kept once so many more results have come."""
    rows = observations.training_rows()
    outcomes = []
    for trained in models:
        count = np.count_nonzero(~np.isnan(observations.values(trained.model.outcome)[rows]))
        room = _room(trained)
        if MIN_BATCHES_AHEAD * coming <= room < count + coming - _learned(trained):
            outcomes.append(trained.model.outcome)
    return outcomes


def _room(trained: TrainedGlobal) -> float:
    """For how many new results it is kept."""
    return min(GROWTH * _learned(trained), MAX_NEW_RESULTS)


def _learned(trained: TrainedGlobal) -> int:
    return trained.fingerprints.shape[0] if trained.fingerprints else 0


def global_tables(observations: Observations, sources_digest: str) -> list[GlobalTable]:
    """One for each outcome that gets a global model.

    Those join an exact Gaussian process once the results of any outcome pass its `max_rows`.
    """
    settings = observations.problem.search.method.models
    has_process = any(isinstance(one, GaussianProcess) for one in settings.candidates)
    known = observations.results.known[observations.training_rows()]
    if not has_process or known.sum(0).max() <= settings.max_rows:
        return []
    tables = [GlobalTable(observations, name, sources_digest) for name in observations.measured]
    return [table for table in tables if table.is_worth_learning]
