"""The chance that an evaluation succeeds, and how much risk the search takes with it.

Random crashes are left out of that chance, because no choice of point avoids them.
"""

import numpy as np

from evohedra_schemas.trained import EdgeModel, SuccessModel
from evohedra_worker.arrays import Bools, Floats, Rng, unpack
from evohedra_worker.models.classifier import Classifier
from evohedra_worker.space.layout import Space
from evohedra_worker.surrogate.features import Features

FAILING_SHARES = (0.03, 0.15)
"""Caution grows between these shares of the evaluations so far that fell in a failing region.

So one mishap does not stop the search from exploring, and an optimum on the edge, which draws
every suggestion toward failure, does not cost more than about one evaluation in six.
"""
SAFE_CHANCES = (0.9, 0.98)
"""The least chance of success of most suggestions, at the least and at the greatest caution."""
PROBE_CHANCES = (0.4, 0.65)
"""The same for the suggestions that probe the edge."""
PROBE_SHARE = 0.25
"""The share of the suggestions that may probe the edge."""


class SuccessPredictor:
    """With no model, nothing has failed, and every chance is 1."""

    def __init__(self, space: Space, model: SuccessModel | None) -> None:
        self._features = Features(space, descriptors=False)
        self._classifiers: list[tuple[float, EdgeModel, Classifier]] = []
        failing_share = model.failing_share if model else 0
        self.safe_chance = float(np.interp(failing_share, FAILING_SHARES, SAFE_CHANCES))
        self.probe_chance = float(np.interp(failing_share, FAILING_SHARES, PROBE_CHANCES))
        if model is None:
            return
        self.safe_chance = min(self.safe_chance, model.attainable_chance)
        self.probe_chance = min(self.probe_chance, model.attainable_chance)
        x = self._features.encode(unpack(model.points))
        for weight, edge in zip(model.weights, model.edges, strict=True):
            classifier = Classifier(
                _inputs(edge, x), edge.length, unpack(edge.precisions), unpack(edge.coefficients)
            )
            self._classifiers.append((weight, edge, classifier))

    def chance(self, points: Floats) -> Floats:
        """For each row of points, the probability that it lies where evaluations work."""
        risk = np.zeros(len(points))
        if self._classifiers:
            x = self._features.encode(points)
            for weight, edge, classifier in self._classifiers:
                risk += weight * (1 - classifier.chance(_inputs(edge, x)))
        return 1 - risk

    def accepts(self, points: Floats, rng: Rng) -> Bools:
        """Whether each point is worth its risk, where there are no others to compare it with."""
        if not self._classifiers:
            return np.ones(len(points), bool)
        least = np.where(rng.random(len(points)) < PROBE_SHARE, self.probe_chance, self.safe_chance)
        return self.chance(points) >= least


def safe_enough(chance: Floats, least: float, count: int) -> Bools:
    """Which chances reach `least`. If fewer than `count` do, the `count` highest."""
    return chance >= float(np.sort(chance)[-count:].min(initial=least))


def _inputs(edge: EdgeModel, x: Floats) -> Floats:
    """A classifier's standardised inputs, from all the features x."""
    return np.asarray((x[:, list(edge.inputs)] - unpack(edge.centres)) / unpack(edge.scales))
