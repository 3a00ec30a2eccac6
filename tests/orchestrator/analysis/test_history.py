"""Who did what, also through a kill."""

import contextlib
import itertools
import shutil
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from evohedra import (
    Campaign,
    Client,
    Database,
    InputError,
    Outcome,
    Source,
    StoreError,
)
from evohedra.accounts.callers import Caller
from evohedra.store import open_store
from helpers import NO_MODEL, ROOT, cli, drive, number, read_csv, spec, start

ME = Caller.at_the_store().name
TABLE = Source("old.csv", b"a,b,y\n0.1,0.2,3\n0.3,0.4,5")


def changes(campaign, **wanted):
    return [(one.action, one.before, one.after) for one in campaign.history(**wanted)]


def test_a_results_changes_have_their_values_before_and_after(database):
    with start(spec(**NO_MODEL), database) as campaign:
        id = campaign.ask()[0].id
        campaign.tell(Outcome(id=id, error="leak"))
        campaign.retry(id, note="new seal")
        campaign.tell(Outcome(id=id, values={"y": 1.5}, point={"a": 0.5}))
        campaign.tell(
            Outcome(id=id, values={"y": 2.5}, point={"a": 0.25}), correct=True, note="typo"
        )
        campaign.exclude(id)
        assert changes(campaign, id=id) == [
            ("ask", {"on a plate": False}, {"on a plate": True}),
            ("tell", {"state": "queued"}, {"state": "failed", "error": "leak"}),
            (
                "retry",
                {"state": "failed", "on a plate": True},
                {"state": "queued", "on a plate": False},
            ),
            ("tell", {}, {"a": 0.5, "y": 1.5}),
            ("tell", {"state": "queued", "error": "leak"}, {"state": "done"}),
            ("correct", {"a": 0.5, "y": 1.5}, {"a": 0.25, "y": 2.5}),
            ("exclude", {"excluded": False}, {"excluded": True}),
        ]
        reasons = [(one.who, one.reason) for one in campaign.history() if one.reason]
        assert reasons == [(ME, "new seal"), (ME, "typo")]


def test_a_change_of_the_problem_names_its_settings_and_the_campaigns_own_steps_are_its_own():
    with start(spec(budget=4, **NO_MODEL)) as campaign:
        drive(campaign)
        campaign.update(spec([number("t", 0, 2, was="a"), number("b")], budget=8, **NO_MODEL))
        ((_, before, after),) = changes(campaign, action="update")
        assert before == {"version": 1, "variables: t: bounds": "[0.0, 1.0]", "search: budget": 4}
        assert after == {
            "version": 2,
            "name of a": "t",
            "variables: t: bounds": "[0.0, 2.0]",
            "search: budget": 8,
        }
        own = [one.after["state"] for one in campaign.history(who="evohedra")]
        assert own == ["finished", "running"]


def test_a_person_and_a_robot_are_named_by_a_server(api, laptop_server):
    api.create()
    with Client(laptop_server.url, token=laptop_server.token) as owner:
        campaign = Campaign.open(api.name, owner)
        campaign.share("Ada@example.org", "work")
        robot, ada = (
            campaign.issue_token("arm"),
            owner.issue_token(api.name, user="ada@example.org"),
        )
        api.headers["Authorization"] = f"Bearer {robot}"
        api.report(jobs := api.lease(1))
        with Campaign.open(api.name, laptop_server.url, token=ada) as hers:
            hers.confirm(jobs[0]["id"])
        assert [(one.who, one.action) for one in campaign.history(id=jobs[0]["id"])] == [
            ("arm (evaluator)", "lease"),
            ("arm (evaluator)", "report"),
            ("ada@example.org", "confirm"),
        ]


@pytest.mark.slow
def test_it_is_filtered_and_exported_and_text_stays_text():
    with start(spec(**NO_MODEL), "evohedra.db") as campaign:
        campaign.import_results(TABLE)
        moment = datetime.now(UTC)
        campaign.pause(note="=1+1")
        assert [one.action for one in campaign.history(since=moment)] == ["pause"]
        assert [one.action for one in campaign.history(until=moment, last=2)] == ["import"] * 2
        assert campaign.history(who="nobody") == []
        with pytest.raises(InputError, match="since"):
            campaign.history(since="Monday")
    assert "running → paused" in cli("history", "test", "--since", "2020-01-01")
    for _ in range(2):
        cli("history", "test", "--action", "pause", "-o", "history.csv")
    (row,) = read_csv("history.csv")
    assert [row[name] for name in ("reason", "what", "before", "after")] == [
        "'=1+1",
        "state",
        "running",
        "paused",
    ]
    Path("own.csv").write_text("a,b\n1,2")
    assert "is no history" in cli("history", "test", "-o", "own.csv", code=1)


