"""The search chooses each job's fidelity, the budget is a cost, and only the last one counts."""

from pathlib import Path

import numpy as np
import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from checker import broken_rules
from evohedra import ConflictError, InputError, Outcome, Problem, Source
from evohedra.engine import driver
from evohedra.jobs import leases
from helpers import (
    category,
    cli,
    hill,
    linear,
    mixture,
    number,
    read_csv,
    spec,
    start,
    until,
    write_csv,
)

COARSE_AND_FINE = [{"name": "coarse", "cost": 0.1}, {"name": "fine", "cost": 1}]


def with_fidelities(data=None, fidelities=COARSE_AND_FINE, **search):
    return (data or spec(**search)) | {"fidelities": fidelities}


def biased(point):
    return hill(point) + 5 * (point["fidelity"] != "fine")


def work(campaign, measure=biased, generations=10**6):
    done = []
    while generations and (jobs := campaign.ask()):
        campaign.tell({job.id: measure(job.inputs) for job in jobs})
        done += jobs
        generations -= 1
    return done


@pytest.mark.slow
def test_cheap_jobs_find_the_place_and_only_exact_ones_are_best():
    with start(with_fidelities(budget=4.5, target=1)) as campaign:
        status = campaign.run(biased)
        rows = campaign.rows()
        campaign.report("report.html")
        assert campaign.best_predicted().predicted["y"].mean < 1
    assert (status.state, status.reason) == ("finished", "budget")
    assert -0.01 < status.best.values["y"] <= 0
    assert status.spent == pytest.approx(status.evaluated + 0.1 * status.cheaper["coarse"])
    assert 3.5 < status.spent <= 4.5
    assert [row["fidelity"] for row in rows[:4]] == ["coarse"] * 4
    assert rows[-1]["fidelity"] == "fine"
    assert "the fidelity coarse, with" in Path("report.html").read_text()


@pytest.mark.slow
def test_jobs_are_counted_by_fidelity():
    with start(with_fidelities(batch=6), "evohedra.db") as campaign:
        campaign.import_results(Source("old.csv", b"a,b,y,fidelity\n0.1,0.2,3,fine"))
        jobs = campaign.add([{"a": a / 10, "b": 0.5} for a in range(6)], fidelity="coarse")
        (fine,) = campaign.add({"a": 0.9, "b": 0.9}, fidelity="fine")
        campaign.tell({job.id: 1 for job in [*jobs[:3], fine]})
        campaign.tell(Outcome(id=job.id, error="it crashed") for job in jobs[3:5])
        campaign.report("report.html", analyse=False)
    coarse, fine = "3 evaluated, 1 pending, 2 failed", "1 evaluated, 1 imported"
    assert f"cost 1.6\n  coarse: {coarse}\n  fine: {fine}\n" in cli("status", "test")
    report = Path("report.html").read_text()
    assert f"<b>coarse</b>{coarse}<" in report and f"<b>fine</b>{fine}<" in report
    assert "failed or unmakeable" not in report


@pytest.mark.slow
def test_a_useless_fidelity_is_given_up():
    def useless(point):
        return hill(point) if point["fidelity"] == "fine" else -(1e4 * point["a"] % 1)

    with start(with_fidelities(budget=22)) as campaign:
        late = work(campaign, useless)[-6:]
        assert campaign.best().values["y"] > -0.01
    assert [job.fidelity for job in late] == ["fine"] * 6


