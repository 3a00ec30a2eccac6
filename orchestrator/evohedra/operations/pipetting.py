"""Works out a problem's volumes from its stock solutions, once, when the problem is stored."""

import math
from collections.abc import Mapping, Sequence

from evohedra.chemistry import units
from evohedra.sheets import stocks as stock_tables
from evohedra.tables.cells import fold, split_unit
from evohedra.tables.source import ProblemSource
from evohedra_schemas.base import without_round_off
from evohedra_schemas.dosing import Dosing
from evohedra_schemas.errors import InputError, located
from evohedra_schemas.explain import suggest, validated
from evohedra_schemas.field_types import repeated
from evohedra_schemas.pipetting import Dispense, Pipetting, StockSolution, Volumes
from evohedra_schemas.problem import Problem
from evohedra_schemas.variables import Categorical, Discrete, Mixture, Range

MAX_RESOLUTIONS = 10**8
"""In one well."""


def with_volumes(problem: Problem, given: Pipetting, files: Mapping[str, bytes]) -> Problem:
    stocks = given.stocks
    if isinstance(stocks, str):
        stocks = stock_tables.read(ProblemSource.among(files, stocks))
    with located("pipetting"):
        volumes = _volumes(problem, given, stocks)
        pipetting = validated(Pipetting, dict(given) | {"stocks": stocks, "volumes": volumes})
        _check_amounts(problem, volumes)
    return problem.model_copy(update={"pipetting": pipetting})


def _volumes(problem: Problem, given: Pipetting, stocks: Sequence[StockSolution]) -> Volumes:
    well = units.microlitres(given.well_volume)
    least = units.microlitres(given.min_volume)
    if not 0 < least <= well:
        raise InputError("min_volume must be above 0, and at most well_volume.")
    resolution = 10.0 ** (math.floor(math.log10(least) + 1e-9) - 1)
    if given.resolution is not None:
        resolution = units.microlitres(given.resolution)
    if not well / MAX_RESOLUTIONS <= resolution <= least:
        raise InputError(f"resolution must be from {well / MAX_RESOLUTIONS:g} uL to min_volume.")
    if not math.isclose(round(well / resolution) * resolution, well):
        raise InputError(f"well_volume is no multiple of the resolution, {resolution:g} uL.")
    dead = None if given.dead_volume is None else units.microlitres(given.dead_volume)
    if dead and dead < 0:
        raise InputError("dead_volume cannot be below 0.")
    known = [*problem.columns, *(variable.name for variable in problem.variables)]
    for name in given.units:
        if name not in known:
            hint = suggest(name, known)
            raise InputError(f"units: {name!r} is not a variable or component.{hint}")
    if twice := repeated(stock.name for stock in stocks):
        raise InputError(f"{twice} has two stock solutions. Keep one.")

    least = without_round_off(math.ceil(least / resolution - 1e-9) * resolution)
    dispenses = []
    for stock in stocks:
        with located(stock.name):
            if dispense := _dispense(problem, given, stock, well):
                dispenses.append(_rounded(dispense, least, resolution))
    return Volumes(
        well=well, least=least, resolution=resolution, dead=dead, dispenses=tuple(dispenses)
    )


def _dispense(
    problem: Problem, given: Pipetting, stock: StockSolution, well: float
) -> Dispense | None:
    """None for a row that only says where a solvent stands."""
    numbers = [name for name, one in problem.columns.items() if not isinstance(one, Categorical)]
    categories = [one for one in problem.variables if isinstance(one, Categorical)]
    owners = [one.name for one in categories if stock.name in one.values]
    of = _named(stock.amount or stock.name, numbers)
    if not (of or stock.amount):
        if stock.name == given.solvent or given.solvent in owners:
            return None
        labels = (label for one in categories for label in one.values)
        hint = "" if owners else suggest(stock.name, [*numbers, *labels])
        raise InputError(
            f"it is no numeric variable or component.{hint} Say how much a well gets as its "
            "amount: a variable's name, or such as 10 uL."
        )
    if len(owners) > 1:
        raise InputError(f"it is a label of both {owners[0]} and {owners[1]}. Rename one.")
    if not (of or str(stock.amount)[0].isdigit()):
        hint = suggest(stock.amount, numbers)
        raise InputError(f"its amount {stock.amount!r} is not a numeric variable.{hint}")
    amount = _unit(problem, given, of, stock, well) if of else str(stock.amount)
    volume = units.stock_volume(amount, stock.concentration, well, stock.molar_mass)
    if of and not volume:
        raise InputError(
            f"the unit of {of} is {amount!r}, which takes no volume. Give one above 0."
        )
    return Dispense(stock=stock.name, microlitres=volume, of=of, category=next(iter(owners), None))


