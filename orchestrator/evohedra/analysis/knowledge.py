"""How far the results bear out what was known beforehand: descriptors and sources."""

import numpy as np
from scipy.special import ndtr

from evohedra.engine.predictor import Predictor
from evohedra.runners.base import Runner
from evohedra_schemas.findings import DescriptorTrust, SourceTrust
from evohedra_schemas.messages import DescriptorsTask
from evohedra_worker import Observations, pack

MIN_RESULTS = 8
"""Fewer cannot speak for or against descriptors."""
CLEAR_WEIGHT = 0.25
"""A kind of source whose weights sum to less than this counts as unrelated."""


def descriptor_trust(
    observations: Observations, runner: Runner, outcome: str
) -> tuple[DescriptorTrust, ...]:
    values = observations.values(outcome)
    known = ~np.isnan(values)
    if not observations.space.descriptors or known.sum() < MIN_RESULTS:
        return ()
    task = DescriptorsTask(
        problem=observations.problem,
        generation=0,
        points=pack(observations.results.points[known]),
        values=pack(values[known]),
    )
    return runner.run([task])[0].sets


def source_trust(predictor: Predictor, outcome: str) -> tuple[SourceTrust, ...]:
    """Empty unless a Gaussian process has weighed the sources against results of the campaign."""
    observations = predictor.observations
    posterior = predictor.surrogate.posteriors[observations.names.index(outcome)]
    if posterior.source_weights is None or outcome not in observations.measured:
        return ()
    names = posterior.sources.names
    kinds = [name.kind for name in names]
    counts = {one.source: (~np.isnan(one.values(outcome))).sum() for one in observations.sources}
    means, stds = posterior.source_weights / max(abs(posterior.source_weights[0]).sum(), 1)
    clear = CLEAR_WEIGHT / np.array([kinds.count(kind) for kind in kinds])
    return tuple(
        SourceTrust(
            kind=name.kind,
            name=name.name,
            results=int(counts[name]),
            weight=mean,
            chance_of_agreement=ndtr((mean - least) / std),
            chance_of_opposition=ndtr((-mean - least) / std),
        )
        for name, mean, std, least in zip(names, means, stds, clear, strict=True)
    )
