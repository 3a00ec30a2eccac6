"""A real Redis with TLS and an awkward password, real workers that spawn, and lost tasks."""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx
import kombu.exceptions
import pytest
import redis

from evohedra import Campaign, InputError
from evohedra.runners import open_runner
from evohedra_schemas.parts import Message
from evohedra_worker.transport.broker import BrokerAddress
from evohedra_worker.transport.celery_app import make_app
from evohedra_worker.transport.channel import TaskChannel, celery_queue
from farm import PATH, free_ports
from helpers import EVOHEDRA, NO_MODEL, cli, drive, environment, spec, start, until

PASSWORD = "hunter2;a+b"
SPAWNING = "import billiard, evohedra.cli; billiard.set_start_method('spawn'); evohedra.cli.main()"
FOREIGN = {
    "CELERY_BROKER_URL": "memory://",
    "CELERY_BROKER_READ_URL": "memory://",
    "CELERY_BROKER_WRITE_URL": "memory://",
    "BROKER_URL": "memory://",
    "CELERY_RESULT_BACKEND": "no_such_backend://",
    "CELERY_CONFIG_MODULE": "no_such_module",
    "CELERY_LOADER": "no_such_module:Loader",
    "CELERY_WORKER_POOL": "no_such_pool",
    "DJANGO_SETTINGS_MODULE": "no_such_module",
}

pytestmark = pytest.mark.xdist_group("broker")


