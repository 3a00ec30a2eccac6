"""The main path through the pages in Firefox, which Mozilla's Marionette drives."""

import json
import subprocess
from pathlib import Path

import pytest
from marionette_driver import By, errors
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from farm import free_ports
from helpers import EXAMPLES, until
from programs import firefox


class Firefox(Marionette):
    def find(self, path):
        return until(lambda: self.find_elements(By.XPATH, path))[0]

    def field(self, label):
        return self.find(f"//label[span='{label}']/*[2]")

    def press(self, name):
        def clicked():
            try:
                self.find(f"//*[self::button or self::a][normalize-space()='{name}']").click()
            except (errors.StaleElementException, errors.ElementClickInterceptedException):
                return False
            return True

        until(clicked)

    def says(self, text):
        try:
            self.find(f"//main[contains(., '{text}')]")
        except AssertionError as error:
            error.add_note(f"{self.get_url()} says: {self.find('//body').text}")
            raise


@pytest.fixture
def browser(tmp_path):
    assert firefox(), "These tests need Firefox on the PATH."
    (port,) = free_ports(1)
    profile = tmp_path / "profile"
    profile.mkdir()
    # With a proxy that is not there, it reaches only this machine.
    settings = {"marionette.port": port, "network.proxy.type": 1}
    settings |= {f"network.proxy.{kind}": "127.0.0.1" for kind in ("http", "ssl")}
    settings |= {f"network.proxy.{kind}_port": free_ports(1)[0] for kind in ("http", "ssl")}
    lines = (f"user_pref({json.dumps(key)}, {json.dumps(one)});" for key, one in settings.items())
    Path(profile / "user.js").write_text("\n".join(lines))
    command = [firefox(), "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        driver = Firefox("127.0.0.1", port)
        try:
            driver.start_session(timeout=120)
            yield driver
        finally:
            driver.delete_session(send_request=False)
            process.terminate()


def test_a_table_becomes_a_plate_and_its_results_a_report(browser, laptop_server, api):
    browser.navigate(f"{laptop_server.url}/new")
    browser.find("//input[@name='token']").send_keys(laptop_server.token, Keys.ENTER)
    table = browser.field("A table of earlier experiments (xlsx, CSV, ods)")
    table.send_keys(str(EXAMPLES / "couplings.csv"))
    browser.find("//label[span='yield (%) is']//option[.='make it high']").click()
    browser.says("you said so")
    # As a person replaces it. The page does not hear of `clear`, and may draw the old name again.
    browser.field("Name of the campaign").send_keys(Keys.BACK_SPACE * len("couplings"), api.name)
    browser.refresh()
    assert browser.field("Name of the campaign").get_property("value") == api.name
    browser.press("Create it and get the first plate")
    browser.says("60 matched, 60 measured")

    for row in range(8):
        browser.find(f"//input[@data-row='{row}']").send_keys(f"5{row},5")
    browser.press("Review what you typed")
    browser.press("Store these results")
    browser.says("Stored: 8 matched")
    assert api.status()["evaluated"] == 8

    browser.press("Results")
    browser.says("of 76 rows")  # With the next plate, which the server chooses by itself.
    browser.press("What if")
    browser.says("Chance of failure")
    browser.press("Overview")
    browser.find("//*[contains(@class, 'main-svg')]")
