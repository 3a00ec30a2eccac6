"""Mixtures in slot form: a component and its amount in each slot, as in M1, M1 amount, M2, ..."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from evohedra.sheets import columns
from evohedra.tables.cells import Raw, fold, has_no_value, shown
from evohedra.tables.table import Table
from evohedra.tables.values import Column, RowReader
from evohedra_schemas.base import Cell, Point
from evohedra_schemas.descriptors import DescriptorTable
from evohedra_schemas.errors import InputError
from evohedra_schemas.mistakes import Sentence
from evohedra_schemas.points import WEIGHING
from evohedra_schemas.problem import Problem
from evohedra_schemas.variables import Mixture, amount_column

_SAMPLE_ROWS = 200
"""Columns are told apart by about this many rows, from all over the table."""


def header(mixture: Mixture) -> list[str]:
    return [name for slot in mixture.slots or () for name in (slot, amount_column(slot))]


def cells(mixture: Mixture, components: Sequence[str], point: Point) -> list[Cell]:
    """A recipe under `header`, with the greatest amount first."""
    present = [name for name in components if point.get(name)]
    present.sort(key=lambda name: -float(point[name] or 0))
    filled: list[Cell] = [cell for name in present for cell in (name, point[name])]
    return filled + [None] * (len(header(mixture)) - len(filled))


def is_slot_name(problem: Problem, name: str) -> bool:
    return name in problem.slots or name.endswith(amount_column(""))


def unfold(
    table: Table, problem: Problem, found: Mapping[str, int], described_too: bool = False
) -> dict[str, int]:
    """Gives each component that is in slots a column, and returns `found` with those.

    `found` says where the problem's names are, and any slots that the user has mapped. With
    `described_too`, a slot may also hold what the mixture has descriptors of and does not list.
    """
    own = {*problem.columns, *(objective.name for objective in problem.objectives)}
    mapped = {k: j for k, j in found.items() if k not in own and is_slot_name(problem, k)}
    found = {name: column for name, column in found.items() if name not in mapped}
    # Slots with names come first, or another mixture might take them for its own.
    mixtures = [one for one in problem.variables if isinstance(one, Mixture)]
    for mixture in sorted(mixtures, key=lambda one: not one.slots):
        labels = mixture.components
        if described_too and isinstance(mixture.descriptors, DescriptorTable):
            labels = tuple(dict.fromkeys([*labels, *mixture.descriptors.labels]))
        slots = _slot_columns(table, mixture, labels, found, mapped)
        slots |= _further_slots(table, problem, slots, {*found.values(), *mapped.values()})
        if pairs := _with_amounts(table, mixture, slots, found, mapped):
            (first, *_) = mixture.components
            amount = replace(columns.variable_columns(problem, {first: 0})[first], optional=True)
            added = _add_components(table, mixture, labels, pairs, amount)
            found |= {name: added[name] for name in mixture.components}
    for name in (name for name, column in mapped.items() if column not in table.replaced):
        raise InputError(f"{table.name}: {name!r} is not a slot of a mixture, or its amount.")
    return found


def _slot_columns(
    table: Table,
    mixture: Mixture,
    labels: Sequence[str],
    found: Mapping[str, int],
    mapped: Mapping[str, int],
) -> dict[str, int]:
    """The mixture's own slots, or else the columns that mostly hold its components."""
    named = table.columns(name for name in mixture.slots or () if name not in mapped)
    named |= {name: mapped[name] for name in mixture.slots or () if name in mapped}
    if named or found.keys() & mixture.components:
        return named
    known = Column(0, labels=labels)
    slots = {}
    for column, name in table.unused(found.values()).items():
        filled = [
            one for one in _sample(table, column) if one in known.exact or not has_no_value(one)
        ]
        if 2 * sum(map(known.has, filled)) > len(filled):
            slots[name] = column
    return slots


def _further_slots(
    table: Table, problem: Problem, slots: Mapping[str, int], used: Collection[int]
) -> dict[str, int]:
    """Beside M1 and M2, M3 is a slot too, even if it is empty or holds what the problem lacks."""
    patterns = set(map(unnumbered, slots))
    declared = set(map(fold, problem.slots))
    return {
        name: column
        for column, name in table.unused({*used, *slots.values()}).items()
        if unnumbered(name) in patterns and fold(name) not in declared
    }


def unnumbered(name: str) -> str:
    return re.sub(r"\d+", "#", fold(name))


