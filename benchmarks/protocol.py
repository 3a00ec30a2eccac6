"""One run of an optimiser on a case, and the summary of many. The same for every optimiser."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas

from evohedra import Campaign, Problem

SOLVER_TOLERANCE = 1e-6


class Evohedra:
    """The product as a user has it, with its SQLite file."""

    def __init__(self, case, seed, **search):
        self.folder = tempfile.TemporaryDirectory()
        problem = Problem.model_validate(case.problem(seed, **search))
        self.campaign = Campaign.create(problem, Path(self.folder.name, "run.db"))
        for number, rows in enumerate(case.earlier):
            self.campaign.import_results(pandas.DataFrame(rows), source=f"earlier {number}")

    def ask(self, count):
        self.jobs = self.campaign.ask()
        return [job.point for job in self.jobs]

    def tell(self, points, values):
        self.campaign.tell({job.id: value for job, value in zip(self.jobs, values, strict=True)})


def run(make, case, seed):
    """Evaluations are counted in whole batches until a true value reaches the target.

    A miss counts as budget + batch. A run ends at the target.
    """
    optimiser, noise = make(case, seed), np.random.default_rng([7, seed])
    curve, seconds, batches = [-np.inf], [], case.budget // case.batch
    violations = 0
    while len(seconds) < batches and curve[-1] < case.target:
        started = time.perf_counter()
        points = optimiser.ask(case.batch)
        truth = case.truth(points)
        optimiser.tell(points, case.disturb(truth, noise))
        seconds.append(time.perf_counter() - started)
        is_allowed = (case.excess(points) <= SOLVER_TOLERANCE).all(1)
        violations += int((~is_allowed).sum())
        curve.append(float(truth.max(where=is_allowed, initial=curve[-1])))
    return scored(case, curve[1:]) | {"seconds": seconds, "violations": violations}


def cost_to_target(case, seed):
    """What is spent until an exact value reaches the target. A miss counts as budget + 1."""
    optimiser = Evohedra(case, seed)
    spent = 0.0
    seconds = []
    while True:
        started = time.perf_counter()
        points = optimiser.ask(1)
        if not points:
            return {"hit": False, "evaluations": case.budget + 1, "seconds": seconds}
        is_exact = optimiser.jobs[0].fidelity == "exact"
        values = (case.truth if is_exact else case.cheap)(points)
        optimiser.tell(points, values)
        seconds.append(time.perf_counter() - started)
        spent += 1 if is_exact else case.cheap_cost
        if is_exact and values[0] >= case.target:
            return {"hit": True, "evaluations": spent, "seconds": seconds}


def scored(case, curve):
    """`curve` is the best true value after each batch."""
    batches = 1 + sum(int(best < case.target) for best in curve)
    return {
        "hit": bool(curve[-1] >= case.target),
        "evaluations": batches * case.batch,
        "curve": curve,
    }


def summary(runs):
    counts = [one["evaluations"] for one in runs]
    return {
        "runs": len(counts),
        "mean": np.mean(counts),
        "error": np.std(counts, ddof=1) / np.sqrt(len(counts)) if len(counts) > 1 else np.nan,
        "median": np.median(counts),
        "misses": sum(not one["hit"] for one in runs),
        "seconds": np.mean([second for one in runs for second in one["seconds"][1:]] or [0]),
    }