def test_results_from_before_the_history_are_in_it_without_a_name():
    with Client("lab.db") as client:
        client.restore(ROOT / "tests/formats/1.dump")
        entries = Campaign.open("kept", client).history()
    assert {one.who for one in entries if one.action == "tell"} == {""}
    assert [(one.who, one.action) for one in entries][-2:] == [
        ("Evohedra", "upgrade"),
        (ME, "restore"),
    ]


def attach(campaign):
    Path("other.txt").write_text("2")
    campaign.attach("test-g1-001", "other.txt")


STEPS = {
    "ask": lambda campaign: campaign.ask(more=2, wells=24),
    "tell": lambda campaign: campaign.tell(
        [Outcome(id="test-g2-001", values={"y": 1}), Outcome(id="test-g2-002", error="leak")]
    ),
    "correct": lambda campaign: campaign.tell(
        Outcome(id="test-g1-001", error="mix-up"), correct=True
    ),
    "import": lambda campaign: campaign.import_results(TABLE),
    "source": lambda campaign: campaign.import_results(TABLE, source="new"),
    "forget": lambda campaign: campaign.forget("old"),
    "add": lambda campaign: campaign.add({"a": 0, "b": 0}),
    "reject": lambda campaign: campaign.reject("test-g2-001"),
    "exclude": lambda campaign: campaign.exclude("test-g1-002"),
    "update": lambda campaign: campaign.update(spec([number("a", 0, 0.5), number("b")])),
    "attach": attach,
    "detach": lambda campaign: campaign.detach("test-g1-001", "spectrum.txt"),
    "share": lambda campaign: campaign.share("guest"),
    "token": lambda campaign: campaign.issue_token("robot"),
    "rename": lambda campaign: campaign.rename("other"),
    "archive": lambda campaign: campaign.archive(),
}


def things(campaign):
    """What a user can see of each thing that the history has an id for."""
    status = campaign.status()
    seen = {"": (status.name, status.state, status.version)}
    asked = {job.id for job in campaign.jobs() if job.holder}
    for row in campaign.rows():
        if row["status"] != "queued" or row["id"] in asked or "-u" in row["id"]:
            is_own = row["status"] != "source"
            files = campaign.files(row["id"]) if is_own else []
            seen[row["id"]] = row["y"], row["status"] if row["y"] is None or is_own else "", files
    seen |= {f"guest {user}": role for user, role in campaign.guests().items()}
    return seen | {f"token {one.label}": one.active for one in campaign.tokens()}


@pytest.mark.slow
@pytest.mark.parametrize("step", STEPS)
def test_a_kill_at_any_write_leaves_no_change_without_its_entry(step, monkeypatch):
    with start(store="before.db") as campaign:
        drive(campaign, generations=1)
        campaign.import_results(TABLE, source="old")
        campaign.ask()
        Path("spectrum.txt").write_text("1")
        campaign.attach("test-g1-001", "spectrum.txt")
        before, entries = things(campaign), campaign.history()
    for allowed in itertools.count():
        shutil.copy("before.db", location := f"{allowed}.db")
        writes, is_done = itertools.count(), False
        with closing(open_store(location)) as store:
            campaign = Campaign.open("test", Database(store))
            with monkeypatch.context() as patch, contextlib.suppress(StoreError):

                def write(*arguments, real=store._write, writes=writes, allowed=allowed):
                    if next(writes) >= allowed:
                        raise StoreError("The power is off.")
                    return real(*arguments)

                patch.setattr(store, "_write", write)
                STEPS[step](campaign)
                is_done = True
            after, history = things(campaign), campaign.history()
        changed = {id for id in before | after if before.get(id) != after.get(id)}
        assert history[: len(entries)] == entries
        assert changed <= {one.id for one in history[len(entries) :]}
        if is_done:
            break
    assert changed
