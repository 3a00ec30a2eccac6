"""Whether points obey today's rules. This needs numpy, so it is imported only where it is used."""

from collections.abc import Sequence

import numpy as np

from evohedra.state import versions
from evohedra_schemas.base import Point
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignRecord
from evohedra_worker import check_rules, encode, space_of


def breaches(
    problem: Problem, points: Sequence[Point], as_made: bool = False, any_step: bool = False
) -> list[str | None]:
    """For each point the first rule that it breaks, if any."""
    space = space_of(problem)
    rows = encode(space, points)
    found: list[str | None] = [None] * len(points)
    for label, obeyed in check_rules(space, rows, as_made, any_step):
        for row in np.flatnonzero(~obeyed):
            found[row] = found[row] or label
    return found


def broken_rules(campaign: CampaignRecord, points: Sequence[Point]) -> list[str | None]:
    """For points that were planned under any version: why each may not be made today, if so."""
    today = versions.widened(campaign.problems, [])
    restated = [versions.restated(today, point) for point in points]
    rules = breaches(today, restated)
    for row, point in enumerate(restated):
        if missing := today.missing(point):
            rules[row] = f"the need for a value of {missing[0]}"
    return rules
