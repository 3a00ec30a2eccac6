import gc
import os
import uuid
from contextlib import closing

import pytest
from hypothesis import HealthCheck, is_hypothesis_test, settings
from playwright.sync_api import expect, sync_playwright

from evohedra.state.database import Database
from evohedra.store import open_store
from evohedra_worker import reuse_freed_memory, single_threaded
from farm import Farm
from programs import chromium
from remote import Api, Server

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"servers", "laptop_server", "browser"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)
    # Property tests are the longest. Run last, they would leave the other processes idle.
    items.sort(key=lambda item: not is_hypothesis_test(getattr(item, "obj", None)))


@pytest.fixture(scope="session", autouse=True)
def as_quick_as_a_command():
    """What `evohedra.cli.main` does for its process. It spares a fifth of the tests' own time."""
    reuse_freed_memory()
    gc.freeze()
    gc.set_threshold(50_000)
    with single_threaded():
        yield


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("EVOHEDRA_")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    """MongoDB and Redis, started as docker-compose.yml says."""
    with closing(Farm(tmp_path_factory.mktemp("servers"))) as farm:
        farm.start("mongo", "redis")
        yield farm


@pytest.fixture
def mongo(servers):
    """The URL of an empty database."""
    return servers.settings["EVOHEDRA_STORE"].replace("/evohedra?", f"/{uuid.uuid4().hex}?")


@pytest.fixture(params=["sqlite", pytest.param("mongo", marks=pytest.mark.slow)])
def location(request, tmp_path):
    """Where a new, empty store of each kind is."""
    return (
        request.getfixturevalue("mongo") if request.param == "mongo" else str(tmp_path / "store.db")
    )


@pytest.fixture(scope="session")
def laptop_server(tmp_path_factory):
    """`evohedra serve` with no options but a free port."""
    with closing(Server(tmp_path_factory.mktemp("server"))) as server:
        yield server


@pytest.fixture
def api(laptop_server):
    with Api(laptop_server.url, laptop_server.token) as client:
        yield client


@pytest.fixture
def store(location):
    opened = open_store(location, create=True)
    yield opened
    opened.close()


@pytest.fixture
def database(store):
    return Database(store)


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium())


@pytest.fixture
def new_page(browser):
    """Opens another person's browser.

    The test fails if a script goes wrong there, or anything is fetched from elsewhere.
    """
    contexts, faults = [], []
    ours = ("file:", "blob:", "http://127.0.0.1")

    def opened():
        contexts.append(browser.new_context())
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda one: "Content Security" in one.text and faults.append(one.text))
        page.on("request", lambda one: one.url.startswith(ours) or faults.append(one.url))
        return page

    yield opened
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def page(new_page):
    return new_page()
