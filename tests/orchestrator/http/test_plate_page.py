"""The plate's page: what is stored is what was shown, and nothing typed is lost."""

import pytest
from playwright.sync_api import expect

from browsing import click, downloaded, enter, field, says, sign_in
from helpers import read_csv, write_csv

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture
def plate(page, laptop_server, api):
    """A page with an open plate of four jobs."""
    api.create(budget=8)
    sign_in(page, laptop_server, f"/campaigns/{api.name}/plate")
    click(page, "Get the next plate")
    says(page, "The plate: 4 experiments")
    return page


def cell(page, row):
    return page.locator(f'input[data-row="{row}"][data-column="0"]')


def upload(page, rows, **dialect):
    write_csv("filled.csv", rows, **dialect)
    with page.expect_file_chooser() as chooser:
        field(page, "Plate file").click()
    chooser.value.set_files("filled.csv")


def stored(api):
    page = api.get(f"{api.path}/rows", params={"status": "done", "sort": "id"}).json()
    return [row[page["header"].index("y")] for row in page["rows"]]


def paste(control, text):
    control.evaluate(
        """(input, text) => {
            const clipboardData = new DataTransfer();
            clipboardData.setData("text", text);
            input.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
        }""",
        text,
    )


def test_a_pasted_block_fills_downward_and_a_bad_cell_is_marked(plate, api):
    paste(cell(plate, 1), "1\n2\n3\n4\n")
    says(plate, "do not fit from that cell")
    paste(cell(plate, 0), "0,1\tcloudy\r\nfailed\t\r\n0,3\t\r\no.4\t\r\n")
    click(plate, "Review what you typed")
    says(plate, f"{api.name}-g1-004, y: 'o.4' is not a number")
    expect(cell(plate, 3)).to_have_attribute("aria-invalid", "true")
    assert "--" not in plate.inner_text("main")
    cell(plate, 3).fill("0,4")
    click(plate, "Review what you typed")
    click(plate, "Store these results")
    says(plate, "Stored:")
    assert (stored(api), api.status()["failed"]) == ([0.1, 0.3, 0.4], 1)
    assert api.get(f"{api.path}/rows", params={"search": "CLOUDY"}).json()["matching"] == 1


def test_typed_results_survive_a_failed_request_and_a_reload(plate, api):
    cell(plate, 0).fill("0.25")
    click(plate, "Review what you typed")
    says(plate, "Preview: 1 matched")
    plate.route("**/plate?*dry_run=false*", lambda route: route.abort())
    click(plate, "Store these results")
    says(plate, "The server does not answer. It is not known whether this was stored.")
    plate.unroute_all()
    plate.reload()
    expect(cell(plate, 0)).to_have_value("0.25")
    click(plate, "Review what you typed")
    click(plate, "Store these results")
    says(plate, "The plate: 3 experiments")
    assert stored(api) == [0.25]


def test_a_result_that_someone_else_stores_meanwhile_is_not_overwritten(plate, api):
    cell(plate, 0).fill("0.25")
    click(plate, "Review what you typed")
    says(plate, "Preview: 1 matched")
    api.report(api.get(f"{api.path}/jobs").json()[:1], lambda point: 0.75)
    says(plate, "their jobs have left the plate meanwhile")
    click(plate, "Store these results")
    says(plate, "“Correct stored results” ticked")
    assert stored(api) == [0.75]
    field(plate, "Correct stored results").first.check()
    expect(plate.locator(".changes")).to_contain_text("0.75 → 0.25")
    click(plate, "Store these results")
    says(plate, "Stored:")
    assert stored(api) == [0.25]


def test_a_slow_preview_that_the_form_has_left_behind_cannot_be_stored(plate, api):
    rows = read_csv(downloaded(plate, "Download as CSV"))
    api.report(rows := [row | {"point": {"a": 0.5}} for row in rows][:1])
    held = []
    plate.route("**/plate?*correct=true*", lambda route: held.append(route))
    upload(plate, [{"id": rows[0]["id"], "y": 0.9}])
    says(plate, "“Correct stored results” ticked")
    with plate.expect_request("**/plate?*correct=true*"):
        field(plate, "Correct stored results").last.check()
    field(plate, "Correct stored results").last.uncheck()
    says(plate, "“Correct stored results” ticked")
    with plate.expect_request_finished(lambda request: "correct=true" in request.url):
        held[0].continue_()
    plate.evaluate("new Promise((resolve) => setTimeout(resolve, 200))")
    assert plate.get_by_role("button", name="Store these results").count() == 0
    assert stored(api) == [0.5]


def test_a_plate_shows_its_name_and_what_was_said_of_one_file_is_not_kept_for_the_next(plate):
    expect(plate.locator("table.wells caption")).to_have_text("Plate g1-1")
    section = plate.locator("section", has_text="Upload a filled-in plate")
    section.get_by_text("How to read it").click()
    named = field(section, "Plate, such as g1-1")
    enter(named, "g1-1")
    (corrects := section.get_by_label("Correct stored results")).check()
    upload(plate, [{"Well": f"A{number}", "y": number} for number in range(1, 5)])
    click(plate, "Store these results")
    says(plate, "Stored: 4 matched")
    expect(named).to_have_value("")
    expect(corrects).not_to_be_checked()


def test_an_unfilled_plate_and_a_finished_campaign_say_what_is_the_matter(plate, api):
    for _ in range(2):
        rows = read_csv(downloaded(plate, "Download as CSV"))
        upload(plate, rows)
        says(plate, "No result is filled in, so there is nothing to store.")
        upload(plate, [row | {"y": row["a"]} for row in rows], delimiter=";")
        click(plate, "Store these results")
        says(plate, "Stored: 4 matched")
        if len(stored(api)) == 4:
            click(plate, "Get the next plate")
    says(plate, "It is finished: its budget is spent.")
    refusal = api.get(f"{api.path}/open-plate/file")
    assert (refusal.status_code, "has no open plate" in refusal.text) == (409, True)


def test_a_setting_is_fixed_and_jobs_are_added_replicated_and_rejected(page, laptop_server, api):
    def on_plate():
        return {job["id"]: job["point"] for job in api.get(f"{api.path}/jobs").json()}

    api.create()
    sign_in(page, laptop_server, f"/campaigns/{api.name}/plate")
    page.get_by_text("Fix a setting").click()
    enter(field(page, "b").first, "0.5")
    click(page, "Get the next plate")
    says(page, "The plate: 4 experiments")
    first, *_ = before = on_plate()
    page.get_by_label("Select A1,").press("Space")
    page.get_by_role("button", name="Reject selected").press("Enter")
    says(page, "Rejected 1 job")
    assert (first in on_plate(), len(on_plate())) == (False, len(before))
    assert {point["b"] for point in on_plate().values()} == {0.5}

    page.get_by_label("Select A2,").check()
    click(page, "Replicate selected")
    says(page, "The plate: 5 experiments")
    page.get_by_text("Add a recipe of your own").click()
    enter(field(page, "a").first, "0.125")
    click(page, "Add it to the plate")
    says(page, "The plate: 6 experiments")
    assert {"a": 0.125, "b": 0} in on_plate().values()
    assert page.locator(".wells button").count() == 6
