"""What may be called best, and what may end a campaign: slips, stray doses and luck may not."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evohedra import InputError, Outcome, Problem
from evohedra_schemas.points import PointReader
from helpers import (
    NO_MODEL,
    category,
    cli,
    drive,
    hill,
    linear,
    mixture,
    number,
    save,
    spec,
    start,
)

PLATE = [12, 48, 75, 33, 61, 27, 55]


def with_a_slip(campaign, slip=730, sign=1):
    jobs = campaign.ask()
    values = [sign * value for value in (slip, *PLATE)]
    return jobs[0].id, campaign.tell(dict(zip((job.id for job in jobs), values, strict=True)))


@pytest.mark.slow
@pytest.mark.parametrize(("goal", "sign"), [("maximize", 1), ("minimize", -1)])
def test_a_wild_result_is_named_and_neither_leads_nor_ends_the_campaign(goal, sign):
    with start(spec(batch=8, goal=goal, target=90 * sign)) as campaign:
        slip, receipt = with_a_slip(campaign, sign=sign)
        status = campaign.status()
        assert receipt.suspect == (slip,)
        assert receipt.warnings == status.needs
        assert "730" in status.needs[0]
        assert (status.state, status.evaluated) == ("running", 8)
        assert campaign.best().values == {"y": 75 * sign}
        assert abs(campaign.best_predicted().predicted["y"].mean) < 150
        campaign.tell({slip: 73 * sign}, correct=True)
        assert campaign.status().needs == ()
        assert not any(job.id.startswith(slip) for job in campaign.ask())


@pytest.mark.slow
def test_a_person_can_confirm_a_wild_result(location):
    with start(spec(batch=8, target=90), location) as campaign:
        slip, _ = with_a_slip(campaign)
        assert "finished" in cli("confirm", "test", slip, "--store", location)
        assert (campaign.best().id, campaign.status().needs) == (slip, ())


@pytest.mark.slow
@pytest.mark.parametrize(("again", "state", "best"), [(728, "finished", 729), (73, "running", 75)])
def test_the_next_plate_replicates_a_result_that_would_end_the_campaign(again, state, best):
    with start(spec(batch=8, target=90)) as campaign:
        slip, _ = with_a_slip(campaign)
        jobs = campaign.ask()
        assert (jobs[0].id, [job.slot for job in jobs]) == (f"{slip}-r2", list(range(8)))
        campaign.tell({jobs[0].id: again})
        status = campaign.status()
        assert (status.state, status.best.values["y"]) == (state, best)
        assert any("also gave 73" in need for need in status.needs) == (again == 73)


def test_two_slips_do_not_vouch_for_each_other():
    with start(spec(batch=9)) as campaign:
        ids = [job.id for job in campaign.ask()]
        receipt = campaign.tell(dict(zip(ids, [730, 680, *PLATE], strict=True)))
        assert set(receipt.suspect) == set(ids[:2])


def waiting(campaign, ids):
    return [id for id in ids if any(f"{id} is suspect" in one for one in campaign.status().needs)]


def test_each_of_three_slips_waits_for_its_own_confirmation_or_replicate():
    values = [730, 710, 690, 68, 71, 70, 66, 73, 69, 72, 67, 74]
    with start(spec(batch=12, **NO_MODEL)) as campaign:
        ids = [job.id for job in campaign.ask()]
        assert set(campaign.tell(dict(zip(ids, values, strict=True))).suspect) == set(ids[:3])
        campaign.confirm(ids[2])
        assert (waiting(campaign, ids), campaign.best().id) == (ids[:2], ids[2])
        (again,) = campaign.replicate(ids[1])
        campaign.tell({again.id: 712})
        assert (waiting(campaign, ids), campaign.best().values) == (ids[:1], {"y": 711})


def test_a_confirmed_result_speaks_only_for_jobs_that_come_after_it():
    with start(spec(batch=8, **NO_MODEL)) as campaign:
        slip, _ = with_a_slip(campaign)
        before, after, wilder, *others = (job.id for job in campaign.ask())
        campaign.tell(dict(zip([before, *others], [690, *PLATE], strict=False)))
        campaign.confirm(slip)
        campaign.tell({after: 745, wilder: 7400})
        assert waiting(campaign, [slip, before, after, wilder]) == [before, wilder]


@pytest.mark.parametrize(("hits", "suspects"), [([45], 0), ([45, 50, 58], 0), ([90], 1)])
def test_among_results_near_zero_a_hit_needs_a_wider_gap(hits, suspects):
    values = [*hits, 0, 0, 0, 0.2, 0.5, 1, 2, 4, 9]
    with start(spec(batch=len(values), **NO_MODEL)) as campaign:
        ids = [job.id for job in campaign.ask()]
        assert len(campaign.tell(dict(zip(ids, values, strict=True))).suspect) == suspects


@pytest.mark.slow
def test_a_smaller_slip_is_caught_by_what_the_model_predicted():
    with start(spec(batch=8)) as campaign:
        drive(campaign, hill, 2)
        job = campaign.ask()[0]
        assert campaign.tell({job.id: hill(job.point) + 0.6}).suspect == (job.id,)


def test_a_first_hit_within_the_range_is_believed():
    objectives = [{"name": "y", "goal": "maximize", "range": [0, 100]}]
    with start(spec(objectives=objectives, batch=6)) as campaign:
        ids = [job.id for job in campaign.ask()]
        assert campaign.tell(dict(zip(ids, [0, 0, 1, 3, 2, 61], strict=True))).suspect == ()


@pytest.mark.slow
def test_a_preview_and_an_import_name_a_wild_result():
    rows = [f"{row / 10},0.5,{value}" for row, value in enumerate([730, *PLATE])]
    Path("old.csv").write_text("\n".join(["a,b,y", *rows]))
    cli("create", save(spec(target=90)))
    assert "730" in cli("import", "test", "old.csv", "--dry-run")
    assert "1 suspect" in cli("import", "test", "old.csv")
    assert json.loads(cli("status", "test", "--json"))["state"] == "running"


@pytest.mark.slow
@pytest.mark.parametrize("is_needle", [False, True])
def test_run_replicates_a_wild_result_and_a_true_needle_wins(is_needle):
    seen = []

    def measure(point):
        seen.append(point)
        wild = len(seen) == 7 or (is_needle and len(seen) > 7 and point == seen[6])
        return 730 if wild else 70 + 50 * hill(point)

    with start(spec(batch=8, budget=24)) as campaign:
        status = campaign.run(measure)
    assert (seen.count(seen[6]), len(seen)) == (2, 24)
    assert (status.best.values["y"] == 730) == is_needle


def noisy_hill(seed, deviation):
    rng = np.random.default_rng(seed)
    return lambda point: 75 + 100 * hill(point) + deviation * rng.normal()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_luck_reaches_no_target_and_the_estimate_stands_beside_the_best(seed):
    with start(spec(batch=12, budget=48, target=80, seed=seed), "evohedra.db") as campaign:
        drive(campaign, lambda point: 70 + 100 * hill(point), 1)
        drive(campaign, noisy_hill(seed, 5))
        assert max(row["y"] for row in campaign.rows()) > 80
        assert campaign.status().reason == "budget"
        estimate = campaign.best().estimate["y"]
    assert 70 < estimate.mean < 78
    assert "allowing for noise" in cli("status", "test")


def test_a_target_within_reach_is_reached_in_spite_of_noise():
    with start(spec(batch=8, budget=48, target=72)) as campaign:
        drive(campaign, lambda point: 50 + 100 * hill(point), 1)
        campaign.exclude([row["id"] for row in campaign.rows()][:1])
        status = campaign.run(noisy_hill(0, 2))
    assert status.reason == "target"


@pytest.mark.slow
def test_without_noise_the_first_plate_on_target_ends_the_campaign():
    with start(spec(batch=8, budget=64, target=74.9)) as campaign:
        batches = drive(campaign, measure := noisy_hill(0, 0))
        assert (campaign.status().reason, campaign.best().estimate) == ("target", {})
    on_target = [max(map(measure, batch)) >= 74.9 for batch in batches]
    assert on_target.index(True) == len(batches) - 1


@pytest.mark.parametrize(("again", "reason"), [(81, "target"), (66, "budget")])
def test_one_replicate_tells_an_evaluators_early_luck_from_no_noise(again, reason):
    values = itertools.chain([81, again], itertools.repeat(60))
    with start(spec(budget=8, target=80)) as campaign:
        status = campaign.run(lambda point: next(values))
    assert (status.reason, status.evaluated) == (reason, 2 if reason == "target" else 8)


@pytest.mark.slow
def test_an_evaluator_repeats_a_result_on_target_however_smooth_the_others_are():
    seen = []

    def measure(point):
        seen.append(point)
        return hill(point)

    with start(spec(budget=60, target=-1e-5)) as campaign:
        assert campaign.run(measure).reason == "target"
        assert len(seen) > 12
        assert seen.count(campaign.best().point) == 2


@pytest.mark.parametrize("way", ["dose", "import"])
@pytest.mark.parametrize(
    ("made", "counts"),
    [
        ({"t": 80.3}, True),
        ({"t": 19.7}, True),
        ({"t": 300}, False),
        ({"t": 82}, False),
        ({"p": 2.004}, True),
        ({"p": 3}, False),
        ({"c": 0.00098}, True),
        ({"c": 0.0005}, False),
        ({"a": 60.5}, True),
        ({"a": 65, "b": 35}, False),
        ({"b": 50}, False),
    ],
)
def test_a_reading_counts_within_one_tolerance_on_every_way_in(way, made, counts):
    variables = [
        number("t", 20, 80),
        {"name": "p", "type": "discrete", "values": [1, 2, 5]},
        number("c", 0.001, 1, log=True),
        mixture("ab", total=100),
    ]
    point = {"t": 50, "p": 2, "c": 0.1, "a": 60, "b": 40} | made
    with start(spec(variables, [linear("a", max=60)], target=90, **NO_MODEL)) as campaign:
        first, second, *_ = campaign.ask()
        campaign.tell({second.id: 10})
        if way == "dose":
            campaign.tell(Outcome(id=first.id, values={"y": 95}, point=point))
        else:
            Path("old.csv").write_text(
                f"{','.join(point)},y\n{','.join(map(str, point.values()))},95"
            )
            campaign.import_results("old.csv")
        status = campaign.status()
    assert (status.best.values["y"], status.state) == (
        (95, "finished") if counts else (10, "running")
    )
    assert any("ruled out" in note for note in status.notes) != counts


@pytest.mark.parametrize(
    ("point", "message"),
    [
        ({"a": 550}, "impossible"),
        ({"a": -5}, "impossible"),
        ({"a": None}, "a needs a value"),
        ({"s": None}, "s needs a value"),
        ({"s": "q"}, "not a value of s"),
        ({"t": 3}, "not a variable"),
    ],
)
def test_an_impossible_dose_is_refused(point, message):
    with start(spec([mixture("ab", total=100), category("s", "xy")], **NO_MODEL)) as campaign:
        with pytest.raises(InputError, match=message):
            campaign.tell(Outcome(id=campaign.ask()[0].id, values={"y": 1}, point=point))
        assert campaign.status().evaluated == 0


def test_a_result_outside_its_range_is_refused_and_fails_an_evaluators_job():
    objectives = [{"name": "y", "goal": "maximize", "range": [0, 100]}]
    with start(spec(objectives=objectives, budget=4, **NO_MODEL)) as campaign:
        jobs = campaign.ask()
        with pytest.raises(InputError, match="730, outside its range of 0 to 100"):
            campaign.tell({jobs[0].id: 730})
        campaign.retry(job.id for job in jobs)
        values = itertools.chain([730], itertools.repeat(100.00000000000001))
        assert campaign.run(lambda point: next(values)).evaluated == 3
        assert "outside its range" in campaign.jobs()[0].error


@given(steps=st.integers(0, 30), error=st.sampled_from([-3e-8, -2e-16, 2e-16, 3e-8]))
def test_round_off_is_the_same_value_for_every_type_of_variable(steps, error):
    levels = [k / 10 for k in range(31)]
    variables = [
        {"name": "d", "type": "discrete", "values": levels},
        number("s", 0, 3, step=0.1),
        number("i", 0, 30, "integer"),
        number("e", -1, 3),
        mixture("ab", total=3, step=0.1),
    ]
    exact = {"d": levels[steps], "s": levels[steps], "i": steps, "e": 3}
    exact |= {"a": levels[steps], "b": levels[30 - steps]}
    blurred = {name: value * (1 + error) + 1e-17 for name, value in exact.items()}
    assert PointReader(Problem.model_validate(spec(variables))).point(blurred) == (exact, {})


def test_round_off_splits_no_replicates_and_misses_no_limit():
    objectives = [{"name": "y", "goal": "maximize"}, {"name": "z", "min": 0.8}]
    Path("old.csv").write_text(f"a,b,y,z\n0.3,1,2,{0.1 + 0.7}\n{0.1 + 0.2},1,4,{0.1 + 0.7}\n")
    with start(spec(objectives=objectives)) as campaign:
        campaign.import_results("old.csv")
        assert (campaign.best().replicates, campaign.best().values["y"]) == (2, 3)


def test_an_update_that_rules_out_the_best_says_so_however_narrowly():
    with start(spec(**NO_MODEL)) as campaign:
        drive(campaign, lambda point: point["a"], 1)
        best = campaign.best()
        narrower = spec([number("a", 0, best.point["a"] - 1e-4), number("b")], **NO_MODEL)
        status = campaign.update(Problem.model_validate(narrower))
    assert status.best.id != best.id
    assert f"the best result, {best.id}" in status.notes[0]


def test_missing_results_need_a_person_and_a_bare_number_needs_its_objective():
    objectives = [{"name": "y", "goal": "maximize"}, {"name": "ee", "goal": "maximize"}]
    with start(spec(objectives=objectives)) as campaign:
        jobs = campaign.ask()
        with pytest.raises(InputError, match="which of y, ee"):
            campaign.tell({jobs[0].id: 42.0})
        campaign.tell({job.id: {"y": 1} for job in jobs})
        assert campaign.status().needs[0].startswith("ee is missing for 4 jobs: test-g1-001")


SLOW_LIMIT = [{"name": "y", "goal": "maximize"}, {"name": "stability", "min": 95}]


@pytest.mark.slow
def test_the_best_so_far_says_which_limit_is_outstanding_and_reaches_no_target():
    with start(spec(objectives=SLOW_LIMIT, target=80, **NO_MODEL), "evohedra.db") as campaign:
        ids = [job.id for job in campaign.ask()]
        campaign.tell({id: {"y": y} for id, y in zip(ids, [90, 85, 60, 50], strict=True)})
        assert (campaign.best().id, campaign.best().outstanding) == (ids[0], ("stability",))
        assert (campaign.status().state, campaign.status().notes) == ("running", ())
        campaign.report("report.html", analyse=False)
        for text in (cli("best", "test"), cli("status", "test"), Path("report.html").read_text()):
            assert "its stability is outstanding" in text

        campaign.tell({ids[0]: {"stability": 80}})
        assert campaign.best().id == ids[1]
        campaign.tell({ids[2]: {"stability": 97}})
        status = campaign.status()
        assert (status.best.id, status.best.outstanding, status.state) == (ids[2], (), "running")
        assert status.notes == (
            f"{ids[1]} with y = 85 may prove better, but its stability is outstanding.",
        )

        campaign.tell({ids[1]: {"stability": 96}})
        status = campaign.status()
        assert (status.best.id, status.reason, status.notes) == (ids[1], "target", ())


def test_patience_waits_for_a_recipe_that_meets_the_limits():
    with start(spec(objectives=SLOW_LIMIT, patience=1, **NO_MODEL)) as campaign:
        assert len(drive(campaign, lambda point: {"y": 1}, 4)) == 4


def test_a_computed_limit_is_outstanding_only_while_a_result_in_it_is():
    objectives = [
        {"name": "y", "goal": "maximize"},
        {"name": "waste"},
        {"name": "ratio", "formula": "y / waste", "min": 2},
    ]
    with start(spec(objectives=objectives, **NO_MODEL)) as campaign:
        first, second, *_ = campaign.ask()
        campaign.tell({first.id: {"y": 9, "waste": 0}, second.id: {"y": 5}})
        assert (campaign.best().id, campaign.best().outstanding) == (second.id, ("ratio",))
