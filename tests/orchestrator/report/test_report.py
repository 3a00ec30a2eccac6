"""The report and the live pages, in headless Chromium."""

from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from evohedra import Outcome
from helpers import category, drive, mixture, number, read_csv, spec, start, until, write_csv
from programs import chromium

MARKUP = "</script><img src=x onerror=alert(1)>"
BOLD = "<b>Pd(OAc)2</b>"
QUESTIONS = [
    "What is best so far?", "Is it still improving?", "Can the model be trusted?",
    "What matters?", "Where has it searched?", "What needs a person?",
]  # fmt: skip

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium())


@pytest.fixture
def page(browser):
    """Fails the test if a script goes wrong, or anything is fetched from elsewhere."""
    expect.set_options(timeout=60_000)
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on(
            "console",
            lambda message: faults.extend([message.text] * ("Content Security" in message.text)),
        )
        page.on(
            "request",
            lambda request: faults.extend(
                [request.url] * (not request.url.startswith(("file:", "blob:", "http://127.0.0.1")))
            ),
        )
        yield page
        assert faults == []


def show(page, campaign):
    campaign.report("report.html")
    page.goto(Path("report.html").resolve().as_uri())
    assert page.locator("h2").all_inner_texts() == QUESTIONS
    return {
        name: page.inner_text(f"#{name}")
        for name in ("best", "progress", "trust", "matters", "searched", "needs")
    }


def test_an_empty_campaign_gets_a_sensible_page(page):
    with start() as campaign:
        text = show(page, campaign)
    assert [name for name in text if "Too early" not in text[name]] == ["needs"]


def test_a_full_report_tells_the_truth_and_labels_stay_text(page):
    variables = [
        mixture([BOLD, "$x$", "a & b"], active=[1, 2]),
        category("<i>s</i>", [MARKUP, "plain"]),
        number("t"),
    ]
    objectives = [{"name": "<u>y</u>", "goal": "minimize"}, {"name": "cost", "goal": "minimize"}]
    with start(spec(variables, objectives=objectives, batch=16)) as campaign:
        drive(
            campaign,
            lambda p: {
                "<u>y</u>": -10 * p[BOLD] - 3 * (p["<i>s</i>"] == MARKUP),
                "cost": p[BOLD] + p["t"],
            },
            3,
        )
        campaign.tell([Outcome(id=campaign.ask()[0].id, error=MARKUP)])
        text, best = show(page, campaign), campaign.best()
    assert best.id in text["best"]
    assert "Pareto front" in text["best"]
    assert "Yes. It foresees" in text["trust"]
    assert f"{BOLD}: 0.1 more, traded for the rest" in text["matters"]
    assert (
        page.locator("tr", has_text=f"{BOLD}: present against absent")
        .first.locator(".number")
        .first.inner_text()
        .startswith("-")
    )
    assert "IF " in text["matters"]
    assert MARKUP in text["needs"]
    assert page.locator("img, u").count() == 0
    assert page.locator(".chart .main-svg").count() >= page.locator(".chart").count() == 8
    assert {BOLD, "$x$", f"<i>s</i>: {MARKUP}"} <= set(
        page.locator("#searched .ytick text").all_text_contents()
    )


def test_noise_and_sameness_are_not_taken_for_findings(page):
    import random

    with start(spec(batch=20)) as campaign:
        drive(campaign, lambda point: random.Random(point["a"]).random(), 3)
        text = show(page, campaign)
    assert "No. It does not foresee" in text["trust"]
    assert "Nothing stands out" in text["matters"]
    with start(spec(batch=24)) as campaign:
        drive(campaign, lambda point: 0, 2)
        text = show(page, campaign)
    assert "nothing to tell by" in text["trust"]
    assert page.locator("#matters table").count() == 0


def test_a_chemist_signs_in_downloads_a_plate_and_uploads_its_results(page, api, laptop_server):
    api.create(batch=24)
    page.goto(f"{laptop_server.url}/campaigns/{api.name}")
    for token in ("wrong", laptop_server.token):
        assert api.name not in page.content()
        page.get_by_label("Token").fill(token)
        page.get_by_role("button").click()
    page.get_by_role("link", name=api.name).click()
    page.wait_for_url(f"**/{api.name}")

    page.get_by_label("Format").select_option("csv")
    page.get_by_label("Fix").fill("b=0.5")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    rows = read_csv(download.value.path())
    assert {row["b"] for row in rows} == {"0.5"}
    write_csv("bad.csv", [rows[0] | {"y": MARKUP}])
    write_csv("good.csv", [row | {"y": row["a"]} for row in rows], delimiter=";")
    page.get_by_label("Results", exact=True).set_input_files("bad.csv")
    expect(page.locator("#preview")).to_contain_text(f"cell D2 (y): '{MARKUP}' is not a number")
    page.get_by_label("Results", exact=True).set_input_files("good.csv")
    expect(page.locator("#preview")).to_contain_text("Preview: 24 matched, 24 measured")
    assert api.status()["evaluated"] == 0
    page.get_by_role("button", name="Store").click()
    expect(page.locator("#preview")).to_contain_text("Stored: 24 matched")

    page.reload()
    assert "being computed" in page.inner_text("#matters")
    until(lambda: "Screening keeps a." in api.get(f"/campaigns/{api.name}").text)

    (cookie,) = page.context.cookies()
    assert (cookie["httpOnly"], cookie["value"] != laptop_server.token) == (True, True)
    forged = httpx.post(
        f"{laptop_server.url}{api.path}/cancel",
        headers={"Cookie": f"{cookie['name']}={cookie['value']}"},
    )
    assert forged.status_code == 401


def test_the_apis_own_page_needs_no_other_host(page, laptop_server):
    page.goto(f"{laptop_server.url}/docs")
    expect(page.get_by_text("/v1/campaigns/{name}/leases/renew")).to_be_visible()
