"""`evohedra run` with evaluators that work, fail, hang and get killed."""

import json
import signal
import subprocess
import threading
import time
from pathlib import Path

import psutil
import pytest

from evohedra import Campaign, ConflictError, EvaluatorError
from helpers import EVOHEDRA, NO_MODEL, cli, environment, hill, read_csv, save, spec, start, until

SCRIPT = """
import json, os, sys, time
from pathlib import Path

def measure(point):
    with open("calls", "a") as log:
        print(json.dumps(point), file=log)
    call = len(Path("calls").read_text().splitlines())
    print("some chatter")
    {}
    return {{"y": point["a"], "seconds": 3}}

if __name__ == "__main__":
    print(json.dumps(measure(json.load(sys.stdin))))
"""
BOTH = [("--command", "python sim.py"), ("--function", "sim.py:measure")]


def simulator(*lines):
    Path("sim.py").write_text(SCRIPT.format("\n    ".join(lines)))
    return save(spec(budget=8, **NO_MODEL))


def calls():
    return [json.loads(line) for line in Path("calls").read_text().splitlines()]


def hung():
    text = until(lambda: Path("pid").exists() and Path("pid").read_text())
    return int(text)


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.slow
@pytest.mark.parametrize("evaluator", BOTH)
def test_bad_evaluations_fail_their_jobs_and_the_campaign_goes_on(evaluator):
    problem = simulator(
        "if call == 1: raise RuntimeError('furnace on fire')",
        "if call == 2: Path('pid').write_text(str(os.getpid())); time.sleep(600)",
        "if call == 3: return {'y': float('nan')}",
        "if call == 4: sys.stdout.flush(); os._exit(0)",
        "if call == 5: return {'yield': 1}",
        "if call == 6: os.kill(os.getpid(), 9)",
    )
    output = cli("run", problem, *evaluator, "--timeout", 4)
    cli("export", "test", "-o", "all.csv")
    rows = read_csv("all.csv")
    assert [row["status"] for row in rows] == ["failed"] * 6 + ["done"] * 2
    expected = [
        "furnace on fire",
        "timed out after 4 s",
        "y: should be",
        "not JSON|code 0",
        "no value for 'y'",
        "code",
    ]
    for row, words in zip(rows, expected, strict=False):
        assert any(word in row["note"] for word in words.split("|")), row["note"]
    assert "best y" in output
    assert gone(hung())


@pytest.mark.slow
def test_an_evaluator_that_always_fails_stops_the_run_and_spends_nothing():
    problem = simulator()
    output = cli("run", problem, "--command", "python smi.py", code=1)
    assert "times in a row" in output
    assert "smi.py" in output
    cli("run", problem, "--command", "python sim.py")
    assert json.loads(cli("status", "test", "--json"))["evaluated"] == 8


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_resumes_and_repeats_no_stored_result(stop):
    problem = simulator("if call == 6: Path('pid').write_text(str(os.getpid())); time.sleep(600)")
    with subprocess.Popen([*EVOHEDRA, "run", problem, *BOTH[0]], env=environment()) as process:
        pid = hung()
        process.send_signal(stop)
    assert process.returncode == (-9 if stop == signal.SIGKILL else 130)
    until(lambda: gone(pid))
    cli("run", problem, *BOTH[0])
    with Campaign.open("test") as campaign:
        points = [{"a": row["a"], "b": row["b"]} for row in campaign.rows()]
        assert campaign.status().evaluated == 8
    assert calls() == points[:6] + points[5:]


def test_evaluations_run_at_once():
    barrier = threading.Barrier(4, timeout=60)
    with start(spec(budget=8)) as campaign:
        status = campaign.run(lambda point: (barrier.wait(), hill(point))[1], parallel=4)
    assert (status.evaluated, status.failed, status.state) == (8, 0, "finished")


def test_a_function_object_that_always_fails_raises():
    with start(spec(**NO_MODEL)) as campaign, pytest.raises(EvaluatorError, match="KeyError: 'c'"):
        campaign.run(lambda point: point["c"])


@pytest.mark.slow
def test_a_larger_budget_in_the_file_continues_and_other_changes_are_refused():
    cli("run", simulator(), *BOTH[1])
    cli("run", save(spec(budget=10, **NO_MODEL)), *BOTH[1])
    assert len(calls()) == 10
    assert "differs" in cli("run", save(spec(goal="minimize")), *BOTH[1], code=1)


@pytest.mark.slow
def test_resuming_from_the_file_keeps_an_extension():
    cli("run", problem := simulator(), *BOTH[1])
    cli("extend", "test", 2)
    cli("run", problem, *BOTH[1])
    assert len(calls()) == 10


def test_a_pause_lets_the_evaluations_under_way_finish():
    started, paused = threading.Event(), threading.Event()

    def measure(point):
        if point == jobs[0].point:
            started.wait(60)
            campaign.pause()
        elif point == jobs[1].point:
            started.set()
            paused.wait(60)
            time.sleep(0.5)
        return 1

    with start() as campaign:
        jobs = campaign.ask()
        campaign.retry([job.id for job in jobs])
        with pytest.raises(ConflictError, match="paused"):
            campaign.run(measure, parallel=2, on_outcome=lambda outcome: paused.set())
        assert campaign.status().evaluated == 2
