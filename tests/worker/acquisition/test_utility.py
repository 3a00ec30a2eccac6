"""How outcomes become one number of which more is better."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

from evohedra_schemas.problem import Problem
from evohedra_worker.acquisition.posterior_utility import log_expected_improvement
from evohedra_worker.acquisition.utility import Utility
from helpers import spec

HIGH = {"name": "y", "goal": "maximize"}
LOW = {"name": "z", "goal": "minimize"}
LIMIT = {"name": "purity", "min": 90}


def utility_of(*objectives, ignored=()):
    return Utility(Problem.from_dict(spec(objectives=list(objectives))), ignored)


def best_first(utility, outcomes):
    return np.argsort(-utility.fitness(np.array(outcomes, float))).tolist()


@pytest.mark.parametrize(
    ("goal", "order"),
    [(HIGH, [1, 2, 0]), (LOW, [0, 2, 1]), ({"name": "y", "goal": "match", "value": 6}, [2, 1, 0])],
)
def test_a_single_goal_orders_the_results(goal, order):
    assert best_first(utility_of(goal), [[1], [9], [5]]) == order


def test_results_outside_a_limit_come_last_by_how_far_they_miss_it():
    outcomes = [[99, 50], [98, 89], [-5, 90], [2, 95]]
    assert best_first(utility_of(HIGH, LIMIT), outcomes) == [3, 2, 1, 0]


def test_an_ignored_limit_neither_helps_nor_harms():
    utility = utility_of(HIGH, LIMIT, ignored=["purity"])
    assert best_first(utility, [[99, 50], [2, 95]]) == [0, 1]


def test_a_missing_value_is_the_worst_of_a_goal_and_breaks_no_limit():
    outcomes = np.array([[np.nan, 95], [3, 95], [7, np.nan], [9, 10]])
    missing_goal, worst, missing_limit, outside = utility_of(HIGH, LIMIT).fitness(outcomes)
    assert missing_limit > worst == missing_goal > outside


def test_with_ends_a_whole_interval_must_meet_the_limit():
    medians = np.array([[9.0, 91], [1, 99]])
    utility = utility_of(HIGH, LIMIT)
    assert utility.fitness(medians).argmax() == 0
    assert utility.fitness(medians, (medians - 2, medians + 2)).argmax() == 1


def test_the_worst_value_follows_each_goal():
    outcomes = np.array([[1, 1, np.nan], [5, 5, np.nan]])
    assert utility_of(HIGH, LOW, LIMIT).worst(outcomes).tolist() == [1, 5, 0]


def test_the_whole_front_ranks_first_also_where_it_is_concave():
    outcomes = np.array([[10, 10], [4, 6], [0, 0], [3, 7]], float)
    *front, dominated = utility_of(HIGH, LOW).fitness(outcomes)
    assert front == [1, 1, 1]
    assert dominated < 1


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.integers(2, 3))
def test_no_result_ranks_above_one_that_dominates_it_in_any_units(seed, goals):
    utility = utility_of(*({"name": f"y{j}", "goal": "maximize"} for j in range(goals)))
    outcomes = np.random.default_rng(seed).normal(size=(12, goals))
    fitness = utility.fitness(outcomes)
    better, worse = np.nonzero((outcomes[:, None] >= outcomes).all(2))
    assert (fitness[better] >= fitness[worse]).all()
    assert utility.fitness(outcomes * 10.0 ** np.arange(goals) + 7) == pytest.approx(fitness)


def test_the_log_of_the_expected_improvement_is_that_of_the_closed_form():
    z = np.linspace(-6, 40, 93)
    expected = np.log(norm.pdf(z) + z * norm.cdf(z))
    assert log_expected_improvement(z) == pytest.approx(expected, abs=1e-9)


def test_it_still_ranks_points_where_the_closed_form_underflows():
    z = -np.geomspace(50, 1e4, 20)
    asymptote = norm.logpdf(z) - 2 * np.log(-z)
    assert log_expected_improvement(z) == pytest.approx(asymptote, abs=2e-3)
