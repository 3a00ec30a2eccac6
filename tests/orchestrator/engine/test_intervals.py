"""What is said of predictions: their intervals, their range, and the limits that they miss."""

import random
from pathlib import Path

import numpy as np
import pandas
import pytest

from evohedra import InputError, Problem
from evohedra.analysis import findings
from evohedra.engine.predictions import predictions
from evohedra.report import trust
from evohedra_schemas.findings import Validation
from evohedra_schemas.records import Analysis, Individual
from evohedra_worker import Observations, Results
from helpers import category, cli, drive, hill, mixture, number, spec, start


@pytest.mark.parametrize("seed", range(20))
def test_a_prediction_stays_within_the_range_and_its_std_fits_its_interval(seed):
    rng = np.random.default_rng(seed)
    objectives = [{"name": "y", "goal": "minimize", "range": [0, 100]}]
    results = Results(rng.random((1, 2)), np.full((1, 1), 50.0), *np.zeros((2, 1, 1)))
    observations = Observations(Problem.model_validate(spec(objectives=objectives)), results)
    median, std = rng.uniform(-100, 200), 10 ** rng.uniform(-3, 3)
    forecast = np.reshape([median, std, median - 1.96 * std, median + 1.96 * std], (4, 1, 1))
    found = predictions(observations, forecast)[0]["y"]
    assert 0 <= found.low <= found.mean <= found.high <= 100
    assert found.high - found.low == pytest.approx(2 * 1.96 * found.std)
    assert found.std > 0


@pytest.mark.slow
def test_stored_intervals_hold_and_predict_gives_the_same():
    def measure(point):
        return -100 * hill(point) + random.Random(point["a"]).gauss(0, 1)

    with start(spec(goal="minimize", batch=12)) as campaign:
        drive(campaign, measure, 5)
        repository = campaign.repository
        job = campaign.ask()[0]
        individuals = repository.unchanging(Individual)
        assert trust.trust("y", repository.results(), individuals, Validation()).coverage >= 0.9
        stored = individuals[job.id].predicted["y"]
        asked = campaign.predict([job.point])[0].predicted["y"]
        best = campaign.best_predicted()
        again = campaign.predict([best.point])[0].predicted["y"]
    for one, other in ((asked, stored), (again, best.predicted["y"])):
        assert one.model_dump(exclude={"levels"}) == pytest.approx(
            other.model_dump(exclude={"levels"})
        )


def peak(table):
    return 100 * np.exp(-8 * ((table["a"] - 0.3) ** 2 + (table["b"] - 0.6) ** 2))


def noisy_peak(count, seed=0):
    rng = np.random.default_rng(seed)
    table = pandas.DataFrame(rng.random((count, 2)), columns=["a", "b"])
    return table.assign(y=peak(table) + rng.normal(size=count))


@pytest.mark.slow
@pytest.mark.parametrize("count", [100, 1500])
def test_right_after_an_import_they_hold_and_are_narrow_at_the_top(count):
    later = noisy_peak(400, seed=1)
    with start() as campaign:
        campaign.import_results(noisy_peak(count))
        found = [one.predicted["y"] for one in campaign.predict(later[["a", "b"]])]
        best = campaign.best_predicted()
        at_best_result = campaign.predict([campaign.best().point])[0].predicted["y"]
    held = [one.low <= value <= one.high for one, value in zip(found, later["y"], strict=True)]
    assert 0.9 < np.mean(held) < 0.995
    assert at_best_result.high - at_best_result.low < 15
    # Above every result, there is room for a sharper peak.
    assert 92 < best.predicted["y"].low < best.predicted["y"].high < 115
    assert best.predicted["y"].mean == pytest.approx(peak(best.point), abs=3)


@pytest.mark.slow
def test_one_recipe_has_one_estimate_and_two_intervals_that_say_which_they_are():
    table = noisy_peak(60)
    table["y"] += np.random.default_rng(2).normal(0, 8, 60)
    with start(store="evohedra.db") as campaign:
        campaign.import_results(table)
        best = campaign.best()
        of_next = campaign.what_if(best.point).predicted["y"]
        campaign.report("report.html")
    of_truth = best.estimate["y"]
    assert of_truth.mean == pytest.approx(of_next.mean)
    assert of_next.low < of_truth.low < of_truth.high < of_next.high
    for text in (cli("best", "test"), Path("report.html").read_text("utf-8")):
        assert "95 % for the true value" in text
        assert "95 % for the next measurement" in text


