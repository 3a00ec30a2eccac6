"""What a problem says about the columns of a sheet."""

from collections.abc import Collection, Iterable, Mapping

from evohedra.sheets import exported
from evohedra.tables import units
from evohedra.tables.cells import FAULT, UNMAKEABLE, fold, has_no_value, split_unit
from evohedra.tables.table import Table
from evohedra.tables.values import Column
from evohedra_schemas.controls import CONTROL
from evohedra_schemas.errors import InputError
from evohedra_schemas.fidelities import FIDELITY
from evohedra_schemas.mistakes import Sentence
from evohedra_schemas.points import Mistakes
from evohedra_schemas.problem import Problem
from evohedra_schemas.variables import Categorical, Discrete, Mixture, Variable

_PLACE_NAMES = ("plate", "well", FIDELITY)


SKIP_ADVICE = Sentence.of("Nothing was stored.", "skip-bad")
"""What to do about bad cells."""


def named(table: Table, names: Iterable[str]) -> dict[str, int]:
    """Where those of these names are that the table has. A name's unit may stand in the cells."""
    names = list(names)
    found = table.columns(names)
    for name in (name for name in names if name not in found):
        column = units.column_with_unit(table, name)
        found |= {} if column is None or column in found.values() else {name: column}
    return {name: found[name] for name in names if name in found}


def take_units(table: Table, problem: Problem, found: Mapping[str, int]) -> None:
    """Takes the unit off the numbers of variables and results. It must be the problem's own."""
    owners = {n: v.name for n, v in problem.columns.items() if not isinstance(v, Categorical)}
    owners |= {one.name: one.name for one in problem.measured if not one.levels}
    numbers = {column: name for name, column in found.items() if name in owners}
    pipetted_in = problem.pipetting.units if problem.pipetting else {}
    for column, unit in units.take_units(table, numbers).items():
        names = numbers[column], owners[numbers[column]]
        stated = [*map(pipetted_in.get, names), *(split_unit(name)[1] for name in names)]
        own = next(filter(None, stated), unit)
        if units.plain_unit(own) != units.plain_unit(unit):
            raise InputError(
                f"{table.name}: the column {table.header[column]!r} is in {unit}, and the problem "
                f"has it in {own}. Convert it."
            )


def variable_columns(problem: Problem, found: Mapping[str, int]) -> dict[str, Column]:
    return {
        name: _variable_column(problem, variable, found[name])
        for name, variable in problem.columns.items()
        if name in found
    }


def result_columns(
    problem: Problem, found: Mapping[str, int], optional: bool = True
) -> dict[str, Column]:
    return {
        objective.name: Column(
            found[objective.name],
            labels=objective.levels,
            bounds=objective.range,
            optional=optional,
            takes_bounds=not objective.levels,
            is_graded=bool(objective.levels),
        )
        for objective in problem.measured
        if objective.name in found
    }


def fidelity(problem: Problem, table: Table) -> dict[str, Column]:
    """The column of fidelities, if both the problem and the table have them."""
    index = table.column(FIDELITY) if problem.fidelities else None
    names = [one.name for one in problem.fidelities]
    return {} if index is None else {FIDELITY: Column(index, labels=names)}


def numeric(columns: Mapping[str, Column]) -> list[int]:
    return [column.index for column in columns.values() if column.labels is None]


def result_word(table: Table, row: int, results: Iterable[Column]) -> str | None:
    """The word that stands for all of a row's results: "" for none yet, FAULT or UNMAKEABLE.

    None if there is anything else. A word beside a number is left for the number reader to refuse.
    So is `failed`, if it stands only where it could be the grade fail.
    """
    words = set()
    is_certain = False
    for column in results:
        cell = table.cell(row, column.index)
        is_level = column.is_graded and cell != "" and column.has(cell)
        if is_level or isinstance(cell, float) or cell[-1:].isdigit():
            return None
        if not has_no_value(cell):
            words.add(fold(cell))
            is_certain |= not column.may_mean_fail(cell)
    if not words:
        return ""
    return words.pop() if is_certain and words in ({FAULT}, {UNMAKEABLE}) else None


def by_cell(table: Table, row: int, columns: Mapping[str, Column], mistakes: Mistakes) -> list[str]:
    """The mistakes of a `PointReader`, each after the cell that it is about."""
    return [
        table.message(row, columns[name].index if name in columns else None, sentence)
        for name, sentence in mistakes.items()
    ]


def export_columns(table: Table) -> Collection[int]:
    """In an export of ours, the columns that follow the results. None in any other table."""
    return set(exported.our_columns(table).values())


def place_columns(table: Table, id_column: int, has_controls: bool = False) -> list[int]:
    """The columns that a plate of ours has after its ids."""
    names = [*_PLACE_NAMES, *[CONTROL] * has_controls]
    after_ids = list(enumerate(table.header))[id_column + 1 :][: len(names)]
    return [column for column, name in after_ids if name.rstrip("_") in names]


def _variable_column(problem: Problem, variable: Variable, index: int) -> Column:
    optional = bool(variable.when) or variable.is_measured
    if isinstance(variable, Categorical):
        return Column(
            index, labels=variable.values, optional=optional, takes_new_labels=variable.is_measured
        )
    if isinstance(variable, Mixture):
        bounds = (0.0, problem.totals[variable.name])
    elif isinstance(variable, Discrete):
        bounds = (min(variable.values), max(variable.values))
    else:
        bounds = variable.bounds
    return Column(index, bounds=bounds, optional=optional)
