"""An evaluator that is down, and a store that takes no more: neither may cost anything."""

import itertools
import threading
from pathlib import Path

import pytest

from evohedra import ConflictError, EvaluatorError, Outcome, StoreError
from evohedra_schemas.records import Generation, Measurement
from helpers import NO_MODEL, hill, spec, start


def down_during(calls):
    count = itertools.count(1)

    def measure(point):
        if next(count) in calls:
            raise OSError("no licence")
        return hill(point)

    return measure


@pytest.mark.slow
@pytest.mark.parametrize("parallel", [1, 4])
def test_an_outage_stops_the_run_and_costs_nothing(parallel):
    with start(spec(batch=8, budget=40, **NO_MODEL)) as campaign:
        with pytest.raises(EvaluatorError, match="no licence"):
            campaign.run(down_during(range(13, 10**6)), parallel=parallel)
        status = campaign.status()
        assert (status.state, status.evaluated, status.failed) == ("running", 12, 0)
        assert "seems to be down" in status.needs[0]
        status = campaign.run(hill, parallel=parallel)
        assert (status.reason, status.evaluated, status.failed) == ("budget", 40, 0)
        assert not any(one.failed for one in campaign.repository.find(Generation))


def test_a_run_outlasts_a_short_outage():
    with start(spec(batch=8, budget=40, **NO_MODEL)) as campaign:
        status = campaign.run(down_during(range(11, 25)))
    assert (status.evaluated, status.failed) == (40, 0)


def test_crashes_in_a_row_count_when_the_control_works():
    with start(spec(batch=8, budget=24, **NO_MODEL)) as campaign:
        status = campaign.run(down_during(range(10, 14)))
        controls = [row for row in campaign.rows() if "control" in row["id"]]
        assert [job.error[:19] for job in campaign.jobs()] == ["OSError: no licence"] * 4
    assert (status.evaluated, status.failed, len(controls)) == (20, 4, 1)


def test_slow_results_are_awaited_before_quick_crashes_stop_a_run():
    crashes, count = threading.Semaphore(0), itertools.count()

    def measure(point):
        if 1 <= next(count) <= 11:
            raise ValueError("diverged")
        for _ in range(11):
            crashes.acquire(timeout=60)
        crashes.release(11)
        return 1

    with start(spec(batch=12, budget=12, **NO_MODEL)) as campaign:
        status = campaign.run(measure, parallel=12, on_outcome=lambda outcome: crashes.release())
    assert (status.state, status.failed) == ("finished", 11)


@pytest.mark.slow
def test_an_outage_over_ask_and_tell_ends_in_a_pause(location):
    with start(spec(budget=8, **NO_MODEL), location) as campaign:
        campaign.tell({job.id: 1 for job in campaign.ask()})
        with pytest.raises(ConflictError, match="fails also where it once worked"):
            while jobs := campaign.ask():
                campaign.tell([Outcome(id=job.id, error="no licence") for job in jobs])
        campaign.resume()
        while jobs := campaign.ask():
            campaign.tell({job.id: 1 for job in jobs})
        assert (campaign.status().failed, campaign.status().reason) == (0, "budget")


def test_an_outage_over_http_is_undone(api):
    api.create(budget=8)
    api.report(api.lease())
    for count in (4, 1):
        jobs = api.lease()
        assert len(jobs) == count
        api.call("results", results=[{"id": job["id"], "error": "no licence"} for job in jobs])
    assert len(api.lease()) == 5
    assert api.status()["failed"] == 0


def test_faults_of_the_instrument_call_for_no_control():
    with start(spec(**NO_MODEL)) as campaign:
        campaign.tell({job.id: 1 for job in campaign.ask()})
        campaign.tell(Outcome(id=j.id, error="x", instrument_fault=True) for j in campaign.ask())
        assert {job.generation for job in campaign.ask()} == {3}


def test_every_result_that_a_full_disk_refuses_is_printed_as_a_plate():
    everyone = threading.Barrier(8, timeout=60)

    def measure(point):
        if everyone.wait() == 0:  # SQLite then answers as it does when the disk is full.
            database.execute(
                "CREATE TRIGGER full BEFORE INSERT ON records "
                "BEGIN SELECT RAISE(FAIL, 'database or disk is full'); END"
            )
        everyone.wait()
        return hill(point)

    with start(spec(batch=8, **NO_MODEL)) as campaign:
        store = campaign.repository._store
        database = store._db
        with pytest.raises((EvaluatorError, StoreError), match="disk is full") as raised:
            campaign.run(measure, parallel=8)
        assert not store.find(Measurement, "test")
        database.execute("DROP TRIGGER full")
        Path("saved.csv").write_text(str(raised.value).partition("`tell` it:\n")[2])
        assert len(campaign.tell_plate("saved.csv").measured) == 8
        assert all(row["y"] == hill(row) for row in campaign.rows())


def test_on_plates_a_control_waits_for_a_whole_batch_to_fail():
    with start(spec(batch=8, **NO_MODEL)) as campaign:
        first, *others = campaign.ask()
        campaign.tell({first.id: 1})
        for size in (8, 1):
            campaign.tell(Outcome(id=job.id, error="no licence") for job in others)
            others = campaign.ask()
            assert len(others) == size
