"""Decides which columns are results, and which of them is the goal."""

from collections.abc import Collection, Mapping

from evohedra.drafts import (
    bookkeeping,
    dependence,
    evidence,
    mixtures,
    result_chances,
    variables,
    verdicts,
)
from evohedra.drafts.columns import Column
from evohedra.drafts.result_chances import ResultChance
from evohedra.drafts.roles import Roles
from evohedra.drafts.verdicts import Verdict, left_out
from evohedra.tables.cells import is_unmeasured
from evohedra_schemas import grades
from evohedra_schemas.drafts import GOALS, ColumnRole
from evohedra_schemas.problem import MAX_OBJECTIVES

SURELY_SET = 0.04
RATHER_MEASURED = 0.2
SURELY_MEASURED = 0.95
"""Chances of being a result. To prescribe one wastes a plate, so doubt counts against a setting."""
MAX_GAPS = 0.05
UNMEASURED_GOAL = "result"


def find_goal(
    roles: Roles, stated: Mapping[Column, ColumnRole], by_name: Mapping[str, ColumnRole]
) -> Column | None:
    """The result that other columns are compared with. None if nothing is measured yet.

    `by_name` has all that the user has stated, which may be a goal that has no column yet.
    """
    if goals := [column for column, role in stated.items() if role in GOALS]:
        return max(goals, key=lambda column: column.distinct)
    if results := [column for column, role in stated.items() if role == "result"]:
        asking = {"is_question": True, "question": verdicts.WHICH_WAY}
        roles.guesses[results[0]] = roles.guesses[results[0]].model_copy(update=asking)
        return max(results, key=lambda column: column.distinct)
    numeric = [
        one
        for one in roles.guessable
        if one.numbers is not None and not bookkeeping.by_its_cells(one)
    ]
    named_goals = [{"name": name, "goal": role} for name, role in by_name.items() if role in GOALS]
    if named_goals or not numeric:
        roles.objectives = named_goals or [{"name": UNMEASURED_GOAL}]
        return None
    goal = result_chances.main_result(numeric)
    roles.settle(goal, Verdict("result", "it looks most like the main result", verdicts.WHICH_WAY))
    return goal


def take_results(roles: Roles, goal: Column | None, has_row_names: bool) -> None:
    """Settles the results, and the mixtures and computed columns, which may be made of results."""
    sums = list(mixtures.in_columns(roles.open))
    summed = [column for mixture in sums for column in mixture.columns]
    numeric = [one for one in roles.open if one.numbers is not None]
    targets = [one for one in numeric if one not in summed and one not in roles.stated_variables]
    relations = dict(dependence.computed(targets, [one for one in numeric if one not in targets]))
    chances = _chances(roles, goal, relations, summed) if goal else {}
    roles.add_mixtures(
        one
        for one in sums
        if sum(chances[column].chance for column in one.columns if column in chances)
        < len(one.columns) / 2
    )
    measured = {
        column: chance
        for column, chance in chances.items()
        if goal and column in roles.open and _is_rather_measured(column, chances, goal)
    }
    others = set(roles.open) - measured.keys() - relations.keys()
    if measured and not (others or roles.variables or has_row_names):
        # Something must have been set, so the least likely result is a setting.
        del measured[min(measured, key=measured.__getitem__)]
    for column, (chance, reason) in chances.items():
        if column in measured and bookkeeping.counts_rounds(column):
            roles.settle(column, left_out("it counts up, as rounds or days do", is_sure=False))
        elif column in measured:
            _record(roles, column, reason, is_sure=chance >= SURELY_MEASURED)
        elif chance >= SURELY_SET:
            doubt = Verdict("variable", reason, verdicts.IS_IT_MEASURED)
            roles.doubts.setdefault(column, doubt)
    _doubt_unround_numbers(roles, goal)
    results = {one for one, guess in roles.guesses.items() if guess.role != "variable"}
    for column, relation in relations.items():
        if results.isdisjoint(relation.operands):
            roles.settle(column, left_out(relation.reason))
        else:
            _record(roles, column, relation.reason, is_sure=True)


def _doubt_unround_numbers(roles: Roles, goal: Column | None) -> None:
    """One column of odd numbers among round settings may be a property of each sample."""
    numeric = [one for one in roles.guessable if one.numbers is not None]
    unround = [one for one in numeric if not variables.is_chosen(one, goal or one)]
    if 3 * len(unround) > len(numeric):
        return
    for column in unround:
        reason = "its numbers are less round than those of the other settings"
        roles.doubts.setdefault(column, Verdict("variable", reason, verdicts.IS_IT_MEASURED))


def _chances(
    roles: Roles,
    goal: Column,
    computed: Mapping[Column, dependence.Relation],
    summed: Collection[Column],
) -> dict[Column, ResultChance]:
    is_result = {
        column: guess.role != "variable"
        for column, guess in roles.guesses.items()
        if guess.role not in ("ignore", "descriptor")
    }
    for column in roles.open:
        # A few gaps under one label are likelier runs that failed.
        has_own_gaps = (column.is_filled != goal.is_filled).any() and (
            column.is_filled.mean() < 1 - 3 * MAX_GAPS or variables.is_round(column)
        )
        is_conditional = has_own_gaps and variables.condition(column, roles.open)
        if (
            column in roles.stated_variables
            or column in roles.descriptors
            or (is_conditional and column.position < goal.position)
        ):
            is_result[column] = False
    for column, relation in computed.items():
        if evidence.variety(column, goal) == "few":  # Measurements would not give so few values.
            is_result |= {one: False for one in relation.operands if one not in computed}
    in_order = sorted({*roles.open, *is_result} - set(computed), key=lambda one: one.position)
    return result_chances.chances_of(in_order, goal, is_result, summed)


def _record(roles: Roles, column: Column, reason: str, is_sure: bool) -> None:
    """What an import could not read as a result is kept as text."""
    if column.numbers is None:
        is_readable = bool(grades.no_and_yes(column.labels))
    else:
        is_readable = all(map(is_unmeasured, column.words_for_numbers))
    role: ColumnRole = (
        "result" if is_readable and len(roles.objectives) < MAX_OBJECTIVES else "ignore"
    )
    roles.settle(column, Verdict(role, reason, None if is_sure else verdicts.IS_IT_MEASURED))


def _is_rather_measured(
    column: Column, chances: Mapping[Column, ResultChance], goal: Column
) -> bool:
    """As a setting, a column with gaps would also keep those rows from being imported."""
    has_gaps = column.is_filled.mean() < 1 - MAX_GAPS and not variables.may_be_absent(column)
    is_varied = column.numbers is not None and not variables.is_round(column)
    settings = [one.position for one, own in chances.items() if own.chance < SURELY_SET]
    is_past_goal = bool(settings) and max(settings) < goal.position < column.position
    is_likely = chances[column].chance >= RATHER_MEASURED
    return is_likely or bool(has_gaps and is_varied) or is_past_goal
