"""The HTTP API of a real `evohedra serve`, on SQLite with no broker."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import httpx
import psutil
import pytest

from evohedra import Campaign, Problem
from evohedra_schemas.http import MAX_BODY_BYTES
from evohedra_schemas.records import Measurement
from helpers import EVOHEDRA, EXAMPLES, cli, environment, linear, spec, until
from remote import Api, Server

pytestmark = pytest.mark.slow


def stored(server, api):
    return Campaign.open(api.name, server.folder / "evohedra.db")


def ids(jobs):
    return [job["id"] for job in jobs]


def test_a_campaign_runs_to_its_end(api):
    api.create(budget=6)
    api.report(api.lease())
    last = api.lease()
    api.report(last[:1])
    assert api.call("results", results=[{"id": last[1]["id"], "error": "spilt"}])["failed"] == ids(
        last[1:]
    )
    assert api.call("leases", wait=60)["state"] == "finished"
    assert [api.status()[key] for key in ("generation", "evaluated", "failed")] == [2, 5, 1]
    assert api.name in [one["name"] for one in api.get("/v1/campaigns").json()["campaigns"]]
    assert f'evohedra_jobs{{campaign="{api.name}",state="done"}} 5.0' in api.get("/metrics").text
    api.call("extend", evaluations=3)
    assert len(api.lease()) == 3


def test_the_same_request_gives_the_same_jobs(api):
    api.create(batch=12)
    first = api.lease(2, request_id="one")
    api.report(first[:1])
    assert ids(api.lease(5, request_id="one")) == ids(first)
    with ThreadPoolExecutor(4) as pool:
        assert (
            len(
                {
                    str(ids(jobs))
                    for jobs in pool.map(lambda _: api.lease(3, request_id="two"), range(4))
                }
            )
            == 1
        )
    assert len(api.lease()) == 7


def test_a_repeated_request_never_gets_a_job_that_another_holds_by_now(api):
    api.create(batch=2)
    kept, lost = api.lease(request_id="slow")
    api.call("leases/release", lease="slow", ids=ids([lost]))
    assert ids(api.lease()) == ids([lost])
    assert ids(api.lease(request_id="slow")) == ids([kept])


def test_eight_evaluators_get_eight_jobs_and_a_double_post_makes_one_generation(api):
    api.create(batch=8)
    with ThreadPoolExecutor(8) as pool:
        jobs = [job for (job,) in pool.map(lambda _: api.lease(1), range(8))]
        assert len(set(ids(jobs))) == 8
        api.report(jobs[:7])
        receipts = list(pool.map(lambda _: api.report(jobs[7:]), range(2)))
    assert sorted(len(receipt["measured"]) for receipt in receipts) == [0, 1]
    assert len(api.lease()) == 8
    assert api.lease(wait=1.5) == []
    assert [api.status()[key] for key in ("generation", "evaluated", "pending")] == [2, 8, 8]


def test_a_dead_evaluators_job_is_recovered_and_a_late_result_is_kept(api, laptop_server):
    api.create(batch=2)
    dead, slow = api.lease(1, seconds=0.2, on_expiry="requeue"), api.lease(1, seconds=0.2)
    until(lambda: api.status()["overdue"] == 1)
    assert ids(api.lease()) == ids(dead)
    assert api.lease(wait=0) == []
    assert "waiting for a person" in api.status()["needs"][0]
    assert api.report(slow)["late"] == ids(slow)
    assert api.report(dead)["late"] == []
    with stored(laptop_server, api) as campaign:
        assert [row["status"] for row in campaign.rows()[:2]] == ["done", "late"]


def test_a_lease_can_be_renewed_released_and_retried(api):
    api.create(batch=2)
    jobs = api.lease(seconds=0.1, request_id="r")
    until(lambda: api.status()["overdue"] == 2)
    api.call("retry", ids=ids(jobs[:1]))
    assert api.call("leases/renew", lease="r", seconds=600)["ids"] == ids(jobs[1:])
    api.call("retry", 409, ids=ids(jobs[1:]))
    assert api.call("leases/release", lease="another", ids=ids(jobs))["ids"] == []
    assert api.call("leases/release", lease="r")["ids"] == ids(jobs[1:])
    assert ids(api.lease()) == ids(jobs)


def test_a_conflicting_result_gets_409_and_stays_on_record(api, laptop_server):
    api.create()
    jobs = api.lease()
    api.report(jobs[:1], lambda point: 1)
    for _ in range(2):
        assert api.report(jobs[:2], lambda point: 2, expect=409)["conflicts"] == ids(jobs[:1])
    assert [api.status()[key] for key in ("evaluated", "conflicts")] == [2, 1]
    with stored(laptop_server, api) as campaign:
        kept = campaign.repository.find(Measurement, key=jobs[0]["id"])
    assert [(one.state, one.values["y"]) for one in kept] == [("measured", 1), ("conflict", 2)]


def test_a_quorum_starts_the_next_generation_once(api):
    api.create(trigger={"quorum": 0.75})
    jobs = api.lease()
    api.report(jobs[:2])
    assert api.lease(wait=0.7) == []
    api.report(jobs[2:3])
    assert len(api.lease()) == 4
    api.report(jobs[3:])
    assert api.lease(wait=1.2) == []


def test_a_deadline_starts_the_next_generation_once_something_is_in(api):
    api.create(trigger={"deadline": 0.2})
    jobs = api.lease()
    assert api.lease(wait=1.5) == []
    api.report(jobs[:1])
    assert {job["generation"] for job in api.lease()} == {2}


def test_jobs_in_flight_are_topped_up(api):
    api.create(trigger={"in_flight": 5}, budget=8)
    jobs = api.lease()
    assert len(jobs) == 5
    api.report(jobs[:2])
    assert len(api.lease()) == 2
    api.report(jobs[2:])
    assert len(api.lease()) == 1


def test_pause_resume_and_cancel(api):
    api.create()
    jobs = api.lease(1)
    assert api.call("pause")["state"] == "paused"
    assert api.lease(wait=0) == []
    api.report(jobs)
    api.call("resume")
    assert len(api.lease(1)) == 1
    api.call("cancel")
    assert api.lease() == []
    api.call("resume", 409)


def test_an_evaluators_token_opens_nothing_else_and_can_be_revoked(api, laptop_server):
    api.create()
    token = api.call("tokens", 201, label="robot")["token"]
    with Api(api.base_url, token, api.name) as robot, Api(api.base_url, token) as elsewhere:
        robot.report(robot.lease(1))
        for route in ("pause", "tokens", "retry"):
            robot.call(route, 403)
        elsewhere.call("leases", 403)
        assert {
            robot.get(path).status_code for path in (robot.path, "/v1/campaigns", "/metrics")
        } == {403}
        api.call("tokens/revoke", 204, label="robot")
        robot.call("leases", 401)
    for path in laptop_server.folder.glob("*"):
        assert token.encode() not in path.read_bytes()


def test_the_defaults_are_closed(api, laptop_server):
    paths = api.get("/openapi.json").json()["paths"]
    for path, methods in paths.items():
        for method in methods:
            url = laptop_server.url + path.replace("{name}", "x")
            for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer"}):
                assert httpx.request(method, url, headers=headers).status_code == (
                    200 if path == "/healthz" else 401
                )
    listening = psutil.Process(laptop_server.process.pid).net_connections()
    assert {one.laddr.ip for one in listening if one.status == "LISTEN"} == {"127.0.0.1"}
    assert (laptop_server.folder / "evohedra.token").stat().st_mode & 0o077 == 0
    log = laptop_server.log.read_text()
    assert laptop_server.token not in log
    assert json.loads(log.splitlines()[0])["event"] == "serving"


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ('{"results": [{"id": "ID", "values": {"y": NaN}}]}', 422, "y: should be"),
        (
            '{"results": [{"id": "ID", "values": {"y": 1}}, {"id": "no", "values": {"y": 1}}]}',
            422,
            "no such job",
        ),
        ('{"results": [{"id": "ID", "values": {"Y": 1}}]}', 422, "Did you mean 'y'"),
        ('{"results": [{"id": "ID", "valeus": {"y": 1}}]}', 422, "unknown key 'valeus'"),
        ('{"results": [', 422, "must be JSON"),
        ("[" * 100_000, 400, "parsing"),
        (" " * (MAX_BODY_BYTES + 1), 413, "at most"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_body_is_refused_and_changes_nothing(api, body, status, words):
    api.create()
    content = body.replace("ID", api.lease()[0]["id"]).encode()
    response = api.post(f"{api.path}/results", content=iter([content]))
    assert (response.status_code, words in response.text) == (status, True), response.text
    assert api.status()["evaluated"] == 0


def test_a_bad_problem_is_refused_with_the_reason(api):
    response = api.post(
        "/v1/campaigns", json=spec(constraints=[linear("ab", min=3)], name=api.name)
    )
    assert (response.status_code, "constraint 1" in response.text) == (422, True)
    assert api.get(api.path).status_code == 404
    assert api.post("/v1/campaigns", json=api.create()).status_code == 409


def test_the_example_robot(api, laptop_server):
    problem = Problem.from_file(EXAMPLES / "hcn.toml").model_dump(mode="json")
    api.create(problem | {"search": {"batch": 8, "budget": 16}})
    token = api.call("tokens", 201, label="robot")["token"]
    command = [sys.executable, "-S", EXAMPLES / "robot.py", laptop_server.url, api.name]
    subprocess.run(command, env=environment(EVOHEDRA_TOKEN=token), check=True, timeout=120)
    assert api.status()["evaluated"] == 16


def test_an_evaluator_renews_its_lease(api, laptop_server, monkeypatch):
    api.create(batch=1, budget=1)
    monkeypatch.setenv("EVOHEDRA_TOKEN", laptop_server.token)
    command = 'echo "call$EVOHEDRA_TOKEN" >> calls; sleep 5; echo 7'
    cli(
        "evaluate",
        api.name,
        "--url",
        laptop_server.url,
        "--command",
        command,
        "--lease-seconds",
        3,
        "-j",
        2,
    )
    assert Path("calls").read_text() == "call\n"
    assert api.status()["best"]["values"] == {"y": 7}


def test_an_evaluator_keeps_a_result_while_the_server_is_away_even_if_it_is_killed(tmp_path):
    with closing(Server(tmp_path)) as server, Api(server.url, server.token) as api:
        api.create(batch=1, budget=2)
        work = "echo call >> calls; while [ ! -e go ]; do sleep 0.1; done; echo 7"
        arguments = ["evaluate", api.name, "--url", server.url, "--command", work]
        with subprocess.Popen([*EVOHEDRA, *arguments], env=environment()) as evaluator:
            until(Path("calls").exists)
            server.close()
            Path("go").touch()
            until(lambda: list(Path(".evohedra-outbox").glob("*/*.json")))
            time.sleep(0.5)
            assert evaluator.poll() is None
            evaluator.kill()
        server.start()
        cli(*arguments)
        assert (api.status()["evaluated"], Path("calls").read_text()) == (2, "call\n" * 2)


def test_schemathesis_finds_no_server_error(tmp_path):
    with closing(Server(tmp_path)) as server, Api(server.url, server.token, "fuzzed") as api:
        api.create()
        # Most generated requests go to a campaign that exists, and none waits in a long poll.
        Path("schemathesis.toml").write_text('hooks = "hooks.py"\n')
        Path("hooks.py").write_text(
            "import schemathesis\n\n"
            "@schemathesis.hook\n"
            "def before_call(context, case, kwargs):\n"
            "    if case.path_parameters and len(str(case.path_parameters.get('name'))) % 4:\n"
            "        case.path_parameters['name'] = 'fuzzed'\n"
            "    if isinstance(case.body, dict) and isinstance(case.body.get('wait'), "
            "int | float):\n"
            "        case.body['wait'] = min(case.body['wait'], 0.01)\n"
        )
        options = (
            "--checks not_a_server_error --phases coverage,fuzzing --max-examples 12 --seed 1 "
            "--suppress-health-check all --exclude-path-regex cancel"
        )
        command = [
            "schemathesis",
            "run",
            f"{server.url}/openapi.json",
            "-H",
            f"Authorization: Bearer {server.token}",
        ]
        done = subprocess.run(
            [*command, *options.split()], env=environment(), capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout[-6000:]
        assert '"level": "error"' not in server.log.read_text()
