"""The values that a problem computes, and whether its formulas name only what it has."""

from collections.abc import Collection, Mapping, Sequence

from evohedra_schemas.base import Contract, Label
from evohedra_schemas.dependencies import dependency_order
from evohedra_schemas.descriptors import DescriptorTable
from evohedra_schemas.explain import suggest
from evohedra_schemas.formulas import FormulaText, Name, Node, mistake, names_in, parse
from evohedra_schemas.mistakes import Sentence
from evohedra_schemas.variables import Categorical, Mixture, Variable

MAX_DERIVED = 50


class Derived(Contract):
    """A value that follows from the recipe, such as its cost or a molar ratio.

    It is a column on plates and in exports, other formulas can use it, and so can the models.

    Example:
        >>> cost = Derived(name="cost", formula="0.3 * Pt + 0.002 * Ni")
    """

    name: Label
    """What it is called in sheets and in other formulas."""
    formula: FormulaText
    """How it is computed. A recipe for which it is undefined is not allowed."""


def in_order(formulas: Mapping[str, str]) -> dict[str, Node]:
    """The trees by name, each after those that it uses."""
    trees = {name: parse(formula) for name, formula in formulas.items()}
    uses = {name: [one.name for one in names_in(tree)] for name, tree in trees.items()}
    return {name: trees[name] for name in dependency_order(uses, "formulas go in a circle")}


def used_by(tree: Node, trees: Mapping[str, Node]) -> set[str]:
    """Every name that a formula depends on, also by way of the named `trees`."""
    found: set[str] = set()
    waiting = [tree]
    while waiting:
        new = {one.name for one in names_in(waiting.pop())} - found
        found |= new
        waiting += [trees[name] for name in new if name in trees]
    return found


def check_names(
    formula: str,
    numbers: Collection[str],
    variables: Sequence[Variable],
    objectives: Collection[str],
) -> None:
    """`numbers` are the names that it may use, and `objectives` serve for a better message."""
    labelled = {one.name: one for one in variables if isinstance(one, Categorical | Mixture)}
    for name in names_in(parse(formula)):
        if name.descriptor is not None:
            complaint = _descriptor_complaint(name, labelled.get(name.name))
        elif name.name in numbers:
            continue
        elif name.name in labelled:
            complaint = f'{name.name} is no number. Use a descriptor, as in {name.name}["price"].'
        elif name.name in objectives:
            complaint = f"{name.name} is a result, which only an objective's formula can use."
        else:
            hint = suggest(name.name, numbers) or " Put a name with spaces or signs in `backticks`."
            complaint = f"{name.name!r} is not a name in the problem.{hint}"
        if complaint:
            cause = str(mistake(formula, name.place, complaint))
            raise ValueError(Sentence.of(cause, where="formula", place=("formula",)))


def _descriptor_complaint(name: Name, variable: Categorical | Mixture | None) -> str | None:
    if variable is None or not variable.descriptors:
        return f"{name.name} is no category or mixture with descriptors."
    if not isinstance(variable.descriptors, DescriptorTable):
        return None  # They are checked once they are read.
    known = [column for one in variable.descriptors.sets for column in one.names]
    if name.descriptor in known:
        return None
    return f"{name.descriptor!r} is no descriptor of {name.name}.{suggest(name.descriptor, known)}"
