"""A real Slurm with one node, on loopback, with its own key and its own folder."""

import getpass
import os
import socket
import subprocess
import tempfile
from pathlib import Path

from farm import free_ports
from helpers import until
from programs import PATH

CPUS = 16
"""What the node claims to have, whatever the machine has."""
_SETTINGS = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge.socket
SlurmUser={user}
SlurmdUser={user}
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=1000,sched_interval=1
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
KillWait=2
MinJobAge=2
ReturnToService=2
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs={cpus} RealMemory=8000
PartitionName=main Nodes=node Default=YES PriorityTier=1
PartitionName=urgent Nodes=node PriorityTier=2 PreemptMode=OFF
"""


class Cluster:
    def __init__(self):
        self._temporary = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._folder = folder = Path(self._temporary.name)
        self._processes = []
        settings = _SETTINGS.format(
            host=socket.gethostname().partition(".")[0],
            ports=free_ports(2),
            folder=folder,
            user=getpass.getuser(),
            cpus=CPUS,
        )
        (folder / "slurm.conf").write_text(settings)
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        self.variables = {"SLURM_CONF": str(folder / "slurm.conf")}

    def start(self):
        files = [f"--{kind}-file={self._folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        self._spawn("munged", "-F", "--force", f"--socket={self._folder}/munge.socket", *files)
        until((self._folder / "munge.socket").exists)
        self._spawn("slurmctld", "-D")
        self._spawn("slurmd", "-D", "-N", "node")
        until(lambda: self.run("sinfo", "--noheader", "--format=%t", check=False) == ["idle"])

    def run(self, *command, check=True):
        """The lines that a Slurm command prints."""
        done = subprocess.run(
            list(map(str, command)), env=os.environ | self.variables, capture_output=True, text=True
        )
        assert not (check and done.returncode), done.stderr
        return done.stdout.splitlines()

    def jobs(self, states="PENDING,RUNNING"):
        """Slurm's id of each job in these states, by its name."""
        lines = self.run("squeue", "--noheader", f"--states={states}", "--format=%j %i")
        return dict(line.rsplit(" ", 1) for line in lines)

    def clear(self):
        self.run("scancel", f"--user={getpass.getuser()}")
        until(lambda: not self.jobs("PENDING,RUNNING,COMPLETING"))

    def close(self):
        for process in reversed(self._processes):
            process.kill()
            process.wait()
        self._temporary.cleanup()

    def _spawn(self, *command):
        with (self._folder / f"{command[0]}.log").open("w") as log:
            env = os.environ | self.variables | {"PATH": PATH}
            self._processes.append(subprocess.Popen(command, env=env, stdout=log, stderr=log))
