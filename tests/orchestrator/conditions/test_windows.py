"""Tolerances, the window in which the limits hold, and the contours that show both."""

import itertools
from pathlib import Path

import numpy as np
import pandas
import pytest

from evohedra import ConflictError, InputError
from helpers import category, cli, linear, mixture, number, save, spec, start

LIMITED = [{"name": "y", "goal": "maximize", "min": 50}, {"name": "impurity", "max": 6}]


def square(count=9):
    table = pandas.DataFrame(
        itertools.product(np.linspace(0, 1, count), repeat=2), columns=["a", "b"]
    )
    return table.assign(**truth(table), label="x")


def truth(table):
    radii = (table["a"] - 0.5) ** 2 + (table["b"] - 0.4) ** 2
    return {"y": 100 - 400 * radii, "impurity": 10 * table["a"]}


@pytest.mark.slow
@pytest.mark.parametrize(("tolerance", "expected"), [(None, 0.8), (0.1, 0.3), ("15 %", 0.3)])
def test_with_a_tolerance_the_plateau_wins_over_the_needle(tolerance, expected):
    a = np.linspace(0, 1, 81)
    y = 90 * np.exp(-(((a - 0.3) / 0.2) ** 4)) + 100 * np.exp(-(((a - 0.8) / 0.04) ** 2))
    with start(spec([number("a", tolerance=tolerance)])) as campaign:
        campaign.import_results(pandas.DataFrame({"a": a, "y": y}))
        assert campaign.best_predicted().point["a"] == pytest.approx(expected, abs=0.07)


@pytest.mark.slow
def test_a_limit_holds_wherever_the_recipe_wanders():
    objectives = [{"name": "y", "goal": "maximize"}, {"name": "impurity", "max": 6}]
    with start(spec([number("a", tolerance=0.1), number("b")], objectives=objectives)) as campaign:
        campaign.import_results(square().assign(y=lambda table: table["a"]))
        assert campaign.best_predicted().point["a"] == pytest.approx(0.485, abs=0.02)


@pytest.mark.slow
def test_a_window_holds_is_wide_and_its_edges_can_be_run():
    with start(spec(objectives=LIMITED)) as campaign:
        campaign.import_results(square())
        window = campaign.window()
        corners = pandas.DataFrame(itertools.product(*window.ranges.values()), columns=["a", "b"])
        true = truth(corners)
        assert (true["y"] >= 50).all() and (true["impurity"] <= 6).all()
        assert np.ptp(corners, axis=0).prod() > 0.12  # The largest true one has 0.18.
        assert len(campaign.add(window.edges)) == len(window.edges) > 0

        low, high = campaign.window({"a": 0.2, "b": 0.4}).ranges["a"]
        assert low <= 0.2 <= high
        with pytest.raises(ConflictError, match="This recipe is not 95 % likely"):
            campaign.window({"a": 0.9, "b": 0.4})
        with pytest.raises(InputError, match="probability is 95"):
            campaign.window(probability=95)


def test_with_coarse_steps_what_does_not_matter_keeps_its_whole_range():
    variables = [number("a", step=0.5), number("b", step=0.5), number("c", step=0.5)]
    objectives = [{"name": "y", "goal": "minimize"}, {"name": "impurity", "max": 4}]
    table = pandas.DataFrame(itertools.product([0, 0.5, 1], repeat=3), columns=["a", "b", "c"])
    impurity = 10 * table["a"] + table["b"] + np.random.default_rng(0).normal(0, 0.3, len(table))
    with start(spec(variables, objectives=objectives)) as campaign:
        campaign.import_results(table.assign(y=table["a"], impurity=impurity))
        assert campaign.window().ranges == {"a": (0, 0), "b": (0, 1), "c": (0, 1)}


@pytest.mark.slow
def test_a_window_obeys_the_rules_and_a_mixture_keeps_its_total():
    variables = [mixture("pqr", total=100), category("s", "xy")]
    objectives = [{"name": "y", "goal": "maximize", "min": 30}]
    rng = np.random.default_rng(0)
    table = pandas.DataFrame(100 * rng.dirichlet([1] * 3, 60), columns=[*"pqr"])
    table["s"] = np.resize([*"xy"], 60)
    table["y"] = table["p"] - 40 * (table["s"] == "y")
    with start(spec(variables, [linear("p", max=70)], objectives=objectives)) as campaign:
        campaign.import_results(table)
        window = campaign.window()
        assert (window.fixed, window.balance) == ({"s": "x"}, ("p",))
        for q, r in itertools.product(*window.ranges.values()):
            assert 30 <= 100 - q - r <= 70 + 1e-6
        triangle = campaign.figures()["contour/y"]
    assert any(trace.text and set(trace.text) >= {*"pqr"} for trace in triangle.data)


@pytest.mark.slow
def test_the_command_says_what_a_window_lacks_and_queues_its_edges():
    cli("create", save(spec(objectives=LIMITED)))
    assert "no results" in cli("window", "test", code=1)
    square().to_csv("old.csv", index=False)
    cli("import", "test", "old.csv")
    said = cli("window", "test", "--add", "--probability", "0.9")
    assert "at least 90 %" in said and "a: " in said and "at its edges" in said


@pytest.mark.slow
def test_a_contour_has_the_results_the_limits_and_the_window_in_place_of_the_rules():
    with start(spec(objectives=LIMITED)) as campaign:
        campaign.import_results(square())
        figure = campaign.figures(["b", "a"])["contour/y"]
        campaign.report("report.html")
        with pytest.raises(InputError, match="not a variable"):
            campaign.figures(["a", "B"])
    filled = figure.data[0]
    row, column = np.unravel_index(np.argmax(filled.z), np.shape(filled.z))
    assert (filled.x[column], filled.y[row]) == pytest.approx((0.4, 0.5), abs=0.03)
    names = {trace.name: trace for trace in figure.data}
    assert names.keys() >= {"y at least 50", "impurity at most 6", "window (95 %)"}
    assert len(names["results"].x) == 81
    report = Path("report.html").read_text()
    assert "What lies around it?" in report and "As rules" not in report
