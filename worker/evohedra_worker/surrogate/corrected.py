"""The global model of one outcome together with the clusters' corrections of it.

Their errors are taken to be independent. The global model's are shared by all clusters, so a
posterior sample is joint across them.

Shapes: m points, f features.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from evohedra_worker.arrays import Floats, Ints, Rng
from evohedra_worker.models.base import Model
from evohedra_worker.models.fitted import WarpedModel
from evohedra_worker.models.global_model.blend import Blend


class CorrectedModel(WarpedModel):
    """It serves one set of points: `clusters` (m,) says whose correction each of them gets."""

    def __init__(self, blend: Blend, corrections: Mapping[int, Model[Any]], clusters: Ints) -> None:
        self.warp = blend.warp
        self._blend = blend
        self._parts = [(one, np.flatnonzero(clusters == key)) for key, one in corrections.items()]

    def latent(self, x: Floats) -> tuple[Floats, Floats]:
        mean, deviations = self._blend.posterior(x)
        std = np.linalg.norm(deviations, axis=1)
        for correction, rows in self._parts:
            shift, own_std = correction.predict(x[rows] / self._blend.lengths)
            mean[rows] += shift
            std[rows] = np.hypot(std[rows], own_std)
        return mean, std

    def draw(self, x: Floats, count: int, rng: Rng) -> Floats:
        mean, deviations = self._blend.posterior(x)
        samples = mean + rng.normal(size=(count, deviations.shape[1])) @ deviations.T
        for correction, rows in self._parts:
            samples[:, rows] += correction.draw(x[rows] / self._blend.lengths, count, rng)
        return samples

    def noise(self, x: Floats) -> Floats:
        noise = np.empty(len(x))
        for correction, rows in self._parts:
            noise[rows] = correction.noise * self._blend.optimism
        return noise
