"""A server on SQLite with thousands of idle campaigns, and its predictions for a large one."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import common

import httpx
import numpy as np
import pandas
import psutil

import suite
from evohedra import Campaign, Problem
from evohedra.engine import driver
from evohedra.runners.local import LocalRunner
from evohedra.state.database import Database


class Server:
    """`evohedra serve` with its defaults, in a folder, on a free port."""

    def __init__(self, folder):
        self.log = Path(folder, "server.log")
        command = [sys.executable, "-m", "evohedra", "serve", "--port", "0"]
        with self.log.open("w") as log:
            self.process = psutil.Popen(command, cwd=folder, stderr=log, stdout=subprocess.DEVNULL)
        while "startup complete" not in self.log.read_text():
            time.sleep(0.1)
        self.url = json.loads(self.log.read_text().splitlines()[0])["url"]
        self.token = Path(folder, "evohedra.token").read_text()

    def client(self):
        headers = {"Authorization": f"Bearer {self.token}"}
        return httpx.Client(base_url=f"{self.url}/v1/campaigns", headers=headers, timeout=600)

    def processes(self):
        return [self.process, *self.process.children(recursive=True)]

    def close(self):
        self.process.terminate()
        self.process.wait()


def milliseconds(request):
    started = time.perf_counter()
    request().raise_for_status()
    return 1000 * (time.perf_counter() - started)


def idle(given):
    """Each campaign has a first batch in its queue, and nobody works on it."""
    case = suite.Case(*suite.box(3, 0, 1, suite.hill(0, 3)), 8, 100, 0)
    with tempfile.TemporaryDirectory() as folder:
        with closing(Database.open(Path(folder, "evohedra.db"), create=True)) as database:
            for number in range(given.campaigns):
                problem = Problem.model_validate(case.problem(number) | {"name": f"c{number}"})
                driver.advance(database.create(problem), LocalRunner())
        with closing(Server(folder)) as server, server.client() as client:
            while server.log.read_text().count('"event": "campaign"') < given.campaigns:
                time.sleep(1)
            load = server.process.cpu_percent(interval=20)
            threads = server.process.num_threads()
            names = np.random.default_rng(0).permutation(given.campaigns)[:300]
            leases = [milliseconds(partial(client.post, f"/c{name}/leases")) for name in names]
    row = [given.campaigns, threads, f"{load:.1f}", f"{np.quantile(leases, 0.95):.0f}"]
    common.table(["campaigns", "threads", "% of a core", "lease, p95 ms"], [row])


def predictions(given):
    case = suite.Case(*suite.box(9, 0, 1, suite.hill(0, 9)), 100, 1000, 0, suite.gaussian(2))
    rng = np.random.default_rng(0)
    frame = pandas.DataFrame(
        rng.random((given.results, 9)), columns=[f"x{i + 1}" for i in range(9)]
    )
    points = frame.to_dict("records")
    frame["y"] = case.disturb(case.truth(points), rng)
    with tempfile.TemporaryDirectory() as folder:
        problem = Problem.model_validate(case.problem(0))
        with Campaign.create(problem, Path(folder, "evohedra.db")) as campaign:
            campaign.import_results(frame)
            campaign.ask()
        with closing(Server(folder)) as server, server.client() as client:
            predict = [
                milliseconds(partial(client.post, "/benchmark/predict", json={"points": [point]}))
                for point in points[:101]
            ]
            best = [milliseconds(partial(client.get, "/benchmark/best")) for _ in range(6)]
    rows = [
        [route, f"{times[0]:.0f}", f"{np.median(times[1:]):.0f}", f"{max(times[1:]):.0f}"]
        for route, times in (("/predict", predict), ("/best", best))
    ]
    common.table(["", "first, ms", "then, median", "slowest"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (idle, predictions)}
    given = common.options(__doc__, parts, campaigns=2000, results=20_000)
    for name in given.parts:
        parts[name](given)
