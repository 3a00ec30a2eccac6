"""The commands of batch schedulers, and what their answers mean."""

import math
import re
import shlex
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from evohedra.evaluators import outputs
from evohedra.evaluators.backends import inherited_environment
from evohedra.evaluators.job_folders import JobFolder
from evohedra_schemas.errors import EvaluatorError, InputError
from evohedra_schemas.simulators import SchedulerCommands, Slurm

COMMAND_SECONDS = 300
"""A scheduler's command that takes longer counts as failed."""
TIMED_OUT = 124
"""The exit code of coreutils' `timeout`."""

State = Literal["queued", "running", "ended", "timed out", "out of memory", "lost"]
"""A lost job was stopped for a reason that has nothing to do with its recipe."""

_SLURM_STATES: dict[str, State] = {
    # From JOB STATE CODES in the manual of squeue. In every other state a job is still under way.
    "PENDING": "queued",
    "COMPLETED": "ended",
    "FAILED": "ended",
    "TIMEOUT": "timed out",
    "OUT_OF_MEMORY": "out of memory",
    "BOOT_FAIL": "lost",
    "CANCELLED": "lost",
    "DEADLINE": "lost",
    "NODE_FAIL": "lost",
    "PREEMPTED": "lost",
}
_SLURM_LAST_WORDS: dict[str, State] = {
    "DUE TO TIME LIMIT": "timed out",
    r"oom[-_]kill|Exceeded job memory limit": "out of memory",
    r"\*\*\* JOB \d+ ON .* CANCELLED AT": "lost",
}


@dataclass(frozen=True)
class Listed:
    """A job that a scheduler knows of."""

    id: str
    state: State
    folder: Path | None = None


class BatchScheduler(ABC):
    """A command that fails raises `EvaluatorError`."""

    reports_endings: bool
    """Whether it says how a job has ended. If not, only the job's own exit code does."""

    def __init__(self, timeout: float | None) -> None:
        self.timeout = timeout

    @abstractmethod
    def submit_command(self, name: str, folder: JobFolder, script: Path) -> str: ...

    @abstractmethod
    def id_in(self, printed: str) -> str | None:
        """The id in what the submit command has printed."""

    @abstractmethod
    def poll(self, ids: Collection[str]) -> list[Listed]:
        """With one call. Jobs that have ended may be missing, and others may be there too."""

    @abstractmethod
    def cancel(self, ids: Collection[str]) -> None: ...

    def time_limiter(self) -> list[str]:
        """What the job's command is run under, if the scheduler is not told the time limit."""
        return []

    def last_state(self, folder: JobFolder) -> State | None:
        """How a job that is no longer listed was stopped, if its folder says so."""
        return None


class SlurmScheduler(BatchScheduler):
    reports_endings = True

    def __init__(self, settings: Slurm, timeout: float | None) -> None:
        super().__init__(timeout)
        self._settings = settings

    def submit_command(self, name: str, folder: JobFolder, script: Path) -> str:
        settings = self._settings
        options = {
            "job-name": name,
            "chdir": folder.path,
            "output": folder.scheduler_log.name,
            "time": self.timeout and math.ceil(self.timeout / 60),
            "partition": settings.partition,
            "account": settings.account,
            "cpus-per-task": settings.cpus,
            "gpus": settings.gpus,
            "mem": settings.memory and settings.memory.upper().replace(" ", "").removesuffix("B"),
        }
        stated = [f"--{option}={value}" for option, value in options.items() if value]
        # Slurm would run a pre-empted job again among the files that its first try has left.
        arguments = ["--parsable", "--no-requeue", *stated, *settings.options]
        return shlex.join(["sbatch", *arguments, str(script)])

    def id_in(self, printed: str) -> str | None:
        found = re.search(r"^(\d+)(;.*)?$", printed, re.MULTILINE)
        return found[1] if found else None

    def poll(self, ids: Collection[str]) -> list[Listed]:
        # It is not given the ids, since squeue fails on one that it has forgotten.
        options = ["--me", "--all", "--noheader", "--states=all", "--format=%i|%T|%Z"]
        rows = (line.split("|", 2) for line in _run(["squeue", *options]).splitlines())
        return [
            Listed(row[0], _SLURM_STATES.get(row[1], "running"), Path(row[2]))
            for row in rows
            if row[2:]
        ]

    def cancel(self, ids: Collection[str]) -> None:
        _run(["scancel", "--quiet", *ids])

    def last_state(self, folder: JobFolder) -> State | None:
        """Slurm forgets a job minutes after its end, but has written why into the job's log."""
        text = outputs.tail(folder.scheduler_log)
        said = (state for words, state in _SLURM_LAST_WORDS.items() if re.search(words, text))
        return next(said, None)


class CommandScheduler(BatchScheduler):
    reports_endings = False

    def __init__(self, commands: SchedulerCommands, timeout: float | None) -> None:
        super().__init__(timeout)
        self._commands = commands
        for key, name in (("submit", "script"), ("cancel", "ids")):
            if not _placeholder(name).search(getattr(commands, key)):
                raise InputError(f"scheduler: {key} needs {{{{{name}}}}} in it.")

    def submit_command(self, name: str, folder: JobFolder, script: Path) -> str:
        return _with_words(self._commands.submit, "script", [str(script)])

    def id_in(self, printed: str) -> str | None:
        return next(reversed(self._ids(printed)), None)

    def poll(self, ids: Collection[str]) -> list[Listed]:
        printed = _run(["bash", "-c", _with_words(self._commands.poll, "ids", ids)])
        return [Listed(id, "running") for id in self._ids(printed)]

    def cancel(self, ids: Collection[str]) -> None:
        _run(["bash", "-c", _with_words(self._commands.cancel, "ids", ids)])

    def time_limiter(self) -> list[str]:
        return ["timeout", "--kill-after=30", f"{self.timeout:f}"] if self.timeout else []

    def _ids(self, printed: str) -> list[str]:
        matches = (re.search(self._commands.id_pattern, line) for line in printed.splitlines())
        return [found[1] for found in matches if found]


def open_scheduler(settings: Slurm | SchedulerCommands, timeout: float | None) -> BatchScheduler:
    if isinstance(settings, Slurm):
        return SlurmScheduler(settings, timeout)
    return CommandScheduler(settings, timeout)


def environment() -> dict[str, str]:
    """Variables such as SQUEUE_PARTITION would hide jobs, which would then seem to be lost."""
    inherited = inherited_environment().items()
    return {key: value for key, value in inherited if not key.startswith(("SQUEUE_", "SCANCEL_"))}


def _placeholder(name: str) -> re.Pattern[str]:
    """With any quotation marks around it, since the words that replace it bring their own."""
    return re.compile(rf"""(["']?)\{{\{{ *{name} *\}}\}}\1""")


def _with_words(command: str, name: str, words: Collection[str]) -> str:
    return _placeholder(name).sub(lambda found: shlex.join(words), command)


def _run(arguments: Sequence[str]) -> str:
    try:
        done = subprocess.run(
            arguments,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            env=environment(),
            timeout=COMMAND_SECONDS,
            start_new_session=True,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise EvaluatorError(str(error)) from None
    if done.returncode:
        raise EvaluatorError(f"exit code {done.returncode}: {done.stderr.strip()[-500:]}")
    return done.stdout
