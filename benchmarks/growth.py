"""What more results buy: smaller errors and better batches, and what they cost in time.

It uses only the public API, so it also runs on an earlier release.
"""

import contextlib
import csv
import functools
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import common

import numpy as np
from scipy.optimize import differential_evolution

import suite
from catalysts import Catalyst
from evohedra import Campaign, Problem
from evohedra.runners.local import LocalRunner

NOISE = 0.3
"""The noise's standard deviation, and every error, is a share of the function's own."""
TEST_POINTS = 2000
MAX_EXACT = 5000
EXACT_TUNING_ROWS = 500


@dataclass
class Function:
    variables: list[dict]
    names: list[str]
    sample: Callable
    """Rows of numbers, from a count and a generator."""
    value: Callable
    labels: tuple[str, ...] = ()
    """Those of the first column, if it is a category."""

    def points(self, rows):
        points = [dict(zip(self.names, row, strict=True)) for row in rows.tolist()]
        for point in points if self.labels else ():
            point[self.names[0]] = self.labels[int(point[self.names[0]])]
        return points

    def rows(self, points):
        codes = {label: code for code, label in enumerate(self.labels)}
        return np.array([[codes.get(p[name], p[name]) for name in self.names] for p in points])

    def features(self, rows):
        if not self.labels:
            return rows
        return np.c_[np.eye(len(self.labels))[rows[:, 0].astype(int)], rows[:, 1:]]


def in_cube(size, value):
    names = [f"x{i + 1}" for i in range(size)]
    variables = [{"name": name, "type": "continuous", "bounds": [0, 1]} for name in names]
    return Function(variables, names, lambda count, rng: rng.random((count, size)).round(5), value)


def friedman(seed):
    """Friedman's first function, with five variables that do nothing."""

    def value(x):
        product = 10 * np.sin(np.pi * x[:, 0] * x[:, 1])
        return product + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]

    return in_cube(10, value)


def hills(seed):
    rng = np.random.default_rng(seed)
    centres = rng.uniform(0.1, 0.9, (25, 9))
    heights = rng.normal(size=25)
    return in_cube(9, lambda x: np.exp(-((x[:, None] - centres) ** 2).sum(2) / 0.35) @ heights)


def ridges(seed):
    """Waves that run across all twelve variables."""
    directions = np.random.default_rng(seed).normal(0, 1.2, (12, 4))
    return in_cube(12, lambda x: np.sin((x - 0.5) @ directions).sum(1))


def steps(seed):
    a, b, c, top = np.random.default_rng(seed).uniform(0.3, 0.7, 4)

    def value(x):
        stairs = np.floor(4 * x[:, 3]).clip(max=3) / 3
        jumps = 2 * (x[:, 0] > a) + 1.5 * (x[:, 1] > b) * (x[:, 2] < c) + stairs
        return jumps - 4 * (x[:, 4] - top) ** 2

    return in_cube(8, value)


def catalyst(seed):
    """Up to 6 of 11 metals on one of 15 supports."""
    made = Catalyst(seed, 11, 15)

    def sample(count, rng):
        present = rng.random((count, 11)).argsort(1) < rng.integers(1, 7, (count, 1))
        shares = rng.exponential(size=(count, 11)) * present
        shares /= shares.sum(1, keepdims=True)
        amounts = present * 0.02 + shares * (1 - 0.02 * present.sum(1, keepdims=True))
        return np.c_[rng.integers(15, size=count), amounts]

    return Function(
        suite.catalyst(seed).variables,
        ["support", *made.metals],
        sample,
        lambda rows: made.score(rows[:, 0].astype(int), rows[:, 1:]),
        tuple(made.supports),
    )


FUNCTIONS = {one.__name__: one for one in (friedman, hills, ridges, steps, catalyst)}


def measured(function, count, seed):
    """Random rows with noisy results, rows to test on, and the function's standard deviation."""
    tests = function.sample(TEST_POINTS, np.random.default_rng([seed, 0]))
    spread = function.value(tests).std()
    rows = function.sample(count, np.random.default_rng([seed, 1]))
    noise = np.random.default_rng([seed, 2]).normal(0, NOISE * spread, count)
    return rows, function.value(rows) + noise, tests, spread


@contextlib.contextmanager
def campaign_with(function, rows, values, seed, batch=100):
    problem = {
        "name": "growth",
        "objectives": [{"name": "y", "goal": "maximize"}],
        "variables": function.variables,
        "search": {"batch": batch, "seed": seed},
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "results.csv")
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, [*function.names, "y"])
            writer.writeheader()
            results = zip(function.points(rows), values.tolist(), strict=True)
            writer.writerows(point | {"y": value} for point, value in results)
        runner = LocalRunner(heavy_seconds=np.inf)
        store = Path(folder, "growth.db")
        with Campaign.create(Problem.model_validate(problem), store, runner) as campaign:
            campaign.import_results(path)
            yield campaign


def exact_process(x, y):
    """scikit-learn's, with a length scale for each input. Tuning it on more rows takes minutes."""
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    kernel = kernels.ConstantKernel() * kernels.RBF(np.ones(x.shape[1])) + kernels.WhiteKernel(0.1)
    with warnings.catch_warnings(action="ignore"):
        tuned = GaussianProcessRegressor(kernel, normalize_y=True).fit(x, y).kernel_
    return GaussianProcessRegressor(tuned, normalize_y=True, optimizer=None)


