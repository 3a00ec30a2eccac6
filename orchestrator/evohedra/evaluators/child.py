"""A process that evaluates one point after another, for as long as its parent lives.

It is run by its path, so that it starts without importing Evohedra. Lines of JSON come in on
standard input and go out on standard output.
"""

import contextlib
import importlib
import json
import os
import queue
import runpy
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import psutil

MAX_ANSWER_BYTES = 2**26
"""The longest last line that a command may print."""
BLOCK_BYTES = 2**16


class CommandFailed(Exception):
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


def run_command(command: str, point: object) -> object:
    # Files, not pipes: a chatty simulator cannot fill the memory, nor a stray child block the end.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        text = json.dumps(point) + "\n"
        code = subprocess.run(
            command, shell=True, input=text.encode(), stdout=out, stderr=err
        ).returncode
        if code:
            complaint = _tail(err) or _tail(out)
            raise CommandFailed(f"exit code {code}: {complaint[-1500:]}".rstrip(": "))
        last = _last_line(out)
    try:
        return json.loads(last)
    except (ValueError, RecursionError):
        found = f"its last line is not JSON: {last[:200]!r}" if last else "it printed nothing"
        raise CommandFailed(found) from None


def load(name: str) -> Callable[[object], object]:
    source, _, attribute = name.rpartition(":")
    if source.endswith(".py"):
        sys.path.insert(0, str(Path(source).resolve().parent))
        members = runpy.run_path(source, run_name=Path(source).stem)
    else:
        members = vars(importlib.import_module(source))
    if not callable(function := members.get(attribute)):
        raise CommandFailed(f"{source} has no function {attribute!r}")
    return lambda point: function(point)


def describe(error: BaseException) -> str:
    if isinstance(error, CommandFailed):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"


def main(kind: str, target: str) -> None:
    requests = os.fdopen(os.dup(0))
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # What the user's function prints must not get among the answers.
    sys.path[0] = str(Path.cwd())
    inbox: queue.Queue[str] = queue.Queue()

    def listen() -> None:
        for line in requests:
            inbox.put(line)
        kill_tree(os.getpid())
        os._exit(0)

    threading.Thread(target=listen).start()  # No daemon: it must get to finish its killing.
    function = None
    while True:
        point = json.loads(inbox.get())
        try:
            if kind == "command":
                values = run_command(target, point)
            else:
                function = function or load(target)
                values = function(point)
            answer = json.dumps({"values": values}, default=_plain)
        except Exception as error:  # Whatever the user's code raises is that job's error.
            answer = json.dumps({"error": describe(error)})
        print(answer, file=answers, flush=True)


def _plain(value: Any) -> object:
    return value.tolist() if hasattr(value, "tolist") else repr(value)


def _tail(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - BLOCK_BYTES))
    return file.read().decode(errors="replace").strip()


def _last_line(file: IO[bytes]) -> str:
    """The last line that is not blank. Only as much of the file is read as it takes."""
    length = file.seek(0, os.SEEK_END)
    for size in (BLOCK_BYTES, MAX_ANSWER_BYTES + BLOCK_BYTES):
        file.seek(max(0, length - size))
        _, newline, line = file.read().rstrip().rpartition(b"\n")
        if newline or size >= length:
            return line.decode(errors="replace")
    raise CommandFailed(f"its last line is too long: the limit is {MAX_ANSWER_BYTES // 2**20} MiB")


if __name__ == "__main__":
    main(*sys.argv[1:])
