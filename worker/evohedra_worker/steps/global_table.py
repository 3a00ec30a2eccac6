"""The results that one outcome's global model learns from, and how its learners become one.

Shapes: n results.
"""

import hashlib
from collections.abc import Mapping

import numpy as np

from evohedra_schemas.families import GaussianProcess
from evohedra_schemas.messages import (
    GlobalModel,
    Learned,
    LearnerName,
    Prepared,
    TrainedGlobal,
)
from evohedra_worker.arrays import Floats, Ints, pack, unpack
from evohedra_worker.models.global_model.blend import Blend, stack
from evohedra_worker.models.warp import to_model
from evohedra_worker.space.points import keys
from evohedra_worker.steps.observations import MIN_TRAINING_ROWS, Observations
from evohedra_worker.surrogate.features import Features

GROWTH = 1.15
"""A global model is trained again once the results have grown by this factor.

Until then the clusters' corrections learn the new ones. So a campaign stores few global models.
"""
MAX_CELLS = 11_500_000
"""The most results times features, which keeps a task's message within its 64 MiB."""


class GlobalTable:
    def __init__(self, observations: Observations, outcome: str) -> None:
        self.outcome = outcome
        self._features = Features(observations.space)
        rows = observations.training_rows()
        rows = rows[~np.isnan(observations.values(outcome)[rows])]
        self._points = observations.points[rows]
        self._values = observations.values(outcome)[rows]
        point_keys = keys(observations.space, self._points)
        self.distinct_points = len(np.unique(point_keys))
        # A number for each result, which changes with its point, its value or the problem.
        meaning = observations.problem.model_dump_json(exclude={"search"}).encode()
        salt = np.frombuffer(hashlib.sha256(meaning).digest(), np.uint64)[0]
        self._fingerprints = point_keys ^ self._values.view(np.uint64) ^ salt

        sent = min(len(rows), MAX_CELLS // self._features.count)
        self._sent: Ints = np.linspace(0, len(rows) - 1, sent).round().astype(int)

    def __len__(self) -> int:
        return len(self._values)

    @property
    def points(self) -> Floats:
        """Those that the learners are sent: all, or past `MAX_CELLS` an even sample."""
        return self._points[self._sent]

    @property
    def values(self) -> Floats:
        return self._values[self._sent]

    def can_keep(self, trained: TrainedGlobal) -> bool:
        """Whether every result that it learned from still stands, and few have come since."""
        if trained.model.outcome != self.outcome or trained.fingerprints is None:
            return False
        learned = unpack(trained.fingerprints)
        has_grown = len(self) > GROWTH * len(learned)
        return not has_grown and bool(np.isin(learned, self._fingerprints).all())

    def blend(self, prepared: Prepared, learners: Mapping[LearnerName, Learned]) -> TrainedGlobal:
        rows = unpack(prepared.rows)[unpack(prepared.held_out)]
        y = to_model(prepared.warp, self.values[rows])
        held_out = {name: unpack(one.held_out) for name, one in learners.items()}
        weights = stack(held_out, y)
        # The sparse process gives the uncertainty and the length scales, whatever its weight.
        kept = [name for name in learners if name in weights or name == "sparse-gp"]
        model = GlobalModel(
            outcome=self.outcome,
            warp=prepared.warp,
            states={name: learners[name].state for name in kept},
            weights=weights,
        )

        unseen = sum(weight * held_out[name] for name, weight in weights.items())
        seen, _ = Blend(model).posterior(self._features.encode(self.points[rows]))
        optimism = abs(unseen - y).mean() / max(abs(seen - y).mean(), 1e-12)
        model = model.model_copy(update={"optimism": max(float(optimism), 1)})
        return TrainedGlobal(model=model, fingerprints=pack(self._fingerprints))


def global_tables(observations: Observations) -> list[GlobalTable]:
    """One for each outcome that gets a global model.

    Those take over from an exact Gaussian process once the results pass its `max_rows`. They see
    every variable, so settings that choose a model's inputs rule them out. So do fidelities, since
    they cannot say what a cheaper job would reveal.
    """
    settings = observations.problem.search.method.models
    has_process = any(isinstance(one, GaussianProcess) for one in settings.candidates)
    if not has_process or settings.screen is not None or not settings.discrete_inputs:
        return []
    if observations.problem.fidelities:
        return []
    known = ~np.isnan(observations.outcomes[observations.training_rows()])
    if known.sum(0).max() <= settings.max_rows:
        return []
    tables = [GlobalTable(observations, one.name) for one in observations.problem.learned]
    return [table for table in tables if table.distinct_points > MIN_TRAINING_ROWS]
