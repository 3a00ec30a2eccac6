"""The rules that jobs obey together: how many different settings they have, and what they use up.

They are no part of the space, so running short never makes an earlier point a forbidden one.

Shapes: n points, t stocks.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from evohedra_schemas.constraints import Distinct, Stock
from evohedra_schemas.formulas import parse
from evohedra_worker.arrays import Bools, Floats, Ints, Keys, preferring
from evohedra_worker.space.keys import keys
from evohedra_worker.space.layout import Space
from evohedra_worker.space.rules import holds

_ROUND_OFF = 1e-9
"""Three doses of 0.1 fit in a stock of 0.3."""


def stock_uses(space: Space, stocks: Sequence[Stock], points: Floats) -> Floats:
    """(n, t). No job gives anything back."""
    exists = space.exists(points)
    uses = np.zeros((len(points), len(stocks)))
    for column, stock in enumerate(stocks):
        values = space.formulas.evaluate(parse(stock.formula), points, exists)
        applies = holds(space.condition(stock.when), points, exists)
        uses[:, column] = np.where(applies, np.nan_to_num(values).clip(min=0), 0)
    return uses


def fits(uses: Floats, left: Floats, stocks: Sequence[Stock]) -> Bools:
    """(n,). For uses (n, t), whether what is left of every stock covers them."""
    slack = _ROUND_OFF * np.array([stock.max for stock in stocks])
    return np.asarray((uses <= left.clip(min=0) + slack).all(1))


def setting_columns(space: Space, rule: Distinct) -> Bools:
    return np.array([variable.name in rule.of for variable in space.variables])


def settings(space: Space, rule: Distinct, points: Floats) -> Keys:
    """(n,). The same for points that agree in the rule's variables."""
    return keys(space, np.where(setting_columns(space, rule), points, space.low))


class _SettingCounts:
    """Counts the jobs of each setting of one `distinct` rule."""

    def __init__(self, of_points: Keys, on_plate: Keys, most: int, jobs_each: int) -> None:
        distinct, self.number = np.unique(np.r_[of_points, on_plate], return_inverse=True)
        self._jobs = np.bincount(self.number[len(of_points) :], minlength=len(distinct))
        self.number = self.number[: len(of_points)]
        """(n,). Each point's setting, from 0."""
        self._most = most
        self._jobs_each = jobs_each

    def allowed(self) -> Bools:
        return np.asarray(
            (self._jobs[self.number] > 0) | (np.count_nonzero(self._jobs) < self._most)
        )

    def due(self) -> Bools:
        """The points whose setting does not yet have its share of the jobs."""
        return np.asarray(self._jobs[self.number] < self._jobs_each)

    def add(self, row: int) -> None:
        self._jobs[self.number[row]] += 1


class BatchLimits:
    """Follows a batch as it is picked from some points, and says which of them may come next."""

    def __init__(
        self,
        space: Space,
        points: Floats,
        count: int,
        distinct: Sequence[tuple[Distinct, int]],
        on_plate: Floats,
        stocks: Sequence[Stock],
        left: Floats,
        per_setting: Mapping[int, Distinct],
    ) -> None:
        """`distinct` has each rule with the number of jobs that one of its settings should get.

        Some stocks are used once for each setting of a rule, however many jobs have that setting.
        `per_setting` has that rule, by the index of the stock.
        """
        self._settings = [
            _SettingCounts(
                settings(space, rule, points), settings(space, rule, on_plate), rule.max, each
            )
            for rule, each in distinct
        ]
        self._stocks = stocks
        self._uses = stock_uses(space, stocks, points)
        self._setting_of_stock = {
            j: settings(space, rule, points) for j, rule in per_setting.items()
        }
        self._shares = np.ones(len(stocks))
        """For each stock, the share of the batch's jobs that will use it."""
        for column, rule in per_setting.items():
            self._uses[
                np.isin(self._setting_of_stock[column], settings(space, rule, on_plate)), column
            ] = 0
            self._shares[column] = min(rule.max / max(count, 1), 1)
        self._left = left.copy()
        self._jobs_left = count
        self._is_free = np.ones(len(points), bool)

    def groups(self) -> Ints:
        """(n,). A shortlist needs some of each setting, and some points that need little stock."""
        needs_little = fits(self._uses * self._shares * self._jobs_left, self._left, self._stocks)
        traits = np.column_stack([needs_little, *(one.number for one in self._settings)])
        return np.asarray(np.unique(traits, axis=0, return_inverse=True)[1])

    def eligible(self) -> Bools:
        """Those that break no rule. Where they can, they also keep the batch even and full."""
        eligible = self._is_free & fits(self._uses, self._left, self._stocks)
        for one in self._settings:
            eligible &= one.allowed()
        for one in self._settings:
            eligible = preferring(eligible, one.due())
        return eligible & self._leaves_enough(eligible)

    def add(self, row: int) -> None:
        self._is_free[row] = False
        self._left -= self._uses[row]
        for column, setting in self._setting_of_stock.items():
            self._uses[setting == setting[row], column] = 0
        self._jobs_left -= 1
        for one in self._settings:
            one.add(row)

    def _leaves_enough(self, eligible: Bools) -> Bools:
        """(n,). Whether each point leaves enough stock to fill the batch with any points."""
        if not self._stocks:
            return eligible
        uses = self._uses[eligible]
        least_first = (uses / [stock.max for stock in self._stocks]).sum(1).argsort(kind="stable")
        reserve = uses[least_first[: self._jobs_left - 1]].sum(0) * self._shares
        leaves_enough = fits(self._uses + reserve, self._left, self._stocks)
        # If the batch cannot be filled at all, the point that needs least fills the most of it.
        leaves_enough[np.flatnonzero(eligible)[least_first[:1]]] = True
        return leaves_enough


def too_many_settings(space: Space, rules: Sequence[Distinct], points: Floats) -> list[Distinct]:
    """The rules that these points would break as one batch."""
    return [one for one in rules if len(np.unique(settings(space, one, points))) > one.max]
