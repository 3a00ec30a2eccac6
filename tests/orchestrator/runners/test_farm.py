"""The services of docker-compose.yml as real processes, each killed in mid-generation."""

import os
import re
import sys
from contextlib import closing, suppress
from pathlib import Path

import httpx
import pytest

import passwords
from evohedra import Campaign, Problem, Source
from farm import Farm, compose
from helpers import EXAMPLES, ROOT, category, cli, drive, flat, mixture, save, spec, start, until
from remote import Api, Server

VARIABLES = [mixture("abc", active=[1, 2]), category("s", "xy")]
# Shorter than the default, to keep the tests quick.
HASTY = {"EVOHEDRA_SILENCE_SECONDS": "4"}

pytestmark = [pytest.mark.xdist_group("farm"), pytest.mark.slow]


def measure(point):
    return point["a"] * point["b"] + (point["s"] == "x")


def revive(farm, name):
    if name == "worker":
        rigged = [
            sys.executable,
            ROOT / "tests/rigged_worker.py",
            *farm.services["worker"]["command"][1:],
        ]
        farm.spawn(name, rigged, OPENBLAS_NUM_THREADS="1")
        farm.wait(name)
    else:
        farm.start(name, **HASTY)


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    with closing(Farm(tmp_path_factory.mktemp("farm"))) as farm:
        farm.start("mongo", "redis")
        farm.start("orchestrator", "worker", "flower", **HASTY)
        yield farm


@pytest.fixture(scope="module")
def rigged(farm):
    farm.stop("worker")
    revive(farm, "worker")
    return farm


def client(farm, name=None, url=None):
    return Api(url or farm.url, farm.settings["EVOHEDRA_TOKEN"], name)


def assert_as_on_a_laptop(farm, data):
    """Also shows that no result was lost, and no job or generation doubled."""
    with (
        start(data) as local,
        Campaign.open(data["name"], farm.settings["EVOHEDRA_STORE"]) as remote,
    ):
        until(lambda: remote.status().state == "finished")
        drive(local, measure)
        assert remote.rows() == local.rows()


def test_descriptors_sources_and_fidelities_work_on_the_farm_as_on_a_laptop(farm):
    described = [
        mixture(["Fe", "Co", "Ni"], descriptors="elements"),
        category("s", "xy", descriptors={"x": {"smiles": "CCO"}, "y": {"smiles": "c1ccccc1"}}),
    ]
    fidelities = [{"name": "cheap", "cost": 0.25}, {"name": "exact", "cost": 1}]
    data = spec(described, name="informed", budget=4) | {"fidelities": fidelities}
    earlier = Source("earlier", b"Fe,Co,Ni,s,y\n1,0,0,x,5\n0,1,0,y,2\n0,0,1,x,1")
    settings = farm.settings
    rows = []
    for places in ((settings["EVOHEDRA_STORE"], settings["EVOHEDRA_BROKER"]), ("laptop.db", None)):
        with Campaign.create(data, f"origin{len(rows)}.db") as prepared:
            prepared.import_results(earlier, source="2025")
            prepared.dump(Path("informed.dump"))
        cli("restore", "informed.dump", "--store", places[0])
        with Campaign.open("informed", *places) as campaign:
            drive(campaign, lambda point: point["Fe"] + (point["s"] == "x"))
            assert campaign.status().earlier == {"2025": 3}
            rows.append(campaign.rows())
    assert rows[0] == rows[1]
    assert {row["fidelity"] for row in rows[0] if not row["source"]} == {"cheap", "exact"}


def test_formulas_bounds_and_rules_about_batches_work_on_the_farm_as_on_a_laptop(farm):
    variables = [mixture("ab"), mixture("uv", "inner", total="b"), category("s", "xyz")]
    constraints = [
        {"type": "formula", "formula": "a * u", "max": 0.1},
        {"type": "distinct", "of": ["mix", "inner"], "max": 2},
        {"type": "stock", "formula": "v", "max": 3},
    ]
    objectives = [{"name": "h"}, {"name": "per euro", "goal": "maximize", "formula": "h / cost"}]
    data = spec(variables, constraints, name="posed", objectives=objectives)
    data["derived"] = [{"name": "cost", "formula": "1 + a"}]
    settings = farm.settings
    rows = []
    for places in ((settings["EVOHEDRA_STORE"], settings["EVOHEDRA_BROKER"]), ("laptop.db", None)):
        with Campaign.create(data, *places) as campaign:
            drive(campaign, lambda p: {"h": p["v"] if p["v"] > 0.3 else "<0.3", "h sd": 0.01}, 3)
            rows.append(campaign.rows())
    assert rows[0] == rows[1]
    assert len(rows[0]) == 12
    assert "<0.3" in [row["h"] for row in rows[0]]


