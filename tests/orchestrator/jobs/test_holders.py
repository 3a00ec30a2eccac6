"""Who holds a job, and what may change it."""

from pathlib import Path

import pytest

from evohedra import ConflictError, InputError, Outcome, Problem, Source
from evohedra.engine import driver
from evohedra.engine.emission import MAX_OUTDATED
from evohedra.engine.plan import plan
from evohedra.engine.snapshots import snapshot
from evohedra.jobs import leases
from evohedra.runners.local import LocalRunner
from evohedra.state.repository import now
from helpers import NO_MODEL, category, cli, drive, hill, linear, number, save, spec, start


def plan_unseen(campaign):
    driver.advance(campaign.repository, campaign.runner)
    return campaign.jobs()


@pytest.mark.parametrize("imports", [1, 99])
def test_a_batch_that_is_outdated_when_it_is_ready_goes_to_no_waiting_evaluator(imports):
    class Importing(LocalRunner):
        def execute(self, tasks, wanted):
            if (number := tasks[0].generation) <= imports:
                campaign.import_results(Source("late", f"a,b,y\n0.5,{number / 100},1".encode()))
            return super().execute(tasks, wanted)

    with start(spec(**NO_MODEL), broker=Importing()) as campaign:
        repository, jobs = campaign.repository, ()
        while not jobs:
            step = plan(state := snapshot(repository), now())
            driver.apply(repository, campaign.runner, state, step, lambda number: True)
            jobs = leases.lease(repository, 4, 60).jobs
    assert {job.generation for job in jobs} == {min(imports, MAX_OUTDATED) + 1}


def test_a_plates_jobs_go_to_no_evaluator_until_they_are_given_back(location):
    with start(spec(budget=4, **NO_MODEL), location) as campaign:
        jobs = campaign.ask()
        with pytest.raises(ConflictError, match="A plate holds"):
            campaign.run(hill)
        assert [job.holder for job in campaign.jobs()] == ["a plate"] * 4
        campaign.retry(jobs[3].id)
        assert [job.id for job in leases.lease(campaign.repository, 2, 60).jobs] == [jobs[3].id]
        assert campaign.ask() == jobs[:3]
        campaign.tell({job.id: 1 for job in jobs[:3]})
        with pytest.raises(ConflictError, match=f"Evaluators hold.*{jobs[3].id}"):
            campaign.ask()


def test_a_lease_is_told_that_a_plate_holds_the_jobs(api):
    api.create()
    api.get(f"{api.path}/plate").raise_for_status()
    offer = api.call("leases", count=4)
    assert (offer["jobs"], "A plate holds" in offer["held"]) == ([], True)


def test_a_plate_that_could_not_be_written_holds_nothing():
    with start(spec(budget=4, **NO_MODEL)) as campaign:
        with pytest.raises(InputError, match="No such file"):
            campaign.write_plate("nowhere/plate.csv")
        assert campaign.run(hill).evaluated == 4


def test_a_result_that_is_changed_to_failed_is_retracted_and_can_be_retried(location):
    with start(spec(**NO_MODEL), location) as campaign:
        a, b, *_ = (job.id for job in campaign.ask())
        campaign.tell({a: 90, b: 50})
        Path("mended.csv").write_text(f"id,y\n{a},failed\n")
        with pytest.raises(ConflictError, match="already stored"):
            campaign.tell_plate("mended.csv")
        assert campaign.tell_plate("mended.csv", correct=True).corrected == (a,)
        assert campaign.tell_plate("mended.csv", correct=True).repeated == (a,)
        assert campaign.tell({a: 90}).repeated == (a,)
        status = campaign.status()
        assert (status.best.id, status.evaluated, status.failed) == (b, 1, 1)
        campaign.retry(a)
        assert campaign.tell({a: 90}).measured == (a,)
        assert (campaign.best().id, campaign.status().failed) == (a, 0)
        assert [one.retracted for one in campaign.revisions(a)] == [False, True, False]


