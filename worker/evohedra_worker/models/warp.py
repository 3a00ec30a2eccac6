"""Maps a model's output scale to the table's: a shift, a scale, and a bend for each tail."""

import numpy as np

from evohedra_schemas.messages import Warp
from evohedra_worker.arrays import Floats

STRAIGHT = 1e-6


def bend(values: Floats, below: float, above: float) -> Floats:
    """Near 0 nothing changes. Each side turns logarithmic, the sooner the larger its rate."""
    rate = np.where(values < 0, below, above).clip(STRAIGHT)
    bent: Floats = np.arcsinh(rate * values) / rate
    return bent


def unbend(values: Floats, below: float, above: float) -> Floats:
    rate = np.where(values < 0, below, above).clip(STRAIGHT)
    straight: Floats = np.sinh((rate * values).clip(-100, 100)) / rate
    return straight


def to_model(warp: Warp, values: Floats) -> Floats:
    return bend((values - warp.offset) / warp.scale, warp.below, warp.above)


def to_table(warp: Warp, values: Floats) -> Floats:
    return warp.offset + warp.scale * unbend(values, warp.below, warp.above)
