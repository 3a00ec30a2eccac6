"""Time and memory of a batch and an import, when there are many results."""

import multiprocessing
import os
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import common

import numpy as np

import suite
from evohedra import Campaign, InputError, Problem
from evohedra.runners.local import LocalRunner
from evohedra.tables.writing import Sheet
from evohedra_worker.space.layout import space_of
from evohedra_worker.space.points import decode
from evohedra_worker.space.sampling import sample

SPACES = {
    "6 of 40 metals on 15 supports": lambda batch: suite.catalyst(0, 40, 15, batch, 10**6),
    "6 of 11 metals on 15 supports": lambda batch: suite.catalyst(0, 11, 15, batch, 10**6),
    "valero (one polyhedron)": lambda batch: suite.valero(batch, 10**6),
}


def earlier_results(case, problem, count, path, seed=0):
    space = space_of(problem)
    points = decode(space, sample(space, count, np.random.default_rng(seed)))
    rows = [
        [*point.values(), value]
        for point, value in zip(points, case.truth(points).tolist(), strict=True)
    ]
    path.write_bytes(Sheet([*problem.columns, "y"], rows).csv())
    return path


def in_process(function, *arguments):
    """In a new process on one core, so that the peak memory is its own."""
    with ProcessPoolExecutor(
        1,
        multiprocessing.get_context("spawn"),
        os.sched_setaffinity,
        (0, {max(os.sched_getaffinity(0))}),
    ) as pool:
        return pool.submit(function, *arguments).result()


def batch_time(name, results, batch, folder):
    case = SPACES[name](batch)
    problem = Problem.model_validate(case.problem(0))
    with Campaign.create(
        problem, Path(folder, "scale.db"), LocalRunner(heavy_seconds=np.inf)
    ) as campaign:
        campaign.import_results(
            earlier_results(case, problem, results - batch, Path(folder, "old.csv"))
        )
        jobs = campaign.ask()
        values, started = case.truth([job.point for job in jobs]), time.perf_counter()
        campaign.tell(dict(zip((job.id for job in jobs), values, strict=True)))
        assert len(campaign.ask()) == batch
        return time.perf_counter() - started, resource.getrusage(
            resource.RUSAGE_SELF
        ).ru_maxrss / 2**20


def batches(given):
    large, usual, single = SPACES
    rows = []
    for name, results, batch in [
        (large, 1000, 96),
        *((s, n, 100) for s in (large, usual, single) for n in (2000, 20_000)),
    ]:
        with tempfile.TemporaryDirectory() as folder:
            seconds, memory = in_process(batch_time, name, results, batch, folder)
        rows.append([name, f"{results:,}", batch, f"{seconds:.1f}", f"{memory:.2f}"])
    common.table(["space", "results", "batch", "seconds", "peak GB"], rows)


def timed_import(label, campaign, table):
    started, cpu_started = time.perf_counter(), time.process_time()
    summary = campaign.import_results(table).summary
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    print(f"{label}: {summary}, in {seconds:.1f} s and {cpu_seconds:.1f} CPU s")


def imports(given):
    import pandas  # Not at the top, where it would add to the memory of each batch.

    case = SPACES["6 of 11 metals on 15 supports"](100)
    problem = Problem.model_validate(case.problem(0))
    twin = problem.model_copy(update={"name": "from a frame"})
    with (
        tempfile.TemporaryDirectory() as folder,
        Campaign.create(problem, given.store or Path(folder, "import.db")) as campaign,
        Campaign.create(twin, given.store or Path(folder, "frame.db")) as other,
    ):
        path = earlier_results(case, problem, 100_000, Path(folder, "old.csv"))
        timed_import("A file", campaign, path)
        timed_import("The same file again", campaign, path)
        timed_import("A DataFrame", other, pandas.read_csv(path))
        for name, repeats in (("rows", 3), ("bytes", 15)):
            Path(folder, "huge.csv").write_bytes(path.read_bytes() * repeats)
            started = time.perf_counter()
            try:
                campaign.import_results(Path(folder, "huge.csv"))
            except InputError as error:
                print(
                    f"Too many {name}, refused in {time.perf_counter() - started:.2f} s: "
                    f"{str(error).partition(': ')[2]}"
                )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (batches, imports)}
    given = common.options(__doc__, parts, store=None)
    for name in given.parts:
        parts[name](given)
