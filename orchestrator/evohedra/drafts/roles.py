"""The roles that columns have been given so far, and the parts of a problem that they make."""

from collections.abc import Iterable, Mapping, Sequence

from evohedra.drafts import (
    mixtures,
    variables,
    verdicts,
)
from evohedra.drafts.columns import Column, follows_from
from evohedra.drafts.variables import Keys
from evohedra.drafts.verdicts import Verdict
from evohedra_schemas.descriptors import ELEMENTS
from evohedra_schemas.drafts import GOALS, ColumnRole, Guess
from evohedra_worker import distinct_rows


class Roles:
    def __init__(self, found: Sequence[Column], stated: Mapping[Column, ColumnRole]) -> None:
        self.open = list(found)
        """The columns that have no role yet."""
        self.stated_variables = {column for column, role in stated.items() if role == "variable"}
        """The user has said that these are set. They stay open until the last step."""
        self.descriptors: dict[Column, dict[str, Column]] = {}
        """For a column of labels, the columns that describe those."""
        self.doubts: dict[Column, Verdict] = {}
        """What to ask of an open column, if it becomes a variable."""
        self.guesses: dict[Column, Guess] = {}
        self.variables: dict[int, Keys] = {}
        """By the position of their first column."""
        self.objectives: list[Keys] = []
        for column, role in stated.items():
            if role != "variable":
                self.settle(column, Verdict(role, "you said so"))

    @property
    def settings(self) -> list[Column]:
        """The columns that have become a variable, or part of one."""
        return [column for column, guess in self.guesses.items() if guess.role == "variable"]

    @property
    def guessable(self) -> list[Column]:
        """The open columns of which the user has said nothing."""
        return [column for column in self.open if column not in self.stated_variables]

    def settle(self, column: Column, verdict: Verdict, variable: str | None = None) -> None:
        """Gives the column its role for good. `variable` names the one that it is part of."""
        role, reason, question = verdict
        objective = variables.objective(column) if role in (*GOALS, "result") else {}
        self.open.remove(column)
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

    def apply(self, column: Column, verdict: Verdict | None) -> None:
        """Settles the column, unless it is to be a variable."""
        if verdict and verdict.role == "variable":
            self.doubts[column] = verdict
        elif verdict:
            self.settle(column, verdict)

    def describe(self, labels: Column, column: Column, reason: str) -> None:
        self.descriptors[labels] = {column.name: column} | self.descriptors.get(labels, {})
        self.settle(column, Verdict("descriptor", reason))

    def add_mixtures(self, found: Iterable[mixtures.FoundMixture]) -> None:
        for mixture in list(found):
            taken = {one.name for one in [*self.guesses, *self.open]}
            taken |= {one["name"] for one in self.variables.values()}
            options = ("mixture", *(f"mixture {number}" for number in range(2, len(taken) + 2)))
            name = next(name for name in options if name not in taken)
            keys, reason = mixture.variable()
            if variables.are_elements(mixture.components):
                keys["descriptors"] = ELEMENTS
                reason += ". They are chemical elements"
            self.variables[mixture.columns[0].position] = {"name": name, **keys}
            for column in mixture.columns:
                self.settle(column, Verdict("variable", reason), name)
            recipes = distinct_rows(mixture.amounts)[1]
            for column in self.guessable:
                if column.numbers is not None and follows_from(recipes, column):
                    is_set = column.distinct**2 <= recipes.max() + 1
                    reason = f"each recipe of the {name} has one value of it"
                    self.doubts[column] = Verdict(
                        "variable" if is_set else "ignore", reason, verdicts.DOES_IT_FOLLOW
                    )
