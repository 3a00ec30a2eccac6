"""How often each scheme chooses each parent."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evohedra_worker.genetic import selection

FITNESS = np.array([3.0, 0, 9, 1])
SCHEMES = {
    "proportional": (selection.proportional, [3, 0, 9, 1]),
    "roulette": (partial(selection.rank_roulette, pressure=1), [1 / 2, 1 / 4, 1, 1 / 3]),
    "universal": (partial(selection.stochastic_universal, pressure=1), [1 / 2, 1 / 4, 1, 1 / 3]),
    # The row with r worse ones wins 2 r + 1 of the 16 pairs.
    "tournament": (partial(selection.tournament, size=2), [5, 1, 7, 3]),
}


def frequencies(scheme, fitness, count=20_000):
    rows = scheme(fitness, count, np.random.default_rng(0))
    return np.bincount(rows, minlength=len(fitness)) / count


@pytest.mark.parametrize("name", SCHEMES)
def test_each_row_is_chosen_as_often_as_the_scheme_says(name):
    scheme, weights = SCHEMES[name]
    assert frequencies(scheme, FITNESS) == pytest.approx(np.divide(weights, sum(weights)), abs=0.01)


def test_a_noisy_tournament_lets_the_weaker_win_at_times():
    # Half as fit, the second wins a quarter of its contests with the first, and all with the last.
    found = frequencies(selection.noisy_tournament, np.array([2.0, 1, 0]))
    assert found == pytest.approx(np.array([4.5, 3.5, 1]) / 9, abs=0.01)


@pytest.mark.parametrize("scheme", [selection.proportional, selection.noisy_tournament])
def test_equal_fitness_gives_equal_chances(scheme):
    assert frequencies(scheme, np.full(4, -7.0)) == pytest.approx(0.25, abs=0.01)


def test_shares_go_by_rank_so_an_outlier_gains_nothing():
    shares = selection.rank_shares(FITNESS)
    assert shares[2] == pytest.approx(2 * shares[1])
    assert (selection.rank_shares(np.array([3, -1e9, 1e9, 1])) == shares).all()


@settings(max_examples=50)
@given(
    st.lists(st.floats(-9, 9), min_size=1, max_size=12),
    st.integers(0, 60),
    st.floats(0, 5),
    st.integers(0, 99),
)
def test_universal_sampling_is_within_one_of_each_expected_count(fitness, count, pressure, seed):
    fitness = np.array(fitness)
    rows = selection.stochastic_universal(fitness, count, np.random.default_rng(seed), pressure)
    expected = count * selection.rank_shares(fitness, pressure)
    assert len(rows) == count
    assert (abs(np.bincount(rows, minlength=len(fitness)) - expected) < 1).all()


def test_each_parent_comes_from_the_group_that_wants_it():
    def fittest(fitness, count, rng):
        return np.full(count, fitness.argmax())

    group, wanted = np.array([0, 1, 1, 0]), np.array([1, 0, 1])
    rows = selection.within_groups(fittest, group, FITNESS, wanted, np.random.default_rng(0))
    assert rows.tolist() == [2, 0, 2]


def test_every_row_of_a_group_and_no_other_can_be_a_mate():
    group = np.array([0, 0, 0, 2, 5, 5])
    rng = np.random.default_rng(0)
    mates = np.array([selection.random_mates(group, rng) for _ in range(50)])
    assert [set(one) for one in mates.T] == [{0, 1, 2}] * 3 + [{3}] + [{4, 5}] * 2
