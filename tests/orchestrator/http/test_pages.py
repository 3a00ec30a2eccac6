"""A whole campaign in the pages, and who may see them, in headless Chromium."""

import re
import subprocess
from contextlib import closing

import httpx
import pytest
from playwright.sync_api import expect

from browsing import assert_usable, click, downloaded, enter, field, go_to, says, sign_in
from evohedra import Problem
from helpers import EVOHEDRA, EXAMPLES, NO_MODEL, category, environment, number, read_csv, spec
from remote import Server

MARKUP = "</script><img src=x onerror=alert(1)>"

pytestmark = pytest.mark.xdist_group("browser")


def test_a_chemist_goes_from_her_table_to_the_second_plate(page, location, tmp_path):
    with closing(Server(tmp_path, "--store", location)) as server:
        page.goto(server.url)
        assert_usable(page)
        sign_in(page, server)
        page.get_by_role("link", name="New campaign").click()
        table = field(page, "A table of earlier experiments (xlsx, CSV, ods)")
        table.set_input_files(EXAMPLES / "couplings.csv")
        field(page, "yield (%) is").select_option("make it high")
        expect(page.locator("#examples .chip").first).to_be_visible()
        assert_usable(page)
        click(page, "Create it and get the first plate")
        says(page, "60 matched, 60 measured")

        page.locator("#plate input[data-row]").first.focus()
        for value in range(51, 59):
            page.keyboard.type(f"{value},5\n")
        click(page, "Review what you typed")
        says(page, "Preview: 8 matched")
        assert_usable(page)
        click(page, "Store these results")
        says(page, "Stored: 8 matched")
        click(page, "Get the next plate")
        says(page, "The plate: 8 experiments")

        go_to(page, "Results")
        field(page, "Status").select_option("done (8)")
        says(page, "Showing 1 to 8 of 8")
        page.get_by_role("columnheader", name="yield (%)").first.click()
        first = page.locator("#results tbody tr").first
        expect(first).to_contain_text("51.5")
        assert_usable(page)
        first.get_by_role("button").click()
        field(page.get_by_role("dialog"), "yield (%)").fill("61.5")
        field(page, "Reason").fill("misread")
        click(page, "Store the correction")
        expect(page.get_by_role("dialog").locator("tbody tr")).to_contain_text(["51.5", "61.5"])
        assert_usable(page)
        page.keyboard.press("Escape")
        expect(first).to_contain_text("52.5")
        rows = read_csv(downloaded(page, "Export all as CSV"))
        assert [row["yield (%)"] for row in rows if row["note"] == "misread"] == ["61.5"]

        go_to(page, "What if")
        says(page, "It is near what has been measured")
        before = page.inner_text("#answer b >> nth=0")
        field(page, "ligand").select_option("PPh3")
        expect(page.locator("#answer b").first).not_to_have_text(before)
        assert float(page.inner_text("#answer b >> nth=0")) < float(before)
        enter(field(page, "temperature (C)"), "300")
        says(page, "It is far from all data")
        assert_usable(page)

        go_to(page, "Problem")
        enter(field(page.get_by_role("group", name="temperature"), "To"), "80")
        says(page, "can no longer be the best")
        assert_usable(page)
        click(page, "Save the change")
        says(page, "Saved as version 2")
        problem = Problem.from_file(downloaded(page, "Download as a problem file"))
        assert problem.columns["temperature (C)"].bounds == (40, 80)

        go_to(page, "Overview")
        click(page, "Pause")
        says(page, "It is paused.")
        says(page, "Is another batch worth it?")
        expect(page.locator(".chart:not(:has(.main-svg))")).to_have_count(0)
        assert_usable(page)
        page.get_by_role("link", name="Evohedra").click()
        expect(page.locator("tbody tr")).to_contain_text("paused")
        assert_usable(page)
        click(page, "Sign out")
        page.wait_for_url("**/login")
        page.goto(f"{server.url}/campaigns/couplings")
        expect(field(page, "Token")).to_be_visible()


