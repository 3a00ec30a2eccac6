"""A farm with a replica set and two servers, which suffers one fault after another as it works."""

import itertools
import json
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from distributed import evaluators
from distributed.network import Network
from evohedra import Campaign
from evohedra.http.server_leases import LAPSE_SECONDS, RENEW_SECONDS
from farm import PATH
from helpers import EVOHEDRA, drive, environment, spec, until

MEMBERS = ["mongo1", "mongo2", "mongo3"]
SERVERS = ["server1", "server2"]
WORKERS = ["worker1", "worker2"]
HOSTS = [*MEMBERS, "redis", *SERVERS, *WORKERS, "evaluators"]
TOKEN = "0123456789abcdef" * 2
CUT_SECONDS = 4
DELAY_SECONDS = 0.05
KINDS_OF_FAULT = 8
WORKING_SECONDS = 25
"""Of a round. For the rest of it, the faults keep the evaluators waiting."""
CREATE = """
import json, sys, evohedra
for problem in json.loads(sys.argv[1]):
    evohedra.Campaign.create(problem).close()
"""
READ = """
import json, sys, evohedra
opened = {name: evohedra.Campaign.open(name) for name in sys.argv[1:]}
print(json.dumps({k: {"state": v.status().state, "rows": v.rows()} for k, v in opened.items()}))
"""
ASK_MEMBER = """
import json, sys, pymongo
client = pymongo.MongoClient(sys.argv[1], directConnection=True, timeoutMS=2000)
print(json.dumps(client.admin.command(json.loads(sys.argv[2])), default=str))
"""


@dataclass
class Findings:
    acknowledged: int
    lost: list[str]
    """The jobs whose acknowledged result is not in the store."""
    held_twice: list[str]
    unfinished: list[str]
    unlike_a_laptop: list[str]
    """The campaigns that were suggested other recipes than on a laptop."""
    faults: int
    """How many came and went while the evaluators still had work."""


class Cluster:
    def __init__(self, network):
        self.network = network
        for host in HOSTS:
            network.add_host(host)
        address = network.addresses
        members = ",".join(address[one] for one in MEMBERS)
        self.urls = [f"http://{address[one]}:8000" for one in SERVERS]
        self.env = environment() | {
            "PATH": PATH,
            "EVOHEDRA_STORE": f"mongodb://{members}/evohedra?replicaSet=farm",
            "EVOHEDRA_BROKER": f"redis://{address['redis']}:6379/0",
            "EVOHEDRA_TOKEN": TOKEN,
        }

    def start(self):
        network, address = self.network, self.network.addresses
        for member in MEMBERS:
            self._start_member(member)
        redis = ["redis-server", "--bind", address["redis"], "--protected-mode", "no", "--save", ""]
        network.start("redis", *redis, env=self.env)
        for worker in WORKERS:
            network.start(worker, *EVOHEDRA, "worker", "--concurrency", 1, env=self.env)
        members = [{"_id": n, "host": address[one]} for n, one in enumerate(MEMBERS)]
        settings = {"electionTimeoutMillis": 2000, "heartbeatIntervalMillis": 500}
        config = {"_id": "farm", "members": members, "settings": settings}
        until(lambda: self._command(MEMBERS[0], {"replSetInitiate": config}))
        until(self.primary)
        for server in SERVERS:
            network.start(server, *EVOHEDRA, "serve", "--host", address[server], env=self.env)

    def run(self, program, *arguments):
        """Python, on the evaluators' host. Gives what it printed, or None if it failed."""
        command = self.network.on("evaluators", sys.executable, "-c", program, *arguments)
        done = subprocess.run(command, env=self.env, cwd=self.network.folder, capture_output=True)
        return None if done.returncode else done.stdout.decode()

    def primary(self):
        answers = (self._command(member, {"hello": 1}) for member in MEMBERS)
        primary = next((one["primary"] for one in answers if one and "primary" in one), "")
        return next((one for one in MEMBERS if primary == f"{self._address(one)}:27017"), None)

    def faults(self):
        """Each step brings about one, and mends it. The servers take turns."""
        network = self.network
        for server, other in itertools.cycle([SERVERS, SERVERS[::-1]]):
            with network.frozen(server):
                time.sleep(LAPSE_SECONDS + 2 * RENEW_SECONDS)
            yield
            network.kill(primary := until(self.primary))
            time.sleep(CUT_SECONDS)
            self._start_member(primary)
            yield
            with network.delayed(other, DELAY_SECONDS):
                time.sleep(CUT_SECONDS)
            yield
            for host, others in (
                (server, ["redis"]),
                (other, MEMBERS),
                (WORKERS[0], ["redis"]),
                (server, ["evaluators"]),
            ):
                with network.cut(host, others):
                    time.sleep(CUT_SECONDS)
                yield
            # It goes on taking writes for a moment, which are later rolled back.
            primary = until(self.primary)
            with network.cut(primary, set(MEMBERS) - {primary}):
                time.sleep(CUT_SECONDS)
            yield

    def _address(self, host):
        return self.network.addresses[host]

    def _start_member(self, member):
        (data := self.network.folder / member).mkdir(exist_ok=True)
        options = f"--replSet farm --bind_ip {self._address(member)} --nounixsocket --quiet"
        options += " --wiredTigerCacheSizeGB 0.25 --oplogSize 500"
        self.network.start(member, "mongod", "--dbpath", data, *options.split(), env=self.env)

    def _command(self, member, command):
        answer = self.run(ASK_MEMBER, self._address(member), json.dumps(command))
        return answer and json.loads(answer)


