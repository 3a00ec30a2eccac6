"""A crash after each store write, then a restart, must give the same jobs as no crash."""

import itertools

import pytest

from evohedra import Campaign
from evohedra_schemas.records import Individual, Job, Measurement
from helpers import category, mixture, spec, start


class Crash(BaseException):
    pass


def crash_after(store, writes, monkeypatch):
    """Each record counts as a write of its own, since a batch need not be atomic."""
    left = itertools.count(writes - 1, -1)
    writers = {"insert": store.insert, "replace": store.replace}
    for name in writers:

        def write(records, *options, real=writers[name]):
            written = []
            for record in records:
                written += real([record], *options)
                if next(left) <= 0:
                    raise Crash
            return written

        monkeypatch.setattr(store, name, write)


def go_to_second_batch(campaign):
    while (jobs := campaign.ask())[0].generation < 2:
        campaign.tell({job.id: job.point["a"] for job in jobs})


def contents(store, name):
    jobs = [(job.id.removeprefix(name), job.point, job.state) for job in store.find(Job, name)]
    predictions = [one.predicted for one in store.find(Individual, name)]
    return jobs, predictions, [measurement.values for measurement in store.find(Measurement, name)]


@pytest.mark.slow
def test_a_crash_after_any_write_changes_nothing(store, database, monkeypatch):
    variables = [mixture("abc", active=[1, 2]), category("s", "xy")]
    go_to_second_batch(start(spec(variables, name="calm", batch=2), store))
    for writes in itertools.count(1):
        name = f"crash{writes}"
        campaign = start(spec(variables, name=name, batch=2), store)
        with monkeypatch.context() as patch:
            crash_after(store, writes, patch)
            try:
                go_to_second_batch(campaign)
                break
            except Crash:
                pass
        go_to_second_batch(Campaign.open(name, database))
        assert contents(store, name) == contents(store, "calm"), f"after write {writes}"
    assert writes > 20


def test_a_result_that_was_stored_just_before_a_crash_is_not_asked_for_again(
    store, database, monkeypatch
):
    campaign = start(store=store)
    first, *others = campaign.ask()
    with monkeypatch.context() as patch, pytest.raises(Crash):
        crash_after(store, 1, patch)
        campaign.tell({first.id: 1})
    assert Campaign.open("test", database).ask() == others
