"""How far the results bear out what was known beforehand: descriptors and sources."""

import numpy as np

from evohedra.analysis.predictor import Predictor
from evohedra.runners.base import Runner
from evohedra_schemas.findings import DescriptorTrust, SourceTrust
from evohedra_schemas.messages import DescriptorsTask
from evohedra_worker import Observations, pack

MIN_RESULTS = 8
"""Fewer cannot speak for or against descriptors."""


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
        points=pack(observations.points[known]),
        values=pack(values[known]),
    )
    return runner.run([task])[0].sets


def source_trust(predictor: Predictor, outcome: str) -> tuple[SourceTrust, ...]:
    """Empty where the model in use does not build on sources."""
    model = predictor.surrogate.transfer_model(outcome)
    if model is None:
        return ()
    observations = predictor.observations
    column = observations.names.index(outcome)
    counts = {one.name: (~np.isnan(one.outcomes[:, column])).sum() for one in observations.sources}
    return tuple(
        SourceTrust(
            kind=source.name.kind,
            name=source.name.name,
            results=int(counts[source.name]),
            weight=weight,
            chance_of_agreement=agreement,
            chance_of_opposition=opposition,
        )
        for source, weight, agreement, opposition in zip(model.sources, *model.trust(), strict=True)
    )
