"""Which measured points are the best, and which may not be recommended at all.

The modules that need numpy are imported on first use, so that most commands start without it.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from evohedra.state import computing, plates
from evohedra.state.means import Replicates, means, outstanding, summary, worst_case
from evohedra.state.repository import Repository
from evohedra.state.result_pages import result_table
from evohedra_schemas.objectives import Objective
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignRecord, Measurement
from evohedra_schemas.status import Result

if TYPE_CHECKING:
    from evohedra.state.result_table import Reader, ResultTable
    from evohedra_worker import Floats


class Ranking:
    """It is made from the result table, and reads only the records that it is asked for."""

    def __init__(
        self,
        repository: Repository,
        problems: Sequence[Problem],
        table: "ResultTable",
        read: "Reader",
    ) -> None:
        from evohedra.state import outliers, plate_effects
        from evohedra.state.groups import Groups

        problem = problems[-1]
        rows = table.results
        self.table = table
        self.suspects = outliers.find(repository, outliers.Results(problem, rows, read))
        self.suspect_trials = {suspect.result.trial for suspect in self.suspects}
        self._is_believed = rows.has_values & ~rows.of_trials(self.suspect_trials)
        self.believed_count = int(self._is_believed.sum())
        self.adjusted = plate_effects.adjusted(repository, problems, table, self.suspect_trials)
        """Groups and the best results go by these values."""
        self._problem = problem
        self._read = read
        counts = self._is_believed & ~rows.is_ruled_out
        self._groups = Groups(problem, self.adjusted.table.results, counts, self._read_adjusted)
        self._repository = repository

    @cached_property
    def front(self) -> list[Result]:
        """The points that no other matches in every goal. With one goal, the best alone."""
        results = [self.summary(group) for group in self._groups.front()]
        wells = plates.wells_of(self._repository, [one.id for one in results])
        return [one.model_copy(update={"place": wells.get(one.id)}) for one in results]

    @property
    def is_provisional(self) -> bool:
        """Whether no point is known to meet every limit, so that those that may do so lead."""
        return self._groups.are_waiting

    def summary(self, group: Replicates) -> Result:
        """A point's results taken together, with the limits that they still wait for."""
        names = outstanding(self._problem, worst_case(self._problem.objectives, group))
        measured = summary(
            self._read([one.id for one in group]) if self.adjusted.effects else group
        )
        adjusted = {name: one for name, one in means(group).items() if one != measured.values[name]}
        grades = self._problem.grades(measured.values)
        return measured.model_copy(
            update={"outstanding": names, "adjusted": adjusted, "grades": grades}
        )

    def better_but_waiting(self) -> Result | None:
        """The best point that would join the front if its outstanding limits were met."""
        group = self._groups.better_but_waiting()
        return self.summary(group) if group else None

    def leading(self, count: int) -> list[Replicates]:
        """The results of the best points that may be recommended, best first, goal by goal."""
        return self._groups[:count]

    def standings(self, goal: Objective) -> "tuple[Floats, Floats]":
        """For each believed row, the utility and the mean of its point's results in a goal.

        A point that may not be recommended has minus infinity and NaN.
        """
        import numpy as np

        groups, problem = self._groups, self._problem
        numbers = groups.of_rows()[self._is_believed]
        utilities = np.append(groups.utilities[:, problem.goals.index(goal)], -np.inf)
        means = np.append(groups.means[:, problem.objectives.index(goal)], np.nan)
        return utilities[numbers], means[numbers]

    def replicated(self) -> list[Replicates]:
        """The points that may be recommended and have several results."""
        return self._groups[self._groups.sizes > 1]

    def borne_out(self) -> set[str]:
        """The trials that stand apart, and count only for their prediction or an earlier plate."""
        from evohedra.state import outliers

        results = outliers.Results(self._problem, self.table.results, self._read)
        return {one.result.trial for one in outliers.find(None, results)} - self.suspect_trials

    @cached_property
    def believed(self) -> "ResultTable":
        """Every result that has values and is not suspect, as on an average plate."""
        return self.adjusted.table.results[self._is_believed]

    def records(self, rows: "ResultTable") -> list[Measurement]:
        """Of some of the believed rows."""
        return self._read_adjusted(rows.id.tolist())

    def ruled_out(self) -> dict[str, str]:
        """For each trial whose point is not allowed today, the rule that it breaks."""
        rows = self.table.results
        rows = rows[rows.has_values & rows.is_ruled_out]
        return dict(zip(rows.trial, rows.broken_rule, strict=True))

    def best_set_aside(self) -> tuple[Measurement, str] | None:
        """The result that would lead but for a rule or a limit that has changed, and which."""
        rows = self.adjusted.table.results
        for_rule = rows.acceptable & rows.is_ruled_out
        for_limit = rows.was_acceptable & ~rows.acceptable & ~rows.is_waiting
        for goal in self._problem.goals:  # To lack a new goal breaks no limit.
            for_limit &= ~rows.lacks(self._problem, goal.name)
        best_allowed = -math.inf if self.is_provisional else self._groups.utilities[:, 0].max()
        is_better = rows.utilities[:, 0] > best_allowed
        rows = rows[self._is_believed & (for_rule | for_limit) & is_better]
        if not len(rows):
            return None
        best = rows.utilities[:, 0].argmax()
        (result,) = self._read([rows.id[best]])
        return result, rows.broken_rule[best] if rows.acceptable[best] else "a new limit"

    def _read_adjusted(self, ids: Sequence[str]) -> list[Measurement]:
        return self.adjusted.records(self._problem, self._read(ids))


def rank(
    repository: Repository, campaign: CampaignRecord | None = None, count: int | None = None
) -> Ranking:
    """Ranks again only after a new measurement or a change of what is ranked by."""
    campaign = campaign or repository.campaign()
    with repository.ranking_lock:
        table = result_table(repository, campaign, count)
        known: Ranking | None = repository.cache.get("ranking")
        if known is None or known.table is not table:
            known = Ranking(repository, campaign.problems, table, repository.results_of)
            repository.cache["ranking"] = known
        return known


def rank_with(repository: Repository, revised: Sequence[Measurement]) -> Ranking:
    """As it would be with these revisions stored."""
    campaign = repository.campaign()
    unstored = {one.id: one for one in revised}

    def read(ids: Sequence[str]) -> list[Measurement]:
        stored = iter(repository.measured([id for id in ids if id not in unstored]))
        found = [unstored.get(id) or next(stored) for id in ids]
        return computing.completed(campaign.problems, found)

    table = result_table(repository, campaign)
    table = table.followed_by([table.of(repository, campaign, revised)])
    return Ranking(repository, campaign.problems, table, read)
