"""The manual's examples, run as they are printed. `make docs` checks the manual's own links."""

import re
import runpy
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from evohedra import Campaign, Client
from evohedra_schemas.families import FAMILIES
from evohedra_schemas.search import Method, Search
from evohedra_worker.models.base import TrainingSet
from farm import Farm
from helpers import ROOT, read_csv, until
from institute import Receiver
from manual import examples_in, follow
from remote import Server


def how_to(*names):
    return [f"docs/how-to/{name}.md" for name in names]


# Pages that go on from each other are followed in one folder, in this order.
STORIES = {
    "readme": ["README.md"],
    "tutorial": [*how_to("install"), "docs/tutorial.md"],
    "problems": [*how_to("describe-a-problem"), "docs/reference/problem-file.md"],
    "method": ["docs/reference/method.md"],
    "drafts": how_to("draft-a-problem"),
    "simulator": how_to("use-a-simulator"),
    "pipetting": how_to("pipette-a-plate"),
    "descriptors": how_to("describe-labels"),
    "related": how_to("learn-from-a-campaign"),
    "fidelities": how_to("use-fidelities"),
    "coating": how_to("formulate-a-coating"),
    "catalysts": how_to("screen-catalysts"),
    "robust": how_to("find-robust-conditions"),
    "life": how_to("manage-campaigns"),
    "python": how_to("python"),
    "learners": how_to("understand-results"),
}
WEEK = how_to("run-a-plate", "see-the-results", "change-the-problem")
SERVER = how_to("connect-a-robot", "back-up")
INSTITUTE = how_to("share-a-server")


@pytest.mark.slow
@pytest.mark.parametrize("story", STORIES)
def test_pages_work_as_printed(story):
    follow(*STORIES[story])
    assert len(list(Path().iterdir())) > 1


@pytest.mark.slow
def test_the_week_in_the_laboratory(location):
    follow(*WEEK, EVOHEDRA_STORE=location)
    rows = {row["id"]: row for row in read_csv("all.csv")}
    assert [rows[f"week-g1-00{n}"]["status"] for n in (2, 3, 4, 8)] == [
        "done",
        "failed",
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


@pytest.mark.slow
def test_the_pages_on_a_server(tmp_path):
    with closing(Server(tmp_path)) as server:
        follow(*SERVER, EVOHEDRA_URL=server.url, EVOHEDRA_TOKEN=server.token)
    with Campaign.open("hcn", "laptop.db") as campaign:
        assert campaign.status().evaluated == 60


@pytest.mark.slow
def test_the_week_of_two_groups_a_robot_and_a_guest(tmp_path):
    with closing(Farm(tmp_path / ".farm")) as farm, closing(Receiver()) as scheduler:
        farm.start("mongo", "redis")
        farm.start("orchestrator", "worker")
        farm.write_env()
        follow(*INSTITUTE, EVOHEDRA_URL=farm.url, SCHEDULER=scheduler.url)
        until(lambda: scheduler.events()[-1]["type"] == "campaign.finished")
    assert {event["data"]["group"] for event in scheduler.events()} == {"electrodes"}
    with Client("restored.db") as restored:
        restored.restore("friday.dump")
        who = {
            name: {entry.who for entry in Campaign.open(name, restored).history()[:-1]}
            - {"Evohedra"}
            for name in ("week", "hcn")
        }
    assert who == {  # But for the last entry, which is that of the restore.
        "week": {"ada@example.org", "bo@example.org"},
        "hcn": {"cy@example.org", "arm (evaluator)"},
    }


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


def test_every_page_with_examples_is_followed():
    followed = {page for story in [*STORIES.values(), WEEK, SERVER, INSTITUTE] for page in story}
    pages = [str(path.relative_to(ROOT)) for path in ROOT.glob("docs/**/*.md")]
    assert [page for page in pages if examples_in(page) and page not in followed] == []


def test_every_link_from_the_top_folder_leads_somewhere():
    for page in ROOT.glob("*.md"):
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = ROOT / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                heading = f"# {anchor.replace('-', ' ')}\n"
                assert heading in path.read_text().lower(), f"{page.name}: {anchor}"


def test_every_path_that_the_manual_names_exists():
    folders = "orchestrator|worker|schemas|tests|benchmarks|deploy|examples|docs"
    made_by_running = {"benchmarks/results/"}
    for page in [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *ROOT.glob("docs/**/*.md")]:
        named = set(re.findall(rf"`((?:{folders})/[\w./-]*)`", page.read_text()))
        to_be_written = {path for path in named if path.endswith("/nearest.py")}
        for path in named - made_by_running - to_be_written:
            assert (ROOT / path).exists(), f"{page.name}: {path}"


@pytest.mark.parametrize("package", ["orchestrator/evohedra/", "worker/evohedra_worker/"])
def test_the_map_of_the_code_lists_exactly_what_a_package_has(package):
    text = (ROOT / "docs/code-map.md").read_text()
    table = text.split(f"| In `{package}`")[1].split("\n\n")[0]
    listed = re.findall(r"^\| `([\w.]+)/?`", table, re.M)
    paths = (ROOT / package).glob("[a-z]*")
    present = [path.name for path in paths if path.suffix == ".py" or any(path.glob("*.py"))]
    assert sorted(listed) == sorted(present)


def test_every_setting_of_the_search_is_explained():
    """The schema's page is made of these descriptions."""
    steps = [field.annotation for field in Method.model_fields.values()]
    for model in [Search, *FAMILIES.values(), *steps]:
        keys = model.model_json_schema()["properties"]
        assert [key for key in keys if not keys[key].get("description")] == [], model


def test_every_family_is_listed():
    text = (ROOT / "docs/reference/families.md").read_text()
    assert sorted(re.findall(r"^\| \[`([\w-]+)`\]", text, re.M)) == sorted(FAMILIES)
