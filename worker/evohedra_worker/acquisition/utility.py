"""What a problem wants of its objectives, as arithmetic on merits."""

import numpy as np

from evohedra_schemas.direction import utility
from evohedra_schemas.problem import Problem
from evohedra_worker.arrays import Floats

DIRECTIONS = 64


class Goals:
    """Several goals are weighed along rays from a poor point: the k-th power of how far a set
    reaches along each ray, averaged over the rays, is its hypervolume (Golovin and Zhang, 2020)."""

    def __init__(self, problem: Problem) -> None:
        objectives = problem.objectives
        self.aims = [index for index, objective in enumerate(objectives) if objective.goal]
        self.low = np.full(len(objectives), -np.inf)
        self.high = np.full(len(objectives), np.inf)
        for index, objective in enumerate(objectives):
            limits = (
                -np.inf if objective.min is None else objective.min,
                np.inf if objective.max is None else objective.max,
            )
            self.low[index], self.high[index] = sorted(
                utility(objective, limit) for limit in limits
            )
        self.limited = np.flatnonzero(np.isfinite(self.low) | np.isfinite(self.high)).tolist()
        self.rays = _rays(len(self.aims))

    def reach(self, scaled: Floats) -> Floats:
        """How far each row of goals reaches along each ray."""
        reached: Floats = (scaled[..., None, :] / self.rays).min(-1)
        return reached

    def standing(self, outcomes: Floats) -> Floats:
        """One number that ranks rows: by their goals, behind those that break a limit less."""
        worst, best = span(outcomes)
        width = np.where(best > worst, best - worst, 1)
        known = np.where(np.isnan(outcomes), worst, outcomes)
        beyond = np.maximum(self.low - known, known - self.high).clip(min=0) / width
        breach = (beyond + (np.isnan(outcomes) & np.isin(np.arange(len(width)), self.limited))).sum(
            1
        )
        if len(self.aims) == 1:
            value = known[:, self.aims[0]]
        else:
            reach = self.reach(((known - worst) / width)[:, self.aims] + 0.1)
            value = (reach / reach[breach == breach.min(initial=np.inf)].max(0, initial=0.1)).max(1)
        floor = value.min(initial=0)
        return np.where(breach > 0, floor - (1 + abs(floor)) * (1 + breach), value)


def span(outcomes: Floats) -> tuple[Floats, Floats]:
    """Each column's worst and best; 0 for one that has no values."""
    worst, best = (pick.reduce(outcomes, 0, initial=np.nan) for pick in (np.fmin, np.fmax))
    return np.nan_to_num(worst), np.nan_to_num(best)


def _rays(goals: int) -> Floats:
    if goals == 2:
        angles = (np.arange(DIRECTIONS) + 0.5) * np.pi / 2 / DIRECTIONS
        return np.asarray(np.c_[np.cos(angles), np.sin(angles)])
    rays = abs(np.random.default_rng(0).normal(size=(DIRECTIONS if goals > 1 else 1, goals))) + 0.02
    units: Floats = rays / np.linalg.norm(rays, axis=1, keepdims=True)
    return units
