"""The parts of the global model, on plain arrays."""

import itertools

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.tree import DecisionTreeRegressor

from evohedra_worker.models.global_model import boosting, inducing, outliers, trees
from evohedra_worker.models.global_model.blend import LEARNERS, stack
from evohedra_worker.models.global_model.learner import Rows


def wave(x):
    return np.sin(5 * x[:, 0]) + 2 * x[:, 1] * x[:, 2]


def alike(x, y):
    return Rows(x, y, np.ones(len(y)))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.slow
@pytest.mark.parametrize("name", LEARNERS)
def test_a_learner_is_scored_before_it_sees_the_held_out_rows_and_then_learns_them(name, rng):
    x = rng.random((300, 3))
    y = wave(x) + rng.normal(0, 0.05, 300)
    held_out = np.arange(300) < 60

    def trained(values):
        return LEARNERS[name].train(alike(x, values), held_out, np.random.default_rng(1))

    model, predictions = trained(y)
    shifted, same_predictions = trained(y + 5 * held_out)
    assert predictions.tolist() == same_predictions.tolist()
    assert np.std(predictions - wave(x[held_out])) < 0.2
    assert np.mean(shifted.predict(x) - model.predict(x)) > 0.5


@pytest.mark.slow
def test_the_sparse_process_takes_many_exact_results_of_a_plane(rng):
    x = rng.random((8000, 2))
    model, _ = LEARNERS["sparse-gp"].train(alike(x, x.sum(1)), np.arange(8000) < 100, rng)
    assert model.predict(x) == pytest.approx(x.sum(1), abs=1e-2)


@pytest.mark.parametrize("constant", [False, True])
def test_stored_trees_predict_what_their_splits_say(constant, rng):
    x = np.c_[rng.random((700, 3)), rng.integers(2, size=700)]
    y = np.ones(700) if constant else wave(x) + x[:, 3]
    grown = list(itertools.islice(boosting.boost(alike(x, y), 1.0, rng), 30))
    state = trees.as_state(grown, 1.0)
    on_thresholds = np.tile(state["threshold"][:, None], 4)
    asked = np.vstack([x, on_thresholds, rng.normal(0, 3, (50, 4))])
    expected = 1 + sum(tree.values[boosting.leaves_of(tree.splits, asked)] for tree in grown)
    assert trees.Trees(state).predict(asked) == pytest.approx(expected)


def test_the_first_tree_is_the_one_that_scikit_learn_grows(rng):
    x = rng.integers(40, size=(600, 3)) / 40
    y = wave(x) + rng.normal(0, 0.1, 600)
    weights = rng.uniform(0.5, 1.5, 600)
    tree = next(boosting.boost(Rows(x, y, weights), 0.0, rng))
    theirs = DecisionTreeRegressor(max_leaf_nodes=boosting.LEAVES, min_weight_fraction_leaf=0.01)
    expected = boosting.LEARNING_RATE * theirs.fit(x, y, weights).predict(x)
    assert tree.values[boosting.leaves_of(tree.splits, x)] == pytest.approx(expected)


def test_the_sparse_likelihoods_gradient(rng):
    x = rng.random((80, 3))
    theta = np.log([0.4, 0.7, 0.5, 0.1])
    rows = Rows(x, wave(x), rng.uniform(0.2, 2, 80))
    numeric = approx_fprime(theta, lambda at: inducing.cost(at, rows, x[:15])[0], 1e-6)
    assert inducing.cost(theta, rows, x[:15])[1] == pytest.approx(numeric, abs=1e-2)


def test_stacking_averages_independent_errors_and_drops_a_useless_learner(rng):
    one, other = rng.normal(0, 0.2, (2, 2000))
    weights = stack({"sparse-gp": one, "network": other, "trees": 3 * one})
    assert weights == pytest.approx({"sparse-gp": 0.5, "network": 0.5}, abs=0.05)


def test_a_lone_wild_result_is_an_outlier_and_a_narrow_peak_is_not(rng):
    x = rng.random((2000, 2))
    errors = rng.normal(0, 0.1, 2000).clip(-0.3, 0.3)
    on_peak = np.linalg.norm(x - 0.5, axis=1) < 0.06
    wild = np.flatnonzero(x[:, 0] < 0.3)[:10]
    errors[on_peak] += 5
    errors[wild] += 5
    found = outliers.isolated(x, errors)
    assert np.flatnonzero(found & ~on_peak).tolist() == wild.tolist()
    assert found[on_peak].mean() < 0.1


@pytest.mark.slow
@pytest.mark.parametrize("name", LEARNERS)
def test_an_imprecise_row_hardly_teaches_a_learner(name, rng):
    x = rng.random((600, 3))
    is_rough = np.arange(600) % 2 == 0
    rows = Rows(x, wave(x) + 3 * is_rough, np.where(is_rough, 1e-4, 2))
    model, _ = LEARNERS[name].train(rows, np.arange(600) < 60, rng)
    assert np.sqrt(np.mean((model.predict(x) - wave(x)) ** 2)) < 0.2
