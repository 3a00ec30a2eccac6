"""Gives each column of a table its role: the sure cases first, then the rest."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from evohedra.chemistry import molecules
from evohedra.drafts import (
    bookkeeping,
    columns,
    evidence,
    mixtures,
    names,
    pairings,
    results,
    variables,
    verdicts,
)
from evohedra.drafts.columns import Column, determines, follows_from
from evohedra.drafts.roles import Roles
from evohedra.drafts.stated import find_stated
from evohedra.drafts.verdicts import Verdict, left_out
from evohedra.tables import kinds
from evohedra.tables.cells import has_no_value
from evohedra.tables.source import Source
from evohedra_schemas.descriptors import SMILES
from evohedra_schemas.drafts import ColumnRole, Draft
from evohedra_schemas.errors import InputError
from evohedra_schemas.mistakes import Sentence

MIN_MOLECULES_PER_LABEL = 0.6
"""With fewer, the labels name experiments, and not substances."""
MIN_FILLED_SHARE = 0.1
BATCH = 8


def draft(file: Source, stated: Mapping[str, ColumnRole]) -> Draft:
    """`stated` is what the user has said of some columns. A direction is never guessed."""
    found, notes = columns.read(file, stated)
    roles = _roles(file.name, found, stated)
    if not roles.variables:
        cause = f"{file.name}: no column is left that could be varied."
        raise InputError(Sentence.of(cause, "variable"))

    # The labels in a mixture's slots are no variables by themselves.
    settings = [
        column
        for column in roles.settings
        if column.numbers is not None or roles.guesses[column].variable == column.name
    ]
    rules = list(pairings.rules(settings))
    problem = {
        "name": _campaign_name(file.name),
        "objectives": roles.objectives,
        "variables": [roles.variables[position] for position in sorted(roles.variables)],
        **({"constraints": [rule for rule, _ in rules]} if rules else {}),
        "search": {"batch": BATCH},
    }
    return Draft(
        problem=problem,
        guesses=tuple(roles.guesses[column] for column in found),
        rules=tuple(reason for _, reason in rules),
        rows=len(found[0].codes),
        notes=tuple(notes),
    )


def _roles(table: str, found: Sequence[Column], by_name: Mapping[str, ColumnRole]) -> Roles:
    """Each step settles some of the columns that the steps before it have left open."""
    stated = find_stated(table, found, by_name)
    roles = Roles(found, stated)
    goal = results.find_goal(roles, stated, by_name)
    _leave_out_bookkeeping(roles)
    _take_smiles(roles)
    roles.add_mixtures(mixtures.in_slots(roles.open))
    _leave_out_duplicates(roles)
    row_names = _leave_out_names(roles)
    _take_descriptors(roles)
    _describe_candidates(roles, goal)
    results.take_results(roles, goal, bool(row_names))
    if goal and goal.numbers is not None:
        _leave_out_counters(roles, goal)
    if row_names and not (roles.open or roles.variables):  # The table is a list of candidates.
        roles.open.append(max(row_names, key=names.readability))
    for column in list(roles.open):
        _take_variable(roles, column)
    return roles


def _leave_out_bookkeeping(roles: Roles) -> None:
    for column in roles.guessable:
        verdict = bookkeeping.by_its_cells(column)
        if verdict and verdict.question:  # There is no doubt if it only numbers some labels.
            for labels in roles.open:
                if _is_code_for(column, labels):
                    verdict = left_out(f"it is another name for {labels.name}")
        roles.apply(column, verdict)


def _is_code_for(column: Column, labels: Column) -> bool:
    if labels is column or labels.numbers is not None or names.is_unrepeated(labels):
        return False
    return labels.distinct == column.distinct and follows_from(labels.codes, column)


def _take_smiles(roles: Roles) -> None:
    """SMILES describe the labels of the column that they go with, or else are the labels."""
    texts = [column for column in roles.open if column.numbers is None]
    structures = [column for column in texts if _holds_smiles(column)]
    for smiles in structures:
        partners = [
            column
            for column in texts
            if column not in structures
            and column not in roles.descriptors
            and MIN_MOLECULES_PER_LABEL * column.distinct <= smiles.distinct
            and determines(column.codes, smiles.codes)
        ]
        best = max(
            partners,
            key=lambda one: (
                names.readability(one),
                -abs(one.position + 0.5 - smiles.position),
            ),
            default=smiles,
        )
        labels = smiles if smiles in roles.stated_variables else best
        roles.descriptors.setdefault(labels, {})[SMILES] = smiles
        if labels is not smiles:
            roles.settle(smiles, Verdict("descriptor", f"it has the molecules of {labels.name}"))


def _leave_out_duplicates(roles: Roles) -> None:
    kept = {*roles.stated_variables, *roles.descriptors}
    for column, original in list(names.duplicates(roles.open, kept)):
        how = "is another name for" if column.numbers is None else "only ever changes together with"
        roles.settle(column, left_out(f"it {how} {original.name}"))


def _leave_out_names(roles: Roles) -> list[Column]:
    """Returns those that have another text in nearly every row."""
    labels = [
        one for one in roles.guessable if one.numbers is None and one not in roles.descriptors
    ]
    row_names = [one for one in labels if names.is_unrepeated(one)]
    for column in row_names:
        roles.settle(column, left_out("nearly every row has another text, as in a name"))
    for column in sorted(
        set(labels) - set(row_names), key=lambda one: (-one.distinct, one.position)
    ):
        others = [one for one in [*roles.open, *roles.settings] if one is not column]
        roles.apply(column, names.of_recipes(column, others))
    return row_names


def _take_descriptors(roles: Roles) -> None:
    """A column that has one value for each label of another cannot be set by itself."""
    in_mixtures = roles.settings
    for column in roles.guessable[::-1]:
        labels = [
            one for one in [*roles.open, *in_mixtures] if one.numbers is None and one is not column
        ]
        owners = [one for one in labels if follows_from(one.codes, column)]
        owner = min(owners, key=lambda one: one.distinct, default=None)
        if not owner or column in roles.descriptors:
            continue
        is_code = kinds.is_identifier(column.name, ()) and column.is_whole
        if column.numbers is None or owner in in_mixtures or is_code:
            roles.settle(column, left_out(f"it follows from {owner.name}"))
        else:
            roles.describe(owner, column, f"each {owner.name} has one value of it")


def _describe_candidates(roles: Roles, goal: Column | None) -> None:
    """Where each row has another substance, the numbers before the results describe it."""
    lists = (one for one in roles.open if one.numbers is None and names.is_unrepeated(one))
    if not (candidates := next(lists, None)):
        return
    numeric = [
        one
        for one in roles.guessable
        if one.numbers is not None and determines(candidates.codes, one.codes)
        if not (evidence.is_named_as_result(one) or (goal and one.position > goal.position))
    ]
    varied = [one for one in numeric if evidence.variety(one, goal or candidates) != "few"]
    describing = numeric if 2 * len(varied) >= len(numeric) else varied
    for column in reversed(describing):
        roles.describe(candidates, column, f"each {candidates.name} has its own value of it")


def _leave_out_counters(roles: Roles, goal: Column) -> None:
    for column in roles.guessable:
        others = [one for one in [*roles.open, *roles.settings] if one is not column]
        if column in roles.descriptors or (
            column.numbers is None and variables.are_elements(column.labels)
        ):
            continue
        verdict = bookkeeping.by_its_pattern(column, others, goal)
        if not verdict and _stands_with_identifiers(roles, column):
            verdict = bookkeeping.by_its_place(column, others, goal)
        roles.apply(column, verdict)


def _stands_with_identifiers(roles: Roles, column: Column) -> bool:
    """With nothing else between it and one end of the table."""
    everything = [*roles.guesses, *roles.open]
    before = [one for one in everything if one.position < column.position]
    after = [one for one in everything if one.position > column.position]
    return any(
        side and all(one in roles.guesses and roles.guesses[one].role == "ignore" for one in side)
        for side in (before, after)
    )


def _take_variable(roles: Roles, column: Column) -> None:
    labels = [one for one, guess in roles.guesses.items() if guess.variable == one.name]
    when = variables.condition(column, [*labels, *roles.open])
    doubt = roles.doubts.get(column)
    if column not in roles.stated_variables and not when:
        if column.is_filled.mean() < MIN_FILLED_SHARE:
            doubt = left_out("it is empty in nearly every row")
        if doubt and doubt.role == "ignore":
            roles.settle(column, doubt)
            return
    keys, reason = variables.variable(column, roles.descriptors.get(column, {}), when)
    roles.variables[column.position] = keys
    if "assume" in keys and not doubt and column not in roles.stated_variables:
        doubt = Verdict(
            "variable", "they may also mean that it is not known", verdicts.IS_EMPTY_NONE
        )
    if doubt:
        reason += f". But {doubt.reason}"
    roles.settle(column, Verdict("variable", reason, doubt and doubt.question), keys["name"])


def _holds_smiles(column: Column) -> bool:
    labels = [label for label in column.labels if not has_no_value(label)]
    return molecules.holds_smiles(column.name, labels) and all(map(molecules.is_smiles, labels))


def _campaign_name(file: str) -> str:
    words = re.findall(r"[^\W_][\w-]*", Path(file).stem)
    return "-".join(words)[:40] or "campaign"
