"""Gives each column of a table its part in a problem: first the sure cases, and then the rest."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from evohedra.chemistry import elements, molecules
from evohedra.drafts import bookkeeping, columns, dependence, mixtures, outcomes, scales
from evohedra.drafts.columns import Column, determines
from evohedra.sheets import frames
from evohedra.sheets.cells import fold, has_no_value
from evohedra_schemas.descriptors import ELEMENTS, SMILES
from evohedra_schemas.drafts import Draft, Guess, Role
from evohedra_schemas.errors import InputError
from evohedra_schemas.explain import suggest
from evohedra_schemas.mistakes import Sentence
from evohedra_schemas.problem import MAX_OBJECTIVES
from evohedra_worker import distinct_rows

MIN_ELEMENTS = 3
MAX_UNREPEATED_LABELS = 20
"""More labels than this, with hardly any used twice, name the experiments."""
MIN_MOLECULES_A_LABEL = 0.6
"""With fewer, the labels name experiments, and not substances."""
UNMEASURED_GOAL = "result"
BATCH = 8

_GOALS: tuple[Role, ...] = ("maximize", "minimize")


def draft(table: Any, roles: Mapping[str, Role]) -> Draft:
    """`roles` are what the user has said of some columns. Without a goal, one is guessed."""
    source = frames.source_of(table)
    found, notes = columns.read(source, roles)
    drafter = _Drafter(source.name, found, roles)
    problem = {
        "name": _campaign_name(source.name),
        "objectives": drafter.objectives,
        "variables": drafter.variables,
        "search": {"batch": BATCH},
    }
    guesses = [drafter.guesses[column] for column in found]
    return Draft(
        problem=problem, guesses=tuple(guesses), rows=len(found[0].codes), notes=tuple(notes)
    )


class _Drafter:
    def __init__(self, table: str, found: Sequence[Column], roles: Mapping[str, Role]) -> None:
        self._table = table
        self._open = list(found)
        """The columns that have no part yet."""
        self._descriptors: dict[Column, dict[str, Column]] = {}
        self._variables: dict[int, dict[str, Any]] = {}
        self._recipes: dict[str, np.ndarray] = {}
        """For each mixture, the same number for the rows that have the same amounts."""
        self.guesses: dict[Column, Guess] = {}
        self.objectives: list[dict[str, Any]] = []

        stated = self._find_stated(roles)
        self._dictated = {column for column, role in stated.items() if role == "variable"}
        for column, role in stated.items():
            if role != "variable":
                self._settle(column, role, "you said so")
        self._leave_out_bookkeeping()
        goals = [column for column, role in stated.items() if role in _GOALS]
        self._take_smiles()
        self._leave_out_names()
        self._take_mixtures(mixtures.in_slots(self._open))
        # Selectivities sum to a constant too.
        results = self._likely_results(goals)
        found_mixtures = mixtures.in_columns(self._open)
        self._take_mixtures(one for one in found_mixtures if set(one.columns) - results.keys())
        self._ask_about_results(goals or self._guess_goal(roles))
        self._leave_out_dependent()
        for column in list(self._open):
            self._take_variable(column)
        self.variables = [self._variables[position] for position in sorted(self._variables)]
        if not self.variables:
            raise InputError(
                Sentence.of(f"{table}: no column is left that could be varied.", "variable")
            )

    @property
    def _guessable(self) -> list[Column]:
        return [column for column in self._open if column not in self._dictated]

    def _find_stated(self, roles: Mapping[str, Role]) -> dict[Column, Role]:
        has_numbers = any(column.numbers is not None for column in self._open)
        stated: dict[Column, Role] = {}
        for name, role in roles.items():
            alike = [column for column in self._open if fold(column.name) == fold(name)]
            column = next((one for one in alike if one.name == name), next(iter(alike), None))
            if not column and (has_numbers or role not in _GOALS):
                names = [one.name for one in self._open]
                hint = suggest(name, names) or f" It has: {', '.join(names)[:300]}."
                raise InputError(f"{self._table}: there is no column {name!r}.{hint}")
            if column and column.numbers is None and role not in ("variable", "ignore"):
                raise InputError(
                    f"{self._table}: {column.name} holds text, such as "
                    f"{next(iter(column.labels), '')!r}, and a result must be a number."
                )
            if column:
                stated[column] = role
        return stated

    def _settle(self, column: Column, role: Role, reason: str, **guess: Any) -> None:
        self._open.remove(column)
        self.guesses[column] = Guess(column=column.name, role=role, reason=reason, **guess)
        objective: dict[str, Any] = {"name": column.name}
        if outcomes.is_a_share(column) and 0 <= column.amounts.min() <= column.amounts.max() <= 100:
            objective["range"] = [0, 100]
        if role in _GOALS:
            goal_count = sum("goal" in one for one in self.objectives)
            self.objectives.insert(goal_count, objective | {"goal": role})
        elif role == "result":
            self.objectives.append(objective)

    def _leave_out_bookkeeping(self) -> None:
        for column in self._guessable:
            if reason := bookkeeping.reason_to_leave_out(column):
                self._settle(column, "ignore", reason)

    def _guess_goal(self, roles: Mapping[str, Role]) -> list[Column]:
        numeric = [column for column in self._guessable if column.numbers is not None]
        if not numeric:  # It is a list of candidates, and nothing has been measured yet.
            named = [{"name": name, "goal": role} for name, role in roles.items() if role in _GOALS]
            self.objectives[:0] = named or [{"name": UNMEASURED_GOAL, "goal": "maximize"}]
            return []
        named_so = outcomes.likely_results(numeric, [])
        yields = [column for column in named_so if "yield" in column.words]
        goal = (yields or [*named_so] or numeric)[-1]
        reason = "no column to improve was named, and this looks most like the main result"
        self._settle(goal, "maximize", reason, is_question=True)
        return [goal]

    def _take_smiles(self) -> None:
        """They describe the labels of the column that they go with, or else are the labels."""
        texts = [column for column in self._open if column.numbers is None]
        structures = [column for column in texts if _holds_smiles(column)]
        for smiles in structures:
            partners = [
                column
                for column in texts
                if column not in structures
                and MIN_MOLECULES_A_LABEL * column.distinct <= smiles.distinct
                and determines(column.codes, smiles.codes)
            ]
            nearest = min(
                partners, key=lambda one: abs(one.position + 0.5 - smiles.position), default=smiles
            )
            labels = smiles if smiles in self._dictated else nearest
            self._descriptors.setdefault(labels, {})[SMILES] = smiles
            if labels is not smiles:
                self._settle(smiles, "descriptor", f"it has the molecules of {labels.name}")

    def _leave_out_names(self) -> None:
        """Beside only a result or two, a column of names is the list of candidates."""
        spare = 1 if any("goal" in objective for objective in self.objectives) else 2
        for column in [one for one in self._guessable if one.numbers is None]:
            others = [one for one in self._open if one is not column]
            if dependence.is_name_of_others(column, others):
                self._settle(column, "ignore", "it only names a combination of other columns")
            elif _is_unrepeated(column) and column not in self._descriptors and len(others) > spare:
                self._settle(column, "ignore", "nearly every row has another text, as in a name")

    def _take_mixtures(self, found: Iterable[mixtures.FoundMixture]) -> None:
        for mixture in list(found):
            taken = {one.name for one in [*self.guesses, *self._open]} | self._recipes.keys()
            names = ("mixture", *(f"mixture {number}" for number in range(2, len(taken) + 2)))
            name = next(name for name in names if name not in taken)
            keys, reason = mixture.variable()
            if _are_elements(mixture.components):
                keys["descriptors"] = ELEMENTS
                reason += ". They are chemical elements"
            self._variables[mixture.columns[0].position] = {"name": name, **keys}
            self._recipes[name] = distinct_rows(mixture.amounts)[1]
            for column in mixture.columns:
                self._settle(column, "variable", reason, variable=name)

    def _likely_results(self, goals: Sequence[Column]) -> dict[Column, str]:
        taken = [column for column, guess in self.guesses.items() if guess.role == "variable"]
        candidates = sorted([*taken, *self._open], key=lambda column: column.position)
        found = outcomes.likely_results(candidates, goals)
        return {column: reason for column, reason in found.items() if column in self._guessable}

    def _ask_about_results(self, goals: Sequence[Column]) -> None:
        for column, reason in self._likely_results(goals).items():
            has_room = len(self.objectives) < MAX_OBJECTIVES
            self._settle(column, "result" if has_room else "ignore", reason, is_question=True)

    def _leave_out_dependent(self) -> None:
        for column in self._guessable:
            for name, recipes in self._recipes.items():
                if column in self._open and dependence.follows_from(recipes, column):
                    self._settle(column, "ignore", f"it follows from the {name}")
        numeric = [column for column in self._open if column.numbers is not None]
        computed = [one for one in dependence.computed(numeric) if one[0] not in self._dictated]
        for column, formula in computed:
            self._settle(column, "ignore", f"it is {formula}")
        for column in self._guessable[::-1]:
            self._describe_or_drop(column, [*self._open, *(column for column, _ in computed)])

    def _describe_or_drop(self, column: Column, others: Sequence[Column]) -> None:
        """Of two columns that always change together, the later one goes."""
        for other in others:
            if other is column or not dependence.follows_from(other.codes, column):
                continue
            is_same = other.distinct == column.distinct
            if other.numbers is None and column.numbers is not None and column.is_filled.all():
                self._descriptors.setdefault(other, {})[column.name] = column
                self._settle(column, "descriptor", f"each {other.name} has one value of it")
                return
            if is_same and other.position < column.position and column not in self._descriptors:
                if column.numbers is None and other.numbers is not None:
                    continue  # The label is the choice, and the number describes it.
                self._settle(column, "ignore", f"it only ever changes together with {other.name}")
                return

    def _take_variable(self, column: Column) -> None:
        when = self._condition(column)
        if not when and bookkeeping.is_rarely_filled(column) and column not in self._dictated:
            self._settle(column, "ignore", "it is empty in nearly every row")
            return
        if column.numbers is None:
            keys, reason = self._category(column)
        else:
            values = column.numbers[column.is_filled]
            # An import can then tell from the bounds how to read 62 %.
            is_fraction = column.in_unsaid_percent and values.max() <= 100
            keys, reason = scales.numeric_variable(values / 100 if is_fraction else values)
        if when:
            keys["when"] = when
            reason += f". It is filled only for some labels of {next(iter(when))}"
        elif gaps := int((~column.is_filled).sum()):
            reason += f". Rows that have no value of it cannot be imported: {gaps:,}"
        self._variables[column.position] = {"name": column.name, **keys}
        self._settle(column, "variable", reason, variable=column.name)

    def _category(self, column: Column) -> tuple[dict[str, Any], str]:
        keys: dict[str, Any] = {"type": "categorical", "values": column.labels}
        reason = f"{column.distinct:,} different labels"
        if described := self._descriptors.get(column):
            keys["descriptors"] = _by_label(column, described)
            reason += f", described by {', '.join(one.name for one in described.values())}"
        elif _are_elements(column.labels):
            keys["descriptors"] = ELEMENTS
            reason += ", all of them chemical elements"
        return keys, reason

    def _condition(self, column: Column) -> dict[str, list[str]] | None:
        if column.is_filled.all():
            return None
        variables = [one for one, guess in self.guesses.items() if guess.variable == one.name]
        for other in [*variables, *self._open]:
            is_choice = (
                other.numbers is None and other.is_filled.all() and not _is_unrepeated(other)
            )
            if is_choice and determines(other.codes, column.is_filled.astype(np.int64)):
                return {other.name: sorted(set(np.array(other.texts)[column.is_filled].tolist()))}
        return None


def _is_unrepeated(column: Column) -> bool:
    rows = int(column.is_filled.sum())
    return column.distinct == rows or column.distinct > max(rows / 2, MAX_UNREPEATED_LABELS)


def _holds_smiles(column: Column) -> bool:
    labels = [label for label in column.labels if not has_no_value(label)]
    return molecules.holds_smiles(column.name, labels) and all(map(molecules.is_smiles, labels))


def _are_elements(labels: Collection[str]) -> bool:
    """Labels such as B, C and F are likelier letters."""
    has_two_letters = any(len(label) > 1 for label in labels)
    return len(labels) >= MIN_ELEMENTS and has_two_letters and elements.are_symbols(list(labels))


def _by_label(column: Column, described: Mapping[str, Column]) -> dict[str, dict[str, object]]:
    row_of = {label: row for row, label in enumerate(column.texts)}
    return {
        label: {
            name: one.texts[row_of[label]]
            if one.numbers is None
            else float(one.numbers[row_of[label]])
            for name, one in described.items()
            if one.numbers is not None or not has_no_value(one.texts[row_of[label]])
        }
        for label in column.labels
    }


def _campaign_name(file: str) -> str:
    words = re.findall(r"[^\W_][\w-]*", Path(file).stem)
    return "-".join(words)[:40] or "campaign"
