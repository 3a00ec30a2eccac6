"""What Evohedra adds to each job of a simulator, and the memory that a large file takes.

`--slurm PARTITION` also sends jobs to the Slurm that `sbatch` reaches.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import common

from evohedra import Campaign
from server import Server

sys.path.insert(0, str(Path(__file__).parent.parent / "deploy"))
from farm import Farm

EVOHEDRA = [sys.executable, "-m", "evohedra"]
FEW, MANY = 100, 400
SIMULATOR = {"template": "case", "command": "cp in.json out.json; echo done", "results": "out.json"}


def problem(budget):
    """With no model, so that the time to choose a batch is not counted."""
    return {
        "name": "b",
        "objectives": [{"name": "y", "goal": "maximize"}],
        "variables": [{"name": name, "type": "continuous", "bounds": [0, 1]} for name in "ab"],
        "search": {"preset": "plain-ga", "batch": FEW, "budget": budget},
    }


def measured(folder, *arguments):
    """The seconds, the CPU seconds with those of its children, and the peak MB of a command.

    The peak that `wait4` gives would be at least that of this process, from which it forks.
    """
    started = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([*EVOHEDRA, *arguments], cwd=folder, **quiet)
    peak = 0
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        time.sleep(0.02)
        peak = peak_megabytes(process) or peak
    _, status, usage = ended
    assert not status
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak


def campaign_seconds(budget, simulator, over_http):
    with tempfile.TemporaryDirectory(dir=".") as folder:
        Path(folder, "case").mkdir()
        Path(folder, "case/in.json").write_text('{"y": {{a}}, "b": {{b}}}')
        Path(folder, "sim.json").write_text(json.dumps(simulator))
        Campaign.create(problem(budget), Path(folder, "evohedra.db")).close()
        options = ["--simulator", "sim.json"] if simulator else ["--command", "echo 1"]
        if not over_http:
            wall, cpu, _ = measured(folder, "run", "b", *options)
            return cpu if "scheduler" in (simulator or ()) else wall
        with closing(Server(folder)) as server:
            return measured(folder, "evaluate", "b", "--url", server.url, *options)[0]


def overhead(given):
    ways = {
        "`run --command`": (None, False),
        "`run --simulator`": (SIMULATOR, False),
        "`evaluate --simulator`": (SIMULATOR, True),
    }
    if given.slurm:
        scheduler = {"type": "slurm", "partition": given.slurm}
        ways["`run` with Slurm, CPU time"] = (SIMULATOR | {"scheduler": scheduler}, False)
    rows = []
    for name, way in ways.items():
        seconds = campaign_seconds(MANY, *way) - campaign_seconds(FEW, *way)
        rows.append([name, f"{1000 * seconds / (MANY - FEW):.0f}"])
    common.table(["", "ms a job"], rows)


def peak_megabytes(process):
    """0 once it has ended."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(found[1]) / 1e3 if found else 0


def transfer(folder, store, megabytes):
    """Seconds up and down, and by how much the peak memory passes that for a tiny file."""
    os.environ["EVOHEDRA_STORE"] = store
    with Campaign.create(problem(FEW)) as campaign:
        ids = [job.id for job in campaign.ask()]
    Path(folder, "tiny").write_text("x")
    with Path(folder, "large").open("wb") as file:
        file.writelines(os.urandom(10**6) for _ in range(megabytes))
    with closing(Server(folder)) as server:
        runs = []
        for id, name in zip(ids, ("tiny", "large"), strict=False):
            up = measured(folder, "attach", "b", id, name, "--url", server.url)
            down = measured(folder, "fetch", "b", id, "--url", server.url)
            runs.append((up[0], down[0], max(up[2], down[2]), peak_megabytes(server.process)))
    tiny, large = runs
    memory = [f"{large[side]:.0f} (+{large[side] - tiny[side]:.0f})" for side in (2, 3)]
    return [f"{large[0]:.1f}", f"{large[1]:.1f}", *memory]


def files(given):
    with tempfile.TemporaryDirectory(dir=".") as folder:
        rows = [["SQLite", *transfer(folder, str(Path(folder, "s.db").resolve()), given.megabytes)]]
    with (
        tempfile.TemporaryDirectory(dir=".") as folder,
        closing(Farm(Path(folder, "farm").resolve())) as farm,
    ):
        farm.start("mongo")
        rows += [["MongoDB", *transfer(folder, farm.settings["EVOHEDRA_STORE"], given.megabytes)]]
    common.table(["", "up, s", "down, s", "client's peak MB", "server's peak MB"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (overhead, files)}
    given = common.options(__doc__, parts, slurm=None, megabytes=500)
    for name in given.parts:
        parts[name](given)
