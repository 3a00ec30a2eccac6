"""The bounds, step and scale of a number, from the values that it has had."""

import math
from typing import Any

import numpy as np

from evohedra_schemas.base import without_round_off
from evohedra_worker import Floats

MAX_STEPS = 1000
"""Values that need a finer step than this were measured rather than set."""
USUAL_STEPS = 100
MAX_LOG_STEPS = 1e8
MIN_LOG_RATIO = 50
MAX_LOG_MEDIAN = 0.15
"""On a log scale, half of the different values lie in this lowest share of the range."""


def numeric_variable(values: Floats) -> tuple[dict[str, Any], str]:
    """Its keys in a problem file, and what they were guessed from."""
    levels = np.unique(values)
    low, high = without_round_off(levels[0]), without_round_off(levels[-1])
    seen = f"{len(levels):,} different numbers from {low:g} to {high:g}"
    if len(levels) <= 2:
        reason = "only these values occur. Make it continuous if those between can be set too"
        return {
            "type": "discrete",
            "values": [without_round_off(level) for level in levels],
        }, reason
    keys: dict[str, Any]
    if 0 < low * MIN_LOG_RATIO <= high and np.median(levels) - low < MAX_LOG_MEDIAN * (high - low):
        keys = {"type": "continuous" if np.any(levels % 1) else "integer", "bounds": [low, high]}
        if keys["type"] == "continuous" and (step := round_step(10 * low)) * MAX_LOG_STEPS > high:
            keys |= {"bounds": _outward(low, high, step), "step": step}
        return keys | {"log": True}, f"{seen}, spread by ratios"
    if common := common_step(levels - levels[0], high - low):
        if common == 1 and not low % 1:
            return {"type": "integer", "bounds": [low, high]}, f"{seen}, all whole"
        keys = {"type": "continuous", "bounds": [low, high], "step": common}
        return keys, f"{seen}, all in steps of {common:g}"
    step = round_step(high - low)
    keys = {"type": "continuous", "bounds": _outward(low, high, step), "step": step}
    return keys, f"{seen}. They have no common step, so {step:g} is a guess at what can be set"


def _outward(low: float, high: float, step: float) -> list[float]:
    return [
        without_round_off(math.floor(low / step + 1e-9) * step),
        without_round_off(math.ceil(high / step - 1e-9) * step),
    ]


def common_step(values: Floats, width: float) -> float | None:
    """The largest decimal number of which all are multiples, unless it is very fine."""
    unit = 10.0 ** math.floor(math.log10(width / MAX_STEPS) - 2)
    multiples = values / unit
    if abs(multiples - multiples.round()).max() > 1e-2 or abs(multiples).max() > 1e15:
        return None
    step = without_round_off(float(np.gcd.reduce(multiples.round().astype(np.int64))) * unit)
    return step if step * MAX_STEPS >= width else None


def round_step(width: float) -> float:
    return without_round_off(10.0 ** math.floor(math.log10(width / USUAL_STEPS)))
