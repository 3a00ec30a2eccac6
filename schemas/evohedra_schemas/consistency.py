"""The checks that span the parts of a problem. Each part has checked itself before."""

import graphlib
import itertools
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from evohedra_schemas import computed
from evohedra_schemas.constraints import CountOf, Distinct, Forbid, Formula, Linear, Stock
from evohedra_schemas.controls import CONTROL
from evohedra_schemas.errors import InputError
from evohedra_schemas.explain import suggest
from evohedra_schemas.fidelities import FIDELITY
from evohedra_schemas.formulas import parse
from evohedra_schemas.objectives import at_least
from evohedra_schemas.search import MAX_BUDGET
from evohedra_schemas.variables import (
    Categorical,
    Discrete,
    Mixture,
    Range,
    When,
    amount_column,
    column_names,
    repeated,
)

if TYPE_CHECKING:
    from evohedra_schemas.problem import Problem

MAX_COLUMNS = 300
MAX_LEARNED = 10
"""Of the objectives, so many may have a goal or a limit, and so many may need a model."""


def check(problem: "Problem") -> None:
    """Raises `ValueError` for the first mistake. Each check may rely on those before it."""
    _check_names(problem)
    _check_goals(problem)
    _check_formulas(problem)
    _check_fidelities(problem)
    _check_conditions(problem)
    _check_constraints(problem)
    _check_clusters(problem)
    _check_assumed(problem)
    _check_roles(problem)
    _check_controls(problem)


def _check_names(problem: "Problem") -> None:
    names = [name for variable in problem.variables for name in column_names(variable)]
    if len(names) > MAX_COLUMNS:
        raise ValueError(f"{len(names)} variables and components; the limit is {MAX_COLUMNS}.")
    names += [objective.name for objective in problem.objectives]
    names += [derived.name for derived in problem.derived]
    names += [*problem.slots, *map(amount_column, problem.slots)]
    if any(name.casefold() == "id" for name in names):
        raise ValueError("the name 'id' is kept for the first column of a plate. Use another.")
    names += [variable.name for variable in problem.variables if isinstance(variable, Mixture)]
    if (twice := repeated(names)) is not None:
        raise ValueError(f"the name {twice!r} is used twice. Rename one.")


def _check_goals(problem: "Problem") -> None:
    if not problem.goals:
        raise ValueError('objectives: none has a goal. Give one "maximize", "minimize" or "match".')
    if len(problem.goals) > 1 and problem.search.target is not None:
        raise ValueError("search: a target needs a single goal. Make the other goals limits.")
    goal = problem.goals[0]
    target = problem.search.target
    if target is not None and goal.levels:
        raise ValueError(f"search: a target is a number, and {goal.name} has levels. Remove it.")
    if target is not None and goal.value is not None:
        if target < 0:
            raise ValueError(f"search: target is how far from its value {goal.name} may be.")
    elif target is not None and goal.range and not goal.range[0] <= target <= goal.range[1]:
        raise ValueError(f"search: target {target:g} is outside the range of {goal.name}.")


def _check_formulas(problem: "Problem") -> None:
    of_recipe = {name for name, v in problem.columns.items() if not isinstance(v, Categorical)}
    of_recipe |= {derived.name for derived in problem.derived}
    results = {objective.name for objective in problem.objectives}
    formulas = [(one.name, one.formula, of_recipe) for one in problem.derived]
    formulas += [(o.name, o.formula, of_recipe | results) for o in problem.objectives if o.formula]
    formulas += [
        (f"constraint {number}", rule.formula, of_recipe)
        for number, rule in enumerate(problem.constraints, 1)
        if isinstance(rule, Formula | Stock)
    ]
    for owner, formula, known in formulas:
        computed.check_names(owner, formula, known, problem.variables, results)
    if not problem.learned:
        raise ValueError("objectives: no goal or limit depends on a result that is measured.")
    wanted = sum(objective.is_wanted for objective in problem.objectives)
    if max(wanted, len(problem.learned)) > MAX_LEARNED:
        raise ValueError(
            f"objectives: at most {MAX_LEARNED} can have a goal or limit, or be needed for one."
        )


