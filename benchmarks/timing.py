"""Every feature, through each interface, on campaigns of 200, 2,000 and 20,000 results.

Each interface gets its own copy of the store, and takes the steps in their order, as a user might
in a day. A figure is the least of its repeats.
"""

import contextlib
import csv
import itertools
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

import common

import pandas

from coating import NAME, PROBLEM, SECOND, VARIANTS, prepare
from evohedra import Campaign, Problem
from evohedra.runners.local import IDLE_SECONDS, ONE_THREAD
from server import Server

FIT_OPTIONS = "--ignore haze --ignore sample --model polynomial --model rbf"
"""Most other families refuse the largest table."""


@dataclass(frozen=True)
class Step:
    """`work` is what it must do besides answering: nothing, read `all` rows, or use a `model`."""

    name: str
    work: str = ""
    command: str = ""
    python: object = None
    http: tuple = ()


def steps():
    """For the store in the current folder."""
    with Path("plate.csv").open() as file:
        first, second, third, *_ = (row["id"] for row in csv.DictReader(file))
    point = pandas.read_csv("own.csv").to_dict("records")[0]
    wider = json.loads(Path("wider.json").read_text())
    fixed = {"id": first, "values": {"hardness": 50.0}}
    plate, few, table = (Path(f"{name}.csv").read_bytes() for name in ("plate", "few", "table"))
    typed = shlex.join(f"{name}={value}" for name, value in point.items())
    log = f"/jobs/{first}/files/own.csv"

    def on_job(verb, id):
        method = getattr(Campaign, verb)
        request = "POST", f"/{verb}", {"ids": [id]}
        return Step(verb, "", f"{verb} {NAME} {id}", lambda c: method(c, id), request)

    def plain(verb, work="", method="GET", route=None):
        request = method, f"/{verb}" if route is None else route
        return Step(verb, work, f"{verb} {NAME}", getattr(Campaign, verb), request)

    def on_second(method, argument):
        def call(_):
            with Campaign.open("second") as second:
                method(second, argument)

        return call

    return [
        plain("status", route=""),
        plain("jobs"),
        Step("list", "", "list"),
        Step("ask, with a plate open", "", f"ask {NAME}", Campaign.ask, ("GET", "/plate")),
        Step(
            "tell a plate",
            "",
            f"tell {NAME} plate.csv",
            lambda c: c.tell_plate("plate.csv"),
            ("POST", "/plate", plate),
        ),
        plain("best", "model"),
        Step(
            "correct",
            "",
            f"correct {NAME} {first} hardness=50",
            lambda c: c.tell({first: fixed["values"]}, correct=True),
            ("POST", "/correct", {"results": [fixed]}),
        ),
        on_job("confirm", second),
        on_job("exclude", third),
        Step(
            "revisions",
            "",
            f"revisions {NAME} {first}",
            lambda c: c.revisions(first),
            ("GET", f"/revisions?id={first}"),
        ),
        Step(
            "attach",
            "",
            f"attach {NAME} {first} own.csv",
            lambda c: c.attach(first, "own.csv"),
            ("PUT", log, few),
        ),
        Step(
            "fetch",
            "",
            f"fetch {NAME} {first} -o got",
            lambda c: c.fetch(first, "got"),
            ("GET", log),
        ),
        Step(
            "import 10 rows",
            "",
            f"import {NAME} few.csv",
            lambda c: c.import_results("few.csv"),
            ("POST", "/import", few),
        ),
        Step("a page of rows", "all", http=("GET", "/rows?sort=hardness&search=oven")),
        replace(plain("best", "model"), name="best, after a correction"),
        Step(
            "predict",
            "model",
            "",
            lambda c: c.predict([point]),
            ("POST", "/predict", {"points": [point]}),
        ),
        Step(
            "what if",
            "model",
            "",
            lambda c: c.what_if(point),
            ("POST", "/what-if", {"point": point}),
        ),
        plain("outlook", "model"),
        plain("models", "model"),
        Step("ask for a new batch", "model", f"ask {NAME}", Campaign.ask, ("GET", "/plate")),
        Step(
            "add",
            "",
            f"add {NAME} {typed}",
            lambda c: c.add([point]),
            ("POST", "/add", {"points": [point]}),
        ),
        on_job("replicate", first),
        on_job("reject", f"{first}-r2"),
        Step("lease", http=("POST", "/leases", {})),
        Step("token", "", f"token {NAME} robot", http=("POST", "/tokens", {"label": "robot"})),
        plain("pause", method="POST"),
        plain("resume", method="POST"),
        Step(
            "extend",
            "",
            f"extend {NAME} 10",
            lambda c: c.extend(10),
            ("POST", "/extend", {"evaluations": 10}),
        ),
        Step("report", "model", f"report {NAME}", lambda c: c.report("report.html")),
        Step("figures", "model", python=Campaign.figures),
        Step("screen", "model", f"screen {NAME}", Campaign.screen),
        Step("rules", "model", f"rules {NAME}", Campaign.rules),
        Step(
            "export",
            "all",
            f"export {NAME} -o all.csv",
            lambda c: c.export("all.csv"),
            ("GET", "/export"),
        ),
        Step("dump", "all", f"dump {NAME} -o backup.jsonl"),
        Step("restore", "all", "restore backup.jsonl --store copy.db"),
        Step(
            "update",
            "all",
            "update wider.json",
            lambda c: c.update(wider),
            ("PUT", "/problem", wider),
        ),
        Step("check", "", "check problem.json"),
        Step(
            "init",
            "all",
            "init table.csv --maximize hardness",
            lambda c: Problem.from_table("table.csv", maximize="hardness"),
            ("POST", "/v1/problems/draft", table),
        ),
        Step(
            "create",
            "",
            "create second.json",
            lambda c: Campaign.create(Problem.model_validate(SECOND)).close(),
            ("POST", "/v1/campaigns", SECOND),
        ),
        Step(
            "import the table",
            "all",
            "import second table.csv",
            on_second(Campaign.import_results, "table.csv"),
            ("POST", "/v1/campaigns/second/import", table),
        ),
        Step(
            "run two batches",
            "model",
            "run second --function measure.py:measure",
            on_second(Campaign.run, "measure.py:measure"),
        ),
        Step(
            "learn from another",
            "all",
            f"import second --campaign {NAME}",
            on_second(Campaign.learn_from, NAME),
            ("POST", "/v1/campaigns/second/learn", {"campaign": NAME}),
        ),
        Step("replay", "model", "replay second.json table.csv --runs 3"),
        Step("fit", "model", f"fit table.csv --target hardness {FIT_OPTIONS}"),
        plain("cancel", method="POST"),
    ]


