"""A server notices what other programs do, without a thread or a query for each campaign."""

from contextlib import closing

import psutil
import pytest

from evohedra import Problem
from evohedra.http.scheduler import Scheduler
from evohedra.runners.local import LocalRunner
from evohedra.state.database import Database
from evohedra.store import open_store
from helpers import NO_MODEL, spec, start, until
from remote import Api, Server


def test_a_store_tells_which_campaigns_have_changed(database):
    quiet, busy = (start(spec(name=name, **NO_MODEL), database) for name in ("quiet", "busy"))
    before = database.changes(0)
    assert before.keys() == {quiet.repository.key, busy.repository.key}
    quiet.status()
    busy.pause()
    after = database.changes(max(change.stamp for change in before.values()))
    assert [key for key, _ in after.items() - before.items()] == [busy.repository.key]


@pytest.mark.slow
def test_idle_campaigns_take_no_threads_and_a_foreign_write_is_noticed(
    location, database, tmp_path
):
    for number in range(100):
        repository = database.create(Problem.model_validate(spec(name=f"idle{number}")))
        repository.amend(lambda record: {"state": "paused"})
    with closing(Server(tmp_path, "--store", location)) as server:
        until(lambda: server.log.read_text().count('"event": "campaign"') == 100)
        assert psutil.Process(server.process.pid).num_threads() < 30
        campaign = start(spec(**NO_MODEL), database)
        until(lambda: campaign.status().pending == 4)
        with Api(server.url, server.token, "test") as api:
            api.lease(1, seconds=1)
        until(lambda: campaign.status().overdue == 1)


def test_a_stop_in_mid_generation_does_not_fail_the_campaign():
    class EndedByTheStop(LocalRunner):
        def execute(self, tasks, wanted):
            scheduler.stopping.set()
            raise RuntimeError("the pool was shut down")

    with start(spec(), "evohedra.db") as campaign:
        scheduler = Scheduler(Database(open_store("evohedra.db")), EndedByTheStop())
        with closing(scheduler):
            scheduler.start()
            assert scheduler.stopping.wait(60)
            until(lambda: not scheduler.served(campaign.repository.key).is_busy)
        assert campaign.status().state == "running"
        assert campaign.ask()
