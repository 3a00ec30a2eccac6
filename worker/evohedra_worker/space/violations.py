"""Says which rules one recipe breaks, and with which of its values."""

from collections.abc import Iterator

import numpy as np

from evohedra_schemas.mistakes import as_mistake
from evohedra_schemas.variables import Categorical, Mixture
from evohedra_worker.arrays import Bools, Floats
from evohedra_worker.space.layout import MAX_LISTED, Space
from evohedra_worker.space.validator import check_rules


def violations(space: Space, point: Floats) -> Iterator[str]:
    """A sentence for each. Steps are waived, since a prediction holds between them too."""
    checks = check_rules(space, point[None], any_step=True)
    columns = {label: column for column, label in enumerate(space.value_rules)}
    used: dict[str, Bools] = {
        rule.label: rule.weights != 0 for rule in (*space.linear_rules, *space.count_rules)
    }
    used |= {rule.label: space.formulas.columns(rule.formula) for rule in space.formula_rules}
    for label in dict.fromkeys(label for label, obeyed in checks if not obeyed[0]):
        if label in columns:
            yield _of_value(space, columns[label], float(point[columns[label]]))
        else:
            yield _of_rule(space, label, point, used.get(label, np.zeros(len(point), bool)))


def _of_value(space: Space, column: int, value: float) -> str:
    name = space.names[column]
    if isinstance(space.variables[column], Categorical):
        return f"{name} has a label that may not be suggested."
    return f"{name} is {value:g}, but must be {space.allowed_numbers(column)}."


def _of_rule(space: Space, label: str, point: Floats, is_used: Bools) -> str:
    rule = as_mistake(label)
    mixtures = (space.variables[column] for column in np.flatnonzero(is_used))
    mixture = next(
        (one for one in mixtures if isinstance(one, Mixture) and label.startswith(one.name)), None
    )
    if mixture and rule.code in ("total", "active"):
        amounts = point[[space.column[name] for name in mixture.components]]
        if rule.code == "total":
            total = (
                point[space.column[mixture.total]]
                if isinstance(mixture.total, str)
                else mixture.total
            )
            found = amounts.sum()
            return f"The amounts of {mixture.name} sum to {found:g}, but must sum to {total:g}."
        fewest, most = mixture.active or (1, len(amounts))
        count = np.count_nonzero(amounts)
        return f"The recipe has {count} of {mixture.name}, and may have {fewest} to {most}."
    numbers = [
        j for j in np.flatnonzero(is_used) if not isinstance(space.variables[j], Categorical)
    ]
    shown = [j for j in numbers if point[j] or len(numbers) <= MAX_LISTED][:MAX_LISTED]
    values = ", ".join(f"{space.names[j]} is {point[j]:g}" for j in shown)
    what = f"the rule “{rule.values['rule']}”" if rule.code == "rule" else label
    return f"It breaks {what}. Here {values}." if values else f"It breaks {what}."
