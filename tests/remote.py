"""A real server in its own process, and a short way to talk to it."""

import subprocess
import uuid

import httpx

from farm import free_ports
from helpers import EVOHEDRA, NO_MODEL, environment, spec, until


class Server:
    def __init__(self, folder, *options, verify=None):
        self.folder, self.options, self.port = folder, options, free_ports(1)[0]
        self.url = f"{'https' if verify else 'http'}://127.0.0.1:{self.port}"
        self.log, self._verify = folder / "server.log", verify or False
        self.start()
        self.token = (folder / "evohedra.token").read_text()

    def start(self):
        with self.log.open("a") as log:
            command = [*EVOHEDRA, "serve", "--port", str(self.port), *self.options]
            self.process = subprocess.Popen(
                command, cwd=self.folder, env=environment(), stdout=log, stderr=log
            )
        until(self._healthy)

    def close(self):
        self.process.kill()
        self.process.wait()

    def _healthy(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return httpx.get(f"{self.url}/healthz", verify=self._verify).is_success
        except httpx.TransportError:
            return False


class Api(httpx.Client):
    """Talks about one campaign, which has a name of its own."""

    def __init__(self, url, token, name=None):
        super().__init__(base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=90)
        self.name = name or f"c{uuid.uuid4().hex[:8]}"
        self.path = f"/v1/campaigns/{self.name}"

    def create(self, data=None, **search):
        data = (data or spec(**NO_MODEL | search)) | {"name": self.name}
        assert (response := self.post("/v1/campaigns", json=data)).status_code == 201, response.text
        return data

    def call(self, route, expect=200, **body):
        response = self.post(f"{self.path}/{route}", json=body)
        assert response.status_code == expect, response.text
        return response.json() if response.content else None

    def status(self):
        return self.get(self.path).raise_for_status().json()

    def lease(self, count=100, wait=60, **options):
        return self.call("leases", count=count, wait=wait, **options)["jobs"]

    def report(self, jobs, measure=lambda point: point["a"], expect=200):
        results = [{"id": job["id"], "values": {"y": measure(job["point"])}} for job in jobs]
        return self.call("results", expect, results=results)
