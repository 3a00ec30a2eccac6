"""Measured catalysts through `evohedra run` with a command, and how quickly `status` answers."""

import csv
import json
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import common

import numpy as np

import protocol
import suite


def one_run(case, seed, table):
    with tempfile.TemporaryDirectory() as folder:

        def evohedra(*arguments):
            command = [sys.executable, "-m", "evohedra", *arguments]
            return subprocess.run(
                command, cwd=folder, check=True, capture_output=True, text=True
            ).stdout

        Path(folder, "oer.json").write_text(json.dumps(case.problem(seed, target=case.target)))
        evohedra(
            "run",
            "oer.json",
            "--command",
            shlex.join(
                [sys.executable, "-S", str(Path(__file__).with_name("lookup.py").resolve()), table]
            ),
        )
        rows = [
            row for row in csv.DictReader(evohedra("export", "benchmark").splitlines()) if row["y"]
        ]
        started = time.perf_counter()
        evohedra("status", "benchmark")
        seconds = time.perf_counter() - started
    ends = range(1, int(rows[-1]["generation"]) + 1)
    curve = [max(float(row["y"]) for row in rows if int(row["generation"]) <= end) for end in ends]
    return protocol.scored(case, curve) | {"seconds": [], "status": seconds}


if __name__ == "__main__":
    given = common.options(__doc__, data=None, runs=30)
    case = suite.oer(given.data, 3496)
    runs = [
        one_run(case, seed, str(Path(given.data, "oer_plate_3496.csv").resolve()))
        for seed in range(given.runs)
    ]
    print(
        "{mean:.1f} ± {error:.1f} evaluations, {misses} misses in {runs} runs".format(
            **protocol.summary(runs)
        )
    )
    print(f"`status` answers in {np.median([run['status'] for run in runs]):.2f} s")
