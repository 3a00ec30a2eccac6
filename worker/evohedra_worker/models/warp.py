"""Maps between the user's units and a model's own scale, on which its errors are about normal.

    model = bend((value - offset) / scale)

The bend is an inverse hyperbolic sine with a rate for each tail, so that results which span orders
of magnitude can be learned. A Gaussian process learns the rates together with its kernel (Snelson,
Rasmussen and Ghahramani, Warped Gaussian Processes, NIPS 2003). Other families do not bend.

The poor results of an optimisation usually trail further from the rest than the good ones do, and
the priors expect that long tail below. So where low values are the good ones, `scale` is negative
and the model's scale is the mirror image of the user's.
"""

from collections.abc import Callable

import numpy as np

from evohedra_schemas.messages import Warp
from evohedra_worker.arrays import Floats

MIN_RATE = 1e-6
"""A bend of this rate is a straight line for all purposes, and divides by no zero."""
MAX_EXPONENT = 100
"""Keeps the hyperbolic sine of a wild posterior sample from overflowing."""


def offset_and_scale(
    values: Floats, standardization: Callable[[Floats], tuple[float, float]], mirrored: bool
) -> tuple[float, float]:
    """Those of a warp for the values. Mirrored, the model sees exactly what -values would give."""
    if not mirrored:
        return standardization(values)
    offset, scale = standardization(-values)
    return -offset, -scale


def bend(values: Floats, below: float, above: float) -> Floats:
    """Near 0 nothing changes. Each side turns logarithmic, the sooner the larger its rate."""
    rate = np.where(values < 0, below, above).clip(MIN_RATE)
    bent: Floats = np.arcsinh(rate * values) / rate
    return bent


def unbend(values: Floats, below: float, above: float) -> Floats:
    rate = np.where(values < 0, below, above).clip(MIN_RATE)
    straight: Floats = np.sinh((rate * values).clip(-MAX_EXPONENT, MAX_EXPONENT)) / rate
    return straight


def to_model(warp: Warp, values: Floats) -> Floats:
    """From the user's units to the model's scale."""
    return bend((values - warp.offset) / warp.scale, warp.below, warp.above)


def to_table(warp: Warp, values: Floats) -> Floats:
    """From the model's scale back to the units of the user's table."""
    return warp.offset + warp.scale * unbend(values, warp.below, warp.above)
