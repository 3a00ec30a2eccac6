"""Which candidates are weighed jointly."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evohedra_schemas.problem import Problem
from evohedra_worker.acquisition.shortlist import (
    are_promising,
    best_of_each_group,
    shortlist_size,
    spread_over_cells,
)
from evohedra_worker.space.layout import space_of
from helpers import category, number, spec

SPACE = space_of(Problem.from_dict(spec([number("a", 0, 100), category("s", "xy")])))


@pytest.mark.parametrize(
    ("count", "has_tolerances", "size"),
    [(1, False, 300), (10, False, 500), (96, False, 800), (96, True, 300), (500, True, 1000)],
)
def test_the_size_grows_with_the_batch_within_limits(count, has_tolerances, size):
    assert shortlist_size(count, has_tolerances) == size


def test_a_second_point_of_a_peak_comes_after_other_peaks_and_labels():
    points = np.array([[81, 0], [51, 1], [52, 0], [51, 0]], float)
    assert spread_over_cells(SPACE, points, np.array([3, 2, 1, 0])).tolist() == [3, 1, 0, 2]


def test_the_best_of_a_poor_group_takes_the_place_of_a_better_point():
    groups = np.array([1, 0, 0, 0, 1])
    assert best_of_each_group(np.array([1, 2, 3, 4, 0]), groups, 3).tolist() == [1, 2, 4]


@settings(max_examples=50)
@given(st.lists(st.integers(0, 4), min_size=1, max_size=30), st.integers(5, 40), st.integers(0, 99))
def test_a_shortlist_keeps_its_order_and_the_best_of_every_group(groups, size, seed):
    order = np.random.default_rng(seed).permutation(len(groups)).tolist()
    rows = best_of_each_group(np.array(order), np.array(groups), size).tolist()
    assert len(rows) == min(size, len(groups))
    assert rows == [row for row in order if row in rows]
    assert {groups[row]: row for row in reversed(order)}.items() <= {
        (groups[row], row) for row in rows
    }


def test_the_poorest_quarter_and_the_risky_are_left_out():
    chances = np.r_[np.ones(9), 0.5]
    kept = are_promising(chances, np.arange(10.0), count=2)
    assert np.flatnonzero(kept).tolist() == [2, 3, 4, 5, 6, 7, 8]


def test_if_all_are_risky_the_likeliest_share_is_kept():
    kept = are_promising(np.linspace(0, 0.9, 10), np.zeros(10), count=2)
    assert np.flatnonzero(kept).tolist() == [6, 7, 8, 9]


@settings(max_examples=50)
@given(st.integers(0, 2**32), st.integers(1, 20))
def test_enough_are_kept_to_fill_the_batch(seed, count):
    rng = np.random.default_rng(seed)
    chances = rng.uniform(0, 1.5, 20).clip(max=1)
    assert are_promising(chances, rng.normal(size=20), count).sum() >= count
