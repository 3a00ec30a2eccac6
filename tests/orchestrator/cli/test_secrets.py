"""Passwords and tokens stay out of messages, file names, proxies and simulators."""

import json
import logging
import os
import socket
import subprocess
import traceback
import warnings
from contextlib import closing
from pathlib import Path

import pytest

import passwords
from evohedra import Campaign, Database, EvaluatorError, InputError, Outcome
from evohedra.api.remote import Remote
from evohedra.evaluators import outputs
from evohedra.evaluators.remote_client import RemoteClient
from evohedra.runners import open_runner
from evohedra.store import open_store
from evohedra_schemas.addresses import is_loopback
from evohedra_worker.transport import logs
from fronts import client_of
from helpers import EVOHEDRA, NO_MODEL, cli, environment, save, spec, start, until

SECRET = "hunter2"
MISTYPED = [
    "{scheme}:/user:{secret}@127.0.0.1/0",
    "{scheme}:user:{secret}@127.0.0.1",
    "{scheme}//user:{secret}@127.0.0.1",
    "{scheme};//user:{secret}@127.0.0.1",
    "{scheme}:\\\\user:{secret}@127.0.0.1",
    "{scheme}:///user:{secret}@127.0.0.1",
    "'{scheme}://user:{secret}@127.0.0.1'",
    "{scheme}x://user:{secret}@127.0.0.1",
    "user:{secret}@127.0.0.1",
    "user:{secret}@{scheme}://127.0.0.1",
    "{scheme}://user:{secret}",
    "{scheme}://user:{secret}127.0.0.1:1/0",
    "{scheme}://localhost:1/{secret}@127.0.0.1",
    "{scheme}://localhost:1?{secret}=x@127.0.0.1",
    "{scheme}://:1#{secret}@127.0.0.1",
    "{scheme}://user:{secret}@127.0.0.1:port",
    "{scheme}://user:{secret}@[::1",
    "{scheme}://127.0.0.1:1/0?pasword={secret}",
    "127.0.0.1/0?password={secret}",
]
OPENERS = {
    "mongodb": lambda url: open_store(url, create=True),
    "redis": open_runner,
    "http": lambda url: Remote(url, "token"),
}


@pytest.mark.parametrize("scheme", OPENERS)
@pytest.mark.parametrize("pattern", MISTYPED)
def test_a_mistyped_url_is_refused_without_its_password(scheme, pattern):
    url = pattern.format(scheme=scheme, secret=SECRET)
    with warnings.catch_warnings(action="error"), pytest.raises(InputError) as refusal:
        OPENERS[scheme](url)
    assert SECRET not in "".join(traceback.format_exception(refusal.value))
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("name", ["lab@home.db", "run 12:30.db", "mongodb.db", "./a:b@c.db"])
def test_an_unusual_file_name_is_still_a_file(name):
    open_store(name, create=True).close()
    assert Path(name).is_file()


@pytest.mark.slow
def test_a_valid_url_is_shown_without_its_secrets():
    store = open_store(f"mongodb://user:{SECRET}@127.0.0.1:1/lab?appName=a@{SECRET}\n")
    assert store.location == "mongodb://127.0.0.1:1/lab"
    store.close()


@pytest.mark.slow
def test_a_url_in_the_wrong_place_or_in_a_log_loses_its_password():
    url = f"redis://:{SECRET}@127.0.0.1/0?password={SECRET}"
    assert SECRET not in cli("check", url, code=1)
    record = logging.makeLogRecord({"msg": f"cannot use {url}", "error": OSError(url)})
    line = logs.JsonLines().format(record)
    assert json.loads(line)["event"] == "cannot use redis://:**@127.0.0.1/0?password=**"
    assert SECRET not in line


@pytest.mark.slow
@pytest.mark.parametrize("before", [[], ["status", "test"]])
def test_a_usage_error_does_not_echo_a_password(before):
    output = cli(*before, f"redis://:{SECRET}@127.0.0.1", code=2)
    assert "redis://:**@127.0.0.1" in output
    assert SECRET not in output


def test_a_server_on_loopback_is_reached_without_the_proxy(api, laptop_server, monkeypatch):
    api.create(budget=4)
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        proxy.setblocking(False)
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("EVOHEDRA_TOKEN", laptop_server.token)
        cli("evaluate", api.name, "--url", laptop_server.url, "--command", "echo 1")
        with pytest.raises(BlockingIOError):
            proxy.accept()
    assert api.status()["evaluated"] == 4