def test_one_command_opens_the_pages_signed_in_and_its_link_works_once(new_page):
    command = [*EVOHEDRA, "open", "--port", "0", "--no-browser"]
    settings = environment()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=settings) as process:
        try:
            link = next(line for line in process.stdout if "http" in line).split()[-1]
            for text in ("There are none yet", "That link has been used"):
                page = new_page()
                page.goto(link)
                says(page, text)
        finally:
            process.terminate()


def test_the_overview_offers_a_related_campaign(page, laptop_server, api):
    problem = spec([number(f"only in {api.name}")])
    api.create(problem)
    rows = f"only in {api.name},y\n0.1,1\n0.5,3\n0.9,2"
    api.post(f"{api.path}/import", content=rows).raise_for_status()
    api.post("/v1/campaigns", json=problem | {"name": f"{api.name}-next"}).raise_for_status()
    sign_in(page, laptop_server, f"/campaigns/{api.name}-next")
    says(page, f"The campaign {api.name} is related, and has 3 results.")
    assert_usable(page)
    click(page, "Learn from it")
    says(page, f"It also learns from {api.name} (3 results).")
    expect(page.get_by_role("button", name="Learn from it")).to_have_count(0)


def test_a_form_from_nothing_names_a_conflict_beside_its_field(page, laptop_server, api):
    sign_in(page, laptop_server, "/new")
    click(page, "Start from nothing")
    enter(field(page, "Name of the campaign"), api.name)
    temperature = page.get_by_role("group", name="temperature")
    enter(field(temperature, "To"), "10")
    expect(temperature.get_by_role("alert")).to_be_visible()
    click(page, "Create it and get the first plate")
    says(page, "Nothing was stored, since the form had mistakes.")
    enter(field(temperature, "To"), "100")

    click(page, "Add a mixture")
    for text in ("metals", "", "Pt\nPd\nNi"):
        page.keyboard.type(text)
        page.keyboard.press("Tab")
    click(page, "Add a rule")
    rule = page.get_by_role("group", name="rule 1")
    enter(field(rule, "Formula"), "Pt + Pd")
    enter(field(rule, "At least"), "101")
    expect(rule.get_by_role("alert")).to_contain_text("No recipe obeys this")
    enter(field(rule, "At least"), "90")
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(page.locator("#examples .chip").first).to_be_visible()
    click(page, "Create it and get the first plate")
    says(page, "The plate: 8 experiments")
    jobs = api.get(f"{api.path}/jobs").json()
    assert {job["point"]["Pt"] + job["point"]["Pd"] >= 90 for job in jobs} == {True}


def test_two_people_change_one_problem_and_both_changes_stand(new_page, laptop_server, api):
    api.create()
    pages = [sign_in(new_page(), laptop_server, f"/campaigns/{api.name}/problem") for _ in "ab"]
    for page, name in zip(pages, "ab", strict=True):
        enter(field(page.get_by_role("group", name=name, exact=True), "To"), "2")
    click(pages[0], "Save the change")
    says(pages[1], "Someone else has saved version 2")
    click(pages[1], "Save the change")
    says(pages[1], "Saved as version 3")
    problem = api.get(f"{api.path}/problem").json()
    assert [variable["bounds"] for variable in problem["variables"]] == [[0, 2], [0, 2]]
    assert api.put(f"{api.path}/problem", params={"version": 2}, json=problem).status_code == 409


def test_what_needs_a_person_is_settled_beside_it(page, laptop_server, api):
    api.create(batch=12, budget=12)
    sign_in(page, laptop_server, f"/campaigns/{api.name}")
    expect(page.locator("#needs")).to_contain_text("Nothing.")
    slip, *others = api.lease()
    api.report(others)
    api.report([slip], lambda point: 730)
    expect(page.locator("#needs")).to_contain_text(f"{slip['id']} is suspect")
    click(page.locator("#needs"), "Confirm")
    expect(page.locator(".tile").first).to_contain_text("730")

    api.report(others[:1], lambda point: 0.5, expect=409)
    expect(page.locator("#needs")).to_contain_text("Contradicted")
    assert "evohedra revisions" not in page.inner_text("#needs")
    click(page, "Compare and correct")
    expect(page.get_by_role("dialog")).to_contain_text("contradicts it")
    click(page, "Exclude")
    page.keyboard.press("Escape")
    expect(page.locator("#needs")).to_contain_text("Nothing.")

    field(page, "More budget").fill("5")
    page.keyboard.press("Enter")
    says(page, "of a budget of 17 left")


