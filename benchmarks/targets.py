"""Whether a campaign ends at its target when it should, and only then, with and without noise.

`--way run` drives it with an evaluator, and `--way plates` with `ask` and `tell`.
"""

import math
import tempfile
from functools import partial
from pathlib import Path

import common

import numpy as np

import ledger
import suite
from evohedra import Campaign, Problem

TOP, NOISE, BATCH, BUDGET = 75, 5, 8, 48


def hill(size, seed):
    height = suite.hill(seed, size)
    return suite.box(size, 0, 1, lambda x: TOP / 100 * height(x))


def bowl(size, seed):
    top = np.random.default_rng([5, seed]).uniform(0.2, 0.8, size)
    return suite.box(size, 0, 1, lambda x: TOP - 200 / size * ((x - top) ** 2).sum(1))


def blend(seed):
    top, names = np.random.default_rng([53, seed]).dirichlet(np.full(4, 3)), list("abcd")

    def truth(points):
        return TOP * np.exp(-4 * ((suite.matrix(points, names) - top) ** 2).sum(1))

    return [suite.mixture(names)], truth


SHAPES = {
    "hill, 2 variables": partial(hill, 2),
    "hill, 5 variables": partial(hill, 5),
    "bowl, 3 variables": partial(bowl, 3),
    "mixture of 4": blend,
}


def one_run(case, way, seed):
    """How many evaluations were made, and the first that was on target truly and as measured."""
    rng, truths, values, ends = np.random.default_rng([7, seed]), [], [], []

    def measure(point):
        truths.append(case.truth([point])[0])
        values.append(case.disturb(np.array(truths[-1:]), rng)[0])
        return values[-1]

    problem = Problem.model_validate(case.problem(seed, target=case.target))
    with (
        tempfile.TemporaryDirectory() as folder,
        Campaign.create(problem, Path(folder, "run.db")) as campaign,
    ):
        if way == "run":
            campaign.run(measure)
        while jobs := campaign.ask():
            campaign.tell({job.id: measure(job.point) for job in jobs})
            ends.append(len(values))
        status = campaign.status()

    def first(series):
        """On plates, the rest of its batch is paid for too."""
        count = next((n for n, value in enumerate(series, 1) if value >= case.target), None)
        return count and next((end for end in ends if end >= count), count)

    return {
        "reached": status.reason == "target",
        "evaluations": len(values),
        "first true": first(truths),
        "first measured": first(values),
    }


def runs(given, label, make):
    seeds = range(given.first_seed, given.first_seed + given.runs)
    name = f"targets.{given.way}.{label}"
    return ledger.runs(name, seeds, lambda seed: one_run(make(seed), given.way, seed), 36_000)


def shaped(given, shape, target, noise):
    def make(seed):
        return suite.Case(*SHAPES[shape](seed), BATCH, BUDGET, target, suite.gaussian(noise))

    return runs(given, f"{shape}.{target}.{noise}", make)


def extra(found, since):
    """The mean number of evaluations after the first that was on target."""
    counts = [run["evaluations"] - run[since] for run in found if run[since]]
    return f"{np.mean(counts):.1f}" if counts else math.nan


def unreachable(given):
    rows = []
    for shape in SHAPES:
        found = shaped(given, shape, TOP + NOISE, NOISE)
        lucky = sum(bool(run["first measured"]) for run in found)
        rows.append([shape, len(found), lucky, sum(run["reached"] for run in found)])
    common.table(["shape", "runs", "with a measurement on target", "reached"], rows)


def reachable(given):
    rows = []
    for shape in SHAPES:
        noisy, exact = (shaped(given, shape, TOP - NOISE, noise) for noise in (NOISE, 0))
        rows.append(
            [
                shape,
                extra(exact, "first true"),
                f"{sum(run['reached'] for run in noisy)} of {len(noisy)}",
                extra(noisy, "first true"),
                extra(noisy, "first measured"),
            ]
        )
    after = "with noise, after the first"
    header = ["shape", "extra without noise", "reached", f"{after} true", f"{after} measured"]
    common.table(header, rows)


def rough(given):
    rows = []
    for name in ["valero-20", *(["oer-3496", "arylation"] if given.data else [])]:
        found = runs(given, name, partial(suite.CASES[name], given.data))
        hits = [run for run in found if run["first true"]]
        reached = f"{sum(run['reached'] for run in hits)} of {len(hits)}"
        rows.append([name, reached, extra(found, "first true")])
    common.table(["problem", "recognised", "extra evaluations"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (unreachable, reachable, rough)}
    given = common.options(__doc__, parts, runs=20, first_seed=0, data=None, way="run")
    for name in given.parts:
        parts[name](given)
