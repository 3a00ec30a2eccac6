"""One recipe for all substrates, and what is measured beside the result."""

import itertools
from collections import Counter

import numpy as np
import pandas
import pytest

from evohedra import InputError, Outcome
from helpers import category, cli, drive, flat, number, read_csv, save, spec, start, write_csv

AMINES = {"easy": (100, 0.1), "usual": (50, 0.7), "hard": (45, 0.8), "hardest": (40, 0.75)}
"""The top of each one's hill, and where it is."""
AMINE = category("amine", AMINES, role="context")
HUMIDITY = number("humidity", 0, 100, role="measured")


def amine_yield(point):
    top, where = AMINES[point["amine"]]
    return top * np.exp(-(((point["a"] - where) / 0.25) ** 2))


def on_a_grid(truth=amine_yield, labels=AMINES):
    rows = itertools.product(np.linspace(0, 1, 11).round(1), labels)
    table = pandas.DataFrame(rows, columns=["a", "amine"])
    return table.assign(y=table.apply(truth, axis=1))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_the_search_serves_all_contexts_and_not_the_easiest(seed):
    with start(spec([number("a"), AMINE], batch=8, budget=32, seed=seed)) as campaign:
        points = flat(drive(campaign, amine_yield))
        best = campaign.best_predicted()
    assert best.point == {"a": pytest.approx(0.75, abs=0.06)}
    assert best.predicted["y"].mean == pytest.approx(33, abs=4)
    assert sum(point["amine"] == "easy" for point in points) < len(points) / 2


@pytest.mark.slow
def test_the_worst_context_can_count_and_each_has_its_own_best():
    def truth(point):
        return 100 * point["a"] if point["amine"] == "easy" else 50 - 20 * point["a"]

    found = {}
    for over in ("mean", "worst"):
        goal = {"name": "y", "goal": "maximize", "over": over}
        with start(spec([number("a"), AMINE], objectives=[goal])) as campaign:
            campaign.import_results(on_a_grid(truth))
            found[over] = campaign.best_predicted().point["a"]
            each = {one.point["amine"]: one.point["a"] for one in campaign.best_for_each()}
            whole, one = campaign.predict([{"a": 0.5}, {"a": 0.5, "amine": "easy"}])
        assert whole.predicted["y"].mean == pytest.approx(42.5 if over == "mean" else 40, abs=1)
        assert one.predicted["y"].mean == pytest.approx(50, abs=1)
    assert found == pytest.approx({"mean": 1, "worst": 5 / 12}, abs=0.06)
    assert each == pytest.approx({"easy": 1, "usual": 0, "hard": 0, "hardest": 0}, abs=0.06)


@pytest.mark.slow
def test_a_substrate_that_only_the_descriptors_have_is_predicted():
    sizes = {f"m{size}": size for size in range(9)}
    write_csv("amines.csv", [{"amine": label, "size": size} for label, size in sizes.items()])
    tested = [label for label in sizes if label not in ("m2", "m6")]
    amine = category("amine", tested, role="context", descriptors="amines.csv")
    cli("create", save(spec([number("a"), amine])))
    table = on_a_grid(lambda one: 90 - 100 * (one["a"] - sizes[one["amine"]] / 8) ** 2, tested)
    table.to_csv("old.csv", index=False)
    cli("import", "test", "old.csv")
    for label, where in (("m2", 0.25), ("m6", 0.75)):
        said = cli("best", "test", "--for", f"amine={label}")
        assert float(said.split("a = ")[1].split()[0]) == pytest.approx(where, abs=0.1)
    assert "'m66'" in cli("best", "test", "--for", "amine=m66", code=1)


