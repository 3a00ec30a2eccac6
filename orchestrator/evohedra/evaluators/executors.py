"""Runs jobs on this machine. An executor evaluates one job at a time, within a time limit."""

import contextlib
import json
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from evohedra.evaluators import child, outputs
from evohedra.evaluators.backends import (
    Backend,
    Evaluation,
    JobClient,
    inherited_environment,
    job_environment,
)
from evohedra.evaluators.job_folders import JobFolder, JobFolders
from evohedra_schemas.errors import EvaluatorError
from evohedra_schemas.exchange import OpenJob

Function = Callable[[dict[str, Any]], object]


class Executor(Protocol):
    def evaluate(self, job: OpenJob, timeout: float | None) -> Evaluation: ...
    def stop(self) -> None: ...


class LocalBackend(Backend):
    """Makes executors as they are needed, and uses each again once its job is finished."""

    def __init__(
        self,
        client: JobClient,
        lease_seconds: float,
        new_executor: Callable[[], Executor],
        timeout: float | None,
    ) -> None:
        super().__init__(client, lease_seconds)
        self._new_executor = new_executor
        self._timeout = timeout
        self._idle: list[Executor] = []
        self._busy: dict[str, Executor] = {}
        self._lock = threading.Lock()

    def evaluate(self, job: OpenJob) -> Evaluation:
        with self._lock:
            executor = self._idle.pop() if self._idle else self._new_executor()
            self._busy[job.id] = executor
        return executor.evaluate(job, self._timeout)

    def finish(self, id: str) -> None:
        with self._lock:
            if executor := self._busy.pop(id, None):
                self._idle.append(executor)

    def stop(self) -> None:
        with self._lock:
            for executor in [*self._idle, *self._busy.values()]:
                executor.stop()


@dataclass
class ThreadExecutor:
    """For a function object, which cannot be sent to another process.

    One that hangs is left behind.
    """

    function: Function

    def evaluate(self, job: OpenJob, timeout: float | None) -> Evaluation:
        try:
            return Evaluation(_within(timeout, lambda: self.function(dict(job.inputs))))
        except EvaluatorError as error:
            return Evaluation(error=str(error))

    def stop(self) -> None:
        pass


class FunctionExecutor:
    """For a function that is named as module:name or file.py:name."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._child = _ChildProcess()

    def evaluate(self, job: OpenJob, timeout: float | None) -> Evaluation:
        try:
            return Evaluation(self._child.ask(job, timeout, function=self._name, point=job.inputs))
        except EvaluatorError as error:
            return Evaluation(error=str(error))

    def stop(self) -> None:
        self._child.stop()


class CommandExecutor:
    """For a command that runs in the current folder. What it prints is kept only if it fails."""

    def __init__(self, command: str) -> None:
        self._command = command
        self._temporary = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._folder = JobFolder(Path(self._temporary.name))
        self._child = _ChildProcess(self._temporary.name)

    def evaluate(self, job: OpenJob, timeout: float | None) -> Evaluation:
        folder = self._folder
        folder.write_input(job)
        for log in (folder.stdout, folder.stderr):  # A stray process may still write to the last.
            log.unlink(missing_ok=True)
        try:
            folder.require_success(self._child.run(job, timeout, self._command, Path(), folder))
            answer = outputs.last_line_as_json(folder.stdout)
        except EvaluatorError as error:
            return Evaluation(error=str(error), files=folder.logs())
        return Evaluation(answer, files=folder.logs(), keeps_files_if_it_works=False)

    def stop(self) -> None:
        self._child.stop()
        self._temporary.cleanup()


class SimulatorExecutor:
    """For a simulator that runs in a new folder for each job."""

    def __init__(self, folders: JobFolders, bash: str) -> None:
        self._bash = bash
        self._folders = folders
        self._child = _ChildProcess()

    def evaluate(self, job: OpenJob, timeout: float | None) -> Evaluation:
        folder = self._folders.create(job)
        command = [self._bash, folder.command.relative_to(folder.path).as_posix()]
        try:
            code = self._child.run(job, timeout, command, folder.path, folder)
        except EvaluatorError as error:
            return self._folders.failure(job, folder, str(error))
        return self._folders.evaluation(job, folder, code)

    def stop(self) -> None:
        self._child.stop()


class _ChildProcess:
    """Is started anew when it has died or had to be killed."""

    def __init__(self, *temporary_folders: str) -> None:
        self._temporary_folders = temporary_folders
        self._process: subprocess.Popen[str] | None = None

    def run(
        self,
        job: OpenJob,
        timeout: float | None,
        command: str | list[str],
        cwd: Path,
        folder: JobFolder,
    ) -> int:
        """Returns the command's exit code."""
        files = {
            "cwd": cwd,
            "stdin": folder.input,
            "stdout": folder.stdout,
            "stderr": folder.stderr,
        }
        paths = {name: str(path) for name, path in files.items()}
        return int(self.ask(job, timeout, command=command, **paths))

    def ask(self, job: OpenJob, timeout: float | None, **request: object) -> Any:
        if not self._process or self._process.poll() is not None:
            self._process = subprocess.Popen(
                [sys.executable, child.__file__, *self._temporary_folders],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env=inherited_environment(),
                # Ctrl-C is for the parent, which must not take it for a failure.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # On Windows.
            )
        process = self._process
        request["environment"] = job_environment(job)

        def converse() -> str:
            assert process.stdin and process.stdout
            with contextlib.suppress(OSError, ValueError):
                print(json.dumps(request), file=process.stdin, flush=True)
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
        return answer["value"]

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            child.kill_tree(process.pid)
            with contextlib.suppress(OSError), process:
                pass  # Leaving the block closes the pipes and collects the exit code.


def _within(timeout: float | None, work: Callable[[], object]) -> object:
    future: Future[object] = Future()

    def attempt() -> None:
        try:
            future.set_result(work())
        except (Exception, SystemExit) as error:  # Whatever the user's code raises fails its job.
            future.set_exception(EvaluatorError(child.describe(error)))

    threading.Thread(target=attempt, daemon=True).start()
    try:
        return future.result(timeout)
    except TimeoutError:
        raise EvaluatorError(f"timed out after {timeout:g} s") from None
