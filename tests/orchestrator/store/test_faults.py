"""Stores that are large, stopped, copied or damaged."""

import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pymongo
import pytest

from evohedra import Campaign, Client, Problem, StoreError
from evohedra.state.database import Database
from evohedra.state.repository import now
from evohedra.store import open_store
from evohedra_schemas.records import CampaignRecord, Job
from helpers import NO_MODEL, category, cli, drive, spec, start
from remote import Api, Server

PAST_16_MIB = "é" * 9_000_000


def job(text, **fields):
    return Job(campaign="c", id="big", individual="big", point={"text": text}, **fields)


def large_problem(version):
    labels = [f"{number}".ljust(495, "x") for number in range(400)]
    return Problem.model_validate(spec([category("s", labels)], budget=version + 1, **NO_MODEL))


def evaluated_in_a_copy(path):
    shutil.copy(path, "copy.db")
    with Campaign.open("test", "copy.db") as copy:
        return copy.status().evaluated


@pytest.mark.slow
def test_a_record_past_16_mib_keeps_the_contract(store):
    first = job(PAST_16_MIB)
    assert store.insert([first]) == [first]
    assert store.insert([job(f"{PAST_16_MIB}!")]) == []
    (second,) = store.replace([job(f"2{PAST_16_MIB}", state="done")])
    assert store.replace([job(f"stale{PAST_16_MIB}")]) == []
    assert store.find(Job, "c", states=["done"]) == [second]
    (third,) = store.replace([job("small", version=1)])
    assert store.one(Job, "c", "big") == third


def test_a_large_record_is_read_whole_while_it_is_replaced_and_leaves_nothing_behind(mongo):
    size = 4_000_000
    with closing(open_store(mongo)) as store, pymongo.MongoClient(mongo) as client:
        store.insert([job("0" * size)])

        def count_up(_):
            while (record := store.one(Job, "c", "big")).version < 6:
                assert record.point["text"] == str(record.version) * size
                store.replace([job(str(record.version + 1) * size, version=record.version)])

        with ThreadPoolExecutor(3) as pool:
            list(pool.map(count_up, range(3)))
        chunks = client.get_default_database()["chunks"]
        assert chunks.count_documents({}) == 2
        chunks.delete_one({})
        with pytest.raises(StoreError, match="damaged"):
            store.one(Job, "c", "big")


@pytest.mark.slow
def test_many_large_versions_are_stored_and_parsed_only_once(store, location):
    problems = tuple(large_problem(version) for version in range(90))
    store.insert([CampaignRecord(campaign="test", id="test", problems=problems, created=now())])
    with Campaign.open("test", location) as campaign:
        campaign.update(large_problem(90))
        assert len(campaign.ask()) == 4
        before, after = campaign.repository.campaign(), campaign.repository.campaign()
        assert before.problems == (*problems, large_problem(90))
        assert before.problems[0] is after.problems[0]
        campaign.dump(path := Path("test.dump"))
    with closing(open_store("moved.db", create=True)) as moved:
        Client(Database(moved)).restore(path)
        assert Database(moved).repository("test").campaign().problems == after.problems


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_the_file_alone_is_whole_after_the_server_stops(tmp_path, number):
    with closing(Server(tmp_path)) as server, Api(server.url, server.token, "test") as api:
        api.create()
        with Campaign.open("test"):
            api.report(api.lease())
            server.process.send_signal(number)
            server.process.wait(30)
            assert evaluated_in_a_copy("evohedra.db") == 4
    assert "Traceback" not in server.log.read_text()


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["pass", "os.kill(os.getpid(), 15)"])
def test_the_file_alone_is_whole_after_a_script_that_never_closes(ending):
    script = (
        "import os, evohedra; c = evohedra.Campaign.open('test', 'lab.db');"
        f"c.tell({{job.id: 1.0 for job in c.ask()}}); {ending}"
    )
    with start(spec(**NO_MODEL), "lab.db") as other:
        other.ask()
        subprocess.run([sys.executable, "-c", script])
        assert evaluated_in_a_copy("lab.db") == 4


def test_a_write_waits_for_a_reader():
    with (
        start(spec(**NO_MODEL), "lab.db") as campaign,
        closing(sqlite3.connect("lab.db", check_same_thread=False)) as reader,
    ):
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM records").fetchall()
        threading.Timer(0.2, reader.rollback).start()
        drive(campaign, generations=1)
        assert evaluated_in_a_copy("lab.db") == 4
        assert reader.execute("PRAGMA journal_mode").fetchone() == ("delete",)


DAMAGE = {
    "one byte short": lambda data: data[:-1],
    "a page short": lambda data: data[:-4096],
    "half": lambda data: data[: len(data) // 2 + 7],
    "one byte left": lambda data: data[:1],
    "nothing left": lambda data: b"",
    "a page of zeros": lambda data: data[:-8192] + bytes(4096) + data[-4096:],
    "the header": lambda data: bytes(50) + data[50:],
    "broken JSON": lambda data: data.replace(b'"values":{', b'"values":['),
    "not text": lambda data: data.replace(b'"values":{', b'"values":\xff'),
    "the campaign": lambda data: data.replace(b'"format":', b'"formal":'),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_store_says_so_and_is_left_alone(kind):
    with start(spec(**NO_MODEL), path := Path("lab.db")) as campaign:
        drive(campaign, generations=3)
    path.write_bytes(data := DAMAGE[kind](path.read_bytes()))
    for use in (Campaign.status, lambda campaign: campaign.dump(Path("a.dump"))):
        with pytest.raises(StoreError, match="is damaged"), Campaign.open("test", path) as campaign:
            use(campaign)
    if kind == "one byte short":
        assert "lab.db is damaged" in cli("status", "test", "--store", path, code=1)
    assert path.read_bytes() == data
    assert not Path("a.dump").exists()
