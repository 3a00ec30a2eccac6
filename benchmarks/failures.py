"""Evaluations that crash, time out or cannot be made: in a region of the space, or at random."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import common

import numpy as np

import ledger
import suite
from evohedra import Campaign, Outcome, Problem

BATCH, BUDGET = 8, 64
FAILING_SHARE = 0.3
RANDOM_RATE = 0.15
CRASH, UNMAKEABLE = {"error": "crashed"}, {"unmakeable": True}
SOLVENTS = ["water", "ethanol", "toluene"]
TIMEOUT = 0.3
NO_CAP = 36_000


@dataclass(frozen=True)
class Shape:
    """A space of `size` columns, of which the 30 % with the greatest `depth` fail."""

    size: int
    depth: Callable[[np.ndarray, np.ndarray], np.ndarray]
    """Takes rows and a random direction."""
    kind: str = "box"

    @property
    def names(self):
        return [f"x{column + 1}" for column in range(self.size)]

    def variables(self):
        if self.kind == "mixture":
            return [suite.mixture(self.names)]
        variables = suite.box(self.size, 0, 1, None)[0]
        if self.kind == "label":
            variables[0] = {"name": "x1", "type": "categorical", "values": SOLVENTS}
        return variables

    def rows(self, points):
        if self.kind == "label":
            points = [point | {"x1": SOLVENTS.index(point["x1"]) / 2} for point in points]
        return suite.matrix(points, self.names)

    def nearest_allowed(self, rows):
        rows = rows.clip(1e-12, 1)
        if self.kind == "label":
            rows[:, 0] = np.floor(2.999 * rows[:, 0]) / 2
        return rows / rows.sum(1, keepdims=True) if self.kind == "mixture" else rows

    def sample(self, count, rng):
        if self.kind == "mixture":
            return rng.dirichlet(np.ones(self.size), count)
        return self.nearest_allowed(rng.random((count, self.size)))


SHAPES = {
    "axis-2": Shape(2, lambda x, direction: x[:, 0]),
    "tilted-4": Shape(4, lambda x, direction: x @ direction),
    "ball-3": Shape(3, lambda x, direction: -((x - 0.5 - 0.1 * direction) ** 2).sum(1)),
    "corner-6": Shape(6, lambda x, direction: x[:, :2].min(1)),
    "label-4": Shape(4, lambda x, direction: x[:, 0], "label"),
    "mixture-5": Shape(5, lambda x, direction: x[:, :2].sum(1), "mixture"),
}


def on_the_edge(shape, seed):
    """A case whose hill has its top deep in the failing region, and which points fail.

    The median of the working points scores 0, and the best of them, which is on the edge, 100.
    """
    rng = np.random.default_rng([53, seed])
    direction = rng.normal(size=shape.size)
    sample = shape.sample(20_000, rng)
    depths = shape.depth(sample, direction)
    edge, deep = np.quantile(depths, [1 - FAILING_SHARE, 1 - FAILING_SHARE / 2])
    top = rng.choice(sample[depths >= deep])
    axes = np.linalg.qr(rng.normal(size=(shape.size,) * 2))[0] * np.geomspace(0.8, 2, shape.size)

    def height(rows):
        return 1 / (1 + (((rows - top) @ axes) ** 2).sum(1))

    working = sample[depths < edge]
    median = np.median(height(working))
    for step in np.geomspace(0.1, 1e-4, 30):
        best = working[height(working).argmax()]
        near = shape.nearest_allowed(best + step * rng.normal(size=(1000, shape.size)))
        working = np.vstack([best, near[shape.depth(near, direction) < edge]])
    highest = height(working).max()

    def score(points):
        return 100 * (height(shape.rows(points)) - median) / (highest - median)

    case = suite.Case(shape.variables(), score, BATCH, BUDGET, np.inf)
    return case, lambda points: shape.depth(shape.rows(points), direction) >= edge


def search(case, fails, failure, seed, **settings):
    """Runs a campaign until its budget is spent or a batch reaches the case's target."""
    problem = Problem.model_validate(case.problem(seed, **settings))
    failed, values = 0, []
    with (
        tempfile.TemporaryDirectory() as folder,
        Campaign.create(problem, Path(folder, "run.db")) as campaign,
    ):
        while max(values, default=-np.inf) < case.target and (jobs := campaign.ask()):
            points = [job.point for job in jobs]
            outcomes = [
                Outcome(id=job.id, **failure if fail else {"values": {"y": value}})
                for job, fail, value in zip(jobs, fails(points), case.truth(points), strict=True)
            ]
            campaign.tell(outcomes)
            failed += sum(not outcome.values for outcome in outcomes)
            values += [outcome.values["y"] for outcome in outcomes if outcome.values]
    return {
        "failed": failed,
        "share": 100 * failed / (failed + len(values)),
        "successes": len(values),
        "best": max(values),
    }


