"""Maps between the user's units and a model's own scale, on which its errors are about normal.

    model = bend((value - offset) / scale)

The bend is an inverse hyperbolic sine with a rate for each tail, so that results which span orders
of magnitude can be learned. A Gaussian process learns the rates together with its kernel (Snelson,
Rasmussen and Ghahramani, Warped Gaussian Processes, NIPS 2003). Other families do not bend.
Beyond the span of the results nothing is known of the bend, so the warp goes on in a straight line.

The poor results of an optimisation usually trail further from the rest than the good ones do, and
the priors expect that long tail below. So where low values are the good ones, `scale` is negative
and the model's scale is the mirror image of the user's.
"""

from collections.abc import Callable

import numpy as np

from evohedra_schemas.trained import Warp
from evohedra_worker.arrays import Floats

MIN_RATE = 1e-6
"""A bend of this rate is a straight line for all purposes, and divides by no zero."""
MAX_EXPONENT = 100
"""Keeps the hyperbolic sine of a wild posterior sample from overflowing."""


def straight_warp(
    values: Floats, standardization: Callable[[Floats], tuple[float, float]], mirrored: bool
) -> Warp:
    """One for the values. Mirrored, the model sees exactly what -values would give."""
    sign = -1 if mirrored else 1
    offset, scale = standardization(sign * values)
    return Warp(offset=sign * offset, scale=sign * scale, below=0, above=0)


def rescaled(warp: Warp, divisor: float) -> Warp:
    """The same curve, with the model's scale divided by a number."""
    return Warp(
        offset=warp.offset,
        scale=warp.scale * divisor,
        below=warp.below * divisor,
        above=warp.above * divisor,
        span=warp.span and (warp.span[0] / divisor, warp.span[1] / divisor),
    )


def bend(values: Floats, below: float, above: float) -> Floats:
    """Near 0 nothing changes. Each side turns logarithmic, the sooner the larger its rate."""
    rate = np.where(values < 0, below, above).clip(MIN_RATE)
    bent: Floats = np.arcsinh(rate * values) / rate
    return bent


def unbend(values: Floats, below: float, above: float) -> Floats:
    rate = np.where(values < 0, below, above).clip(MIN_RATE)
    straight: Floats = np.sinh((rate * values).clip(-MAX_EXPONENT, MAX_EXPONENT)) / rate
    return straight


def stretch(values: Floats, below: float, above: float) -> Floats:
    """How much longer a short distance at these values is before the bend than after it."""
    return np.hypot(1, np.where(values < 0, below, above) * values)


def transform(warp: Warp, values: Floats) -> Floats:
    """From the user's units to the model's scale."""
    standardized = (values - warp.offset) / warp.scale
    within = standardized.clip(*warp.span or (-1e300, 1e300))
    beyond = (standardized - within) / stretch(within, warp.below, warp.above)
    return np.asarray(bend(within, warp.below, warp.above) + beyond)


def untransform(warp: Warp, values: Floats) -> Floats:
    """From the model's scale back to the user's units."""
    span = np.array(warp.span or (-1e300, 1e300))
    bent = values.clip(*bend(span, warp.below, warp.above))
    within = unbend(bent, warp.below, warp.above)
    beyond = (values - bent) * stretch(within, warp.below, warp.above)
    return np.asarray(warp.offset + warp.scale * (within + beyond))


def rewarp(old: Warp, new: Warp, values: Floats) -> Floats:
    """From one model's scale to another's."""
    return values if old == new else transform(new, untransform(old, values))


def rewarp_moments(old: Warp, new: Warp, means: Floats, stds: Floats) -> tuple[Floats, Floats]:
    low, middle, high = rewarp(old, new, means + np.outer([-1, 0, 1], stds))
    return middle, (high - low) / 2
