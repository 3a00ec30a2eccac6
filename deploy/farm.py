"""Runs the services of docker-compose.yml as plain processes on loopback.

Compose itself resolves the file, so the commands, settings and health checks are the very same.
"""

import contextlib
import json
import os
import shlex
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pymongo

import passwords
from servers import PREFIX

ROOT = Path(__file__).resolve().parent.parent
SERVICES = ["mongo", "redis", "orchestrator", "worker", "flower"]
PATH = os.pathsep.join([str(Path(sys.executable).parent), str(PREFIX / "bin"), os.environ["PATH"]])


def compose(env_file, **variables):
    command = [
        "docker-compose",
        "--env-file",
        env_file,
        "--profile",
        "example",
        "config",
        "--format",
        "json",
    ]
    env = {"PATH": PATH, **variables}
    return json.loads(
        subprocess.run(command, cwd=ROOT, env=env, check=True, stdout=subprocess.PIPE).stdout
    )


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            for _ in range(count)
        ]


class Farm:
    def __init__(self, folder, env_file=None, **variables):
        self.folder, self.processes = Path(folder), {}
        self.folder.mkdir(mode=0o700, exist_ok=True)
        (self.folder / "mongo").mkdir(exist_ok=True)
        passwords.ensure(env_file := env_file or self.folder / ".env")
        ports = zip(["MONGO", "REDIS", "HTTP", "FLOWER"], free_ports(4), strict=True)
        self.variables = {
            **{f"FARM_{name}_PORT": str(port) for name, port in ports},
            **{
                f"FARM_{name}": "127.0.0.1"
                for name in ["BIND", "MONGO_HOST", "REDIS_HOST", "HTTP_HOST"]
            },
            "FARM_MONGO_DATA": shlex.quote(str(self.folder / "mongo")),
            "FARM_EXAMPLES": f'"{ROOT / "examples"}"',
            **variables,
        }
        self.services = compose(env_file, **self.variables)["services"]
        self.settings = self.services["orchestrator"]["environment"]
        self.url = f"http://127.0.0.1:{self.variables['FARM_HTTP_PORT']}"

    def start(self, *names, **extra):
        for name in names:
            self.spawn(name, **extra)
        for name in names:
            self.wait(name)

    def spawn(self, name, command=None, **extra):
        """A name such as worker-2 is one more of its service."""
        service = self.services[name.partition("-")[0]]
        with (self.folder / f"{name}.log").open("a") as log:
            self.processes[name] = subprocess.Popen(
                command or service["command"],
                env=self._environment(service) | extra,
                cwd=self.folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def wait(self, name):
        service = self.services[name.partition("-")[0]]
        kind, *test = service["healthcheck"]["test"]
        command = ["sh", "-c", test[0].replace("$$", "$")] if kind == "CMD-SHELL" else test
        deadline = time.monotonic() + 120
        while subprocess.run(
            command, env=self._environment(service), capture_output=True
        ).returncode:
            if self.processes[name].poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"{name} did not start:\n{self.log(name)[-2000:]}")
            time.sleep(0.4)
        if name == "mongo":
            self._create_user(service["environment"])

    def write_env(self):
        """What a shell on this machine sources, to work on the farm's store and server."""
        (self.folder / "env").touch(mode=0o600)
        settings = self.settings | {"EVOHEDRA_URL": self.url}
        lines = [f"export {name}={shlex.quote(value)}\n" for name, value in settings.items()]
        (self.folder / "env").write_text("".join(lines))

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def stop(self, name, how=signal.SIGKILL):
        process = self.processes.pop(name)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.send_signal(how)
            process.wait(0 if how == signal.SIGKILL else 15)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def close(self, how=signal.SIGKILL):
        for name in reversed(list(self.processes)):
            self.stop(name, how)

    def _environment(self, service):
        return os.environ | service["environment"] | {"PATH": PATH}

    def _create_user(self, settings):
        """What the MongoDB image does on its first start. Refused once there is a user."""
        with (
            pymongo.MongoClient(
                "127.0.0.1", int(self.variables["FARM_MONGO_PORT"]), journal=True
            ) as client,
            contextlib.suppress(pymongo.errors.OperationFailure),
        ):
            user, password = (
                settings[f"MONGO_INITDB_ROOT_{key}"] for key in ("USERNAME", "PASSWORD")
            )
            client.admin.command(
                "createUser", user, pwd=password, roles=["root"], writeConcern={"j": True}
            )


def main():
    ports = {"MONGO": 27017, "REDIS": 6379, "HTTP": 8000, "FLOWER": 5555}
    variables = {f"FARM_{name}_PORT": str(port) for name, port in ports.items()}
    variables |= {k: v for k, v in os.environ.items() if k in variables or k == "WORKER_PROCESSES"}
    for name in (f"FARM_{name}_PORT" for name in ports):
        # Otherwise somebody else's server would pass our health check.
        try:
            socket.create_server(("127.0.0.1", int(variables[name]))).close()
        except OSError:
            raise SystemExit(f"Port {variables[name]} is in use. Set {name} to another.") from None
    farm = Farm(ROOT / ".farm", ROOT / ".env", **variables)
    farm.write_env()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        for name in SERVICES:
            farm.start(name)
        print(
            f"The farm is up. Ctrl-C stops it; its data and logs stay in {farm.folder}.\n"
            f"  API     {farm.url}/docs\n"
            f"  Flower  {farm.settings['EVOHEDRA_FLOWER_URL']} (evohedra, "
            "and FLOWER_PASSWORD in .env)\n"
            "  In another terminal: . .venv/bin/activate && . .farm/env",
            flush=True,
        )
        while True:
            time.sleep(2)
            for name in [
                name for name, process in farm.processes.items() if process.poll() is not None
            ]:
                print(f"{name} ended, and is started again.", flush=True)
                farm.stop(name)
                farm.spawn(name)
    except KeyboardInterrupt:
        print("Stopping.")
    finally:
        farm.close(signal.SIGTERM)


if __name__ == "__main__":
    main()