@pytest.mark.slow
def test_the_answer_is_one_that_no_rule_forbids_for_some_context():
    variables = [number("a"), category("base", ["strong", "weak"]), AMINE]
    rule = {"type": "forbid", "when": {"base": ["strong"], "amine": ["hard"]}}
    with start(spec(variables, [rule], batch=8, budget=24)) as campaign:
        points = flat(drive(campaign, lambda one: one["a"] + (one["base"] == "strong")))
        assert campaign.best_predicted().point["base"] == "weak"
        assert campaign.best_predicted({"amine": "easy"}).point["base"] == "strong"
    assert ("strong", "hard") not in {(one["base"], one["amine"]) for one in points}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"variables": [number("a"), AMINE | {"values": ["easy"]}]}, "two or more values"),
        ({"variables": [number("a"), number("b", role="context")]}, "list of values"),
        ({"variables": [AMINE, HUMIDITY]}, "nothing is left to choose"),
        ({"objectives": [{"name": "y", "goal": "maximize", "over": "worst"}]}, "does nothing"),
        (
            {
                "variables": [number("a"), number("b"), HUMIDITY],
                "constraints": [{"type": "formula", "formula": "a * humidity", "max": 5}],
            },
            "not known before the result",
        ),
    ],
)
def test_a_role_that_cannot_work_is_refused_and_changes_nothing(changes, message):
    with start() as campaign:
        with pytest.raises(InputError, match=message):
            campaign.update(spec() | changes)
        assert campaign.status().version == 1


@pytest.mark.slow
def test_a_measured_variable_is_never_suggested_and_luck_with_it_is_not_credited():
    rng = np.random.default_rng(0)
    with start(spec([number("a"), HUMIDITY], batch=10, budget=30)) as campaign:
        while jobs := campaign.ask():
            assert {job.point["humidity"] for job in jobs} == {None}
            for job in jobs:
                humidity = rng.uniform(20, 80)
                y = 50 - 40 * (job.point["a"] - 0.4) ** 2 - humidity / 2
                campaign.tell({job.id: {"y": y, "humidity": humidity}})
        best = campaign.best_predicted()
        dry, wet = campaign.predict([{"a": 0.4, "humidity": one} for one in (30, 70)])
    assert best.point == {"a": pytest.approx(0.4, abs=0.08)}
    assert dry.predicted["y"].mean - wet.predicted["y"].mean == pytest.approx(20, abs=2)
    assert best.predicted["y"].mean == pytest.approx(25, abs=5)


def test_a_plate_takes_a_new_lot_and_a_row_without_one():
    lot = category("lot", ["A"], role="measured")
    with start(spec([number("a"), lot, HUMIDITY])) as campaign:
        campaign.write_plate("plate.csv")
        rows = read_csv("plate.csv")
        cells = [("A", 40), ("B7", 45), ("", 50), ("a", "")]
        for row, (told, humidity) in zip(rows, cells, strict=True):
            row.update(lot=told, humidity=humidity, y=row["a"])
        write_csv("plate.csv", rows)
        campaign.tell_plate("plate.csv")
        assert [row["lot"] for row in campaign.rows()] == ["A", "B7", None, "A"]
        failed, job, *_ = campaign.ask()
        write_csv("plate.csv", [{"id": failed.id, "humidity": "failed", "y": "failed"}])
        assert campaign.tell_plate("plate.csv").failed == (failed.id,)
        with pytest.raises(InputError, match="humidity"):
            campaign.tell([Outcome(id=job.id, values={"y": 1, "humidity": "damp"})])


@pytest.mark.parametrize("batch", [8, 9])
def test_a_first_plate_has_every_context_and_an_answer_says_which_it_lacks(batch):
    with start(spec([number("a"), AMINE], batch=batch)) as campaign:
        jobs = campaign.ask()
        assert min(Counter(job.point["amine"] for job in jobs)[label] for label in AMINES) == 2
        told = {job.id: amine_yield(job.point) for job in jobs if job.point["amine"] != "hard"}
        campaign.tell(told)
        assert "no result yet for amine = hard," in campaign.best_predicted().warning


@pytest.mark.slow
def test_a_forbidden_combination_of_contexts_gets_no_recipe():
    variables = [number("a"), AMINE, category("scale", "sl", role="context")]
    rule = {"type": "forbid", "when": {"amine": ["hard"], "scale": ["l"]}}
    with start(spec(variables, [rule], batch=14)) as campaign:
        drive(campaign, amine_yield, 1)
        assert len(campaign.best_for_each()) == 7
        with pytest.raises(InputError, match="A rule forbids amine = hard, scale = l"):
            campaign.best_predicted({"amine": "hard", "scale": "l"})
