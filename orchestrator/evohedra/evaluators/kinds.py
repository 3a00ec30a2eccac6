"""The kinds of evaluator that a user can give, and the backend that runs each."""

import logging
import shutil
from dataclasses import dataclass

from evohedra.evaluators.backends import Backend, JobClient
from evohedra.evaluators.executors import (
    CommandExecutor,
    Executor,
    Function,
    FunctionExecutor,
    LocalBackend,
    SimulatorExecutor,
    ThreadExecutor,
)
from evohedra.evaluators.job_folders import JobFolders
from evohedra.evaluators.journal import Journal
from evohedra.evaluators.scheduled import ScheduledBackend
from evohedra.evaluators.schedulers import CommandScheduler
from evohedra.evaluators.slurm import SlurmScheduler
from evohedra_schemas.errors import InputError
from evohedra_schemas.simulators import Simulator, Slurm, sbatch_directives

MAX_PARALLEL = 1024
MAX_NAMED = 10

log = logging.getLogger("evohedra")


@dataclass(frozen=True)
class Command:
    text: str


@dataclass(frozen=True)
class NamedFunction:
    """As module:name or file.py:name."""

    name: str


Evaluator = Function | NamedFunction | Command | Simulator


def evaluator_of(
    function: Function | str | None, command: str | None, simulator: Simulator | None
) -> Evaluator:
    given = [one for one in (function, command or None, simulator) if one is not None]
    if len(given) != 1:
        raise InputError(
            "Give either a command, a function or a simulator to evaluate points with."
        )
    if isinstance(function, str):
        if not all(function.rpartition(":")):
            raise InputError(f"{function!r} names no function. Write module:name or file.py:name.")
        return NamedFunction(function)
    return function or simulator or Command(str(command))


def default_parallel(evaluator: Evaluator, batch: int) -> int:
    """A scheduler is given a whole batch at once."""
    is_scheduled = isinstance(evaluator, Simulator) and evaluator.scheduler
    return min(batch, MAX_PARALLEL) if is_scheduled else 1


def open_backend(
    evaluator: Evaluator, client: JobClient, lease_seconds: float, timeout: float | None
) -> Backend:
    if not isinstance(evaluator, Simulator):
        return LocalBackend(client, lease_seconds, lambda: _executor(evaluator), timeout)
    if not (bash := shutil.which("bash")):
        raise InputError(
            "A simulator file's command is run by bash, which is not on the PATH. On Windows, "
            "install Git for Windows and start Evohedra in Git Bash, or give a command or a "
            "function in place of the file."
        )
    interface = client.interface()
    folders = JobFolders(evaluator, interface)
    if evaluator.template and folders.unused:
        log.warning(
            "Neither the template nor the command has a placeholder, such as {{%s}}, for: %s.",
            folders.unused[0],
            ", ".join(folders.unused[:MAX_NAMED]),
        )
    if not (settings := evaluator.scheduler):
        return LocalBackend(
            client, lease_seconds, lambda: SimulatorExecutor(folders, bash), timeout
        )
    scheduler = (
        SlurmScheduler(settings, sbatch_directives(evaluator.command), timeout)
        if isinstance(settings, Slurm)
        else CommandScheduler(settings, timeout)
    )
    journal = Journal(folders.workdir, interface, client.fidelity)
    return ScheduledBackend(
        client, lease_seconds, folders, journal, scheduler, settings.poll_seconds
    )


def _executor(evaluator: Function | NamedFunction | Command) -> Executor:
    if isinstance(evaluator, Command):
        return CommandExecutor(evaluator.text)
    if isinstance(evaluator, NamedFunction):
        return FunctionExecutor(evaluator.name)
    return ThreadExecutor(evaluator)