@pytest.mark.slow
@settings(max_examples=8)
@given(
    st.lists(st.sampled_from([0.2, 0.3, 0.5, 1]), min_size=1, max_size=2).map(sorted),
    st.floats(1, 4),
    st.integers(1, 5),
)
def test_the_budget_and_the_rules_hold_and_a_result_always_counts(costs, budget, batch):
    cost_of = {f"f{number}": cost for number, cost in enumerate([*costs, 1])}
    data = spec(
        [mixture("abc", active=[1, 2], step=0.1), category("s", "xy"), number("t", shared=True)],
        [linear("a", max=0.6), {"type": "forbid", "when": {"s": ["x"]}, "present": ["c"]}],
        objectives=[{"name": "y", "goal": "maximize"}, {"name": "w", "goal": "minimize"}],
        budget=budget,
        batch=batch,
        genetic={"inner_generations": 1},
    )
    fidelities = [{"name": name, "cost": cost} for name, cost in cost_of.items()]
    with start(with_fidelities(data, fidelities)) as campaign:
        jobs = work(campaign, lambda point: {"y": hill(point), "w": point["t"]})
        assert campaign.best()
    assert budget - 1 < sum(cost_of[job.fidelity] for job in jobs) <= budget + 1e-6
    assert not any(broken_rules(data, job.point) for job in jobs)
    assert len({str(job.inputs) for job in jobs}) == len(jobs)


def test_a_small_space_is_exhausted_only_once_every_point_has_a_result_that_counts():
    with start(with_fidelities(spec([category("m", "pqr")]))) as campaign:
        jobs = work(campaign, lambda point: ord(point["m"]))
        assert campaign.status().reason == "exhausted"
    assert sorted(job.point["m"] for job in jobs if job.fidelity == "fine") == list("pqr")


@pytest.mark.slow
def test_patience_counts_a_cheap_job_by_its_cost():
    with start(with_fidelities(patience=1)) as campaign:
        campaign.import_results(Source("known", b"a,b,y\n0.3,0.6,0"))
        work(campaign)
        assert campaign.status().reason == "patience"
        assert campaign.status().spent >= 4


def test_a_plate_and_an_evaluator_serve_one_fidelity_each(api):
    api.create(with_fidelities(budget=9))
    assert "coarse jobs" in until(lambda: api.call("leases", fidelity="fine")["advice"])
    assert "not a fidelity" in api.call("leases", 422, fidelity="medium")["detail"]
    assert api.get(f"{api.path}/plate", params={"fidelity": "fine"}).status_code == 409
    api.call("add", points=[{"a": 0.5, "b": 0.5}])
    plate = api.get(f"{api.path}/plate", params={"fidelity": "fine"}).text.splitlines()
    assert plate == ["id,fidelity,a,b,y", f"{api.name}-u001,fine,0.5,0.5,"]
    jobs = api.lease(fidelity="coarse")
    assert [job["fidelity"] for job in jobs] == ["coarse"] * 4
    api.report(jobs)
    status = api.status()
    assert (status["cheaper"], status["best"], status["spent"]) == ({"coarse": 4}, None, 1.4)


def test_sheets_keep_each_results_fidelity():
    with start(with_fidelities()) as campaign:
        campaign.write_plate("plate.csv", wells=24)
        campaign.write_plate("plate.csv", wells=24)
        rows = [row | {"y": 7} for row in read_csv("plate.csv")]
        write_csv("told.csv", [rows[0] | {"fidelity": "fine"}])
        with pytest.raises(InputError, match=r"cell C2 \(fidelity\): this job is coarse"):
            campaign.tell_plate("told.csv")
        write_csv("told.csv", rows)
        campaign.tell_plate("told.csv")
        (again,) = campaign.replicate(rows[0]["id"])
        campaign.tell({again.id: 8})
        campaign.tell({rows[1]["id"]: 9}, correct=True)
        assert (again.fidelity, campaign.best()) == ("coarse", None)

        known = b"Fidelity,a,b,y\nFINE,0.1,0.2,3\ncoarse,0.1,0.2,3\ncoarse,0.5,0.5,99"
        assert campaign.import_results(Source("known", known)).summary == "3 matched, 3 measured"
        with pytest.raises(InputError, match="'medium' is not one of its values"):
            campaign.import_results(Source("known", known.replace(b"FINE", b"medium")))
        campaign.export("all.csv")
    with start(with_fidelities(name="copy")) as copy:
        copy.import_results("all.csv")
        assert (copy.status().cheaper, copy.best().values) == ({"coarse": 7}, {"y": 3})


