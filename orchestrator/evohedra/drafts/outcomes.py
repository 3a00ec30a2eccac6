"""Tells the columns that may be other results from those that were set."""

from collections.abc import Sequence

from evohedra.drafts.columns import Column, combined
from evohedra.sheets.values import says_percent

MIN_DISTINCT = 6
LIKE_A_GOAL = 0.7
"""A measured column has at least this share of the goal's number of different values."""
MORE_THAN_A_SETTING = 1.5
FAR_MORE_THAN_A_SETTING = 10
MIN_RECIPES_A_ROW = 0.25
"""The other columns must tell this many recipes apart, or else this one is needed for that."""

_RESULT_WORDS = {
    *("yield", "yld", "conversion", "conv", "selectivity", "purity", "efficiency", "recovery"),
    *("ee", "ton", "tof", "pdi", "score", "result", "response", "output", "measured", "outcome"),
}
_SHARE_WORDS = {"yield", "yld", "conversion", "conv", "selectivity", "purity"}


def is_a_share(column: Column) -> bool:
    """Whether it is a percentage of a whole. A change in per cent, say, can pass 100."""
    is_named_so = says_percent(column.name) and bool(_SHARE_WORDS.intersection(column.words))
    return column.in_unsaid_percent or (is_named_so and column.numbers is not None)


def likely_results(candidates: Sequence[Column], goals: Sequence[Column]) -> dict[Column, str]:
    """With the reason for each. Results stand last in a table, and are seldom the same twice."""
    found = {
        column: "its name is that of a result"
        for column in candidates
        if column.numbers is not None and column.distinct >= MIN_DISTINCT
        if _RESULT_WORDS.intersection(column.words)
    }
    others = [column for column in candidates if column not in found]
    if not goals:
        return found
    first_goal = min(goal.position for goal in goals)
    for split in range(1, len(others)):
        settings, rest = others[:split], others[split:]
        varied = [column for column in rest if _varies_like_a_result(column, settings, goals)]
        stand_last = all(column in varied or column.position > first_goal for column in rest)
        if varied and stand_last and _tell_rows_apart([one for one in others if one not in varied]):
            reason = "it stands with the results, and has {:,} different values"
            return found | {column: reason.format(column.distinct) for column in varied}
        if rest[0].position > first_goal:
            break
    return found


def _varies_like_a_result(
    column: Column, settings: Sequence[Column], goals: Sequence[Column]
) -> bool:
    if column.numbers is None or column.distinct < MIN_DISTINCT:
        return False
    like_a_goal = column.distinct >= LIKE_A_GOAL * min(goal.distinct for goal in goals)
    if min(goal.position for goal in goals) in range(settings[-1].position, column.position):
        return like_a_goal or column.distinct > FAR_MORE_THAN_A_SETTING * settings[-1].distinct
    most = max((one.distinct for one in settings if one.numbers is not None), default=1)
    return column.distinct >= most * (
        MORE_THAN_A_SETTING if like_a_goal else FAR_MORE_THAN_A_SETTING
    )


def _tell_rows_apart(settings: Sequence[Column]) -> bool:
    recipes = combined(settings)
    return bool(recipes.max() + 1 >= MIN_RECIPES_A_ROW * len(recipes))
