"""One story that calls every method, and goes alike on SQLite, MongoDB and a server."""

import inspect
import re
from contextlib import ExitStack, chdir, closing
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas
import pytest
from pydantic import BaseModel

from evohedra import Campaign, Client, Database, EvohedraError, Outcome, Problem, Source
from evohedra.cli.remedies import REMEDIES
from evohedra_schemas.mistakes import IN_PYTHON
from fronts import client_of
from helpers import EXAMPLES, ROOT, category, number, spec, start
from institute import Receiver

PROBLEM = spec([number("a"), number("b"), category("s", ["x", "y"], descriptors="s.csv")], batch=8)
VARYING = {"time", "who", "created", "received", "expires", "key", "secret", "origin", "holder"}


def measure(point):
    return round(10 - 9 * (point["a"] - 0.3) ** 2 - point["b"] + (point["s"] == "x"), 3)


def plain(value):
    """Without what differs from run to run. The type of every number counts."""
    if isinstance(value, BaseModel):
        fields = {name: getattr(value, name) for name in type(value).model_fields}
        return type(value).__name__, plain(fields)
    if isinstance(value, dict):
        return {key: plain(one) for key, one in value.items() if key not in VARYING}
    if isinstance(value, list | tuple):
        return [plain(one) for one in value]
    return None if isinstance(value, datetime) else repr(value)