@contextmanager
def running(command, log, **variables):
    with Path(log).open("w") as file:
        process = subprocess.Popen(
            command, env=environment(**variables), stdout=file, stderr=file, start_new_session=True
        )
    try:
        yield
    finally:
        os.killpg(process.pid, 9)
        process.wait()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its certificate is for localhost, and not for 127.0.0.1."""
    folder = tmp_path_factory.mktemp("redis")
    certificate, key, log = folder / "certificate.pem", folder / "key.pem", folder / "log"
    subprocess.run(
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost"
        f" -addext subjectAltName=DNS:localhost -out {certificate} -keyout {key}".split(),
        env={"PATH": PATH},
        check=True,
        capture_output=True,
    )
    port, tls_port = free_ports(2)
    command = (
        f"redis-server --bind 127.0.0.1 --port {port} --tls-port {tls_port} --dir {folder}"
        f" --tls-cert-file {certificate} --tls-key-file {key} --tls-auth-clients no"
        f" --requirepass {PASSWORD}"
    )
    with running(command.split(), log, PATH=PATH):
        until(lambda: "Ready to accept" in log.read_text())
        yield SimpleNamespace(
            plain=f"redis://:{PASSWORD}@127.0.0.1:{port}?db=3",
            tls=f"rediss://:{PASSWORD}@localhost:{tls_port}?db=2&ssl_ca_certs={certificate}",
        )


def untrusted(server, fault):
    if fault == "host name":
        return server.tls.replace("@localhost", "@127.0.0.1")
    return server.tls.partition("&")[0]


def test_a_spawning_worker_computes_over_tls_whatever_is_set_for_other_programs(
    server, monkeypatch
):
    for name, value in FOREIGN.items():
        monkeypatch.setenv(name, value)
    worker = [sys.executable, "-c", SPAWNING, "worker", "--concurrency", "1"]
    with (
        running(worker, "worker.log", EVOHEDRA_BROKER=server.tls),
        start(spec(budget=8), broker=server.tls) as remote,
        start(spec(budget=8)) as local,
    ):
        until(lambda: remote.status().workers)
        assert drive(remote) == drive(local)
        assert remote.runner.republished == 0
    assert FOREIGN.items() <= os.environ.items()
    log = Path("worker.log").read_text()
    assert "hunter2" not in log
    assert all(json.loads(line) for line in log.splitlines() if "succeeded" in line)
    assert "succeeded" in log


@pytest.mark.parametrize("fault", ["issuer", "host name"])
def test_no_connection_accepts_a_bad_certificate(server, fault):
    url = untrusted(server, fault)
    with closing(open_runner(url)) as runner:
        assert runner.workers() == {}
        assert "certificate verify failed" in runner.outage
    app = make_app(BrokerAddress.parse(url))
    for connection in (app.connection_for_read(), app.connection_for_write()):
        with pytest.raises(kombu.exceptions.OperationalError, match="certificate verify failed"):
            connection.ensure_connection(max_retries=0)


@pytest.mark.parametrize("fault", [None, "host name"])
def test_flower_checks_the_certificate_too(server, fault):
    (port,) = free_ports(1)
    url = untrusted(server, fault) if fault else server.tls
    variables = {"EVOHEDRA_BROKER": url, "EVOHEDRA_FLOWER_PASSWORD": "flower", **FOREIGN}

    def queue_lengths():
        try:
            page = f"http://127.0.0.1:{port}/api/queues/length"
            return httpx.get(page, auth=("evohedra", "flower"), timeout=30)
        except httpx.TransportError:
            return None

    with running([*EVOHEDRA, "flower", "--port", str(port)], "flower.log", **variables):
        assert until(queue_lengths).is_success == (not fault)
    log = Path("flower.log").read_text()
    assert ("certificate verify failed" in log) == bool(fault)
    assert "hunter2" not in log


@pytest.mark.parametrize(
    "url",
    [
        "rediss://localhost?ssl_cert_reqs=none",
        "rediss://localhost?ssl_check_hostname=false",
        "redis://localhost?ssl_ca_certs=ca.pem",
    ],
)
def test_a_url_that_would_leave_the_certificate_unchecked_is_refused(url):
    with pytest.raises(InputError, match="broker's"):
        open_runner(url)


@pytest.mark.parametrize("password", ["wrong-hunter2", ""])
def test_a_wrong_password_is_named_as_the_cause(server, password, caplog):
    url, cause = server.plain.replace(PASSWORD, password), "the password is wrong or missing"
    said = cli("workers", "--broker", url, code=1)
    with start(spec(**NO_MODEL), "lab.db") as local:
        drive(local, generations=1)
        with Campaign.open("test", "lab.db", url) as remote:
            needs = " ".join(remote.status().needs)
            stage = threading.Thread(target=remote._advance, daemon=True)
            stage.start()
            until(lambda: cause in caplog.text)
            local.pause()
            stage.join()
    assert cause in said
    assert cause in needs
    assert "hunter2" not in said + needs + caplog.text


@pytest.mark.parametrize("loss", ["queue entry", "all data"])
def test_a_lost_task_is_published_again(server, loss, monkeypatch):
    monkeypatch.setenv("EVOHEDRA_SILENCE_SECONDS", "0.5")
    with (
        closing(redis.Redis.from_url(server.plain)) as client,
        start(spec(**NO_MODEL), "lab.db") as local,
        Campaign.open("test", "lab.db", server.plain) as remote,
        ThreadPoolExecutor(1) as pool,
    ):
        client.flushdb()
        drive(local, generations=1)
        pool.submit(remote._advance)
        try:
            until(lambda: client.llen(celery_queue("ga")))
            client.delete(celery_queue("ga")) if loss == "queue entry" else client.flushdb()
            until(lambda: remote.runner.republished and client.llen(celery_queue("ga")))
        finally:
            local.pause()


def test_in_a_busy_queue_only_a_task_that_was_overtaken_is_lost(server):
    with (
        closing(TaskChannel(BrokerAddress.parse(server.plain))) as channel,
        closing(redis.Redis.from_url(server.plain)) as client,
    ):
        client.rpush(celery_queue("busy"), "another campaign's task")
        tickets = {id: channel.leave(id, Message("text", {}), "busy") for id in "abc"}
        assert channel.waiting("busy", tickets) == ["a", "b", "c"]
        channel.serve("b", "mailbox", "busy", tickets["b"], lambda text, fetch: text)
        assert channel.waiting("busy", tickets) == ["c"]
