"""Gives each column of a table its part in a problem: first the sure cases, and then the rest."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from evohedra.chemistry import molecules
from evohedra.drafts import (
    bookkeeping,
    columns,
    dependence,
    mixtures,
    names,
    outcomes,
    pairings,
    signs,
    variables,
    verdicts,
)
from evohedra.drafts.columns import Column, determines, follows_from
from evohedra.drafts.stated import find_stated
from evohedra.drafts.variables import Keys
from evohedra.drafts.verdicts import Verdict, left_out
from evohedra.tables import kinds
from evohedra.tables.cells import has_no_value, is_unmeasured
from evohedra.tables.source import Source
from evohedra_schemas import grades
from evohedra_schemas.descriptors import ELEMENTS, SMILES
from evohedra_schemas.drafts import GOALS, Draft, Guess, Role
from evohedra_schemas.errors import InputError
from evohedra_schemas.mistakes import Sentence
from evohedra_schemas.problem import MAX_OBJECTIVES
from evohedra_worker import distinct_rows

MIN_MOLECULES_A_LABEL = 0.6
"""With fewer, the labels name experiments, and not substances."""
SURELY_SET = 0.04
RATHER_MEASURED = 0.2
SURELY_MEASURED = 0.95
"""Chances of being a result. To prescribe one wastes a plate, so doubt counts against a setting."""
MAX_GAPS = 0.05
MIN_FILLED_SHARE = 0.1
UNMEASURED_GOAL = "result"
BATCH = 8


def draft(source: Source, roles: Mapping[str, Role]) -> Draft:
    """`roles` are what the user has said of some columns. A direction is never guessed."""
    found, notes = columns.read(source, roles)
    drafter = _Drafter(source.name, found, roles)
    rules = list(pairings.rules(drafter.plain_variables))
    problem = {
        "name": _campaign_name(source.name),
        "objectives": drafter.objectives,
        "variables": drafter.variables,
        **({"constraints": [rule for rule, _ in rules]} if rules else {}),
        "search": {"batch": BATCH},
    }
    return Draft(
        problem=problem,
        guesses=tuple(drafter.guesses[column] for column in found),
        rules=tuple(reason for _, reason in rules),
        rows=len(found[0].codes),
        notes=tuple(notes),
    )


class _Drafter:
    def __init__(self, table: str, found: Sequence[Column], roles: Mapping[str, Role]) -> None:
        self._open = list(found)
        """The columns that have no part yet."""
        self._descriptors: dict[Column, dict[str, Column]] = {}
        self._doubts: dict[Column, Verdict] = {}
        """What to ask of an open column, if it becomes a variable."""
        self._variables: dict[int, Keys] = {}
        self.guesses: dict[Column, Guess] = {}
        self.objectives: list[Keys] = []

        stated = find_stated(table, found, roles)
        self._dictated = {column for column, role in stated.items() if role == "variable"}
        for column, role in stated.items():
            if role != "variable":
                self._settle(column, Verdict(role, "you said so"))
        goal = self._find_goal(stated, roles)
        self._leave_out_bookkeeping()
        self._take_smiles()
        self._take_mixtures(mixtures.in_slots(self._open))
        self._leave_out_twins()
        row_names = self._leave_out_names()
        self._take_descriptors()
        self._describe_candidates(goal)
        self._take_results(goal, bool(row_names))
        self._leave_out_counters(goal)
        if row_names and not (self._open or self._variables):  # They list candidates.
            self._open.append(max(row_names, key=names.readability))
        for column in list(self._open):
            self._take_variable(column)
        self.variables = [self._variables[position] for position in sorted(self._variables)]
        if not self.variables:
            cause = f"{table}: no column is left that could be varied."
            raise InputError(Sentence.of(cause, "variable"))

    @property
    def plain_variables(self) -> list[Column]:
        """The columns that are set. Those of labels are variables by themselves."""
        return [
            column
            for column, guess in self.guesses.items()
            if guess.role == "variable"
            and (column.numbers is not None or guess.variable == column.name)
        ]

    @property
    def _guessable(self) -> list[Column]:
        return [column for column in self._open if column not in self._dictated]

    def _settle(self, column: Column, verdict: Verdict, variable: str | None = None) -> None:
        role, reason, question = verdict
        objective = variables.objective(column) if role in (*GOALS, "result") else {}
        self._open.remove(column)
        self.guesses[column] = Guess(
            column=column.name,
            role=role,
            reason=reason,
            variable=variable,
            objective=objective.get("name"),
            is_question=bool(question),
            question=question,
            examples=column.examples,
        )
        if role in GOALS:
            goal_count = sum("goal" in one for one in self.objectives)
            self.objectives.insert(goal_count, objective | {"goal": role})
        elif role == "result":
            self.objectives.append(objective)

    def _apply(self, column: Column, verdict: Verdict | None) -> None:
        """Settles the column, unless it is to be a variable."""
        if verdict and verdict.role == "variable":
            self._doubts[column] = verdict
        elif verdict:
            self._settle(column, verdict)

    def _find_goal(self, stated: Mapping[Column, Role], roles: Mapping[str, Role]) -> Column | None:
        """The result that other columns are compared with. None if nothing is measured yet."""
        for wanted in (GOALS, ("result",)):
            if named := [column for column, role in stated.items() if role in wanted]:
                if wanted != GOALS:
                    asking = {"is_question": True, "question": verdicts.WHICH_WAY}
                    self.guesses[named[0]] = self.guesses[named[0]].model_copy(update=asking)
                return max(named, key=lambda column: column.distinct)
        numeric = [
            one
            for one in self._guessable
            if one.numbers is not None and not bookkeeping.by_its_cells(one)
        ]
        named_goals = [
            {"name": name, "goal": role} for name, role in roles.items() if role in GOALS
        ]
        if named_goals or not numeric:
            self.objectives = named_goals or [{"name": UNMEASURED_GOAL}]
            return None
        goal = outcomes.main_result(numeric)
        self._settle(
            goal, Verdict("result", "it looks most like the main result", verdicts.WHICH_WAY)
        )
        return goal

    def _leave_out_bookkeeping(self) -> None:
        for column in self._guessable:
            verdict = bookkeeping.by_its_cells(column)
            labels = (
                one for one in self._open if one.numbers is None and not names.is_unrepeated(one)
            )
            if verdict and verdict.question:
                for label in (
                    one for one in labels if one is not column and follows_from(one.codes, column)
                ):
                    verdict = (
                        left_out(f"it is another name for {label.name}")
                        if label.distinct == column.distinct
                        else verdict
                    )
            self._apply(column, verdict)

    def _take_smiles(self) -> None:
        """They describe the labels of the column that they go with, or else are the labels."""
        texts = [column for column in self._open if column.numbers is None]
        structures = [column for column in texts if _holds_smiles(column)]
        for smiles in structures:
            partners = [
                column
                for column in texts
                if column not in structures
                and column not in self._descriptors
                and MIN_MOLECULES_A_LABEL * column.distinct <= smiles.distinct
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
            labels = smiles if smiles in self._dictated else best
            self._descriptors.setdefault(labels, {})[SMILES] = smiles
            if labels is not smiles:
                self._settle(
                    smiles, Verdict("descriptor", f"it has the molecules of {labels.name}")
                )

    def _leave_out_twins(self) -> None:
        for column, original in list(
            names.twins(self._open, {*self._dictated, *self._descriptors})
        ):
            if column.numbers is None:
                self._settle(column, left_out(f"it is another name for {original.name}"))
            else:
                self._settle(
                    column, left_out(f"it only ever changes together with {original.name}")
                )

    def _leave_out_names(self) -> list[Column]:
        """Returns those that have another text in nearly every row."""
        labels = [
            one for one in self._guessable if one.numbers is None and one not in self._descriptors
        ]
        row_names = [one for one in labels if names.is_unrepeated(one)]
        for column in row_names:
            self._settle(column, left_out("nearly every row has another text, as in a name"))
        for column in sorted(
            set(labels) - set(row_names), key=lambda one: (-one.distinct, one.position)
        ):
            settings = [one for one, guess in self.guesses.items() if guess.role == "variable"]
            others = [one for one in [*self._open, *settings] if one is not column]
            self._apply(column, names.of_recipes(column, others))
        return row_names

    def _take_descriptors(self) -> None:
        """What each label has one value of cannot be set beside it."""
        slots = [one for one, guess in self.guesses.items() if guess.role == "variable"]
        for column in self._guessable[::-1]:
            labels = [
                one for one in [*self._open, *slots] if one.numbers is None and one is not column
            ]
            owners = [one for one in labels if follows_from(one.codes, column)]
            owner = min(owners, key=lambda one: one.distinct, default=None)
            if not owner or column in self._descriptors:
                continue
            is_code = kinds.is_identifier(column.name, ()) and column.is_whole
            if column.numbers is None or owner in slots or is_code:
                self._settle(column, left_out(f"it follows from {owner.name}"))
            else:
                self._describe(owner, column, f"each {owner.name} has one value of it")

    def _describe(self, labels: Column, column: Column, reason: str) -> None:
        self._descriptors[labels] = {column.name: column} | self._descriptors.get(labels, {})
        self._settle(column, Verdict("descriptor", reason))

    def _take_results(self, goal: Column | None, has_row_names: bool) -> None:
        """And the mixtures and computed columns, which may be made of results or of settings."""
        sums = list(mixtures.in_columns(self._open))
        summed = [column for mixture in sums for column in mixture.columns]
        numeric = [one for one in self._open if one.numbers is not None]
        targets = [one for one in numeric if one not in summed and one not in self._dictated]
        relations = dict(
            dependence.computed(targets, [one for one in numeric if one not in targets])
        )
        beliefs = self._beliefs(goal, relations, summed) if goal else {}
        self._take_mixtures(
            one
            for one in sums
            if sum(beliefs[column].chance for column in one.columns if column in beliefs)
            < len(one.columns) / 2
        )
        measured = {
            k: one
            for k, one in beliefs.items()
            if goal and k in self._open and _is_rather_measured(k, beliefs, goal)
        }
        others = set(self._open) - measured.keys() - relations.keys()
        if measured and not (others or self._variables or has_row_names):  # Something was set.
            del measured[min(measured, key=measured.__getitem__)]
        for column, (chance, reason) in beliefs.items():
            if column in measured and bookkeeping.counts_rounds(column):
                self._settle(column, left_out("it counts up, as rounds or days do", is_sure=False))
            elif column in measured:
                self._record(column, reason, is_sure=chance >= SURELY_MEASURED)
            elif chance >= SURELY_SET:
                doubt = Verdict("variable", reason, verdicts.IS_IT_MEASURED)
                self._doubts.setdefault(column, doubt)
        self._doubt_unround(goal)
        results = {one for one, guess in self.guesses.items() if guess.role != "variable"}
        for column, relation in relations.items():
            if results.isdisjoint(relation.sources):
                self._settle(column, left_out(relation.reason))
            else:
                self._record(column, relation.reason, is_sure=True)

    def _doubt_unround(self, goal: Column | None) -> None:
        """One column of odd numbers among round settings may be a property of each sample."""
        numeric = [one for one in self._guessable if one.numbers is not None]
        unround = [one for one in numeric if not variables.is_chosen(one, goal or one)]
        for column in unround if 3 * len(unround) <= len(numeric) else ():
            reason = "its numbers are less round than those of the other settings"
            self._doubts.setdefault(column, Verdict("variable", reason, verdicts.IS_IT_MEASURED))

    def _beliefs(
        self,
        goal: Column,
        computed: Mapping[Column, dependence.Relation],
        summed: Collection[Column],
    ) -> dict[Column, outcomes.Belief]:
        is_result = {
            column: guess.role != "variable"
            for column, guess in self.guesses.items()
            if guess.role not in ("ignore", "descriptor")
        }
        for column in self._open:
            # A few gaps under one label are likelier runs that failed.
            has_own_gaps = (column.is_filled != goal.is_filled).any() and (
                column.is_filled.mean() < 1 - 3 * MAX_GAPS or variables.is_round(column)
            )
            is_conditional = has_own_gaps and variables.condition(column, self._open)
            if (
                column in self._dictated
                or column in self._descriptors
                or (is_conditional and column.position < goal.position)
            ):
                is_result[column] = False
        for column, relation in computed.items():
            if signs.variety(column, goal) == "few":  # Measurements would not give so few values.
                is_result |= {one: False for one in relation.sources if one not in computed}
        in_order = sorted({*self._open, *is_result} - set(computed), key=lambda one: one.position)
        return outcomes.beliefs(in_order, goal, is_result, summed)

    def _record(self, column: Column, reason: str, is_sure: bool) -> None:
        """What an import could not read as a result is kept as text."""
        if column.numbers is None:
            is_readable = bool(grades.no_and_yes(column.labels))
        else:
            is_readable = all(map(is_unmeasured, column.words_for_numbers))
        role: Role = "result" if is_readable and len(self.objectives) < MAX_OBJECTIVES else "ignore"
        self._settle(column, Verdict(role, reason, None if is_sure else verdicts.IS_IT_MEASURED))

    def _take_mixtures(self, found: Iterable[mixtures.FoundMixture]) -> None:
        for mixture in list(found):
            taken = {one.name for one in [*self.guesses, *self._open]}
            taken |= {one["name"] for one in self._variables.values()}
            options = ("mixture", *(f"mixture {number}" for number in range(2, len(taken) + 2)))
            name = next(name for name in options if name not in taken)
            keys, reason = mixture.variable()
            if variables.are_elements(mixture.components):
                keys["descriptors"] = ELEMENTS
                reason += ". They are chemical elements"
            self._variables[mixture.columns[0].position] = {"name": name, **keys}
            for column in mixture.columns:
                self._settle(column, Verdict("variable", reason), name)
            recipes = distinct_rows(mixture.amounts)[1]
            for column in self._guessable:
                if column.numbers is not None and follows_from(recipes, column):
                    is_set = column.distinct**2 <= recipes.max() + 1
                    reason = f"each recipe of the {name} has one value of it"
                    self._doubts[column] = Verdict(
                        "variable" if is_set else "ignore", reason, verdicts.DOES_IT_FOLLOW
                    )

    def _leave_out_counters(self, goal: Column | None) -> None:
        for column in self._guessable if goal and goal.numbers is not None else ():
            assert goal
            settings = [one for one, guess in self.guesses.items() if guess.role == "variable"]
            others = [one for one in [*self._open, *settings] if one is not column]
            if column in self._descriptors or (
                column.numbers is None and variables.are_elements(column.labels)
            ):
                continue
            verdict = bookkeeping.by_its_pattern(column, others, goal)
            if not verdict and self._stands_with_identifiers(column):
                verdict = bookkeeping.by_its_place(column, others, goal)
            self._apply(column, verdict)

    def _stands_with_identifiers(self, column: Column) -> bool:
        """With nothing else between it and one end of the table."""
        everything = [*self.guesses, *self._open]
        before = [one for one in everything if one.position < column.position]
        after = [one for one in everything if one.position > column.position]
        return any(
            side and all(one in self.guesses and self.guesses[one].role == "ignore" for one in side)
            for side in (before, after)
        )

    def _describe_candidates(self, goal: Column | None) -> None:
        """Where each row has another substance, the numbers before the results describe it."""
        lists = (one for one in self._open if one.numbers is None and names.is_unrepeated(one))
        if not (candidates := next(lists, None)):
            return
        numeric = [
            one
            for one in self._guessable
            if one.numbers is not None and determines(candidates.codes, one.codes)
            if not (signs.is_named_as_result(one) or (goal and one.position > goal.position))
        ]
        varied = [one for one in numeric if signs.variety(one, goal or candidates) != "few"]
        for column in numeric[::-1] if 2 * len(varied) >= len(numeric) else varied[::-1]:
            self._describe(candidates, column, f"each {candidates.name} has its own value of it")

    def _take_variable(self, column: Column) -> None:
        labels = [one for one, guess in self.guesses.items() if guess.variable == one.name]
        when = variables.condition(column, [*labels, *self._open])
        doubt = self._doubts.get(column)
        if column not in self._dictated and not when:
            if column.is_filled.mean() < MIN_FILLED_SHARE:
                doubt = left_out("it is empty in nearly every row")
            if doubt and doubt.role == "ignore":
                self._settle(column, doubt)
                return
        keys, reason = variables.variable(column, self._descriptors.get(column, {}), when)
        self._variables[column.position] = keys
        if "assume" in keys and not doubt and column not in self._dictated:
            doubt = Verdict(
                "variable", "they may also mean that it is not known", verdicts.IS_EMPTY_NONE
            )
        if doubt:
            reason += f". But {doubt.reason}"
        self._settle(column, Verdict("variable", reason, doubt and doubt.question), keys["name"])


def _is_rather_measured(
    column: Column, beliefs: Mapping[Column, outcomes.Belief], goal: Column
) -> bool:
    """As a setting, a column with gaps would also keep those rows from being imported."""
    has_gaps = column.is_filled.mean() < 1 - MAX_GAPS and not variables.may_be_absent(column)
    is_varied = column.numbers is not None and not variables.is_round(column)
    settings = [one.position for one, own in beliefs.items() if own.chance < SURELY_SET]
    is_past_goal = bool(settings) and max(settings) < goal.position < column.position
    is_likely = beliefs[column].chance >= RATHER_MEASURED
    return is_likely or bool(has_gaps and is_varied) or is_past_goal


def _holds_smiles(column: Column) -> bool:
    labels = [label for label in column.labels if not has_no_value(label)]
    return molecules.holds_smiles(column.name, labels) and all(map(molecules.is_smiles, labels))


def _campaign_name(file: str) -> str:
    words = re.findall(r"[^\W_][\w-]*", Path(file).stem)
    return "-".join(words)[:40] or "campaign"