def test_loopback_has_many_names():
    hosts = ["localhost", "LOCALHOST.", "a.localhost", "127.0.0.2", "::1", "0.0.0.0"]
    assert all(is_loopback(host.lower()) for host in hosts)
    assert not any(is_loopback(host) for host in ["localhost.example", "192.0.2.1"])


@pytest.mark.slow
def test_a_simulator_inherits_no_secret(monkeypatch):
    ours = [
        "EVOHEDRA_FLOWER_PASSWORD",
        "FLOWER_BASIC_AUTH",
        "EVOHEDRA_OIDC_SECRET",
        "EVALUATOR_TOKEN",
    ]
    with start(spec(budget=1, **NO_MODEL)) as campaign:
        for name in [*ours, *passwords.NAMES, "EVOHEDRA_STORE", "EVOHEDRA_BROKER"]:
            monkeypatch.setenv(name, SECRET)
        monkeypatch.setenv("LICENCE_SERVER", "kept")
        campaign.run(command="env > seen; echo 1")
    assert "LICENCE_SERVER=kept" in Path("seen").read_text()
    assert SECRET not in Path("seen").read_text()


def test_stores_dumps_and_the_outbox_are_private(api, laptop_server):
    before = os.umask(0o022)
    try:
        start(store="lab.db").close()
        with Campaign.open("test", "lab.db") as campaign:
            campaign.dump(Path("lab.dump"))
            api.create()
            client = RemoteClient(
                Remote(laptop_server.url, laptop_server.token), api.name, Path("outbox")
            )
            with pytest.raises(EvaluatorError):
                client.report(Outcome(id="a", values={"y": 1}))
            files = [path for path in Path().rglob("*") if path.is_file()]
            assert {path.suffix: path.stat().st_mode & 0o777 for path in files} == dict.fromkeys(
                [".db", ".dump", ".json"], 0o600
            )
    finally:
        os.umask(before)


def test_a_long_answer_is_read_and_one_past_the_limit_is_named():
    def printed(size):
        Path("out").write_text(f'log\n{{"y": 3.5, "s": "{"x" * size}"}}\n\n')
        return Path("out")

    assert outputs.last_line_as_json(printed(3 * 2**20))["y"] == 3.5
    with pytest.raises(EvaluatorError, match="the limit is 64 MiB"):
        outputs.last_line_as_json(printed(65 * 2**20))


@pytest.mark.slow
def test_a_sign_out_outlasts_the_server():
    with closing(Database.open("lab.db", create=True)) as database:
        with client_of(database) as browser:
            del browser.headers["Authorization"]
            browser.post("/login", data={"token": "secret"})
            cookies = dict(browser.cookies)
            assert browser.get("/v1/campaigns").status_code == 200
            browser.post("/logout", headers={"x-evohedra-page": "1"})
        with client_of(database) as later:
            del later.headers["Authorization"]
            later.cookies = cookies
            assert later.get("/v1/campaigns").status_code == 401


@pytest.mark.slow
def test_the_browser_gets_its_link_from_a_private_file():
    Path("browser").write_text('#!/bin/sh\necho "$1" > argument.new; mv argument.new argument\n')
    Path("browser").chmod(0o755)
    settings = environment(BROWSER=str(Path("browser").resolve()))
    command = [*EVOHEDRA, "open", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=settings) as process:
        try:
            link = next(line for line in process.stdout if "http" in line).split()[-1]
            until(Path("argument").exists)
            file = Path(Path("argument").read_text().strip().removeprefix("file://"))
            assert (link in file.read_text(), file.stat().st_mode & 0o777) == (True, 0o600)
        finally:
            process.terminate()


@pytest.mark.slow
def test_a_command_makes_no_local_twin_of_a_servers_campaign(monkeypatch):
    monkeypatch.setenv("EVOHEDRA_URL", "http://127.0.0.1:9")
    monkeypatch.setenv("EVOHEDRA_TOKEN", SECRET)
    assert "does not answer" in cli("create", save(spec()), code=1)
    assert not Path("evohedra.db").exists()