def test_the_compose_file_is_valid_and_closed_by_default(tmp_path):
    passwords.ensure(env_file := tmp_path / ".env")
    services = compose(env_file)["services"]
    assert set(services) == {"mongo", "redis", "orchestrator", "worker", "flower", "evaluator"}
    assert {port["host_ip"] for one in services.values() for port in one.get("ports", [])} == {
        "127.0.0.1"
    }
    assert "@mongo:27017/" in services["orchestrator"]["environment"]["EVOHEDRA_STORE"]
    env_file.write_text("")
    with pytest.raises(Exception, match="non-zero exit"):
        compose(env_file)


def test_the_farm_suggests_what_a_laptop_does_and_flower_lists_the_tasks(farm):
    with client(farm) as api:
        data = api.create(spec(VARIABLES, batch=30, budget=90, preset="auto", effort=2))
        while jobs := api.lease():
            api.report(jobs, measure)
        assert api.status()["workers"] == 1
    assert_as_on_a_laptop(farm, data)

    url = f"{farm.settings['EVOHEDRA_FLOWER_URL']}/api/tasks"
    assert httpx.get(url).status_code == 401
    login = "evohedra", farm.services["flower"]["environment"]["EVOHEDRA_FLOWER_PASSWORD"]

    def tasks():
        return [
            task
            for task in httpx.get(url, auth=login).json().values()
            if task["state"] == "SUCCESS"
        ]

    until(
        lambda: (
            {"evohedra.generation", "evohedra.train", "evohedra.evolve"}
            <= {task["name"] for task in tasks()}
        )
    )
    labels = [task["args"] for task in tasks()]
    assert f"{api.name}, generation 2, train 1/1, cluster 1 of 1" in labels
    assert any(
        f"{api.name}, generation 2, evolve 1/" in label and "polyhedr" in label for label in labels
    )
    assert all(len(task["result"]) < 30 for task in tasks())
    secrets = [line.split("=")[1] for line in (farm.folder / ".env").read_text().split()]
    assert not [name for name in farm.processes for secret in secrets if secret in farm.log(name)]


def test_the_thesiss_method_and_the_learners_run_on_workers(farm):
    small = [
        {"family": "rbf", "components": 2},
        {"family": "mlp-ga", "layers": [1], "generations": 20},
    ]
    candidates = [
        *small,
        "polynomial",
        "svr",
        {"family": "fuzzy", "solutions": 1, "tuning_generations": 2},
    ]
    search = {"preset": "generation-control", "models": {"candidates": candidates, "folds": 2}}
    with client(farm) as api:
        data = api.create(spec(VARIABLES, batch=60, budget=120, **search))
        while jobs := api.lease():
            api.report(jobs, measure)
        assert len(api.get(f"{api.path}/models").json()[0]["models"]) == 5
        assert api.get(f"{api.path}/best").json()["predicted"]["point"]["s"] == "x"
    assert_as_on_a_laptop(farm, data)


def test_the_example_evaluator_finishes_the_example_campaign(farm):
    with client(farm, "hcn") as api:
        problem = Problem.from_file(EXAMPLES / "hcn.toml").model_dump(mode="json")
        api.create(problem | {"search": {"batch": 8, "budget": 16}})
        token = cli("token", "hcn", "example", "--store", farm.settings["EVOHEDRA_STORE"]).strip()
        farm.spawn("evaluator", EVOHEDRA_TOKEN=token)
        assert farm.processes["evaluator"].wait(120) == 0, farm.log("evaluator")
        assert api.status()["evaluated"] == 16


@pytest.mark.parametrize("victim", ["child", "worker", "redis", "mongo", "orchestrator"])
def test_a_part_is_killed_in_mid_generation(rigged, victim):
    with client(rigged) as api:
        data = api.create(spec(VARIABLES, budget=12))
        gate, held = rigged.folder / f"hold-{api.name}", rigged.folder / f"held-{api.name}"
        gate.touch()
        api.report(api.lease(), measure)
        pid = int(until(lambda: held.exists() and held.read_text()))
        os.kill(pid, 9) if victim == "child" else rigged.stop(victim)
        gate.unlink()
        if victim == "worker":
            until(lambda: "no worker running" in " ".join(api.status()["needs"]))
        if victim == "mongo":
            assert api.get("/healthz").status_code == 503
        if victim != "child":
            revive(rigged, victim)

        for _ in range(2):
            api.report(until(lambda: _try_lease(api)), measure)
    assert_as_on_a_laptop(rigged, data)