def cpu_seconds():
    return sum(os.times()[:4])


def command_line():
    as_a_users = {name: one for name, one in os.environ.items() if name not in ONE_THREAD}
    for step in (step for step in steps() if step.command):
        started = cpu_seconds()
        command = [sys.executable, "-m", "evohedra", *shlex.split(step.command)]
        subprocess.run(command, check=True, env=as_a_users, input="", capture_output=True)
        yield step.name, cpu_seconds() - started


def python():
    with Campaign.open(NAME) as campaign:
        for step in (step for step in steps() if step.python):
            started = time.perf_counter()
            step.python(campaign)
            yield step.name, time.perf_counter() - started


@contextlib.contextmanager
def started_server():
    """Its first visit to the campaign, which reads all the results, is over."""
    with contextlib.closing(Server(".")) as server:
        while '"event": "campaign"' not in server.log.read_text():
            time.sleep(0.1)
        yield server


def settle(server):
    """Waits until the server and its pool have nothing to do, as they would between clicks."""

    def spent():
        return sum(sum(one.cpu_times()[:2]) for one in server.processes())

    before = -1
    while spent() - before > 0.03:
        before = spent()
        time.sleep(0.25)


def http():
    with started_server() as server, server.client() as client:
        for step in (step for step in steps() if step.http):
            method, route, *body = step.http
            sent = {"content" if isinstance(one, bytes) else "json": one for one in body}
            url = server.url + route if route.startswith("/v1") else f"/{NAME}{route}"
            settle(server)
            started = time.perf_counter()
            client.request(method, url, **sent).raise_for_status()
            yield step.name, time.perf_counter() - started


def pages():
    from playwright.sync_api import sync_playwright

    shown = {
        "plate, as the server's first page": "#plate input",
        "overview": ".tile",
        "its first chart": ".chart .main-svg",
        "plate": "#plate input",
        "results": "#results [data-job]",
        "what-if": "input[type=range]",
        "problem": ".item input",
    }
    with started_server() as server, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.request.post(f"{server.url}/login", form={"token": server.token})
        for name, selector in shown.items():
            if not name.startswith("its "):
                page.goto("about:blank")
                settle(server)
                started = time.perf_counter()
                page.goto(
                    f"{server.url}/campaigns/{NAME}/{name.split(',')[0]}", wait_until="commit"
                )
            page.wait_for_function(f"() => document.querySelector('{selector}')")
            yield name, time.perf_counter() - started


def memory():
    """Of the server and all its processes, after a generation, a prediction and an analysis."""
    with started_server() as server, server.client() as client:
        client.post(f"/{NAME}/plate", content=Path("plate.csv").read_bytes()).raise_for_status()
        for url in (f"/{NAME}/plate", f"/{NAME}/best", f"{server.url}/campaigns/{NAME}/findings"):
            client.get(url).raise_for_status()
        settle(server)
        for name, seconds in (("after use", 0), ("idle", IDLE_SECONDS + 10)):
            time.sleep(seconds)
            yield name, sum(one.memory_info().rss for one in server.processes()) / 1e9


def main():
    parts = {part.__name__: part for part in (command_line, python, http, pages, memory)}
    given = common.options(
        __doc__, parts, sizes="200,2000,20000", repeats=2, keep=None, variant="plain"
    )
    sizes = [int(size) for size in given.sizes.split(",")]
    with tempfile.TemporaryDirectory() as temporary:
        originals = Path(given.keep or temporary, given.variant)
        for size in sizes:
            if not (folder := originals / str(size)).exists():
                prepare(folder, size, PROBLEM | VARIANTS[given.variant])
        for name in given.parts:
            least = {}
            for size, _ in itertools.product(sizes, range(given.repeats)):
                with tempfile.TemporaryDirectory() as copy, contextlib.chdir(copy):
                    shutil.copytree(originals / str(size), copy, dirs_exist_ok=True)
                    work = {step.name: step.work for step in steps()}
                    for step, seconds in parts[name]():
                        print(f"{name}, {size}, {step}: {seconds:.3f}", file=sys.stderr)
                        by_size = least.setdefault(step, {})
                        by_size[size] = min(seconds, by_size.get(size, seconds))
            rows = [
                [step, work.get(step, ""), *(f"{one:.3f}" for one in by_size.values())]
                for step, by_size in least.items()
            ]
            unit = {"command_line": "CPU seconds", "memory": "GB"}.get(name, "seconds")
            common.table([f"{name}, {unit}", "needs", *sizes], rows)


if __name__ == "__main__":
    main()