def test_users_text_stays_text_in_every_page(page, laptop_server, api):
    variables = [category(f"v{MARKUP}", [MARKUP, "plain"]), number("a")]
    api.create(spec(variables, batch=6, **NO_MODEL))
    job = api.call("ask")[0]
    api.call("results", results=[{"id": job["id"], "values": {"y": 1}, "meta": {MARKUP: MARKUP}}])
    sign_in(page, laptop_server)
    for tab in ("", "/plate", "/results", "/what-if"):
        page.goto(f"{laptop_server.url}/campaigns/{api.name}{tab}")
        says(page, f"v{MARKUP}")
        assert page.locator("img").count() == 0


def test_a_reader_sees_every_page_and_no_control_that_writes(page, laptop_server, api):
    api.create()
    api.report(api.call("ask")[:2])
    token = api.call("tokens", 201, label="visitor", read_only=True)["token"]
    sign_in(page, laptop_server, f"/campaigns/{api.name}", token)
    writing = re.compile("Pause|Review|Store|Add|Save|Remove|Reject")
    for tab, text in {
        "Overview": "What is best so far?",
        "Plate": "The plate: 2 experiments",
        "Results": "Showing 1 to 4",
        "What if": "Chance of failure",
        "Problem": "Version 1",
    }.items():
        go_to(page, tab)
        says(page, text)
        assert page.get_by_role("button", name=writing).count() == 0


def test_the_pages_say_that_a_limit_of_the_best_is_outstanding(page, laptop_server, api):
    objectives = [{"name": "y", "goal": "maximize"}, {"name": "stability", "min": 95}]
    api.create(spec(objectives=objectives, **NO_MODEL))
    api.report(api.call("ask")[:2])
    assert api.get(f"{api.path}/best").json()["measured"]["outstanding"] == ["stability"]
    sign_in(page, laptop_server)
    expect(page.get_by_role("row", name=api.name)).to_contain_text("stability outstanding")
    page.get_by_role("link", name=api.name).click()
    says(page, "best y; stability outstanding")
    expect(page.locator("#best")).to_contain_text("outstanding")


def test_the_pages_count_jobs_by_fidelity(page, laptop_server, api):
    api.create(
        spec() | {"fidelities": [{"name": "coarse", "cost": 0.1}, {"name": "fine", "cost": 1}]}
    )
    api.report(api.call("ask")[:3])
    sign_in(page, laptop_server)
    row = page.get_by_role("row", name=api.name)
    expect(row.get_by_role("cell")).to_contain_text(["3 coarse, 0 fine", "1 coarse, 0 fine"])
    page.get_by_role("link", name=api.name).click()
    expect(page.locator(".tile")).to_contain_text(
        ["coarse3 evaluated, 1 pending", "fine0 evaluated"]
    )
    assert_usable(page)


def test_another_site_cannot_write_with_the_cookie(page, laptop_server, api):
    api.create()
    sign_in(page, laptop_server, "/campaigns/nonesuch")
    says(page, "There is no campaign 'nonesuch'")
    (cookie,) = page.context.cookies()
    assert cookie["httpOnly"]
    assert laptop_server.token not in cookie["value"]
    headers = {"Cookie": f"{cookie['name']}={cookie['value']}"}
    with httpx.Client(base_url=laptop_server.url, headers=headers) as forger:
        assert forger.get(api.path).status_code == 200
        assert forger.post(f"{api.path}/cancel").status_code == 401
        assert forger.get(f"{api.path}/plate").status_code == 401
        page.goto(laptop_server.url)
        click(page, "Sign out")
        page.wait_for_url("**/login")
        assert forger.get(api.path).status_code == 401


def test_the_apis_own_page_needs_no_other_host(page, laptop_server):
    page.goto(f"{laptop_server.url}/docs")
    expect(page.get_by_text("/v1/campaigns/{name}/leases/renew")).to_be_visible()
