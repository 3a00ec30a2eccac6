"""Someone clicks and types at random on each page. The screen and the store must then agree."""

import random
import re

import pytest
from playwright.sync_api import Error, expect

from browsing import click, field, says, sign_in
from helpers import category, linear, mixture, number, spec, until

pytestmark = pytest.mark.xdist_group("browser")

STEPS = 30
TEXTS = ["0.5", "0,25", "1", "7", "-3", "60%", "1,000", "failed", "a", "x <b>", ""]
CONTROLS = ":is(button, input:not([type=file]), select, textarea, summary):not(:disabled):visible"
LEAVES_THE_PAGE = re.compile("Print|Download|Export|Copy it|Rename it|Archive|Create it|Discard")


def wander(page, rng):
    for _ in range(STEPS):
        if rng.random() < 0.05:
            page.reload()
        is_in_dialog = page.locator("dialog[open]").count()
        controls = page.locator("dialog" if is_in_dialog else "main").locator(CONTROLS)
        control = rng.choice(until(controls.element_handles))
        try:
            use(control, rng)
        except Error as error:  # It went away or was covered meanwhile, as happens to people too.
            assert re.search("Timeout|not attached", error.message)


def use(control, rng):
    kind, text, options = control.evaluate(
        "one => [one.type ?? 'button', one.textContent, one.options?.length]"
    )
    if options:
        control.select_option(index=rng.randrange(options), timeout=1000)
    elif kind in ("text", "search", "textarea"):
        control.fill(rng.choice(TEXTS), timeout=1000)
    elif kind in ("number", "range"):
        control.fill("1", timeout=1000)
    elif kind != "date" and not LEAVES_THE_PAGE.search(text):
        control.click(click_count=rng.choice([1, 1, 2]), timeout=1000)


def typed(page):
    script = "all => all.map(one => one.type === 'checkbox' ? one.checked : one.value.trim())"
    fields = "section :is(input:not([type=file]), select, textarea):not(details *)"
    return page.locator(fields).evaluate_all(script)


def settle(page):
    page.keyboard.press("Escape")
    page.evaluate("document.activeElement.blur()")
    expect(page.locator("#app .busy:not(section .soft)")).to_have_count(0)


def check_form(page, api):
    before = typed(page)
    page.reload()
    until(lambda: typed(page))
    assert typed(page) == before


def check_problem(page, api):
    check_form(page, api)
    if page.get_by_role("button", name="Undo my edits").is_enabled():
        click(page, "Undo my edits")
    stored = api.get(f"{api.path}/problem/written").json()
    says(page, f"Version {stored['version']}")
    names = field(page.locator("#variables"), "Name")
    assert [one.input_value() for one in names.all()] == [
        one["name"] for one in stored["problem"]["variables"]
    ]


def check_plate(page, api):
    ids = [row[0] for row in api.get(f"{api.path}/open-plate").json()["rows"]]
    expect(page.locator("#plate td.id")).to_have_text(ids)


def check_results(page, api):
    query = {
        "search": field(page, "Search").input_value(),
        "status": field(page, "Status").input_value().partition(" (")[0],
    }
    field(page, "Limit a column").select_option("none")
    stored = api.get(f"{api.path}/rows", params={k: v for k, v in query.items() if v != "any"})
    ids = sorted(row[0] for row in stored.json()["rows"])
    buttons = page.locator("#results button[data-job]")
    until(lambda: sorted(buttons.evaluate_all("all => all.map(one => one.dataset.job)")) == ids)


def check_what_if(page, api):
    click(page, "Back to the best")
    point = api.status()["best"]["point"]
    mean = api.call("what-if", point=point)["predicted"]["y"]["mean"]
    expect(page.locator("#answer b").first).to_have_text(f"{mean:.4g}")


def check_overview(page, api):
    status = api.status()
    says(page, f"It is {status['state']}")
    expect(page.locator(".tile").nth(2)).to_have_text(f"{status['pending']}pending")


def check_history(page, api):
    page.reload()
    count = api.get(f"{api.path}/history").json()["matching"]
    expect(page.locator(".changes tbody tr")).to_have_count(min(count, 50))


def check_settings(page, api):
    tokens = [one for one in api.get(f"{api.path}/tokens").json() if one["active"]]
    expect(page.get_by_role("button", name="Revoke")).to_have_count(len(tokens))


CHECKS = {
    "new": check_form,
    "problem": check_problem,
    "plate": check_plate,
    "results": check_results,
    "what-if": check_what_if,
    "overview": check_overview,
    "history": check_history,
    "settings": check_settings,
}


@pytest.mark.parametrize("seed", [0])
@pytest.mark.parametrize("tab", CHECKS)
def test_the_screen_and_the_store_agree(page, laptop_server, api, tab, seed):
    variables = [number("a"), category("s", "pq"), mixture("uvw", step=0.1)]
    api.create(spec(variables, [linear("uv", max=0.9)], batch=6, budget=30))
    api.report(api.call("ask")[:4])
    faults = []
    page.on("response", lambda one: one.status >= 500 and faults.append(one.url))
    sign_in(page, laptop_server, "/new" if tab == "new" else f"/campaigns/{api.name}/{tab}")
    if tab == "new":
        click(page, "Start from nothing")
    wander(page, random.Random(f"{tab} {seed}"))
    settle(page)
    CHECKS[tab](page, api)
    assert faults == []