@pytest.mark.slow
def test_the_recommendation_is_likely_to_meet_a_limit_and_each_chance_is_given():
    objectives = [{"name": "y", "goal": "maximize"}, {"name": "cost", "max": 60}]
    table = noisy_peak(40)
    noise = np.random.default_rng(3).normal(0, 3, 40)
    with start(spec(objectives=objectives), "evohedra.db") as campaign:
        campaign.import_results(table.assign(y=table["a"], cost=100 * table["a"] + noise))
        best = campaign.best_predicted()
        beyond = campaign.what_if({"a": 0.63, "b": 0.5})
    assert 0.5 < best.point["a"] < 0.58
    assert best.chances["cost"] > 0.8 > 0.35 > beyond.chances["cost"] > 0.02
    assert "Its cost meets the limit with a chance of" in cli("best", "test")


@pytest.mark.slow
def test_no_way_out_shows_a_yield_above_100():
    objectives = [{"name": "y", "goal": "maximize", "range": [0, 100]}]
    with start(spec(objectives=objectives, batch=8)) as campaign:
        drive(campaign, lambda point: min(100, 55 * (point["a"] + point["b"])), 3)
        forecasts = [campaign.best_predicted(), *campaign.predict([{"a": 0, "b": 0}])]
        individuals = campaign.repository.unchanging(Individual).values()
        (answer,) = campaign.rules(points=[campaign.best().point]).answers
    found = [one.predicted["y"] for one in [*forecasts, *individuals] if one.predicted]
    assert max(one.high for one in found) == 100
    assert min(one.low for one in found) == 0
    assert 80 < answer <= 100


@pytest.mark.slow
@pytest.mark.parametrize(
    ("limit", "words"),
    [
        ({"max": 3}, "above the limit of 3."),
        ({"min": 9}, "below the limit of 9."),
        ({"max": 5.5}, None),
    ],
)
def test_it_says_when_no_point_is_predicted_to_meet_a_limit(limit, words):
    objectives = [{"name": "y", "goal": "maximize"}, {"name": "cost", **limit}]
    with start(spec(objectives=objectives, batch=12)) as campaign:
        drive(campaign, lambda point: {"y": point["a"], "cost": 5 + point["a"]}, 1)
        warning = campaign.best_predicted().warning
        campaign.report("report.html")
    page = Path("report.html").read_text("utf-8")
    assert ("No point is predicted to meet the limits" in page) == bool(words)
    assert warning.endswith(words) if words else warning is None


def test_an_objective_with_no_results_gets_no_prediction():
    objectives = [{"name": "y", "goal": "maximize"}, {"name": "cost", "max": 3}]
    with start(spec(objectives=objectives, batch=6)) as campaign:
        drive(campaign, lambda point: {"y": point["a"]}, 1)
        best = campaign.best_predicted()
    assert list(best.predicted) == ["y"]
    assert "cost has not been measured yet" in best.warning


def test_predict_and_rules_refuse_what_is_no_point():
    variables = [mixture(["Pt", "Ni"], total=100), category("support", ["SiO2", "C"]), number("t")]
    good = {"Pt": 40, "Ni": 60, "support": "C", "t": 0.5}
    mistakes = [
        ({"support": "Si02"}, "Did you mean 'SiO2'"),
        ({"t": None}, "t needs a value"),
        ({"Pt": 550}, "impossible"),
        ({"Pt": -5}, "impossible"),
        ({"t": float("nan")}, "not a finite number"),
        ({"Pd": 1}, "not a variable"),
    ]
    with start(spec(variables, batch=20)) as campaign:
        drive(campaign, lambda point: point["Pt"], 1)
        for change, words in mistakes:
            with pytest.raises(InputError, match=words):
                campaign.predict([good | change])
            with pytest.raises(InputError, match=words):
                campaign.rules(points=[good | change])


def test_an_analysis_by_an_older_method_is_not_shown_but_made_again():
    with start() as campaign:
        drive(campaign, hill, 1)
        repository = campaign.repository
        old = Analysis(campaign="test", id="latest", measurements=4, problem_version=1)
        repository.insert([old])
        assert findings.stored(repository) == (None, False)
        findings.refresh(repository, campaign.runner)
        new, current = findings.stored(repository)
    assert current
    assert new.favourites
