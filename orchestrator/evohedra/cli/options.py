"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Name = Annotated[str, Argument(help="The campaign's name.", show_default=False)]
JobIds = Annotated[list[str], Argument(help="Job ids.", show_default=False)]
ProblemFile = Annotated[Path, Argument(help="A problem file.", show_default=False)]
Store = Annotated[
    str | None,
    Option(
        envvar="EVOHEDRA_STORE",
        help="An SQLite file or a mongodb:// URL.",
        show_default="evohedra.db",
    ),
]
Broker = Annotated[
    str | None,
    Option(envvar="EVOHEDRA_BROKER", help="A redis:// URL. Without one, tasks run here."),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Output = Annotated[
    Path | None,
    Option("--output", "-o", help="A .csv or .xlsx file.", show_default="CSV on standard output"),
]
Force = Annotated[
    bool, Option("--force", help="Overwrite a file even if its results are not stored.")
]
Encoding = Annotated[str | None, Option(help="Such as cp1252 or utf-16.", show_default="utf-8")]
Decimal = Annotated[
    str | None, Option(help="'.' or ',', for numbers such as 1,234 that could be either.")
]
Command = Annotated[
    str | None, Option(help="A command that reads a point as JSON and prints its results as JSON.")
]
Function = Annotated[
    str | None, Option(help="A Python function of a point: module:name or file.py:name.")
]
Parallel = Annotated[int, Option("--parallel", "-j", help="How many evaluations run at once.")]
Timeout = Annotated[
    float | None, Option(help="Seconds after which an evaluation is killed and fails.")
]
MaxFailures = Annotated[
    int | None,
    Option(
        min=1,
        help="Stop after this many failures in a row.",
        show_default="10, or 30 once it has worked",
    ),
]
