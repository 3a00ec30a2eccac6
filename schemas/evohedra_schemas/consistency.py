"""The checks that span the parts of a problem. Each part has checked itself before."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from evohedra_schemas import computed
from evohedra_schemas.constraints import CountOf, Distinct, Forbid, Formula, Linear, Stock
from evohedra_schemas.controls import CONTROL
from evohedra_schemas.dependencies import dependency_order
from evohedra_schemas.errors import InputError
from evohedra_schemas.explain import suggest
from evohedra_schemas.fidelities import FIDELITY
from evohedra_schemas.field_types import When, repeated
from evohedra_schemas.formulas import parse
from evohedra_schemas.mistakes import Place, Sentence, within, wrong
from evohedra_schemas.objectives import Objective, at_least
from evohedra_schemas.search import MAX_BUDGET
from evohedra_schemas.variables import (
    Categorical,
    Discrete,
    Mixture,
    Range,
    amount_column,
    column_names,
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
        raise _wrong_name(
            problem, "id", "the name 'id' is kept for the first column of a plate. Use another."
        )
    names += [variable.name for variable in problem.variables if isinstance(variable, Mixture)]
    if (twice := repeated(names)) is not None:
        raise _wrong_name(problem, str(twice), f"the name {twice!r} is used twice. Rename one.")


def _wrong_in(cause: str, *place: str | int, code: str = "") -> ValueError:
    """In a section of the problem, which the message begins with."""
    return ValueError(Sentence.of(cause, where=str(place[0]), place=place, code=code))


def _wrong_name(problem: "Problem", name: str, cause: str) -> ValueError:
    """At the last part that has the name."""
    places: list[Place] = [()]
    for section in ("objectives", "variables", "derived"):
        for index, part in enumerate(getattr(problem, section)):
            for key in ("name", "components", "slots"):
                own = [part.name] if key == "name" else getattr(part, key, None) or ()
                if name.casefold() in map(str.casefold, own):
                    places.append((section, index, key))
    return ValueError(Sentence.of(cause, place=places[-1]))


def _refuse_repeats(names: Iterable[str], section: str) -> None:
    if twice := repeated(map(str.casefold, names)):
        raise _wrong_in(f"{twice!r} is listed twice. Rename one.", section)


def _keep_name_free(problem: "Problem", column: str) -> None:
    """For the column of a sheet that says a job's fidelity, or its control."""
    names = [*problem.columns, *(objective.name for objective in problem.objectives)]
    if column in map(str.casefold, names):
        raise ValueError(f"the name {column!r} is kept for a job's {column}. Use another.")


def _check_goals(problem: "Problem") -> None:
    if not problem.goals:
        raise _wrong_in(
            'none has a goal. Give one "maximize", "minimize" or "match".',
            "objectives",
            code="no-goal",
        )
    if problem.search.target is not None:
        with within("search", "search"):
            _check_target(problem.goals, problem.search.target)


def _check_target(goals: Sequence[Objective], target: float) -> None:
    goal, *others = goals
    if others:
        raise wrong("target", "a target needs a single goal. Make the other goals limits.")
    if goal.levels:
        raise wrong("target", f"a target is a number, and {goal.name} has levels. Remove it.")
    if goal.value is not None:
        if target < 0:
            raise wrong("target", f"target is how far from its value {goal.name} may be.")
    elif goal.range and not goal.range[0] <= target <= goal.range[1]:
        raise wrong("target", f"target {target:g} is outside the range of {goal.name}.")


def _check_formulas(problem: "Problem") -> None:
    of_recipe = {name for name, v in problem.columns.items() if not isinstance(v, Categorical)}
    of_recipe |= {derived.name for derived in problem.derived}
    results = {objective.name for objective in problem.objectives}
    for section, known in (
        ("derived", of_recipe),
        ("objectives", of_recipe | results),
        ("constraints", of_recipe),
    ):
        for index, part in enumerate(getattr(problem, section)):
            if formula := getattr(part, "formula", None):
                with within(getattr(part, "name", f"constraint {index + 1}"), section, index):
                    computed.check_names(formula, known, problem.variables, results)
    if not problem.learned:
        raise _wrong_in("no goal or limit depends on a result that is measured.", "objectives")
    wanted = sum(objective.is_wanted for objective in problem.objectives)
    if max(wanted, len(problem.learned)) > MAX_LEARNED:
        raise _wrong_in(
            f"at most {MAX_LEARNED} can have a goal or limit, or be needed for one.", "objectives"
        )


