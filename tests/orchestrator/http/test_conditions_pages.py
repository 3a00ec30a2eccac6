"""Contexts, controls, grades and contours in the pages."""

import pytest
from playwright.sync_api import expect

from browsing import assert_usable, click, enter, field, go_to, says, sign_in
from evohedra import Campaign
from helpers import category, drive, number, spec

pytestmark = pytest.mark.xdist_group("browser")

LOOKS = ["clear", "hazy", "solid"]
PROBLEM = spec(
    [
        number("a", tolerance=0.02),
        number("b"),
        category("amine", ["easy", "hard"], role="context"),
        number("humidity", 0, 100, role="measured"),
    ],
    objectives=[
        {"name": "y", "goal": "maximize", "min": 40},
        {"name": "look", "levels": LOOKS, "max": "hazy"},
    ],
    batch=12,
) | {"controls": [{"name": "standard", "recipe": {"a": 0.5, "b": 0.5, "amine": "easy"}}]}


def measure(point):
    y = 90 - 200 * ((point["a"] - 0.4) ** 2 + (point["b"] - 0.5) ** 2)
    look = LOOKS[(point["a"] > 0.5) + (point["a"] > 0.8)]
    return {"y": y - 15 * (point["amine"] == "hard"), "look": look, "humidity": 50}


@pytest.fixture
def campaign(laptop_server, api):
    problem = PROBLEM | {"name": api.name}
    with Campaign.create(problem, laptop_server.url, token=laptop_server.token) as campaign:
        yield campaign


def test_a_grade_and_a_measured_value_are_typed_into_the_plate(page, laptop_server, campaign):
    control = next(job for job in campaign.ask() if job.control)
    sign_in(page, laptop_server, f"/campaigns/{campaign.name}/plate")
    for name, text in {"humidity": "45", "y": "70", "look": "Hazy"}.items():
        field(page, f"{name} of {control.id}").fill(text)
    click(page, "Review what you typed")
    click(page, "Store these results")
    says(page, "Stored:")
    (row,) = (row for row in campaign.rows() if row["id"] == control.id)
    assert (row["humidity"], row["look"], row["control"]) == (45, "hazy", "standard")
    assert campaign.best().meta == {}
    go_to(page, "Results")
    click(page, control.id)
    expect(field(page.locator("#job"), "look")).to_have_value("hazy")


def test_what_if_answers_for_all_contexts_or_one_and_draws_the_contour(
    page, laptop_server, campaign
):
    drive(campaign, measure, 3)
    sign_in(page, laptop_server, f"/campaigns/{campaign.name}/what-if")
    says(page, "over all contexts")
    expect(page.locator("#answer .chip")).to_have_count(3)
    expect(page.locator("#contour .legend")).to_contain_text("window (95 %)")
    assert_usable(page)
    field(page, "amine").select_option("hard")
    says(page, "for the next measurement")
    says(page, "at amine = hard")
    field(page, "Up").select_option("amine")
    expect(page.locator("#contour .ytitle")).to_have_text("amine")
    click(page, "Add it to the plate")
    says(page, "Added as")


def test_the_form_keeps_and_changes_all_of_it(page, laptop_server, campaign):
    sign_in(page, laptop_server, f"/campaigns/{campaign.name}/problem")
    group = page.get_by_role
    enter(field(group("group", name="a", exact=True), "It may wander by (an amount, or 5%)"), "5%")
    field(group("group", name="look"), "Must be at most").select_option("clear")
    enter(field(group("group", name="standard"), "b"), "2")
    expect(group("group", name="standard").get_by_role("alert")).to_contain_text("breaks")
    enter(field(group("group", name="standard"), "b"), "0.25")
    click(page, "Add a control")
    enter(field(group("group", name="the new one"), "Name"), "blank")
    assert_usable(page)
    click(page, "Save the change")
    says(page, "version 2")
    problem = campaign.problem
    assert (problem.tolerances, problem.objectives[1].max) == ({"a": "5%"}, 0)
    assert [one.recipe and one.recipe["b"] for one in problem.controls] == [0.25, None]
    assert [one.role for one in problem.variables] == [None, None, "context", "measured"]
