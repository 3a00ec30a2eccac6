"""Commands that start from a table: drafting a problem, and replaying the search on it."""

import contextlib
import shlex
import sys
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evohedra.cli import display
from evohedra.cli.options import Broker, Decimal, Encoding, Ignore, Json, Page, ProblemFile
from evohedra.drafts.verdicts import WHICH_WAY
from evohedra.runners import open_runner
from evohedra.state import files
from evohedra.tables.source import Source
from evohedra_schemas.drafts import ColumnRole, Draft, Guess, stated_roles
from evohedra_schemas.errors import ConflictError, InputError
from evohedra_schemas.explain import validated
from evohedra_schemas.problem import Problem

DEFAULT_PROBLEM = Path("problem.toml")
DEFAULT_REPLAY = Path("replay.html")
_ANSWERS: dict[str, ColumnRole] = {
    "set": "variable",
    "measured": "result",
    "neither": "ignore",
    "high": "maximize",
    "low": "minimize",
}


def _columns(what: str) -> object:
    return Option(help=f"A column {what}. Repeat the option for several.")


def init(
    table: Annotated[
        Path | None,
        Argument(help="A spreadsheet of earlier experiments. Without it, a template is written."),
    ] = None,
    maximize: Annotated[list[str] | None, _columns("that should be as high as possible")] = None,
    minimize: Annotated[list[str] | None, _columns("that should be as low as possible")] = None,
    result: Annotated[list[str] | None, _columns("that is measured, and only recorded")] = None,
    variable: Annotated[list[str] | None, _columns("that you set yourself")] = None,
    ignore: Ignore = None,
    output: Annotated[
        Path, Option("--output", "-o", help="The problem file to write.")
    ] = DEFAULT_PROBLEM,
    force: Annotated[bool, Option("--force", help="Overwrite the file if it exists.")] = False,
    encoding: Encoding = None,
    decimal: Decimal = None,
    page: Page = None,
) -> None:
    """Draft a problem file from a table of earlier experiments.

    Its comments say what was guessed, and from what.
    """
    from evohedra.drafts import commentary, drafting  # They need numpy, and most commands do not.
    from evohedra.operations import problem_files

    if output.is_file() and not force:
        raise ConflictError(f"{output} exists. Choose another file with -o, or give --force.")
    if output.suffix.lower() != ".toml":
        raise InputError(f"{output}: a drafted problem is TOML. Give it a name that ends in .toml.")
    roles = stated_roles(maximize, minimize, result, variable, ignore)
    if not table:
        if roles:
            raise InputError("Columns were named, but no table. Give its file first.")
        files.write(output, commentary.TEMPLATE.encode())
        print(f"Wrote a template to {output}. Edit it, and then run `evohedra check {output}`.")
        return
    sheet = Source.of(table, encoding, decimal, page)
    draft = drafting.draft(sheet, roles)
    # An answer may settle other questions, or raise new ones.
    with contextlib.suppress(EOFError):  # On Windows, no input at all passes for a terminal.
        while sys.stdin.isatty() and (guess := _next_question(draft, roles)):
            roles[guess.column] = _answer(guess)
            draft = drafting.draft(sheet, roles)
    has_goal = any("goal" in objective for objective in draft.problem["objectives"])
    if has_goal:
        validated(Problem, draft.problem, where=table)
    comments = commentary.comments(draft, table.name)
    files.write(output, problem_files.as_toml(draft.problem, comments).encode())
    _print_draft(draft)
    if questions := commentary.questions(draft):
        print("Please check:", *questions, sep="\n  ")
        print(
            "To answer, draft again with --maximize, --minimize, --result, --variable or --ignore."
        )
    first = "Check its guesses" if has_goal else "It has no goal yet. Give it one"
    print(f"Wrote {output}. {first}, and then:")
    print(f"  {shlex.join(['evohedra', 'create', str(output)])}")
    how = {"--encoding": encoding, "--decimal": decimal, "--page": page}
    options = [word for option, value in how.items() if value for word in (option, value)]
    print(f"  {shlex.join(['evohedra', 'import', draft.problem['name'], str(table), *options])}")


def replay(
    file: ProblemFile,
    table: Annotated[
        Path, Argument(help="Measured experiments, in the order in which they were done.")
    ],
    target: Annotated[
        float | None,
        Option(help="The result to reach.", show_default="the problem's, or else the best 1 %"),
    ] = None,
    runs: Annotated[
        int, Option(help="How often to run the search, each time from another start.")
    ] = 20,
    output: Annotated[
        Path, Option("--output", "-o", help="The HTML file to write.")
    ] = DEFAULT_REPLAY,
    encoding: Encoding = None,
    decimal: Decimal = None,
    page: Page = None,
    broker: Broker = None,
    as_json: Json = False,
) -> None:
    """Find out how many experiments the search would have needed on a table that is measured.

    It chooses only among the table's rows, and is set against random order and the table's own.
    """
    from rich.console import Console
    from rich.progress import Progress

    from evohedra.operations import replaying
    from evohedra.report import replay as report

    files.require_html(output)
    problem = Problem.from_file(file)
    sheet = Source.of(table, encoding, decimal, page)
    console = Console(stderr=True)
    with (
        closing(open_runner(broker)) as runner,
        Progress(console=console, transient=True, disable=not console.is_terminal) as bar,
    ):
        task = bar.add_task("Replaying", total=runs)
        found = replaying.replay(problem, sheet, runs, runner, target, lambda: bar.advance(task))
    report.write(problem.name, found, output)
    if as_json:
        print(found.model_dump_json(indent=2))
        return
    print(report.verdict(found))
    display.table(report.HEADER, report.rows(found))
    display.notes(found.notes)
    print(f"Wrote {output}.")


def _next_question(draft: Draft, roles: Mapping[str, ColumnRole]) -> Guess | None:
    """That of the goal comes first, since the other columns are compared with it."""
    asked = [guess for guess in draft.guesses if guess.question and guess.column not in roles]
    return min(asked, key=lambda guess: guess.question != WHICH_WAY, default=None)


def _answer(guess: Guess) -> ColumnRole:
    from evohedra.drafts import commentary

    usual = next((word for word, role in _ANSWERS.items() if role == guess.role), None)
    default = None if guess.question == WHICH_WAY else usual
    print(commentary.question(guess))
    while True:
        offer = f" [{default}]" if default else ""
        word = input(f"Answer {', '.join(_ANSWERS)}{offer}: ").strip().lower() or default or ""
        if word in _ANSWERS:
            return _ANSWERS[word]


def _print_draft(draft: Draft) -> None:
    names: dict[tuple[str, str], list[str]] = {}
    for guess in draft.guesses:
        role = f"{guess.role}?" if guess.is_question else guess.role
        names.setdefault((role, guess.reason), []).append(guess.column)
    rows = [(", ".join(columns), *why) for why, columns in names.items()]
    display.table(["column", "taken as", "because"], rows)
    display.notes(draft.notes)
