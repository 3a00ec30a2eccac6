"""Jobs on a real Slurm, and on a scheduler that is only three commands."""

import json
import os
import random
import shutil
import signal
import subprocess
import time
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from cluster import CPUS, Cluster
from evohedra import Campaign, ConflictError, EvaluatorError, SchedulerCommands, Simulator, Slurm
from evohedra.evaluators import schedulers, submissions
from evohedra.jobs.outages import crashed_jobs
from helpers import EVOHEDRA, NO_MODEL, cli, environment, save, spec, start, until
from programs import has_slurm

pytestmark = [pytest.mark.xdist_group("slurm"), pytest.mark.slow]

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


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(submissions, "PATIENCE_SECONDS", 1)
    monkeypatch.setattr(submissions, "HEARTBEAT_SECONDS", 0.1)


@pytest.fixture
def wrap(monkeypatch):
    """Puts a script in front of a real command. In the script, `real` is that command."""
    folder, path = Path("bin").resolve(), os.environ["PATH"]
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder}:{path}")

    def write(name, script):
        real = f'real() {{ {shutil.which(name, path=path)} "$@"; }}'
        (folder / name).write_text(f"#!/bin/bash\ncd {Path.cwd()}\n{real}\n{script}\n")
        (folder / name).chmod(0o755)

    return write


def run(command, scheduler, **search):
    simulator = Simulator(command=command, scheduler={"poll_seconds": 0.1, **scheduler})
    with start(spec(**{"budget": 1} | NO_MODEL | search)) as campaign:
        campaign.run(simulator=simulator)
        return campaign.rows()


def lines(name):
    return Path(name).read_text().splitlines() if Path(name).exists() else []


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


def test_other_schedulers_time_out_lose_jobs_and_are_polled_with_one_call(impatient):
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


TIMED_OUT = "echo 'sbatch: error: Socket timed out on send/recv operation' >&2; exit 1"
# Several real clusters need an accounting database. So here the one real cluster is called gpu,
# and a command reaches it only by that name.
ON_GPU = """
while (($#)); do
    case $1 in --clusters=*) named=$1;; -M) named=$2; shift;; *) rest+=("$1");; esac; shift
done
[[ ${named:-$SLURM_CLUSTERS} == *gpu ]] || exit 0
unset SBATCH_CLUSTERS SLURM_CLUSTERS
"""


@pytest.fixture
def gpu_cluster(slurm, wrap, monkeypatch):
    """Holds each job until squeue has been asked about it."""
    wrap("sbatch", ON_GPU + 'id=$(real -H "${rest[@]}"); echo $id >> submitted; echo "$id;gpu"')
    wrap("squeue", ON_GPU + 'real "${rest[@]}"; xargs -r scontrol release < submitted; exit 0')
    wrap("scancel", ON_GPU + 'real "${rest[@]}"')
    yield
    shutil.rmtree("bin")  # The real commands clear the cluster.
    monkeypatch.delenv("SLURM_CLUSTERS", raising=False)


@pytest.mark.parametrize(
    ("variables", "command", "settings"),
    [
        ({"SLURM_CLUSTERS": "cpu"}, "echo 1", {"type": "slurm", "options": ["-M", "gpu"]}),
        ({}, "#SBATCH --clusters=gpu # It is larger.\necho 1", {"type": "slurm"}),
        (
            {"SBATCH_CLUSTERS": "gpu"},
            "echo 1",
            {
                "type": "commands",
                "submit": "SLURM_CLUSTERS=$SBATCH_CLUSTERS sbatch --parsable {{script}}",
                "poll": "squeue -h",
                "cancel": "scancel {{ids}}",
            },
        ),
    ],
    ids=["options", "directive", "commands"],
)
def test_a_job_is_followed_on_the_cluster_that_took_it(
    gpu_cluster, monkeypatch, variables, command, settings
):
    monkeypatch.setattr(submissions, "PATIENCE_SECONDS", 1)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert [row["y"] for row in run(command, settings)] == [1]
    assert len(lines("submitted")) == 1


@pytest.mark.parametrize(
    ("clusters", "answer"), [("gpu", 'echo "$id;gpu"'), ("cpu,gpu", TIMED_OUT)], ids=["id", "none"]
)
def test_the_next_run_cancels_a_job_on_the_cluster_that_took_it(
    slurm, gpu_cluster, wrap, monkeypatch, clusters, answer
):
    wrap("sbatch", ON_GPU + 'id=$(real -H "${rest[@]}"); echo $id >> submitted; ' + answer)
    wrap("squeue", "exit 1")
    monkeypatch.setenv("SBATCH_CLUSTERS", clusters)
    with running(arguments("", budget=1)):
        until(lambda: lines("submitted"))
    wrap("squeue", ON_GPU + 'echo CLUSTER: gpu; real "${rest[@]}"')
    monkeypatch.setenv("SBATCH_CLUSTERS", "cpu")
    with Campaign.open("test") as campaign, pytest.raises(ConflictError, match="cancelled"):
        campaign.cancel()
        campaign.run(simulator=Simulator.from_file("simulator.json"))
    assert slurm.run("squeue", "-M", "gpu", "-h") == ["CLUSTER: gpu"]
    assert len(lines("submitted")) == 1


