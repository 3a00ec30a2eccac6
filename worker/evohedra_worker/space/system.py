"""A system of linear constraints with some integer unknowns, solved by HiGHS through scipy.

The solver's tolerances are absolute, and too wide for a rule whose terms differ greatly in size.
So each answer is checked, and one in doubt is sought again in units that make the solver's
tolerance as small as ours.

A centre is found much as a Chebyshev centre is (Boyd and Vandenberghe, Convex Optimization, 2004,
section 8.5.1), with a box of the unknowns' ranges in place of the ball.

Shapes: r rows and k unknowns z.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import scipy

from evohedra_schemas.errors import TaskError
from evohedra_worker.arrays import Bools, Floats
from evohedra_worker.space.propagation import CONFINED, implied_magnitudes

NODE_LIMIT = 20_000
"""When the solver gives up. A time limit would make answers depend on the machine's load."""
PRECISION = 1e-12
"""The share of a row's magnitude by which a solution may miss it: a tenth of the validator's."""
_OPTIMALITY_GAP = 0.05
"""A solution must be feasible, but need only be near the least cost."""
_NO_ROOM = 1e-9
"""A polyhedron that is thinner than this share of the ranges is flat."""
_SOLVER_TOLERANCE = 1e-6
"""What HiGHS lets a row or a bound be missed by."""
_DROPPED = 1e-9
"""HiGHS takes an entry of this size or less for 0."""
_INFEASIBLE = 2
"""The status by which `milp` says that it has proved there is no solution."""
_MAX_BRANCHES = 100
"""The most solver calls for one precise answer, after which the user is asked to change units."""
_TIGHTENING_ROUNDS = 3
"""Bound propagation only saves solver calls, so it need not run to its end."""


