"""The acquisition functions, on samples and covariances that are made by hand."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evohedra_schemas.problem import Problem
from evohedra_schemas.search import ControlSettings
from evohedra_worker.acquisition.evolution_control import InOrder, Shares
from evohedra_worker.acquisition.improvement import JointImprovement
from evohedra_worker.acquisition.information import Crowding, InformationGain
from evohedra_worker.acquisition.space_filling import (
    NOISE_VARIANCE,
    VarianceReduction,
    space_filling,
)
from evohedra_worker.arrays import Uncorrelated
from evohedra_worker.space.layout import space_of
from helpers import category, number, spec

LINE = space_of(Problem.from_dict(spec([number("a")])))
CONTEXTS = space_of(Problem.from_dict(spec([number("a"), category("s", "xy", role="context")])))


def greedy(function, candidates, count):
    eligible = np.ones((1, candidates), bool)
    rows = []
    for _ in range(count):
        rows.append(int(np.where(eligible, function.scores(eligible), -np.inf).argmax()))
        function.add(0, rows[-1])
        eligible[0, rows[-1]] = False
    return rows


def test_with_no_model_the_candidates_come_in_order():
    assert greedy(InOrder(), 5, 3) == [0, 1, 2]


def test_a_point_that_gains_in_other_samples_beats_a_twin_of_the_best():
    utilities = np.array([[5, 4.9, 0], [0, 0, 2]])
    function = JointImprovement(utilities, best=np.ones(2))
    assert function.gains.tolist() == pytest.approx([4, 3.9, 1])
    assert greedy(function, 3, 2) == [0, 2]


def test_where_nothing_can_be_gained_the_samples_take_turns():
    utilities = np.array([[3.0, 1, 2], [0, 3, 2], [3, 1, 4]])
    assert greedy(JointImprovement(utilities, best=np.full(3, 9.0)), 3, 2) == [1, 2]


@settings(max_examples=30)
@given(st.integers(0, 2**32), st.lists(st.integers(0, 7), max_size=6))
def test_the_updated_gains_are_those_of_a_fresh_calculation(seed, rows):
    rng = np.random.default_rng(seed)
    utilities, best = rng.normal(size=(16, 8)), rng.normal(size=16)
    function = JointImprovement(utilities, best)
    for row in rows:
        function.add(0, row)
    bar = np.c_[best, utilities[:, rows]].max(1, keepdims=True)
    assert function.gains == pytest.approx((utilities - bar).clip(min=0).sum(0), abs=1e-9)


def test_a_first_pick_lies_in_the_middle_and_later_ones_in_the_gaps():
    points = np.linspace(0, 1, 101)[:, None]
    rng = np.random.default_rng(0)
    assert greedy(space_filling(LINE, points, points[:0], 1, rng), 101, 1) == [50]
    (row,) = greedy(space_filling(LINE, points, points[:50:10], 1, rng), 101, 1)
    assert 60 < row < 100


@settings(max_examples=20)
@given(st.integers(0, 2**32))
def test_a_pick_removes_the_variance_that_a_tried_point_would(seed):
    x = np.random.default_rng(seed).random(6)
    covariance = np.exp(-10 * np.subtract.outer(x, x) ** 2)
    picked = VarianceReduction(covariance, 6)
    picked.add(0, 2)
    with_tried = np.ix_([*range(6), 2], [*range(6), 2])
    tried = VarianceReduction(covariance[with_tried], 6)

    left = covariance - np.outer(covariance[2], covariance[2]) / (1 + NOISE_VARIANCE)
    expected = (left**2).sum(1) / (np.diag(left) + NOISE_VARIANCE)
    for function in (picked, tried):
        assert function.scores(np.ones((1, 6), bool)) == pytest.approx(expected, rel=1e-3, abs=1e-5)


def information(jobs, candidates, contexts=None, tried=()):
    """Each job is a sum of three unknowns. The first two decide which of two recipes leads."""
    unknowns = Uncorrelated(np.random.PCG64(0)).standard_normal((64, 3))
    utilities = np.c_[unknowns @ [1, 0.8, 0], np.full(64, 0.1)]
    points = np.c_[np.zeros(candidates), contexts or np.zeros(candidates)]
    crowding = Crowding(CONTEXTS, points, np.reshape(tried, (-1, 2)))
    return InformationGain(utilities, [(unknowns @ np.transpose(jobs), 0.1)], crowding)


def test_jobs_are_picked_for_what_they_add_about_the_lead():
    irrelevant, first, second = [0, 0, 5], [1, 0, 0], [0, 1, 0]
    function = information([irrelevant, first, [0.99, 0, 0], second], candidates=4)
    assert greedy(function, 4, 4) == [1, 3, 2, 0]


def test_what_a_pending_job_will_tell_is_not_asked_again():
    first, second = [1, 0, 0], [0, 1, 0]
    assert greedy(information([first, second], candidates=2), 2, 1) == [0]
    assert greedy(information([first, second, first], candidates=2), 2, 1) == [1]


@settings(max_examples=20)
@given(st.integers(0, 2**32))
def test_the_order_of_the_picks_makes_no_difference_to_what_is_left_to_learn(seed):
    jobs = np.random.default_rng(seed).normal(size=(5, 3))
    left = []
    for rows in ([0, 1], [1, 0]):
        function = information(jobs, candidates=5)
        for row in rows:
            function.add(0, row)
        left.append(function.scores(np.ones((1, 5), bool))[2:])
    assert left[0] == pytest.approx(left[1], abs=1e-9)


@pytest.mark.parametrize("crowded", [0, 1])
def test_of_two_equal_jobs_the_one_in_the_emptier_context_wins(crowded):
    function = information([[1, 0, 0]] * 2, 2, contexts=[0, 1], tried=[[0.5, crowded]])
    assert greedy(function, 2, 1) == [1 - crowded]


def test_each_criterion_takes_its_share_in_turn():
    fitness, std = np.array([5.0, 4, 3, 2, 1]), np.array([9.0, 0, 0, 0, 8])
    control = ControlSettings(best=2, uncertain=1)
    function = Shares(control, np.eye(5), fitness, std, 3, np.random.default_rng(0))
    assert greedy(function, 5, 3) == [0, 1, 4]


@pytest.mark.parametrize(("by", "expected"), [("best", {2, 5}), ("centre", {1, 4})])
def test_each_cluster_of_offspring_has_a_representative(by, expected):
    x = np.array([[0], [0.1], [0.2], [5], [5.1], [5.2]])
    control = ControlSettings(representative=1, representative_by=by)
    function = Shares(control, x, x[:, 0], np.zeros(6), 2, np.random.default_rng(0))
    assert set(greedy(function, 6, 2)) == expected
