"""A server on SQLite: what it adds to a call, and how it bears thousands of campaigns."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import common

import httpx
import numpy as np
import pandas
import psutil

import suite
from evohedra import Campaign, Client, Problem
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


def milliseconds(call):
    started = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - started)


def problem(name):
    case = suite.Case(*suite.box(3, 0, 1, suite.hill(0, 3)), 8, 10_000, 0)
    return Problem.model_validate(case.problem(0) | {"name": name})


def member(server):
    """A person's token costs more to check than the server's own."""
    with Client(server.url, token=server.token) as owner:
        owner.create_group("lab")
        owner.add_member("lab", "ada", "manage")
        return Client(server.url, token=owner.issue_token("timing", user="ada"))


def times_of_calls(client, results, repeats):
    """Each call's median, in a campaign with so many results and an open plate."""
    campaign = Campaign.create(problem(f"with {results}"), client)
    names = [variable.name for variable in campaign.problem.variables]
    table = pandas.DataFrame(np.random.default_rng(0).random((results, len(names))), columns=names)
    campaign.import_results(table.assign(y=table.sum(axis="columns")))
    campaign.ask(more=repeats + 1)
    ids = iter([job.id for job in campaign.ask()])
    point = dict.fromkeys(names, 0.5)
    calls = {
        "open": lambda: Campaign.open(campaign.name, client),
        "status": campaign.status,
        "best": campaign.best,
        "ask": campaign.ask,
        "predict": lambda: campaign.predict([point]),
        "rows": campaign.rows,
        "history": lambda: campaign.history(last=50),
        "tell": lambda: campaign.tell({next(ids): 1.5}),
    }
    return {
        name: np.median([milliseconds(call) for _ in range(repeats + 1)][1:])
        for name, call in calls.items()
    }


def calls(given):
    """The same calls of `Campaign`, on a file and through a server that has such a file."""
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Server(folder)) as server,
        member(server) as remote,
        Client(Path(folder, "direct.db")) as direct,
    ):
        for results in (100, 2000):
            here, there = (times_of_calls(one, results, given.repeats) for one in (direct, remote))
            rows = [[f"`{c}`", f"{here[c]:.1f}", f"{there[c] - here[c]:.1f}"] for c in here]
            common.table([f"At {results} results", "ms on a store", "ms added"], rows)


def many(given):
    """Each campaign has a first batch in its queue, and nobody works on it."""
    with tempfile.TemporaryDirectory() as folder:
        with closing(Database.open(Path(folder, "evohedra.db"), create=True)) as database:
            for number in range(given.campaigns):
                driver.advance(database.create(problem(f"c{number}"), "lab"), LocalRunner())
        with closing(Server(folder)) as server, server.client() as http, member(server) as ada:
            started = time.perf_counter()
            while server.log.read_text().count('"event": "campaign"') < given.campaigns:
                time.sleep(1)
            rows = [
                ["Seconds until each has been looked at", time.perf_counter() - started],
                ["Per cent of a core from then on", server.process.cpu_percent(interval=20)],
                ["Threads", server.process.num_threads()],
                ["Megabytes", server.process.memory_info().rss / 1e6],
            ]
            names = iter(np.random.default_rng(0).permutation(given.campaigns))

            def answer(method, url, **query):
                return lambda: http.request(method, url, params=query).raise_for_status()

            calls = {
                "A lease": lambda: http.post(f"/c{next(names)}/leases").raise_for_status(),
                "A page of the list": answer("GET", str(http.base_url).rstrip("/"), limit=25),
                "A search of the list": lambda: ada.campaigns("c123"),
                "The whole list": ada.campaigns,
                "The metrics": answer("GET", f"{server.url}/metrics"),
            }
            for name, call in calls.items():
                times = [milliseconds(call) for _ in range(given.repeats)]
                rows.append([f"{name}, in ms", np.median(times)])
    common.table([f"With {given.campaigns} campaigns", ""], [[a, f"{b:.1f}"] for a, b in rows])


if __name__ == "__main__":
    parts = {"calls": calls, "many": many}
    given = common.options(__doc__, parts, campaigns=5000, repeats=40)
    for part in given.parts:
        parts[part](given)
