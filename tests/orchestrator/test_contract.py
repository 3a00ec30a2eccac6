"""No plate is wasted: a sample of `situations`, and the ways in which one once could be."""

import random
from pathlib import Path

import numpy as np
import pandas
import pytest
from scipy.spatial.distance import pdist

import situations
from evohedra import Outcome
from helpers import category, drive, number, spec, start
from situations import FEATURES, NAMES, ROWS, Situation

CUBE = [number(name) for name in NAMES]
HILL = Situation("none", (), seed=0)
GOAL = {"name": "y", "goal": "maximize"}
LIMITED = [GOAL, {"name": "stability", "min": 95}]


def recipes(jobs):
    return np.array([[job.point[name] for name in NAMES] for job in jobs])


def height(point):
    return float(HILL.height(np.array([point[name] for name in NAMES])))


def is_spread(jobs):
    """About as a first plate is."""
    x = recipes(jobs)
    return pdist(x).min() > 0.1 and abs(x.mean(0) - 0.5).max() < 0.2


@pytest.mark.slow
@pytest.mark.parametrize("amount", ROWS)
def test_a_sample_of_the_situations(amount):
    """Each amount meets the features in pairs, and every feature is in one of its pairs."""
    features = random.Random(amount).sample(FEATURES, len(FEATURES))
    pairs = [tuple(features[first : first + 2]) for first in range(0, len(features), 2)]
    beaten = []
    for seed, pair in enumerate(pairs[: 2 if ROWS[amount] > 1000 else None]):
        faults, share = situations.check(situation := Situation(amount, pair, seed))
        assert not faults, str(situation)
        beaten.append(share)
    assert np.mean(beaten) > (0.6 if ROWS[amount] >= 30 else 0.25)


@pytest.mark.parametrize(
    "told",
    [
        lambda job, number: {"values": {"y": 0, "stability": 100}},
        lambda job, number: {"values": {"y": 7, "stability": 99}} if not number else {"error": "x"},
        lambda job, number: {"values": {"y": height(job.point), "stability": 60}},
        lambda job, number: {"values": {"stability": 99}},
    ],
    ids=["zeros", "all but one failed", "the limit is missed alike", "only the limit is told"],
)
def test_after_a_plate_that_shows_no_way_the_next_one_spreads(told):
    with start(spec(CUBE, objectives=LIMITED, batch=12)) as campaign:
        first = campaign.ask()
        campaign.tell([Outcome(id=job.id, **told(job, n)) for n, job in enumerate(first)])
        second = campaign.ask()
    assert len(second) == 12
    assert is_spread(second) or np.median(pdist(recipes(second))) > 0.4


@pytest.mark.slow
def test_an_outcome_that_is_not_back_neither_helps_nor_harms():
    with start(spec(CUBE, objectives=LIMITED, batch=12)) as campaign:
        plates = drive(campaign, lambda point: {"y": height(point)}, 3)
        best = campaign.best_predicted()
    assert np.mean([height(point) for point in plates[2]]) > 85
    assert height(best.point) > 95
    assert "stability has not been measured yet" in best.warning


@pytest.mark.slow
@pytest.mark.parametrize(
    "rows", ["0.1,0.1,0.1,5", "0.1,0.1,0.1,5\n0.9,0.2,0.4,5"], ids=["one row", "one value"]
)
def test_a_source_that_says_nothing_changes_nothing(rows):
    Path("old.csv").write_text(f"a,b,c,y\n{rows}")
    with start(spec(CUBE, batch=12)) as plain, start(spec(CUBE, batch=12)) as taught:
        taught.import_results("old.csv", source="old")
        assert drive(taught, height, 2) == drive(plain, height, 2)
        assert "old teaches nothing" in " ".join(taught.status().notes)


@pytest.mark.parametrize("count", [1, 8])
def test_a_few_coarse_results_buy_no_clump_of_fine_jobs(count):
    fidelities = [{"name": "coarse", "cost": 0.1}, {"name": "fine", "cost": 1}]
    with start(spec(CUBE, batch=8, budget=20) | {"fidelities": fidelities}) as campaign:
        campaign.import_results(HILL.measured(count, "coarse").assign(fidelity="coarse"))
        jobs = campaign.ask()
        assert count == 1 or campaign.predict(jobs[0].point)[0].predicted["y"].std > 0
    assert len(jobs) == 8
    assert sum(job.fidelity == "fine" for job in jobs) <= 2
    assert np.median(pdist(recipes(jobs))) > 0.15


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_two_values_are_matched_at_once(seed):
    def misses(point):
        a, b = point["a"], point["b"]
        return {"u": (a + 0.4) ** 2 + 2 * (b + 0.4) ** 2, "v": 2 * (a - 0.3) ** 2 + (b - 0.3) ** 2}

    objectives = [{"name": name, "goal": "match", "value": 0.5} for name in "uv"]
    square = [number(name, -1, 1) for name in "ab"]
    with start(spec(square, objectives=objectives, batch=8, seed=seed)) as campaign:
        plates = drive(campaign, misses, 4)
    for plate in plates[2:]:
        assert min(max(abs(value - 0.5) for value in misses(one).values()) for one in plate) < 0.15
        assert pdist([list(point.values()) for point in plate]).min() > 0.01


@pytest.mark.slow
def test_a_suspect_result_steers_nothing_until_it_is_confirmed():
    rng = np.random.default_rng(0)
    table = pandas.DataFrame(rng.random((13, 3)), columns=NAMES).assign(s=np.resize([*"pqr"], 13))
    table["y"] = [*rng.uniform(64, 72, 12), 680]
    data = spec([*CUBE, category("s", "pqr")], batch=12)
    with start(data) as without, start(data) as doubting, start(data) as believing:
        without.import_results(table[:12])
        for campaign in (doubting, believing):
            campaign.import_results(table)
        believing.confirm(next(row["id"] for row in believing.rows() if row["y"] == 680))
        plain, doubted, believed = (recipes(one.ask()) for one in (without, doubting, believing))
        assert max(row.get("predicted y") or 0 for row in doubting.rows()) < 80
    assert np.array_equal(doubted, plain)
    assert not np.array_equal(believed, plain)


@pytest.mark.slow
def test_shares_of_the_batch_work_under_a_stock_that_never_binds():
    stock = [{"type": "stock", "formula": "a", "max": 1e6}]
    means = {}
    for way in ("best", "random", "uncertain"):
        with start(spec(CUBE, stock, batch=6, control={way: 1})) as campaign:
            campaign.import_results(HILL.measured(20, "own"))
            means[way] = np.mean([height(job.point) for job in campaign.ask()])
    assert means["best"] > means["random"] > means["uncertain"]


@pytest.mark.slow
def test_a_source_and_nothing_but_failures_do_not_crowd_a_plate_into_one_corner():
    faults, _ = situations.check(Situation("none", ("source", "failures"), seed=0))
    assert not faults