def _check_fidelities(problem: "Problem") -> None:
    budget = problem.search.budget
    if not problem.fidelities:
        if budget and (budget % 1 or budget > MAX_BUDGET):
            raise _wrong_in(
                f"budget is {budget:g}. Give a whole number of jobs, up to {MAX_BUDGET:,}.",
                "search",
                "budget",
            )
        return
    if len(problem.fidelities) == 1:
        raise _wrong_in("there is only one. Add a cheaper one, or remove it.", "fidelities")
    _refuse_repeats((fidelity.name for fidelity in problem.fidelities), "fidelities")
    for cheaper, dearer in itertools.pairwise(problem.fidelities):
        if cheaper.cost > dearer.cost:
            raise _wrong_in(
                f"{cheaper.name} costs more than {dearer.name}. "
                "List them from the cheapest to the one that counts.",
                "fidelities",
            )
    _keep_name_free(problem, FIDELITY)
    last = problem.fidelities[-1]
    if budget and not at_least(budget, last.cost):
        raise _wrong_in(
            f"a budget of {budget:g} does not pay for one job of {last.name}, "
            f"which costs {last.cost:g}.",
            "search",
            "budget",
        )
    method = problem.search.method
    is_by_improvement = method.control.kind == "individual" and not method.control.mix
    if not (method.models.candidates and is_by_improvement):
        raise ValueError(
            "fidelities are chosen by expected improvement. Use the preset auto, and leave "
            "search.control's kind and shares as they are."
        )


def _check_conditions(problem: "Problem") -> None:
    for index, variable in enumerate(problem.variables):
        with within(variable.name, "variables", index):
            _check_when(problem, variable.when)
    dependency_order({one.name: one.when for one in problem.variables}, "when goes in a circle")


def _check_constraints(problem: "Problem") -> None:
    _ = problem.totals  # Refuses a total that cannot be one.
    columns = problem.columns.items()
    numbers = [name for name, v in columns if not isinstance(v, Categorical)]
    amounts = [
        name
        for name, v in columns
        if isinstance(v, Mixture) or (isinstance(v, Range) and v.bounds[0] >= 0)
    ]
    for index, constraint in enumerate(problem.constraints):
        with within(f"constraint {index + 1}", "constraints", index):
            if isinstance(constraint, Distinct):
                _check_distinct(problem, constraint)
                continue
            _check_when(problem, constraint.when)
            an_amount = "a component or a non-negative amount"
            if isinstance(constraint, Linear):
                _require("terms", constraint.terms, numbers, "a component or a numeric variable")
            elif isinstance(constraint, CountOf):
                _require("of", constraint.of, amounts, an_amount)
            elif isinstance(constraint, Forbid):
                _require("present", constraint.present or (), amounts, an_amount)


def _check_clusters(problem: "Problem") -> None:
    names = [*problem.columns, *(variable.name for variable in problem.variables)]
    with within("search: clusters: columns", "search", "clusters"):
        _require("columns", problem.search.clusters.columns or (), names, "a variable or component")


def _check_assumed(problem: "Problem") -> None:
    for index, variable in enumerate(problem.variables):
        name, value = variable.name, variable.assume
        if value is None:
            continue
        with within("assume", "variables", index):
            if isinstance(value, str) != isinstance(variable, Categorical):
                wanted = "a number" if isinstance(value, str) else "a label"
                raise wrong("assume", f"{name} is {value!r}, but takes {wanted}.")
            # Labels that come with descriptors are checked once they are read.
            if isinstance(variable, Categorical) and variable.values:
                _require("assume", [value], variable.values, f"a value of {name}")