def rival_errors(function, counts, seed):
    """For each count, the errors of an exact Gaussian process and of gradient boosting."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    rows, values, tests, spread = measured(function, EXACT_TUNING_ROWS, seed)
    exact = exact_process(function.features(rows), values)
    boosting = HistGradientBoostingRegressor(random_state=seed)

    def error(model, count):
        rows, values, _, _ = measured(function, count, seed)
        predicted = model.fit(function.features(rows), values).predict(function.features(tests))
        return np.sqrt(np.mean((predicted - function.value(tests)) ** 2)) / spread

    return [[error(exact, n) if n <= MAX_EXACT else np.nan, error(boosting, n)] for n in counts]


def own_error(function, count, seed):
    rows, values, tests, spread = measured(function, count, seed)
    with campaign_with(function, rows, values, seed) as campaign:
        predicted = [one.predicted["y"].mean for one in campaign.predict(function.points(tests))]
    return np.sqrt(np.mean((predicted - function.value(tests)) ** 2)) / spread


def errors(given):
    """The root mean squared error against the true function, averaged over the seeds."""
    counts = [int(count) for count in given.results.split(",")]
    table = []
    for name in given.functions.split(","):
        made = [(FUNCTIONS[name](seed), seed) for seed in seeds(given)]
        own = np.mean([[own_error(one, n, seed) for n in counts] for one, seed in made], 0)
        rivals = np.full((len(counts), 2), np.nan)
        if given.rivals:
            rivals = np.mean([rival_errors(one, counts, seed) for one, seed in made], 0)
        for count, figures in zip(counts, np.c_[own, rivals], strict=True):
            table.append([name, f"{count:,}", *(f"{x:.3f}".replace("nan", "") for x in figures)])
    common.table(["function", "results", "Evohedra", "exact process", "gradient boosting"], table)


@functools.cache
def optimum(name, seed):
    function = FUNCTIONS[name](seed)
    rows = function.sample(100_000, np.random.default_rng(seed))
    values = function.value(rows)
    if function.labels:
        return 100.0
    best = differential_evolution(
        lambda x: -function.value(x.T),
        [(0, 1)] * rows.shape[1],
        init=rows[values.argsort()[-200:]],
        vectorized=True,
        updating="deferred",
        polish=False,
        tol=1e-10,
        rng=seed,
    )
    return -best.fun


def regret(given):
    """How far the batch of 100 after 5,000 results is from the optimum: its best and its mean."""
    table = []
    for name in given.functions.split(","):
        found = []
        for seed in seeds(given):
            function = FUNCTIONS[name](seed)
            rows, values, _, spread = measured(function, 5000, seed)
            with campaign_with(function, rows, values, seed) as campaign:
                batch = function.value(function.rows([job.point for job in campaign.ask()]))
            found.append((optimum(name, seed) - np.array([batch.max(), batch.mean()])) / spread)
        table.append([name, *(f"{x:.3f}" for x in np.mean(found, 0))])
    common.table(["function", "regret of the best", "mean regret"], table)


def crowding(given):
    """With no noise, results crowd at the optimum. The regret after 400, 800 and 1,200 of them."""
    table = []
    for name in given.functions.split(","):
        for seed in seeds(given):
            function = FUNCTIONS[name](seed)
            rows, _, _, spread = measured(function, 300, seed)
            best = []
            with campaign_with(function, rows, function.value(rows), seed) as campaign:
                for _ in range(9):
                    best.append(evaluate(campaign, function, campaign.ask()).max())
            left = (optimum(name, seed) - np.maximum.accumulate(best)[::4]) / spread
            table.append([name, seed, *(f"{x:.1e}" for x in left)])
    common.table(["function", "seed", "400", "800", "1,200"], table)


def evaluate(campaign, function, jobs, noise=0.0):
    values = function.value(function.rows([job.point for job in jobs]))
    campaign.tell({job.id: value for job, value in zip(jobs, values + noise, strict=True)})
    return values


def training(given):
    """CPU seconds of the first batch of 100 and of the next, and of the training in each."""
    table = []
    rng = np.random.default_rng(given.first_seed)
    for name in given.functions.split(","):
        function = FUNCTIONS[name](given.first_seed)
        for count in map(int, given.results.split(",")):
            rows, values, _, spread = measured(function, count, given.first_seed)
            figures = []
            with campaign_with(function, rows, values, given.first_seed) as campaign:
                clock = TrainingClock(campaign.runner)
                for _ in range(2):
                    clock.seconds = []
                    started = time.process_time()
                    jobs = campaign.ask()
                    whole = time.process_time() - started
                    figures += [whole, sum(clock.seconds), max(clock.seconds)]
                    evaluate(campaign, function, jobs, rng.normal(0, NOISE * spread, len(jobs)))
            table.append([name, f"{count:,}", *(f"{x:.1f}" for x in figures)])
    each = ["training tasks", "the longest"]
    common.table(["function", "results", "first batch", *each, "next batch", *each], table)


class TrainingClock:
    """Has a runner note the CPU time of each task that trains a model."""

    def __init__(self, runner):
        self.seconds = []
        self._run = runner.run
        runner.run = lambda tasks, *wanted: [self._timed(task) for task in tasks]

    def _timed(self, task):
        started = time.process_time()
        (answer,) = self._run([task])
        if task.step in ("cluster", "prepare", "learn", "train"):
            self.seconds.append(time.process_time() - started)
        return answer


def seeds(given):
    return range(given.first_seed, given.first_seed + given.seeds)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (errors, regret, crowding, training)}
    given = common.options(
        __doc__,
        parts,
        functions=",".join(FUNCTIONS),
        results="500,5000,50000",
        first_seed=0,
        seeds=1,
        rivals=1,
    )
    for name in given.parts:
        parts[name](given)
