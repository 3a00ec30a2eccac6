"""What a person does in the pages."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

PHONE = {"width": 390, "height": 850}
DESKTOP = {"width": 1280, "height": 850}


def sign_in(page, server, path="/", token=None):
    page.goto(f"{server.url}/login")
    field(page, "Token").fill(token or server.token)
    page.keyboard.press("Enter")
    page.wait_for_url(f"{server.url}/")
    page.goto(server.url + path)
    return page


def field(within, label):
    """By its whole label: a part of one may also match what the page is still loading."""
    menu = within.get_by_role("combobox", name=label, exact=True)
    return within.get_by_label(label, exact=True).or_(menu)


def click(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def go_to(page, tab):
    page.get_by_role("navigation").get_by_role("link", name=tab).click()


def unfold(within, summary):
    within.get_by_text(summary, exact=True).first.click()


def enter(control, text):
    control.fill(text)
    control.page.evaluate("document.activeElement.blur()")


def says(page, text):
    expect(page.locator("main")).to_contain_text(text)


def downloaded(page, button):
    with page.expect_download() as download:
        click(page, button)
    download.value.save_as(download.value.suggested_filename)
    return download.value.suggested_filename


def assert_usable(page):
    """On a phone and on a desktop, nothing sticks out and axe-core finds nothing serious."""
    for size in (PHONE, DESKTOP):
        page.set_viewport_size(size)
        page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
        violations = Axe().run(page).response["violations"]
        assert [one for one in violations if one["impact"] in ("serious", "critical")] == []
