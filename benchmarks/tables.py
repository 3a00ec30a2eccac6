"""Experiments until one of the best rows of a measured table is found, for every table in a folder.

Each table is a list of allowed points, searched in batches of 5 until a row of its best 1 % is
found. One table says little, so the figure is the geometric mean over all of them.
"""

from functools import partial
from pathlib import Path

import common

import numpy as np

import informed
import ledger
import protocol
import suite

BATCH = 5
BUDGET = 100
NOT_EXPERIMENTS = {"ele1", "sonar"}
MINIMISED = {"overpotential"}


def names(data):
    return sorted({path.name.split(".")[0] for path in Path(data).glob("*.csv")} - NOT_EXPERIMENTS)


def as_numbers(cells):
    """The cells themselves unless all are numbers."""
    try:
        return [float(cell) for cell in cells]
    except ValueError:
        return cells


def variable(data, table, name, cells):
    distinct = list(dict.fromkeys(cells))
    if isinstance(cells[0], str):
        described = informed.descriptors(data, table, name, distinct, "true", None)
        return {"name": name, "type": "categorical", "values": distinct, "descriptors": described}
    return {"name": name, "type": "continuous", "bounds": [min(cells), max(cells)]}


def case(name, data, seed):
    """The seed shuffles the rows, and so the order of the labels."""
    rows = informed.records(data, name)
    rows = [rows[row] for row in np.random.default_rng([50, seed]).permutation(len(rows))]
    *factors, objective = (column for column in rows[0] if column != "cheap")
    columns = {factor: as_numbers([row[factor] for row in rows]) for factor in factors}
    columns = {factor: cells for factor, cells in columns.items() if len(set(cells)) > 1}
    recipes = list(zip(*columns.values(), strict=True))
    sign = -1 if objective in MINIMISED else 1
    values = sign * np.array([float(row[objective]) for row in rows])

    def key(recipe):
        return tuple(cell if isinstance(cell, str) else f"{cell:.9g}" for cell in recipe)

    known = dict(zip(map(key, recipes), values, strict=True))
    return suite.Case(
        variables=[variable(data, name, factor, cells) for factor, cells in columns.items()],
        truth=lambda points: np.array([known[key(p[one] for one in columns)] for p in points]),
        batch=BATCH,
        budget=BUDGET,
        target=np.sort(values)[-int(np.clip(round(len(values) / 100), 2, 10))],
        allowed_points=[dict(zip(columns, recipe, strict=True)) for recipe in recipes],
    )


def measure(data, name, seed):
    return protocol.run(protocol.Evohedra, case(name, data, seed), seed)


def main():
    given = common.options(__doc__, data=None, runs=20, first_seed=0)
    seeds = range(given.first_seed, given.first_seed + given.runs)
    found = {
        name: protocol.summary(
            ledger.runs(f"table.{name}", seeds, partial(measure, given.data, name), 36_000)
        )
        for name in names(given.data)
    }
    rows = [
        [name, f"{one['mean']:.0f} ± {one['error']:.0f}", f"{one['seconds']:.2f}"]
        for name, one in found.items()
    ]
    means = np.array([(one["mean"], one["seconds"] or np.nan) for one in found.values()])
    experiments, seconds = np.exp(np.nanmean(np.log(means), 0))
    rows.append(["geometric mean", f"{experiments:.1f}", f"{seconds:.2f}"])
    common.table(["table", "experiments", "seconds a batch"], rows)


if __name__ == "__main__":
    main()
