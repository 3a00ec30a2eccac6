"""A report that can be handed in, and pages that say what happened."""

import math
import random
from pathlib import Path

import pytest
from playwright.sync_api import expect

from browsing import PHONE, assert_usable, click, downloaded, enter, field, says, sign_in
from helpers import NO_MODEL, linear, mixture, number, spec

pytestmark = pytest.mark.xdist_group("browser")

A4_WITHIN_MARGINS = {"width": 688, "height": 1017}
STICKING_OUT = """() => [...document.querySelectorAll("table, .main-svg .plot, .main-svg text")]
    .filter(one => one.getBoundingClientRect().right > innerWidth + 1).length"""


def as_printed(page, paper):
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    # On paper the window does not change, so no chart is drawn anew.
    page.evaluate("window.Plotly && (Plotly.Plots.resize = () => {})")
    page.set_viewport_size(paper)


def test_three_goals_have_any_axes_their_whole_front_and_a_recipe_on_a_click(
    page, laptop_server, api
):
    goals = [{"name": name, "goal": "maximize"} for name in ("gloss", "shine", "hardness")]
    api.create(spec(objectives=goals, **NO_MODEL))
    rng = random.Random(0)
    angles = [math.pi / 2 * number / 32 for number in range(33)]
    rows = [
        f"S-{n + 101},{rng.random():.3f},{rng.random():.3f},"
        f"{math.sin(one):.4f},{one:.4f},{math.cos(one):.4f}"
        for n, one in enumerate(angles)
    ]
    table = "\n".join(["sample,a,b,gloss,shine,hardness", *rows])
    api.post(f"{api.path}/import", content=table).raise_for_status()
    sign_in(page, laptop_server, f"/campaigns/{api.name}")
    report = Path(downloaded(page, "Download the report")).resolve()
    page.goto(report.as_uri())
    says(page, "all 33 on the Pareto front")
    expect(page.locator("#best table").first.locator("td.id")).to_have_count(33)
    assert "_imported" not in page.inner_text("main")

    chart = page.locator(".trade-offs")
    expect(chart.locator(".ytitle")).to_have_text("hardness")
    field(chart, "Across").select_option("shine")
    expect(chart.locator(".xtitle")).to_have_text("shine")
    chart.locator(".trace").last.locator(".point").first.click(force=True)
    expect(chart.locator(".picked")).to_contain_text("S-133: gloss = 1")
    expect(chart.locator(".picked")).to_contain_text(
        f"Recipe: a = {float(rows[-1].split(',')[1]):g}"
    )
    assert_usable(page)
    expect(page.locator(".chart:not(:has(.main-svg))")).to_have_count(0)
    as_printed(page, A4_WITHIN_MARGINS)
    assert page.evaluate(STICKING_OUT) == 0


def test_a_wide_plate_prints_whole_with_its_fields_open(page, laptop_server, api):
    api.create(spec([number(f"a long name {one}", 0, 1000) for one in range(24)], **NO_MODEL))
    value = api.call("ask")[0]["point"]["a long name 23"]
    sign_in(page, laptop_server, f"/campaigns/{api.name}/plate")
    field(page, "Edit the amounts").check()
    as_printed(page, {"width": 950, "height": 688})
    assert page.evaluate(STICKING_OUT) == 0
    assert f"{value:.12g}" in page.inner_text("#plate")


def test_what_if_names_every_broken_rule_with_its_values_also_on_a_phone(page, laptop_server, api):
    variables = [number("a"), mixture("uvw", active=[1, 2])]
    api.create(spec(variables, [linear("uv", max=0.9)], batch=6, budget=6))
    api.report(api.call("ask"))
    page.set_viewport_size(PHONE)
    sign_in(page, laptop_server, f"/campaigns/{api.name}/what-if")
    for name, text in {"a": "1,5", "u": "0.5", "v": "0.5", "w": "0.25"}.items():
        enter(field(page, name), text)
    for sentence in (
        "a is 1.5, but must be from 0 to 1.",
        "The recipe has 3 of mix, and may have 1 to 2.",
        "The amounts of mix sum to 1.25, but must sum to 1.",
        "It breaks the rule “u + v is at most 0.9”. Here u is 0.5, v is 0.5.",
    ):
        says(page, sentence)
    page.reload()
    expect(field(page, "a")).to_have_value("1,5")
    expect(page.get_by_text("It breaks 4 rules.")).to_be_in_viewport()
    click(page, "Back to the best")
    enter(field(page, "a"), "0.123")
    click(page, "Add it to the plate")
    says(page, "more than the budget of 6")


def test_results_go_by_their_names_and_a_filter_shows_what_it_is(page, laptop_server, api):
    api.create()
    table = "sample,a,b,y\nKS-1,0.1,0.2,3.75\nKS-2,0.3,0.4,4"
    second = api.post(f"{api.path}/import", content=table).json()["measured"][1]
    api.call("exclude", ids=[second])
    page.set_viewport_size(PHONE)
    sign_in(page, laptop_server, f"/campaigns/{api.name}/results")
    field(page, "Search").fill("3,75")
    expect(page.locator("#results tbody tr")).to_have_text(["KS-1imported3.750.10.2KS-10"])
    page.get_by_role("button", name="KS-1").scroll_into_view_if_needed()
    expect(page.get_by_role("cell", name="imported")).to_be_in_viewport(ratio=1)
    field(page, "Search").fill("")
    field(page, "Status").select_option("excluded (1)")
    click(page, "KS-2")
    click(page, "Let it count again")
    page.keyboard.press("Escape")
    expect(field(page, "Status")).to_have_value("excluded (0)")


def test_a_link_that_is_opened_signed_out_leads_there(page, laptop_server, api):
    api.create()
    page.goto(link := f"{laptop_server.url}/campaigns/{api.name}/results")
    field(page, "Token").fill(laptop_server.token)
    page.keyboard.press("Enter")
    page.wait_for_url(link)
