"""Jobs on a real Slurm, and on a scheduler that is only three commands."""

import json
import random
import signal
import subprocess
import time
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from cluster import CPUS, Cluster
from evohedra import Campaign, EvaluatorError, SchedulerCommands, Simulator, Slurm
from evohedra.jobs.outages import crashed_jobs
from helpers import EVOHEDRA, NO_MODEL, cli, environment, save, spec, start, until
from programs import has_slurm

pytestmark = pytest.mark.xdist_group("slurm")

COUNTED = "echo {{id}} >> ../../started\n"
GATE = "while [ ! -e ../../go ]; do sleep 0.1; done\n"
IN_BACKGROUND = {
    "type": "commands",
    "submit": "setsid {{script}} > /dev/null 2>&1 & echo Your job $! was submitted",
    "poll": "echo PID; ps -o pid=,stat= {{ids}} | grep -v Z || true",
    "cancel": "for id in {{ids}}; do kill -- -$id; done",
}


@pytest.fixture(scope="module")
def started_cluster():
    if not has_slurm():
        pytest.skip("Slurm is not installed. `make test` installs it on Debian, as root.")
    with closing(Cluster()) as cluster:
        cluster.start()
        yield cluster


@pytest.fixture
def slurm(started_cluster, monkeypatch):
    monkeypatch.setenv("SLURM_CONF", started_cluster.variables["SLURM_CONF"])
    yield started_cluster
    started_cluster.clear()


@pytest.fixture(params=["slurm", "commands"])
def scheduler(request):
    if request.param == "commands":
        return IN_BACKGROUND
    request.getfixturevalue("slurm")
    return {"type": "slurm"}


def arguments(command, scheduler=None, **search):
    settings = {"poll_seconds": 0.2, **(scheduler or {"type": "slurm"})}
    save({"command": f"{command}echo {{{{a}}}}", "scheduler": settings}, "simulator.json")
    return ["run", save(spec(**NO_MODEL | search)), "--simulator", "simulator.json"]


@contextmanager
def running(arguments):
    with subprocess.Popen([*EVOHEDRA, *map(str, arguments)], env=environment()) as process:
        try:
            yield process
        finally:
            process.kill()


def started():
    return Counter(Path("started").read_text().split() if Path("started").exists() else [])


def stored_jobs():
    with Campaign.open("test") as campaign:
        return campaign.jobs()


def assert_all_done(count, store=None, name="test"):
    with Campaign.open(name, store) as campaign:
        rows = campaign.rows()
    assert [(row["status"], row["y"]) for row in rows] == [("done", row["a"]) for row in rows]
    assert len(rows) == count


def test_200_jobs_survive_ten_kills(slurm):
    command = [*arguments(COUNTED + "sleep 0.2\n", budget=200, batch=40), "--parallel", 24]
    rng = random.Random(0)
    for kill in range(10):
        with running(command) as process:
            before = len(list(Path("evohedra-jobs").glob("test-*")))
            wanted = min(max(before + 1, 17 * kill), 200)
            until(lambda: len(list(Path("evohedra-jobs").glob("test-*"))) >= wanted)  # noqa: B023
            time.sleep(rng.choice([0, 0.01, 0.1]))
        assert process.returncode == -signal.SIGKILL
    cli(*command)
    assert_all_done(200)
    assert (len(started()), set(started().values())) == (200, {1})
    newest = int(slurm.run("sbatch", "--parsable", "--output=/dev/null", "--wrap=true")[0])
    answers = [int(path.read_text()) for path in Path().glob("*/*/.evohedra/submit.out")]
    assert newest - min(answers) == 200, "Slurm numbers every job that was ever submitted."
    with Campaign.open("test") as campaign:
        assert all("stdout.log" in [f.name for f in campaign.files(id)] for id in started())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_its_jobs_running_and_the_next_collects_them(scheduler, stop):
    command = arguments(COUNTED + GATE, scheduler, budget=4)
    with running(command) as process:
        until(lambda: len(started()) == 4 and all(job.scheduler_id for job in stored_jobs()))
        process.send_signal(stop)
        process.wait()
    assert "the scheduler has it as" in cli("jobs", "test")
    Path("go").touch()
    until(lambda: len(list(Path().glob("*/*/.evohedra/exit-code"))) == 4)
    assert "Going on with 4 jobs" in cli(*command)
    assert_all_done(4)
    assert set(started().values()) == {1}


def test_slurm_gets_the_resources_and_a_job_whose_id_was_lost_is_found(slurm):
    settings = {"type": "slurm", "partition": "urgent", "cpus": 2, "memory": "100 MB"}
    command = [*arguments(COUNTED + GATE, settings, budget=1), "--timeout", 90]
    with running(command):
        until(lambda: started() and stored_jobs()[0].scheduler_id)
    assert slurm.run("squeue", "-h", "-o", "%i %j %P %C %m %l") == [
        f"{stored_jobs()[0].scheduler_id} test-g1-001 urgent 2 100M 2:00"
    ]
    Path("evohedra-jobs/test-g1-001/.evohedra/submit.out").unlink()
    with running(command) as process:
        until(Path("evohedra-jobs/test-g1-001/.evohedra/submit.out").exists)
        assert len(slurm.run("squeue", "-h")) == 1
        Path("go").touch()
        assert process.wait(60) == 0
    assert_all_done(1)


