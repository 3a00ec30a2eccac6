"""What other machines and people get: TLS, read-only tokens, and the files of jobs."""

import socket
import ssl
from contextlib import closing
from pathlib import Path

import httpx
import pytest
import trustme

from evohedra_schemas.artefacts import MAX_ARTEFACT_BYTES
from helpers import NO_MODEL, cli, save, spec, start
from remote import Api, Server


def client_with_token(api, laptop_server, **request):
    token = api.call("tokens", 201, label="other", **request)["token"]
    return token, Api(laptop_server.url, token, api.name)


@pytest.mark.slow
def test_an_evaluator_trusts_only_the_given_authority(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path("ca.pem")
    trustme.CA().cert_pem.write_to_path("stranger.pem")
    issued = authority.issue_cert("127.0.0.1")
    issued.cert_chain_pems[0].write_to_path("server.pem")
    issued.private_key_pem.write_to_path("server.key")
    assert "private key" in cli("serve", "--certificate", "server.pem", code=1)
    start(spec(budget=2, **NO_MODEL), "evohedra.db").close()
    options = ["--certificate", "server.pem", "--key", "server.key"]
    trust = ssl.create_default_context(cafile="ca.pem")
    with closing(Server(tmp_path, *options, verify=trust)) as server:
        simulator = save({"command": "echo {{a}} | tee run.log"}, "sim.json")
        evaluate = ["evaluate", "test", "--url", server.url, "--simulator", simulator]
        assert "not trusted" in cli(*evaluate, "--ca-file", "stranger.pem", code=1)
        assert "no more jobs" in cli(*evaluate, "--ca-file", "ca.pem")
        cli("fetch", "test", "test-g1-002", "--url", server.url, "--ca-file", "ca.pem")
    made = Path("evohedra-jobs/test-g1-002/run.log")
    assert Path("test-g1-002/run.log").read_text() == made.read_text()


def test_attach_sends_no_file_if_one_is_too_large(api, laptop_server):
    api.create()
    id = api.lease()[0]["id"]
    Path("evohedra.token").write_text(laptop_server.token)
    Path("small.txt").write_text("a spectrum")
    with Path("huge.bin").open("wb") as file:
        file.truncate(MAX_ARTEFACT_BYTES + 1)
    attach = ["attach", api.name, id, "--url", laptop_server.url, "small.txt"]
    assert "at most 2 GiB" in cli(*attach, "huge.bin", code=1)
    assert api.get(f"{api.path}/jobs/{id}/files").json() == []
    assert f"Kept with {id}: small.txt." in cli(*attach)


def test_a_named_token_is_sent_in_place_of_the_variables(api, laptop_server, monkeypatch):
    api.create()
    Path("own.token").write_text(client_with_token(api, laptop_server)[0])
    monkeypatch.setenv("EVOHEDRA_TOKEN", "the token of another server")
    id = api.lease()[0]["id"]
    fetch = ["fetch", api.name, id, "--url", laptop_server.url]
    assert "has 0 files" in cli(*fetch, "--token-file", "own.token")
    assert "does not know this token" in cli(*fetch, code=1)


def test_a_read_only_token_changes_nothing_and_sees_one_campaign(api, laptop_server):
    api.create()
    api.report(jobs := api.lease())
    token, reader = client_with_token(api, laptop_server, read_only=True)
    for route in ("", "/jobs", "/export", "/problem", f"/jobs/{jobs[0]['id']}/files"):
        assert reader.get(api.path + route).status_code == 200
    assert reader.get("/v1/campaigns/another").status_code == 403

    with httpx.Client(base_url=laptop_server.url) as browser:
        assert browser.post("/login", data={"token": token}).status_code == 303
        assert browser.get(f"/campaigns/{api.name}").status_code == 200
        page_request = {"headers": {"X-Evohedra-Page": "1"}}
        assert browser.post(f"{api.path}/pause", **page_request).status_code == 403
        api.call("tokens/revoke", 204, label="other")
        assert browser.get(f"/campaigns/{api.name}").status_code == 401


@pytest.mark.parametrize(
    ("name", "media_type", "disposition"),
    [
        ("plots/a b.PNG", "image/png", "inline"),
        ("plot.svg", "application/octet-stream", "attachment"),
        ('page"; x=.html', "application/octet-stream", "attachment"),
    ],
)
def test_a_file_is_served_only_as_a_download_or_a_safe_image(
    api, laptop_server, name, media_type, disposition
):
    api.create()
    _, robot = client_with_token(api, laptop_server)
    url = f"{api.path}/jobs/{robot.lease()[0]['id']}/files/{name}"
    assert robot.put(url, content=b"<script>").json()["name"] == name
    response = robot.get(url)
    assert (response.content, response.headers["content-type"]) == (b"<script>", media_type)
    assert response.headers["content-disposition"].split("; ")[0] == disposition
    assert response.headers["content-disposition"].count(";") == 1
    assert response.headers["x-content-type-options"] == "nosniff"


def test_a_file_that_is_too_large_or_cut_short_is_not_stored(api, laptop_server):
    api.create()
    files = f"{api.path}/jobs/{api.lease()[0]['id']}/files"
    for length, answer in ((MAX_ARTEFACT_BYTES + 1, b"413"), (100, b"")):
        with socket.create_connection(("127.0.0.1", laptop_server.port)) as connection:
            connection.sendall(
                f"PUT {files}/a HTTP/1.1\r\nHost: x\r\nContent-Length: {length}\r\n"
                f"Authorization: Bearer {laptop_server.token}\r\n\r\na part".encode()
            )
            assert not answer or answer in connection.recv(100)
    assert api.put(f"{files}/%2e%2e/a", content=b"x").status_code == 422
    assert api.get(files).json() == []
