"""Whether each set of descriptors helps to explain an outcome.

The Gaussian process is fitted with all sets, and once more without each. The difference in log
posterior density at the most probable hyperparameters stands in for the log Bayes factor.
"""

from collections import defaultdict

import numpy as np

from evohedra_schemas.descriptors import DescriptorKind
from evohedra_schemas.findings import DescriptorTrust
from evohedra_schemas.messages import DescriptorEvidence, DescriptorsTask
from evohedra_worker.arrays import Rng, unpack
from evohedra_worker.models import hyperposterior
from evohedra_worker.models.base import TrainingSet
from evohedra_worker.models.gp import GaussianProcessModel, inputs_of
from evohedra_worker.models.hyperprior import default_prior
from evohedra_worker.models.likelihood import Likelihood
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

    # The two sets of a molecule are one to the user.
    numbers = defaultdict[tuple[str, DescriptorKind], list[int]](list)
    for number, encoding in enumerate(features.described, space.size):
        numbers[encoding.name, encoding.descriptors.kind].append(number)
    with_all = _log_posterior(table)
    return DescriptorEvidence(
        sets=tuple(
            DescriptorTrust(
                variable=name,
                kind=kind,
                log_bayes_factor=with_all
                - _log_posterior(table.columns(~np.isin(table.variable, own))),
            )
            for (name, kind), own in numbers.items()
        )
    )


def _log_posterior(table: TrainingSet) -> float:
    inputs = inputs_of(table)
    prior = default_prior(table, inputs)
    likelihood = Likelihood(table.x, table.y, np.zeros(len(table.y)), inputs)
    return hyperposterior.mode(likelihood, prior, prior.start())[1]
