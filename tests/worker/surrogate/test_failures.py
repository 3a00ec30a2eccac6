"""The search learns where evaluations fail, and tells that from failures at random."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtr
from scipy.stats import multivariate_normal

from evohedra import Campaign, Client, Outcome, Problem
from evohedra_schemas.messages import ClassifyTask
from evohedra_worker.arrays import pack, unpack
from evohedra_worker.models import classifier
from evohedra_worker.space.layout import space_of
from evohedra_worker.steps.classify import MAX_ROWS, classify
from evohedra_worker.surrogate.success import SuccessPredictor
from helpers import GP_ONLY, ROOT, category, mixture, number, spec, start

CRASH, UNMAKEABLE = {"error": "segmentation fault"}, {"unmakeable": True}
SQUARE = Problem.model_validate(spec())
NO_POINTS = np.empty((0, 2))


def train(succeeded, crashed=NO_POINTS, unmakeable=NO_POINTS):
    task = ClassifyTask(
        problem=SQUARE,
        generation=1,
        succeeded=pack(succeeded),
        crashed=pack(crashed),
        unmakeable=pack(unmakeable),
    )
    return classify(task, np.random.default_rng(0))


def chance(model, points):
    return SuccessPredictor(space_of(SQUARE), model).chance(np.array(points, float))


def answer(campaign, fails, measure, failure=CRASH, generations=100):
    """Runs generations until the end, and returns the points of all jobs."""
    points = []
    for _ in range(generations):
        if not (jobs := campaign.ask()):
            break
        outcomes = [
            Outcome(id=job.id, **failure if fails(job.point) else {"values": measure(job.point)})
            for job in jobs
        ]
        campaign.tell(outcomes)
        points += [job.point for job in jobs]
    return points


def past_the_edge(point):
    return point["a"] > 0.7


def rising(point):
    return {"y": point["a"] - (point["b"] - 0.5) ** 2}


def test_the_evidence_of_expectation_propagation_is_near_the_exact_one():
    x = np.array([[-1.2], [-0.3], [0.4], [1.1]])
    succeeded = np.array([True, True, False, False])
    prior = classifier.covariance(x, x, 1.0)
    sign = np.where(succeeded, 1, -1)
    blurred = (prior + classifier.BLUR_VARIANCE * np.eye(4)) * np.outer(sign, sign)
    exact = multivariate_normal(cov=blurred, seed=0).cdf(sign * classifier.PRIOR_MEAN)
    sites = classifier.fit(prior, succeeded, np.zeros(4, bool))
    assert sites.log_evidence == pytest.approx(np.log(exact), abs=0.05)


def test_far_from_all_evaluations_a_classifier_gives_its_prior_chance():
    x = np.zeros((1, 1))
    unknown = classifier.Classifier(x, 1.0, np.zeros(1), np.zeros(1))
    expected = ndtr(classifier.PRIOR_MEAN / np.sqrt(1 + classifier.LEVEL_VARIANCE))
    assert unknown.chance(x + 50) == pytest.approx(expected, abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("rate", [0, 0.15])
def test_a_sharp_edge_is_learned_also_among_random_crashes(rate):
    rng = np.random.default_rng(1)
    points = rng.random((120, 2))
    fails = (points[:, 0] > 0.7) | (rng.random(120) < rate)
    model = train(points[~fails], points[fails])
    assert chance(model, [[0.1, 0.1], [0.4, 0.9], [0.64, 0.5]]).min() > 0.9
    assert chance(model, [[0.78, 0.5], [1, 0]]).max() < 0.1
    assert model.failing_share == pytest.approx((points[:, 0] > 0.7).mean(), abs=0.03)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["crashed", "unmakeable"])
def test_scattered_failures_close_nothing_off(kind):
    points = np.random.default_rng(2).random((60, 2))
    assert chance(train(points[9:], **{kind: points[:9]}), points).min() > 0.9


def test_one_crash_may_be_chance_and_one_unmakeable_recipe_is_not():
    worked = np.array([[0.1, 0.1], [0.1, 0.9], [0.9, 0.1], [0.9, 0.9], [0.5, 0.1], [0.1, 0.5]])
    failed = np.array([[0.5, 0.55]])
    assert chance(train(worked, crashed=failed), failed) > 0.6
    assert chance(train(worked, unmakeable=failed), failed) < 0.25


@pytest.mark.slow
def test_past_the_cap_rare_failures_are_all_kept():
    points = np.random.default_rng(3).random((3000, 2))
    fails = points.min(1) > 0.9
    model = train(points[~fails], points[fails])
    kept = unpack(model.points)
    assert (len(kept), (kept.min(1) > 0.9).sum()) == (MAX_ROWS, fails.sum())
    assert chance(model, [[0.5, 0.5], [0.97, 0.97]]) == pytest.approx([1, 0], abs=0.05)


@pytest.mark.slow
@settings(max_examples=20)
@given(
    st.lists(
        st.tuples(*[st.sampled_from([0, 0.5, 0.5 + 1e-9, 1, 1e6])] * 2, st.integers(0, 2)),
        min_size=1,
        max_size=25,
    )
)
def test_chances_are_probabilities_for_repeated_contradictory_and_wild_points(evaluations):
    rows = np.array(evaluations, float)
    model = train(*(rows[rows[:, 2] == kind, :2] for kind in range(3)))
    chances = chance(model, rows[:, :2])
    assert ((chances > -1e-9) & (chances <= 1)).all()


@pytest.mark.slow
@pytest.mark.parametrize("failure", [CRASH, UNMAKEABLE])
def test_an_optimum_on_the_edge_is_found_with_few_failures(failure):
    with start(spec(batch=8, budget=64)) as campaign:
        points = answer(campaign, past_the_edge, rising, failure)
        failed = sum(map(past_the_edge, points))
        assert len(points) == 64
        assert failed <= 12
        assert campaign.best().values["y"] > 0.68
        assert campaign.best_predicted().point["a"] < 0.71
        errors = [job.error for job in campaign.jobs() if job.state == "failed"]
        assert errors == ([CRASH["error"]] * failed if failure is CRASH else [])


@pytest.mark.slow
def test_a_label_that_always_crashes_is_left_alone():
    variables = [category("solvent", ["water", "ethanol", "toluene"]), mixture("abc")]

    def in_toluene(point):
        return point["solvent"] == "toluene"

    with start(spec(variables, batch=8, budget=40)) as campaign:
        assert sum(map(in_toluene, answer(campaign, in_toluene, rising)[16:])) <= 2


TWO_GOALS = [{"name": "y", "goal": "maximize"}, {"name": "z", "goal": "minimize"}]


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"objectives": TWO_GOALS},
        {"clusters": {"min_size": 4}},
        {"preset": "plain-ga", "genetic": {"mutation": 0.3}},
        {"preset": "individual-control", "genetic": {"mutation": 0.3}, **GP_ONLY},
        {"preset": "generation-control", "genetic": {"mutation": 0.3}, **GP_ONLY},
    ],
    ids=lambda settings: settings.get("preset") or next(iter(settings)),
)
def test_every_kind_of_search_keeps_away_from_crashes(settings):
    def measure(point):
        return {"y": point["a"]} | ({"z": point["b"]} if "objectives" in settings else {})

    variables = [number("a"), number("b"), category("s", "pq")]
    with start(spec(variables, batch=16, budget=64, **settings)) as campaign:
        later = answer(campaign, past_the_edge, measure)[32:]
        assert sum(map(past_the_edge, later)) <= len(later) / 5


@pytest.mark.parametrize("failure", [CRASH, UNMAKEABLE])
def test_with_no_success_yet_the_search_moves_away_from_the_failures(failure):
    with start(spec([number("a")], batch=1)) as campaign:
        first, second, third = answer(campaign, lambda point: True, rising, failure, 3)
    assert abs(second["a"] - first["a"]) > 0.3
    assert abs(third["a"] - second["a"]) > 0.3


@pytest.mark.slow
def test_a_batch_that_only_crashed_still_teaches():
    with start(spec(batch=8)) as campaign:
        safe = campaign.add([{"a": a / 16, "b": a * 3 % 8 / 8} for a in range(8)])
        campaign.tell({job.id: rising(job.point) for job in safe})
        crashed = answer(campaign, lambda point: True, rising, generations=1)
        (control,) = campaign.ask()
        campaign.tell({control.id: rising(control.point)})
        following = [job.point["a"] for job in campaign.ask()]
    assert len(following) == 8
    assert np.median(following) < np.median([point["a"] for point in crashed]) - 0.05


@pytest.mark.slow
@pytest.mark.parametrize("crashes", [1, 2])
def test_on_a_grid_a_point_that_crashed_at_random_gets_one_more_try(crashes):
    top, tries = {"a": 2, "b": 2}, []

    def fails(point):
        tries.append(point)
        return point == top and tries.count(top) <= crashes

    def measure(point):
        return {"y": -abs(point["a"] - 2) - abs(point["b"] - 2)}

    with start(spec([number(name, 0, 4, "integer") for name in "ab"])) as campaign:
        answer(campaign, fails, measure)
        assert (tries.count(top), len(tries)) == (2, 26)
        assert campaign.best().values["y"] == (0 if crashes == 1 else -1)


@pytest.mark.parametrize("stage", ["train", "evolve"])
def test_a_stored_generation_with_unmakeable_results_goes_on(stage, database):
    path = ROOT / f"tests/formats/1-stopped-at-{stage}.dump"
    Client(database).restore(path)
    with Campaign.open("stopped", database) as campaign:
        assert campaign.repository.generation(2).state == stage
        suggested = [job.point["a"] for job in campaign.ask()]
        assert len(suggested) == 8
        assert np.median(suggested) < 0.7
        assert [view.objective for view in campaign.models()] == ["y"]
