"""Deadlines, leases and jobs in flight, as the plan finds them in a store."""

from datetime import timedelta

import pytest

from evohedra.engine import driver
from evohedra.engine.plan import GRACE, Begin, plan
from evohedra.engine.snapshots import snapshot
from evohedra.jobs import leases
from evohedra.state.repository import now
from helpers import drive, spec, start


def test_a_deadline_counts_from_when_the_batch_was_chosen():
    with start(spec(trigger={"deadline": 3600})) as campaign:
        campaign.tell({campaign.ask()[0].id: 1})
        state = snapshot(campaign.repository)
    assert plan(state, now() + timedelta(minutes=50)) is None
    assert plan(state, now() + timedelta(minutes=61)) == Begin(4)


def test_a_lease_that_ran_out_while_the_server_was_away_gets_time_to_be_renewed():
    with start() as campaign:
        driver.advance(campaign.repository, campaign.runner)
        leases.lease(campaign.repository, 1, 60, "requeue")
        campaign.repository.reachable_since = back = now() + timedelta(hours=1)
        state = snapshot(campaign.repository)
    assert plan(state, back + GRACE / 2) is None
    assert [job.state for job in plan(state, back + GRACE).records] == ["queued"]


@pytest.mark.slow
def test_a_new_job_keeps_away_from_those_in_flight():
    def gap(a, b):
        return abs(a["a"] - b["a"]) + abs(a["b"] - b["b"])

    with start(spec(trigger={"in_flight": 4})) as campaign:
        drive(campaign, generations=1)
        for _ in range(4):
            first, *pending = campaign.ask()
            campaign.tell({first.id: -10})
            assert min(gap(campaign.ask()[-1].point, job.point) for job in pending) > 0.02
