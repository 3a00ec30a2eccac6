"""Keeps finished runs on disk, so that a long comparison can be stopped and continued."""

import json
import multiprocessing
import time
from pathlib import Path

FOLDER = Path(__file__).parent / "results"


def runs(label, seeds, measure, cap):
    """The runs of these seeds. Missing ones are made in a process of their own, until the cap.

    The cap counts earlier sittings too. The run that passes it may finish, within as long again:
    cutting it off would favour short runs, which are the good ones.
    """
    path = FOLDER / f"{label}.jsonl"
    FOLDER.mkdir(exist_ok=True)
    known = _read(path)
    missing = [seed for seed in seeds if seed not in known]
    left = cap - sum(run["wall"] for run in known.values())
    if missing and left > 0:
        process = multiprocessing.get_context("fork").Process(
            target=_fill, args=(path, missing, measure, left)
        )
        process.start()
        process.join(left + cap)
        if process.is_alive():
            process.kill()
            _append(path, {"seed": None, "wall": left + cap})
        known = _read(path)
    return [known[seed] for seed in seeds if seed in known]


def _fill(path, seeds, measure, seconds):
    deadline = time.monotonic() + seconds
    for seed in seeds:
        if (started := time.monotonic()) > deadline:
            return
        _append(path, measure(seed) | {"seed": seed, "wall": time.monotonic() - started})


def _append(path, run):
    with path.open("a") as file:
        print(json.dumps(run), file=file)


def _read(path):
    lines = path.read_text().splitlines() if path.exists() else []
    return {run["seed"]: run for run in map(json.loads, lines)}