def test_what_cannot_be_made_cheaply_is_not_made_exactly_and_a_control_keeps_its_fidelity():
    with start(with_fidelities(spec([category("m", "pq")]))) as campaign:
        bad, good = campaign.ask()
        campaign.tell([Outcome(id=bad.id, unmakeable=True), Outcome(id=good.id, values={"y": 1})])
        assert [job.point for job in work(campaign, lambda point: 1)] == [good.point]
    with start(with_fidelities()) as campaign:
        work(campaign, generations=1)
        campaign.add({"a": 0.5, "b": 0.5})
        campaign.tell({job.id: 0 for job in campaign.jobs()})
        campaign.add([{"a": a / 10, "b": 0} for a in range(4)], fidelity="coarse")
        offer = leases.lease(campaign.repository, 4, 60)
        campaign.tell([Outcome(id=job.id, error="down") for job in offer.jobs])
        assert [job.fidelity for job in campaign.jobs() if "control" in job.id] == ["coarse"]


def test_fidelities_can_be_added_repriced_and_removed_but_not_swapped():
    with start(spec(budget=9)) as campaign:
        campaign.tell({job.id: hill(job.point) for job in campaign.ask()})
        campaign.update(with_fidelities(budget=9))
        driver.advance(campaign.repository, campaign.runner)
        assert "coarse" in [job.fidelity for job in campaign.jobs()]
        finer = [*COARSE_AND_FINE, {"name": "finer", "cost": 5}]
        with pytest.raises(InputError, match="fine cannot change between"):
            campaign.update(with_fidelities(fidelities=finer))
        doubled = [one | {"cost": 2 * one["cost"]} for one in COARSE_AND_FINE]
        spent = campaign.status().spent
        made = 4  # These keep their cost, and the open jobs get the new one.
        after = campaign.update(with_fidelities(fidelities=doubled)).spent
        assert after == pytest.approx(made + 2 * (spent - made))
        campaign.update(spec(budget=9))
        assert {job.fidelity for job in campaign.ask()} == {None}
        with pytest.raises(InputError, match="It has none"):
            campaign.ask(fidelity="coarse")


def test_a_finished_campaign_is_extended_by_a_cost():
    with start(with_fidelities(budget=1)) as campaign:
        assert [job.fidelity for job in work(campaign)] == ["fine"]
        with pytest.raises(InputError, match="Give 1 or more"):
            campaign.extend(0.5)
        campaign.extend(1.25)
        with pytest.raises(ConflictError, match="No fine job is due"):
            campaign.ask(fidelity="fine")
        assert [job.fidelity for job in work(campaign)] == ["coarse", "coarse", "fine"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (with_fidelities(fidelities=COARSE_AND_FINE[:1]), "there is only one"),
        (with_fidelities(fidelities=COARSE_AND_FINE[::-1]), "fine costs more than coarse"),
        (with_fidelities(budget=0.5), "does not pay for one job of fine"),
        (with_fidelities(preset="plain-ga"), "Use the preset auto"),
        (with_fidelities(spec([number("Fidelity")])), "the name 'fidelity' is kept"),
        (spec(budget=2.5), "Give a whole number of jobs"),
    ],
)
def test_mistakes_are_named(data, message):
    with pytest.raises(InputError, match=message):
        Problem.from_dict(data)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_exact_jobs_are_not_spent_on_what_coarse_results_show_to_be_poor(seed):
    table = pandas.DataFrame(np.random.default_rng(seed).random((30, 2)), columns=["a", "b"])
    table["y"] = [5 + 0.8 * hill(point) for point in table.to_dict("records")]
    fidelities = [{"name": "coarse", "cost": 0.05}, {"name": "fine", "cost": 1}]
    with start(with_fidelities(fidelities=fidelities, batch=8, seed=seed)) as campaign:
        campaign.import_results(table.assign(fidelity="coarse"))
        fine = [hill(job.point) for job in campaign.ask() if job.fidelity == "fine"]
    assert fine and 5 + 0.8 * min(fine) > table["y"].median()
