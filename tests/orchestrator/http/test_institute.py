"""The pages of a server behind nginx under a path, with people who sign in through Glewlwyd."""

from contextlib import ExitStack, closing
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from browsing import assert_usable, click, downloaded, field, go_to, says
from evohedra import Campaign, Client
from farm import free_ports
from helpers import NO_MODEL, cli, drive, read_csv, spec, until
from institute import Provider, Proxy, Receiver
from programs import which
from remote import Server

pytestmark = [
    pytest.mark.slow,
    pytest.mark.xdist_group("institute"),
    pytest.mark.skipif(
        not (which("nginx") and which("glewlwyd")),
        reason="nginx or Glewlwyd is not installed. `make test` installs them on Debian, as root.",
    ),
]


@pytest.fixture(scope="module")
def institute(tmp_path_factory):
    folder, (port,) = tmp_path_factory.mktemp("institute"), free_ports(1)
    url = f"http://127.0.0.1:{port}/evohedra"
    with ExitStack() as started, pytest.MonkeyPatch.context() as patch:
        provider = started.enter_context(closing(Provider(folder, f"{url}/login/callback")))
        patch.setenv("EVOHEDRA_OIDC_SECRET", provider.secret)
        options = ["--oidc-issuer", provider.issuer, "--oidc-client-id", provider.client_id]
        server = started.enter_context(closing(Server(folder, "--public-url", url, *options)))
        started.enter_context(closing(Proxy(folder, port, server.port, keeps_path=False)))
        owner = started.enter_context(Client(url, token=server.token))
        yield SimpleNamespace(url=url, provider=provider, server=server, owner=owner)


def signed_in(institute, page, account, address=None, path="/"):
    institute.provider.add(account, address or f"{account}@example.org")
    page.goto(institute.url + path)
    page.get_by_role("link", name="Sign in through your institute").click()
    institute.provider.sign_in(page, account)
    return page


def section(page, title):
    return page.get_by_role("region", name=title)


def fill(within, button, **texts):
    form = within.get_by_role("form", name=button)
    for name, text in texts.items():
        form.locator(f"[name={name}]").fill(text)
    click(form, button)


def test_people_come_in_by_their_account_and_not_by_a_borrowed_address(institute, new_page):
    institute.owner.add_user("ada@example.org")
    says(signed_in(institute, new_page(), "eve"), "does not know your account, eve@example.org")
    ada = signed_in(institute, new_page(), "ada", "Ada@Example.org", "/people")
    says(ada, "Personal tokens")
    says(signed_in(institute, new_page(), "later", "ada@example.org"), "does not know your account")
    click(ada, "Sign out")
    ada.wait_for_url(f"{institute.url}/login")
    assert_usable(ada)


def test_an_answer_that_this_browser_did_not_ask_for_signs_nobody_in(institute):
    with httpx.Client() as browser:
        forged = browser.get(f"{institute.url}/login/callback?code=stolen&state=guessed")
        assert "did not work" in forged.text
        form = {"token": institute.server.token}
        other_site = {"sec-fetch-site": "cross-site"}
        browser.post(f"{institute.url}/login", data=form, headers=other_site)
        assert browser.get(f"{institute.url}/v1/groups").status_code == 401
        onward = browser.post(f"{institute.url}/login?next=//evil.test", data=form)
        assert (onward.headers["location"], "Path=/evohedra;" in onward.headers["set-cookie"]) == (
            "/evohedra/",
            True,
        )
        assert browser.post(f"{institute.url}/v1/groups", json={"group": "g"}).status_code == 401


def test_a_proxy_may_also_keep_its_path(institute, tmp_path):
    (port,) = free_ports(1)
    Path("token").write_text(institute.server.token)
    with closing(Proxy(tmp_path, port, institute.server.port, keeps_path=True)):
        url = f"http://127.0.0.1:{port}/evohedra"
        assert "administrator" in cli("user", "list", "--store", url, "--token-file", "token")
        assert httpx.get(f"{url}/static/api.js").is_success
        assert "/evohedra/openapi.json" in httpx.get(f"{url}/docs").text


def test_an_administrator_a_manager_and_a_guest_do_all_in_the_pages(institute, new_page):
    institute.owner.add_user("root@example.org", admin=True)
    root = signed_in(institute, new_page(), "root", path="/people")
    fill(root, "Create it", group="polymers")
    polymers = section(root, "The group polymers")
    field(polymers, "Role").select_option("manage")
    fill(polymers, "Add or change", user="bo@example.org")
    says(root, "bo@example.org has the role manage")
    with closing(Receiver()) as receiver:
        fill(root, "Allow it", url=receiver.url)
        says(root, "It is allowed")
        assert_usable(root)

        bo = signed_in(institute, new_page(), "bo", path="/people")
        fill(section(bo, "Personal tokens"), "Make a token", label="laptop")
        says(bo, "Copy the token now")
        token = section(bo, "Personal tokens").get_by_role("status").inner_text().split()[-1]
        bo.goto(f"{institute.url}/new")
        click(bo, "Start from nothing")
        click(bo, "Create it and get the first plate")
        says(bo, "The plate: 8 experiments")
        go_to(bo, "Settings")
        fill(bo, "Rename it", to="resin", note="a better name")
        bo.wait_for_url("**/polymers:resin/settings")
        fill(bo, "Notify it", address=f"{receiver.url}/plates")
        says(bo, "whsec_")
        fill(bo, "Share it", user="guest@example.org")
        says(bo, "can now look")
        assert_usable(bo)
        with Campaign.open("resin", institute.url, token=token) as campaign:
            drive(campaign, lambda point: point["temperature"], generations=1)
        link = until(receiver.events)[0]["data"]["url"]

    guest = signed_in(institute, new_page(), "guest", path=link.removeprefix(institute.url))
    says(guest, "What is best so far?")
    go_to(guest, "History")
    field(guest, "Action").fill("rename")
    expect(guest.locator("tbody tr")).to_have_count(1)
    says(guest, "a better name")
    assert read_csv(downloaded(guest, "Export as CSV"))[0]["who"] == "bo@example.org"
    assert_usable(guest)
    go_to(guest, "Settings")
    says(guest, "It belongs to polymers")
    expect(guest.locator("main").get_by_role("button")).to_have_count(0)

    field(bo, "With its results").check()
    fill(bo, "Copy it", to="resin 2")
    says(bo, "and 8 imported")
    go_to(bo, "Settings")
    click(bo, "Archive it")
    says(bo, "This campaign is archived")
    fill(bo, "Delete it", name="resin")
    says(bo, "type its name: resin 2")
    fill(bo, "Delete it", name="resin 2")
    says(bo, "Deleted resin 2")
    field(bo, "State").select_option(label="deleted")
    click(bo, "Bring it back")
    says(bo, "polymers:resin 2 is back")


def test_the_list_is_searched_and_turned(institute, page):
    owner = institute.owner
    owner.create_group("many")
    owner.add_member("many", "cy@example.org", "look")
    for number in range(27):
        Campaign.create(spec(name=f"series {number:02}", **NO_MODEL), owner, group="many")
    signed_in(institute, page, "cy")
    says(page, "1 to 25 of 27")
    click(page, "Next")
    expect(page.locator("tbody tr")).to_have_count(2)
    field(page, "Search").fill("SERIES 1")
    expect(page.locator("tbody tr")).to_have_count(12)
    assert_usable(page)
