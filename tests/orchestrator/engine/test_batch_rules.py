"""The shape of a batch: distinct settings, stocks, and values that the user fixes."""

import itertools
from collections import Counter
from pathlib import Path

import pytest

from checker import assert_sound, broken_batch_rules
from evohedra import ConflictError, InputError, Outcome
from helpers import category, cli, drive, flat, hill, mixture, number, read_csv, save, spec, start


def distinct(names, most):
    return {"type": "distinct", "of": list(names), "max": most}


def stock(formula, most, **rest):
    return {"type": "stock", "formula": formula, "max": most, **rest}


def left(campaign):
    return campaign.status().stock[0].left


@pytest.mark.slow
@pytest.mark.parametrize("search", [{}, {"preset": "plain-ga"}])
def test_each_sample_gets_its_share_of_rows_and_they_stand_together(search):
    variables = [mixture("xuv"), number("a"), number("b")]
    data = spec(variables, [distinct(["mix"], 5), distinct("a", 3)], batch=20, **search)
    with start(data) as campaign:
        batches = drive(campaign, lambda point: hill(point) + point["x"], 3)
    for batch in batches:
        runs = itertools.groupby((point["x"], point["u"]) for point in batch)
        assert [len(list(rows)) for _, rows in runs] == [4] * 5
    assert_sound(data, flat(batches))
    assert broken_batch_rules(data, batches) == []


@pytest.mark.slow
def test_replacements_and_own_recipes_keep_to_the_plates_samples():
    with start(spec(constraints=[distinct("a", 2)], batch=6)) as campaign:
        drive(campaign, generations=1)
        jobs = campaign.ask()
        samples = Counter(job.point["a"] for job in jobs)
        campaign.tell({jobs[0].id: 0})
        campaign.reject([jobs[1].id, jobs[2].id])
        again = campaign.ask()
        assert Counter(job.point["a"] for job in [jobs[0], *again]) == samples
        with pytest.raises(InputError, match="at most 2 different"):
            campaign.add({"a": 0.123, "b": 0.5})
        assert campaign.add({"a": jobs[0].point["a"], "b": 0.123})


@pytest.mark.slow
def test_stock_counts_pending_jobs_and_real_doses(location):
    with start(
        spec([number("a", 0.1, 1), number("b")], [stock("10 * a", 50)]), location
    ) as campaign:
        first, second, *_ = jobs = campaign.ask()
        planned = 50 - sum(10 * job.point["a"] for job in jobs)
        assert left(campaign) == pytest.approx(planned)
        campaign.tell(Outcome(id=first.id, values={"y": 1}, point={"a": 1}))
        campaign.reject(second.id)
        expected = planned + 10 * (first.point["a"] - 1 + second.point["a"])
        assert left(campaign) == pytest.approx(expected)
        assert "Stock of 10 * a: " in cli("status", "test", "--store", location)


@pytest.mark.slow
def test_running_out_ends_the_campaign_and_demotes_nothing():
    def problem(most):
        return spec([number("a", 0.2, 1), number("b")], [stock("a", most)])

    with start(problem(5)) as campaign:
        batches = drive(campaign, lambda point: point["a"])
        assert campaign.status().reason == "stock"
        assert 0 <= left(campaign) < 0.2
        best = campaign.best()
        assert best.point["a"] == max(point["a"] for point in flat(batches))
        with pytest.raises(InputError, match="short"):
            campaign.replicate(best.id)
        with pytest.raises(ConflictError, match="out of stock"):
            campaign.extend(4)
        campaign.update(problem(0.1))
        assert (campaign.best().id, campaign.ask()) == (best.id, [])
        campaign.update(problem(20))
        assert len(campaign.ask()) == 4


@pytest.mark.slow
def test_without_an_ingredient_the_search_goes_on_with_the_others():
    data = spec([mixture("abc", step=0.05)], [stock("a", 1)], budget=24)
    with start(data) as campaign:
        batches = drive(campaign, lambda point: point["a"])
        assert campaign.status().reason == "budget"
    assert broken_batch_rules(data, batches) == []