def in_region(shape, failure, seed, **settings):
    return search(*on_the_edge(shape, seed), failure, seed, **settings)


def regions(given):
    """The seeds are dealt out to the shapes in turn."""
    rows = {name: [name] for name in [*SHAPES, "all"]}
    for way, failure in (("crash", CRASH), ("unmakeable", UNMAKEABLE)):
        runs = {"all": []}
        for first, (name, shape) in enumerate(SHAPES.items()):
            seeds = range(first, given.region_runs, len(SHAPES))
            runs[name] = measured(f"{name}.{way}", seeds, partial(in_region, shape, failure))
            runs["all"] += runs[name]
        for name, row in rows.items():
            row += [common.mean_of(runs[name], "share", 1), common.mean_of(runs[name], "best", 1)]
    common.table(["region", "% crashed", "best", "% unmakeable", "best"], rows.values())


def timing_out(seed):
    """Through `Campaign.run`, with a function that hangs in the failing region."""
    case, fails = on_the_edge(SHAPES["axis-2"], seed)

    def simulate(point):
        if fails([point])[0]:
            time.sleep(2 * TIMEOUT)
        return float(case.truth([point])[0])

    with (
        tempfile.TemporaryDirectory() as folder,
        Campaign.create(Problem.model_validate(case.problem(seed)), Path(folder, "run.db")) as run,
    ):
        status = run.run(simulate, timeout=TIMEOUT)
    return {
        "share": 100 * status.failed / (status.failed + status.evaluated),
        "best": status.best.values["y"],
    }


def timeouts(given):
    runs = measured("timeouts", range(given.timeout_runs), timing_out)
    row = ["axis-2", common.mean_of(runs, "share", 1), common.mean_of(runs, "best", 1)]
    common.table(["region", "% timed out", "best"], [row])


def grid(seed):
    """A hill on 216 points, where only the very best one reaches the target."""
    height = suite.hill(seed, 3)
    highest = height(np.indices((6, 6, 6)).reshape(3, -1).T / 5).max()
    space = suite.box(3, 0, 5, lambda x: height(x / 5), "integer")
    return suite.Case(*space, BATCH, 96, highest - 1e-9)


TARGETS = {
    "hill-4": lambda seed: suite.Case(*suite.box(4, 0, 1, suite.hill(seed, 4)), BATCH, 160, 98),
    "grid-3": grid,
}


def at_random(make_case, rate, seed, **settings):
    rng = np.random.default_rng([59, seed])
    return search(
        make_case(seed), lambda points: rng.random(len(points)) < rate, CRASH, seed, **settings
    )


def random(given):
    rows = []
    for name, make_case in TARGETS.items():
        rows.append([name])
        for rate in (0, RANDOM_RATE):
            runs = measured(
                f"{name}.{rate}", range(given.random_runs), partial(at_random, make_case, rate)
            )
            rows[-1].append(common.mean_of(runs, "successes", 1))
    common.table(["successes to the target", "none fail", "15 % fail at random"], rows)


def beside_a_hill(seed, **settings):
    """A hill in four dimensions. A random half-space holding a third of the box cannot be made."""
    rng = np.random.default_rng([41, seed])
    normal = rng.normal(size=4)
    edge = np.quantile(rng.random((20_000, 4)) @ normal, 2 / 3)
    case = suite.Case(*suite.box(4, 0, 1, suite.hill(seed, 4)), BATCH, 96, np.inf)

    def fails(points):
        return suite.matrix(points, ["x1", "x2", "x3", "x4"]) @ normal > edge

    return search(case, fails, UNMAKEABLE, seed, **settings)


def unmakeable(given):
    runs = measured("beside-a-hill", range(given.unmakeable_runs), beside_a_hill)
    row = [common.mean_of(runs, "failed", 1), common.mean_of(runs, "best", 2)]
    common.table(["unmakeable jobs of 96", "best value"], [row])


def measured(label, seeds, measure):
    return ledger.runs(f"failures.{label}", seeds, measure, NO_CAP)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (regions, timeouts, random, unmakeable)}
    given = common.options(
        __doc__, parts, region_runs=24, random_runs=20, timeout_runs=3, unmakeable_runs=30
    )
    for name in given.parts:
        parts[name](given)
