"""Renaming, copying, archiving and deleting, and the backup of a whole store."""

import itertools
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pymongo
import pytest

from evohedra import (
    Campaign,
    Client,
    ConflictError,
    Database,
    InputError,
    NotFoundError,
    Source,
    StoreError,
)
from evohedra.operations import life
from evohedra.state.repository import now
from evohedra.store import open_store
from helpers import (
    EVOHEDRA,
    NO_MODEL,
    ROOT,
    cli,
    drive,
    environment,
    number,
    read_csv,
    spec,
    start,
    until,
    write_csv,
)
from remote import Api, Server


def test_a_printed_plate_and_the_suggestions_outlast_a_rename(database):
    with start(store=database) as campaign, start(store="twin.db") as twin:
        campaign.write_plate("plate.csv")
        campaign.rename("Better name")
        rows = [row | {"id": row["id"].upper(), "y": row["a"]} for row in read_csv("plate.csv")]
        write_csv("plate.csv", rows)
        assert len(campaign.tell_plate("plate.csv").measured) == 4
        twin.ask()
        twin.tell_plate("plate.csv")
        jobs = campaign.ask()
        assert [job.point for job in jobs] == [job.point for job in twin.ask()]
        assert jobs[0].id == "Better name-g2-001"
        assert start(store=database).status().evaluated == 0
        for name, error in (("test", ConflictError), ("a/b", InputError), ("x" * 65, InputError)):
            with pytest.raises(error):
                campaign.rename(name)
    assert database.names() == ["Better name", "test"]


def test_of_many_that_take_one_name_at_once_one_gets_it(location):
    campaigns = [start(spec(name=f"c{n}", **NO_MODEL), location) for n in range(6)]
    barrier = threading.Barrier(6)

    def takes_it(campaign):
        # Past the check that comes first, so that the store has to decide.
        repository = campaign.repository
        barrier.wait()
        try:
            return bool(repository.amend(lambda record: record.named(None, "wanted")))
        except ConflictError:
            return False

    with ThreadPoolExecutor(6) as threads:
        assert sum(threads.map(takes_it, campaigns)) == 1


def test_a_robot_and_a_source_go_on_through_a_rename(api, laptop_server):
    api.create(spec())
    with Campaign.open(api.name, laptop_server.url, token=laptop_server.token) as campaign:
        api.headers["Authorization"] = f"Bearer {campaign.issue_token('robot')}"
        jobs = api.lease()
        api.report(jobs[:2])
        learner = campaign.copy(f"{api.name} learner")
        learner.learn_from(campaign)
        campaign.rename(f"{api.name} renamed")
        api.report(jobs[2:])
        learner.learn_from(campaign)
        assert learner.status().earlier == {api.name: 4}


def test_a_copy_has_the_results_and_sources_but_no_open_plate_and_all_its_budget():
    with start(spec(budget=12)) as campaign:
        campaign.import_results(Source("old", b"a,y\n0,1\n1,2"), source="old")
        drive(campaign, generations=1)
        campaign.exclude("test-g1-001")
        campaign.ask()
        status = campaign.copy("with", results=True).status()
        assert (status.imported, status.earlier, status.pending, status.spent) == (
            3,
            {"old": 2},
            0,
            0,
        )
        assert status.best.values == campaign.best().values
        assert campaign.copy("without").status().imported == 0


def test_a_campaign_and_its_copy_learn_only_what_the_other_has_found_since():
    with start(spec()) as campaign:
        campaign.import_results(Source("old", b"a,b,y\n0,0,1\n1,1,2"))
        drive(campaign, generations=1)
        copy = campaign.copy("copy", results=True)
        for learner, other in ((campaign, "copy"), (copy, "test")):
            with pytest.raises(InputError, match=r"but those that \w+ has already"):
                learner.learn_from(other)
        copy.import_results(Source("new", b"a,b,y\n0.5,0.5,2"))
        campaign.learn_from("copy")
        assert campaign.status().earlier == {"copy": 1}


def test_an_archived_campaign_is_read_but_not_changed_and_comes_back_as_it_was(database):
    with start(spec(budget=4, **NO_MODEL), database) as campaign, Client(database) as client:
        drive(campaign)
        campaign.archive()
        assert (client.campaigns(), len(client.campaigns(state="archived"))) == ([], 1)
        assert len(campaign.rows()) == 4
        for change in (campaign.ask, campaign.resume, lambda: campaign.run(lambda point: 1)):
            with pytest.raises(ConflictError, match="archived"):
                change()
        campaign.delete()
        campaign.delete(undo=True)
        assert campaign.status().state == "archived"
        campaign.archive(undo=True)
        assert (campaign.status().state, campaign.status().reason) == ("finished", "budget")


def test_a_campaign_that_an_evaluator_works_on_stays(api):
    api.create()
    jobs = api.lease(1)
    assert "working on 1 job" in api.call("archive", 409)["detail"]
    assert api.delete(api.path).status_code == 409
    api.report(jobs)
    assert api.delete(api.path).status_code == 204
    api.call("leases", 404)


@pytest.mark.slow
def test_deleting_asks_first_and_can_be_undone():
    start(store="evohedra.db").close()
    delete = [*EVOHEDRA, "delete", "test"]
    for answer, code in (("", 1), ("n\n", 1), ("y\n", 0)):
        done = subprocess.run(
            delete, input=answer, text=True, capture_output=True, env=environment()
        )
        assert (done.returncode, "Delete test, with 0 evaluated?" in done.stdout) == (code, True)
    assert "test" not in cli("list")
    with start(store="evohedra.db") as namesake:
        assert "Rename that one first" in cli("delete", "test", "--undo", code=1)
        namesake.rename("other")
    assert "test is back" in cli("delete", "test", "--undo")