def _named(text: str, names: Sequence[str]) -> str | None:
    """The name itself, or the only one that differs by its letter case or by a unit at its end."""
    alike = [name for name in names if fold(text) in (fold(name), fold(split_unit(name)[0]))]
    return text if text in names else alike[0] if len(alike) == 1 else None


def _unit(problem: Problem, given: Pipetting, name: str, stock: StockSolution, well: float) -> str:
    variable = problem.columns[name]
    stated = given.units.get(name) or given.units.get(variable.name)
    if unit := stated or split_unit(name)[1] or split_unit(variable.name)[1]:
        return unit
    is_outermost = isinstance(variable, Mixture) and not isinstance(variable.total, str)
    if is_outermost and not stock.concentration:
        return f"{well / problem.totals[variable.name]!r} uL"
    example = f'units = {{ "{variable.name}" = "mM" }}'
    raise InputError(f"{variable.name} has no unit. Give one, as in {example}.")


def _rounded(dispense: Dispense, least: float, resolution: float) -> Dispense:
    volume = dispense.microlitres
    if dispense.of or not volume:
        return dispense
    if volume < least * (1 - 1e-9):
        raise InputError(f"a well gets {volume:g} uL of it, which is below min_volume. Dilute it.")
    rounded = without_round_off(round(volume / resolution) * resolution)
    return dispense.model_copy(update={"microlitres": rounded})


def _check_amounts(problem: Problem, volumes: Volumes) -> None:
    _check_complete(problem, volumes.dispenses)
    suppliers = {(one.of, one.category or one.stock) for one in volumes.dispenses if one.of}
    if twice := repeated(name for name, _ in suppliers):
        raise InputError(f"two stock solutions supply {twice}. Give each a variable of its own.")
    conditions = {name for one in problem.variables for name in one.when}
    for name, grid in Dosing(problem, volumes).grids.items():
        variable = problem.columns[name]
        if isinstance(variable, Mixture):
            total = problem.totals[variable.name]
            amounts = [min(variable.bounds.get(name, (0, total))[1], total)]
        elif isinstance(variable, Range):
            amounts = [min(variable.bounds[0], 0), variable.bounds[1]]
        else:
            amounts = list(variable.values) if isinstance(variable, Discrete) else []
        for amount in amounts:
            if amount < 0:
                raise InputError(f"{name} can be {amount:g}, which cannot be pipetted.")
            if 0 < amount < grid.least * (1 - 1e-9):
                raise InputError(
                    f"{name} = {amount:g} takes {amount / grid.least * volumes.least:.3g} uL, "
                    "which is below min_volume. Dilute its stock solution."
                )
        if name in conditions and grid.rounding_error:
            raise InputError(
                f"another variable exists only for some values of {name}, so those cannot be "
                "rounded. Change its stock solution so that each takes a multiple of "
                f"{volumes.resolution:g} uL."
            )


def _check_complete(problem: Problem, dispenses: Sequence[Dispense]) -> None:
    """A worklist that silently left an ingredient out would make another recipe."""
    supplied = {one.of for one in dispenses}
    totals = {one.total for one in problem.variables if isinstance(one, Mixture)}
    stocked = {one.stock for one in dispenses}
    missing: list[str] = []
    for variable in problem.variables:
        if isinstance(variable, Mixture) and supplied.intersection(variable.components):
            missing += [name for name in variable.components if name not in {*supplied, *totals}]
        elif isinstance(variable, Categorical) and variable.name in {d.category for d in dispenses}:
            missing += [label for label in variable.values if label not in stocked]
    missing += [
        name
        for name in (problem.pipetting.units if problem.pipetting else ())
        if not any(name in (of, problem.columns[of].name) for of in supplied if of)
    ]
    if missing:
        raise InputError(
            f"there is no stock solution of {', '.join(missing[:10])}. Add one. A label that adds "
            "nothing needs a row with the amount 0."
        )
