"""When the local runner starts its pool of processes."""

import contextlib

import pytest

from evohedra import Campaign
from evohedra.engine import generation
from evohedra.runners import local
from evohedra.runners.local import LocalRunner
from helpers import category, drive, number, spec, start


@pytest.mark.slow
@pytest.mark.parametrize(("processes", "uses_pool"), [(1, False), (2, True)])
def test_many_results_move_a_later_generation_to_the_pool(processes, uses_pool, monkeypatch):
    data = spec([category("s", "xyz"), number("a"), number("b")], batch=8, effort=3)
    with start(data) as campaign:
        expected = drive(campaign, generations=2)

    monkeypatch.setattr(generation, "SECONDS_PER_RESULT", local.HEAVY_SECONDS / 8)
    runner = LocalRunner(processes=processes)
    with contextlib.closing(runner), start(data, "pooled.db", broker=runner) as campaign:
        first = drive(campaign, generations=1)
        assert runner._pool is None
        assert first + drive(campaign, generations=1) == expected
        assert (runner._pool is not None) == uses_pool
        with contextlib.closing(LocalRunner(processes=processes)) as fresh:
            with Campaign.open(campaign.name, "pooled.db", fresh) as again:
                assert drive(again, generations=1)
            assert fresh._pool is None