def _check_roles(problem: "Problem") -> None:
    if all(variable.role for variable in problem.variables):
        raise _wrong_in("each has a role, so nothing is left to choose. Add one.", "variables")
    contexts = {context.name: context for context in problem.contexts}
    for index, variable in enumerate(problem.variables):
        with within(variable.name, "variables", index):
            if variable.name in contexts and len(values := contexts[variable.name].values) == 1:
                raise wrong(
                    "values",
                    f"a context needs two or more values, and it has only {values[0]!r}. Add "
                    "another, or remove its role.",
                )
            for name in variable.when.keys() & contexts:
                raise wrong(
                    "when",
                    f"its when names the context {name}, but one recipe must serve all contexts. "
                    "Remove when.",
                )
    for index, objective in enumerate(problem.objectives):
        if objective.over and not (problem.is_robust and objective.is_wanted):
            with within(objective.name, "objectives", index):
                raise wrong(
                    "over",
                    "over does nothing without a goal or a limit, and a variable that is a context "
                    "or has a tolerance. Remove it.",
                )
    if contexts and problem.search.patience:
        raise _wrong_in(
            "patience goes by the best single result, which says little with contexts. "
            "Give a budget in its place.",
            "search",
            "budget",
        )


def refuse_rules_on_measured(problem: "Problem") -> None:
    """It is no part of `check`, since a search fixes those variables by rules of its own."""
    if not problem.observed:
        return
    for owner, place, names in _chosen_before_measuring(problem):
        for name in names.intersection(problem.observed):
            cause = f"{name} is measured, so it is not known before the result."
            raise InputError(Sentence.of(cause, where=owner, place=place))


def _chosen_before_measuring(problem: "Problem") -> Iterator[tuple[str, Place, set[str]]]:
    """Each part that applies when a recipe is suggested, with the names that it uses."""
    for index, variable in enumerate(problem.variables):
        total = [variable.total] if isinstance(variable, Mixture) else []
        yield variable.name, ("variables", index), {*variable.when, *map(str, total)}
    for name, tree in problem.formulas.items():
        yield name, (), computed.used_by(tree, problem.formulas)
    for number, rule in enumerate(problem.constraints, 1):
        keys = ("when", "terms", "of", "present")
        names = {name for key in keys for name in getattr(rule, key, None) or ()}
        if isinstance(rule, Formula | Stock):
            names |= computed.used_by(parse(rule.formula), problem.formulas)
        yield f"constraint {number}", ("constraints", number - 1), names


def _check_controls(problem: "Problem") -> None:
    if not problem.controls:
        return
    _refuse_repeats((control.name for control in problem.controls), "controls")
    _keep_name_free(problem, CONTROL)
    search, wells = problem.search, sum(control.count for control in problem.controls)
    if wells >= search.batch:
        raise _wrong_in(
            f"they take {wells} wells, which leaves none of a batch of {search.batch}. "
            "Raise search.batch, or lower a count.",
            "controls",
        )
    if search.trigger.in_flight:
        raise _wrong_in("they go on plates, and with in_flight there are none.", "controls")


def _check_distinct(problem: "Problem", rule: Distinct) -> None:
    variables = {variable.name: variable for variable in problem.variables}
    _require("of", rule.of, variables, "a variable or a whole mixture")
    for variable in map(variables.__getitem__, rule.of):
        needed = list(variable.when)
        if isinstance(variable, Mixture) and isinstance(variable.total, str):
            needed.append(problem.columns[variable.total].name)
        for name in needed:
            if name not in rule.of:
                raise wrong("of", f"{variable.name} depends on {name}. List that too.")


def _check_when(problem: "Problem", when: When) -> None:
    choices = {v.name: v.values for v in problem.variables if isinstance(v, Categorical | Discrete)}
    _require("when", when, list(choices), "a categorical or discrete variable")
    for name, values in when.items():
        if choices[name]:  # Labels that come with descriptors are checked once they are read.
            _require("when", values, dict.fromkeys(choices[name]), f"a value of {name}")


def _require(key: str, used: Iterable[object], known: Iterable[object], kind: str) -> None:
    for item in used:
        if item not in known:
            raise wrong(key, f"{item!r} is not {kind}.{suggest(item, known)}")
