"""Which of a campaign's results are not believed yet. `outliers` has the test.

That needs numpy, and so is imported on first use.
"""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from evohedra.state import plates
from evohedra.state.repository import Repository
from evohedra.state.result_pages import result_table
from evohedra_schemas.records import CampaignRecord, Measurement

if TYPE_CHECKING:
    from evohedra.state.outliers import Suspect

MANY = 200
"""Past this many results, their usual range is remembered, and new ones within it pass at once."""


def among(
    repository: Repository, new: Sequence[Measurement], campaign: CampaignRecord | None = None
) -> "list[Suspect]":
    """Which of these results are suspect, or would be if they were stored."""
    new = [result for result in new if not (result.cheaper_fidelity or result.is_blank)]
    if not new:
        return []
    campaign = campaign or repository.campaign()
    learned = [objective.name for objective in campaign.problem.learned]
    told = ((name, one.values[name]) for one in new for name in learned if name in one.values)
    is_doubted = any(result.doubted for result in new)
    if not is_doubted and all(_is_usual(repository, name, value) for name, value in told):
        return []
    from evohedra.state import outliers

    new_trials = {result.trial for result in new}
    rows = result_table(repository, campaign).results
    results = outliers.Results(
        campaign.problem,
        rows[~rows.of_trials(new_trials)],
        repository.results_of,
        [result for result in new if not result.excluded],
    )
    for name in learned:
        _, values = results.rising(name)
        if len(values) >= MANY:
            low = values[len(values) // 10]
            high = values[-len(values) // 10]
            margin = outliers.UNFORESEEN_GAP * (high - low)
            repository.usual_values[name] = low - margin, high + margin
    return [one for one in outliers.find(repository, results) if one.result.trial in new_trials]


def warnings(repository: Repository, found: "Sequence[Suspect]") -> tuple[str, ...]:
    """A sentence on each, which names its well."""
    wells = plates.wells_of(repository, [one.result.trial for one in found])
    return tuple(one.describe(wells.get(one.result.trial)) for one in found)


def _is_usual(repository: Repository, name: str, value: float) -> bool:
    low, high = repository.usual_values.get(name, (math.inf, -math.inf))
    return low <= value <= high
