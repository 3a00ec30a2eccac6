"""What a generation costs each part of a farm, and how long a small campaign waits.

It runs the services of docker-compose.yml on this machine. Each campaign has an evaluator that
answers at once, and sends each request to any of the servers.
"""

import random
import sys
import tempfile
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import common

import httpx
import numpy as np
import psutil

import scale
import suite
from evohedra import Campaign, Problem

sys.path.append(str(Path(__file__).parent.parent / "deploy"))
from farm import Farm, free_ports

LARGE_BATCH = 100


class Evaluator:
    """Of a new campaign."""

    def __init__(self, farm, urls, case, seed, results=0):
        self._case, self._urls = case, urls
        self._choose = random.Random(seed).choice
        self.name = f"c{uuid.uuid4().hex[:8]}"
        problem = case.problem(seed, budget=None) | {"name": self.name}
        headers = {"Authorization": f"Bearer {farm.settings['EVOHEDRA_TOKEN']}"}
        self._client = httpx.Client(headers=headers, timeout=120, verify=False)
        if results:
            problem = Problem.model_validate(problem)
            path = farm.folder / f"{self.name}.csv"
            scale.earlier_results(case, problem, results, path, seed=seed)
            with Campaign.create(problem, farm.settings["EVOHEDRA_STORE"]) as campaign:
                campaign.import_results(path)
        else:
            self._client.post(f"{urls[0]}/v1/campaigns", json=problem).raise_for_status()
        self._jobs = []

    def next_batch(self):
        """Reports the jobs that it has, and gives the seconds until it has new ones."""
        started = time.perf_counter()
        if self._jobs:
            values = self._case.truth([job["point"] for job in self._jobs])
            results = [
                {"id": job["id"], "values": {"y": value}}
                for job, value in zip(self._jobs, values.tolist(), strict=True)
            ]
            self.post("results", results=results)
        self._jobs = []
        while not self._jobs:
            offer = self.post("leases", count=self._case.batch, wait=30, seconds=600)
            assert offer["state"] == "running", offer
            self._jobs = offer["jobs"]
        return time.perf_counter() - started

    def post(self, route, **body):
        url = f"{self._choose(self._urls)}/v1/campaigns/{self.name}/{route}"
        return self._client.post(url, json=body).raise_for_status().json()


def small(farm, urls, seed):
    return Evaluator(farm, urls, suite.CASES["hartmann-6"](None, seed), seed)


def large(farm, urls, seed, results):
    return Evaluator(farm, urls, suite.catalyst(seed, 40, 15, LARGE_BATCH), seed, results)


def cpu_seconds(farm):
    """So far, by service."""
    seconds = dict.fromkeys(["orchestrator", "worker", "mongo", "redis"], 0.0)
    for name, process in farm.processes.items():
        parent = psutil.Process(process.pid)
        for one in (parent, *parent.children(recursive=True)):
            seconds[name.partition("-")[0]] += sum(one.cpu_times()[:2])
    return seconds


def run_all(evaluators, batches):
    with ThreadPoolExecutor(len(evaluators)) as pool:
        return list(pool.map(lambda one: [one.next_batch() for _ in range(batches)], evaluators))


def cost_of_a_generation(farm, evaluators, batches):
    """The CPU seconds of each service, and the seconds on the clock."""
    run_all(evaluators, 3)  # Every process loads its modules.
    before, started = cpu_seconds(farm), time.perf_counter()
    run_all(evaluators, batches)
    spent = [now - before[name] for name, now in cpu_seconds(farm).items()]
    spent.append(time.perf_counter() - started)
    for one in evaluators:
        one.post("cancel")
    return [f"{seconds / batches / len(evaluators):.3f}" for seconds in spent]


def show_costs(first_column, rows):
    common.table([first_column, "servers' CPU", "workers'", "MongoDB's", "Redis's", "clock"], rows)


def costs(farm, given):
    """Small campaigns on one server and on several."""
    urls, rows = [farm.url], []
    for count in map(int, given.servers.split(",")):
        while len(urls) < count:
            (port,) = free_ports(1)
            farm.spawn(f"orchestrator-{len(urls)}", ["evohedra", "serve", "--port", str(port)])
            urls.append(f"http://127.0.0.1:{port}")
            wait_for(urls[-1])
        evaluators = [small(farm, urls, seed) for seed in range(given.campaigns)]
        rows.append([count, *cost_of_a_generation(farm, evaluators, given.batches)])
    for number in range(1, len(urls)):
        farm.stop(f"orchestrator-{number}")
    show_costs("servers", rows)


def wait_for(url):
    while True:
        try:
            return httpx.get(f"{url}/healthz")
        except httpx.TransportError:
            time.sleep(0.2)


def waits(farm, given):
    """A small campaign alone, and beside three large ones."""

    def its_waits():
        evaluator = small(farm, [farm.url], 0)
        seconds = run_all([evaluator], 3 + given.batches)[0][3:]
        evaluator.post("cancel")
        return [f"{one:.2f}" for one in (np.median(seconds), np.mean(seconds), max(seconds))]

    def keep_busy(evaluator):
        while not done.is_set():
            evaluator.next_batch()
        evaluator.post("cancel")

    rows = [["alone", *its_waits()]]
    others = [large(farm, [farm.url], seed, given.beside) for seed in range(3)]
    run_all(others, 1)
    done = threading.Event()
    with ThreadPoolExecutor(len(others)) as pool:
        busy = pool.map(keep_busy, others)
        rows.append([f"beside three of {given.beside:,} results", *its_waits()])
        done.set()
        list(busy)
    common.table(["a small campaign", "median seconds", "mean", "longest"], rows)


def one_large(farm, given):
    """One large campaign on one worker process and on two."""
    rows = []
    for processes in (1, 2):
        farm.stop("worker")
        farm.spawn("worker", ["evohedra", "worker", "--concurrency", str(processes)])
        evaluator = large(farm, [farm.url], 0, given.results)
        rows.append([processes, *cost_of_a_generation(farm, [evaluator], given.batches)])
    show_costs("worker processes", rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (costs, waits, one_large)}
    given = common.options(
        __doc__, parts, campaigns=16, servers="1,3", batches=10, beside=5000, results=20_000
    )
    with tempfile.TemporaryDirectory() as folder, closing(Farm(folder)) as farm:
        farm.start("mongo", "redis")
        farm.start("orchestrator", "worker")
        for name in given.parts:
            parts[name](farm, given)
