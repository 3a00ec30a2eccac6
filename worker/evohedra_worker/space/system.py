"""A system of linear constraints, some of its unknowns whole, and what scipy can say of it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, linprog, milp

from evohedra_schemas.errors import TaskError
from evohedra_worker.arrays import Bools, Floats
from evohedra_worker.space.propagation import CONFINED, implied_magnitudes

NODE_LIMIT = 20_000  # Not a time limit, which would make answers depend on the machine's load.
PRECISION = 1e-12
"""The share of a row's magnitude by which a solution may miss it: a tenth of the validator's."""
_FLAT = 1e-9
_SOLVER_TOLERANCE = 1e-6
"""What HiGHS lets a row or a bound be missed by."""
_DROPPED = 1e-9
"""HiGHS takes an entry of this size or less for 0."""
_MAX_BRANCHES = 100


@dataclass(frozen=True)
class System:
    """row_low <= matrix . z <= row_high and low <= z <= high.

    The solver's tolerances are absolute, and too wide for a rule whose terms differ greatly in
    size. So each answer is checked, and one in doubt is sought again in magnified units.
    """

    matrix: Floats
    row_low: Floats
    row_high: Floats
    low: Floats
    high: Floats
    whole: Bools
    slack: Floats
    """For each row, the room for floating-point error."""

    def solve(self, cost: Floats | None = None) -> Floats | None:
        """A solution of low cost, or None if it is proved that there is no solution."""
        cost = np.zeros(len(self.low)) if cost is None else cost
        if self._smallest_entry() <= _DROPPED:
            return self._solve_precisely(cost)
        if (found := self._milp(cost)) is not None:
            found = self._rounded(found)
        return found if self._is_credible(found) else self._solve_precisely(cost)

    def _milp(self, cost: Floats) -> Floats | None:
        if (self.low > self.high).any():
            return None
        result = milp(
            cost,
            integrality=self.whole.astype(int),
            bounds=Bounds(self.low, self.high),
            constraints=LinearConstraint(self.matrix, self.row_low, self.row_high),
            options={"node_limit": NODE_LIMIT, "mip_rel_gap": 0.05},
        )
        if result.x is not None:
            return np.asarray(result.x)
        if result.status == 2:
            return None
        raise TaskError(f"The constraints are too hard to solve. Simplify them. {result.message}")

    def _rounded(self, solution: Floats) -> Floats:
        return np.where(self.whole, np.rint(solution), solution)

    def _breached(self, solution: Floats) -> Bools:
        sums = self.matrix @ solution.clip(self.low, self.high)
        excess = np.maximum(self.row_low - sums, sums - self.row_high)
        return np.asarray(excess > 2 * self.slack)

    def _is_credible(self, solution: Floats | None) -> bool:
        """Whether a solution obeys every row, or no entry is small enough to have hidden one."""
        if solution is not None:
            return not self._breached(solution).any()
        return self._smallest_entry() > _SOLVER_TOLERANCE

    def _smallest_entry(self) -> float:
        return float(abs(self.matrix[self.matrix != 0]).min(initial=np.inf))

    def _magnified(self, unit: Floats) -> "System":
        """In these units of the unknowns, with rows scaled so that the tolerance is their slack."""
        factor = _SOLVER_TOLERANCE / self.slack
        return System(
            self.matrix * unit * factor[:, None],
            self.row_low * factor,
            self.row_high * factor,
            self.low / unit,
            self.high / unit,
            self.whole,
            self.slack * factor,
        )

    def _solve_precisely(self, cost: Floats) -> Floats | None:
        """Branches on whole unknowns that the solver left a hair off, if rounding breaks a row."""
        unit = np.where(self.whole, 1, PRECISION / _SOLVER_TOLERANCE)
        stack = [self._magnified(unit)]
        for _ in range(_MAX_BRANCHES):
            if not stack:
                return None
            system = stack.pop()
            if (found := system._milp(cost * unit)) is None:
                continue
            rounded = self._rounded(found)
            entries = abs(system.matrix[system._breached(rounded)]).sum(0)
            blame = entries * abs(found - rounded) * (system.low < system.high)
            if not blame.any():
                return rounded * unit
            column = blame.argmax()
            stack += system._branches(column, rounded[column])
        raise TaskError("The constraints' terms differ too much in size. Change their units.")

    def _branches(self, column: int | np.integer, value: float) -> list["System"]:
        """The parts where a whole unknown is above the value, below it and at it."""
        return [
            self.within(column, value + 1, self.high[column]),
            self.within(column, self.low[column], value - 1),
            self.within(column, value, value),
        ]

    def nearest(self, target: Floats, weights: Floats) -> Floats | None:
        """The solution with the least weighted distance to the target, over the first unknowns."""
        count, size = len(target), len(self.low)
        pick, gap, open_ = np.eye(count, size), np.eye(count), np.full(count, np.inf)
        beside = np.zeros((len(self.matrix), count))
        solution = System(
            np.block([[self.matrix, beside], [pick, gap], [pick, -gap]]),
            np.r_[self.row_low, target, -open_],
            np.r_[self.row_high, open_, target],
            np.r_[self.low, np.zeros(count)],
            np.r_[self.high, open_],
            np.r_[self.whole, np.zeros(count, bool)],
            np.r_[self.slack, np.full(2 * count, _SOLVER_TOLERANCE)],
        ).solve(np.r_[np.zeros(size), weights])
        return None if solution is None else solution[:size]

    def centre(self) -> tuple[Floats, Bools] | None:
        """A point deep inside, wholeness aside, and which rows and then bounds leave no room."""
        sides = np.vstack([self.matrix, -self.matrix])
        reach = implied_magnitudes(sides, np.r_[self.row_high, -self.row_low], self.low, self.high)
        # Beside the whole range, the little room that such an unknown has would pass for none.
        confined = ~self.whole & (reach > PRECISION * self.high) & (reach < CONFINED * self.high)
        if not confined.any():
            answer = self._chebyshev_centre()
            if self._is_credible(answer[0] if answer else None):
                return answer
        system = replace(self, high=np.where(confined, 2 * reach, self.high))
        unit = (system.high - system.low) * PRECISION / _SOLVER_TOLERANCE
        answer = system._magnified(unit)._chebyshev_centre()
        return (answer[0] * unit, answer[1]) if answer else None

    def _chebyshev_centre(self) -> tuple[Floats, Bools] | None:
        """The LP pushes every face inward at once. If that gains nothing, the faces that carry the
        dual solution can only be met exactly; they are pinned and the LP runs again.
        """
        size = len(self.low)
        faces = np.vstack([self.matrix, np.eye(size)])
        low, high = np.r_[self.row_low, self.low], np.r_[self.row_high, self.high]
        sides, limits = np.vstack([faces, -faces]), np.r_[high, -low]
        finite, reach = np.isfinite(limits), abs(sides) @ (self.high - self.low)
        pinned = low == high
        while True:
            push = reach * ~np.tile(pinned, 2)
            result = linprog(
                np.r_[np.zeros(size), -1],
                np.c_[sides, push][finite],
                limits[finite],
                bounds=[(None, None)] * size + [(0, 1)],
            )
            if result.x is None:
                return None
            binding = np.zeros(len(sides), bool)
            binding[finite] = abs(result.ineqlin.marginals) * push[finite] > _FLAT
            if result.x[-1] > _FLAT or not binding.any():
                return result.x[:-1], pinned
            pinned = pinned | binding.reshape(2, -1).any(0)

    def solutions(self) -> Iterator[Floats]:
        """One solution for every choice of the whole unknowns, found only as it is asked for."""
        stack: list[tuple[System, Floats | None]] = [(self, None)]
        while stack:
            system, witness = stack.pop()
            system = system._tightened()
            if witness is None and (witness := system.solve()) is None:
                continue
            undecided = np.flatnonzero(system.whole & (system.low < system.high))
            if not len(undecided):
                yield witness
                continue
            above, below, at = system._branches(undecided[0], witness[undecided[0]])
            stack += [(above, None), (below, None), (at, witness)]

    def within(self, column: int | np.integer, low: float, high: float) -> "System":
        lows, highs = self.low.copy(), self.high.copy()
        lows[column], highs[column] = low, high
        return replace(self, low=lows, high=highs)

    def _tightened(self) -> "System":
        """Narrows the whole unknowns by what each row implies, which spares most solver calls."""
        if (self.low > self.high).any():
            return self
        sides, limits = np.vstack([self.matrix, -self.matrix]), np.r_[self.row_high, -self.row_low]
        low, high = self.low, self.high
        for _ in range(3):
            spare = limits - np.minimum(sides * low, sides * high).sum(1)
            travel = np.floor((spare[:, None] + 1e-6) / np.maximum(abs(sides), 1e-200))
            up = np.where(sides > 0, travel, np.inf).min(0, initial=np.inf)
            down = np.where(sides < 0, travel, np.inf).min(0, initial=np.inf)
            low, high = (
                np.where(self.whole, np.maximum(low, high - down), low),
                np.where(self.whole, np.minimum(high, low + up), high),
            )
        return replace(self, low=low, high=high)
