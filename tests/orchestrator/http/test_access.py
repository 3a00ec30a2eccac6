"""Every route with every role, and what one group can learn of another."""

import re
import socket
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from starlette.testclient import TestClient

from evohedra import AccessError, Campaign, Client, ConflictError, InputError, NotFoundError
from evohedra.http import rates
from evohedra.http.app import all_routes, make_app
from evohedra.http.scheduler import Scheduler
from evohedra.runners.local import LocalRunner
from evohedra.state import backup
from evohedra.state.database import Database
from helpers import NO_MODEL, category, drive, spec, until
from remote import Server

pytestmark = pytest.mark.xdist_group("access")

# Each route, under the callers that it lets in. A route that is missing here fails the test.
PEOPLE = "admin manager worker looker guest stranger"
LOOKING = "admin manager worker looker guest reader"
WORKING = "admin manager worker"
LISTED = {
    "anyone": "GET /healthz; GET /login; POST /login; GET /login/provider; GET /login/callback",
    f"{PEOPLE} reader": """GET /; POST /logout; GET /v1/campaigns; POST /v1/problems/file;
        GET /v1/problems/schema""",
    PEOPLE: """GET /new; GET /people; POST /v1/campaigns; POST /v1/undelete; GET /v1/groups;
        POST /v1/groups/members; GET /v1/tokens; POST /v1/tokens; POST /v1/tokens/revoke;
        POST /v1/metrics-tokens; POST /v1/metrics-tokens/revoke; GET /v1/history;
        GET /v1/history/{format}; GET /v1/addresses; POST /v1/problems/draft;
        POST /v1/problems/read; POST /v1/problems/review; POST /v1/problems/rename;
        POST /v1/campaigns-with-results""",
    "admin manager stranger": "POST /v1/restore",
    "admin": """GET /v1/users; POST /v1/users; POST /v1/users/remove; POST /v1/groups;
        POST /v1/groups/delete; POST /v1/addresses; POST /v1/addresses/remove; GET /v1/dump""",
    "admin prometheus": "GET /metrics",
    f"{LOOKING} robot": "GET ~/names; GET ~/jobs/{id}/files; GET ~/jobs/{id}/files/{file:path}",
    LOOKING: """GET /campaigns/{name}; GET /campaigns/{name}/findings; GET /campaigns/{name}/{tab};
        GET ~; GET ~/changes; GET ~/guests; GET ~/needs; GET ~/front; GET ~/best; POST ~/predict;
        POST ~/what-if; GET ~/outlook; GET ~/models; GET ~/screen; POST ~/rules; GET ~/report;
        GET ~/charts; GET ~/open-plate; GET ~/open-plate/file; POST ~/unstored; GET ~/jobs;
        GET ~/overspending; GET ~/problem; GET ~/problem/written; GET ~/problem/learned;
        GET ~/revisions; GET ~/related; GET ~/origin; GET ~/rows; GET ~/export; GET ~/export/rows;
        GET ~/history; GET ~/history/{format}; POST ~/copy; POST ~/best-for;
        GET ~/best-for-each; POST ~/window; POST ~/contours; POST ~/recipe""",
    f"{WORKING} robot": """GET ~/interface; POST ~/leases; POST ~/leases/renew;
        POST ~/leases/release; POST ~/results; PUT ~/jobs/{id}/files/{file:path}""",
    WORKING: """POST ~/pause; POST ~/resume; POST ~/extend; DELETE ~/jobs/{id}/files/{file:path};
        POST ~/pin; POST ~/subscriptions; GET ~/subscriptions; POST ~/subscriptions/remove;
        POST ~/ask; POST ~/ask/sheet; GET ~/plate; POST ~/worklist; POST ~/add; POST ~/replicate;
        POST ~/reject; POST ~/retry; POST ~/problem/review; POST ~/problem/consequences;
        PUT ~/problem; PUT ~/problem/search; POST ~/tell; POST ~/correct; POST ~/jobs/{id}/result;
        POST ~/plate; POST ~/import; POST ~/exclude; POST ~/confirm; POST ~/learn; POST ~/forget""",
    "admin manager": """POST ~/guests; POST ~/tokens; GET ~/tokens; POST ~/tokens/revoke;
        GET ~/dump; POST ~/cancel; POST ~/rename; POST ~/archive; DELETE ~""",
}
LET_IN = {
    tuple(route.replace("~", "/v1/campaigns/{name}").split()): callers.split()
    for callers, routes in LISTED.items()
    for route in routes.split(";")
}
SECRET = "hush"


