"""The short form of `benchmarks/distributed_faults.py`."""

import warnings

import pytest

from distributed import faults, network


@pytest.mark.slow
def test_no_fault_loses_a_result_or_changes_a_suggestion(tmp_path):
    if reason := network.why_not():
        message = f"The farm is not tested in network namespaces, since: {reason}"
        warnings.warn(message, stacklevel=1)
        pytest.skip(message)
    found = faults.run_with_faults(tmp_path, campaigns=3, batch=10, budget=100, rounds=1)
    assert found == faults.Findings(
        acknowledged=300,
        lost=[],
        held_twice=[],
        unfinished=[],
        unlike_a_laptop=[],
        faults=faults.KINDS_OF_FAULT,
    )
