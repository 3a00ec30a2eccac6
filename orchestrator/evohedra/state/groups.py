"""The results of each point as one group, and the order of those groups.

Shapes: m groups, k objectives and g goals.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from evohedra.state.means import Replicates, is_acceptable, outstanding, utilities, worst_case
from evohedra.state.result_table import Reader, ResultTable
from evohedra_schemas.problem import Problem
from evohedra_worker import Bools, Floats, Ints


class Groups:
    """Those that meet the limits, best first, goal by goal. Of two equal ones the older leads.

    Until one is known to meet them all, those that still wait for a limit's result stand in.
    """

    def __init__(self, problem: Problem, table: ResultTable, counts: Bools, read: Reader) -> None:
        """`counts` marks the rows that may be recommended."""
        rows = np.flatnonzero(counts)
        rows = rows[np.argsort(table.recipe[rows], kind="stable")]
        _, starts, sizes = np.unique(table.recipe[rows], return_index=True, return_counts=True)
        self._read = read
        self._table = table
        self._rows = rows
        """Group by group, and within a group the oldest first."""

        oldest = rows[starts]
        rated = table.utilities[oldest]
        acceptable = table.acceptable[oldest]
        is_waiting = table.is_waiting[oldest]
        replicated = np.flatnonzero(sizes > 1)
        has_bounds = np.logical_or.reduceat(table.has_bounds[rows], starts)
        # The table does not say which side a bound has, so those groups' records are read.
        bounded = replicated[has_bounds[replicated]]
        exact = replicated[~has_bounds[replicated]]
        groups = self._records(starts[bounded], sizes[bounded])
        means = [worst_case(problem.objectives, group) for group in groups]
        mean_values = _means(table.values[rows], starts)
        means += _by_name(problem, mean_values[exact])
        for number, values in zip([*bounded, *exact], means, strict=True):
            rated[number] = utilities(problem, values)
            acceptable[number] = is_acceptable(problem, values)
            is_waiting[number] = bool(outstanding(problem, values))

        order = np.lexsort((oldest, *-rated.T[::-1]))
        self.are_waiting = not acceptable.any()
        if self.are_waiting:
            order, waiting = order[is_waiting[order]], order[:0]
        else:
            order, waiting = order[acceptable[order]], order[is_waiting[order]]
        self._waiting = starts[waiting], sizes[waiting], rated[waiting]
        self._starts = starts[order]
        self.sizes: Ints = sizes[order]
        self.utilities: Floats = rated[order]
        """(m, g)"""
        self.means: Floats = mean_values[order]
        """(m, k)"""

    def __getitem__(self, numbers: slice | list[int] | Bools) -> list[Replicates]:
        return self._records(self._starts[numbers], self.sizes[numbers])

    def of_rows(self) -> Ints:
        """The number of the group that each row of the table is in, or -1."""
        numbers = np.repeat(np.arange(len(self.sizes)), self.sizes)
        within = np.arange(len(numbers)) - (self.sizes.cumsum() - self.sizes)[numbers]
        found = np.full(len(self._table), -1)
        found[self._rows[self._starts[numbers] + within]] = numbers
        return found

    def front(self) -> list[Replicates]:
        return self[non_dominated(self.utilities)]

    def better_but_waiting(self) -> Replicates | None:
        """The first that is not among these only because a limit's result is not back yet."""
        starts, sizes, rated = self._waiting
        rows = np.arange(len(rated))
        for leader in self.utilities[non_dominated(self.utilities)] if len(rows) else ():
            rows = rows[(rated[rows] > leader).any(1)]
        return next(iter(self._records(starts[rows[:1]], sizes[rows[:1]])), None)

    def _records(self, starts: Ints, sizes: Ints) -> list[Replicates]:
        spans = zip(starts.tolist(), (starts + sizes).tolist(), strict=True)
        rows = [row for start, end in spans for row in self._rows[start:end].tolist()]
        results = iter(self._read(self._table.id[rows].tolist()))
        return [list(itertools.islice(results, size)) for size in sizes.tolist()]


def _means(values: Floats, starts: Ints) -> Floats:
    """(m, k), of the rows from each start to the next. NaN where a group has no value."""
    is_known = ~np.isnan(values)
    sums = np.add.reduceat(np.where(is_known, values, 0), starts)
    counts = np.add.reduceat(is_known, starts, dtype=int)
    return np.where(counts > 0, sums / counts.clip(min=1), np.nan)


def _by_name(problem: Problem, values: Floats) -> list[dict[str, float]]:
    names = [objective.name for objective in problem.objectives]
    return [
        {name: value for name, value in zip(names, row, strict=True) if not math.isnan(value)}
        for row in values.tolist()
    ]


def non_dominated(rated: Floats | Sequence[Sequence[float]]) -> list[int]:
    """The rows of utilities that no earlier row matches in every goal. They must be best first."""
    rated = np.asarray(rated)
    rows = np.arange(len(rated))
    kept = []
    while len(rows):
        kept.append(int(rows[0]))
        rows = rows[(rated[rows] > rated[rows[0]]).any(1)]
    return kept
