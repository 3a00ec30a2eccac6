"""Plates that differ, and the controls that show it."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas
import pytest

from evohedra import Campaign, InputError
from helpers import (
    NO_MODEL,
    category,
    drive,
    hill,
    linear,
    number,
    read_csv,
    spec,
    start,
    write_csv,
)

STANDARD = {"name": "standard", "recipe": {"a": 0.5, "b": 0.5}, "count": 2}
BLANK = {"name": "blank"}


def height(a, b):
    return 100 * np.exp(-4 * ((a - 0.3) ** 2 + (b - 0.7) ** 2))


def valley(point):
    a, b = 2 * point["a"], 2 * point["b"]
    return -100 * (b - a**2) ** 2 - (1 - a) ** 2


def run_plates(campaign, effects, seed=0):
    rng = np.random.default_rng(seed)
    for effect in effects:
        jobs = campaign.ask()
        values = [0 if job.point["a"] is None else height(**job.point) for job in jobs]
        campaign.tell(
            {job.id: effect(y) + rng.normal() for job, y in zip(jobs, values, strict=True)}
        )


def differences(campaign):
    return [note for note in campaign.status().notes if "between plates" in note]


def with_controls(*controls, **search):
    return spec(**{"batch": 12} | search) | {"controls": list(controls)}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "effects"),
    [
        ("offsets", [lambda y: y + 60, lambda y: y - 20, lambda y: y - 40]),
        ("factors", [lambda y: 1.5 * y, lambda y: 0.9 * y, lambda y: 0.6 * y]),
    ],
)
def test_the_ranking_and_the_recommendation_are_without_the_plates_effects(kind, effects):
    with start(with_controls(STANDARD, BLANK)) as campaign:
        run_plates(campaign, effects)
        best, predicted = campaign.best(), campaign.best_predicted()
        assert kind in differences(campaign)[0]
        assert max(row["y"] for row in campaign.rows()) > best.values["y"] + 20
    assert min(height(**best.point), height(**predicted.point)) > 97
    assert best.adjusted["y"] == pytest.approx(100, abs=15)


@pytest.mark.slow
@pytest.mark.parametrize("controls", [[], [STANDARD]], ids=["no controls", "controls"])
@pytest.mark.parametrize("seed", range(2))
def test_a_better_plate_is_not_taken_for_an_offset(controls, seed):
    with start(with_controls(*controls, seed=seed)) as campaign:
        run_plates(campaign, [lambda y: y] * 3, seed)
        means = campaign.rows().to_frame().groupby("generation")["y"].mean()
        assert means.iloc[-1] > means.iloc[0] + 25
        assert (differences(campaign), campaign.best().adjusted) == ([], {})


@pytest.mark.slow
@pytest.mark.parametrize("with_control", [False, True])
def test_plates_on_a_peak_that_an_import_only_hints_at_are_not_shifted_against_it(with_control):
    names = list("abcdef")
    table = pandas.DataFrame(np.random.default_rng(0).random((200, 6)).round(3), columns=names)

    def peak(point):
        return 100 * np.exp(-9 * sum((point[name] - 0.35) ** 2 for name in names))

    controls = [{"name": "standard", "recipe": dict.fromkeys(names, 0.5)}] * with_control
    with start(spec(list(map(number, names)), batch=24) | {"controls": controls}) as campaign:
        campaign.import_results(table.assign(y=peak(table)))
        drive(campaign, peak, 2)
        assert differences(campaign) == []
        assert campaign.best().values["y"] > peak(table).max() + 10


@pytest.mark.slow
@pytest.mark.parametrize("controls", [[], [STANDARD]], ids=["no controls", "controls"])
@pytest.mark.parametrize("truth", [hill, valley])
def test_results_that_shrink_toward_an_optimum_of_0_are_not_taken_for_a_factor(truth, controls):
    with start(with_controls(*controls)) as campaign:
        drive(campaign, truth, 5)
        assert differences(campaign) == []


def test_the_days_of_an_imported_table_are_told_apart_and_survive_an_export():
    rng = np.random.default_rng(0)
    table = pandas.DataFrame(rng.random((60, 2)).round(3), columns=["a", "b"])
    table["day"] = np.resize(["Mon", "tue", "mon ", "Tue"], 60)
    table["y"] = height(table["a"], table["b"]) + np.resize([0, 18], 60) + rng.normal(size=60)
    with start() as campaign, start() as second:
        with pytest.raises(InputError, match="'days'"):
            campaign.import_results(table, plate="days")
        with pytest.raises(InputError, match="names no plate"):
            campaign.import_results(table.assign(day=table["day"][:2]), plate="day")
        campaign.import_results(table, plate="day")
        best = campaign.best()
        assert abs(best.adjusted["y"] - best.values["y"]) == pytest.approx(9, abs=1)
        campaign.export("all.csv")
        second.import_results("all.csv")
        assert second.best().adjusted == pytest.approx(best.adjusted, abs=0.1)


@pytest.mark.slow
def test_controls_are_on_every_plate_once_and_a_blank_teaches_nothing():
    with start(with_controls(STANDARD, BLANK, batch=6, budget=18, goal="minimize")) as campaign:
        for _ in range(3):
            campaign.reject([campaign.ask()[0].id])
            campaign.write_plate("plate.csv")
            rows = read_csv("plate.csv")
            assert Counter(row["control"] for row in rows) == {"": 3, "standard": 2, "blank": 1}
            write_csv("plate.csv", [row | {"y": row["a"] or -5} for row in rows])
            campaign.tell_plate("plate.csv")
            Path("plate.csv").unlink()
        assert (campaign.status().spent, campaign.ask()) == (18, [])
        assert campaign.best().values["y"] >= 0
        assert set(campaign.figures()) >= {"controls/standard/y", "controls/blank/y"}


@pytest.mark.slow
def test_a_plate_whose_controls_are_far_off_needs_a_person_until_it_is_confirmed():
    with start(with_controls(STANDARD)) as campaign:
        run_plates(campaign, [lambda y: y, lambda y: y + 1])
        assert campaign.status().needs == ()
        run_plates(campaign, [lambda y: y - 45])
        (need,) = campaign.status().needs
        assert "The controls of plate g3 are far off" in need
        campaign.confirm([row["id"] for row in campaign.rows() if row["id"] in need])
        assert campaign.status().needs == ()


@pytest.mark.slow
def test_one_wild_well_of_a_control_is_not_taken_for_noise():
    with start(with_controls(STANDARD)) as campaign:
        run_plates(campaign, [lambda y: y] * 3)
        well = [row for row in campaign.rows() if row["control"]][2]
        campaign.tell({well["id"]: well["y"] / 10}, correct=True)
        assert well["id"] in " ".join(campaign.status().needs)


@pytest.mark.slow
def test_the_plates_of_a_copy_stay_apart_from_those_that_it_was_given():
    with start(with_controls(STANDARD)) as first:
        campaign = first
        for name in ("second", "third"):
            run_plates(campaign, [lambda y: y])
            campaign = campaign.copy(name, results=True)
        run_plates(campaign, [lambda y: y])
        assert set(Counter(row["plate"] for row in campaign.rows()).values()) == {12}


def test_controls_are_in_the_worklist_and_a_blank_is_solvent_alone():
    stocks = [{"name": "salt", "concentration": "100 mM"}]
    pipetting = {"well_volume": "0.2 mL", "min_volume": 2, "solvent": "water", "stocks": stocks}
    controls = [{"name": "standard", "recipe": {"salt (mM)": 10}}, BLANK]
    problem = spec([number("salt (mM)", 5, 50)], **NO_MODEL)
    with start(problem | {"pipetting": pipetting, "controls": controls}) as campaign:
        jobs = campaign.ask()
        names = {job.id: job.control for job in jobs}
        found = {
            (names[one.id], one.liquid, one.microlitres)
            for one in campaign.worklist(jobs).transfers
            if names[one.id]
        }
    assert found == {("standard", "salt", 20), ("standard", "water", 180), ("blank", "water", 200)}


def test_a_control_takes_the_shared_value_of_its_plate():
    variables = [number("a"), number("b", shared=True)]
    controls = [{"name": "standard", "recipe": {"a": 0.5}}]
    with start(spec(variables, batch=5) | {"controls": controls}) as campaign:
        for plate in drive(campaign, generations=2):
            assert len({point["b"] for point in plate}) == 1
            assert 0.5 in [point["a"] for point in plate]


@pytest.mark.parametrize(
    ("control", "message"),
    [
        ({"recipe": {"a": 0.9, "b": 0.9, "s": "x"}}, "standard: it breaks"),
        ({"recipe": {"a": 0.2, "s": "x"}}, "standard: .*b"),
        ({"recipe": {"a": 0.2, "b": 0.2, "s": "z"}}, "standard: .*'z'"),
        ({"count": 4}, "leaves none"),
    ],
)
def test_a_control_that_cannot_be_run_is_refused_and_changes_nothing(control, message):
    problem = spec([number("a"), number("b"), category("s", "xy")], [linear("ab", max=1)])
    wrong = problem | {"controls": [{"name": "standard", **control}]}
    with pytest.raises(InputError, match=message):
        Campaign.create(wrong, "new.db")
    with start(problem) as campaign:
        with pytest.raises(InputError, match=message):
            campaign.update(wrong)
        assert campaign.problem.controls == ()
