"""Stores of format 1 that use every feature. tests/formats/write_every_feature.py wrote them."""

import itertools
import json
import shutil
import zipfile
from contextlib import closing
from pathlib import Path

import pymongo
import pytest
from bson import json_util

from evohedra import Campaign, Client
from evohedra.state.database import Database
from evohedra.store import open_store
from evohedra_schemas.errors import StoreError
from evohedra_schemas.records import FORMAT, CampaignRecord, Token
from fronts import rows_of
from helpers import ROOT, read_csv

NAMES = ("pipetted", "samples", "simulated")
COUNTS = ("state", "evaluated", "imported", "failed", "pending", "spent", "earlier", "stock")
NEW_STATUSES = {"retracted": "failed", "suspect": "done"}


@pytest.fixture(autouse=True)
def unpacked(in_empty_folder):
    with zipfile.ZipFile(ROOT / "tests/formats/1-every-feature.zip") as archive:
        archive.extractall()


@pytest.fixture(params=["sqlite", "mongo", "dumps"])
def old_store(request):
    """Its location, and what the release that wrote it showed of each campaign."""
    location = "store.sqlite"
    if request.param == "mongo":
        location = request.getfixturevalue("mongo")
        with pymongo.MongoClient(location) as client:
            for name, documents in json_util.loads(Path("mongo.json").read_text()).items():
                if documents:
                    client.get_default_database()[name].insert_many(documents)
    elif request.param == "dumps":
        with closing(Database.open(location := "restored.db", create=True)) as database:
            for path in Path().glob("*.dump"):
                Client(database).restore(path, tokens=True)
    shown = Path(f"shown-{'mongo' if request.param == 'mongo' else 'sqlite'}.json")
    return location, json.loads(shown.read_text())


def check_whole(campaign, shown):
    rows = {row["id"]: row for row in campaign.rows(model_only=True)}
    for old in shown["rows"]:
        new = rows.pop(old["id"])
        assert old["status"] in (new["status"], NEW_STATUSES.get(new["status"]))
        old.pop("planned minutes", None)  # It took an assumed value for a changed dose.
        assert {name: new[name] for name in old} == old | {"status": new["status"]}
    assert [row["status"] for row in rows.values()] == ["source"] * sum(
        shown["status"]["earlier"].values()
    )
    status = campaign.status().model_dump(mode="json")
    assert [status[name] for name in COUNTS] == [shown["status"][name] for name in COUNTS]
    assert (status["best"] or {}).get("id") == (shown["status"]["best"] or {}).get("id")
    if shown["plate"]:
        wells = {row["id"]: row["well"] for row in rows_of(shown["plate"].encode())}
        assert {job.id: job.well for job in campaign.ask()} == wells


@pytest.mark.slow
def test_every_feature_opens_whole_and_goes_on(old_store):
    location, shown = old_store
    for name in NAMES:
        with Campaign.open(name, location) as campaign:
            check_whole(campaign, shown[name])
            assert campaign.repository.campaign().format == FORMAT

    with Campaign.open("pipetted", location) as campaign:
        (file,) = campaign.fetch("pipetted-g1-005", "fetched")
        assert file.read_text() == "1 2 3"
        assert [one.note for one in campaign.revisions("pipetted-g1-002")] == [None, "retyped"]
        assert len(campaign.repository.find(Token)) == 1
        jobs = campaign.write_plate("plate.csv")
        assert read_csv("plate-worklist.csv") == []  # A robot may have had them before the upgrade.
        campaign.tell({job.id: {"yield": 70, "impurity": 1} for job in jobs})
        assert len({job.id for job in campaign.ask()} - {job.id for job in jobs}) == 10


def test_an_upgrade_that_is_cut_short_at_any_write_loses_nothing(monkeypatch):
    shown = json.loads(Path("shown-sqlite.json").read_text())["pipetted"]
    for allowed in itertools.count():
        shutil.copy("store.sqlite", location := f"{allowed}.db")
        writes = itertools.count()
        with closing(open_store(location)) as store, monkeypatch.context() as patch:

            def write(*arguments, real=store._write, writes=writes, allowed=allowed):
                if next(writes) >= allowed:
                    raise StoreError("The power is off.")
                return real(*arguments)

            patch.setattr(store, "_write", write)
            Database(store).repository("pipetted").campaign()
            is_done = store.get(CampaignRecord, "pipetted", ["pipetted"])["pipetted"].format > 1
        with Campaign.open("pipetted", location) as campaign:
            check_whole(campaign, shown)
        if is_done:
            break
    assert allowed > 1
