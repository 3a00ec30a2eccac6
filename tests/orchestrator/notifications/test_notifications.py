"""Notifications, against receivers on loopback."""

import json
from contextlib import closing
from urllib.parse import unquote

import httpx
import pytest
from apprise import Apprise
from hypothesis import given
from hypothesis import strategies as st
from standardwebhooks import Webhook

from evohedra import AccessError, Campaign, Client, EvohedraError, InputError
from evohedra.notifications.addresses import destination
from helpers import NO_MODEL, cli, drive, spec, start, until
from institute import MailServer, Receiver
from remote import Api, Server


@pytest.fixture
def receiver():
    with closing(Receiver()) as started:
        yield started


@pytest.fixture
def lab(api, laptop_server):
    """An administrator's client, and a member's campaign."""
    with Client(laptop_server.url, token=laptop_server.token) as owner:
        owner.create_group(api.name)
        owner.add_member(api.name, api.name)
        token = owner.issue_token("test", user=api.name)
        problem = spec(name=api.name, budget=8, **NO_MODEL)
        with Campaign.create(problem, laptop_server.url, token=token) as campaign:
            until(lambda: campaign.status().generation)
            yield owner, campaign


def types(receiver):
    return [event["type"].removeprefix("campaign.") for event in receiver.events()]


def test_a_webhook_gets_each_event_once_in_order_and_signed(lab, api, receiver, laptop_server):
    owner, campaign = lab
    owner.allow(f"{receiver.url}/hooks/")
    secret = campaign.notify(f"{receiver.url}/hooks/plates?key=1").secret
    until(lambda: types(receiver) == ["plate"])  # Nobody has seen the first one yet.
    late = api.lease(1, seconds=0.1)
    until(lambda: types(receiver) == ["plate", "needs"])
    api.report(late + api.lease())
    until(lambda: len(types(receiver)) == 3)
    api.report(jobs := api.lease())
    until(lambda: len(types(receiver)) == 4)
    _, needs, plate, finished = [
        Webhook(secret).verify(body, h) for _, h, body, _ in receiver.requests
    ]
    assert needs["data"]["jobs"] == [late[0]["id"]]
    assert plate["data"]["jobs"] == [job["id"] for job in jobs]
    assert finished["data"]["text"].startswith(f"{api.name} is finished")
    assert {path for path, *_ in receiver.requests} == {"/hooks/plates?key=1"}
    assert len({headers["webhook-id"] for _, headers, *_ in receiver.requests}) == 4
    shown = [campaign.subscriptions(), campaign.history(), laptop_server.log.read_text()]
    assert secret not in str(shown)
    assert "key=1" not in str(shown)


def test_a_receiver_that_hangs_holds_up_no_generation(lab, api, receiver):
    owner, campaign = lab
    owner.allow(receiver.url)
    campaign.extend(8)
    campaign.notify(receiver.url, "plate")
    receiver.gate.clear()
    api.report(api.lease())
    until(lambda: receiver.requests)
    drive(campaign)
    assert campaign.status().evaluated == 16
    receiver.gate.set()
    until(lambda: len({headers["webhook-id"] for _, headers, *_ in receiver.requests}) == 4)


@pytest.mark.slow
def test_what_has_not_arrived_is_sent_under_its_id_after_a_restart(tmp_path, receiver):
    with closing(Server(tmp_path)) as server, Api(server.url, server.token) as api:
        api.create(budget=4)
        jobs = api.lease()
        api.call("subscriptions", 201, url=receiver.url, on=["finished"])
        receiver.status = 500
        api.report(jobs)
        until(lambda: api.get(f"{api.path}/subscriptions").json()[0]["error"])
        server.close()
        receiver.status = 200
        server.start()
        until(receiver.events, 120)
        until(lambda: not api.get(f"{api.path}/subscriptions").json()[0]["waiting"])
    assert len(receiver.requests) > 1
    assert len({headers["webhook-id"] for _, headers, *_ in receiver.requests}) == 1


