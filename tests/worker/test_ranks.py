"""The rank correlation, against SciPy's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

from evohedra_worker import rank_correlation


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(-99, 99)), min_size=1))
def test_it_is_spearmans_also_with_ties_and_0_for_a_constant(rows):
    first, second = np.array(rows, float).T
    wanted = spearmanr(first, second).statistic if np.ptp(first) and np.ptp(second) else 0
    assert rank_correlation(first, second) == pytest.approx(wanted, abs=1e-9)
