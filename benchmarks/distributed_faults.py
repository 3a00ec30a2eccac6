"""Runs the farm of tests/distributed/faults.py for many jobs, under one fault after another.

It needs the right to make network namespaces.
"""

import sys
import tempfile
from pathlib import Path

import common

ROOT = Path(__file__).parent.parent
sys.path += [str(ROOT / "tests"), str(ROOT / "deploy")]

from distributed import faults, network  # noqa: E402

if __name__ == "__main__":
    given = common.options(__doc__, campaigns=20, batch=50, budget=1000, rounds=6)
    if reason := network.why_not():
        sys.exit(f"No network namespace can be made here: {reason}")
    with tempfile.TemporaryDirectory() as folder:
        print(found := faults.run_with_faults(Path(folder), **vars(given)))
    sys.exit(bool(found.lost or found.held_twice or found.unfinished or found.unlike_a_laptop))
