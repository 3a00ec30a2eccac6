"""The farm's speed and its recovery, with the services of docker-compose.yml on this machine."""

import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import common

import httpx
import numpy as np
import psutil

import suite
from evohedra import Campaign, Problem
from evohedra.runners.local import LocalRunner
from evohedra.state.repository import now
from evohedra.store import open_store
from evohedra_schemas.records import Individual, Job, Measurement

sys.path.append(str(Path(__file__).parent.parent / "deploy"))
from farm import Farm

HEAVY = {
    "clusters": {"columns": ["support"], "min_size": 100},
    "models": {
        "candidates": ["gp", {"family": "mlp", "layers": [[1, 12]], "starts": 4, "iterations": 150}]
    },
}


def generation_seconds(name, case, store, broker, generations, **search):
    with Campaign.create(
        Problem.model_validate(case.problem(0, **search) | {"name": name}), store, broker
    ) as campaign:
        jobs, seconds = campaign.ask(), []
        for _ in range(generations):
            values, started = case.truth([job.point for job in jobs]), time.perf_counter()
            campaign.tell(dict(zip((job.id for job in jobs), values, strict=True)))
            jobs = campaign.ask()
            seconds.append(time.perf_counter() - started)
    return seconds


def restart_worker(farm, processes):
    farm.stop("worker")
    farm.spawn("worker", [*farm.services["worker"]["command"][:2], "--concurrency", str(processes)])
    time.sleep(11)  # Until the old one is no longer listed.
    farm.wait("worker")


def workers(farm):
    store, broker = farm.settings["EVOHEDRA_STORE"], farm.settings["EVOHEDRA_BROKER"]
    farm.stop("orchestrator")
    # Eight clusters of 200 results, and then a batch of 48.
    heavy, seconds = suite.catalyst(0, 11, 8, 1600, 1648), {}
    for count in (1, 2):
        restart_worker(farm, count)
        # The first run loads torch in each process.
        generation_seconds(
            f"warm{count}", suite.catalyst(0, 11, 4, 500, 548), store, broker, 1, **HEAVY
        )
        names = (f"heavy{count}-{repeat}" for repeat in range(3))
        seconds[count] = np.median(
            [generation_seconds(n, heavy, store, broker, 1, **HEAVY) for n in names]
        )
    print(
        f"A training-heavy generation: {seconds[1]:.1f} s on one process, "
        f"{seconds[2]:.1f} s on two: {seconds[1] / seconds[2]:.2f} times as fast"
    )
    usual = suite.catalyst(0)
    local = generation_seconds("local", usual, farm.folder / "local.db", LocalRunner(), 7)
    remote = generation_seconds("remote", usual, store, broker, 7)
    print(
        f"A usual generation: {np.median(local):.2f} s on a laptop's store and runner, "
        f"{np.median(remote):.2f} s on the farm"
    )
    farm.start("orchestrator")


def client(farm, name):
    headers = {"Authorization": f"Bearer {farm.settings['EVOHEDRA_TOKEN']}"}
    return httpx.Client(base_url=f"{farm.url}/v1/campaigns/{name}/", headers=headers, timeout=120)


def create(farm, name, batch, budget, **search):
    problem = suite.valero(batch, budget).problem(0, **{"preset": "plain-ga"} | search) | {
        "name": name
    }
    with client(farm, name) as api:
        api.post(f"{farm.url}/v1/campaigns", json=problem).raise_for_status()


def lease(api, count, **options):
    return (
        api.post("leases", json={"count": count, "wait": 30, **options})
        .raise_for_status()
        .json()["jobs"]
    )


def report(api, jobs):
    results = [{"id": job["id"], "values": {"y": job["point"]["x1"]}} for job in jobs]
    return api.post("results", json={"results": results}).raise_for_status().json()["measured"]


def throughput(farm):
    for name, size in (("singly", 1), ("in bulk", 500)):
        create(farm, name, 2000, 2000)
        with client(farm, name) as api:
            jobs, started = lease(api, 2000), time.perf_counter()
            stored = sum(
                len(report(api, jobs[first : first + size])) for first in range(0, 2000, size)
            )
        print(
            f"Journaled results a second, {name}: {stored / (time.perf_counter() - started):,.0f}"
        )

    def evaluator(number):
        done = []
        with client(farm, "crowd") as api:
            while jobs := lease(api, 1, request_id=f"{number}-{len(done)}"):
                done += report(api, jobs)
        return done

    create(farm, "crowd", 320, 1280)
    with ThreadPoolExecutor(32) as pool:
        started, shares = time.perf_counter(), list(pool.map(evaluator, range(32)))
    ids = [id for share in shares for id in share]
    print(
        f"32 evaluators: {len(ids)} results, {len(set(ids))} distinct, "
        f"at least {min(map(len, shares))} each, in {time.perf_counter() - started:.1f} s"
    )


def lease_cost(farm):
    create(farm, "large", 1000, 10**6)
    with (
        client(farm, "large") as api,
        closing(open_store(farm.settings["EVOHEDRA_STORE"])) as store,
    ):
        point, stored = lease(api, 1)[0]["point"], 0
        for total in (10_000, 100_000):
            for first in range(stored, total, 10_000):
                shared = [
                    {"campaign": "large", "id": f"old{i}", "point": point}
                    for i in range(first, first + 10_000)
                ]
                store.insert([Individual(**one) for one in shared])
                store.insert([Job(**one, individual=one["id"], state="done") for one in shared])
                store.insert(
                    [
                        Measurement(
                            **one,
                            trial=one["id"],
                            individual=one["id"],
                            values={"y": 0},
                            problem_version=1,
                            received=now(),
                        )
                        for one in shared
                    ]
                )
            stored, seconds = total, []
            for _ in range(300):
                started = time.perf_counter()
                lease(api, 1)
                seconds.append(time.perf_counter() - started)
            memory = psutil.Process(farm.processes["orchestrator"].pid).memory_info().rss / 2**20
            print(
                f"With {total:,} individuals a lease takes {1000 * np.median(seconds):.1f} ms, "
                f"and the server has {memory:.0f} MB"
            )
        api.post("cancel")


def recovery(farm):
    """From a part's return to the next batch, when it was killed during a training task."""
    slow = {
        "preset": "individual-control",
        "models": {
            "candidates": [{"family": "mlp", "layers": [[1, 12]], "starts": 6, "iterations": 200}]
        },
    }
    rows = []
    for victim in ("child", "worker", "redis", "mongo", "orchestrator"):
        create(farm, victim, 200, 400, **slow)
        with client(farm, victim) as api:
            report(api, lease(api, 200))
            while api.get(f"{farm.url}/v1/campaigns/{victim}").json()["stage"] != "train":
                time.sleep(0.02)
            time.sleep(0.7)
            if victim == "child":
                for child in psutil.Process(farm.processes["worker"].pid).children():
                    os.kill(child.pid, 9)
            else:
                farm.stop(victim)
                farm.spawn(victim)
            started, jobs = time.perf_counter(), []
            while not jobs:
                with suppress(httpx.HTTPError):
                    time.sleep(0.1)
                    jobs = lease(api, 200, wait=1)
            rows.append([victim, f"{time.perf_counter() - started:.0f}"])
    common.table(["killed", "seconds from its restart to the next batch"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (throughput, lease_cost, workers, recovery)}
    given = common.options(__doc__, parts)
    with tempfile.TemporaryDirectory() as folder, closing(Farm(folder)) as farm:
        farm.start("mongo", "redis")
        farm.start("orchestrator", "worker")
        for name in given.parts:
            parts[name](farm)
