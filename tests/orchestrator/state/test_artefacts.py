"""The files of jobs, in both stores and in dumps."""

import io
import random
from contextlib import closing
from pathlib import Path

import gridfs
import pymongo
import pytest

from evohedra import Campaign, Client, Database, InputError, NotFoundError, StoreError
from evohedra.state import artefacts
from evohedra.store.base import CHUNK_BYTES
from evohedra_schemas import artefacts as limits
from helpers import NO_MODEL, spec, start

JOB = "test-g1-001"
SIZES = {"empty": 0, "small é.txt": 5, "whole": CHUNK_BYTES, "large.bin": 2 * CHUNK_BYTES + 1}


def with_files(store):
    campaign = start(spec(**NO_MODEL), store)
    campaign.ask()
    for name, size in SIZES.items():
        Path(name).write_bytes(random.Random(size).randbytes(size))
    campaign.attach(JOB, *SIZES)
    return campaign


def assert_whole(campaign):
    fetched = {path.name: path.read_bytes() for path in campaign.fetch(JOB, "got")}
    assert fetched == {name: Path(name).read_bytes() for name in SIZES}


def test_files_come_back_as_they_were_and_none_is_replaced(store):
    campaign = with_files(store)
    assert_whole(campaign)
    assert campaign.attach(JOB, "large.bin")[0].name == "large.bin"
    Path("large.bin").write_text("another")
    assert campaign.attach(JOB, "large.bin")[0].name == "large.2.bin"
    assert len(campaign.files(JOB)) == len(SIZES) + 1
    Path("got/whole").write_text("mine")
    with pytest.raises(InputError, match="other contents"):
        campaign.fetch(JOB, "got")
    assert Path("got/whole").read_text() == "mine"


def test_a_dump_takes_the_files_from_either_store_to_the_other(location, mongo):
    with with_files(location) as campaign:
        campaign.dump(Path("a.dump"))
    other = "other.db" if location.startswith("mongodb") else mongo
    with closing(Database.open(other, create=True)) as database:
        Client(database).restore(Path("a.dump"))
        assert_whole(Campaign.open("test", database))


def test_any_gridfs_client_reads_them(mongo):
    with with_files(mongo), pymongo.MongoClient(mongo) as client:
        bucket = gridfs.GridFSBucket(client.get_default_database(), "artefacts")
        for name in SIZES:
            stream = bucket.open_download_stream_by_name(f"{JOB}/{name}")
            assert stream.read() == Path(name).read_bytes()


def test_a_damaged_file_is_never_given_as_whole(store):
    campaign = with_files(store)
    record = artefacts.find(campaign.repository, JOB, "large.bin")
    store.contents.write(record.contents, 1, bytes(CHUNK_BYTES))
    with pytest.raises(StoreError, match="damaged"):
        campaign.fetch(JOB, "got")
    assert not Path("got/large.bin").exists()


def test_what_cannot_be_kept_is_refused_and_changes_nothing(monkeypatch):
    campaign = with_files(None)
    with pytest.raises(NotFoundError):
        campaign.attach("test-g9-001", "whole")
    for name in ("../up", "/root", "a//b", "c:\\d", "line\nbreak", "x" * 300):
        with pytest.raises(InputError, match="cannot name"):
            artefacts.attach(campaign.repository, JOB, name, io.BytesIO())
    with Path("huge").open("wb") as file:
        file.truncate(limits.MAX_ARTEFACT_BYTES + 1)
    for bad in ("huge", "absent"):
        with pytest.raises(InputError, match=bad):
            campaign.attach("test-g1-002", "whole", bad)
    assert campaign.files("test-g1-002") == []
    monkeypatch.setattr(artefacts, "MAX_ARTEFACTS", 1)
    with pytest.raises(InputError, match="the limit"):
        campaign.attach("test-g1-002", "whole", "empty")
