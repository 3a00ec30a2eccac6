"""What is wrong with a space: rules that conflict, and values that can never appear.

Both questions are put to the mixed-integer program of the whole space, so the answers are proved.
The rules to blame are an irreducible infeasible subset, found by the deletion filter: each rule is
left out in turn, and stays out if the rest are still infeasible (Chinneck and Dravnieks, "Locating
minimal infeasible constraint sets in linear programs", 1991).
"""

from collections.abc import Callable, Iterator

import numpy as np

from evohedra_schemas.errors import InfeasibleError, InputError
from evohedra_schemas.mistakes import Sentence, as_mistake
from evohedra_schemas.variables import Categorical, Discrete, Mixture, Variable
from evohedra_worker.arrays import Floats
from evohedra_worker.space.compilation import TRACE
from evohedra_worker.space.keys import NO_KEYS
from evohedra_worker.space.layout import BOUND_TOLERANCE, Space
from evohedra_worker.space.listed import listed_rows
from evohedra_worker.space.program import MixedIntegerProgram
from evohedra_worker.space.rounding import round_in_polyhedra
from evohedra_worker.space.rules import Rule
from evohedra_worker.space.sampling import random_polyhedra, sample_inside
from evohedra_worker.space.system import LinearSystem
from evohedra_worker.space.unused import find_new
from evohedra_worker.space.validator import check_rules

MAX_NAMED_LABELS = 10
BLAME_POINTS = 2000
"""A formula that none of so many random points obeys is named as the cause."""

Requirement = Callable[[MixedIntegerProgram], LinearSystem]
"""Narrows a program to the points that have some property, such as a given level."""


def require_feasible(space: Space) -> None:
    """Raises `InputError` or `InfeasibleError`, naming the cause, unless some point is allowed."""
    # Not a check of the schema, which must go on reading every problem that has been stored.
    for variable in space.variables:
        twins = variable.twins() if isinstance(variable, Discrete) else None
        if twins:
            raise InputError(
                f"{variable.name}: {twins[0]!r} and {twins[1]!r} are one value, listed twice. "
                "Remove one."
            )
    for name, variable, low, high in zip(
        space.names, space.variables, space.low, space.high, strict=True
    ):
        if low > high + BOUND_TOLERANCE * abs(high):
            raise InfeasibleError(
                f"{variable.name}: no amount of {name} fits its bounds, min_amount and step. "
                "Widen its bounds."
            )
    rules = _conflicting_rules(space, lambda program: program.system)
    if rules is not None:
        what = "this rule. Loosen it" if len(rules) == 1 else "these rules together. Loosen one"
        raise InfeasibleError(
            f"infeasible: no point obeys {what}:", *(_blamed(rule.label) for rule in rules)
        )
    if space.point_table:
        _require_listed(space)
    elif space.formula_rules:
        _require_formulas(space)


def _blamed(label: str) -> Sentence:
    return Sentence.of(f"  {label}", code="unmet", place=as_mistake(label).place)


def _require_listed(space: Space) -> None:
    if not len(find_new(space, 1, NO_KEYS, np.random.default_rng(0))):
        checks = check_rules(space, listed_rows(space)[:1]) if space.listed.all() else ()
        broken = "".join(f"\n  The first breaks {rule}." for rule, ok in checks if not ok[0])
        raise InfeasibleError(f"allowed_points: none of them obeys the other rules.{broken}")


def _require_formulas(space: Space) -> None:
    rng = np.random.default_rng(0)
    if len(find_new(space, 1, NO_KEYS, rng)):
        return
    region = random_polyhedra(space, BLAME_POINTS, rng)
    points, _ = round_in_polyhedra(space, region, sample_inside(space, region, rng))
    labels = [rule.label for rule in space.formula_rules]
    never = [label for label, obeyed in check_rules(space, points) if not obeyed.any()]
    blamed = [label for label in labels if label in never] or labels
    raise InfeasibleError(
        "none found: no point was found that obeys the formulas. That is no proof that there is "
        "none. Loosen a rule, or narrow the bounds around a point that you know:",
        *map(_blamed, blamed),
    )


def never_appearing(space: Space, examples: Floats) -> list[str]:
    """A sentence for each component, value or variable that no allowed point has.

    `examples` (n, d) are allowed points. What they show needs no solver.
    """
    sentences = []
    for what, requirement in _not_seen(space, examples):
        rules = _conflicting_rules(space, requirement)
        if rules is not None:
            cause = " with ".join(rule.label for rule in rules) or "its bounds, min_amount or when"
            sentences.append(f"{what} can never appear, because of {cause}.")
    return sentences


def _not_seen(space: Space, examples: Floats) -> Iterator[tuple[str, Requirement]]:
    """Each level and amount that none of the examples has, by its name for the user."""
    exists = space.exists(examples)
    alike = MixedIntegerProgram(space).alike
    for column, (name, variable) in enumerate(zip(space.names, space.variables, strict=True)):
        seen = examples[exists[:, column], column]
        if column in space.levels:
            for position, levels in enumerate(alike[column]):
                if not np.isin(levels, seen).any():
                    yield f"{name} = {_listed(variable, levels)}", _with_level(column, position)
        elif isinstance(variable, Mixture):
            if not seen.any():
                yield name, _with_amount(column, nonzero=True)
        elif not len(seen):
            yield name, _with_amount(column, nonzero=False)


def _listed(variable: Variable, levels: Floats) -> str:
    if not isinstance(variable, Categorical):
        return f"{levels[0]:g}"
    labels = [variable.values[int(level)] for level in levels[:MAX_NAMED_LABELS]]
    if len(levels) > MAX_NAMED_LABELS:
        labels.append(f"{len(levels) - MAX_NAMED_LABELS:,} more")
    return " or ".join(labels)


def _conflicting_rules(space: Space, requirement: Requirement) -> list[Rule] | None:
    """None if the requirement can be met; else rules that prevent it, each of which is needed."""
    if requirement(MixedIntegerProgram(space)).solve() is not None:
        return None
    rules = [*space.linear_rules, *space.count_rules]
    for rule in rules[::-1]:
        others = [other for other in rules if other is not rule]
        if requirement(MixedIntegerProgram(space, others)).solve() is None:
            rules = others
    return sorted(rules, key=lambda rule: rule.label)


def _with_level(column: int, position: int) -> Requirement:
    return lambda program: program.system.with_bounds(program.levels(column)[position], 1, 1)


def _with_amount(column: int, nonzero: bool) -> Requirement:
    def requirement(program: MixedIntegerProgram) -> LinearSystem:
        system = program.system.with_bounds(program.present[column], 1, 1)
        if not nonzero or program.space.floor[column] > 0:
            return system
        least = 1 if program.space.step[column] else TRACE
        return system.with_bounds(program.above_floor[column], least, program.max_above[column])

    return requirement
