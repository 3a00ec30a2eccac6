"""What a generation costs each part of a farm, and how long a small campaign waits.

It runs the services of docker-compose.yml on this machine. Each campaign has an evaluator that
answers at once.
"""

import heapq
import itertools
import random
import re
import sys
import tempfile
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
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
    """Of a new campaign. It sends each request to any of the URLs."""

    def __init__(self, farm, urls, case, seed, results=0):
        self._case, self.urls = case, urls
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
        self.report()
        while not self._jobs:
            offer = self.post("leases", count=self._case.batch, wait=30, seconds=600)
            assert offer["state"] == "running", offer
            self._jobs = offer["jobs"]
        return time.perf_counter() - started

    def report(self):
        if self._jobs:
            values = self._case.truth([job["point"] for job in self._jobs])
            results = [
                {"id": job["id"], "values": {"y": value}}
                for job, value in zip(self._jobs, values.tolist(), strict=True)
            ]
            self.post("results", results=results)
        self._jobs = []

    def post(self, route, **body):
        url = f"{self._choose(self.urls)}/v1/campaigns/{self.name}/{route}"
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


def cost_of_a_generation(farm, evaluators, batches, warm_up=3):
    """The CPU seconds of each service, and the seconds on the clock."""
    run_all(evaluators, warm_up)  # Every process loads its modules.
    before, started = cpu_seconds(farm), time.perf_counter()
    run_all(evaluators, batches)
    spent = [now - before[name] for name, now in cpu_seconds(farm).items()]
    spent.append(time.perf_counter() - started)
    for one in evaluators:
        one.post("cancel")
    return [seconds / batches / len(evaluators) for seconds in spent]


def show_costs(first_column, costs):
    common.table(
        [first_column, "servers' CPU", "workers'", "MongoDB's", "Redis's", "clock"],
        [[name, *(f"{one:.4f}" for one in seconds)] for name, seconds in costs.items()],
    )


@contextmanager
def servers(farm, count):
    """The URLs of the farm's own server, and of further ones."""
    urls = [farm.url]
    for number, port in enumerate(free_ports(count - 1), 1):
        farm.spawn(f"orchestrator-{number}", ["evohedra", "serve", "--port", str(port)])
        urls.append(f"http://127.0.0.1:{port}")
        wait_for(urls[-1])
    yield urls
    for number in range(1, count):
        farm.stop(f"orchestrator-{number}")


def costs(farm, given):
    """Sixteen small campaigns on one server and on three."""

    def cost(urls_of):
        evaluators = [small(farm, urls_of(seed), seed) for seed in range(16)]
        return cost_of_a_generation(farm, evaluators, given.batches)

    found = {"one": cost(lambda seed: [farm.url])}
    with servers(farm, 3) as urls:
        found["three, each evaluator keeping to one"] = cost(lambda seed: [urls[seed % 3]])
        found["three, each request to any"] = cost(lambda seed: urls)
    show_costs("servers", found)


def many(farm, given):
    """Many small campaigns on the real workers, and then their tasks on more, simulated."""
    evaluators = [small(farm, [farm.url], seed) for seed in range(given.campaigns)]
    cost = cost_of_a_generation(farm, evaluators, batches=1, warm_up=2)
    show_costs("campaigns", {given.campaigns: cost})
    logged = re.findall(r"evohedra\.generation\S+ succeeded in ([\d.]+)s", farm.log("worker"))
    trace = np.array(logged[-given.campaigns :], float)
    trace *= cost[1] / trace.mean()  # The clock also ran while other services had the core.
    alone = simulated_rate(trace, cost[0], 1, 1)
    common.table(
        ["servers", "simulated speed-up on 16 workers"],
        [
            [count, f"{simulated_rate(trace, cost[0], count, 16) / alone:.1f}"]
            for count in (1, 2, 3, 4)
        ],
    )


def simulated_rate(trace, server_seconds, server_count, workers, generations=20_000):
    """Generations a second. Each campaign needs its server, and then the worker that is free first.

    There is a campaign for each task of the trace, and each server and worker has a core.
    """
    servers_free, workers_free = [0.0] * server_count, [0.0] * workers
    events = [(0.0, campaign, "server") for campaign in range(len(trace))]
    tasks = itertools.cycle(trace)
    for _ in range(2 * generations):
        clock, campaign, needs = heapq.heappop(events)
        if needs == "server":
            server = campaign % server_count
            done = servers_free[server] = max(clock, servers_free[server]) + server_seconds
        else:
            done = max(clock, workers_free[0]) + next(tasks)
            heapq.heapreplace(workers_free, done)
        heapq.heappush(events, (done, campaign, "worker" if needs == "server" else "server"))
    return generations / clock


def takeover(farm, given):
    """From the death of a server in mid-generation to the batch at another."""
    seconds = []
    for seed in range(3):
        with servers(farm, 2) as urls:
            evaluator = large(farm, urls[1:], seed, 500)
            evaluator.next_batch()
            evaluator.report()
            time.sleep(0.3)
        evaluator.urls = urls[:1]
        seconds.append(f"{evaluator.next_batch():.1f}")
        evaluator.post("cancel")
    print(f"Seconds from a server's death to the next batch: {', '.join(seconds)}\n")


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
    found = {}
    for processes in (1, 2):
        farm.stop("worker")
        farm.spawn("worker", ["evohedra", "worker", "--concurrency", str(processes)])
        evaluator = large(farm, [farm.url], 0, given.results)
        found[processes] = cost_of_a_generation(farm, [evaluator], given.batches)
    show_costs("worker processes", found)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (costs, waits, many, takeover, one_large)}
    given = common.options(__doc__, parts, campaigns=200, batches=10, beside=5000, results=20_000)
    with tempfile.TemporaryDirectory() as folder, closing(Farm(folder)) as farm:
        farm.start("mongo", "redis")
        farm.start("orchestrator", "worker")
        for name in given.parts:
            parts[name](farm, given)