@pytest.mark.slow
def test_a_batch_has_its_own_stock_anew():
    data = spec(constraints=[stock("a", 1, per="batch")], batch=5)
    with start(data) as campaign:
        batches = drive(campaign, lambda point: point["a"], 3)
    assert [len(batch) for batch in batches] == [5] * 3
    assert broken_batch_rules(data, batches) == []
    assert sum(point["a"] for point in flat(batches)) > 2


def test_a_new_rule_withdraws_suggestions_that_nobody_has_seen():
    with start(spec(batch=6)) as campaign:
        with pytest.raises(InputError):
            campaign.write_plate("plate.ods")
        campaign.update(spec(constraints=[distinct("a", 2)], batch=6))
        assert sorted(Counter(job.point["a"] for job in campaign.ask()).values()) == [3, 3]


@pytest.mark.slow
def test_evaluators_keep_to_the_stock():
    data = spec([number("a", 0.3, 1), number("b")], [stock("a", 4)])
    del data["search"]["batch"]
    Path("hill.py").write_text("def f(point):\n    return point['a']\n")
    assert "stock is too low" in cli("run", save(data), "--function", "hill.py:f", "--parallel", 3)
    cli("export", "test", "-o", "all.csv")
    assert 3.7 < sum(float(row["a"]) for row in read_csv("all.csv")) <= 4 + 1e-8


@pytest.mark.slow
@pytest.mark.parametrize("shared", [False, True])
def test_fixed_values_hold_for_one_plate_and_its_replacements(shared):
    variables = [
        number("a", step=0.1, shared=shared),
        number("b"),
        category("c", "xy", shared=True),
    ]
    with start(spec(variables)) as campaign:
        for value in (0.8, 0.9):
            jobs = campaign.ask(fix={"a": value})
            assert campaign.ask(fix={"a": value}) == campaign.ask() == jobs
            with pytest.raises(ConflictError, match="open plate"):
                campaign.ask(fix={"a": 0.1})
            campaign.reject(jobs[0].id)
            jobs = campaign.ask()
            assert [job.point["a"] for job in jobs] == [value] * 4
            assert len({job.point["c"] for job in jobs}) == 1
            campaign.tell({job.id: hill(job.point) for job in jobs})
        assert {job.point["a"] for job in campaign.ask()} != {0.9}


@pytest.mark.parametrize(
    "fix", [{"a": 2}, {"a": 0.85}, {"aa": 0.5}, {"c": "z"}, {"a": "hot"}, ["a"]]
)
def test_a_value_that_cannot_be_fixed_changes_nothing(fix):
    with start(spec([number("a", step=0.1), category("c", "xy")])) as campaign:
        with pytest.raises(InputError):
            campaign.ask(fix=fix)
        assert campaign.status().generation == 0


def test_fixed_values_that_have_no_recipe_left_do_not_end_the_campaign():
    with start(spec([category("c", "xy"), category("d", "uv")])) as campaign:
        jobs = campaign.ask(fix={"c": "x"})
        campaign.tell({job.id: number for number, job in enumerate(jobs)})
        with pytest.raises(ConflictError, match="No further recipe"):
            campaign.ask(fix={"c": "x"})
        assert [job.point["c"] for job in campaign.ask()] == ["y", "y"]


@pytest.mark.slow
def test_fix_on_the_command_line():
    cli("create", save(spec([number("T", 700, 900), category("gas", ["Ar", "N2"])])))
    cli("ask", "test", "--fix", "T=812,5", "--fix", "gas=ar", "-o", "plate.csv")
    assert {(row["T"], row["gas"]) for row in read_csv("plate.csv")} <= {("812.5", "Ar")}


def test_fix_over_http_replaces_the_batch_that_the_server_prepared(api):
    api.post("/v1/campaigns", json=spec(name="fixed")).raise_for_status()
    for _ in range(2):
        plate = api.get("/v1/campaigns/fixed/plate", params={"fix": "a=0.25"}).text.splitlines()
        assert [line.split(",")[1] for line in plate[1:]] == ["0.25"] * 4
        filled = "\n".join([plate[0], *(line + line.split(",")[2] for line in plate[1:])])
        api.post("/v1/campaigns/fixed/plate", content=filled).raise_for_status()
