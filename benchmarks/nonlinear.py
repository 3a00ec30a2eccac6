"""Four textbook problems with nonlinear constraints: evaluations to the target, and violations.

Optuna is told each constraint's value with the result, and BoFire gets the formulas. A point that
breaks one costs an evaluation, and cannot reach the target. Finished runs are kept in results/.
"""

import importlib.util
from dataclasses import replace

import common

import numpy as np

import ledger
import protocol
import suite
from compare import OPTIMISERS, cell

SHOWN = ("evohedra", "optuna-tpe", "optuna-gp", "bofire")


def minimised(bounds, cost, formulas, target):
    names = [f"x{number}" for number in range(1, len(bounds) + 1)]
    variables = [
        {"name": name, "type": "continuous", "bounds": ends}
        for name, ends in zip(names, bounds, strict=True)
    ]

    def truth(points):
        return -cost(*suite.matrix(points, names).T)

    return suite.Case(variables, truth, 4, 80, -target, formulas=formulas)


def branin(x1, x2):
    valley = x2 - 5.1 * (x1 / (2 * np.pi)) ** 2 + 5 * x1 / np.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x1) + 10


def vessel(shell, head, radius, length):
    walls = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
    return walls + 3.1661 * shell**2 * length + 19.84 * shell**2 * radius


def hartmann(seed):
    case = suite.CASES["hartmann-6"](None, seed)
    ball = " + ".join(f"{variable['name']} ** 2" for variable in case.variables)
    return replace(case, formulas=[f"{ball} - 1"], batch=4, budget=80)


CASES = {
    # The least costs are 0.398, 5,885 and 0.01267.
    "branin": lambda seed: minimised(
        [(-5, 10), (0, 15)], branin, ["((x1 - 2.5) ** 2 + (x2 - 7.5) ** 2) / 50 - 1"], 0.45
    ),
    "hartmann": hartmann,
    "vessel": lambda seed: minimised(
        [(0.0625, 6.1875), (0.0625, 6.1875), (10, 200), (10, 200)],
        vessel,
        [
            "0.0193 * x3 - x1",
            "0.00954 * x3 - x2",
            "1 - 3.14159265 * x3 ** 2 * (x4 + 4 / 3 * x3) / 1296000",
        ],
        6500,
    ),
    "spring": lambda seed: minimised(
        [(0.05, 2), (0.25, 1.3), (2, 15)],
        lambda wire, coil, turns: (turns + 2) * coil * wire**2,
        [
            "1 - x2 ** 3 * x3 / (71785 * x1 ** 4)",
            "(4 * x2 ** 2 - x1 * x2) / (12566 * x1 ** 3 * (x2 - x1)) + 1 / (5108 * x1 ** 2) - 1",
            "1 - 140.45 * x1 / (x2 ** 2 * x3)",
            "(x1 + x2) / 1.5 - 1",
        ],
        0.014,
    ),
}


def measure(given, name, optimiser):
    package, make, _ = OPTIMISERS[optimiser]
    is_wanted = optimiser in given.optimisers.split(",") and importlib.util.find_spec(package)
    cap = 36_000 if optimiser == "evohedra" else given.cap
    return ledger.runs(
        f"nonlinear-{name}.{optimiser}",
        range(given.first_seed, given.first_seed + given.runs),
        lambda seed: protocol.run(make, CASES[name](seed), seed),
        cap if is_wanted else 0,
    )


def violations(runs):
    broken = sum(run["violations"] for run in runs)
    return f"{broken} of {sum(4 * len(run['curve']) for run in runs)}" if runs else ""


def seconds(runs):
    return f"{protocol.summary(runs)['seconds']:.2f}" if runs else ""


def main():
    given = common.options(
        __doc__, CASES, runs=20, first_seed=0, cap=6000.0, optimisers=",".join(SHOWN)
    )
    runs = {name: [measure(given, name, one) for one in SHOWN] for name in given.parts}
    for describe in (cell, violations, seconds):
        rows = [[name, *map(describe, found)] for name, found in runs.items()]
        common.table(["problem", *SHOWN], rows)


if __name__ == "__main__":
    main()
