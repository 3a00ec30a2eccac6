"""Rules as arrays. Shapes: ... populations, r rules, v inputs and then the output, n examples.

A rule has a triangle (a, b, c) on each input and on the output, all on scales from 0 to 1, and the
term that it started from: 0 for the lowest, or one of the special terms below.
"""

from dataclasses import dataclass

import numpy as np

from evohedra_worker.arrays import Bools, Floats, Ints

ANY, ABSENT, PRESENT = -1, -2, -3
"""ABSENT and PRESENT also say that a category has not, or has, a label."""
ENOUGH = 1.5
FIRES = 0.05
MIN_COVER = 0.1


@dataclass(frozen=True)
class Rules:
    terms: Ints
    triangles: Floats

    def __getitem__(self, rows: Ints | Bools | slice) -> "Rules":
        return Rules(self.terms[rows], self.triangles[rows])

    def __len__(self) -> int:
        return len(self.terms)

    @classmethod
    def join(cls, parts: list["Rules"]) -> "Rules":
        return cls(
            np.concatenate([p.terms for p in parts]), np.concatenate([p.triangles for p in parts])
        )


def standard(terms: Ints, count: int) -> Floats:
    """The triangles of evenly spaced terms."""
    return np.asarray((terms.clip(min=0)[..., None] + np.array([-1.0, 0, 1])) / (count - 1))


def leeway(triangles: Floats) -> tuple[Floats, Floats]:
    """How far each corner may move: by half the side or sides next to it."""
    left, right = np.moveaxis(np.diff(triangles) / 2, -1, 0)
    return triangles - np.stack([left, left, right], -1), triangles + np.stack(
        [left, right, right], -1
    )


def membership(terms: Ints, triangles: Floats, values: Floats, optional: bool) -> Floats:
    """(...), (..., 3) and (n) give (..., n)."""
    a, b, c = np.moveaxis(triangles.astype(np.float32), -1, 0)[..., None]
    x = values.astype(np.float32)
    degree: Floats = np.minimum(
        (x - a) / np.maximum(b - a, 1e-6), (c - x) / np.maximum(c - b, 1e-6)
    ).clip(0, 1)
    if optional:  # A little of something is not none of it.
        degree *= values > 0
    terms = np.broadcast_to(terms, degree.shape[:-1])
    degree[terms == ANY], degree[terms == ABSENT], degree[terms == PRESENT] = (
        1,
        values == 0,
        values > 0,
    )
    return degree


def firing(terms: Ints, triangles: Floats, x: Floats, optional: Bools) -> Floats:
    """(r, v) and (..., r, v, 3) give (..., r, n): the least membership over a rule's conditions."""
    degree = np.ones((*triangles.shape[:-2], len(x)), np.float32)
    for column in np.flatnonzero((terms[:, :-1] != ANY).any(0)):
        rows = np.flatnonzero(terms[:, column] != ANY)
        own = membership(
            terms[rows, column], triangles[..., rows, column, :], x[:, column], optional[column]
        )
        degree[..., rows, :] = np.minimum(degree[..., rows, :], own)
    return degree  # type: ignore[return-value]


def infer(
    fired: Floats, weights: Floats, triangles: Floats, default: float
) -> tuple[Floats, Floats]:
    """The rules' weighted mean, or the default where none fires; and the total weight."""
    weights = weights.astype(fired.dtype)
    centres = triangles[..., -1, :].mean(-1).astype(fired.dtype)
    total = (weights[..., None, :] @ fired)[..., 0, :]
    weighted = ((weights * centres)[..., None, :] @ fired)[..., 0, :]
    return np.where(total > 1e-9, weighted / total.clip(min=1e-9), default), total
