"""Each rule of the plan, on snapshots that are made by hand. A batch has 4 jobs."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from evohedra import Problem
from evohedra.engine.plan import (
    GRACE,
    Begin,
    CheckTarget,
    Continue,
    Queue,
    Review,
    Snapshot,
    Write,
    next_deadline,
    plan,
)
from evohedra.jobs.outages import MAX_CONTROL_FAILURES
from evohedra.state.demand import Demand
from evohedra_schemas.messages import Batch
from evohedra_schemas.records import CampaignRecord, Estimate, Generation, Hold, Job
from evohedra_schemas.status import Result
from helpers import spec

NOW = datetime(2027, 3, 1, tzinfo=UTC)
SECOND = timedelta(seconds=1)
FIDELITIES = [{"name": "quick", "cost": 0.25}, {"name": "real", "cost": 1}]


def campaign(problem=None, **fields):
    problems = (Problem.model_validate(problem or spec()),)
    return CampaignRecord(campaign="c", id="c", problems=problems, created=NOW, **fields)


def generation(number=1, **fields):
    usual = {"plate": number, "size": 4, "learned": (), "problem_version": 1, "selected": NOW}
    return Generation(
        campaign="c",
        id=str(number),
        generation=number,
        state="emit",
        pending=(),
        started=NOW,
        **usual | fields,
    )


def batch(**fields):
    """The plan never looks at its points."""
    return Batch.model_construct(**{"exhausted": False} | fields)


def job(id="a", state="queued", **fields):
    return Job(campaign="c", id=id, individual=id, point={}, state=state, **fields)


def leased(id, expires, on_expiry="hold"):
    return job(id, "leased", hold=Hold(holder="robot", expires=expires, on_expiry=on_expiry))


def best(generation, **fields):
    return Result(id="a", point={}, values={"y": 1}, replicates=1, generation=generation, **fields)


def estimate(**fields):
    usual = {"measurements": 4, "problem_version": 1, "on_target": ("a",)}
    return Estimate(campaign="c", id="e", best="a", **usual | fields)


def snapshot(record=None, jobs=None, **fields):
    """By default one generation is out, and all its jobs are open."""
    jobs = {"queued": 4} if jobs is None else jobs
    usual = Snapshot(
        campaign=record or campaign(),
        emitted=[generation()],
        upcoming=None,
        jobs=jobs,
        spent=sum(n for state, n in jobs.items() if state not in ("cancelled", "withdrawn")),
        measurements=jobs.get("done", 0),
        amendments=0,
        leased=[],
        recent=[],
        control=None,
        stale=[],
        for_next_plate=[],
        answered=[],
        open_on_plate=jobs.get("queued", 0),
        reachable_since=None,
        demand=Demand(),
        front=[],
        on_target=(),
        estimate=None,
    )
    return replace(usual, **fields)


def step(record=None, jobs=None, **fields):
    return plan(snapshot(record, jobs, **fields), NOW)


def states(write):
    return [(one.id, one.state) for one in write.records]


def ending(write):
    (record,) = write.records
    return record.state, record.reason


def test_a_campaign_waits_while_its_plate_is_out():
    assert step() is None
    assert step(jobs={"done": 3, "queued": 1}) is None


def test_each_rule_comes_before_those_after_it():
    unreviewed, upcoming = campaign(reviewed=0), generation(2)
    late, control = leased("late", NOW), job("control", "failed", purpose="control", failures=1)
    in_order = [
        ({"answered": [job()]}, Write([job(state="done")])),
        ({"leased": [late]}, Write([late.model_copy(update={"state": "overdue"})])),
        ({"campaign": unreviewed}, Review(unreviewed)),
        ({"recent": [control]}, Write([control.model_copy(update={"state": "queued"})])),
        ({"control": job()}, Queue(job())),
        ({"stale": [job()]}, Write([job(state="withdrawn")])),
        ({"on_target": ("a",)}, CheckTarget(campaign())),
        ({"upcoming": upcoming}, Continue(upcoming)),
        ({}, Begin(4)),
    ]
    causes = {}
    for cause, wanted in reversed(in_order):
        causes |= cause
        assert step(jobs={"done": 4}, **causes) == wanted


def test_a_job_whose_result_is_stored_is_closed():
    answered = [job("a", "failed", error="leak"), job("b", "cancelled")]
    assert step(answered=answered) == Write([job("a", "done"), job("b", "done")])


def test_a_lease_that_has_run_out_ends_as_its_holder_wanted():
    jobs = [leased("a", NOW), leased("b", NOW, "requeue"), leased("c", NOW + SECOND)]
    assert states(step(leased=jobs)) == [("a", "overdue"), ("b", "queued")]


def test_only_a_lease_that_ran_out_while_the_server_was_away_gets_grace():
    jobs = [leased("away", NOW - SECOND), leased("since", NOW + SECOND)]
    state = snapshot(leased=jobs, reachable_since=NOW)
    assert plan(state, NOW) is None
    assert states(plan(state, NOW + SECOND)) == [("since", "overdue")]
    assert len(plan(state, NOW + GRACE).records) == 2


def test_a_new_version_is_reviewed_also_in_a_pause():
    record = campaign(state="paused")
    changed = record.model_copy(update={"problems": record.problems * 2})
    assert step(changed) == Review(changed)


def outage(failures):
    return [
        job("before", "failed"),
        job("worked", "done"),
        job("control", "failed", purpose="control", failures=failures),
        job("crashed", "failed"),
        job("leaked", "failed", instrument_fault=True),
    ]


def test_a_failed_control_queues_the_jobs_that_the_outage_lost_and_then_itself():
    assert states(step(recent=outage(1))) == [("crashed", "queued"), ("control", "queued")]
    assert step(recent=[job("worked", "done"), job("crashed", "failed")]) is None


def test_an_outage_that_does_not_end_pauses_the_campaign_and_still_loses_no_job():
    recent = outage(MAX_CONTROL_FAILURES)
    assert ending(paused := step(recent=recent)) == ("paused", "outage")
    assert len(step(paused.records[0], recent=recent).records) == 2


def test_a_control_job_is_queued_only_while_the_campaign_runs():
    assert step(control=job()) == Queue(job())
    assert step(campaign(state="paused"), control=job()) is None


def test_stale_suggestions_are_withdrawn():
    assert states(step(stale=[job("a"), job("b", "leased")])) == [("a", "withdrawn")]


@pytest.mark.parametrize(
    ("known", "jobs", "is_checked"),
    [
        (None, {"done": 4, "queued": 1}, True),
        (estimate(), {"done": 4}, False),
        (estimate(on_target=("b",)), {"done": 4, "queued": 1}, True),
        (estimate(problem_version=0), {"done": 4, "queued": 1}, True),
        (estimate(), {"done": 5, "queued": 1}, False),
        (estimate(), {"done": 5}, True),
    ],
)
def test_a_result_on_target_is_checked_unless_its_estimate_is_current(known, jobs, is_checked):
    found = step(jobs=jobs, on_target=("a",), estimate=known)
    assert isinstance(found, CheckTarget) == is_checked


def test_the_target_of_a_cancelled_campaign_is_not_checked():
    assert step(campaign(state="cancelled"), on_target=("a",)) is None


def test_a_reached_target_ends_the_campaign_although_jobs_are_open():
    reached = {"on_target": ("a",), "estimate": estimate(reached=True)}
    assert ending(step(**reached)) == ("finished", "target")
    assert step(on_target=("a",), estimate=estimate()) is None
    finished = campaign(state="finished", reason="target")
    assert step(finished, **reached) is None
    assert ending(step(finished, estimate=estimate(reached=True))) == ("running", None)


def test_a_spent_budget_ends_the_campaign_once_no_job_is_open_and_more_reopens_it():
    assert step(campaign(spec(budget=4)), {"done": 3, "queued": 1}) is None
    assert ending(step(campaign(spec(budget=4)), {"done": 3, "failed": 1})) == (
        "finished",
        "budget",
    )
    extended = campaign(spec(budget=5), state="finished", reason="budget")
    assert ending(step(extended, {"done": 4})) == ("running", None)


@pytest.mark.parametrize("state", ["paused", "failed", "cancelled", "archived"])
def test_a_campaign_that_is_held_neither_finishes_nor_computes(state):
    assert step(campaign(spec(budget=4), state=state), {"done": 4}) is None
    assert step(campaign(state=state), {"done": 4}) is None
    assert step(campaign(state=state), {"done": 4}, upcoming=generation(2)) is None


@pytest.mark.parametrize("shortage", [None, "none-found", "stock"])
def test_a_shortage_ends_the_campaign_until_the_problem_changes(shortage):
    short = batch(exhausted=True, shortage=shortage)
    last = generation(batch=short, learned=tuple("abcd"))
    assert ending(step(jobs={"done": 4}, emitted=[last])) == ("finished", shortage or "exhausted")
    outdated = last.model_copy(update={"problem_version": 0})
    assert step(jobs={"done": 4}, emitted=[outdated]) == Begin(4)
    assert step(jobs={"done": 4, "withdrawn": 1}, emitted=[last]) == Begin(1, replacing=True)


@pytest.mark.parametrize("jobs", [{"done": 5}, {"done": 4, "cancelled": 1}])
def test_stock_is_counted_again_after_a_result_or_a_rejection(jobs):
    last = generation(batch=batch(exhausted=True, shortage="stock"), learned=tuple("abcd"))
    assert step(jobs=jobs, emitted=[last]) == Begin(4)


def test_a_search_on_the_model_alone_ends_after_its_generations_until_a_result_comes():
    record = campaign(spec(control={"kind": "none", "model_generations": 2}))
    emitted = [generation(1, model_only=True, learned=("a",)), generation(2, model_only=True)]
    assert step(record, {}, measurements=1, emitted=emitted[:1]) == Begin(4)
    assert ending(step(record, {}, measurements=1, emitted=emitted)) == ("finished", "model-only")
    assert step(record, {}, measurements=2, emitted=emitted) == Begin(4)


def has_lost_patience(since_best, front=None, problem=None, **fields):
    record = campaign(problem or spec(patience=2), **fields)
    emitted = [generation(1), *since_best]
    found = step(record, {"done": 12}, emitted=emitted, front=[front or best(1)])
    return found != Begin(4) and ending(found) == ("finished", "patience")


def test_patience_counts_the_batches_since_the_best_result_or_the_last_change():
    two = [generation(2), generation(3)]
    assert has_lost_patience(two)
    assert not has_lost_patience(two, best(2))
    assert not has_lost_patience(two, reopened=2)
    assert not has_lost_patience(two, best(1, outstanding=("ee",)))


@pytest.mark.parametrize("no_batch", [{"plate": 2}, {"model_only": True}, {"size": 3}])
def test_patience_counts_only_whole_batches_of_real_jobs(no_batch):
    assert not has_lost_patience([generation(2), generation(3, **no_batch)])


def test_patience_counts_cheaper_jobs_by_their_cost():
    problem = spec(patience=1) | {"fidelities": FIDELITIES}

    def quick(count):
        return [generation(2, size=count, batch=batch(fidelities=("quick",) * count))]

    assert not has_lost_patience(quick(15), problem=problem)
    assert has_lost_patience(quick(16), problem=problem)


def test_a_generation_that_has_begun_is_continued_whatever_the_budget():
    upcoming = generation(2)
    assert step(campaign(spec(budget=4)), {"done": 4}, upcoming=upcoming) == Continue(upcoming)


def test_a_batch_begins_at_the_start_and_when_no_job_is_open():
    assert step(jobs={}, emitted=[]) == Begin(4)
    assert step(jobs={"done": 3, "failed": 1}) == Begin(4)


def test_the_budget_cuts_a_batch_short_unless_fidelities_can_fill_it():
    assert step(campaign(spec(budget=6)), {"done": 4}) == Begin(2)
    assert step(campaign(spec(budget=6) | {"fidelities": FIDELITIES}), {"done": 4}) == Begin(4)


def test_jobs_that_wait_for_the_next_plate_do_not_hold_it_up():
    jobs = {"done": 4, "queued": 2}
    own, confirmation = job("a"), job("b", purpose="confirmation")
    assert step(jobs=jobs, for_next_plate=[own, confirmation]) == Begin(3)


def test_jobs_that_were_rejected_or_withdrawn_are_replaced_once():
    jobs = {"queued": 1, "cancelled": 2, "withdrawn": 1}
    assert step(jobs=jobs) == Begin(3, replacing=True)
    replacement = generation(2, plate=1, cancelled=2, withdrawn=("a",))
    assert step(jobs=jobs | {"queued": 4}, emitted=[generation(), replacement]) is None


def test_further_jobs_are_chosen_once_and_get_the_controls():
    problem = spec() | {"controls": [{"name": "blank", "count": 2}]}
    record = campaign(problem, more=3, more_for=2)
    assert step(record) == Begin(5, is_extra=True)
    assert step(record, emitted=[generation(), generation(2)]) == Begin(5, is_extra=True)
    assert step(record, emitted=[generation(), generation(2, is_extra=True)]) is None


def test_so_many_jobs_are_kept_in_flight_not_counting_the_overdue():
    record = campaign(spec(trigger={"in_flight": 4}))
    assert step(record, {"leased": 3, "queued": 1}) is None
    assert step(record, {"leased": 2, "overdue": 1, "done": 1}) == Begin(2)


def test_evaluators_that_wait_get_jobs_unless_a_batch_was_asked_for():
    unbatched = campaign(spec() | {"search": {}})
    waiting = Demand(waiting=3, is_parallel=True)
    assert step(unbatched, {"leased": 2, "queued": 1}, demand=waiting) == Begin(2)
    assert step(unbatched, {"done": 4}, demand=waiting) == Begin(unbatched.problem.search.batch)
    assert step(unbatched, {"leased": 2}, demand=Demand(waiting=3)) is None
    assert step(jobs={"leased": 2}, demand=waiting) is None


def test_a_quorum_begins_the_next_batch():
    record = campaign(spec(trigger={"quorum": 0.75}))
    assert step(record, {"done": 2, "queued": 2}) is None
    assert step(record, {"done": 3, "queued": 1}) == Begin(4)
    assert step(record, {"done": 3, "withdrawn": 1}) == Begin(1, replacing=True)


def test_a_deadline_begins_the_next_batch_once_something_is_known():
    record = campaign(spec(trigger={"deadline": 60}))
    one_told = snapshot(record, {"done": 1, "queued": 3})
    assert plan(one_told, NOW + 59 * SECOND) is None
    assert plan(one_told, NOW + 60 * SECOND) == Begin(4)
    assert plan(snapshot(record), NOW + 60 * SECOND) is None


def test_the_next_deadline_is_the_first_of_the_leases_and_the_trigger():
    state = snapshot(
        campaign(spec(trigger={"deadline": 60})), leased=[leased("a", NOW + 90 * SECOND)]
    )
    assert next_deadline(state, NOW) == NOW + 60 * SECOND
    assert next_deadline(state, NOW + 60 * SECOND) == NOW + 90 * SECOND
    assert next_deadline(snapshot(), NOW) is None
