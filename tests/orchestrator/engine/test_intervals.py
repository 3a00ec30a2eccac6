"""What is said of predictions: their intervals, their range, and the limits that they miss."""

import random
from pathlib import Path

import numpy as np
import pytest
from evohedra.engine.calibration import FACTOR_LIMITS, RECENT_SCORES, USUAL_FACTOR, Calibration

from evohedra import InputError
from evohedra.analysis import findings
from evohedra.engine import predictions
from evohedra.engine.predictor import Predictor
from evohedra.report import trust
from evohedra.state.repository import now
from evohedra_schemas.findings import Prediction
from evohedra_schemas.objectives import Objective
from evohedra_schemas.records import Analysis, Individual, Measurement
from helpers import category, drive, hill, mixture, number, spec, start

GOAL = Objective(name="y", goal="maximize")
STANDARD = Prediction(mean=0, std=1, low=-1.96, high=1.96)


def past(values, field="unscaled"):
    """Results in batches of ten, each of which was predicted to be a standard normal."""
    results, individuals = [], {}
    for row, value in enumerate(values):
        same = {"campaign": "c", "id": str(row), "generation": row // 10, "point": {"a": row}}
        individuals[str(row)] = Individual(
            **same, **{"predicted": {"y": STANDARD}, field: {"y": STANDARD}}
        )
        results.append(
            Measurement(
                **same,
                trial=str(row),
                individual=str(row),
                values={"y": value},
                problem_version=1,
                received=now(),
            )
        )
    return results, individuals


def reported(calibration, mean=0, side=1.96):
    return calibration.scaled(calibration.unscaled(mean, mean - side, mean + side))


@pytest.mark.parametrize("field", ["unscaled", "predicted"], ids=["today", "format 1"])
@pytest.mark.parametrize("true_std", [1.5, 3])
def test_a_model_that_is_too_sure_is_corrected_by_its_own_record(field, true_std):
    rng = np.random.default_rng(0)
    shares = []
    for _ in range(20):
        prediction = reported(Calibration(GOAL, *past(rng.normal(0, true_std, 100), field)))
        later = rng.normal(0, true_std, 500)
        shares.append(np.mean((prediction.low <= later) & (later <= prediction.high)))
    assert 0.92 < np.mean(shares) < 0.98


def test_a_record_neither_narrows_an_interval_nor_widens_it_without_end():
    assert 1.96 < reported(Calibration(GOAL, *past([0.0] * 200))).high < 2.2
    assert reported(Calibration(GOAL, *past([0.0, 0.0, 0.0, 0.0, 1e9] * 40))).high < (
        1.96 * FACTOR_LIMITS[1]
    )


def test_only_a_prediction_at_the_edge_of_the_results_gets_the_allowance():
    results, _ = past(np.linspace(-50, 50, 100))
    untested = Calibration(GOAL, results, {})
    usual = reported(untested, mean=5).std
    assert usual == pytest.approx(USUAL_FACTOR, rel=1e-3)
    assert reported(untested, mean=60).std == pytest.approx(reported(untested, mean=-60).std)
    assert reported(untested, mean=60).std > 3 * usual


@pytest.mark.parametrize("seed", range(20))
def test_a_prediction_stays_within_the_range_and_its_std_fits_its_interval(seed):
    rng = np.random.default_rng(seed)
    objective = Objective(name="y", goal="minimize", range=(0, 100))
    calibration = Calibration(objective, *past(rng.uniform(0, 100, rng.integers(1, 60))))
    found = reported(calibration, rng.uniform(-100, 200), 10 ** rng.uniform(-3, 3))
    assert 0 <= found.low <= found.mean <= found.high <= 100
    assert found.high - found.low == pytest.approx(2 * 1.96 * found.std)
    assert found.std > 0


def test_stored_intervals_hold_and_predict_gives_the_same():
    def measure(point):
        return -100 * hill(point) + random.Random(point["a"]).gauss(0, 1)

    with start(spec(goal="minimize", batch=12)) as campaign:
        drive(campaign, measure, 5)
        repository = campaign.repository
        job = campaign.ask()[0]
        individuals = repository.unchanging(Individual)
        assert trust.trust("y", repository.results(), individuals).coverage >= 0.9
        stored = individuals[job.id].predicted["y"]
        asked = campaign.predict([job.point])[0].predicted["y"]
        best = campaign.best_predicted()
        again = campaign.predict([best.point])[0].predicted["y"]
    assert stored.std > individuals[job.id].unscaled["y"].std
    # The two models have other folds, but a Gaussian process does not depend on those.
    assert dict(asked) == pytest.approx(dict(stored))
    assert dict(again) == pytest.approx(dict(best.predicted["y"]))


def test_the_latest_predictions_calibrate_as_all_of_them_do(monkeypatch):
    monkeypatch.setattr(predictions, "ENOUGH_RESULTS", RECENT_SCORES)
    with start(spec(batch=16)) as campaign:
        drive(campaign, lambda point: hill(point) + random.Random(point["a"]).gauss(0, 0.1), 5)
        repository = campaign.repository
        predictor = Predictor.of(repository, campaign.runner)
        observations = predictor.observations
        forecasts = predictor.surrogate.forecast(observations.points)
        of_all = predictions.Calibrator(observations, repository.unchanging(Individual))
        del repository.derived["bred individuals"]
        of_latest = predictions.Calibrator.of(repository, observations)
        assert repository.derived["bred individuals"].keys() == {4, 5}
    assert of_latest.reported(forecasts) == of_all.reported(forecasts)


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
