"""How often the 95 % intervals that were stored in advance hold the results that came later.

The runs are those of compare.py, so the evaluations to the target are its figures too.
"""

from functools import partial

import common

import numpy as np

import ledger
import protocol
import suite
from evohedra.cli import demo_catalyst
from evohedra_schemas.records import Generation, Individual
from evohedra_worker.arrays import unpack


def demo(data, seed):
    """It has no target, and so runs for its whole budget."""
    problem = demo_catalyst.problem(seed=seed).model_dump(mode="json")
    problem["objectives"][0]["name"] = "y"

    class Demo(suite.Case):
        def problem(self, seed):
            return problem

    def truth(points):
        return np.array([demo_catalyst.measure(point) for point in points])

    search = problem["search"]
    return Demo(problem["variables"], truth, search["batch"], search["budget"], np.inf)


CASES = suite.PUBLISHED | suite.FAMILIES | {"demo": demo}


def scored_predictions(repository):
    """A row for each: the result, the stored interval's ends, and the model's own."""
    individuals = sorted(repository.unchanging(Individual).values(), key=lambda one: one.id)
    results = {result.individual: result.values["y"] for result in repository.results()}
    rows = []
    for generation in repository.find(Generation):
        if generation.batch and generation.batch.forecasts:
            batch = [one for one in individuals if one.generation == generation.generation]
            own_ends = unpack(generation.batch.forecasts)[2:, :, 0].T.tolist()
            for one, ends in zip(batch, own_ends, strict=True):
                rows.append(
                    [results[one.id], one.predicted["y"].low, one.predicted["y"].high, *ends]
                )
    return rows


def measure(given, name, seed):
    case = CASES[name](given.data, seed)
    optimiser = protocol.Evohedra(case, seed)
    run = protocol.run(
        lambda case, seed: optimiser, case, seed, whole_budget=bool(given.whole_budget)
    )
    repository = optimiser.campaign.repository
    spread = np.std([result.values["y"] for result in repository.results()])
    return run | {"predictions": (np.array(scored_predictions(repository)) / spread).tolist()}


def figures(runs):
    """Widths are medians, in standard deviations of a run's results."""
    rows = np.array([row for run in runs for row in run["predictions"]])
    result, *ends = rows.T
    cells = [f"{len(rows):,}"]
    for low, high in (ends[:2], ends[2:]):
        held = (low <= result) & (result <= high)
        cells += [f"{100 * held.mean():.1f} %", f"{np.median(high - low):.2f}"]
    return cells


def main():
    given = common.options(__doc__, CASES, data=None, runs=20, first_seed=0, whole_budget=0)
    seeds = range(given.first_seed, given.first_seed + given.runs)
    label = "intervals-whole" if given.whole_budget else "intervals"
    rows, pooled = [], []
    for name in given.parts:
        runs = ledger.runs(f"{name}.{label}", seeds, partial(measure, given, name), 36_000)
        found = protocol.summary(runs)
        evaluations = f"{found['mean']:.0f} ± {found['error']:.0f} ({found['misses']}/{len(runs)})"
        rows.append([name, *figures(runs), "" if name == "demo" else evaluations])
        pooled += runs
    header = ["problem", "results", "held", "width", "the model's own: held", "width"]
    common.table([*header, "evaluations"], [*rows, ["pooled", *figures(pooled), ""]])


if __name__ == "__main__":
    main()
