"""What the controls gave on each plate, and which plates are far off: a control chart."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evohedra.state.result_table import ResultTable
from evohedra_schemas.normal import STD_PER_MAD
from evohedra_schemas.problem import Problem
from evohedra_worker import Floats

FAR_OFF = 4
"""In standard deviations of what the earlier plates lead one to expect."""
LEAST_SPREAD = 0.08
"""A drift below this share of the spread of all results is none to worry about."""
MIN_PLATES = 4
"""Among fewer, one plate that is far off would widen what is expected of the next."""
MEDIAN_OF_PAIRS = 0.455
"""The median of the variance of two values, as a share of the true one."""


@dataclass(frozen=True)
class OnPlate:
    plate: str
    ids: list[str]
    """Those of the measurements."""
    values: Floats
    expected: tuple[float, float] | None
    """Where their mean should lie, by the earlier plates. None for the first."""

    @property
    def is_far_off(self) -> bool:
        return bool(
            self.expected and not self.expected[0] <= self.values.mean() <= self.expected[1]
        )


@dataclass(frozen=True)
class ControlChart:
    control: str
    objective: str
    plates: list[OnPlate]
    """The oldest first."""


def control_charts(problem: Problem, table: ResultTable) -> Iterator[ControlChart]:
    """`table` has the results as they were measured."""
    rows = table.results.followed_by([table.blanks]) if problem.controls else table[:0]
    rows = rows[np.argsort(rows.generation, kind="stable")]
    for objective in (one for one in problem.learned if len(rows) and not one.levels):
        measured = rows[~rows.lacks(problem, objective.name)]
        values = measured.values_of(problem, objective.name)
        for control in problem.controls:
            if (own := measured.control == control.name).any():
                least = LEAST_SPREAD * float(values.std())
                plates = _by_plate(measured[own], values[own], least)
                yield ControlChart(control.name, objective.name, plates)


def _by_plate(rows: ResultTable, values: Floats, least_spread: float) -> list[OnPlate]:
    marks = {plate: rows.plate == plate for plate in dict.fromkeys(rows.plate)}
    groups = [values[is_on] for is_on in marks.values()]
    means = np.array([group.mean() for group in groups])
    variances = [group.var(ddof=1) for group in groups if len(group) > 1]
    # One wild well must not pass for noise.
    typical = np.quantile(variances or 0, 0.5, method="lower") / MEDIAN_OF_PAIRS
    noise = float(np.sqrt(min(np.mean(variances or 0), typical)))
    found: list[OnPlate] = []
    for number, (plate, is_on) in enumerate(marks.items()):
        expected = None
        if number:
            earlier = means[:number][[number >= MIN_PLATES or not one.is_far_off for one in found]]
            centre = float(np.median(earlier))
            between = STD_PER_MAD * float(np.median(abs(earlier - centre)))
            spread = max(between, noise / np.sqrt(is_on.sum())) * np.sqrt(1 + 2 / len(earlier))
            margin = FAR_OFF * max(spread, least_spread)
            expected = centre - margin, centre + margin
        found.append(OnPlate(plate, rows.id[is_on].tolist(), values[is_on], expected))
    return found
