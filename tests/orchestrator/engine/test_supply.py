"""Evaluators that work in parallel get jobs as they need them, unless the user sets a batch."""

import logging
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from checker import assert_sound
from evohedra import Problem
from evohedra.engine.supply import jobs_to_prepare
from evohedra.state.demand import Demand
from helpers import hill, spec, start, until


def without_batch(**search):
    data = spec(**search)
    del data["search"]["batch"]
    return data


def test_all_evaluators_start_at_once_and_a_slow_job_holds_up_no_other():
    everyone = threading.Barrier(12, timeout=60)
    started = []

    def measure(point):
        started.append(point)
        if len(started) <= 12 and everyone.wait() == 0:
            until(lambda: len(started) == 30)
        return hill(point)

    with start(data := without_batch(budget=30)) as campaign:
        status = campaign.run(measure, parallel=12)
        assert sum(row["predicted y"] is not None for row in campaign.rows()) >= 12
    assert (status.evaluated, status.failed, status.reason) == (30, 0, "budget")
    assert_sound(data, started)


@pytest.mark.slow
def test_one_evaluator_and_plates_keep_batches_of_eight():
    with start(without_batch(budget=16)) as alone, start(without_batch(budget=16)) as plates:
        alone.run(hill)
        while jobs := plates.ask():
            assert len(jobs) == 8
            plates.tell({job.id: hill(job.point) for job in jobs})
        assert alone.rows() == plates.rows()


def test_a_batch_that_cannot_fill_the_evaluators_is_mentioned_once(caplog):
    def measure(point):
        until(lambda: caplog.records)
        return hill(point)

    with start(spec(batch=2, budget=6)) as campaign, caplog.at_level(logging.WARNING):
        campaign.run(measure, parallel=5)
    (record,) = caplog.records
    assert "search.batch allows only 2 jobs" in record.getMessage()


def test_a_server_serves_waiting_evaluators_but_not_a_robot_that_asks_for_everything(api):
    api.create(without_batch())
    assert len(api.lease(100)) == 8
    assert len(api.lease(20)) == 20
    assert api.status()["pending"] == 28


def test_a_batch_is_stored_only_if_it_was_written():
    for data, follows in ((without_batch(), True), (spec(batch=8), False)):
        stored = Problem.model_validate_json(Problem.model_validate(data).model_dump_json())
        assert (stored.search.batch, stored.follows_demand) == (8, follows)


@pytest.mark.parametrize("seconds", [None, 3600.0])
@given(waiting=st.integers(0, 500), queued=st.integers(0, 500), leased=st.integers(0, 500))
def test_nothing_is_chosen_ahead_for_slow_evaluators(seconds, waiting, queued, leased):
    problem = Problem.model_validate(without_batch())
    jobs = {"queued": queued, "leased": leased}
    size = jobs_to_prepare(problem, Demand(waiting, True, seconds), jobs, [])
    assert size == max(waiting - queued, 0)
