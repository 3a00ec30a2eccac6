"""Whatever is done in whatever order, the record is what a notebook would say."""

import pytest
from hypothesis import settings
from hypothesis.stateful import run_state_machine_as_test

from notebook_machine import machine_on


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::pydantic.warnings.UnsupportedFieldAttributeWarning")
def test_a_campaign_agrees_with_a_notebook_after_every_step(location):
    with machine_on(location) as machine:
        run_state_machine_as_test(
            machine, settings=settings(max_examples=4, stateful_step_count=40)
        )
    assert machine.steps["all"] > 80
