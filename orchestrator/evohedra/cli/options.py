"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

# What a command works on.
Name = Annotated[str, Argument(help="The campaign's name, or `GROUP:NAME`.")]
JobId = Annotated[str, Argument(help="A job's id, from the first column of its plate.")]
JobIds = Annotated[list[str], Argument(help="The jobs' ids, from the first column of the plate.")]
ProblemFile = Annotated[Path, Argument(help="A problem file, in TOML or JSON.")]
OwnStore = Annotated[
    str | None,
    Option(
        envvar="EVOHEDRA_STORE",
        help="Where the campaigns are kept: a file, or a `mongodb://` URL.",
        show_default="evohedra.db",
    ),
]
Note = Annotated[str | None, Option(help="The reason, which is kept in the history.")]
InGroup = Annotated[
    str | None,
    Option("--group", help="The campaign's group.", show_default="the one that you work in"),
]
Broker = Annotated[
    str | None,
    Option(
        envvar="EVOHEDRA_BROKER",
        help="The `redis://` URL of a farm's workers. Without it, this machine does the computing.",
    ),
]

# Reading and writing.
Json = Annotated[bool, Option("--json", help="Print the answer as JSON, for other programs.")]
Encoding = Annotated[
    str | None,
    Option(help="The character set of a CSV file, such as cp1252 or utf-16.", show_default="utf-8"),
]
Decimal = Annotated[
    str | None,
    Option(
        help="The decimal mark, `.` or `,`, for numbers such as 1,234 that can be read two ways."
    ),
]

Page = Annotated[
    str | None,
    Option(help="The one page of a workbook to read.", show_default="all with the same columns"),
]

# Learning from a table.
Ignore = Annotated[
    list[str] | None, Option(help="A column to leave out. Repeat the option for several.")
]
Seed = Annotated[
    int, Option(min=0, help="Starts the random numbers. The same seed gives the same answer.")
]

# Evaluating jobs.
Command = Annotated[
    str | None, Option(help="A command that reads a recipe as JSON and prints its results as JSON.")
]
Function = Annotated[
    str | None,
    Option(
        help="A Python function that takes a recipe and returns its results, "
        "written as `module:name` or `file.py:name`."
    ),
]
SimulatorFile = Annotated[
    Path | None,
    Option(
        "--simulator",
        help="A file that says how to run a simulator that works with files, here or on a cluster.",
    ),
]
Parallel = Annotated[
    int | None,
    Option(
        "--parallel",
        "-j",
        help="How many evaluations run at once.",
        show_default="1, or a batch under a scheduler",
    ),
]
Timeout = Annotated[
    float | None,
    Option(help="The seconds after which an evaluation is stopped and its job fails."),
]
MaxFailures = Annotated[
    int | None,
    Option(
        min=1,
        help="Stop after this many failures in a row.",
        show_default="10, or 30 once an evaluation has worked",
    ),
]
OnlyFidelity = Annotated[
    str | None,
    Option("--fidelity", help="Take only the jobs of this fidelity, and leave the rest to others."),
]

# Servers.
Host = Annotated[str, Option(help="The network address to listen on.")]
Port = Annotated[int, Option(min=0, max=65535, help="The port to listen on.")]
ServerTokenFile = Annotated[
    Path,
    Option(help="The file with the server's token. It is not used if `EVOHEDRA_TOKEN` is set."),
]
