"""Short ways to write problems and to drive campaigns."""

import csv
import json
import os
import subprocess
import sys
import time
import uuid
from pathlib import Path

from evohedra import Campaign, Problem
from evohedra.state.database import Database
from evohedra.store.base import Store

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
EVOHEDRA = [sys.executable, "-m", "evohedra"]
# Most tests are not about models, and loading torch would be most of their time.
GP_ONLY = {"models": {"candidates": [{"family": "gp"}]}}
NO_MODEL = {"preset": "plain-ga"}


def mixture(components, name="mix", **rules):
    return {"name": name, "type": "mixture", "components": list(components), **rules}


def number(name, low=0, high=1, kind="continuous", **rules):
    return {"name": name, "type": kind, "bounds": [low, high], **rules}


def category(name, values, **rules):
    return {"name": name, "type": "categorical", "values": list(values), **rules}


def linear(terms, **limits):
    return {
        "type": "linear",
        "terms": terms if isinstance(terms, dict) else dict.fromkeys(terms, 1),
        **limits,
    }


def spec(variables=None, constraints=(), goal="maximize", name="test", objectives=None, **search):
    return {
        "name": name,
        "objectives": objectives or [{"name": "y", "goal": goal}],
        "variables": variables or [number("a"), number("b")],
        "constraints": list(constraints),
        "search": {"batch": 4, **({} if "preset" in search else GP_ONLY), **search},
    }


def start(data=None, store=None, **options):
    if isinstance(store, Store):
        store = Database(store)
    return Campaign.create(
        Problem.model_validate(data or spec()), store or f"{uuid.uuid4()}.db", **options
    )


def hill(point):
    return -((point["a"] - 0.3) ** 2) - (point["b"] - 0.6) ** 2


def drive(campaign, measure=hill, generations=10**6):
    """Runs generations until the end, and returns the points of each."""
    batches = []
    while len(batches) < generations and (jobs := campaign.ask()):
        campaign.tell({job.id: measure(job.point) for job in jobs})
        batches.append([job.point for job in jobs])
    return batches


def flat(batches):
    return [point for batch in batches for point in batch]


def save(data, path="problem.json"):
    Path(path).write_text(json.dumps(data))
    return path


def environment(**extra):
    folders = [Path(sys.executable).parent, os.environ["PATH"], ROOT / ".servers/bin"]
    return os.environ | {"PATH": os.pathsep.join(map(str, folders))} | extra


def cli(*arguments, code=0):
    """Runs the real command and returns all that it printed."""
    done = subprocess.run(
        [*EVOHEDRA, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=environment(),
        timeout=240,
    )
    assert done.returncode == code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done.stdout if "--json" in arguments and not code else done.stdout + done.stderr


def read_csv(path):
    with Path(path).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def write_csv(path, rows, encoding="utf-8", **dialect):
    with Path(path).open("w", newline="", encoding=encoding) as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)


def until(condition, seconds=90):
    """Waits for something that must happen. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.05)
    return value
