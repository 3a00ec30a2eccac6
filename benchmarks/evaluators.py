"""How busy 64 evaluators of 2 to 6 s are kept, and how soon they reach a target.

Each is run under `run` and under `serve`, with no batch given and with batches of 64.
"""

import functools
import itertools
import random
import tempfile
import time
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import common

import numpy as np

import ledger
import suite
from evohedra import Campaign, ConflictError, Problem
from evohedra.api.remote import Remote
from evohedra.evaluators.pool import EvaluatorPool
from evohedra.evaluators.remote_client import RemoteClient
from server import Server

EVALUATORS = 64
SECONDS = (2, 6)
CASES = {
    "ackley-10": lambda seed: suite.Case(*suite.box(10, -5, 10, suite.ackley), 64, 1500, -3),
    "catalyst": lambda seed: suite.catalyst(seed, budget=1500, target=95),
}


class Simulator:
    """Sleeps, and notes when each evaluation ran and what it was truly worth."""

    def __init__(self, case, seed, on_target):
        self.case = case
        self.on_target = on_target
        self.durations = random.Random(seed)
        self.noise = np.random.default_rng([7, seed])
        self.evaluations = []

    def __call__(self, point):
        started = time.monotonic()
        time.sleep(self.durations.uniform(*SECONDS))
        truth = self.case.truth([point])
        self.evaluations.append((started, time.monotonic(), truth[0]))
        if truth[0] >= self.case.target:
            self.on_target()
        return self.case.disturb(truth, self.noise)[0]


def evaluate(way, case, seed, batch, stop_at_target):
    data = case.problem(seed)
    data["search"] = {"seed": seed, "budget": case.budget, **({"batch": batch} if batch else {})}
    with (
        tempfile.TemporaryDirectory() as folder,
        Campaign.create(Problem.model_validate(data), Path(folder, "evohedra.db")) as campaign,
    ):
        simulator = Simulator(case, seed, campaign.cancel if stop_at_target else lambda: None)
        if way == "run":
            with suppress(ConflictError):  # It has been cancelled.
                campaign.run(simulator, parallel=EVALUATORS)
        else:
            with closing(Server(folder)) as server:
                client = RemoteClient(Remote(server.url, server.token), campaign.name, Path(folder))
                EvaluatorPool(client, simulator, EVALUATORS).work()
    return np.array(simulator.evaluations).T


def busy_share(way, batch, seed):
    """From the first job's start to the last job's start, after which the budget is spent."""
    case = replace(CASES["ackley-10"](seed), budget=1000)
    starts, ends, _ = evaluate(way, case, seed, batch, stop_at_target=False)
    worked = (ends.clip(max=starts.max()) - starts).sum()
    return {"busy": 100 * worked / (EVALUATORS * np.ptp(starts))}


def time_to_target(way, name, batch, seed):
    case = CASES[name](seed)
    starts, ends, truths = evaluate(way, case, seed, batch, stop_at_target=True)
    reached = ends[truths >= case.target].min(initial=ends.max())
    return {"seconds": reached - starts.min(), "evaluations": int((ends <= reached).sum())}


def runs(given, label, measure, count):
    seeds = range(given.first_seed, given.first_seed + count)
    return ledger.runs(f"evaluators.{label}", seeds, measure, 36_000)


def busy(given):
    rows = []
    for way in given.ways.split(","):
        (run,) = runs(given, f"busy.{way}", functools.partial(busy_share, way, None), 1)
        rows.append([way, f"{run['busy']:.1f}"])
    common.table(["", "busy, %"], rows)


def target(given):
    rows = []
    for name, way in itertools.product(CASES, given.ways.split(",")):
        rows.append([name, way])
        for batch in (None, EVALUATORS):
            measure = functools.partial(time_to_target, way, name, batch)
            found = runs(given, f"{name}.{way}.{batch}", measure, given.runs)
            rows[-1] += [common.mean_of(found, key, 0) for key in ("seconds", "evaluations")]
    header = ["seconds", "evaluations", "seconds in batches", "evaluations in batches"]
    common.table(["problem", "", *header], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (busy, target)}
    given = common.options(__doc__, parts, runs=3, first_seed=0, ways="run,serve")
    for name in given.parts:
        parts[name](given)
