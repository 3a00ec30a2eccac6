"""A process that evaluates one job after another, for as long as its parent lives.

It is run by its path, so that it starts without importing Evohedra. Lines of JSON come in on
standard input and go out on standard output. Each request names a command or a function.
"""

import contextlib
import functools
import importlib
import json
import os
import queue
import runpy
import shutil
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil


class NoSuchFunction(Exception):
    pass


def kill_tree(pid: int) -> None:
    """Kills a process and all that it started, the process itself last."""
    with contextlib.suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in [*root.children(recursive=True), *([] if pid == os.getpid() else [root])]:
            with contextlib.suppress(psutil.Error):
                process.kill()
    if hasattr(os, "killpg"):  # Also reaches what was left running in the background.
        with contextlib.suppress(OSError):
            os.killpg(pid, 9)


def run_command(command: str | list[str], cwd: str, stdin: str, stdout: str, stderr: str) -> int:
    """A text is for the system's shell, and a list is a program with its arguments."""
    # Files, not pipes: a chatty simulator cannot fill the memory, nor a stray child block the end.
    with (
        Path(stdin).open("rb") as given,
        Path(stdout).open("wb") as out,
        Path(stderr).open("wb") as err,
    ):
        is_text = isinstance(command, str)
        done = subprocess.run(command, shell=is_text, cwd=cwd, stdin=given, stdout=out, stderr=err)
        return done.returncode


@functools.cache
def load(name: str) -> Callable[[object], object]:
    source, _, attribute = name.rpartition(":")
    if source.endswith(".py"):
        sys.path.insert(0, str(Path(source).resolve().parent))
        members = runpy.run_path(source, run_name=Path(source).stem)
    else:
        members = vars(importlib.import_module(source))
    if not callable(function := members.get(attribute)):
        raise NoSuchFunction(f"{source} has no function {attribute!r}")
    return lambda point: function(point)


def describe(error: BaseException) -> str:
    if isinstance(error, NoSuchFunction):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"


def main(*temporary_folders: str) -> None:
    requests = os.fdopen(os.dup(0))
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # What the user's function prints must not get among the answers.
    sys.path[0] = str(Path.cwd())
    inbox: queue.Queue[str] = queue.Queue()

    def listen() -> None:
        for line in requests:
            inbox.put(line)
        for folder in temporary_folders:  # The parent was killed, and cannot do it.
            shutil.rmtree(folder, ignore_errors=True)
        kill_tree(os.getpid())
        os._exit(0)

    threading.Thread(target=listen).start()  # No daemon: it must get to finish its killing.
    while True:
        request = json.loads(inbox.get())
        os.environ.update(request.pop("environment"))
        try:
            if "command" in request:
                value: object = run_command(**request)
            else:
                value = load(request["function"])(request["point"])
            answer = json.dumps({"value": value}, default=_plain)
        except Exception as error:  # Whatever the user's code raises is that job's error.
            answer = json.dumps({"error": describe(error)})
        print(answer, file=answers, flush=True)


def _plain(value: Any) -> object:
    return value.tolist() if hasattr(value, "tolist") else repr(value)


if __name__ == "__main__":
    main(*sys.argv[1:])
