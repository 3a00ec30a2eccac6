"""How often the 95 % intervals that were stored in advance hold the results that came later.

The runs are those of compare.py, so the evaluations to the target are its figures too. Each run is
followed by another campaign, which imports some random results and then makes one batch.
"""

from functools import partial

import common

import numpy as np
import pandas

import ledger
import protocol
import suite
from evohedra.cli import demo_catalyst
from evohedra_schemas.records import Individual
from evohedra_worker.space.layout import space_of
from evohedra_worker.space.points import decode
from evohedra_worker.space.sampling import sample

IMPORTED = (24, 60, 150)
"""The numbers of imported results, which the seeds take in turn."""
MISS_PENALTY = 2 / 0.05
"""That of the interval score (Gneiting and Raftery, JASA 102, 2007), for 95 %."""


def demo(data, seed):
    """It has no target, and so runs for its whole budget."""
    problem = demo_catalyst.problem(seed=seed).model_dump(mode="json")
    problem["objectives"][0]["name"] = "y"

    class Demo(suite.Case):
        def problem(self, seed, **search):
            return problem | {"search": problem["search"] | search}

    def truth(points):
        return np.array([demo_catalyst.measure(point) for point in points])

    search = problem["search"]
    return Demo(problem["variables"], truth, search["batch"], search["budget"], np.inf)


CASES = suite.PUBLISHED | suite.FAMILIES | {"demo": demo}


def scored_predictions(campaign):
    """A row for each: the result and its interval's ends, in standard deviations of all results."""
    individuals = campaign.repository.unchanging(Individual)
    results = campaign.repository.results()
    spread = np.std([result.values["y"] for result in results])
    return [
        [result.values["y"] / spread, predicted.low / spread, predicted.high / spread]
        for result in results
        if not result.imported and (predicted := individuals[result.individual].predicted.get("y"))
    ]


def searching(given, name, seed):
    case = CASES[name](given.data, seed)
    optimiser = protocol.Evohedra(case, seed)
    run = protocol.run(lambda case, seed: optimiser, case, seed)
    return run | {"predictions": scored_predictions(optimiser.campaign)}


def after_import(given, name, seed):
    case = CASES[name](given.data, seed)
    optimiser = protocol.Evohedra(case, seed, budget=None)
    rng = np.random.default_rng([8, seed])
    space = space_of(optimiser.campaign.problem)
    points = decode(space, sample(space, IMPORTED[seed % len(IMPORTED)], rng))
    values = case.disturb(case.truth(points), rng)
    optimiser.campaign.import_results(pandas.DataFrame(points).assign(y=values))
    points = optimiser.ask(case.batch)
    optimiser.tell(points, case.disturb(case.truth(points), rng))
    return {"predictions": scored_predictions(optimiser.campaign)}


def held_and_score(runs):
    """The number of results, the share that their intervals held, and the mean interval score."""
    result, low, high = np.array([row for run in runs for row in run["predictions"]]).T
    miss = np.maximum(low - result, result - high).clip(min=0)
    return len(result), np.mean(miss == 0), np.mean(high - low + MISS_PENALTY * miss)


def cells(count, held, score):
    return [f"{count:,.0f}", f"{100 * held:.1f} %", f"{score:.2f}"]


def pooled(figures):
    """The share is that of all results. The score is the geometric mean over the problems."""
    counts, held, scores = np.transpose(figures)
    return counts.sum(), np.average(held, weights=counts), np.exp(np.log(scores).mean())


def main():
    given = common.options(__doc__, CASES, data=None, runs=20, first_seed=0)
    seeds = range(given.first_seed, given.first_seed + given.runs)
    rows, during, after = [], [], []
    for name in given.parts:
        searches, imports = (
            ledger.runs(f"{name}.{way.__name__}", seeds, partial(way, given, name), 36_000)
            for way in (searching, after_import)
        )
        during.append(held_and_score(searches))
        after.append(held_and_score(imports))
        found = protocol.summary(searches)
        needed = f"{found['mean']:.0f} ± {found['error']:.0f} ({found['misses']}/{found['runs']})"
        rows.append([name, *cells(*during[-1]), *cells(*after[-1]), needed * (name != "demo")])
    rows.append(["pooled", *cells(*pooled(during)), *cells(*pooled(after)), ""])
    each = ["held", "score"]
    common.table(["problem", "results", *each, "after an import", *each, "evaluations"], rows)


if __name__ == "__main__":
    main()
