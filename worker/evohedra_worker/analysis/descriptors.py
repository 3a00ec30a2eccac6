"""Whether each set of descriptors helps to explain an outcome.

The Gaussian process is fitted with all sets, and once more without each. The difference in log
posterior density at the most probable hyperparameters stands in for the log Bayes factor.
"""

from dataclasses import replace

import numpy as np

from evohedra_schemas.findings import DescriptorTrust
from evohedra_schemas.messages import DescriptorEvidence, DescriptorsTask
from evohedra_worker.arrays import Bools, Rng, unpack
from evohedra_worker.models.base import TrainingSet
from evohedra_worker.models.gp import GaussianProcessModel
from evohedra_worker.models.hyperprior import default_prior
from evohedra_worker.space.layout import space_of
from evohedra_worker.surrogate.features import Features

MAX_ROWS = 200
"""Enough to tell, and a fit for each set then takes a fraction of a second."""


def weigh_descriptors(task: DescriptorsTask, rng: Rng) -> DescriptorEvidence:
    space = space_of(task.problem)
    features = Features(space)
    values = unpack(task.values)
    rows = rng.permutation(len(values))[:MAX_ROWS]
    offset, scale = GaussianProcessModel.standardization(values[rows])
    table = features.training_set(unpack(task.points)[rows], (values[rows] - offset) / scale)

    with_all = _log_posterior(table, np.ones(features.count, bool))
    return DescriptorEvidence(
        sets=tuple(
            DescriptorTrust(
                variable=encoding.name,
                kind=encoding.descriptors.kind,
                log_bayes_factor=with_all - _log_posterior(table, table.source != source),
            )
            for source, encoding in enumerate(features.described, space.size)
        )
    )


def _log_posterior(table: TrainingSet, kept: Bools) -> float:
    names = ("source", "inputs", "optional", "labels", "descriptors")
    table = replace(table, x=table.x[:, kept], **{one: getattr(table, one)[kept] for one in names})
    return GaussianProcessModel.most_probable(table, default_prior(table))[1]