@pytest.fixture(scope="module")
def institute(tmp_path_factory):
    """The group `ours` has the campaign `hush`. A stranger manages the group `theirs`."""
    with (
        closing(Server(tmp_path_factory.mktemp("institute"))) as server,
        Client(server.url, token=server.token) as owner,
    ):
        owner.add_user("admin", admin=True)
        members = {"manager": "manage", "worker": "work", "looker": "look"}
        for group, roles in (("ours", members), ("theirs", {"stranger": "manage"})):
            owner.create_group(group)
            for user, role in roles.items():
                owner.add_member(group, user, role)
        campaign = Campaign.create(spec(name=SECRET, **NO_MODEL), owner, group="ours")
        drive(campaign, generations=1)
        campaign.share("guest")
        tokens = {user: owner.issue_token("test", user=user) for user in PEOPLE.split()}
        tokens["reader"] = campaign.issue_token("reader", read_only=True)
        tokens["robot"] = campaign.issue_token("robot")
        tokens["prometheus"] = owner.issue_metrics_token("prometheus", "theirs")
        yield SimpleNamespace(
            server=server,
            owner=owner,
            key=owner.campaigns()[0].key,
            tokens=tokens,
            client=lambda user: Client(server.url, token=tokens[user]),
            http=lambda user: httpx.Client(
                base_url=server.url, headers={"Authorization": f"Bearer {tokens.get(user)}"}
            ),
        )


def url_of(path, name=SECRET):
    return path.replace(":path", "").format(name=name, id="x", file="f", format="csv", tab="plate")


def is_let_in(http, method, url):
    """Its body is said to be too large, so it gets that far and no further."""
    request = http.build_request(method, url, headers={"content-length": str(2**40)})
    lines = [f"{method} {url} HTTP/1.1", *(f"{k}: {v}" for k, v in request.headers.items())]
    with socket.create_connection((http.base_url.host, http.base_url.port)) as connection:
        connection.sendall("\r\n".join([*lines, "", ""]).encode())
        status = int(connection.recv(100).split()[1])
    assert status in (401, 403, 404, 413)
    return status == 413


def test_every_route_is_listed():
    assert {(route.method, route.path) for route in all_routes()} == set(LET_IN)


@pytest.mark.slow
@pytest.mark.parametrize("caller", [*PEOPLE.split(), "reader", "robot", "prometheus", "nobody"])
def test_each_caller_gets_into_its_routes_and_no_others(institute, caller):
    with institute.http(caller) as http:
        found = {route for route in LET_IN if is_let_in(http, route[0], url_of(route[1]))}
    assert found == {route for route, who in LET_IN.items() if {caller, "anyone"} & set(who)}


def test_a_route_that_is_not_listed_is_closed_even_to_the_servers_token():
    with closing(Database.open("lab.db", create=True)) as database:
        app = make_app(Scheduler(database, LocalRunner()), "secret")
        app.get("/v1/new")(lambda: "open")
        answer = TestClient(app).get("/v1/new", headers={"Authorization": "Bearer secret"})
    assert answer.status_code == 404