def test_a_preempted_job_and_a_lost_node_are_tried_again_and_teach_nothing(slurm):
    # A simulator that stops gracefully prints a value that is not its result.
    command = arguments(f"trap 'echo 99; exit 0' TERM\n{COUNTED}{GATE}", budget=2)
    with running(command) as process:
        until(lambda: sum(started().values()) == 2)
        slurm.run("sbatch", "-p", "urgent", "-c", CPUS, "--output=/dev/null", "--wrap=true")
        until(lambda: sum(started().values()) == 4)
        slurm.run("scontrol", "update", "NodeName=node", "State=DOWN", "Reason=test")
        # It may have come back by itself already.
        slurm.run("scontrol", "update", "NodeName=node", "State=RESUME", check=False)
        until(lambda: sum(started().values()) == 6)
        Path("go").touch()
        assert process.wait(90) == 0
    assert_all_done(2)


def test_a_crash_and_a_time_out_teach_also_when_slurm_has_forgotten_them(slurm):
    script = COUNTED + GATE + "case {{id}} in *1) echo boom >&2; exit 3;; *2) sleep 600;; esac\n"
    command = [*arguments(script, budget=3), "--timeout", 3600]
    with running(command):
        until(lambda: len(started()) == 3)
    slurm.run("scontrol", "update", f"JobId={slurm.jobs()['test-g1-002']}", "EndTime=now+1")
    Path("go").touch()
    until(lambda: not slurm.jobs("PENDING,RUNNING,COMPLETING"))
    # Slurm takes a minute to forget, so here it is made to say nothing.
    Path("squeue").write_text("#!/bin/sh\n")
    Path("squeue").chmod(0o755)
    env = environment() | {"PATH": f"{Path.cwd()}:{environment()['PATH']}"}
    subprocess.run([*EVOHEDRA, *map(str, command)], env=env, check=True)
    with Campaign.open("test") as campaign:
        assert [job.error for job in campaign.jobs()] == [
            "exit code 3: boom",
            "timed out after 3600 s",
        ]
        assert crashed_jobs(campaign.repository) == ("test-g1-001", "test-g1-002")
        assert "scheduler.log" in [file.name for file in campaign.files("test-g1-002")]


def test_a_refusal_stops_the_run_and_spends_nothing(slurm):
    simulator = Simulator(command="echo 1", scheduler=Slurm(partition="absent"))
    with start(spec(**NO_MODEL)) as campaign:
        with pytest.raises(EvaluatorError, match=r"refused .*invalid partition"):
            campaign.run(simulator=simulator)
        assert {job.state for job in campaign.jobs()} == {"queued"}


def test_other_schedulers_time_out_lose_jobs_and_are_polled_with_one_call():
    # The first try of the first job dies together with its script, as on a lost node.
    script = COUNTED + "case $PWD in *001) pkill -9 -s 0;; *002) sleep 600;; esac\necho {{a}}"
    polled = {"poll": "echo {{ids}} >> polls; " + IN_BACKGROUND["poll"], "poll_seconds": 0.1}
    simulator = Simulator(command=script, scheduler=SchedulerCommands(**IN_BACKGROUND | polled))
    with start(spec(budget=3, **NO_MODEL)) as campaign:
        campaign.run(simulator=simulator, timeout=3)
        assert [(job.id, job.error) for job in campaign.jobs()] == [
            ("test-g1-002", "timed out after 3 s")
        ]
    assert started() == {"test-g1-001": 2, "test-g1-002": 1, "test-g1-003": 1}
    assert max(len(line.split()) for line in Path("polls").read_text().splitlines()) >= 2


def test_a_server_keeps_the_jobs_for_an_absent_run_and_a_rejected_one_is_cancelled(
    slurm, api, laptop_server, monkeypatch
):
    api.create(budget=2, batch=2)
    monkeypatch.setenv("EVOHEDRA_TOKEN", api.call("tokens", 201, label="cluster")["token"])
    options = arguments(COUNTED + GATE)[2:]
    command = ["evaluate", api.name, "--url", laptop_server.url, "--lease-seconds", 1, *options]

    def jobs():
        return api.get(f"{api.path}/jobs").json()

    with running(command):
        until(lambda: len(started()) == 2 and all(job["scheduler_id"] for job in jobs()))
    until(lambda: api.status()["overdue"] == 2)
    assert "not being collected" in api.status()["needs"][0]
    assert api.lease(wait=0) == []
    rejected = jobs()[0]["id"]
    api.call("reject", ids=[rejected])
    with running(command) as process:
        until(lambda: rejected not in slurm.jobs() and len(started()) == 3)
        Path("go").touch()
        assert process.wait(60) == 0
    assert (api.status()["evaluated"], set(started().values())) == (2, {1})


def test_a_new_campaign_of_the_same_name_gets_none_of_the_old_results():
    with running(arguments(COUNTED + GATE, IN_BACKGROUND, budget=2)):
        until(lambda: len(started()) == 2)
    Path("go").touch()
    cli(*arguments(COUNTED + GATE, IN_BACKGROUND, budget=2, seed=5), "--store", "new.db")
    assert_all_done(2, "new.db")
    assert json.loads(cli("status", "test", "--json"))["evaluated"] == 0
