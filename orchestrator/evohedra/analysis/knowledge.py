"""How far the results bear out what was known beforehand: descriptors and sources."""

import numpy as np
from scipy.special import ndtr

from evohedra.engine.predictor import Predictor
from evohedra.runners.base import Runner
from evohedra_schemas.findings import DescriptorTrust, SourceTrust
from evohedra_schemas.messages import DescriptorsTask
from evohedra_worker import Floats, Observations, pack, rank_correlation

MIN_RESULTS = 8
"""Fewer cannot speak for or against descriptors."""
CLEAR_WEIGHT = 0.25
"""A kind of source whose weights sum to less than this counts as unrelated."""
MAX_CORRELATED = 1000
"""The latest results that an earlier campaign is held against."""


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
    chances = ndtr((np.array([means, -means]) - clear) / stds)
    if kinds.count("campaign") > 1:
        # Campaigns that agree share their weight, so it says little of any one of them.
        is_campaign = np.array(kinds) == "campaign"
        chances[:, is_campaign] = _chances_of_correlation(predictor, outcome)[:, is_campaign]
    return tuple(
        SourceTrust(
            kind=name.kind,
            name=name.name,
            results=int(counts[name]),
            weight=mean,
            chance_of_agreement=agreement,
            chance_of_opposition=opposition,
        )
        for name, mean, agreement, opposition in zip(names, means, *chances, strict=True)
    )


def _chances_of_correlation(predictor: Predictor, outcome: str) -> Floats:
    """(2, sources): that each one clearly goes with the results, and against them.

    They follow from Fisher's transformation of the rank correlation.
    """
    observations, surrogate = predictor.observations, predictor.surrogate
    column = observations.names.index(outcome)
    results = observations.results[observations.results.known[:, column]][-MAX_CORRELATED:]
    x = surrogate.features.encode(results.points)
    predicted = surrogate.posteriors[column].sources.moments(results.points, x)[:, ::2]
    values = results.values[:, column] * surrogate.warps[column].scale
    z = np.arctanh(np.clip([rank_correlation(values, one) for one in predicted.T], -0.999, 0.999))
    precision = np.sqrt(max(len(results) - 3, 0))
    return np.asarray(ndtr((np.array([z, -z]) - np.arctanh(CLEAR_WEIGHT)) * precision))
