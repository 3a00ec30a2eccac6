"""Marks a draft against the roles that were written down."""

import random
from dataclasses import dataclass

from evohedra import Source
from evohedra.drafts import drafting
from evohedra.tables.writing import Sheet
from evohedra_schemas.drafts import Draft

RIGHT_ROLES = {
    "setting": {"variable"},
    "result": {"maximize", "result", "ignore"},
    "identifier": {"ignore"},
    "follows": {"ignore", "descriptor"},
}


@dataclass(frozen=True)
class Marks:
    draft: Draft
    source: Source
    wrong: list[str]
    """The columns whose role is wrong and not asked about."""
    asked: list[str]
    prescribed: list[str]
    """The results and identifiers that a plate would set."""
    lost: list[str]
    """The settings that it would not."""


def _answers(draft, table, roles):
    """The right ones. A result in words is kept as text."""
    kinds = dict(zip((guess.column for guess in draft.guesses), table.kinds.values(), strict=True))
    asked = [guess for guess in draft.guesses if guess.is_question and guess.column not in roles]
    right = {"setting": "variable"}
    return {
        one.column: "result"
        if (kinds[one.column], one.role) == ("result", "result")
        else right.get(kinds[one.column], "ignore")
        for one in asked
    }


def marked(make, seed, names_goal=True, answers=False):
    table = make(random.Random(seed))
    source = Source(f"{make.__name__}.csv", Sheet(list(table.kinds), table.rows).csv())
    roles = {table.goal: "maximize"} if names_goal else {}
    draft = drafting.draft(source, roles)
    while answers and (new := _answers(draft, table, roles)):
        roles |= new
        draft = drafting.draft(source, roles)
    pairs = list(zip(draft.guesses, table.kinds.values(), strict=True))
    return Marks(
        draft,
        source,
        wrong=[g.column for g, kind in pairs if not (g.is_question or g.role in RIGHT_ROLES[kind])],
        lost=[g.column for g, kind in pairs if g.role != "variable" and kind == "setting"],
        asked=[g.column for g, _ in pairs if g.is_question],
        prescribed=[
            g.column
            for g, kind in pairs
            if g.role == "variable" and kind in ("result", "identifier")
        ],
    )
