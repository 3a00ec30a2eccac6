"""The error of prediction on both sides of `max_rows`, where the global model begins.

The functions are those of growth.py, which the seeds take in turn. Each error is the root mean
square against the true function, in its standard deviations, and the mean over seeds is geometric.
"""

import tempfile
from functools import partial
from pathlib import Path

import common

import numpy as np
import pandas

import growth
import ledger
from evohedra import Campaign, Problem
from evohedra.runners.local import LocalRunner

KNOWLEDGE = ("nothing else", "errors", "bounds", "source", "fidelities")
TEST_POINTS = 500
OTHER_ROWS = 300
"""Those of the earlier campaign, or of the cheaper fidelity."""


def own_table(function, knowledge, rows, spread, rng):
    """Of the known errors, every second is ten times the others. The lowest third is a bound."""
    truth = function.value(rows)
    errors = spread * np.resize([1, 0.1] if knowledge == "errors" else growth.NOISE, len(rows))
    table = pandas.DataFrame(function.points(rows))
    table["y"] = truth + errors * rng.normal(size=len(rows))
    if knowledge == "errors":
        table["y sd"] = errors
    if knowledge == "bounds":
        least = np.quantile(truth[:400], 1 / 3)
        table["y"] = [f"<{least}" if value < least else value for value in table["y"]]
    return table


def error(knowledge, count, seed):
    function = list(growth.FUNCTIONS.values())[seed % len(growth.FUNCTIONS)](seed)
    rows, tests, others = np.split(
        function.sample(5000 + TEST_POINTS + OTHER_ROWS, np.random.default_rng([seed, 1])),
        [5000, 5000 + TEST_POINTS],
    )
    spread = function.value(tests).std()
    noise = np.random.default_rng([seed, 2])
    table = own_table(function, knowledge, rows, spread, noise)[:count]
    similar = 0.8 * function.value(others) + spread * noise.normal(1, 0.1, OTHER_ROWS)
    other_table = pandas.DataFrame(function.points(others)).assign(y=similar)
    fidelities = [{"name": "coarse", "cost": 0.1}, {"name": "fine", "cost": 1}]
    problem = {
        "name": "threshold",
        "objectives": [{"name": "y", "goal": "maximize"}],
        "variables": function.variables,
        "fidelities": fidelities * (knowledge == "fidelities"),
        "search": {"seed": seed},
    }
    runner = LocalRunner(heavy_seconds=np.inf)
    with (
        tempfile.TemporaryDirectory() as folder,
        Campaign.create(Problem.model_validate(problem), Path(folder, "s.db"), runner) as campaign,
    ):
        campaign.import_results(table)
        if knowledge == "source":
            campaign.import_results(other_table, source="last year")
        if knowledge == "fidelities":
            campaign.import_results(other_table.assign(fidelity="coarse"))
        predicted = [one.predicted["y"].mean for one in campaign.predict(function.points(tests))]
    return {"error": np.sqrt(np.mean((predicted - function.value(tests)) ** 2)) / spread}


def main():
    given = common.options(__doc__, KNOWLEDGE, runs=20, first_seed=0, results="400,401,1000")
    seeds = range(given.first_seed, given.first_seed + given.runs)
    counts = [int(count) for count in given.results.split(",")]
    rows = []
    for knowledge in given.parts:
        rows.append([knowledge])
        for count in counts:
            measure = partial(error, knowledge, count)
            runs = ledger.runs(f"threshold.{knowledge}.{count}", seeds, measure, 36_000)
            rows[-1].append(f"{np.exp(np.mean([np.log(run['error']) for run in runs])):.3f}")
    common.table(["told beside the results", *counts], rows)


if __name__ == "__main__":
    main()