def _check_fidelities(problem: "Problem") -> None:
    budget = problem.search.budget
    if not problem.fidelities:
        if budget and (budget % 1 or budget > MAX_BUDGET):
            raise ValueError(
                f"search: budget is {budget:g}. Give a whole number of jobs, up to {MAX_BUDGET:,}."
            )
        return
    if len(problem.fidelities) == 1:
        raise ValueError("fidelities: there is only one. Add a cheaper one, or remove it.")
    if twice := repeated(fidelity.name.casefold() for fidelity in problem.fidelities):
        raise ValueError(f"fidelities: {twice!r} is listed twice. Rename one.")
    for cheaper, dearer in itertools.pairwise(problem.fidelities):
        if cheaper.cost > dearer.cost:
            raise ValueError(
                f"fidelities: {cheaper.name} costs more than {dearer.name}. "
                "List them from the cheapest to the one that counts."
            )
    names = [*problem.columns, *(objective.name for objective in problem.objectives)]
    if FIDELITY in map(str.casefold, names):
        raise ValueError(f"the name {FIDELITY!r} is kept for a job's fidelity. Use another.")
    last = problem.fidelities[-1]
    if budget and not at_least(budget, last.cost):
        raise ValueError(
            f"search: a budget of {budget:g} does not pay for one job of {last.name}, "
            f"which costs {last.cost:g}."
        )
    method = problem.search.method
    is_by_improvement = method.control.kind == "individual" and not method.control.mix
    if not (method.models.candidates and is_by_improvement):
        raise ValueError(
            "fidelities are chosen by expected improvement. Use the preset auto, and leave "
            "search.control's kind and shares as they are."
        )


def _check_conditions(problem: "Problem") -> None:
    for variable in problem.variables:
        _check_when(problem, variable.name, variable.when)
    try:
        graphlib.TopologicalSorter({v.name: v.when for v in problem.variables}).prepare()
    except graphlib.CycleError as error:
        raise ValueError(f"when goes in a circle: {' -> '.join(error.args[1])}.") from None


def _check_constraints(problem: "Problem") -> None:
    _ = problem.totals  # Refuses a total that cannot be one.
    columns = problem.columns.items()
    numbers = [name for name, v in columns if not isinstance(v, Categorical)]
    amounts = [
        name
        for name, v in columns
        if isinstance(v, Mixture) or (isinstance(v, Range) and v.bounds[0] >= 0)
    ]
    for number, constraint in enumerate(problem.constraints, 1):
        owner = f"constraint {number}"
        if isinstance(constraint, Distinct):
            _check_distinct(problem, owner, constraint)
            continue
        _check_when(problem, owner, constraint.when)
        if isinstance(constraint, Linear):
            _require(owner, constraint.terms, numbers, "a component or a numeric variable")
        elif isinstance(constraint, CountOf | Forbid):
            counted = constraint.of if isinstance(constraint, CountOf) else constraint.present
            _require(owner, counted or (), amounts, "a component or a non-negative amount")


def _check_clusters(problem: "Problem") -> None:
    names = [*problem.columns, *(variable.name for variable in problem.variables)]
    _require(
        "search: clusters: columns",
        problem.search.clusters.columns or (),
        names,
        "a variable or component",
    )


def _check_assumed(problem: "Problem") -> None:
    for variable in problem.variables:
        name, value = variable.name, variable.assume
        if value is None:
            continue
        if isinstance(value, str) != isinstance(variable, Categorical):
            wanted = "a number" if isinstance(value, str) else "a label"
            raise ValueError(f"assume: {name} is {value!r}, but takes {wanted}.")
        # Labels that come with descriptors are checked once they are read.
        if isinstance(variable, Categorical) and variable.values:
            _require("assume", [value], variable.values, f"a value of {name}")


