"""A server on SQLite with thousands of idle campaigns."""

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
import psutil

import suite
from evohedra import Problem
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


if __name__ == "__main__":
    idle(common.options(__doc__, campaigns=2000))
