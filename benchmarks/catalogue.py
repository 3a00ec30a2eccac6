"""The time to create a campaign and to choose a batch, as a catalogue of molecules grows."""

import tempfile
import time
from pathlib import Path

import common

import numpy as np
from rdkit import Chem
from rdkit.Chem import Crippen

from evohedra import Campaign

PARTS = ("C", "CC", "C(C)", "O", "N", "C(=O)", "c1ccc(cc1)", "C(F)", "S", "C1CCN(CC1)", "C(O)")


def molecules(count, rng):
    found = set()
    while len(found) < count:
        found.add("C" + "".join(rng.choice(PARTS, rng.integers(3, 9))) + "C")
    return sorted(found)


def measure(point):
    log_p = Crippen.MolLogP(Chem.MolFromSmiles(point["molecule"]))
    return -((log_p - 6) ** 2) - (point["temperature"] - 70) ** 2 / 400


def timed(work):
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def seconds(count, batches, folder):
    table = Path(folder, f"{count}.csv")
    table.write_text("\n".join(["smiles", *molecules(count, np.random.default_rng(count))]))
    problem = {
        "name": f"catalogue-{count}",
        "objectives": [{"name": "y", "goal": "maximize"}],
        "variables": [
            {"name": "molecule", "type": "categorical", "descriptors": table},
            {"name": "temperature", "type": "continuous", "bounds": [20, 120]},
        ],
        "search": {"batch": 24},
    }
    campaign, creating = timed(lambda: Campaign.create(problem, Path(folder, "run.db")))
    asking = []
    with campaign:
        for _ in range(batches):
            jobs, took = timed(campaign.ask)
            campaign.tell({job.id: measure(job.point) for job in jobs})
            asking.append(took)
    return [f"{count:,}", *(f"{one:.1f}" for one in (creating, asking[0], max(asking[1:])))]


def main():
    given = common.options(__doc__, ("1000", "10000", "100000"), batches=3)
    with tempfile.TemporaryDirectory() as folder:
        rows = [seconds(int(count), given.batches, folder) for count in given.parts]
    common.table(["molecules", "create", "first batch", "slowest later batch"], rows)


if __name__ == "__main__":
    main()