@pytest.mark.parametrize(
    ("script", "settings"),
    [
        # The controller takes each job, but only after sbatch has given up.
        (f'(sleep 0.5; real "$@") > /dev/null 2>&1 & {TIMED_OUT}', {"type": "slurm"}),
        ('real "$@" > /dev/null; echo an unheard-of error >&2; exit 1', {"type": "slurm"}),
        (
            f'real --begin=now+2 "$@" > /dev/null; {TIMED_OUT}',
            {
                "type": "commands",
                "submit": "sbatch --chdir=$PWD --output=/dev/null {{script}}",
                "poll": "squeue -h -o '%i %Z'",
                "cancel": "scancel {{ids}}",
            },
        ),
    ],
    ids=["late", "other words", "commands"],
)
def test_a_job_is_submitted_once_although_the_answer_is_lost(
    slurm, wrap, monkeypatch, script, settings
):
    if settings["type"] == "commands":  # Its job waits for longer, so only its folder can tell.
        monkeypatch.setattr(submissions, "PATIENCE_SECONDS", 0.3)
    wrap("sbatch", f"echo once >> submitted; {script}")
    assert [row["y"] for row in run("echo 1", settings, budget=2)] == [1, 1]
    assert len(lines("submitted")) == 2


def test_a_running_job_whose_submit_command_hung_is_known_by_its_heartbeat(impatient, monkeypatch):
    monkeypatch.setattr(schedulers, "COMMAND_SECONDS", 0.3)
    submit = "echo once >> ../../submitted; (setsid {{script}} > /dev/null 2>&1 &); sleep 600"
    rows = run(COUNTED + "sleep 2; echo 1", IN_BACKGROUND | {"submit": submit})
    assert ([row["y"] for row in rows], lines("submitted")) == ([1], ["once"])


def test_a_job_that_never_shows_up_is_sent_again_and_then_kept_for_the_next_run(monkeypatch):
    monkeypatch.setattr(submissions, "PATIENCE_SECONDS", 0.1)
    silent = {"submit": "echo {{script}} >> ../../submitted; " + TIMED_OUT, "poll_seconds": 0.1}
    with start(spec(budget=1, **NO_MODEL)) as campaign:
        with pytest.raises(EvaluatorError, match=r"no id for test-g1-001, 3 times: .*timed out"):
            campaign.run(simulator=Simulator(command="echo 1", scheduler=IN_BACKGROUND | silent))
        script, *others = lines("submitted")
        assert others == [script] * 2
        subprocess.run([script], check=True)  # The scheduler had it after all.
        done = campaign.run(simulator=Simulator(command="exit 1", scheduler=IN_BACKGROUND))
    assert (done.evaluated, done.failed) == (1, 0)


def test_the_reason_why_jobs_wait_is_shown_once(slurm, wrap, caplog):
    # The jobs are over the partition's limit until squeue has said so three times.
    slurm.run("scontrol", "create", "PartitionName=brief", "Nodes=node", "MaxTime=1")
    mend = "scontrol update PartitionName=brief MaxTime=10"
    wrap("squeue", f'real "$@" | tee -a said; (($(grep -c TimeLimit said) < 6)) || {mend}')
    run("echo 1", {"type": "slurm", "partition": "brief", "options": ["--time=5"]}, budget=2)
    (shown,) = [text for text in caplog.messages if "PartitionTimeLimit" in text]
    assert shown.startswith("test-g1-00") and "Waiting will not change that" in shown


@pytest.mark.parametrize("late", ["out.json", ".evohedra/exit-code"])
def test_a_file_that_shows_late_is_waited_for_however_often_it_is_polled(late):
    # The file is out of sight for ten polls, as behind the cache of a network file system.
    submit = f"{{{{script}}}}; mv {late} ../../hidden; echo 1"
    poll = (
        f"echo >> polls; [ $(wc -l < polls) != 10 ] || mv hidden evohedra-jobs/test-g1-001/{late}"
    )
    scheduler = IN_BACKGROUND | {"submit": submit, "poll": poll, "poll_seconds": 0.1}
    command = COUNTED + "echo 7 > out.json"
    with start(spec(budget=1, **NO_MODEL)) as campaign:
        campaign.run(simulator=Simulator(command=command, results="out.json", scheduler=scheduler))
        assert [row["y"] for row in campaign.rows()] == [7]
    assert started() == {"test-g1-001": 1}


def test_a_result_that_never_shows_fails_its_job(impatient):
    simulator = Simulator(
        command="true", results="out.json", scheduler=IN_BACKGROUND | {"poll_seconds": 0.1}
    )
    with start(spec(budget=1, **NO_MODEL)) as campaign:
        campaign.run(simulator=simulator)
        assert [job.error for job in campaign.jobs()] == ["it wrote no file out.json"]
