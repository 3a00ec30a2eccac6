"""What is wrong with a space: rules that conflict, and values that can never appear."""

from collections.abc import Callable

import numpy as np

from evohedra_schemas.errors import InfeasibleError, InputError
from evohedra_schemas.variables import Categorical, Discrete, Mixture
from evohedra_worker.arrays import Floats
from evohedra_worker.space.layout import TRACE, Rule, Space
from evohedra_worker.space.program import MixedIntegerProgram
from evohedra_worker.space.system import System

Demand = Callable[[MixedIntegerProgram], System]


def require_feasible(space: Space) -> None:
    # Not a check of the schema, which must go on reading every problem that has been stored.
    for variable in space.variables:
        if isinstance(variable, Discrete) and (twins := variable.twins()):
            raise InputError(
                f"{variable.name}: {twins[0]!r} and {twins[1]!r} are one value, listed twice. "
                "Remove one."
            )
    for name, variable, low, high in zip(
        space.names, space.variables, space.low, space.high, strict=True
    ):
        if low > high + 1e-9 * abs(high):
            raise InfeasibleError(
                f"{variable.name}: no amount of {name} fits its bounds, min_amount and step. "
                "Widen its bounds."
            )
    if (rules := _obstacles(space, lambda program: program.system)) is not None:
        listed = "".join(f"\n  {rule.label}" for rule in rules)
        what = "this rule. Loosen it" if len(rules) == 1 else "these rules together. Loosen one"
        raise InfeasibleError(f"infeasible: no point obeys {what}:{listed}")


def never_appearing(space: Space, examples: Floats) -> list[str]:
    """A sentence for each component, value or variable that no allowed point has."""
    exists = space.exists(examples)
    demands: dict[str, Demand] = {}
    for column, (name, variable) in enumerate(zip(space.names, space.variables, strict=True)):
        seen = examples[exists[:, column], column]
        if column in space.levels:
            for position in np.flatnonzero(~np.isin(space.levels[column], seen)).tolist():
                labels = variable.values if isinstance(variable, Categorical) else None
                value = labels[position] if labels else f"{space.levels[column][position]:g}"
                demands[f"{name} = {value}"] = _with_level(column, position)
        elif not (seen.any() if isinstance(variable, Mixture) else len(seen)):
            demands[name] = _with_amount(column, nonzero=isinstance(variable, Mixture))

    sentences = []
    for what, demand in demands.items():
        if (rules := _obstacles(space, demand)) is not None:
            cause = " with ".join(rule.label for rule in rules)
            sentences.append(
                f"{what} can never appear, because of {cause or 'its bounds, min_amount or when'}."
            )
    return sentences


def _obstacles(space: Space, demand: Demand) -> list[Rule] | None:
    """None if the demand can be met; else rules that prevent it, none of which can be spared."""
    if demand(MixedIntegerProgram(space)).solve() is not None:
        return None
    rules = [*space.linear, *space.counts]
    for rule in rules[::-1]:
        others = [other for other in rules if other is not rule]
        if demand(MixedIntegerProgram(space, others)).solve() is None:
            rules = others
    return sorted(rules, key=lambda rule: rule.label)


def _with_level(column: int, position: int) -> Demand:
    return lambda program: program.system.within(program.levels(column)[position], 1, 1)


def _with_amount(column: int, nonzero: bool) -> Demand:
    def demand(program: MixedIntegerProgram) -> System:
        system = program.system.within(program.present[column], 1, 1)
        if not nonzero or program.space.floor[column] > 0:
            return system
        least = 1 if program.space.step[column] else TRACE
        return system.within(program.above[column], least, program.top[column])

    return demand
