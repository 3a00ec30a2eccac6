import itertools
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from evohedra import Campaign, ConflictError, InputError, NotFoundError, Outcome, TaskError
from evohedra.cli import demo_catalyst
from evohedra.jobs import leases
from evohedra.runners.local import LocalRunner
from evohedra_schemas.records import Individual
from evohedra_worker.transport import tasks
from helpers import NO_MODEL, category, drive, flat, hill, mixture, number, spec, start


def test_the_open_batch_is_the_same_until_told(location):
    with start(store=location) as campaign:
        jobs = campaign.ask()
        assert campaign.best() is None
        assert campaign.ask() == jobs
        campaign.tell({jobs[0].id: {"y": np.float32(2)}})
        assert campaign.ask() == jobs[1:]
        assert (campaign.status().evaluated, campaign.status().pending) == (1, 3)
        assert campaign.best().point == jobs[0].point


@pytest.mark.slow
def test_the_budget_is_met_exactly_and_can_be_extended():
    with start(spec(budget=10)) as campaign:
        assert [len(batch) for batch in drive(campaign)] == [4, 4, 2]
        assert (campaign.status().state, campaign.status().reason) == ("finished", "budget")
        campaign.extend(5)
        assert campaign.status().state == "running"
        assert [len(batch) for batch in drive(campaign)] == [4, 1]


@pytest.mark.parametrize(("goal", "sign"), [("maximize", 1), ("minimize", -1)])
def test_a_target_ends_the_campaign_at_once(goal, sign):
    with start(spec(goal=goal, target=5 * sign)) as campaign:
        jobs = campaign.ask()
        campaign.tell({jobs[0].id: 4.9 * sign})
        assert campaign.status().state == "running"
        campaign.tell({jobs[1].id: 5 * sign})
        assert (campaign.status().reason, campaign.ask()) == ("target", [])
        campaign.extend(4)
        assert campaign.ask() == jobs[2:]


def test_patience_counts_batches_without_a_better_result():
    values = itertools.chain([1] * 4, [0] * 4, [2] * 4, itertools.repeat(2))
    with start(spec(patience=2, **NO_MODEL)) as campaign:
        assert campaign.run(lambda point: next(values)).generation == 5
        assert campaign.status().reason == "patience"
        campaign.extend(100)
        assert len(drive(campaign, lambda point: 0)) == 2


@pytest.mark.parametrize("bad", [math.nan, math.inf, "12", True, None, {}, {"Y": 1}, {"y": [1]}])
def test_a_bad_result_changes_nothing(bad):
    with start() as campaign:
        jobs = campaign.ask()
        with pytest.raises(InputError, match=jobs[1].id):
            campaign.tell({jobs[0].id: 1, jobs[1].id: bad})
        assert campaign.status().evaluated == 0


def test_a_repeat_changes_nothing_and_a_contradiction_is_refused():
    with start() as campaign:
        a, b, *_ = (job.id for job in campaign.ask())
        campaign.tell({a: 1})
        assert campaign.tell({a: 1}).repeated == (a,)
        with pytest.raises(ConflictError, match=r"y = 1\.0, not 2\.0"):
            campaign.tell({b: 3, a: 2})
        with pytest.raises(InputError, match="no such job"):
            campaign.tell({"other-g1-001": 1})
        assert [row["y"] for row in campaign.rows()] == [1, None, None, None]


def test_failed_jobs_do_not_hold_up_the_campaign():
    with start() as campaign:
        first = campaign.ask()
        campaign.tell([Outcome(id=job.id, error="spilt") for job in first])
        assert {job.generation for job in campaign.ask()} == {2}
        assert (campaign.status().failed, campaign.rows()[0]["note"]) == (4, "spilt")


def test_offspring_know_their_parents_and_keep_predictions_apart():
    with start(spec(batch=8)) as campaign:
        drive(campaign, generations=1)
        campaign.ask()
        individuals = campaign.repository.find(Individual)
        assert campaign.best().values["y"] == max(hill(one.point) for one in individuals[:8])
    first, second = individuals[:8], individuals[8:]
    assert not any(one.predicted or one.parents for one in first)
    assert all(one.predicted["y"].std > 0 for one in second)
    assert set() < {parent for one in second for parent in one.parents} <= {one.id for one in first}


def test_names_must_exist_and_be_unique():
    start(store="lab.db").close()
    with pytest.raises(ConflictError, match="already a campaign"):
        start(store="lab.db")
    with pytest.raises(NotFoundError, match="Did you mean 'test'"):
        Campaign.open("tset", "lab.db")


def test_a_paused_campaign_takes_results_and_gives_no_jobs():
    with start() as campaign:
        jobs = campaign.ask()
        campaign.pause()
        campaign.tell({job.id: 1 for job in jobs})
        with pytest.raises(ConflictError, match="paused"):
            campaign.ask()
        campaign.resume()
        assert campaign.ask()[0].generation == 2
        campaign.cancel()
        with pytest.raises(ConflictError, match="cannot be undone"):
            campaign.resume()


def test_a_task_that_fails_stops_the_campaign_with_the_reason(monkeypatch):
    with start() as campaign:
        with monkeypatch.context() as patch:
            patch.setitem(tasks.STEPS, "select", lambda task, rng: 1 / 0)
            with pytest.raises(TaskError, match=r"generation 1: .*ZeroDivisionError"):
                campaign.ask()
        assert campaign.status().state == "failed"
        campaign.resume()
        assert len(campaign.ask()) == 4


@pytest.mark.slow
def test_several_orchestrators_make_one_generation(location):
    with start(store=location) as campaign:
        drive(campaign, generations=1)

    def ask(_):
        with Campaign.open("test", location) as own:
            return own.ask()

    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(ask, range(3)))
    assert len(answers[0]) == 4
    assert answers == [answers[0]] * 3


def test_the_plate_is_whole_if_another_ask_takes_part_of_it_first(location, monkeypatch):
    put_on_plate = leases.put_on_plate

    def overtaken(repository, jobs):
        put_on_plate(repository, jobs[:2])
        return put_on_plate(repository, jobs)

    monkeypatch.setattr(leases, "put_on_plate", overtaken)
    with start(store=location) as campaign:
        assert [job.slot for job in campaign.ask()] == [0, 1, 2, 3]


@pytest.mark.slow
def test_a_pool_of_processes_suggests_the_same_points():
    data = spec(
        [category("s", "xyz"), number("a"), number("b")], batch=18, clusters={"min_size": 5}
    )
    pool = LocalRunner(heavy_seconds=0)
    with start(data) as here, start(data, broker=pool) as there:
        assert drive(here, generations=2) == drive(there, generations=2)
    pool.close()


def test_a_variable_that_does_not_exist_is_none():
    variables = [category("s", "xy"), mixture("ab", when={"s": ["x"]}), number("t", 5, 9)]
    with start(spec(variables, batch=6)) as campaign:
        points = flat(drive(campaign, lambda point: point["t"], 2))
    assert {(point["s"], point["a"] is None) for point in points} == {("x", False), ("y", True)}


@pytest.mark.slow
def test_the_default_search_beats_the_plain_ga():
    def best(preset, seed):
        with Campaign.create(demo_catalyst.problem(preset, seed), f"{seed}.db") as campaign:
            drive(campaign, demo_catalyst.measure, 6)
            return campaign.best().values[demo_catalyst.YIELD]

    ours, plain = ([best(preset, seed) for seed in range(4)] for preset in ("auto", "plain-ga"))
    assert np.mean(ours) > max(68, np.mean(plain) + 10)
