"""How things look in a terminal. Users' text is never taken for markup."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from evohedra.sheets.writing import Sheet
from evohedra_schemas.base import Point
from evohedra_schemas.errors import InputError
from evohedra_schemas.exchange import Result, Status
from evohedra_schemas.problem import Problem
from evohedra_schemas.variables import Mixture

_REASONS = {
    "budget": "the budget is spent",
    "target": "the target is reached",
    "patience": "patience ran out with no better result",
    "model-only": "the generations on the model are done; `replicate` has any individual evaluated",
    "exhausted": "the space is exhausted: every allowed point has been tried",
}


def number(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def pairs(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name} = {number(value)}" for name, value in values.items())


def recipe(problem: Problem, point: Point) -> str:
    """A point without its absent components."""
    absent = {
        name
        for name, v in problem.columns.items()
        if isinstance(v, Mixture) and not point.get(name)
    }
    return pairs({k: v for k, v in point.items() if v is not None and k not in absent})


def result(one: Result) -> str:
    return f"{pairs(one.values)} ({one.id}{f', mean of {one.replicates}' * (one.replicates > 1)})"


def write(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        grid.add_column(Text(name), overflow="fold")
    for row in rows:
        grid.add_row(*(Text("" if cell is None else number(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(grid)


def csv(sheet: Sheet) -> None:
    sys.stdout.buffer.write(sheet.csv().removeprefix("\ufeff".encode()))


def status(problem: Problem, state: Status) -> None:
    reason = f" ({_REASONS.get(state.reason, state.reason)})" if state.reason else ""
    counts = [f"{state.evaluated:,} evaluated" + (f" of {state.budget:,}" if state.budget else "")]
    counts += [
        f"{n:,} {word}"
        for word in ("pending", "overdue", "failed", "unmakeable", "imported", "conflicts")
        if (n := getattr(state, word))
    ]
    print(f"{state.name}: {state.state}{reason}")
    print(f"Generation {state.generation}: {', '.join(counts)}")
    if state.best:
        print(
            f"Best: {result(state.best)}"
            + (f", one of {state.front} on the Pareto front" * (state.front > 1))
        )
        print(f"  {recipe(problem, state.best.point)}")
    for note in state.notes:
        print(f"Note: {note}")
