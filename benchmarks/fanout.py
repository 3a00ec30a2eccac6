"""How a generation's work spreads over workers, and what `search.effort` buys.

`replay` measures CPU time in one process, and simulates several. `clock` and `large` measure
wall-clock time, so they need a quiet machine with two cores. `effort` rates single batches, and
`evaluations` whole campaigns. Only `replay` and `clock` run by default.
"""

import contextlib
import heapq
import multiprocessing
import os
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import common

import numpy as np

import protocol
import scale
import suite
from evohedra import Campaign, Problem
from evohedra.runners.base import as_answer, as_message
from evohedra.runners.local import LocalRunner
from evohedra_worker import answer_locally, encode
from evohedra_worker.acquisition.improvement import Acquisition

BATCH = 100
IMPORT_ROWS = 50_000
SEND_SECONDS = 0.005
"""What Celery adds to a task."""
SPACES = {
    "6 of 40 metals on 15 supports": lambda seed: suite.catalyst(seed, 40, 15, BATCH, 10**6),
    "valero (one polyhedron)": lambda seed: suite.valero(BATCH, 10**6),
}


@dataclass
class Stage:
    step: str
    seconds: list[float] = field(default_factory=list)


class TimingRunner(LocalRunner):
    """Runs every task in this process, and notes its CPU time."""

    def __init__(self):
        super().__init__(heavy_seconds=np.inf)
        self.last = {}
        self.reset()

    def reset(self):
        self.stages = []
        self.loading = None
        """What a worker spends on rebuilding a generation's models, before its first search."""
        self.total = 0.0

    def execute(self, tasks, wanted):
        self.stages.append(stage := Stage(tasks[0].step))
        self.last[stage.step] = tasks[0]
        for index, task in enumerate(tasks):
            message = as_message(task)
            text, seconds = self._timed(message)
            if stage.step == "allot" and self.loading is None:
                _, again = self._timed(message)
                self.loading = max(seconds - again, 0)
                seconds -= self.loading
            stage.seconds.append(seconds)
            yield index, as_answer(task, text)

    def _timed(self, message):
        started = time.process_time()
        text = answer_locally(message)
        seconds = time.process_time() - started
        self.total += seconds
        return text, seconds


def simulate(runner, serial, workers):
    """Each stage waits for the one before, and each task goes to the worker that is free first."""
    clock = serial
    loaded = set()
    for stage in runner.stages:
        free = [(clock, worker) for worker in range(workers)]
        for seconds in stage.seconds:
            at, worker = heapq.heappop(free)
            if stage.step in ("allot", "evolve", "select") and worker not in loaded:
                loaded.add(worker)
                at += runner.loading
            heapq.heappush(free, (at + SEND_SECONDS + seconds, worker))
        clock = max(free)[0]
    return clock


def measure(campaign, case):
    """The results of the open jobs."""
    jobs = campaign.ask()
    truth = case.truth([job.point for job in jobs])
    values = case.disturb(truth, np.random.default_rng(0))
    return {job.id: value for job, value in zip(jobs, values.tolist(), strict=True)}


@contextlib.contextmanager
def with_results(case, count, runner=None, seed=0, **search):
    """A campaign with random earlier results, and the path of its store."""
    problem = Problem.model_validate(case.problem(seed, **search))
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "fanout.db")
        with Campaign.create(problem, store, runner) as campaign:
            for first in range(0, count, IMPORT_ROWS):
                rows = min(count - first, IMPORT_ROWS)
                path = Path(folder, f"{first}.csv")
                scale.earlier_results(case, problem, rows, path, seed=[seed, first])
                campaign.import_results(path)
            yield campaign, store


def first_batch(campaign, timer):
    """The seconds to a batch after an import, for which every model is trained."""
    started = timer()
    assert len(campaign.ask()) == BATCH
    return timer() - started


def next_batch(campaign, case, timer):
    """The seconds from the last result to the next batch, for which the models are updated."""
    results = measure(campaign, case)
    started = timer()
    campaign.tell(results)
    assert len(campaign.ask()) == BATCH
    return timer() - started