def _try_lease(api):
    with suppress(httpx.TransportError):
        return api.post(f"{api.path}/leases", json={"count": 9, "wait": 5}).json().get("jobs")


@pytest.fixture
def other(rigged, tmp_path):
    """A second server of the farm."""
    store, broker = (rigged.settings[f"EVOHEDRA_{name}"] for name in ("STORE", "BROKER"))
    with closing(Server(tmp_path, "--store", store, "--broker", broker)) as server:
        yield server


def tasks_of(farm, name):
    """How many tasks the workers have begun that train a campaign's models."""
    return len((farm.folder / f"trained-{name}").read_text())


def held_in_generation_2(farm, api):
    """A new campaign's problem, and the file whose removal lets its worker go on."""
    data = api.create(spec(VARIABLES, budget=8))
    (gate := farm.folder / f"hold-{api.name}").touch()
    api.report(api.lease(), measure)
    until((farm.folder / f"held-{api.name}").exists)
    return data, gate


def test_two_servers_answer_and_only_one_computes(rigged, other):
    with client(rigged) as first, Api(other.url, other.token, first.name) as second:
        data = first.create(spec(VARIABLES, budget=16))
        for _ in range(4):
            jobs = flat([first.lease(2), second.lease(2)])
            for api in (first, second):
                api.report(jobs, measure)
    assert_as_on_a_laptop(rigged, data)
    assert tasks_of(rigged, first.name) == 3


def test_a_server_takes_over_from_one_that_died(rigged, other):
    with client(rigged) as survivor, Api(other.url, other.token, survivor.name) as doomed:
        data, gate = held_in_generation_2(rigged, doomed)
        assert not survivor.lease(wait=1)
        assert tasks_of(rigged, doomed.name) == 1
        other.close()
        gate.unlink()
        until(lambda: survivor.status()["generation"] == 2)
        assert "taking over" in rigged.log("orchestrator")
        survivor.report(survivor.lease(), measure)
    assert_as_on_a_laptop(rigged, data)


def test_a_generation_goes_on_when_it_is_resumed_through_another_server(rigged, other):
    with client(rigged) as first, Api(other.url, other.token, first.name) as second:
        data, gate = held_in_generation_2(rigged, first)
        second.post(f"{second.path}/pause").raise_for_status()
        gate.unlink()
        assert not second.lease(wait=2)
        assert (second.status()["pending"], second.status()["stage"]) == (0, None)
        second.post(f"{second.path}/resume").raise_for_status()
        second.report(second.lease(), measure)
    assert_as_on_a_laptop(rigged, data)


def test_a_replay_has_a_task_for_each_run_and_the_result_of_a_laptop(rigged):
    rows = [f"{a / 9},{b / 9},{-abs(a - 3) - abs(b - 6)}" for a in range(10) for b in range(10)]
    Path("table.csv").write_text("\n".join(["a,b,y", *rows]))
    command = "replay", save(spec(name="replayed")), "table.csv", "--runs", 3, "--json"
    on_the_farm = cli(*command, "--broker", rigged.settings["EVOHEDRA_BROKER"])
    assert on_the_farm == cli(*command)
    assert len(re.findall(r"evohedra\.replay\S+ succeeded", rigged.log("worker"))) == 3


def test_a_task_that_always_kills_its_worker_stops_only_its_campaign(rigged):
    with client(rigged, "poison") as poison, client(rigged) as healthy:
        poison.create(spec(VARIABLES))
        data = healthy.create(spec(VARIABLES, budget=12))
        poison.report(poison.lease(), measure)
        while jobs := healthy.lease():
            healthy.report(jobs, measure)
        until(lambda: poison.status()["state"] == "failed")
        assert "generation 2: A task was tried 3 times" in poison.status()["reason"]
        assert "evohedra_tasks_republished_total 0" not in poison.get("/metrics").text
    assert_as_on_a_laptop(rigged, data)


def test_a_worker_does_not_start_without_its_device():
    refusal = cli("worker", "--device", "cuda:99", "--broker", "redis://127.0.0.1:1/0", code=1)
    assert "PyTorch cannot use the device 'cuda:99'" in refusal
