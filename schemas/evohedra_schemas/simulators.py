"""How to run a simulator that works with files, here or through a batch scheduler."""

import re
import shlex
from collections.abc import Iterable
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from evohedra_schemas import files
from evohedra_schemas.base import Contract, Count, Label, ListOf, Number
from evohedra_schemas.explain import validated
from evohedra_schemas.field_types import lower_type

_HIDES_JOBS = re.compile(r"--(array|wait|requeue|chdir|output|error|wrap)(=|$)|-[aWDoe]")
"""With these options of sbatch, a job could not be followed as one job in its own folder."""


def sbatch_directives(command: str) -> list[str]:
    """The options in a command's #SBATCH lines, which count only before its first statement."""
    options = []
    for line in map(str.strip, command.splitlines()):
        if line and not line.startswith("#"):
            break
        if found := re.fullmatch(r"#SBATCH\s(.*)", line):
            if "{{" in line:
                raise ValueError(f"{line!r} is the same for all jobs, so it takes no placeholder.")
            try:
                options += shlex.split(found[1], comments=True)
            except ValueError:
                raise ValueError(f"{line!r} has a quotation mark without a partner.") from None
    return options


def _refuse_hiding(options: Iterable[str]) -> None:
    for option in filter(_HIDES_JOBS.match, options):
        raise ValueError(f"with {option}, the jobs could not be followed. Remove it.")


def _has_a_group(pattern: str) -> str:
    try:
        groups = re.compile(pattern.encode()).groups
    except re.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}.") from None
    if groups != 1:
        raise ValueError(f"{pattern!r} needs one pair of parentheses, around the value.")
    return pattern


def _inside_the_folder(text: str) -> str:
    path = PurePosixPath(text)
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise ValueError(f"{text!r} is not a path inside the job's folder.")
    return text


ShellCommand = Annotated[str, Field(min_length=1, max_length=100_000)]
Pattern = Annotated[str, AfterValidator(_has_a_group)]
InnerPath = Annotated[Label, AfterValidator(_inside_the_folder)]


class _Scheduler(Contract):
    """What all batch schedulers have."""

    poll_seconds: Annotated[Number, Field(ge=0.1, le=3600)] = 10
    """How often the scheduler is asked about the jobs. One call asks about them all."""


class Slurm(_Scheduler):
    """Sends each job to Slurm. The run's `timeout` is the job's time limit.

    Example:
        >>> slurm = Slurm(partition="short", cpus=4, memory="8G", options=["--qos=low"])
    """

    type: Literal["slurm"] = "slurm"
    """The kind of scheduler. A file must give it."""
    partition: Label | None = None
    """The partition to submit to. By default it is the cluster's own."""
    account: Label | None = None
    """The account that is charged."""
    cpus: Count | None = None
    """How many CPUs a job needs."""
    gpus: Count | None = None
    """How many GPUs a job needs."""
    memory: Annotated[str, Field(pattern=r"(?i)^\d+ ?[KMGT]B?$")] | None = None
    """How much memory a job needs, such as `500M` or `8G`."""
    options: ListOf[Label] = ()
    """Further arguments of `sbatch`, such as `--nodes=2`."""

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        _refuse_hiding(self.options)
        return self


class SchedulerCommands(_Scheduler):
    """Sends each job to any other batch scheduler, through three shell commands.

    Example:
        >>> pbs = SchedulerCommands(submit="qsub {{script}}", poll="qstat", cancel="qdel {{ids}}")
    """

    type: Literal["commands"] = "commands"
    """The kind of scheduler. A file must give it."""
    submit: ShellCommand
    """Submits the file `{{script}}`, and prints the scheduler's id for it."""
    poll: ShellCommand
    """Prints a line with the id of each job that is queued or running. It may use `{{ids}}`."""
    cancel: ShellCommand
    """Cancels the jobs `{{ids}}`."""
    id_pattern: Pattern = r"(\d+)"
    """A regular expression that finds the id in a line that `submit` or `poll` prints."""


class Simulator(Contract):
    """A program that runs in a folder of its own for each job, and reads and writes files there.

    Example:
        >>> simulator = Simulator(
        ...     template="examples/amplifier",
        ...     command="ngspice -b amplifier.cir",
        ...     patterns={"gain": "^gain += +(.+)"},
        ... )
    """

    command: ShellCommand
    """What bash runs in the job's folder. `{{name}}` stands for a value, as it does in files."""
    template: Path | str | None = None
    """A folder that is copied for each job. In its files, `{{name}}` becomes the job's value."""
    results: InnerPath | None = None
    """The file that has the results: JSON or CSV, or any text for `patterns`. By default they are
    in what the command prints."""
    patterns: dict[Label, Pattern] = {}
    """For each result, a regular expression with parentheses around its value. The last match
    counts."""
    names: dict[Label, Label] = {}
    """For each objective that the results call otherwise, its column or key. `forces.drag` is a
    key inside another."""
    last_row: bool = False
    """Whether a CSV file may have several rows, of which the last counts."""
    keep: ListOf[InnerPath] = ("*.log", "*.out", "*.png", "*.jpg", "*.svg", "*.pdf")
    """The files to store with the job, besides the results and what the command prints. `*` stands
    for any text, and `**/` for any folders."""
    workdir: Path | str = "evohedra-jobs"
    """Where the jobs' folders are made. Under a scheduler, its nodes must see it too."""
    scheduler: (
        Annotated[
            Slurm | SchedulerCommands, Field(discriminator="type"), BeforeValidator(lower_type)
        ]
        | None
    ) = None
    """The batch scheduler that runs the jobs. Without one, this machine does."""

    @model_validator(mode="after")
    def _check_directives(self) -> Self:
        if isinstance(self.scheduler, Slurm):
            _refuse_hiding(sbatch_directives(self.command))
        return self

    @classmethod
    def from_file(cls, path: str | PathLike[str]) -> Self:
        """Reads a simulator file, whose keys are the fields of this class.

        Args:
            path: A TOML file, or a JSON file if its name ends in `.json`. The folders that it names
                are looked for beside it.

        Returns:
            The simulator.

        Raises:
            InputError: The file cannot be read or has mistakes. The message names each one.

        Example:
            >>> Simulator.from_file("examples/ngspice.toml").command
            'ngspice -b amplifier.cir'
        """
        simulator = validated(cls, files.parse(Path(path)), where=path)
        stated = simulator.model_dump(include={"template", "workdir"}, exclude_unset=True)
        folders = {
            key: Path(path).parent / Path(one).expanduser() for key, one in stated.items() if one
        }
        return simulator.model_copy(update=folders)
