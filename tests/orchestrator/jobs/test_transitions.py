"""Each event in the life of a job, from each state."""

from datetime import UTC, datetime
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evohedra.jobs.transitions import Event, after, answered, is_unseen, queued_again
from evohedra_schemas.records import Hold, Job, JobState

STATES = get_args(JobState)
HOLD = Hold(holder="robot", expires=datetime(2027, 1, 1, tzinfo=UTC), on_expiry="hold")
# Any event that a state does not list here means nothing in it.
LIFE = {
    "queued": {
        "lease": "leased",
        "renew": "leased",
        "fail": "failed",
        "measure": "done",
        "retry": "queued",
        "cancel": "cancelled",
        "withdraw": "withdrawn",
    },
    "leased": {
        "renew": "leased",
        "release": "queued",
        "hold": "overdue",
        "requeue": "queued",
        "fail": "failed",
        "measure": "done",
        "cancel": "cancelled",
    },
    "overdue": {
        "renew": "leased",
        "release": "queued",
        "fail": "failed",
        "measure": "done",
        "retry": "queued",
        "cancel": "cancelled",
    },
    "failed": {"release": "queued", "measure": "done", "retry": "queued"},
    "done": {"retract": "failed"},
    "cancelled": {"measure": "done"},
    "withdrawn": {"measure": "done"},
}


def job(state="queued", **fields):
    return Job(campaign="c", id="j", individual="j", point={"a": 1, "b": 2}, state=state, **fields)


@pytest.mark.parametrize("state", STATES)
def test_each_event_leads_from_a_state_to_one_other_or_means_nothing(state):
    found = {event: after(job(state), event) for event in get_args(Event)}
    assert {event: new for event, new in found.items() if new} == {
        event: job(target) for event, target in LIFE[state].items()
    }


def test_an_event_brings_its_changes_only_where_it_applies():
    assert after(job(), "lease", lease="x", hold=HOLD) == job("leased", lease="x", hold=HOLD)
    assert after(job("done"), "lease", lease="x") is None


def test_a_result_clears_the_error_of_a_job_that_had_failed():
    assert answered(job("failed", error="leak", failures=1)) == job("done", failures=1)
    assert answered(job("done")) is None


@pytest.mark.parametrize(
    ("state", "event"), [("leased", "release"), ("leased", "requeue"), ("overdue", "retry")]
)
def test_a_job_that_breaks_a_new_rule_is_cancelled_and_not_queued_again(state, event):
    assert after(job(state, flag="the bounds of a"), event).state == "cancelled"


@pytest.mark.parametrize("event", ["cancel", "withdraw"])
def test_calling_a_retry_off_leaves_the_job_failed_with_what_was_made(event):
    first, second = {"a": 1, "b": 2}, {"a": 1.5, "b": 2}
    retried = job(spoiled=(first, second))
    assert after(retried, event) == job("failed", spoiled=(first,), dosed={"a": 1.5})


def test_a_job_that_is_queued_again_is_held_by_nobody():
    assert queued_again(job("overdue", hold=HOLD, lease="x")) == job()
    assert queued_again(job(asked=True)) == job()
    assert queued_again(job("leased", hold=HOLD, lease="x"), "release") == job()
    assert queued_again(job("leased", hold=HOLD, lease="x")) is None


def test_only_a_queued_job_that_is_on_no_plate_is_unseen():
    assert [state for state in STATES if is_unseen(job(state))] == ["queued"]
    assert not is_unseen(job(asked=True))


@given(st.lists(st.sampled_from(get_args(Event))), st.sampled_from([None, "a rule"]))
def test_whatever_has_happened_to_a_job_its_result_is_taken(events, flag):
    current = job(flag=flag, spoiled=({"a": 3, "b": 2},))
    for event in events:
        current = after(current, event) or current
    assert (answered(current) or current).state == "done"
    assert current.point == job().point
