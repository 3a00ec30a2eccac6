"""The form for a problem: it loses nothing, marks every mistake, and stores all or nothing."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from browsing import assert_usable, click, downloaded, field, says, sign_in, unfold
from evohedra import Problem
from helpers import EXAMPLES, linear, mixture, number, spec

pytestmark = pytest.mark.xdist_group("browser")

TABLE = "A table of earlier experiments (xlsx, CSV, ods)"
FILES = "A problem file, with any tables that it names"
CREATE = "Create it and get the first plate"


def card(page, name):
    return page.get_by_role("group", name=name, exact=True)


def choose(page, column, role):
    with page.expect_response("**/problems/draft?*"):
        field(page, f"{column} is").select_option(role)


@pytest.fixture
def new(page, laptop_server):
    return sign_in(page, laptop_server, "/new")


@pytest.fixture
def drafted(new, api):
    field(new, TABLE).set_input_files(EXAMPLES / "couplings.csv")
    expect(field(new, "yield (%) is")).to_have_value("choose: high or low?")
    field(new, "Name of the campaign").fill(api.name)
    choose(new, "yield (%)", "make it high")
    expect(field(card(new, "yield (%)"), "Goal")).to_have_value("as high as possible")
    return new


def test_edits_outlast_a_reload_back_and_every_change_above_them(drafted, laptop_server, api):
    page = drafted
    widest = field(card(page, "temperature (C)"), "To")
    click(page, "Add a rule")
    field(card(page, "rule 1"), "Formula").fill("`water (vol%)`")
    field(card(page, "rule 1"), "At most").fill("20,5")
    widest.fill("140")  # And the field is not left.

    def start_from_the_table_again():
        field(page, TABLE).set_input_files(EXAMPLES / "couplings.csv")
        choose(page, "yield (%)", "make it high")

    def go_away_and_back():
        page.goto(laptop_server.url)
        page.go_back()

    def take_the_role_away_and_give_it_back():
        choose(page, "temperature (C)", "leave it out")
        expect(card(page, "temperature (C)")).to_have_count(0)
        choose(page, "temperature (C)", "I set it")

    for disturb in (
        page.reload,
        go_away_and_back,
        lambda: field(page, "Decimal mark").select_option("point"),
        lambda: choose(page, "conversion (%)", "make it high"),
        take_the_role_away_and_give_it_back,
        lambda: click(page, "Start from nothing"),
        start_from_the_table_again,
    ):
        disturb()
        expect(widest).to_have_value("140")
        expect(field(card(page, "rule 1"), "At most")).to_have_value("20,5")
        expect(field(page, "Name of the campaign")).to_have_value(api.name)
    click(page, CREATE)
    says(page, "60 matched, 60 measured")
    problem = Problem.from_dict(api.get(f"{api.path}/problem").json())
    assert (problem.columns["temperature (C)"].bounds[1], problem.constraints[0].max) == (140, 20.5)
    page.go_back()
    expect(field(page, TABLE)).to_be_visible()
    expect(field(page, "Name of the campaign")).to_have_count(0)


def test_each_choice_of_a_role_stands_alone(drafted):
    choose(drafted, "ligand", "make it low")
    says(drafted, "a result must be a number")
    expect(field(drafted, "ligand is")).to_have_value("I set it")
    choose(drafted, "conversion (%)", "make it low")
    expect(field(card(drafted, "conversion (%)"), "Goal")).to_have_value("as low as possible")
    expect(field(card(drafted, "yield (%)"), "Goal")).to_have_value("as high as possible")


def test_a_result_with_a_limit_is_not_called_only_recorded(drafted):
    conversion = card(drafted, "conversion (%)")
    expect(field(conversion, "Goal")).to_have_value("only record it")
    field(conversion, "Must be at least").fill("0")
    expect(field(conversion, "Goal")).to_have_value("keep it within its limits")


def test_a_campaign_and_its_table_are_stored_together_or_not_at_all(drafted, api):
    page = drafted
    click(page, "Add a number")
    for text in ("time", "", "1", "8"):
        page.keyboard.type(text)
        page.keyboard.press("Tab")
    field(card(page, "solvent"), "Name").fill("medium")
    click(page, CREATE)
    says(page, "there is no column 'time'")
    assert api.get(api.path).status_code == 404

    unfold(card(page, "time"), "More")
    field(card(page, "time"), "Value in earlier results").fill("2")
    page.route("**/campaigns-with-results?*", lambda route: route.abort())
    click(page, CREATE)
    says(page, "The server does not answer")
    page.unroute_all()
    page.get_by_role("button", name=CREATE).dblclick()
    says(page, "60 matched, 60 measured")
    assert {"time", "medium"} <= api.get(f"{api.path}/jobs").json()[0]["point"].keys()


def test_every_mistake_is_at_its_field_at_once(new):
    click(new, "Start from nothing")
    field(card(new, "temperature"), "To").fill("10")
    field(new, "Experiments at once").fill("1,000")
    for number_, (formula, most) in enumerate([("temperature", "60%"), ("tempreature", "5")], 1):
        click(new, "Add a rule")
        field(card(new, f"rule {number_}"), "Formula").fill(formula)
        field(card(new, f"rule {number_}"), "At most").fill(most)
    says(new, "4 things to mend")
    marked = new.locator(".field:has([aria-invalid=true])")
    expect(marked.locator(".mistake")).to_contain_text(
        ["below the lower limit", "'60%' is not a number", "Did you mean", "could be 1 or 1000"]
    )
    assert "constraint" not in new.inner_text("main")
    assert_usable(new)
    click(new, "Remove rule 1")
    expect(field(card(new, "rule 1"), "Formula")).to_have_attribute("aria-invalid", "true")


def test_a_click_straight_after_typing_lands(new):
    click(new, "Start from nothing")
    field(card(new, "temperature"), "To").fill("ten")
    new.get_by_role("button", name="Add a rule").hover()
    with new.expect_response("**/problems/review?*"):
        new.mouse.down()
    new.mouse.up()
    expect(card(new, "rule 1")).to_be_visible()
    says(new, "'ten' is not a number")


def test_a_problem_file_comes_with_its_tables_and_all_of_it_can_be_changed(new, api):
    field(new, FILES).set_input_files(EXAMPLES / "buffer.toml")
    says(new, "Upload the table")
    stocks = Problem.from_file(EXAMPLES / "buffer.toml").pipetting.stocks
    field(new, FILES).set_input_files([EXAMPLES / "buffer.toml", stocks])
    expect(new.locator("#examples .chip").first).to_be_visible()
    field(new, "Name of the campaign").fill(api.name)
    unfold(new, "Pipetting")
    field(new, "Dead volume").fill("50 uL")
    unfold(new, "When and how to search")
    field(new, "Seed").fill("7")
    unfold(new, "Models")
    field(new, "Folds").fill("4")
    assert_usable(new)
    click(new, CREATE)
    says(new, "Liquids to prepare")
    problem = api.get(f"{api.path}/problem").json()
    assert problem["pipetting"]["volumes"]["dead"] == 50
    assert (problem["search"]["seed"], problem["search"]["models"]) == (7, {"folds": 4})


@pytest.mark.parametrize("file", ["hcn", "week", "amplifier"])
def test_a_problem_passes_through_the_form_unchanged(new, file):
    field(new, FILES).set_input_files(EXAMPLES / f"{file}.toml")
    expect(new.locator("#examples .chip").first).to_be_visible()
    while (closed := new.locator("details:not([open]) > summary")).count():
        closed.first.click()
    written = Path(downloaded(new, "Download as a problem file"))
    assert Problem.from_file(written) == Problem.from_file(EXAMPLES / f"{file}.toml")


def test_a_component_goes_and_a_described_label_comes(page, laptop_server, api):
    solvent = {
        "name": "solvent",
        "type": "categorical",
        "descriptors": {"A": {"bp": 60}, "B": {"bp": 80}},
    }
    metals = mixture("xwz", step=0.1, bounds={"z": [0, 0.5]})
    api.create(spec([metals, solvent], [linear("xz", max=0.8)]))
    sign_in(page, laptop_server, f"/campaigns/{api.name}/problem")
    field(card(page, "mix"), "Components, one on each line").fill("x\nw")
    field(card(page, "solvent"), "Labels, one on each line").fill("A\nB\nC")
    click(page, "Remove the bounds of z")
    click(page, "Remove z from the sum")
    says(page, "'C' has no descriptors")
    field(page, "bp of C").fill("101,5")
    page.reload()
    click(page, "Save the change")
    says(page, "Saved as version 2")
    written = api.get(f"{api.path}/problem/written").json()["problem"]
    assert written["variables"][1]["descriptors"]["C"] == {"bp": 101.5}
    assert written["constraints"][0]["terms"] == {"x": 1}


def test_two_people_change_one_rule_and_the_clash_is_named(new_page, laptop_server, api):
    api.create(spec([number("a"), number("b")], [linear("ab", max=1.5)]))
    pages = [sign_in(new_page(), laptop_server, f"/campaigns/{api.name}/problem") for _ in "ab"]
    for page, most in zip(pages, ("1.2", "1.4"), strict=True):
        field(card(page, "rule 1"), "At most").fill(most)
    click(pages[0], "Save the change")
    says(pages[1], "rule 1 at most: they made it 1.2, and the form has yours.")
    click(pages[1], "Save the change")
    says(pages[1], "Saved as version 3")
    assert [rule["max"] for rule in api.get(f"{api.path}/problem").json()["constraints"]] == [1.4]
