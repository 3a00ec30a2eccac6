"""The problems that search quality is measured on. Every objective is maximised."""

import csv
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas

from catalysts import Catalyst


@dataclass(frozen=True)
class Case:
    variables: list[dict]
    truth: Callable[[list[dict]], np.ndarray]
    batch: int
    budget: int
    target: float
    disturb: Callable[[np.ndarray, np.random.Generator], np.ndarray] = lambda values, rng: values
    earlier: Sequence[list[dict]] = ()
    """The rows of each earlier campaign."""
    cheap: Callable[[list[dict]], np.ndarray] | None = None
    cheap_cost: float = 0
    formulas: Sequence[str] = ()
    """Each must be at most 0."""
    allowed_points: list[dict] | None = None

    def problem(self, seed, **search):
        fidelities = [{"name": "cheap", "cost": self.cheap_cost}, {"name": "exact", "cost": 1}]
        return {
            "fidelities": fidelities if self.cheap else [],
            "name": "benchmark",
            "objectives": [{"name": "y", "goal": "maximize"}],
            "variables": self.variables,
            "allowed_points": self.allowed_points,
            "constraints": [{"type": "formula", "formula": one, "max": 0} for one in self.formulas],
            "search": {"batch": self.batch, "budget": self.budget, "seed": seed, **search},
        }

    def excess(self, points):
        """The value of each formula at each point, by pandas and not by the product."""
        frame = pandas.DataFrame(points)
        return np.array([frame.eval(one) for one in self.formulas]).reshape(-1, len(points)).T


def matrix(points, names):
    return np.array([[point[name] for name in names] for point in points], float)


def mixture(components, **rules):
    return {"name": "mix", "type": "mixture", "components": list(components), **rules}


def box(size, low, high, function, kind="continuous"):
    names = [f"x{i + 1}" for i in range(size)]
    variables = [{"name": name, "type": kind, "bounds": [low, high]} for name in names]
    return variables, lambda points: function(matrix(points, names))


def gaussian(deviation):
    return lambda values, rng: values + deviation * rng.normal(size=len(values))


def valero(batch, budget=600):
    """Valero et al.'s five fractions: ripples around one narrow peak of 547.72."""
    names = ["x1", "x2", "x3", "x4", "x5"]

    def truth(points):
        x = matrix(points, names)

        def wave(columns, centre):
            radius = 100 * np.linalg.norm(x[:, columns] - centre, axis=1)
            return 100 - radius + 50 * np.sin(radius) / np.sqrt(radius**2 + 0.001)

        peaks = (0.6, (0.35, 0.35)), (0.75, (0.1, 0.1)), (1, (0.35, 0.1))
        dome = 30 - 25 * np.sqrt(1 + ((x[:, 2:] - (0.3, 0.15, 0.1)) ** 2).sum(1))
        return sum(h * wave([0, 1], at) for h, at in peaks) + 0.4 * wave([1, 2], (0.1, 0.3)) * dome

    return Case([mixture(names)], truth, batch, budget, 520)


def catalyst(instance, metals=11, supports=15, batch=48, budget=384, target=90):
    made = Catalyst(instance, metals, supports)
    variables = [
        {"name": "support", "type": "categorical", "values": made.supports},
        mixture(made.metals, active=[1, 6], min_amount=0.02),
    ]

    def truth(points):
        support = np.array([made.supports.index(point["support"]) for point in points])
        return made.score(support, matrix(points, made.metals))

    return Case(variables, truth, batch, budget, target, gaussian(2))


