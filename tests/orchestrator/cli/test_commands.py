import json
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from evohedra.cli import app
from helpers import (
    EXAMPLES,
    ROOT,
    category,
    cli,
    linear,
    mixture,
    number,
    read_csv,
    save,
    spec,
    write_csv,
)


@pytest.mark.slow
def test_a_plate_goes_out_and_comes_back():
    assert "76 combinations of ingredients" in cli("check", EXAMPLES / "hcn.toml")
    cli("create", EXAMPLES / "hcn.toml")
    cli("ask", "hcn", "-o", "plate.csv")
    rows = read_csv("plate.csv")
    assert list(rows[0]) == [
        "id",
        "support",
        "temperature",
        "Pt",
        "Ir",
        "Au",
        "Ni",
        "Co",
        "Re",
        "Yield (%)",
    ]
    write_csv("plate.csv", [row | {"Yield (%)": i} for i, row in enumerate(rows)])
    assert "is not stored" in cli("ask", "hcn", "-o", "plate.csv", code=1)
    assert "12 measured" in cli("tell", "hcn", "plate.csv")
    cli("ask", "hcn", "-o", "plate.csv")
    status = json.loads(cli("status", "hcn", "--json"))
    assert (status["state"], status["generation"], status["evaluated"]) == ("running", 2, 12)
    assert (status["best"]["id"], status["best"]["values"]) == (rows[-1]["id"], {"Yield (%)": 11})


@pytest.mark.slow
def test_an_infeasible_problem_is_refused_and_no_store_is_made():
    file = save(spec([mixture("ab")], [linear("ab", max=0.5)]))
    for command in ("check", "create"):
        assert "constraint 1 (a + b is at most 0.5)" in cli(command, file, code=1)
    assert not Path("evohedra.db").exists()


@pytest.mark.parametrize(
    ("variables", "sentence"),
    [
        ([number("a")], "Its recipes differ only in their amounts."),
        ([category("gas", "xyz")], "It allows 3 combinations of choices."),
        ([category("gas", "xyz"), number("a")], "3 combinations of choices, each with many"),
        ([mixture("abc", active=[1, 2])], "6 combinations of ingredients, each with many"),
    ],
)
def test_check_says_how_large_a_problem_is(variables, sentence):
    assert sentence in CliRunner().invoke(app, ["check", save(spec(variables))]).output


def test_every_command_option_and_argument_has_a_help_text():
    for name, command in get_command(app).commands.items():
        assert command.help, name
        assert [parameter.name for parameter in command.params if not parameter.help] == [], name


@pytest.mark.slow
@pytest.mark.parametrize("verb, needed", [("jobs", set()), ("status", {"numpy"})])
def test_a_command_loads_no_library_that_it_does_not_need(verb, needed):
    cli("create", save(spec()))
    command = [sys.executable, "-X", "importtime", "-m", "evohedra", verb, "test"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "evohedra.analysis.status" in imported
    large = {"torch", "scipy", "numpy", "celery", "pymongo", "fastapi", "openpyxl"}
    assert imported & large == needed


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_when_installed_outside_the_checkout(source, tmp_path):
    def run(*command, **options):
        return subprocess.run(
            command, check=True, stdout=subprocess.PIPE, text=True, **options
        ).stdout

    junk = shutil.ignore_patterns(".*", "__pycache__", "results", "*.db")
    copy = shutil.copytree(ROOT, tmp_path / "copy", ignore=junk)
    if source == "git":
        for words in (
            "init -q",
            "add .",
            "-c user.name=test -c user.email=test@example.org commit -qm all",
        ):
            run("git", *words.split(), cwd=copy)
        target = f"git+{copy.as_uri()}"
    else:
        run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", cwd=copy)
        target = next(copy.glob("dist/*.whl"))

    # The new environment borrows the dependencies. A path added this way brings no editable
    # install.
    venv.create("env")
    site = sysconfig.get_path("purelib", vars={"base": tmp_path / "env"})
    Path(site, "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    run(
        "env/bin/python",
        "-m",
        "pip",
        "install",
        "-q",
        "--no-deps",
        "--no-build-isolation",
        "--ignore-installed",
        target,
    )
    shutil.rmtree(copy)
    assert run("env/bin/python", "-c", "import evohedra_worker as w; print(w.__file__)").startswith(
        site
    )
    printed = run("env/bin/evohedra", "demo")
    assert "Best recipe: support = " in printed
    afresh, informed = re.findall(r"([\d.]+)  (?:starting|learning) from", printed)
    assert float(informed) > 2 * float(afresh)
    assert sum(map(float, re.findall(r"([\d.]+) uL of", printed))) == 150
    (first_batch,) = re.findall(r"\n +16 +([\d.]+)", printed)
    (with_quick_tests,) = re.findall(r"([\d.]+)  from \d+ quick tests", printed)
    assert float(with_quick_tests) > 2 * float(first_batch)
    measured, predicted = Path("demo-report.html").read_text().split("Predicted by the model")
    assert [part.count("<small>noble share") for part in (measured, predicted)] == [5, 3]


@pytest.mark.slow
def test_fit_refuses_to_draw_a_model_that_is_no_network_before_it_fits_any():
    Path("table.csv").write_text("x,y\n" + "".join(f"{x % 7},{x % 7 * 2}\n" for x in range(20)))
    printed = cli("fit", "table.csv", "--target", "y", "--model", "gp", "--draw", "a.svg", code=1)
    assert printed.strip() == "--draw needs --model evolved-net or evolved-rnn."