@pytest.mark.slow
@pytest.mark.parametrize("caller", ["stranger", "prometheus"])
def test_anothers_campaign_is_answered_like_one_that_does_not_exist(institute, caller):
    pairs = [(SECRET, "hash"), (f"ours:{SECRET}", "ours:hash"), (f"@{institute.key}", "@0123")]
    with institute.http(caller) as http:
        for method, path in (route for route in LET_IN if "{name}" in route[1]):
            for real, absent in pairs:
                theirs, none = (http.request(method, url_of(path, name)) for name in (real, absent))
                assert theirs.status_code == none.status_code
                assert theirs.text.replace(real, absent) == none.text
        for method, path in (route for route in LET_IN if "{name}" not in route[1]):
            text = http.request(method, url_of(path), json={}).text
            assert not re.search(rf"{SECRET}|{institute.key}|\b(looker|ours)\b", text), path


@pytest.mark.slow
def test_a_name_a_source_and_a_hint_tell_nothing_of_another_group(institute):
    with institute.client("stranger") as stranger, institute.client("worker") as worker:
        twin = Campaign.create(spec(name=SECRET), stranger)
        assert (twin.group, twin.status().evaluated, twin.related()) == ("theirs", 0, {})
        assert Campaign.open(SECRET, worker).status().evaluated == 4
        for name in (f"ours:{SECRET}", f"@{institute.key}"):
            with pytest.raises(NotFoundError):
                twin.learn_from(name)
        with pytest.raises(NotFoundError, match="no group 'ours' that you are in"):
            twin.rename("ours:free")
        with pytest.raises(ConflictError, match=f"ours:{SECRET} or theirs:{SECRET}"):
            Campaign.open(SECRET, institute.owner)
        with institute.http("prometheus") as http:
            metrics = http.get("/metrics").text
        assert set(re.findall(r'campaign="(.*?)"', metrics)) == {f"theirs:{SECRET}"}
        assert "process_" not in metrics
        twin.delete()
        with pytest.raises(NotFoundError) as refusal:
            Campaign.open(f"{SECRET}h", stranger)
        assert "Did you mean" not in str(refusal.value)
        assert worker.campaigns(state="deleted") == []


@pytest.mark.slow
def test_an_edited_dump_reaches_no_other_campaign_and_none_of_the_servers_files(institute):
    with institute.client("stranger") as stranger:
        own = Campaign.create(spec(name="forged", **NO_MODEL), stranger)
        drive(own, lambda point: 99, generations=1)
        own.dump("own.dump")
        _, *lines, _ = Path("own.dump").read_bytes().splitlines(keepends=True)
        key = own.operation.campaign[1:].encode()
        forged = [line.replace(key, institute.key.encode()) for line in lines]
        Path("forged.dump").write_bytes(b"".join(backup._sealed(forged)))
        assert stranger.restore("forged.dump", "again").campaigns == ("theirs:again",)
        with pytest.raises(AccessError):
            stranger.restore("forged.dump", "with tokens", tokens=True)
        admin = b'users {"campaign":"_server","id":"mallory","is_admin":true}\n'
        for extra, error in (([admin], InputError), ([b"store\n", admin], AccessError)):
            Path("people.dump").write_bytes(b"".join(backup._sealed([*extra, *lines])))
            with pytest.raises(error):
                stranger.restore("people.dump")
    assert Campaign.open(f"ours:{SECRET}", institute.owner).best().values["y"] < 99
    with institute.http("stranger") as http:
        named = spec([category("s", "xy", descriptors="evohedra.token")], name="reads")
        assert "cannot name a file" in http.post("/v1/campaigns", json=named).text


@pytest.mark.slow
def test_roles_hold_within_the_routes_that_all_people_have(institute):
    with institute.client("worker") as worker, institute.client("looker") as looker:
        for refused in (
            lambda: worker.add_member("ours", "worker", "manage"),
            lambda: worker.issue_token("borrowed", user="manager"),
            lambda: worker.revoke_token("test", user="manager"),
            lambda: worker.issue_metrics_token("all"),
            lambda: worker.issue_metrics_token("own", "ours"),
            lambda: Campaign.create(spec(name="new"), looker),
            lambda: Campaign.open(SECRET, looker).copy("new"),
        ):
            with pytest.raises(AccessError):
                refused()
        assert {one.owner for one in worker.tokens()} == {"worker"}
        assert {one.id for one in worker.history()} == {
            "worker",
            "worker in ours",
            "token test of worker",
        }


