"""A real Redis with TLS and an awkward password, real workers that spawn, and lost tasks."""

import base64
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
import numpy as np
import pytest
import redis

from evohedra import Campaign, InputError, Problem
from evohedra.engine import driver
from evohedra.runners import open_runner
from evohedra_schemas.messages import ClusterTask
from evohedra_schemas.parts import Message
from evohedra_worker import pack
from evohedra_worker.transport import channel
from evohedra_worker.transport.broker import BrokerAddress
from evohedra_worker.transport.celery_app import make_app
from evohedra_worker.transport.channel import TaskChannel, celery_queue
from evohedra_worker.transport.tasks import answer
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


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize("password", ["wrong-hunter2", ""])
def test_a_wrong_password_is_named_as_the_cause(server, password, caplog):
    url, cause = server.plain.replace(PASSWORD, password), "the password is wrong or missing"
    said = cli("workers", "--broker", url, code=1)
    with start(spec(**NO_MODEL), "lab.db") as local:
        drive(local, generations=1)
        with Campaign.open("test", "lab.db", url) as remote:
            needs = " ".join(remote.status().needs)
            stage = threading.Thread(
                target=driver.advance, args=(remote.repository, remote.runner), daemon=True
            )
            stage.start()
            until(lambda: cause in caplog.text)
            local.pause()
            stage.join()
    assert cause in said
    assert cause in needs
    assert "hunter2" not in said + needs + caplog.text


@pytest.mark.slow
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
        pool.submit(driver.advance, remote.repository, remote.runner)
        try:
            until(lambda: client.llen(celery_queue("ga")))
            client.delete(celery_queue("ga")) if loss == "queue entry" else client.flushdb()
            until(lambda: remote.runner.republished and client.llen(celery_queue("ga")))
        finally:
            local.pause()


@pytest.mark.slow
def test_in_a_busy_queue_only_a_task_that_was_overtaken_is_lost(server):
    with (
        closing(TaskChannel(BrokerAddress.parse(server.plain))) as queue,
        closing(redis.Redis.from_url(server.plain)) as client,
    ):
        client.rpush(celery_queue("busy"), "another campaign's task")
        tickets = {id: queue.leave(id, Message("text", {}), "busy") for id in "abc"}
        assert queue.waiting("busy", tickets) == ["a", "b", "c"]
        queue.serve("b", "mailbox", "busy", tickets["b"], lambda text, fetch: text)
        assert queue.waiting("busy", tickets) == ["c"]


def tasks_of(name, count):
    problem = Problem.model_validate(spec(name=name))
    points = pack(np.random.default_rng(0).random((9, 2)))
    return [ClusterTask(problem=problem, generation=n, points=points) for n in range(count)]


def serve_next(client, task_channel, compute=answer):
    """As a worker does. Gives the label of the task."""
    message = json.loads(client.brpop(celery_queue("ga"), 30)[1])
    arguments = json.loads(base64.b64decode(message["body"]))[0]
    task_channel.serve(message["headers"]["id"], *arguments, compute)
    return message["headers"]["argsrepr"]


@pytest.fixture
def idle_farm(server):
    """A client of an empty Redis, a runner, and threads to wait in. The test is the worker."""
    with (
        closing(redis.Redis.from_url(server.plain, socket_timeout=60)) as client,
        closing(open_runner(server.plain)) as runner,
        ThreadPoolExecutor(2) as pool,
    ):
        client.flushdb()
        done = threading.Event()
        yield (
            client,
            runner,
            lambda tasks: pool.submit(runner.run, tasks, lambda: not done.is_set()),
        )
        done.set()


@pytest.mark.slow
def test_a_small_step_does_not_wait_behind_all_of_a_large_one(idle_farm):
    client, runner, submit = idle_farm
    large = submit(tasks_of("large", 20))
    until(lambda: client.llen(celery_queue("ga")))
    small = submit(tasks_of("small", 1))
    until(lambda: client.llen(celery_queue("ga")) == 2)
    assert runner.waiting() == {"train": 0, "ga": 21}
    labels = [serve_next(client, runner.channel) for _ in range(21)]
    assert labels[1].startswith("small")
    assert (len(large.result()), len(small.result())) == (20, 1)
    assert runner.waiting() == {"train": 0, "ga": 0}


@pytest.mark.slow
def test_a_worker_fetches_a_part_once_and_a_lost_one_is_sent_again(idle_farm):
    client, runner, submit = idle_farm
    runner.silence = 3
    fetched = []

    def counting(text, fetch):
        return answer(text, lambda digest: fetched.append(digest) or fetch(digest))

    first, *others = tasks_of("a problem that no other test has", 3)
    answers = submit([first])
    until(lambda: client.llen(celery_queue("ga")))
    client.delete(*client.keys("evohedra:part:*"))
    for _ in range(2):
        serve_next(client, runner.channel, counting)
    assert (len(answers.result()), runner.republished, len(fetched)) == (1, 1, 2)

    answers = submit(others)
    for _ in others:
        serve_next(client, runner.channel, counting)
    assert (len(answers.result()), len(fetched)) == (2, 2)


@pytest.mark.slow
def test_a_worker_of_another_version_gets_no_task_and_is_named(idle_farm, server, monkeypatch):
    _, runner, _ = idle_farm
    ours = celery_queue("ga")
    with monkeypatch.context() as patch:
        patch.setattr(channel, "version", lambda: "0.0.1")
        runner.channel.announce("7@old", ["train", "ga"])
        assert celery_queue("ga") != ours
    refusal = "The worker 7@old gets no tasks, since it has Evohedra 0.0.1"
    assert refusal in cli("workers", "--broker", server.plain, code=1)
    with start(broker=runner) as campaign:
        assert refusal in " ".join(campaign.status().needs)
