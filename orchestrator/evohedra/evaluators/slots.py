"""A slot evaluates one point at a time, within a time limit."""

import contextlib
import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from evohedra.evaluators import child
from evohedra_schemas.base import Point
from evohedra_schemas.errors import EvaluatorError, InputError

_SECRETS = {
    "EVOHEDRA_TOKEN",
    "EVOHEDRA_STORE",
    "EVOHEDRA_BROKER",
    "EVOHEDRA_FLOWER_PASSWORD",
    "FLOWER_BASIC_AUTH",
    # From the farm's .env file, and from its services in docker-compose.yml.
    "EVALUATOR_TOKEN",
    "FLOWER_PASSWORD",
    "MONGO_PASSWORD",
    "REDIS_PASSWORD",
    "MONGO_INITDB_ROOT_PASSWORD",
    "REDISCLI_AUTH",
}
"""Variables that a simulator does not inherit."""

Function = Callable[[dict[str, Any]], object]


@dataclass(frozen=True)
class ExternalEvaluator:
    """A shell command, or a function named as module:name or file.py:name."""

    kind: Literal["command", "function"]
    target: str

    @classmethod
    def of(
        cls, function: Function | str | None, command: str | None
    ) -> "Function | ExternalEvaluator":
        if command and function is None:
            return cls("command", command)
        if command or function is None:
            raise InputError("Give either a command or a function to evaluate points with.")
        if isinstance(function, str) and not all(function.rpartition(":")):
            raise InputError(f"{function!r} names no function. Write module:name or file.py:name.")
        return cls("function", function) if isinstance(function, str) else function


class Slot(Protocol):
    def evaluate(self, point: Point, timeout: float | None) -> object: ...
    def stop(self) -> None: ...


class ProcessSlot:
    """Keeps a child process, and replaces it when it dies or has to be killed."""

    def __init__(self, program: ExternalEvaluator) -> None:
        self._program = program
        self._process: subprocess.Popen[str] | None = None

    def evaluate(self, point: Point, timeout: float | None) -> object:
        if not self._process or self._process.poll() is not None:
            self._process = subprocess.Popen(
                [sys.executable, child.__file__, self._program.kind, self._program.target],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env={key: value for key, value in os.environ.items() if key not in _SECRETS},
                # Ctrl-C is for the parent, which must not take it for a failure.
                start_new_session=True,
            )
        process = self._process

        def converse() -> str:
            assert process.stdin and process.stdout
            with contextlib.suppress(OSError, ValueError):
                print(json.dumps(point), file=process.stdin, flush=True)
                return str(process.stdout.readline())
            return ""

        try:
            line = _within(timeout, converse)
        except EvaluatorError:
            self.stop()
            raise
        if not line:
            code = process.wait()
            self.stop()
            raise EvaluatorError(f"the evaluator's process ended with code {code}")
        answer = json.loads(str(line))
        if "error" in answer:
            raise EvaluatorError(answer["error"])
        return answer["values"]

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            child.kill_tree(process.pid)
            with contextlib.suppress(OSError), process:
                pass  # Leaving the block closes the pipes and collects the exit code.


@dataclass(eq=False)
class ThreadSlot:
    """For a function object, which cannot be sent to another process.

    One that hangs is left behind.
    """

    function: Function

    def evaluate(self, point: Point, timeout: float | None) -> object:
        return _within(timeout, lambda: self.function(dict(point)))

    def stop(self) -> None:
        pass


def _within(timeout: float | None, work: Callable[[], object]) -> object:
    future: Future[object] = Future()

    def attempt() -> None:
        try:
            future.set_result(work())
        except (
            Exception,
            SystemExit,
        ) as error:  # Whatever the user's code raises is that job's error.
            future.set_exception(EvaluatorError(child.describe(error)))

    threading.Thread(target=attempt, daemon=True).start()
    try:
        return future.result(timeout)
    except TimeoutError:
        raise EvaluatorError(f"timed out after {timeout:g} s") from None
