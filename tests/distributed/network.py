"""Hosts in network namespaces of their own, with links that can be cut and slowed down.

A bridge joins them in a further namespace, so no packet leaves these.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import uuid
from pathlib import Path

NOBODY = "02:00:00:00:00:00"
"""A hardware address that no host has."""


def why_not():
    """The reason why this machine allows no such network, or None."""
    if not shutil.which("ip"):
        return "the program `ip` is missing"
    if not Path("/dev/net/tun").exists():
        return "/dev/net/tun is missing"
    name = f"evohedra-{uuid.uuid4().hex[:8]}"
    trial = subprocess.run(["ip", "netns", "add", name], capture_output=True, text=True)
    if trial.returncode:
        return trial.stderr.strip()
    subprocess.run(["ip", "netns", "delete", name], check=True)
    return None


class Network:
    def __init__(self, folder):
        self.folder = folder
        self.addresses, self.processes = {}, {}
        self._prefix = f"evohedra-{uuid.uuid4().hex[:8]}"
        self._add_namespace("hub")
        for bridge in ("main", "detour"):
            self._ip("hub", f"link add {bridge} up type bridge")
        for tap, bridge in (("near", "main"), ("far", "detour")):
            self._ip("hub", f"tuntap add {tap} mode tap")
            self._ip("hub", f"link set {tap} master {bridge} up")

    def add_host(self, host):
        self._add_namespace(host)
        self.addresses[host] = f"10.77.0.{len(self.addresses) + 1}"
        self._ip("hub", f"link add {host} type veth peer eth0 netns {self._prefix}-{host}")
        self._ip("hub", f"link set {host} master main up")
        self._ip(host, f"address add {self.addresses[host]}/24 dev eth0")
        for link in ("lo", "eth0"):
            self._ip(host, f"link set {link} up")

    def on(self, host, *command):
        return ["ip", "netns", "exec", f"{self._prefix}-{host}", *map(str, command)]

    def start(self, host, *command, env=None):
        """A host runs one program."""
        with (self.folder / f"{host}.log").open("a") as log:
            self.processes[host] = subprocess.Popen(
                self.on(host, *command),
                cwd=self.folder,
                env=env,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def signal(self, host, number):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.processes[host].pid, number)

    def kill(self, host):
        self.signal(host, signal.SIGKILL)
        self.processes.pop(host).wait()

    @contextlib.contextmanager
    def frozen(self, host):
        self.signal(host, signal.SIGSTOP)
        try:
            yield
        finally:
            self.signal(host, signal.SIGCONT)

    @contextlib.contextmanager
    def cut(self, host, others):
        """Their packets to each other vanish without a word."""
        pairs = [pair for other in others for pair in ((host, other), (other, host))]
        for source, target in pairs:
            neighbour = f"{self.addresses[target]} lladdr {NOBODY} nud permanent"
            self._ip(source, f"neighbour replace {neighbour} dev eth0")
        try:
            yield
        finally:
            for source, target in pairs:
                self._ip(source, f"neighbour delete {self.addresses[target]} dev eth0")

    @contextlib.contextmanager
    def delayed(self, host, seconds):
        """In each direction. Many kernels lack netem, so the packets pass through a program."""
        relay = Path(__file__).with_name("relay.py")
        self.start("hub", sys.executable, relay, "near", "far", seconds)
        self._ip("hub", f"link set {host} master detour")
        try:
            yield
        finally:
            self._ip("hub", f"link set {host} master main")
            self.kill("hub")

    def close(self):
        for host in list(self.processes):
            self.kill(host)
        for host in (*self.addresses, "hub"):
            subprocess.run(["ip", "netns", "delete", f"{self._prefix}-{host}"], check=True)

    def _add_namespace(self, host):
        subprocess.run(["ip", "netns", "add", f"{self._prefix}-{host}"], check=True)

    def _ip(self, host, command):
        subprocess.run(["ip", "-netns", f"{self._prefix}-{host}", *command.split()], check=True)
