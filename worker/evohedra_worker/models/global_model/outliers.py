"""Finds wild results among many, from the errors of a model that has not chased them.

A large error alone is no proof, because a step or a narrow peak gives large errors too. But those
come in groups, so a result is wild only if its nearest neighbours' errors are far smaller.

Shapes: n rows, d inputs. Points are already divided by their length scales.
"""

import numpy as np

from evohedra_worker.arrays import Bools, Floats, squared_distances
from evohedra_worker.models.global_model import inducing
from evohedra_worker.models.global_model.learner import robust_std

OUTLIER_SCORE = 4
"""In robust standard deviations. Normal noise gets this far once in 16,000 results."""
NEIGHBOURS = 12
WITNESSES = 3
"""This many neighbours with a like error vouch for a result. Fewer may be outliers themselves."""
LIKE_ERROR = 1 / 3
MAX_SEARCHED = 20_000
"""Neighbours are looked for among at most this many rows."""
ROUGH_INDUCING = 128
ROUGH_ROWS = 5000
ROUGH_ROUNDS = 6


def isolated(points: Floats, errors: Floats) -> Bools:
    """(n,). Which errors (n,) are large, and unlike those of their neighbours in points (n, d)."""
    sizes = abs(errors)
    is_wild = sizes > OUTLIER_SCORE * robust_std(errors)
    searched = slice(None, None, len(points) // MAX_SEARCHED + 1)
    others = points[searched]
    if len(others) <= NEIGHBOURS:
        return np.zeros(len(points), bool)
    suspects = np.flatnonzero(is_wild)
    for rows in np.array_split(suspects, len(suspects) // 32 + 1):
        nearest = squared_distances(points[rows], others).argpartition(NEIGHBOURS)
        alike = sizes[searched][nearest[:, : NEIGHBOURS + 1]] > LIKE_ERROR * sizes[rows, None]
        is_wild[rows] = alike.sum(1) <= WITNESSES  # The nearest of all is the result itself.
    return is_wild


def rough_errors(points: Floats, y: Floats) -> Floats:
    """(n,), of a small kernel model that is fitted by Huber's loss, in a twentieth of a second."""
    sample = slice(None, None, len(y) // ROUGH_ROWS + 1)
    centres = points[:: len(y) // ROUGH_INDUCING + 1]
    basis = inducing.correlation(points[sample], centres)
    penalty = 0.1 * inducing.own_correlation(centres)
    centred = y - np.median(y)
    errors = centred[sample]
    for _ in range(ROUGH_ROUNDS):
        weighted = basis.T / np.maximum(abs(errors) / (2 * robust_std(errors)), 1)
        weights = np.linalg.solve(weighted @ basis + penalty, weighted @ centred[sample])
        errors = centred[sample] - basis @ weights
    parts = np.array_split(points, len(y) // ROUGH_ROWS + 1)
    fitted = np.concatenate([inducing.correlation(part, centres) @ weights for part in parts])
    return np.asarray(centred - fitted)
