"""Trains a cluster's correction of the global model, and scores the two together.

The global model has seen most of the cluster's rows. So the held-out errors are multiplied by its
optimism, to stand on equal terms with those of a model that has seen none of them.

Shapes: n rows, f features.
"""

import numpy as np

from evohedra_schemas.families import Corrected
from evohedra_schemas.search import ModelSettings
from evohedra_worker.arrays import Floats, Ints, Rng
from evohedra_worker.models.base import TrainingSet
from evohedra_worker.models.choice import ScoredModel, by_information, scored, split
from evohedra_worker.models.fitted import FittedModel, StoredModel
from evohedra_worker.models.global_model.blend import Blend
from evohedra_worker.models.global_model.correction import INDUCING, Correction
from evohedra_worker.models.global_model.outliers import isolated
from evohedra_worker.models.warp import to_model, to_table

FAR_BETTER = 0.7
"""A model of a few hundred rows replaces the global one if its median error is below this share.

That happens where precise results crowd. With noise it does not, and no result is left out.
"""


def correct(
    blend: Blend,
    x: Floats,
    values: Floats,
    fitness: Floats,
    scored_rows: Ints,
    settings: ModelSettings,
    rng: Rng,
) -> ScoredModel[FittedModel]:
    """Learns from x (n, f) and values (n,). The score is on the rows that its rivals have."""
    y = to_model(blend.warp, values)
    left = y - blend.posterior(x)[0]
    points = x / blend.lengths
    rows = by_information(points, fitness, INDUCING, rng)
    rows = rows[~isolated(points, left)[rows]]
    folds = split(points[rows], settings, rng)
    table = TrainingSet(points[rows], left[rows])
    correction, held_out = Correction.train(Corrected(), table, folds, rng)

    errors = np.tile(-left, (len(folds), 1))
    errors[:, rows] += held_out
    residuals = to_table(blend.warp, y + blend.optimism * errors) - values
    fitted = FittedModel(correction, table.inputs, blend.warp)
    return scored(fitted, residuals[:, scored_rows], settings)


def is_far_better(rival: ScoredModel[StoredModel], corrected: ScoredModel[StoredModel]) -> bool:
    """By the median, since the mean is that of the few results far from where the search is."""
    typical = np.median(abs(rival.residuals))
    return bool(typical < FAR_BETTER * np.median(abs(corrected.residuals)))
