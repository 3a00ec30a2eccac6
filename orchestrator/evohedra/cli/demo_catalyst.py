"""The demo's catalyst. Its chemistry is invented, and the optimiser sees only the yields."""

import math
import random
from collections.abc import Mapping
from typing import Any

from evohedra_schemas.problem import Problem

YIELD = "Yield (%)"
QUICK_TEST = "quick test"
SUMMARY = "1 to 4 of 12 metals, one of 5 supports, and a temperature"

# Each support: its activity, and the temperature that suits it.
_SUPPORTS = {
    "Al2O3": (0.3, 760),
    "SiO2": (0.0, 720),
    "TiO2": (0.15, 680),
    "ZrO2": (0.5, 800),
    "MgO": (-0.2, 840),
}
_METALS = {
    "Pt": 1.1, "Pd": 0.7, "Ir": 0.6, "Rh": 0.8, "Ru": 0.3, "Au": -0.2,
    "Ag": -0.5, "Ni": 0.2, "Co": 0.1, "Re": 0.0, "Mo": -0.3, "Cu": -0.6,
}  # fmt: skip
_SYNERGIES = {
    ("Pt", "Re"): 2.2,
    ("Ir", "Re"): 1.2,
    ("Pd", "Au"): 1.8,
    ("Ni", "Mo"): 1.5,
    ("Pt", "Rh"): -1.0,
}


def problem(preset: str = "auto", seed: int = 0) -> Problem:
    metals = {"components": list(_METALS), "active": [1, 4], "min_amount": 0.05, "step": 0.01}
    return Problem.model_validate(
        {
            "name": "demo" if preset == "auto" else f"demo-{preset}",
            "objectives": [{"name": YIELD, "goal": "maximize", "range": [0, 100]}],
            "variables": [
                {"name": "support", "type": "categorical", "values": list(_SUPPORTS)},
                {"name": "temperature", "type": "continuous", "bounds": [600, 900], "step": 10},
                {"name": "metals", "type": "mixture", **metals},
            ],
            "derived": [{"name": "noble share", "formula": "Pt + Pd + Ir + Rh + Ru + Au + Ag"}],
            "constraints": [{"type": "linear", "terms": {"Pt": 1, "Ir": 1, "Rh": 1}, "max": 0.6}],
            "search": {
                "batch": 16,
                "budget": 128,
                "seed": seed,
                "preset": preset,
                "genetic": {"inherit": True},
            },
        }
    )


def problem_with_quick_test(seed: int) -> Problem:
    """Its budget pays for one batch in the reactor."""
    fields = problem(seed=seed).model_dump(exclude_unset=True)
    fields["name"] = "quick-test"
    fields["fidelities"] = [{"name": QUICK_TEST, "cost": 0.1}, {"name": "reactor", "cost": 1}]
    fields["search"]["budget"] = fields["search"]["batch"]
    return Problem.model_validate(fields)


def problem_with_pipetting() -> Problem:
    """A sample has 10 umol of metal, from a solution of each."""
    pipetting = {
        "stocks": [{"name": metal, "concentration": "0.1 M"} for metal in _METALS],
        "units": {"metals": "10 umol"},
        "well_volume": "150 uL",
        "min_volume": "2 uL",
        "solvent": "water",
    }
    fields = problem().model_dump(exclude_unset=True)
    return Problem.model_validate(fields | {"name": "robot", "pipetting": pipetting})


def measure_by(fidelity: str | None, point: Mapping[str, Any]) -> float:
    """The quick test reads too low, and flatters hot recipes."""
    if fidelity != QUICK_TEST:
        return measure(point)
    flattery: float = (point["temperature"] - 600) / 50
    return round(0.6 * measure(point) + flattery, 1)


def measure_in_second_reactor(point: Mapping[str, Any]) -> float:
    """It runs 50 degrees hotter than it is set to, and loses a fifth of the product."""
    return round(0.8 * measure({**point, "temperature": point["temperature"] + 50}), 1)


def measure(point: Mapping[str, Any]) -> float:
    activity, best_temperature = _SUPPORTS[point["support"]]
    activity += sum(gain * point[metal] / (point[metal] + 0.15) for metal, gain in _METALS.items())
    activity += sum(gain * math.sqrt(point[a] * point[b]) for (a, b), gain in _SYNERGIES.items())
    activity -= ((point["temperature"] - best_temperature) / 130) ** 2
    # Seeded by the recipe, so that the demo repeats exactly.
    noise = random.Random(repr(sorted(point.items()))).gauss(0, 0.5)
    return round(max(0, 100 / (1 + math.exp(2 - activity)) + noise), 1)
