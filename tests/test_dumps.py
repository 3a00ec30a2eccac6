from pathlib import Path

import pytest

from evohedra import Campaign, Outcome, leases, tokens
from evohedra.report import analysis
from evohedra.store import dumps
from evohedra_schemas.errors import ConflictError, InputError
from evohedra_schemas.records import KINDS
from helpers import cli, drive, start


def everything(campaign):
    return {kind: campaign.history.store.find(kind, campaign.name) for kind in KINDS}


def test_a_campaign_moves_whole_to_mongodb_and_back_and_goes_on_the_same(mongo):
    with start(store="first.db") as original:
        drive(original, generations=2)
        original.tell([Outcome(id=original.ask()[0].id, error="spilt")])
        leases.lease(original.history, 1, 600, request_id="r")
        tokens.issue(original.history, "robot")
        analysis.refresh(original.history, original.runner)
        for source, target in (("first.db", mongo), (mongo, "second.db")):
            cli("dump", "test", "-o", "test.dump", "--store", source)
            assert "evohedra:" not in cli("restore", "test.dump", "--store", target)
        with Campaign.open("test", "second.db") as moved:
            assert all(everything(original).values())
            assert everything(moved) == everything(original)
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
        dumps.dump(campaign.history, path := Path("test.dump"))
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=r"test\.dump"):
        dumps.verify(path)


def test_nothing_is_overwritten():
    with start(store="lab.db") as campaign:
        with pytest.raises(ConflictError, match="not a dump"):
            dumps.dump(campaign.history, Path("lab.db"))
        dumps.dump(campaign.history, path := Path("test.dump"))
        with pytest.raises(ConflictError, match="already"):
            dumps.restore(campaign.history.store, path, dumps.verify(path))