def _with_amounts(
    table: Table,
    mixture: Mixture,
    slots: Mapping[str, int],
    found: Mapping[str, int],
    mapped: Mapping[str, int],
) -> dict[int, int]:
    """For each slot's column, that of its amount. Empty if the table has no slots after all."""
    stated = {
        column: mapped.get(amount_column(name), table.column(amount_column(name)))
        for name, column in slots.items()
    }
    pairs = {column: amount for column, amount in stated.items() if amount is not None}
    is_named = not slots.keys().isdisjoint(mixture.slots or ())
    open_slots = {name: column for name, column in slots.items() if column not in pairs}
    if not open_slots or (pairs and not is_named):
        return pairs

    unused = table.unused({*found.values(), *slots.values(), *pairs.values()})
    options = [
        pairs | dict(zip(open_slots.values(), amounts, strict=True))
        for amounts in dict.fromkeys(named_alike(open_slots, unused))
    ]
    summing_up = [one for one in options if _sum_to_total(table, mixture, one.values())]
    if len(summing_up) == 1 or (len(options) == 1 and is_named):
        return (summing_up or options)[0]
    if not is_named and (len(slots) == 1 or not options):
        return {}
    first = amount_column(next(iter(open_slots)))
    cause = (
        f"{', '.join(slots)} hold {mixture.name}, but it is not clear which columns have their "
        f"amounts. Call them {first!r} and so on."
    )
    raise InputError(Sentence.of(cause, "map-amounts", where=table.name, name=first))


def named_alike(slots: Mapping[str, int], unused: Mapping[int, str]) -> Iterator[tuple[int, ...]]:
    """Sets of columns with one for each slot: such as M1 mol% and M2 mol%, or each slot's next."""
    numbers = [re.findall(r"\d+", name) for name in slots]
    is_numbered = all(len(one) == 1 for one in numbers)
    keys = [one[0] for one in numbers] if is_numbered else [fold(name) for name in slots]
    by_pattern = defaultdict[tuple[str, str], list[int]](list)
    for key in keys:
        for column, name in unused.items():
            text = fold(name)
            for hit in re.finditer(rf"(?<!\d){re.escape(key)}(?!\d)", text):
                by_pattern[text[: hit.start()], text[hit.end() :]].append(column)
    yield from (tuple(one) for one in by_pattern.values() if len(set(one)) == len(one) == len(keys))
    if all(column + 1 in unused for column in slots.values()):
        yield tuple(column + 1 for column in slots.values())


def _sum_to_total(table: Table, mixture: Mixture, amounts: Collection[int]) -> bool:
    """Whether most rows that have amounts do. A nested mixture's total is any number."""
    sums = []
    for row in zip(*(_sample(table, column) for column in amounts), strict=True):
        with suppress(ValueError):
            filled = [pair for pair in zip(row, amounts, strict=True) if not has_no_value(pair[0])]
            sums.append(sum(table.number(cell, column) for cell, column in filled))
    sums = [one for one in sums if one]
    total = mixture.total
    right = sums if isinstance(total, str) else [s for s in sums if abs(s / total - 1) <= WEIGHING]
    return 2 * len(right) > len(sums)


def _sample(table: Table, column: int) -> list[Raw]:
    everything = list(table.cells(column))
    return everything[:: max(len(everything) // _SAMPLE_ROWS, 1)]


def _add_components(
    table: Table, mixture: Mixture, labels: Sequence[str], pairs: Mapping[int, int], amount: Column
) -> dict[str, int]:
    """A row with a bad slot is refused when it is read. One with no slot filled states nothing."""
    readers = {}
    for slot, amounts in pairs.items():
        readers[slot] = RowReader(
            table,
            {
                "component": Column(slot, labels=labels, optional=True),
                "amount": replace(amount, index=amounts),
            },
        )
    recipes: dict[int, dict[str, float]] = {}
    for row in table.rows:
        recipe = defaultdict[str, float](float)
        mistakes = []
        for slot, reader in readers.items():
            read, errors = reader.read(row)
            component, dose = read.get("component"), read.get("amount")
            mistakes += errors
            if component and dose is not None:
                recipe[str(component)] += float(dose)
            elif dose and not errors:
                mistakes.append(table.message(row, slot, "it has an amount, but no component."))
            elif component and not errors and not _is_placeholder(table.cell(row, slot), component):
                mistakes.append(table.message(row, pairs[slot], f"{component} needs an amount."))
        if mistakes:
            table.refusals[row] = "\n".join(dict.fromkeys(mistakes))
        elif recipe:
            recipes[row] = recipe
    names = list(
        dict.fromkeys([*mixture.components, *(n for one in recipes.values() for n in one)])
    )
    filled: dict[int, list[Raw]] = {
        row: [recipe.get(name, 0.0) for name in names] for row, recipe in recipes.items()
    }
    return table.replace_columns([*pairs, *pairs.values()], names, filled)


def _is_placeholder(cell: Raw, component: object) -> bool:
    """NA with no amount is an empty slot, and not sodium."""
    return has_no_value(cell) and shown(cell) != component
