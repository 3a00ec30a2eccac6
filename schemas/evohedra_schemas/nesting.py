"""Mixtures whose total is another amount."""

import math
from collections.abc import Mapping, Sequence

from evohedra_schemas.dependencies import dependency_order
from evohedra_schemas.explain import suggest
from evohedra_schemas.variables import Mixture, Range, Variable


def greatest_totals(
    variables: Sequence[Variable], columns: Mapping[str, Variable]
) -> dict[str, float]:
    """The most that each mixture can sum to, with each after the one that it is nested in.

    Raises ValueError if a total names something that cannot be one.
    """
    mixtures = {one.name: one for one in variables if isinstance(one, Mixture)}
    parents = {name: _parent(mixture, columns) for name, mixture in mixtures.items()}
    nested_in = {name: [parent.name] if parent else [] for name, parent in parents.items()}
    totals: dict[str, float] = {}
    for name in dependency_order(nested_in, "totals go in a circle"):
        total = mixtures[name].total
        parent = parents[name]
        if not isinstance(total, str):
            totals[name] = total
        elif isinstance(parent, Mixture):
            totals[name] = min(parent.bounds.get(total, (0, math.inf))[1], totals[parent.name])
        elif parent:
            totals[name] = parent.bounds[1]
    return totals


def _parent(mixture: Mixture, columns: Mapping[str, Variable]) -> Mixture | Range | None:
    total = mixture.total
    if not isinstance(total, str):
        return None
    parent = columns.get(total)
    if not isinstance(parent, Mixture | Range) or (
        isinstance(parent, Range) and parent.bounds[0] < 0
    ):
        raise ValueError(
            f"{mixture.name}: total {total!r} is not a component or a non-negative amount."
            f"{suggest(total, columns)}"
        )
    if mixture.when:
        raise ValueError(f"{mixture.name}: a nested mixture takes no when. Limit {total} instead.")
    if mixture.shared and not parent.shared:
        raise ValueError(f"{mixture.name} is shared, so {parent.name} must be too.")
    if mixture.step:
        origin = parent.bounds[0] if isinstance(parent, Range) else 0
        in_steps = [(parent.step or 0) / mixture.step, origin / mixture.step]
        if not parent.step or not all(math.isclose(one, round(one)) for one in in_steps):
            raise ValueError(
                f"{mixture.name}: steps of {mixture.step:g} cannot sum to every amount of {total}. "
                f"Give {parent.name} a step that is a multiple of it."
            )
    return parent
