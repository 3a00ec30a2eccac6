"""Follows the examples on the manual's pages, as they are printed."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from helpers import EXAMPLES, ROOT, environment


def examples_in(page):
    return re.findall(
        r"^```(console|python|toml)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S
    )


def follow(*pages, **variables):
    """A block that starts with a file's name is added to that file, and console blocks are run.
    The other Python blocks are run at the end, as one program."""
    shutil.copytree(EXAMPLES, "examples")
    program = ""
    for page in pages:
        for kind, text in examples_in(page):
            if kind == "console":
                _converse(text, variables)
            elif name := re.match(r"# (\w+\.\w+)(, continued)?\n", text):
                with Path(name[1]).open("a") as file:
                    file.write(text)
            else:
                program += text
    if program:
        subprocess.run([sys.executable, "-c", program], check=True, env=environment(**variables))


def _converse(text, variables):
    steps = [step.splitlines() for step in re.split(r"^\$ ", text, flags=re.M)[1:]]
    # `set -e` overlooks a command after `!`, which is one that must be refused.
    commands = [f"{command} || exit 1" if command[0] == "!" else command for command, *_ in steps]
    script = "set -e\nexec 2>&1\n" + "\necho @@@\n".join(commands)
    done = subprocess.run(
        ["bash", "-c", script], env=environment(**variables), stdout=subprocess.PIPE, text=True
    )
    assert done.returncode == 0, done.stdout
    for (command, *expected), output in zip(steps, done.stdout.split("@@@"), strict=True):
        for line in expected:
            assert re.search(".*".join(map(re.escape, line.split("..."))), output), (
                f"{command}\n{output}"
            )