class Story:
    def __init__(self, client, receiver):
        self.client, self.hooks, self.said = client, f"{receiver.url}/hooks", []

    def say(self, *values):
        self.said += map(plain, values)

    def refused(self, action, *arguments, **named):
        with pytest.raises(EvohedraError) as refusal:
            action(*arguments, **named)
        error = refusal.value
        parts = [(one.code, one.place, one.remedy) for one in error.mistakes]
        text = re.sub(r" in \S+\. Did you", ". Did you", str(error))  # Without the store's name.
        self.say(type(error).__name__, text, parts)

    def tell(self):
        Path("s.csv").write_text("s,size,colour\nx,1,red\ny,2,blue\n")
        self.refused(Campaign.create, spec(constraints=[{"type": "formula"}]), self.client)
        self.campaign = Campaign.create(PROBLEM, self.client, note="first try")
        self.refused(Campaign.create, PROBLEM, self.client)
        self.refused(Campaign.open, "tset", self.client)
        for chapter in (self.plates, self.results, self.findings, self.steering, self.people):
            chapter(self.campaign)
        self.life(self.campaign)
        self.robots()
        return self.said

    def plates(self, campaign):
        jobs = campaign.write_plate("plate.xlsx", wells=24)
        self.say(jobs, campaign.ask(), campaign.jobs(), campaign.problem)
        self.say(campaign.reject(jobs[0].id), campaign.ask(fix={}))
        self.say(campaign.add({"a": np.float32(0.5), "b": np.int64(1), "s": "x"}))
        self.say(campaign.add(pandas.DataFrame({"a": [0.25], "b": 0, "s": "y"})))
        self.refused(campaign.add, {"a": "hot", "b": float("nan"), "s": "z"})
        self.refused(campaign.ask, wells=7)
        self.refused(campaign.worklist, jobs)
        self.refused(campaign.tell, {jobs[1].id: {"Y": 1}})
        frame = campaign.ask().to_frame()
        frame["y"] = frame.apply(measure, axis="columns")
        self.refused(campaign.tell, frame.assign(y="n.d."))
        self.say(campaign.tell(frame[:3]), campaign.tell(frame.set_index("id")["y"][3:5]))
        frame[5:].to_csv("told.csv", index=False, sep=";", decimal=",")
        self.refused(campaign.write_plate, "told.csv")
        self.say(campaign.tell_plate("told.csv", dry_run=True), campaign.tell_plate("told.csv"))
        for _ in range(2):
            self.say(campaign.tell({job.id: measure(job.point) for job in campaign.ask()}))
        self.say(campaign.ask(), campaign.ask(more=2, fix={"s": "x"}))

    def results(self, campaign):
        first, second, *_ = campaign.ask()
        self.say(campaign.tell(Outcome(id=first.id, error="leak", meta={"checked": True})))
        campaign.retry(first.id)
        self.refused(campaign.tell, {"test-g1-002": 1})
        self.say(campaign.tell({"test-g1-002": "<9"}, correct=True, note="retyped\non Monday"))
        campaign.exclude("test-g1-003", note="dirty")
        campaign.confirm("test-g1-004")
        self.say(campaign.revisions("test-g1-002"), campaign.replicate("test-g1-004", 2))
        self.refused(campaign.revisions, second.id)
        table = Source("old.csv", "A;b;s;y;chemist\n0,1;0,2;x;9,5;Zoë\n".encode("cp1252"), "cp1252")
        self.say(campaign.import_results(table, {"a": "A"}))
        self.say(
            campaign.import_results(pandas.DataFrame({"a": [0, 1], "y": [1, 2]}), source="old")
        )
        campaign.forget("old")
        Path("spectrum ü.txt").write_text("1 2 3")
        self.say(campaign.attach("test-g1-002", "spectrum ü.txt"), campaign.files("test-g1-002"))
        self.say([path.read_text() for path in campaign.fetch("test-g1-002", "fetched")])
        campaign.detach("test-g1-002", "spectrum ü.txt")
        self.refused(campaign.detach, "test-g1-002", "spectrum ü.txt")
        campaign.export("all.csv")
        campaign.export("all.csv")
        self.say(campaign.rows(), Path("all.csv").read_text())

    def findings(self, campaign):
        point = {"a": 0.3, "b": 0, "s": "x"}
        self.say(campaign.best(), campaign.front(), campaign.best_predicted(), campaign.outlook())
        self.say(campaign.predict(pandas.DataFrame([point])), campaign.what_if(point))
        self.say(campaign.models(), campaign.screen(), campaign.rules(points=point))
        self.refused(campaign.best_for_each)
        self.refused(campaign.window)
        campaign.pin("gp")
        campaign.report("report.html", analyse=False)
        assert "Best so far" in Path("report.html").read_text()
        self.say({name: figure.to_json() for name, figure in campaign.figures().items()})
        self.say(campaign._repr_html_())

    def steering(self, campaign):
        self.refused(campaign.extend, 0)
        self.refused(campaign.update, PROBLEM | {"variables": [*PROBLEM["variables"], number("c")]})
        self.say(campaign.update(PROBLEM | {"search": PROBLEM["search"] | {"budget": 50}}))
        campaign.extend(8)
        campaign.pause(note="holiday")
        self.refused(campaign.ask)
        campaign.resume()
        self.say(
            campaign.status(), campaign.history(), campaign.history(action="pause", path="h.csv")
        )

    def people(self, campaign):
        client = self.client
        client.create_group("lab")
        client.add_user("Root@example.org", admin=True)
        client.add_member("lab", "ada@example.org", "manage")
        self.refused(client.add_member, "lba", "ada@example.org")
        client.issue_token("laptop", user="ada@example.org")
        client.issue_metrics_token("prometheus", "lab")
        campaign.issue_token("robot", days=1)
        campaign.share("guest@example.org")
        self.say(
            client.users(), client.groups(), client.tokens(), campaign.tokens(), campaign.guests()
        )
        client.revoke_token("laptop", user="ada@example.org")
        client.revoke_metrics_token("prometheus", "lab")
        campaign.revoke_token("robot")
        client.remove_member("lab", "ada@example.org")
        client.remove_user("ada@example.org")
        client.create_group("empty")
        client.delete_group("empty")
        client.allow(self.hooks)
        subscription = campaign.notify(f"{self.hooks}/a", "finished")
        self.say(client.allowed_addresses(), [one.address for one in campaign.subscriptions()])
        campaign.stop_notifying(subscription.id)
        client.disallow(self.hooks)
        self.say([(one.action, one.id) for one in client.history()])

    def life(self, campaign):
        client = self.client
        copy = campaign.copy("lab:second", results=True)
        fresh = campaign.copy("fresh")
        self.say(copy.status(), fresh.related(), fresh.learn_from("test"))
        with start(spec(PROBLEM["variables"][:2]), "elsewhere.db") as elsewhere:
            self.say(elsewhere.learn_from(campaign))
            elsewhere.tell({job.id: job.point["a"] for job in elsewhere.ask()})
            self.say(fresh.learn_from(elsewhere, source="elsewhere"))
        campaign.rename("renamed")
        campaign.dump("one.dump")
        self.say(client.restore("one.dump", "lab:restored"), campaign.ask())
        campaign.archive()
        self.refused(campaign.pause)
        fresh.delete()
        self.refused(fresh.status)
        self.say(
            client.campaigns(), client.campaigns(state="archived"), client.campaigns("LAB sec")
        )
        client.undelete("fresh")
        copy.cancel()
        client.dump("all.dump")
        with Client("empty.db") as empty:
            self.say(sorted(empty.restore("all.dump").campaigns), empty.users())

    def robots(self):
        with Campaign.create(Problem.from_file(EXAMPLES / "buffer.toml"), self.client) as buffer:
            self.say(buffer.write_plate("buffer.csv"), Path("buffer-worklist.csv").read_text())
            self.say(buffer.worklist(buffer.ask(), again=True))