@functools.cache
def table(data, name):
    if data is None:
        raise SystemExit(f"{name}.csv is needed: give its folder with --data.")
    with Path(data, f"{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def has_table(data, name):
    return Path(data, f"{name}.csv").exists()


def oer(data, plate):
    """Measured overpotentials in mV, negated.

    A recipe that was not measured counts as the worst.
    """
    header, *rows = table(data, f"oer_plate_{plate}")
    cells = np.array(rows, float)
    known = dict(zip(map(tuple, np.rint(10 * cells[:, :-1])), -1000 * cells[:, -1], strict=True))
    ranked = sorted(known.values())

    def truth(points):
        return np.array(
            [known.get(tuple(t), ranked[0]) for t in np.rint(10 * matrix(points, header[:-1]))]
        )

    variables = [mixture(header[:-1], active=[1, 4], min_amount=0.1, step=0.1)]
    return Case(variables, truth, 12, 96, ranked[-10])


def arylation(data):
    """Measured yields of a full grid of reaction conditions, all taken as categories."""
    header, *rows = table(data, "direct_arylation")
    known = {tuple(row[:-1]): float(row[-1]) for row in rows}
    variables = [
        {"name": name, "type": "categorical", "values": sorted(set(column))}
        for name, column in zip(header[:-1], zip(*known, strict=True), strict=True)
    ]

    def truth(points):
        return np.array([known[tuple(point[name] for name in header[:-1])] for point in points])

    return Case(variables, truth, 5, 60, sorted(known.values())[-10])


def relabelled(case, seed):
    """With its labels in a random order, so that no optimiser gains from where the best stands."""
    rng = np.random.default_rng([47, seed])
    meaning = {
        v["name"]: {f"v{i:02}": str(label) for i, label in enumerate(rng.permutation(v["values"]))}
        for v in case.variables
    }
    return replace(
        case,
        variables=[
            variable | {"values": list(meaning[variable["name"]])} for variable in case.variables
        ],
        truth=lambda points: case.truth(
            [{name: meaning[name][label] for name, label in point.items()} for point in points]
        ),
    )


def hartmann(x):
    """Hartmann's six-dimensional function, whose maximum is 3.322."""
    sharpness = [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
    centres = [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
    return np.exp(-(sharpness * (x[:, None] - 1e-4 * np.array(centres)) ** 2).sum(2)) @ [
        1,
        1.2,
        3,
        3.2,
    ]


def ackley(x):
    cone = 20 * np.exp(-0.2 * np.sqrt((x**2).mean(1)))
    return cone + np.exp(np.cos(2 * np.pi * x).mean(1)) - 20 - np.e


def hill(seed, size):
    """One tilted hill of height 100 somewhere in the unit box, with unequal widths."""
    rng = np.random.default_rng([31, seed])
    top = rng.uniform(0.15, 0.85, size)
    axes = np.linalg.qr(rng.normal(size=(size, size)))[0] * np.geomspace(0.8, 3, size)
    return lambda x: 100 / (1 + (((x - top) @ axes) ** 2).sum(1))


def wild(values, rng):
    """One result in twenty is far off, in either direction."""
    errors = rng.choice([-1, 1], len(values)) * rng.uniform(200, 1000, len(values))
    return values + rng.normal(size=len(values)) + errors * (rng.random(len(values)) < 0.05)


def rosenbrock(x):
    return -(100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(1)


def one_at_a_time(seed):
    variables, height = box(3, 0, 1, hill(seed, 3))
    factors = dict(
        zip("abcd", np.random.default_rng([37, seed]).permutation([1, 0.85, 0.7, 0.5]), strict=True)
    )
    variables.append({"name": "solvent", "type": "categorical", "values": list(factors)})
    return Case(
        variables,
        lambda points: height(points) * [factors[p["solvent"]] for p in points],
        1,
        50,
        95,
    )


# Each takes the folder of the measured tables and the run's seed.
PUBLISHED = {
    "valero-100": lambda data, seed: valero(100),
    "valero-20": lambda data, seed: valero(20),
    "catalyst": lambda data, seed: catalyst(seed),
    "oer-3496": lambda data, seed: oer(data, 3496),
    "oer-3851": lambda data, seed: oer(data, 3851),
    "arylation": lambda data, seed: relabelled(arylation(data), seed),
}
FAMILIES = {
    "hartmann-6": lambda data, seed: Case(*box(6, 0, 1, hartmann), 8, 120, 3.0),
    "ackley-10": lambda data, seed: Case(*box(10, -5, 10, ackley), 10, 200, -4),
    "integers": lambda data, seed: Case(
        *box(8, 0, 20, lambda x: hill(seed, 8)(x / 20), "integer"), 8, 160, 90
    ),
    "heavy-noise": lambda data, seed: Case(*box(5, 0, 1, hill(seed, 5)), 8, 160, 90, gaussian(15)),
    "outliers": lambda data, seed: Case(*box(5, 0, 1, hill(seed, 5)), 8, 160, 93, wild),
    "magnitudes": lambda data, seed: Case(*box(4, -5, 10, rosenbrock), 8, 160, -30),
    "batch-of-1": lambda data, seed: one_at_a_time(seed),
    "mixture-40": lambda data, seed: catalyst(seed, 40, 1, 48, 480, 80),
}
CASES = PUBLISHED | FAMILIES