def stored_bytes(location):
    if not location.startswith("mongodb"):
        return Path(location).stat().st_size
    with pymongo.MongoClient(location) as client:
        database = client.get_default_database()
        return sum(
            len(str(one))
            for name in database.list_collection_names()
            for one in database[name].find()
        )


def test_the_space_is_freed_after_30_days_and_no_sooner(location, database):
    with start(store=database) as campaign, start(spec(name="test 2"), database) as other:
        drive(other, generations=1)
        before = stored_bytes(location)
        drive(campaign, generations=2)
        Path("large").write_bytes(b"x" * 3_000_000)
        campaign.attach("test-g1-001", "large")
        campaign.delete(note="a mistake")
        life.remove_expired(database, now() + timedelta(29.9))
        campaign.delete(undo=True)
        assert len(campaign.fetch("test-g1-001", "kept")) == 1
        campaign.delete(note="really")
        life.remove_expired(database, now() + timedelta(30.1))
        with pytest.raises(NotFoundError):
            campaign.delete(undo=True)
        assert stored_bytes(location) < before + 2000
        assert other.status().evaluated == 4
    left = [(one.id, one.action, one.reason) for one in Client(database).history()]
    assert left == [("test", "delete", "really"), ("test", "remove", None)]


@pytest.mark.slow
@pytest.mark.parametrize("step", ["copy", "restore", "restore all"])
def test_what_is_cut_short_is_not_seen_and_can_be_done_again(step, monkeypatch):
    with start(store="original.db") as campaign, Client("original.db") as client:
        drive(campaign, generations=1)
        campaign.copy("second")
        client.add_user("ada")
        campaign.dump("one.dump")
        client.dump("all.dump")

    def do(client):
        if step == "copy":
            return Campaign.open("test", client).copy("new", results=True)
        return client.restore("one.dump" if step == "restore" else "all.dump")

    for allowed in itertools.count():
        with closing(open_store(f"{allowed}.db", create=True)) as store:
            client, writes = Client(Database(store)), itertools.count()
            if step == "copy":
                client.restore("one.dump")

            def write(*arguments, real=store._write, writes=writes, allowed=allowed):
                if next(writes) >= allowed:
                    raise StoreError("The power is off.")
                return real(*arguments)

            try:
                with monkeypatch.context() as patch:
                    patch.setattr(store, "_write", write)
                    do(client)
                break
            except StoreError:
                do(client)
            found = {
                one.name: len(Campaign.open(one.name, client).rows()) for one in client.campaigns()
            }
            more = {"copy": {"new": 4}, "restore all": {"second": 0}}.get(step, {})
            assert found == {"test": 4} | more
            life.remove_expired(Database(store), now() + timedelta(2))
            assert Database(store).headings(hidden=True) == []
    assert allowed > 2


def test_a_running_server_is_backed_up_whole_and_restored_into_an_empty_one(tmp_path, mongo):
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
    with (
        closing(Server(tmp_path / "first")) as first,
        closing(Server(tmp_path / "second", "--store", mongo)) as second,
        Client(first.url, token=first.token) as owner,
    ):
        owner.create_group("lab")
        owner.add_member("lab", "ada", "manage")
        token = owner.issue_token("laptop", user="ada")
        owner.restore(ROOT / "tests/formats/1.dump", "lab:kept")
        campaign = Campaign.create(spec(**NO_MODEL), owner, group="lab")
        robot = campaign.issue_token("robot")
        drive(campaign, generations=1)
        Path("spectrum").write_text("1 2 3")
        campaign.attach("test-g1-001", "spectrum")
        campaign.copy("gone").delete()
        history = campaign.history()
        with Api(first.url, robot, "test") as api, ThreadPoolExecutor(1) as thread:
            working = thread.submit(lambda: [api.report(api.lease(1)) for _ in range(60)])
            until(lambda: campaign.status().evaluated > 6)
            cli(
                "dump",
                "--all",
                "-o",
                "all.dump",
                "--store",
                first.url,
                "--token-file",
                first.folder / "evohedra.token",
            )
            working.result()
        restore = [
            "restore",
            "all.dump",
            "--store",
            second.url,
            "--token-file",
            second.folder / "evohedra.token",
        ]
        assert "Restored 2 campaigns" in cli(*restore)
        assert "empty one" in cli(*restore, code=1)
        with (
            Client(second.url, token=token) as ada,
            Client(second.url, token=second.token) as admin,
        ):
            assert (admin.users(), admin.history()) == (owner.users(), owner.history())
            restored = Campaign.open("test", ada)
            assert restored.history()[: len(history)] == history
            assert restored.fetch("test-g1-001", "fetched")[0].read_text() == "1 2 3"
            assert Campaign.open("kept", ada).best() == Campaign.open("kept", owner).best()
            ada.undelete("gone")
            with Api(second.url, robot, "test") as api:
                restored.reject([job.id for job in restored.jobs()])
                assert api.report(api.lease())["measured"]


def test_the_plate_of_a_deleted_campaign_is_not_told_to_its_namesake():
    variables = [number(name) for name in "abcd"]
    with start(spec(variables, batch=8, **NO_MODEL), "store.db") as old:
        old.write_plate("plate.csv")
        old.delete()
    write_csv("plate.csv", [row | {"y": 1} for row in read_csv("plate.csv")])
    with start(spec(variables, batch=8, seed=1, **NO_MODEL), "store.db") as new:
        new.ask()
        with pytest.raises(ConflictError, match="another campaign"):
            new.tell_plate("plate.csv")
        assert new.status().evaluated == 0
        (own,) = new.add(dict.fromkeys("abcd", 0.5))
        write_csv("own.csv", [{"id": own.id, "y": 1}])
        assert new.tell_plate("own.csv").measured == (own.id,)
