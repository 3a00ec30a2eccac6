import json
from contextlib import closing
from pathlib import Path

import pytest

from evohedra import Campaign, Client, Outcome, Source
from evohedra.analysis import findings
from evohedra.jobs import leases
from evohedra.state.database import Database
from evohedra_schemas.errors import ConflictError, InputError
from evohedra_schemas.records import FORMAT, KINDS, AnswerRecord, CampaignRecord, ResultPage, Token
from helpers import ROOT, cli, drive, spec, start, until
from institute import Receiver


def everything(campaign):
    return {
        kind: campaign.repository.find(kind)
        for kind in KINDS
        if kind not in (ResultPage, AnswerRecord)
    }


def test_a_campaign_moves_whole_to_mongodb_and_back_and_goes_on_the_same(mongo):
    with start(spec(batch=16, models={"max_rows": 20}), "first.db") as original:
        original.import_results(Source("earlier", b"a,b,y\n0,0,1\n1,1,2"), source="2025")
        drive(original, generations=2)
        spilt, given_back, *_ = original.ask(wells=24)
        original.tell([Outcome(id=spilt.id, error="spilt")])
        original.retry([spilt.id, given_back.id])
        original.exclude(original.rows()[0]["id"])
        original.best()
        original.exclude("test-g1-001")
        original.best_predicted()
        leases.lease(original.repository, 1, 600, request_id="r")
        leases.release(original.repository, "r")
        original.issue_token("robot")
        Path("spectrum.txt").write_text("1 2 3")
        original.attach("test-g1-002", "spectrum.txt")
        findings.refresh(original.repository, original.runner)
        with closing(Receiver()) as receiver:
            subscription = original.notify(receiver.url, "plate")
            original.ask(more=1)
            until(receiver.events)
            until(lambda: not original.subscriptions()[0].waiting)
            original.stop_notifying(subscription.id)
        for source, target in (("first.db", mongo), (mongo, "second.db")):
            cli("dump", "test", "-o", "test.dump", "--store", source)
            assert "evohedra:" not in cli("restore", "test.dump", "--store", target, "--tokens")
        with Campaign.open("test", "second.db") as moved:
            before, after = everything(original), everything(moved)
            assert all(before.values())
            (was,), (now,) = before.pop(CampaignRecord), after.pop(CampaignRecord)
            assert after == before
            assert [entry.action for entry in now.log[len(was.log) :]] == ["restore"] * 2
            assert dict(now) | {"origin": None, "log": was.log, "version": was.version} == dict(was)
            assert drive(moved, generations=2) == drive(original, generations=2)


@pytest.mark.parametrize(
    "damage",
    [
        lambda b: b[:-80],
        lambda b: b.replace(b'"y":-0.', b'"y":-1.', 1),
        lambda b: b[1:],
        lambda b: b[: len(b) // 2],
    ],
)
def test_a_damaged_dump_is_refused(damage):
    with start() as campaign:
        drive(campaign, generations=1)
        campaign.dump(path := Path("test.dump"))
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=r"test\.dump"):
        Client().restore(path)
    assert not Path("evohedra.db").exists()


def test_a_restore_leaves_the_tokens_behind(database):
    with start() as campaign:
        campaign.issue_token("robot")
        campaign.dump(path := Path("test.dump"))
    assert Client(database).restore(path).tokens_left_out == 1
    assert database.repository("test").find(Token) == []


def test_nothing_is_overwritten():
    with start(store="lab.db") as campaign:
        with pytest.raises(ConflictError, match="not a dump"):
            campaign.dump(Path("lab.db"))
        campaign.dump(path := Path("test.dump"))
        with pytest.raises(ConflictError, match="already"):
            Client(Database(campaign.repository._store)).restore(path)


@pytest.mark.slow
@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_every_stored_format_opens_whole_and_goes_on(number, database):
    path = ROOT / f"tests/formats/{number}.dump"
    Client(database).restore(path, tokens=True)
    with Campaign.open("kept", database) as campaign:
        assert (
            sum(map(len, everything(campaign).values())) == len(path.read_text().splitlines()) - 2
        )
        shown = json.loads(path.with_suffix(".json").read_text())
        rows = campaign.rows(model_only=True)
        assert [{name: row[name] for name in shown[0]} for row in rows] == shown
        assert len(campaign.models()[0].members) > 0
        campaign.report("report.html", analyse=False)
        # The first dump was taken between two stages of a generation.
        assert len(drive(campaign, lambda point: {"y": 1, "cost": 1}, 2)) == 2