def replay(given):
    rows = []
    for name, make in SPACES.items():
        case = make(0)
        runner = TimingRunner()
        with with_results(case, given.results - BATCH, runner) as (campaign, _):
            for models, generation in (
                ("trained", partial(first_batch, campaign)),
                ("updated", partial(next_batch, campaign, case)),
            ):
                runner.reset()
                serial = generation(time.process_time) - runner.total
                print(f"{name}, models {models}:\n")
                show_stages(runner, serial)
                one, two, sixteen = (simulate(runner, serial, workers) for workers in (1, 2, 16))
                speed_ups = f"{one / two:.2f}", f"{one / sixteen:.1f}"
                rows.append([name, models, f"{one:.1f}", f"{two:.1f}", *speed_ups])
    header = ["space", "models", "simulated seconds on 1", "on 2", "speed-up on 2", "on 16"]
    common.table(header, rows)


def show_stages(runner, serial):
    rows = []
    for stage in runner.stages:
        times = sum(stage.seconds), min(stage.seconds), max(stage.seconds)
        rows.append([stage.step, len(stage.seconds), *(f"{one:.2f}" for one in times)])
    rows.append(["rebuilding the models", "", f"{runner.loading:.2f}", "", ""])
    rows.append(["the orchestrator", "", f"{serial:.2f}", "", ""])
    common.table(["step", "tasks", "CPU seconds", "shortest", "longest"], rows)


def timed_program(name, store, processes):
    """The wall-clock seconds of a program's first two batches, and its processes' peak memory."""
    case = SPACES[name](0)
    runner = LocalRunner(processes=processes)
    with contextlib.closing(runner), Campaign.open("benchmark", store, runner) as campaign:
        seconds = (
            first_batch(campaign, time.perf_counter),
            next_batch(campaign, case, time.perf_counter),
        )
        pids = [os.getpid(), *(child.pid for child in multiprocessing.active_children())]
        return *seconds, sum(map(peak_gigabytes, pids))


def peak_gigabytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 2**20


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def wall_clock(results, process_counts):
    name = next(iter(SPACES))
    rows = []
    with with_results(SPACES[name](0), results - BATCH) as (campaign, store):
        campaign.close()
        for processes in process_counts:
            copy = shutil.copy(store, store.with_stem(str(processes)))
            figures = in_new_process(timed_program, name, copy, processes)
            rows.append([name, f"{results:,}", processes, *(f"{one:.2f}" for one in figures)])
    header = ["space", "results", "processes", "seconds, models trained", "updated", "peak GB"]
    common.table(header, rows)


def clock(given):
    wall_clock(given.results, (1, 2))


def large(given):
    wall_clock(200_000, (2,))


def batch_worth(case, results, seed, effort):
    """What the batch after some random results is worth, and the CPU time of its search."""
    runner = TimingRunner()
    with with_results(case, results, runner, seed, effort=effort) as (campaign, _):
        points = [job.point for job in campaign.ask()]
    task = runner.last["select"]
    acquisition = Acquisition(task.problem, task.surrogate, task.success)
    scores = acquisition.log_expected_improvement(encode(acquisition.surrogate.space, points))
    truth = case.truth(points)
    searches = [stage for stage in runner.stages if stage.step in ("allot", "evolve")]
    return {
        "best log EI": scores.max(),
        "median log EI": np.median(scores),
        "best true value": truth.max(),
        "median true value": np.median(truth),
        "CPU seconds": sum(sum(stage.seconds) for stage in searches),
    }


def effort(given):
    seeds = range(given.first_seed, given.first_seed + given.runs)
    rows = []
    for name, make in SPACES.items():
        pairs = [[batch_worth(make(seed), 500, seed, one) for one in (1, 4)] for seed in seeds]
        gains = [{key: more[key] - usual[key] for key in usual} for usual, more in pairs]
        rows.append([name, *(common.mean_of(gains, key, 2) for key in gains[0])])
    common.table(["what an effort of 4 adds", *gains[0]], rows)


def evaluations(given):
    seeds = range(given.first_seed, given.first_seed + given.runs)
    rows = []
    for name in ("hartmann-6", "valero-20", "catalyst"):
        cells = []
        for effort in (1, 4):
            make = partial(protocol.Evohedra, effort=effort)
            runs = [protocol.run(make, suite.CASES[name](None, seed), seed) for seed in seeds]
            cells.append(common.mean_of(runs, "evaluations", 0))
        rows.append([name, *cells])
    common.table(["problem", "evaluations to the target, effort 1", "effort 4"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (replay, clock, large, effort, evaluations)}
    given = common.options(__doc__, parts, results=20_000, runs=10, first_seed=0)
    for name in given.parts if len(given.parts) < len(parts) else ("replay", "clock"):
        parts[name](given)