@pytest.fixture
def clients(mongo):
    """Each in a folder of its own."""
    with ExitStack() as opened:
        served = opened.enter_context(closing(Database.open("served.db", create=True)))
        url = str(opened.enter_context(client_of(served)).base_url)
        Database.open("lab.db", create=True).close()
        found = {
            "sqlite": Client(Path("lab.db").resolve()),
            "mongo": Client(mongo),
            "http": Client(url, token="secret"),
        }
        for name, client in found.items():
            Path(name).mkdir()
            opened.enter_context(client)
        yield found


def test_every_method_answers_alike_on_each_store_and_through_a_server(
    clients, monkeypatch, caplog
):
    uncalled = set()
    for owner in (Campaign, Client):
        for name, method in vars(owner).items():
            if inspect.isfunction(method) and not name.startswith("_"):
                uncalled.add(method)

                def counted(*given, method=method, **named):
                    uncalled.discard(method)
                    return method(*given, **named)

                monkeypatch.setattr(owner, name, counted)
    stories = {}
    with closing(Receiver()) as receiver:
        for name, client in clients.items():
            caplog.clear()
            with chdir(name):
                stories[name] = Story(client, receiver).tell()
            assert "colour" in caplog.text  # The column of descriptors that was left out is named.
    for other in ("mongo", "http"):
        for theirs, ours in zip(stories[other], stories["sqlite"], strict=True):
            assert theirs == ours, other
    assert {method.__name__ for method in uncalled} == {"run"}  # The next test has it.


def test_a_function_is_run_alike_everywhere(location, laptop_server, api):
    problem = spec(budget=8, name=api.name, preset="plain-ga")
    found = []
    for store, token in ((location, None), (laptop_server.url, laptop_server.token)):
        with Campaign.create(problem, store, token=token) as campaign:
            found.append(campaign.run(lambda point: point["a"]))
    assert found[0] == found[1]
    assert found[0].evaluated == 8


def test_each_front_has_words_for_every_remedy():
    script = (ROOT / "orchestrator/evohedra/http/static/remedies.js").read_text()
    assert set(re.findall(r'^  "?([\w-]+)"?: "', script, re.M)) == set(IN_PYTHON) == set(REMEDIES)


def test_a_notebook_shows_users_text_as_text():
    with start(spec([category("s", ["<b>", "<i>"])], preset="plain-ga")) as campaign:
        campaign.tell({job.id: 1 for job in campaign.ask()})
        assert "s = &lt;" in campaign._repr_html_()
        assert "2 evaluated" in campaign._repr_html_()