def run_with_faults(folder, campaigns, batch, budget, rounds):
    """A round has each kind of fault once. The evaluators are paced so that their jobs last."""
    seconds = rounds * WORKING_SECONDS
    problems = {
        # Only the first campaign has a model, which keeps the numerics from taking all the time.
        f"c{n}": spec(name=f"c{n}", batch=batch, budget=budget, seed=n, preset=preset)
        for n, preset in zip(range(campaigns), ["auto", *["plain-ga"] * campaigns], strict=False)
    }
    with closing(Network(folder)) as network:
        cluster = Cluster(network)
        cluster.start()
        assert cluster.run(CREATE, json.dumps([*problems.values()])) == ""
        plan = {
            "urls": cluster.urls,
            "token": TOKEN,
            "campaigns": list(problems),
            "job_seconds": seconds * evaluators.EVALUATORS_PER_CAMPAIGN / budget,
            "most_seconds": 5 * seconds + 300,
        }
        network.start("evaluators", sys.executable, evaluators.__file__, json.dumps(plan))
        working = network.processes["evaluators"]
        faults = 0
        for _ in itertools.islice(cluster.faults(), rounds * KINDS_OF_FAULT):
            if working.poll() is not None:
                break
            faults += 1
        log = Path(folder, "evaluators.log")
        assert working.wait() == 0, log.read_text()
        stored = json.loads(until(lambda: cluster.run(READ, *problems)))
    return _findings(folder, problems, stored, json.loads(log.read_text()), faults)


def _findings(folder, problems, stored, told, faults):
    values = {row["id"]: row["y"] for one in stored.values() for row in one["rows"]}
    unlike = []
    for name, problem in problems.items():
        with Campaign.create(problem, Path(folder, "laptop.db")) as laptop:
            drive(laptop, evaluators.measure)
            unlike += [name] * (_recipes(laptop.rows()) != _recipes(stored[name]["rows"]))
    return Findings(
        acknowledged=len(told["results"]),
        lost=[id for id, value in told["results"].items() if values.get(id) != value],
        held_twice=_held_twice(told["leases"]),
        unfinished=[name for name, one in stored.items() if one["state"] != "finished"],
        unlike_a_laptop=unlike,
        faults=faults,
    )


def _recipes(rows):
    return {row["id"]: (row["a"], row["b"]) for row in rows}


def _held_twice(leases):
    """The jobs that an evaluator got before another's lease on them had run out."""
    leases = sorted(leases, key=lambda lease: (lease["job"], lease["from"]))
    return [
        second["job"]
        for first, second in itertools.pairwise(leases)
        if first["job"] == second["job"]
        and max(first["from"], second["from"]) < min(map(_end, (first, second)))
    ]


def _end(lease):
    return datetime.fromisoformat(lease["until"]).timestamp() if lease["until"] else 0
