"""Things that go wrong in a laboratory, and problems that change."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from checker import assert_sound
from evohedra import ConflictError, InputError, Outcome, Problem
from evohedra.jobs import leases
from helpers import (
    NO_MODEL,
    category,
    drive,
    flat,
    hill,
    linear,
    mixture,
    number,
    read_csv,
    spec,
    start,
)

METALS = [mixture("abc", step=0.05, active=[1, 2]), category("s", "xy")]


def changed(campaign, *parts, **search):
    campaign.update(Problem.model_validate(data := spec(*parts, **search)))
    return data


def wells(campaign, size=24):
    campaign.write_plate("plate.csv", size)
    return {row["id"]: row["well"] for row in read_csv("plate.csv")}


def test_jobs_keep_their_wells_and_a_replacement_takes_the_freed_one(location):
    with start(spec(batch=8, budget=10), location) as campaign:
        before = wells(campaign)
        assert list(before.values()) == ["A1", "A2", "A3", "A4", "A5", "A6", "B1", "B2"]
        first, second, *others = before
        campaign.tell({first: 1})
        campaign.reject([second])
        assert wells(campaign) == {"test-g2-001": "A2"} | {id: before[id] for id in others}
        campaign.add([{"a": 0.5, "b": 1}])
        campaign.replicate([first])
        assert list(wells(campaign).items())[-2:] == [("test-u001", "B3"), (f"{first}-r2", "B4")]
        drive(campaign)
        assert (campaign.status().evaluated, campaign.status().reason) == (10, "budget")


def test_a_batch_larger_than_a_plate_goes_on_several():
    with start(spec(batch=26)) as campaign:
        wells(campaign)
    assert [(row["plate"], row["well"]) for row in read_csv("plate.csv")[23:25]] == [
        ("g1-1", "D6"),
        ("g1-2", "A1"),
    ]


@pytest.mark.parametrize(
    ("point", "message"),
    [
        ({"a": 0.5, "s": "x"}, "sum to 0.5, but must sum to 1"),
        ({"a": 1}, "s needs a value"),
        ({"a": 1, "s": "q"}, "not a value of s"),
        ({"a": 0.52, "b": 0.48, "s": "x"}, "the rule that a is .*from 0.* to 1 in steps of 0.05"),
    ],
)
def test_an_own_point_must_obey_the_rules(point, message):
    with start(spec(METALS)) as campaign:
        with pytest.raises(InputError, match=message):
            campaign.add([point])
        with pytest.raises(ConflictError, match="ask for a replicate"):
            campaign.add([campaign.ask()[0].point])
        assert len(campaign.ask()) == 4


@pytest.mark.slow
@pytest.mark.parametrize("search", [{}, NO_MODEL])
def test_a_shared_variable_is_one_for_a_whole_plate_and_is_optimised(search):
    variables = [
        number("a"),
        number("b", step=0.05, shared=True),
        category("gas", "xyz", shared=True),
    ]
    with start(data := spec(variables, batch=5, **search)) as campaign:
        campaign.reject([campaign.ask()[0].id])
        campaign.add([{"a": 0.123}])
        batches = drive(campaign, hill, 8)
        assert search or campaign.best().point["b"] == pytest.approx(0.6, abs=0.11)
    assert [len({(point["b"], point["gas"]) for point in batch}) for batch in batches] == [1] * 8
    assert len({batch[0]["b"] for batch in batches}) > 1
    assert_sound(data, flat(batches))


def test_a_shared_value_that_runs_out_of_points_is_not_the_end():
    with start(
        spec([category("gas", "xy", shared=True), category("s", "abc")], batch=4)
    ) as campaign:
        assert [len(batch) for batch in drive(campaign, lambda point: 1)] == [3, 3]
        assert campaign.status().reason == "exhausted"


@pytest.mark.slow
def test_an_unmakeable_recipe_moves_the_search_away_and_a_fault_does_not():
    def late_failures(**failure):
        with start(spec(batch=8, budget=48)) as campaign:
            while jobs := campaign.ask():
                campaign.tell(
                    [
                        Outcome(
                            id=j.id,
                            **failure
                            if j.point["a"] > 0.6
                            else {"values": {"y": j.point["a"] + j.point["b"]}},
                        )
                        for j in jobs
                    ]
                )
            return sum(row["y"] is None for row in campaign.rows()[16:]), campaign.best().values[
                "y"
            ]

    (learned, best), (ignored, _) = (
        late_failures(unmakeable=True),
        late_failures(error="the pump jammed", instrument_fault=True),
    )
    assert learned < 0.6 * ignored
    assert best > 1.5


def test_a_fault_can_be_retried():
    with start() as campaign:
        job = campaign.ask()[0]
        campaign.tell([Outcome(id=job.id, error="the pump jammed", instrument_fault=True)])
        campaign.retry([job.id])
        assert campaign.ask()[0] == job


def test_the_models_learn_from_what_was_really_dosed():
    with start(spec([number("a", step=0.1)], batch=6)) as campaign:
        doses = zip(campaign.ask(), [0.03, 0.21, 0.44, 0.58, 0.77, 1.004], strict=True)
        campaign.tell(
            [Outcome(id=job.id, values={"y": 10 * dose}, point={"a": dose}) for job, dose in doses]
        )
        assert campaign.predict([{"a": 0.5}])[0].predicted["y"].mean == pytest.approx(5, abs=0.2)
        assert campaign.best().point == {"a": 1.004}
        assert all(job.point["a"] == round(job.point["a"], 1) for job in campaign.ask())


def test_a_result_can_be_corrected_and_excluded_and_its_history_stays(location):
    with start(store=location) as campaign:
        a, b, *_ = (job.id for job in campaign.ask())
        campaign.tell({a: 412, b: 50})
        campaign.tell({a: 41.2}, correct=True, note="a slipped point")
        assert campaign.tell({a: 412}).repeated == (a,)
        assert campaign.best().id == b
        campaign.exclude([b], "contaminated")
        assert (campaign.best().values, campaign.rows()[1]["status"]) == ({"y": 41.2}, "excluded")
        campaign.exclude([b], undo=True)
        assert campaign.best().id == b
        assert [(one.values["y"], one.note) for one in campaign.revisions(a)] == [
            (412, None),
            (41.2, "a slipped point"),
        ]


def test_replicates_are_averaged_and_inform_the_noise():
    with start(spec([number("a")], batch=5)) as campaign:
        jobs = campaign.ask()
        campaign.replicate([job.id for job in jobs], times=3)
        noise = iter(np.tile([-3, 3, -1, 1], 5))
        campaign.tell(
            {
                job.id: 20 * job.point["a"] + next(noise)
                for job in sorted(campaign.ask(), key=lambda job: job.id)
            }
        )
        best, guess = campaign.best(), campaign.best_predicted()
    assert (best.replicates, best.values["y"]) == (4, pytest.approx(20 * best.point["a"]))
    assert guess.predicted["y"].std == pytest.approx(2.6, rel=0.4)
    assert guess.point["a"] >= best.point["a"]


def test_imported_rows_teach_cost_nothing_and_are_recommended_only_if_allowed(location):
    rows = [
        f"{a},{1 - a:.2f},{s},{10 * a}"
        for a in (0.1, 0.3, 0.333, 0.5, 0.9)
        for s in ("x", "Y", "retired")
    ]
    Path("old.csv").write_text("\n".join(["Iron,b,s,result", *rows, rows[0]]))
    with start(data := spec(METALS, [linear("a", max=0.6)], budget=4), location) as campaign:
        with pytest.raises(InputError, match="no column 'y'"):
            campaign.import_results("old.csv")
        columns = {"a": "Iron", "y": "result"}
        assert len(campaign.import_results("old.csv", columns).measured) == 16
        assert len(campaign.import_results("old.csv", columns).repeated) == 16
        assert campaign.best().point["a"] == 0.5
        assert campaign.best().point["s"] in "xy"
        points = flat(drive(campaign, lambda point: 10 * point["a"]))
        assert (campaign.status().evaluated, campaign.status().imported) == (4, 16)
        campaign.export("all.csv")
        assert campaign.import_results("all.csv").measured == ()
    assert_sound(data, points)
    assert max(point["a"] for point in points) == 0.6


@pytest.mark.slow
def test_a_new_version_replaces_queued_jobs_and_flags_those_handed_out(location):
    from evohedra.engine import driver

    with start(spec(METALS, batch=12), location) as campaign:
        drive(campaign, lambda point: point["a"], 1)
        driver.advance(campaign.repository, campaign.runner)
        out = leases.lease(campaign.repository, 3, 600).jobs
        data = changed(
            campaign, [mixture("bcd", step=0.05, active=[1, 2]), category("s", "xyz")], batch=12
        )
        assert len(campaign.ask()) == 9
        jobs = campaign.jobs()
        assert (
            {job.id for job in jobs if job.flag}
            == {job.id for job in out if job.point["a"]}
            != set()
        )
        assert len(jobs) == 12
        assert_sound(data, [job.point for job in jobs if not job.flag])
        campaign.tell({job.id: job.point.get("a", 0) + job.point["b"] / 10 for job in jobs})
        assert_sound(data, flat(drive(campaign, lambda point: point["b"] / 10, 1)))
        assert not campaign.best().point.get("a")
        assert (campaign.status().version, campaign.status().evaluated) == (2, 36)
        assert max(row["a"] or 0 for row in campaign.rows()) == 1


def test_a_change_that_would_misread_old_results_is_refused():
    with start() as campaign:
        drive(campaign, generations=1)
        more = [number("a"), number("b"), number("t", 20, 80)]
        with pytest.raises(InputError, match=r"t: earlier results have no value.*assume"):
            changed(campaign, more)
        with pytest.raises(InputError, match="Keep that name"):
            changed(campaign, objectives=[{"name": "z", "goal": "maximize"}])
        changed(campaign, [*more[:2], more[2] | {"assume": 25}])
        assert [row["t"] for row in campaign.rows()] == [25] * 4
        assert all("t" in job.point for job in campaign.ask())


@pytest.mark.slow
def test_two_goals_give_a_pareto_front_and_rows_may_lack_values():
    objectives = [{"name": "y", "goal": "maximize"}, {"name": "cost", "goal": "minimize"}]
    with start(spec(objectives=objectives, batch=6)) as campaign:
        first = campaign.ask()
        campaign.tell({job.id: {"y": job.point["a"]} for job in first})
        assert campaign.front() == []
        drive(campaign, lambda p: {"y": p["a"], "cost": p["a"] ** 2 + p["b"]}, 4)
        assert campaign.tell({first[0].id: {"cost": 9}}).measured == (first[0].id,)
        front, frame = campaign.front(), pd.DataFrame(campaign.rows()).dropna(subset=["y", "cost"])
    unbeaten = {
        r.id for r in frame.itertuples() if ((frame.y >= r.y) & (frame.cost <= r.cost)).sum() == 1
    }
    assert {one.id for one in front} == unbeaten
    on_the_true_front = [one.point["a"] for one in front if one.point["b"] < 0.02]
    assert len(on_the_true_front) >= 10
    assert np.ptp(on_the_true_front) > 0.5


@pytest.mark.slow
def test_an_objective_can_be_a_limit():
    objectives = [{"name": "selectivity", "min": 90}, {"name": "y", "goal": "maximize"}]
    with start(spec(objectives=objectives, batch=6, budget=30)) as campaign:
        drive(campaign, lambda p: {"y": p["a"] + p["b"], "selectivity": 100 - 25 * p["a"]})
        best = campaign.best().values
    assert best["selectivity"] >= 90
    assert best["y"] > 1.37


def test_the_week_over_http(api):
    data = api.create(spec(METALS, batch=6))
    sheet = {"headers": {"Content-Type": "text/csv"}}
    assert (
        api.post(
            f"{api.path}/import?map=a=Iron", content=b"Iron;b;s;y\n0,5;0,5;x;3\n", **sheet
        ).json()["summary"]
        == "1 matched, 1 measured"
    )
    header, *lines = api.get(f"{api.path}/plate?wells=96").text.splitlines()
    assert header == "id,well,a,b,c,s,y"
    ids = [line.split(",")[0] for line in lines]
    filled = "\n".join([header, lines[0] + "5", lines[1] + "failed", lines[2] + "Unmakeable"])
    assert api.post(f"{api.path}/plate?dry_run=true", content=filled, **sheet).json()["dry_run"]
    assert (
        api.post(f"{api.path}/plate", content=filled, **sheet).json()["summary"]
        == "3 matched, 1 measured, 1 failed, 1 unmakeable"
    )
    api.call("correct", results=[{"id": ids[0], "values": {"y": 6}}], note="recalibrated")
    assert len(api.get(f"{api.path}/revisions", params={"id": ids[0]}).json()) == 2
    assert api.get(f"{api.path}/best").json()["measured"]["values"] == {"y": 6}
    assert api.call("exclude", ids=ids[:1])["best"]["values"] == {"y": 3}
    assert len(api.call("replicate", ids=ids[:1], times=2)) == 2
    api.call("reject", ids=ids[3:4])
    assert "must sum" in api.call("add", 422, points=[{"a": 0.5, "s": "x"}])["detail"]
    assert (
        api.put(f"{api.path}/problem", json=data | {"constraints": [linear("c", max=0.5)]}).json()[
            "version"
        ]
        == 2
    )
    assert api.get(f"{api.path}/export?format=xlsx").content[:2] == b"PK"


def test_an_imported_co_stays_apart_from_cobalt():
    Path("old.csv").write_text("s,y\nCO,unmakeable\nCo,1\nNICKEL,2\nNickel,3\n")
    with start(spec([category("s", ["Co", "Nickel"])])) as campaign:
        campaign.import_results("old.csv")
        assert sorted(row["s"] for row in campaign.rows()) == ["CO", "Co", "Nickel", "Nickel"]


def test_an_imported_label_in_another_letter_case_is_the_same_label():
    Path("old.csv").write_text("s,y\nthf,1\nTHF,2\nco,3\nCo,4\nDmf,5\nDMF,6\n")
    with start(spec([category("s", ["Co", "THF", "DMF"])])) as campaign:
        campaign.import_results("old.csv")
        assert {row["s"] for row in campaign.rows()} == {"Co", "THF", "DMF"}


@pytest.mark.slow
def test_wild_numbers_do_not_stop_a_campaign():
    with start(spec(batch=6, preset="auto")) as campaign:
        a, b, *others = campaign.ask()
        campaign.tell(
            [
                Outcome(id=a.id, values={"y": 1e100}),
                Outcome(id=b.id, values={"y": -1e-300}, point={"a": 1e100}),
            ]
        )
        campaign.tell({job.id: hill(job.point) for job in others})
        assert len(flat(drive(campaign, hill, 6))) == 36
        with pytest.raises(InputError, match="not a finite number"):
            campaign.predict([{"a": np.nan, "b": 0}])
