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
    """The results and identifiers that a plate would set, if no question were answered."""


def marked(make, seed, names_goal=True):
    table = make(random.Random(seed))
    source = Source(f"{make.__name__}.csv", Sheet(list(table.kinds), table.rows).csv())
    draft = drafting.draft(source, {table.goal: "maximize"} if names_goal else {})
    pairs = list(zip(draft.guesses, table.kinds.values(), strict=True))
    return Marks(
        draft,
        source,
        wrong=[g.column for g, kind in pairs if not (g.is_question or g.role in RIGHT_ROLES[kind])],
        asked=[g.column for g, _ in pairs if g.is_question],
        prescribed=[
            g.column
            for g, kind in pairs
            if g.role == "variable" and kind in ("result", "identifier")
        ],
    )
