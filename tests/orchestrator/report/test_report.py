"""The report, in headless Chromium."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from evohedra import Outcome
from helpers import category, drive, mixture, number, spec, start

MARKUP = "</script><img src=x onerror=alert(1)>"
BOLD = "<b>Pd(OAc)2</b>"
QUESTIONS = [
    "What is best so far?", "Is it still improving?", "Can the model be trusted?",
    "What matters?", "Where has it searched?", "What needs a person?",
]  # fmt: skip

pytestmark = pytest.mark.xdist_group("browser")


def show(page, campaign):
    campaign.report("report.html")
    page.goto(Path("report.html").resolve().as_uri())
    assert page.locator("section:not(#around) h2").all_inner_texts() == QUESTIONS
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
    expect(page.locator(".chart:has(.main-svg)")).to_have_count(10)
    assert {BOLD, "$x$", f"<i>s</i>: {MARKUP}"} <= set(
        page.locator("#searched .ytick text").all_text_contents()
    )


def test_noise_and_sameness_are_not_taken_for_findings(page):
    import random

    with start(spec(batch=20)) as campaign:
        drive(campaign, lambda point: random.Random(point["a"]).random(), 3)
        text = show(page, campaign)
    assert "No. Nothing can be predicted" in text["trust"]
    assert "Nothing stands out" in text["matters"]
    with start(spec(batch=24)) as campaign:
        drive(campaign, lambda point: 0, 2)
        text = show(page, campaign)
    assert "nothing to tell by" in text["trust"]
    assert page.locator("#matters table").count() == 0


def test_a_swipe_on_a_chart_scrolls_the_page(browser):
    with start() as campaign:
        drive(campaign, generations=2)
        campaign.report("report.html", analyse=False)
    with browser.new_context(has_touch=True, is_mobile=True) as context:
        phone = context.new_page()
        phone.goto(Path("report.html").resolve().as_uri())
        phone.locator(".chart .main-svg").first.wait_for()
        assert phone.evaluate("document.querySelector('.chart').layout.dragmode") is False