@pytest.mark.slow
def test_a_token_or_a_role_that_has_ended_holds_at_once_also_in_a_browser(institute):
    owner, url = institute.owner, institute.server.url
    owner.add_member("ours", "visitor", "look")
    token = owner.issue_token("long", days=1, user="visitor")
    with Client(url, token=token) as visitor, httpx.Client(base_url=url) as browser:
        browser.post("/login", data={"token": token})
        assert browser.get(f"/campaigns/{SECRET}").status_code == 200
        visitor.issue_token("longer", days=100)
        assert len({one.expires for one in visitor.tokens()}) == 1
        brief = visitor.issue_token("brief", days=1e-6)
        time.sleep(0.1)
        with Client(url, token=brief) as late, pytest.raises(AccessError, match="expired"):
            late.campaigns()
        owner.remove_member("ours", "visitor")
        assert browser.get(f"/campaigns/{SECRET}").status_code == 404
        owner.remove_user("visitor")
        owner.add_user("visitor")
        assert browser.get("/").status_code == 401


@pytest.mark.slow
def test_guesses_are_held_up_and_other_tokens_go_on(tmp_path):
    with closing(Server(tmp_path)) as server, httpx.Client(base_url=server.url) as http:
        with Client(server.url, token=server.token) as owner:
            owner.add_user("ada")
            token = owner.issue_token("own", user="ada")

        def status(token):
            return http.get("/v1/groups", headers={"Authorization": f"Bearer {token}"}).status_code

        assert {status("the same") for _ in range(50)} == {401}
        guesses = [http.post("/login", data={"token": n}).status_code for n in range(40)]
        assert guesses.count(401) == rates.WRONG_TOKENS.amount - 1
        assert (guesses[-1], status(server.token), status(token)) == (429, 429, 200)


@pytest.mark.slow
def test_one_callers_costly_requests_are_limited_and_hold_up_nobody_else(institute):
    route = f"/v1/campaigns/ours:{SECRET}/history"
    with institute.http("guest") as guest, institute.http("manager") as manager:
        refusal = until(lambda: next((a for a in map(guest.get, [route] * 50) if a.is_error), None))
        assert (refusal.status_code, int(refusal.headers["retry-after"]) > 0) == (429, True)
        assert guest.get(f"/v1/campaigns/{SECRET}").is_success
        assert manager.get(route).is_success


@pytest.mark.slow
def test_nobody_keeps_a_way_in_through_a_token_that_they_made(institute):
    owner, url = institute.owner, institute.server.url
    owner.add_member("ours", "leaver", "manage")
    with Client(url, token=owner.issue_token("first", user="leaver")) as leaver:
        renewed = leaver.issue_token("second")
        reader = Campaign.open(SECRET, leaver).issue_token("kept", read_only=True)
    with Client(url, token=renewed) as person, Client(url, token=reader) as looking:
        assert len(person.campaigns()) == len(looking.campaigns()) > 0
        owner.revoke_token("first", user="leaver")
        with pytest.raises(AccessError, match="revoked"):
            person.campaigns()
        owner.add_member("ours", "leaver", "work")
        assert looking.campaigns() == []
    states = {one.label: one.state for one in Campaign.open(SECRET, owner).tokens()}
    assert (states["kept"], states["robot"]) == ("orphaned", "active")


@pytest.mark.slow
def test_nobody_locks_themselves_or_their_group_out(institute):
    with institute.client("admin") as admin, institute.client("stranger") as manager:
        for refused in (
            lambda: admin.remove_user("admin"),
            lambda: admin.add_user("admin", admin=False),
            lambda: admin.create_group("Ours"),
            lambda: manager.remove_member("theirs", "stranger"),
        ):
            with pytest.raises(ConflictError):
                refused()
