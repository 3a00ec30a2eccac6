"""How things look in a terminal. Users' text is never taken for markup."""

import codecs
import json
import shlex
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from evohedra_schemas import wording
from evohedra_schemas.base import Contract
from evohedra_schemas.errors import InputError
from evohedra_schemas.names import full_name
from evohedra_schemas.problem import Problem
from evohedra_schemas.status import Status

if TYPE_CHECKING:
    from rich.status import Status as Spinner

# In a pipe or a log, rich would fold a table at 80 characters.
WIDTH_WITHOUT_TERMINAL = 200


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box  # Here, so that commands without a table start sooner.
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        grid.add_column(Text(name), overflow="fold")
    for row in rows:
        cells = ["" if cell is None else wording.number(cell) for cell in row]
        grid.add_row(*map(Text, cells))
    width = None if sys.stdout.isatty() else WIDTH_WITHOUT_TERMINAL
    Console(width=width).print(grid)


def as_json(items: Iterable[Contract]) -> None:
    print(json.dumps([item.model_dump(mode="json") for item in items], indent=2))


def refuse_without(is_given: bool, option: str, what: str) -> None:
    """For a command that would otherwise only show a list, and seem to have worked."""
    if is_given:
        raise InputError(f"{option} needs {what}.")


def notes(texts: Iterable[str]) -> None:
    for text in texts:
        print(f"Note: {text}")


def related(name: str, campaigns: Mapping[str, int]) -> None:
    if campaigns:
        print(f"The store has related campaigns: {wording.campaigns(campaigns)}.")
        command = ["evohedra", "import", name, "--campaign", next(iter(campaigns))]
        print(f"To learn from one, run: {shlex.join(command)}")
        if len(campaigns) > 1:
            print("Repeat --campaign for several.")


def spinner(activity: str) -> "Spinner":
    from rich.console import Console

    return Console(stderr=True).status(f"{activity}. This can take minutes on a large table.")


def csv(contents: Iterable[bytes]) -> None:
    sys.stdout.buffer.write(b"".join(contents).removeprefix(codecs.BOM_UTF8))


def status(problem: Problem, status: Status) -> None:
    print(f"{full_name(status.group, status.name)}: {wording.state(status)}")
    if status.by_fidelity:
        print(f"Generation {status.generation}: the {wording.cost(status)}")
        for fidelity, counts in status.by_fidelity.items():
            print(f"  {fidelity}: {wording.counts(counts)}")
    else:
        print(f"Generation {status.generation}: {wording.counts(status, status.budget)}")
    if status.earlier:
        print(wording.earlier_campaigns(status))
    for stock in status.stock:
        print(wording.stock(stock))
    if status.best:
        line = f"Best: {wording.result(status.best)}"
        if status.front > 1:
            line += f", one of the {status.front} best trade-offs between the goals"
        print(line)
        print(f"  {wording.recipe(problem, status.best.point)}")
    for need in status.needs:
        print(need)
    notes(status.notes)
