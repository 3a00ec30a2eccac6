"""How fast a goal improves while the results of another outcome come two plates late.

The other outcome has a limit that the top meets, so the same recipes are best with and without it.
"""

import tempfile
from functools import partial
from pathlib import Path

import common

import numpy as np

import ledger
import suite
from evohedra import Campaign, Problem

BATCH = 8
PLATES = 5
DELAY = 2
LEAST_STABILITY = 80
SIZES = (3, 6)


def plates(size, has_late_outcome, seed):
    """The best true yield after each plate."""
    height = suite.hill(seed, size)
    case = suite.Case(*suite.box(size, 0, 1, height), BATCH, BATCH * PLATES, np.inf)
    problem = case.problem(seed)
    problem["objectives"] += [{"name": "stability", "min": LEAST_STABILITY}] * has_late_outcome
    rng = np.random.default_rng([7, seed])
    best, waiting = [], []
    with (
        tempfile.TemporaryDirectory() as folder,
        Campaign.create(Problem.model_validate(problem), Path(folder, "run.db")) as campaign,
    ):
        for _ in range(PLATES):
            jobs = campaign.ask()
            yields = case.truth([job.point for job in jobs])
            measured = yields + rng.normal(size=len(jobs))
            campaign.tell({job.id: {"y": y} for job, y in zip(jobs, measured, strict=True)})
            best.append(float(yields.max()))
            waiting.append(
                {job.id: {"stability": 75 + y / 5} for job, y in zip(jobs, yields, strict=True)}
            )
            if has_late_outcome and len(waiting) > DELAY:
                campaign.tell(waiting.pop(0))
    return {"best": np.maximum.accumulate(best).tolist()}


def main():
    given = common.options(__doc__, runs=20, first_seed=0)
    seeds = range(given.first_seed, given.first_seed + given.runs)
    rows = []
    for size in SIZES:
        for is_late in (False, True):
            label = f"late.{size}.{is_late}"
            runs = ledger.runs(label, seeds, partial(plates, size, is_late), 36_000)
            best = np.mean([run["best"] for run in runs], 0)
            rows.append([size, "late" if is_late else "none", *(f"{one:.1f}" for one in best)])
    common.table(["variables", "other outcome", *range(1, PLATES + 1)], rows)


if __name__ == "__main__":
    main()
