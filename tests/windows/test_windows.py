"""The wheel with Python for Windows, under Wine. `make test-windows` runs these."""

import json
import os
import pty
import re
import shlex
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import openpyxl
import pytest
from playwright.sync_api import expect

from browsing import click, go_to, says
from evohedra import Campaign
from helpers import EXAMPLES, NO_MODEL, number, read_csv, save, spec, until
from manual import follow
from windows import wine

# The share mode that Excel has: others may read the file, but not write or replace it.
HOLDER = """
import _winapi as win, sys
win.CreateFile(sys.argv[1], win.GENERIC_READ | win.GENERIC_WRITE, 1, 0, win.OPEN_EXISTING, 0, 0)
print("held", flush=True)
sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def no_program_outlives_its_test():
    yield
    subprocess.run(["wineserver", "--kill"], env=wine.environment(), check=False)


def evohedra(*arguments, code=0, folders=()):
    done = subprocess.run(
        [*wine.EVOHEDRA, *map(str, arguments)],
        input="",
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        env=wine.environment(*folders),
        timeout=300,
    )
    assert (done.returncode, "Traceback" in done.stdout) == (code, False), done.stdout
    return done.stdout


@contextmanager
def started(*command, **options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | {"text": True}
    with subprocess.Popen(command, env=wine.environment(), **pipes | options) as process:
        try:
            yield process
        finally:
            process.kill()


def create(**search):
    whole = number("a", 0, 99, "integer")
    evohedra("create", save(spec([whole], batch=3, budget=6, **NO_MODEL | search)))


def results():
    evohedra("export", "test", "-o", "all.csv")
    return [(row["status"], float(row["a"]), float(row["y"])) for row in read_csv("all.csv")]


def test_the_tutorial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    for name, command in {"evohedra": wine.EVOHEDRA, "python": wine.PYTHON}.items():
        (folder / name).write_text(f'#!/bin/sh\ntrue | {shlex.join(command)} "$@"\n')
        (folder / name).chmod(0o755)
    path = os.pathsep.join([str(folder), os.environ["PATH"]])
    follow("docs/tutorial.md", **wine.environment() | {"PATH": path})
    with Campaign.open("glaze") as campaign:
        assert campaign.status().evaluated == 30


def test_the_pages_show_although_the_registry_calls_scripts_plain_text(page):
    key = ["wine", "reg", "add", r"HKCR\.js", "/v", "Content Type", "/d", "text/plain", "/f"]
    subprocess.run(key, env=wine.environment(), check=True)
    create()
    with started(*wine.EVOHEDRA, "open", "--no-browser", "--port", "0") as server:
        link = next(found[0] for line in server.stdout if (found := re.search(r"http\S+", line)))
        page.goto(link)
        page.goto(link.split("/login")[0] + "/campaigns/test/plate")
        click(page, "Get the next plate")
        expect(page.locator("#plate tbody tr")).to_have_count(3)
        go_to(page, "Overview")
        says(page, "What is best so far?")


def test_a_run_with_a_command():
    create()
    Path("my model.py").write_text("import json, sys; print(2 * json.load(sys.stdin)['a'])")
    evohedra("run", "test", "--command", 'python "my model.py"', "--parallel", 2)
    assert [(status, y - 2 * a) for status, a, y in results()] == [("done", 0)] * 6


def test_a_simulator_file_needs_bash_and_then_runs():
    create()
    command = json.dumps('x={{a}}\necho "y = $((2 * x))"')
    Path("sim.toml").write_text(f"command = {command}\npatterns = {{ y = 'y = (\\d+)' }}\n")
    run = ("run", "test", "--simulator", "sim.toml")
    assert "install Git for Windows" in evohedra(*run, code=1)
    evohedra(*run, folders=[wine.BASH_FOLDER])
    assert [(status, y - 2 * a) for status, a, y in results()] == [("done", 0)] * 6


def test_ctrl_c_stops_a_run_and_fails_no_job():
    create()
    waiting = "import pathlib, time\ndef f(point):\n    pathlib.Path('begun').touch()\n"
    Path("model.py").write_text(waiting + "    time.sleep(600)\n")
    run = ("run", "test", "--function", "model.py:f")
    keyboard, terminal = pty.openpty()
    console = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with started("setsid", "--ctty", "--wait", *wine.EVOHEDRA, *run, **console) as process:
        until(Path("begun").exists)
        os.write(keyboard, b"\x03")
        assert process.wait(90) == 130
    Path("model.py").write_text("def f(point):\n    return 2 * point['a']\n")
    evohedra(*run)
    assert [(status, y - 2 * a) for status, a, y in results()] == [("done", 0)] * 6


def test_a_workbook_that_another_program_holds_is_read_and_not_replaced():
    create()
    evohedra("ask", "test", "-o", "plate.xlsx")
    book = openpyxl.load_workbook("plate.xlsx")
    for row in list(book.active.rows)[1:]:
        row[-1].value = 1.5
    book.save("plate.xlsx")
    filled = Path("plate.xlsx").read_bytes()
    with started(*wine.PYTHON, "-c", HOLDER, "plate.xlsx") as holder:
        assert holder.stdout.readline() == "held\n"
        assert "3 measured" in evohedra("tell", "test", "plate.xlsx")
        assert "close it there" in evohedra("ask", "test", "-o", "plate.xlsx", code=1)
        assert Path("plate.xlsx").read_bytes() == filled
        holder.communicate()
    assert "Wrote 3 jobs" in evohedra("ask", "test", "-o", "plate.xlsx")
    assert list(Path().glob("*.part")) == []


def test_a_draft_with_questions_needs_no_keyboard():
    Path("draft.bat").write_text("evohedra init couplings.csv < NUL\n")
    shutil.copy(EXAMPLES / "couplings.csv", ".")
    batch = ["wine", "cmd", "/c", "draft.bat"]
    subprocess.run(batch, input=b"", capture_output=True, env=wine.environment(), check=True)
    assert "yield (%)" in Path("problem.toml").read_text()


def test_what_needs_pytorch_says_so():
    fit = ("fit", EXAMPLES / "couplings.csv", "--target", "yield (%)", "--ignore", "notes")
    assert "needs PyTorch" in evohedra(*fit, "--model", "mlp", "--model", "gp")
    evohedra("create", save(spec(batch=30, models={"candidates": [{"family": "mlp"}]})))
    Path("model.py").write_text("def f(point):\n    return point['a']\n")
    assert "need PyTorch" in evohedra("run", "test", "--function", "model.py:f", code=1)
