"""The manual's examples, run as they are printed."""

import re
import runpy
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from evohedra import Campaign
from evohedra.cli import app
from evohedra_schemas.families import FAMILIES
from evohedra_schemas.search import Method, Search
from evohedra_worker.models.base import TrainingSet
from helpers import EXAMPLES, ROOT, environment, read_csv
from remote import Server

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def follow(page, **variables):
    """A block that starts with a file's name is saved, and the others are run."""
    shutil.copytree(EXAMPLES, "examples")
    for kind, text in re.findall(
        r"^```(console|python|toml)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S
    ):
        if kind == "console":
            _converse(text, variables)
        elif name := re.match(r"# (\w+\.\w+)\n", text):
            Path(name[1]).write_text(text)
        else:
            subprocess.run([sys.executable, "-c", text], check=True, env=environment(**variables))


def _converse(text, variables):
    steps = [step.splitlines() for step in re.split(r"^\$ ", text, flags=re.M)[1:]]
    script = "set -e\nexec 2>&1\n" + "\necho @@@\n".join(command for command, *_ in steps)
    done = subprocess.run(
        ["bash", "-c", script], env=environment(**variables), stdout=subprocess.PIPE, text=True
    )
    assert done.returncode == 0, done.stdout
    for (command, *expected), output in zip(steps, done.stdout.split("@@@"), strict=True):
        for line in expected:
            assert re.search(".*".join(map(re.escape, line.split("..."))), output), (
                f"{command}\n{output}"
            )


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        *(f"docs/{name}.md" for name in ("quickstart", "problem-file", "reference", "learners")),
    ],
)
def test_a_page_works_as_printed(page):
    follow(page)
    assert len(list(Path().iterdir())) > 1


def test_the_week_in_the_laboratory(location):
    follow("docs/laboratory.md", EVOHEDRA_STORE=location)
    rows = {row["id"]: row for row in read_csv("all.csv")}
    assert [rows[f"week-g1-00{n}"]["status"] for n in (2, 3, 4, 8)] == [
        "done",
        "cancelled",
        "excluded",
        "unmakeable",
    ]
    assert rows["week-g1-002"]["Yield (%)"] == "41.5"
    assert sum(float(rows["week-g1-005"][metal]) for metal in ("Pt", "Ir", "Ni", "Co")) == 102.5
    assert (
        len({row["temperature"] for row in rows.values() if row["generation"] in ("1", "2")}) == 1
    )
    with Campaign.open("week", location) as campaign:
        status = campaign.status()
    assert (status.evaluated, status.imported, status.unmakeable, status.pending) == (45, 5, 2, 24)
    assert status.best.values["Selectivity (%)"] >= 80
    assert not status.best.point.get("Ir")


def test_the_operators_page(tmp_path):
    with closing(Server(tmp_path)) as server:
        follow("docs/farm.md", EVOHEDRA_URL=server.url, EVOHEDRA_TOKEN=server.token)
    with Campaign.open("hcn", "laptop.db") as campaign:
        assert campaign.status().evaluated == 60


def test_the_contributors_model_family_learns():
    follow("CONTRIBUTING.md")
    settings, family = (
        runpy.run_path("settings.py")["Nearest"](),
        runpy.run_path("nearest.py")["MODEL"],
    )
    x, one = np.linspace(0, 1, 60)[:, None], np.arange(1)
    _, held_out = family.train(
        settings, TrainingSet(x, x[:, 0], one, one, one < 0), np.arange(60)[None] % 5, None
    )
    assert held_out[0] == pytest.approx(x[:, 0], abs=0.05)


def test_every_link_leads_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            assert (path := page.parent / target if target else page).exists(), (
                f"{page.name}: {target}"
            )
            assert not anchor or f"# {anchor.replace('-', ' ')}\n" in path.read_text().lower(), (
                f"{page.name}: {anchor}"
            )


def test_every_command_and_setting_is_in_the_reference():
    commands, settings = (
        (ROOT / f"docs/{name}.md").read_text() for name in ("reference", "problem-file")
    )
    assert [one.name for one in app.registered_commands if f"`{one.name}`" not in commands] == []
    classes = [
        Search,
        *FAMILIES.values(),
        *(field.annotation for field in Method.model_fields.values()),
    ]
    assert [
        key
        for one in classes
        for key in one.model_fields
        if not re.search(rf"[`.]{key}\b", settings)
    ] == []
