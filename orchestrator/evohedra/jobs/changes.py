"""How a result differs from a stored one, for previews, the history and conflicts."""

from evohedra_schemas.base import Cell, Point
from evohedra_schemas.outcomes import result_cells
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Measurement


def as_cells(problem: Problem, result: Measurement, known: Point) -> dict[str, Cell]:
    """A result as a sheet has it, with those of its amounts that differ from the `known` ones."""
    cells: dict[str, Cell] = {
        name: one for name, one in result.point.items() if one != known.get(name)
    }
    if result.retracted or result.unmakeable:
        cells["result"] = "failed" if result.retracted else "unmakeable"
    else:
        cells |= result_cells(problem.shown(result.values), result.bounds, result.std)
    return cells | {name: one for name, one in result.meta.items() if name not in cells}


def differences(problem: Problem, new: Measurement, old: Measurement) -> str:
    """In words, such as `yield = 45.0, not 54.0`."""

    def stated(result: Measurement) -> dict[str, object]:
        return {
            **result.point,
            **result_cells(problem.shown(result.values), result.bounds, result.std),
        }

    def kind(result: Measurement) -> str:
        word = "failed" if result.retracted else "unmakeable" if result.unmakeable else None
        return f"the word {word}" if word else "a result"

    if kind(old) != kind(new):
        return f"{kind(old)}, not {kind(new)}"
    stored = stated(old)
    return ", ".join(
        f"{name} = {stored.get(name)}, not {value}"
        for name, value in stated(new).items()
        if value != stored.get(name)
    )
