"""How things look in a terminal. Users' text is never taken for markup."""

import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from evohedra.sheets.writing import Sheet
from evohedra_schemas import wording
from evohedra_schemas.exchange import Status
from evohedra_schemas.problem import Problem


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        grid.add_column(Text(name), overflow="fold")
    for row in rows:
        grid.add_row(*(Text("" if cell is None else wording.number(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(grid)


def waiting(doing: str) -> AbstractContextManager[object]:
    return Console(stderr=True).status(f"{doing}. This can take minutes on a large table.")


def csv(sheet: Sheet) -> None:
    sys.stdout.buffer.write(sheet.csv().removeprefix("\ufeff".encode()))


def status(problem: Problem, state: Status) -> None:
    counts = [f"{state.evaluated:,} evaluated" + (f" of {state.budget:,}" if state.budget else "")]
    counts += [
        f"{n:,} {word}"
        for word in ("pending", "failed", "unmakeable", "imported")
        if (n := getattr(state, word))
    ]
    print(f"{state.name}: {wording.state(state)}")
    print(f"Generation {state.generation}: {', '.join(counts)}")
    if state.best:
        print(
            f"Best: {wording.result(state.best)}"
            + f", one of {state.front} on the Pareto front" * (state.front > 1)
        )
        print(f"  {wording.recipe(problem, state.best.point)}")
    for line in (*state.needs, *(f"Note: {note}" for note in state.notes)):
        print(line)