@dataclass(frozen=True)
class LinearSystem:
    """row_low <= matrix . z <= row_high and low <= z <= high, with a matrix of (r, k)."""

    matrix: Floats
    row_low: Floats
    row_high: Floats
    low: Floats
    high: Floats
    integer: Bools
    """Which unknowns must be whole numbers, (k)."""
    slack: Floats
    """The room for floating-point error in each row, (r)."""

    def solve(self, cost: Floats | None = None) -> Floats | None:
        """A solution with a low cost . z, or None if it is proved that there is no solution."""
        if cost is None:
            cost = np.zeros(len(self.low))
        if self._smallest_entry() <= _DROPPED:
            return self._solve_precisely(cost)
        solution = self._milp(cost)
        if solution is not None:
            solution = self._rounded(solution)
        return solution if self._is_credible(solution) else self._solve_precisely(cost)

    def nearest(self, target: Floats, weights: Floats) -> Floats | None:
        """The solution whose first unknowns have the least weighted L1 distance to the target."""
        size = len(self.low)
        count = len(target)
        # New unknowns t, with z + t >= target and z - t <= target, bound the distances.
        first_unknowns = np.eye(count, size)
        distances = np.eye(count)
        unbounded = np.full(count, np.inf)
        extended = LinearSystem(
            matrix=np.block(
                [
                    [self.matrix, np.zeros((len(self.matrix), count))],
                    [first_unknowns, distances],
                    [first_unknowns, -distances],
                ]
            ),
            row_low=np.r_[self.row_low, target, -unbounded],
            row_high=np.r_[self.row_high, unbounded, target],
            low=np.r_[self.low, np.zeros(count)],
            high=np.r_[self.high, unbounded],
            integer=np.r_[self.integer, np.zeros(count, bool)],
            slack=np.r_[self.slack, np.full(2 * count, _SOLVER_TOLERANCE)],
        )
        solution = extended.solve(np.r_[np.zeros(size), weights])
        return None if solution is None else solution[:size]

    def centre(self) -> tuple[Floats, Bools] | None:
        """A point (k) deep inside, and which rows and then which bounds leave no room (r + k).

        The point need not be integer. None means that the system is infeasible even so.
        """
        implied = implied_magnitudes(*self._one_sided(), self.low, self.high)
        # Beside the whole range, the little room that such an unknown has would pass for none.
        confined = (implied > PRECISION * self.high) & (implied < CONFINED * self.high)
        confined &= ~self.integer
        if not confined.any():
            answer = self._chebyshev_centre()
            if self._is_credible(answer[0] if answer else None):
                return answer
        system = replace(self, high=np.where(confined, 2 * implied, self.high))
        unit = (system.high - system.low) * PRECISION / _SOLVER_TOLERANCE
        answer = system._rescaled(unit)._chebyshev_centre()
        if answer is None:
            return None
        centre, no_room = answer
        return centre * unit, no_room

    def solutions(self) -> Iterator[Floats]:
        """One solution for every choice of the integer unknowns, found only as it is asked for."""
        # A depth-first search. A branch that is known to hold a solution carries it along.
        stack: list[tuple[LinearSystem, Floats | None]] = [(self, None)]
        while stack:
            system, solution = stack.pop()
            system = system._tightened()
            if solution is None:
                solution = system.solve()
            if solution is None:
                continue
            undecided = np.flatnonzero(system.integer & (system.low < system.high))
            if not len(undecided):
                yield solution
                continue
            above, below, at = system._branches(undecided[0], solution[undecided[0]])
            stack += [(above, None), (below, None), (at, solution)]

    def with_bounds(self, unknown: int | np.integer, low: float, high: float) -> "LinearSystem":
        """A copy with new bounds on one unknown."""
        system = replace(self, low=self.low.copy(), high=self.high.copy())
        system.low[unknown] = low
        system.high[unknown] = high
        return system

    def _one_sided(self) -> tuple[Floats, Floats]:
        """The rows as sides . z <= limits, (2r, k) and (2r)."""
        return np.vstack([self.matrix, -self.matrix]), np.r_[self.row_high, -self.row_low]

    def _milp(self, cost: Floats) -> Floats | None:
        if (self.low > self.high).any():
            return None
        result = scipy.optimize.milp(
            cost,
            integrality=self.integer.astype(int),
            bounds=scipy.optimize.Bounds(self.low, self.high),
            constraints=scipy.optimize.LinearConstraint(self.matrix, self.row_low, self.row_high),
            options={"node_limit": NODE_LIMIT, "mip_rel_gap": _OPTIMALITY_GAP},
        )
        if result.x is not None:
            return np.asarray(result.x)
        if result.status == _INFEASIBLE:
            return None
        raise TaskError(f"The constraints are too hard to solve. Simplify them. {result.message}")

    def _rounded(self, solution: Floats) -> Floats:
        return np.where(self.integer, np.rint(solution), solution)

    def _violated_rows(self, solution: Floats) -> Bools:
        sums = self.matrix @ solution.clip(self.low, self.high)
        excess = np.maximum(self.row_low - sums, sums - self.row_high)
        return np.asarray(excess > 2 * self.slack)

    def _is_credible(self, solution: Floats | None) -> bool:
        """Whether a solution obeys every row, or no entry is small enough to have hidden one."""
        if solution is not None:
            return not self._violated_rows(solution).any()
        return self._smallest_entry() > _SOLVER_TOLERANCE

    def _smallest_entry(self) -> float:
        return float(abs(self.matrix[self.matrix != 0]).min(initial=np.inf))

    def _rescaled(self, unit: Floats) -> "LinearSystem":
        """In these units of the unknowns, with rows scaled so that the tolerance is their slack."""
        factor = _SOLVER_TOLERANCE / self.slack
        return LinearSystem(
            matrix=self.matrix * unit * factor[:, None],
            row_low=self.row_low * factor,
            row_high=self.row_high * factor,
            low=self.low / unit,
            high=self.high / unit,
            integer=self.integer,
            slack=self.slack * factor,
        )

    def _solve_precisely(self, cost: Floats) -> Floats | None:
        """Branches on integers that the solver left slightly off, if rounding them breaks a row."""
        unit = np.where(self.integer, 1, PRECISION / _SOLVER_TOLERANCE)
        stack = [self._rescaled(unit)]
        for _ in range(_MAX_BRANCHES):
            if not stack:
                return None
            system = stack.pop()
            solution = system._milp(cost * unit)
            if solution is None:
                continue
            rounded = self._rounded(solution)
            # How much the rounding of each unknown moved the rows that are now broken.
            weights = abs(system.matrix[system._violated_rows(rounded)]).sum(0)
            shifts = weights * abs(solution - rounded) * (system.low < system.high)
            if not shifts.any():
                return rounded * unit
            unknown = shifts.argmax()
            stack += system._branches(unknown, rounded[unknown])
        raise TaskError("The constraints' terms differ too much in size. Change their units.")

    def _branches(self, unknown: int | np.integer, value: float) -> list["LinearSystem"]:
        """The parts where an integer unknown is above the value, below it and at it."""
        return [
            self.with_bounds(unknown, value + 1, self.high[unknown]),
            self.with_bounds(unknown, self.low[unknown], value - 1),
            self.with_bounds(unknown, value, value),
        ]

    def _chebyshev_centre(self) -> tuple[Floats, Bools] | None:
        """Maximises the depth t by which every face can be pushed inward at once.

        If no depth is possible, the faces that carry the dual solution can only be met exactly.
        They are then no longer pushed, and the linear program runs again.
        """
        size = len(self.low)
        faces = np.vstack([self.matrix, np.eye(size)])
        low = np.r_[self.row_low, self.low]
        high = np.r_[self.row_high, self.high]
        sides = np.vstack([faces, -faces])
        limits = np.r_[high, -low]
        finite = np.isfinite(limits)
        widths = abs(sides) @ (self.high - self.low)
        no_room = low == high
        while True:
            push = widths * ~np.tile(no_room, 2)
            # The unknowns are z and then t.
            result = scipy.optimize.linprog(
                np.r_[np.zeros(size), -1],
                np.c_[sides, push][finite],
                limits[finite],
                bounds=[(None, None)] * size + [(0, 1)],
            )
            if result.x is None:
                return None
            binding = np.zeros(len(sides), bool)
            binding[finite] = abs(result.ineqlin.marginals) * push[finite] > _NO_ROOM
            depth = result.x[-1]
            if depth > _NO_ROOM or not binding.any():
                return result.x[:-1], no_room
            no_room = no_room | binding.reshape(2, -1).any(0)

    def _tightened(self) -> "LinearSystem":
        """Narrows the integer unknowns by what each row implies, which spares most solver calls."""
        if (self.low > self.high).any():
            return self
        sides, limits = self._one_sided()
        weights = np.maximum(abs(sides), 1e-200)  # Never 0, nor so small that a ratio overflows.
        low = self.low
        high = self.high
        for _ in range(_TIGHTENING_ROUNDS):
            # How far each unknown can leave its best end, with all the others at theirs.
            spare = limits - np.minimum(sides * low, sides * high).sum(1)
            travel = np.floor((spare[:, None] + _SOLVER_TOLERANCE) / weights)
            most_up = np.where(sides > 0, travel, np.inf).min(0, initial=np.inf)
            most_down = np.where(sides < 0, travel, np.inf).min(0, initial=np.inf)
            implied_low = np.maximum(low, high - most_down)
            implied_high = np.minimum(high, low + most_up)
            low = np.where(self.integer, implied_low, low)
            high = np.where(self.integer, implied_high, high)
        return replace(self, low=low, high=high)
