"""What a problem's space looks like, before any experiment."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evohedra.chemistry import elements
from evohedra.robots import opentrons
from evohedra_schemas import wording
from evohedra_schemas.base import Point
from evohedra_schemas.descriptors import ELEMENTS, DescriptorSet, DescriptorTable
from evohedra_schemas.drafts import Review
from evohedra_schemas.errors import InputError
from evohedra_schemas.problem import Problem
from evohedra_schemas.variables import Categorical, Mixture, labels_of
from evohedra_worker import (
    Space,
    count_polyhedra,
    decode,
    find_new,
    never_appearing,
    sample,
    space_of,
    unpack,
)

EXAMPLES = 5
SAMPLE_SIZE = 1000
"""The random points among which every label and component is looked for first."""
MIN_ELEMENTS = 3
"""Of two elements, descriptors say no more than their names do."""
MIN_SAVING = 2
"""Slots are worth a hint where they cut a mixture's columns by this factor."""
MAX_LISTED_CHARS = 200


@dataclass(frozen=True)
class Survey:
    polyhedra: int
    exact: bool
    """Whether the polyhedra were counted, and not estimated."""
    examples: list[Point]
    warnings: list[str]
    notes: list[str]
    """What is known of each variable's labels, or could be."""


def survey(problem: Problem) -> Survey:
    found = review(problem)
    polyhedra, exact = count_polyhedra(
        space_of(problem), np.random.default_rng(problem.search.seed)
    )
    return Survey(polyhedra, exact, list(found.examples), list(found.warnings), list(found.notes))


def review(problem: Problem) -> Review:
    space = space_of(problem)
    rng = np.random.default_rng(problem.search.seed)
    examples = find_new(space, EXAMPLES, np.empty(0, np.uint64), rng)
    warnings = never_appearing(space, sample(space, SAMPLE_SIZE, rng))
    warnings += [
        f"{mixture.name}: active starts at 0, which can never occur, because its components "
        f"always sum to {problem.totals[mixture.name]:g}. To leave it out, give it a when, or add "
        "a component that stands for nothing."
        for mixture in problem.variables
        if isinstance(mixture, Mixture)
        and not isinstance(mixture.total, str)
        and mixture.active
        and mixture.active[0] == 0
    ]
    if problem.pipetting:
        try:
            opentrons.plate_labware(problem.pipetting, problem.pipetting.wells)
        except InputError as error:
            warnings.append(f"There will be no Opentrons protocol: {error}")
    return Review(
        examples=tuple(decode(space, examples)),
        warnings=tuple(warnings),
        notes=tuple(_notes(problem, space)),
    )


def _notes(problem: Problem, space: Space) -> Iterator[str]:
    if table := space.point_table:
        count = table.values.shape[0]
        names = ", ".join(table.columns)[:MAX_LISTED_CHARS]
        note = f"Only the {count:,} listed points of {names} are allowed."
        usable = (
            len(sample(space, count, np.random.default_rng(0))) if space.listed.all() else count
        )
        yield note + f" {count - usable:,} of them repeat another or break a rule." * (
            usable < count
        )
    for name in space.dosing.grids if space.dosing else ():
        column = space.column[name]
        if not space.discrete[column]:
            least = space.floor[column]
            yield (
                f"{name} is pipetted {'as 0, or ' * bool(space.optional[column])}from {least:g} to "
                f"{space.high[column]:g} in steps of {space.step[column]:g}."
            )
    for variable in problem.variables:
        if not isinstance(variable, Categorical | Mixture):
            continue
        name = variable.name
        if isinstance(variable, Mixture) and _suits_slots(variable):
            yield (
                f'Hint: with slots = ["M1", "M2", ...], a plate lists only those of {name} that '
                "are in a recipe, in place of a column for each."
            )
        if isinstance(variable.descriptors, DescriptorTable):
            used = {one.kind: one.names for one in space.descriptors.get(name, ())}
            for one in variable.descriptors.sets:
                yield f"{name}: {_describe(one, used.get(one.kind, []))}"
        elif len(labels_of(variable)) >= MIN_ELEMENTS and elements.are_symbols(labels_of(variable)):
            yield (
                f'Hint: {name} has only element symbols. With descriptors = "{ELEMENTS}", the '
                "search can predict an element that has not been tried."
            )


def _suits_slots(mixture: Mixture) -> bool:
    most = mixture.active[1] if mixture.active else len(mixture.components)
    return not mixture.slots and len(mixture.components) > MIN_SAVING * 2 * most


def _describe(stored: DescriptorSet, used: list[str]) -> str:
    origin = wording.DESCRIPTOR_KINDS[stored.kind]
    if not used:
        return f"{origin} do not tell its labels apart, and are not used."
    if stored.kind == "molecule":
        return f"the models use {origin}."
    text = f"the models use {len(used)} of {origin}"
    if stored.kind != "given":
        return f"{text}."
    text += f" ({', '.join(used)[:MAX_LISTED_CHARS]})."
    if constant := [name for name in stored.names if name not in used]:
        text += f" Left out, since they do not vary: {', '.join(constant)[:MAX_LISTED_CHARS]}."
    if gaps := int(np.isnan(unpack(stored.values)).sum()):
        text += f" Gaps count as their column's mean: {gaps:,}."
    return text