@pytest.mark.slow
def test_an_event_outlasts_a_kill_before_anything_noticed_it(tmp_path, receiver, monkeypatch):
    with start(spec(budget=8, **NO_MODEL), "evohedra.db") as campaign:
        campaign.notify(receiver.url)
        monkeypatch.setattr("evohedra.api.local.Local.changed", lambda self, key: None)
        drive(campaign)
    assert receiver.requests == []
    with closing(Server(tmp_path)):
        until(lambda: types(receiver) == ["plate", "plate", "finished"])


@pytest.mark.slow
def test_without_a_server_a_run_tells_of_its_own_end(receiver):
    start(spec(budget=4, **NO_MODEL), "evohedra.db").close()
    assert "whsec_" in cli("notify", "test", receiver.url, "--on", "Finished")
    cli("run", "test", "--command", "echo 1")
    assert types(receiver) == ["finished"]
    cli("archive", "test")
    cli("archive", "test", "--undo")
    assert types(receiver) == ["finished"]
    assert "Did you mean 'plate'" in cli("notify", "test", receiver.url, "--on", "plates", code=1)


def test_people_get_mail_and_chat(lab, api, receiver):
    owner, campaign = lab
    with closing(MailServer()) as mail_server:
        owner.allow(mail_server.url)
        owner.allow(f"mmost://{receiver.host}/hooks")
        campaign.notify("mailto:ada@example.org", "finished")
        campaign.notify(f"mmost://{receiver.host}/hooks/thetoken", "finished")
        drive(campaign)
        ((to, subject, text),) = until(lambda: mail_server.mails)
        owner.disallow(mail_server.url)
    assert (to, subject) == (["ada@example.org"], f"Evohedra: {api.name}")
    assert "is finished" in text
    assert "is finished" in json.dumps(until(receiver.events))
    assert "thetoken" not in str(campaign.subscriptions()) + str(campaign.history())


def test_a_member_reaches_only_what_is_allowed_and_only_while_it_is(lab, api, receiver):
    owner, campaign = lab
    with closing(Receiver()) as forbidden:
        owner.allow(f"{receiver.url}/hooks")
        for url in (
            forbidden.url,
            f"{receiver.url}/admin",
            f"{receiver.url}/hooks2",
            f"{receiver.url}/hooks/../admin",
            f"{receiver.url}/hooks/%2e%2e/admin",
            f"{receiver.url}@{forbidden.host}/hooks",
            f"json://{receiver.host}/hooks",
        ):
            with pytest.raises(AccessError, match="has allowed"):
                campaign.notify(url)
        with pytest.raises(InputError):
            campaign.notify(f"{receiver.url}/hooks {forbidden.url}")
        receiver.status, receiver.headers = 307, {"location": forbidden.url}
        campaign.notify(f"{receiver.url}/hooks/a", "finished")
        drive(campaign)

        def why():
            return Campaign.open(api.name, owner).subscriptions()[0].error or ""

        until(lambda: "307" in why())
        owner.disallow(f"{receiver.url}/hooks")
        until(lambda: "may not call" in why())
        owner.remove_member(api.name, api.name)
        until(lambda: "no longer see" in why())
        Campaign.open(api.name, owner).stop_notifying(f"{receiver.url}/hooks/a")
        assert forbidden.requests == []


PIECES = [*"/.\\@?&=,;:#", "..", "%2e", "%2f", "%252e", "hooks", "smtp", "evil.test"]


@given(st.sampled_from(["https", "json"]), st.lists(st.sampled_from(PIECES), max_size=8))
def test_no_library_finds_another_host_or_path_in_an_address_that_passes(scheme, pieces):
    """Nothing is called: the address is only taken apart as the libraries do."""
    allowed = f"{scheme}://good.test/hooks"
    try:
        url = destination(allowed + "".join(pieces), [allowed], is_admins=False)
    except EvohedraError:
        return
    if scheme == "https":
        host, path = httpx.URL(url).host, httpx.URL(url).path
    else:
        service = Apprise.instantiate(url)
        host, path = service.host, unquote(service.fullpath)
    assert (host, path.split("/")[1], ".." in path.split("/")) == ("good.test", "hooks", False)