def _check_roles(problem: "Problem") -> None:
    if all(variable.role for variable in problem.variables):
        raise ValueError("variables: each has a role, so nothing is left to choose. Add one.")
    for context in problem.contexts:
        if len(context.values) == 1:
            raise ValueError(
                f"{context.name}: a context needs two or more values, and it has only "
                f"{context.values[0]!r}. Add another, or remove its role."
            )
    contexts = {context.name for context in problem.contexts}
    for variable in problem.variables:
        for name in variable.when.keys() & contexts:
            raise ValueError(
                f"{variable.name}: its when names the context {name}, but one recipe must serve "
                "all contexts. Remove when."
            )
    for objective in problem.objectives:
        if objective.over and not (problem.is_robust and objective.is_wanted):
            raise ValueError(
                f"{objective.name}: over does nothing without a goal or a limit, and a variable "
                "that is a context or has a tolerance. Remove it."
            )
    if contexts and problem.search.patience:
        raise ValueError(
            "search: patience goes by the best single result, which says little with contexts. "
            "Give a budget in its place."
        )


def refuse_rules_on_measured(problem: "Problem") -> None:
    """It is no part of `check`, since a search fixes those variables by rules of its own."""
    for owner, names in _chosen_before_measuring(problem) if problem.observed else ():
        for name in names.intersection(problem.observed):
            raise InputError(f"{owner}: {name} is measured, so it is not known before the result.")


def _chosen_before_measuring(problem: "Problem") -> Iterator[tuple[str, set[str]]]:
    """Each part that applies when a recipe is suggested, with the names that it uses."""
    for variable in problem.variables:
        total = [variable.total] if isinstance(variable, Mixture) else []
        yield variable.name, {*variable.when, *map(str, total)}
    for name, tree in problem.formulas.items():
        yield name, computed.used_by(tree, problem.formulas)
    for number, rule in enumerate(problem.constraints, 1):
        keys = ("when", "terms", "of", "present")
        names = {name for key in keys for name in getattr(rule, key, None) or ()}
        if isinstance(rule, Formula | Stock):
            names |= computed.used_by(parse(rule.formula), problem.formulas)
        yield f"constraint {number}", names


def _check_controls(problem: "Problem") -> None:
    if not problem.controls:
        return
    if twice := repeated(control.name.casefold() for control in problem.controls):
        raise ValueError(f"controls: {twice!r} is listed twice. Rename one.")
    names = [*problem.columns, *(objective.name for objective in problem.objectives)]
    if CONTROL in map(str.casefold, names):
        raise ValueError(f"the name {CONTROL!r} is kept for a job's control. Use another.")
    search, wells = problem.search, sum(control.count for control in problem.controls)
    if wells >= search.batch:
        raise ValueError(
            f"controls: they take {wells} wells, which leaves none of a batch of {search.batch}. "
            "Raise search.batch, or lower a count."
        )
    if search.trigger.in_flight:
        raise ValueError("controls: they go on plates, and with in_flight there are none.")


def _check_distinct(problem: "Problem", owner: str, rule: Distinct) -> None:
    variables = {variable.name: variable for variable in problem.variables}
    _require(owner, rule.of, variables, "a variable or a whole mixture")
    for variable in map(variables.__getitem__, rule.of):
        needed = list(variable.when)
        if isinstance(variable, Mixture) and isinstance(variable.total, str):
            needed.append(problem.columns[variable.total].name)
        for name in needed:
            if name not in rule.of:
                raise ValueError(f"{owner}: {variable.name} depends on {name}. List that too.")


def _check_when(problem: "Problem", owner: str, when: When) -> None:
    choices = {v.name: v.values for v in problem.variables if isinstance(v, Categorical | Discrete)}
    _require(owner, when, list(choices), "a categorical or discrete variable")
    for name, values in when.items():
        if choices[name]:  # Labels that come with descriptors are checked once they are read.
            _require(owner, values, dict.fromkeys(choices[name]), f"a value of {name}")


def _require(owner: str, used: Iterable[object], known: Iterable[object], kind: str) -> None:
    for item in used:
        if item not in known:
            raise ValueError(f"{owner}: {item!r} is not {kind}.{suggest(item, known)}")