@pytest.mark.slow
def test_the_correct_command_takes_the_words_of_a_plate():
    cli("create", save(spec(**NO_MODEL)))
    cli("ask", "test")
    Path("plate.csv").write_text("id,y\ntest-g1-001,5\ntest-g1-002,6\n")
    cli("tell", "test", "plate.csv")
    cli("correct", "test", "test-g1-001", "y=failed")
    cli("correct", "test", "test-g1-002", "y=unmakeable")
    assert "0 evaluated, 2 pending, 1 failed, 1 unmakeable" in cli("status", "test")


def test_a_refused_point_starts_no_generation_and_a_good_one_joins_the_first():
    with start(spec([category("s", "vwxyz")], **NO_MODEL)) as campaign:
        for bad in ({"s": "q"}, {}):
            with pytest.raises(InputError, match="Nothing was added"):
                campaign.add([bad])
        assert (campaign.status().generation, campaign.jobs()) == (0, [])
        campaign.add({"s": "x"})
        jobs = campaign.ask()
    assert sorted(job.point["s"] for job in jobs) == list("vwxyz")
    assert [job.slot for job in jobs] == list(range(5))


def test_unseen_jobs_are_planned_again_after_an_import_and_seen_ones_stay():
    rows = [f"{a / 4},{b / 4},{hill({'a': a / 4, 'b': b / 4})}" for a in range(5) for b in range(5)]
    Path("old.csv").write_text("\n".join(["a,b,y", *rows]))
    with start(spec(budget=4)) as campaign:
        plan_unseen(campaign)
        (held,) = leases.lease(campaign.repository, 1, 600).jobs
        campaign.import_results("old.csv")
        jobs = campaign.ask()
        assert [job.slot for job in jobs] == [1, 2, 3]
        assert max(hill(job.point) for job in jobs) > -0.002
        assert [row["id"] for row in campaign.rows()[25:]] == [held.id, *(job.id for job in jobs)]


def test_the_points_of_withdrawn_jobs_are_not_lost():
    Path("old.csv").write_text("s,y\nx,1\n")
    with start(spec([category("s", "xyz")], **NO_MODEL)) as campaign:
        plan_unseen(campaign)
        campaign.import_results("old.csv")
        assert sorted(job.point["s"] for job in campaign.ask()) == ["y", "z"]


def test_a_job_that_an_update_forbids_cannot_be_retried():
    with start(spec(**NO_MODEL)) as campaign:
        job = max(campaign.ask(), key=lambda job: job.point["a"])
        campaign.tell(Outcome(id=job.id, error="spilt"))
        campaign.update(Problem.model_validate(spec(None, [linear("a", max=0.01)], **NO_MODEL)))
        with pytest.raises(ConflictError, match="now breaks constraint 1"):
            campaign.retry(job.id)


def test_a_retried_job_gets_the_variables_of_the_new_version():
    with start(spec(**NO_MODEL)) as campaign:
        job = campaign.ask()[0]
        campaign.tell(Outcome(id=job.id, error="spilt"))
        variables = [number("a"), number("b"), number("t", 20, 80, assume=25)]
        campaign.update(Problem.model_validate(spec(variables, **NO_MODEL)))
        campaign.retry(job.id)
        assert campaign.ask()[0].point == job.point | {"t": 25}


def test_extending_a_paused_campaign_imposes_no_budget():
    with start(spec(**NO_MODEL)) as campaign:
        campaign.pause()
        with pytest.raises(ConflictError, match="no budget"):
            campaign.extend(5)
        assert campaign.status().budget is None


def test_one_id_is_not_taken_for_its_letters():
    with start(spec(**NO_MODEL)) as campaign:
        drive(campaign, generations=1)
        campaign.reject(campaign.ask()[0].id)
        campaign.exclude("test-g1-001")
        assert [job.id for job in campaign.replicate("test-g1-002")] == ["test-g1-002-r2"]
        assert campaign.status().evaluated == 3


def test_a_contradiction_needs_a_person_until_the_stored_result_is_confirmed(api):
    api.create()
    jobs = api.lease(1)
    api.report(jobs, lambda point: 1)
    api.report(jobs, lambda point: 2, expect=409)
    assert api.status()["conflicts"] == 1
    assert api.call("confirm", ids=[jobs[0]["id"]])["needs"] == []
