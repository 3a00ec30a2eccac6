"""Levenberg-Marquardt in torch, for many perceptrons of one shape at once.

Shapes: b networks, n rows, p weights. The sigmoid is tanh.
"""

import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from evohedra_worker.arrays import Bools, Floats

FIRST_DAMPING = 0.01
FACTOR = 10.0
MAX_DAMPING = 1e7
_MAX_JACOBIAN_CELLS = 30_000_000


def train(
    sizes: list[int], weights: Floats, x: Floats, y: Floats, rows: Bools, steps: int, decay: float
) -> tuple[Floats, Floats]:
    """Trains each row of `weights` on the rows that `rows` marks. Returns weights and errors."""
    device = torch.device(os.environ.get("EVOHEDRA_DEVICE", "cpu"))
    chunk = max(1, _MAX_JACOBIAN_CELLS // (len(y) * weights.shape[1]))
    results = []
    with _one_thread(), torch.inference_mode():
        for first in range(0, len(weights), chunk):
            marked = rows[first : first + chunk]
            # Each network gets its own rows up front; the mask covers what is left as padding.
            order = (~marked).argsort(1, kind="stable")[:, : marked.sum(1).max()]
            arrays = (
                weights[first : first + chunk],
                x[order],
                y[order],
                np.take_along_axis(marked, order, 1),
            )
            start, inputs, targets, mask = (
                torch.as_tensor(array, dtype=torch.float32, device=device) for array in arrays
            )
            results.append(
                _descend(sizes, start, inputs.mT.contiguous(), targets, mask, steps, decay)
            )
    trained, errors = (
        torch.cat(parts).double().cpu().numpy() for parts in zip(*results, strict=True)
    )
    return trained, errors


def forward(sizes: list[int], weights: Tensor, x: Tensor) -> list[Tensor]:
    """Every layer's signals as (b, width, n), from the inputs to the output."""
    signals = [x]
    for depth, layer in enumerate(_layers(sizes, weights), 2):
        total = torch.baddbmm(layer[:, -1:].mT, layer[:, :-1].mT, signals[-1])
        signals.append(total if depth == len(sizes) else total.tanh())
    return signals


def jacobian(sizes: list[int], weights: Tensor, signals: list[Tensor], mask: Tensor) -> Tensor:
    """The output's derivatives by the weights, as (b, p, n), by back-propagation."""
    result = weights.new_empty((*weights.shape, mask.shape[1]))
    slope, end = mask[:, None, :], weights.shape[1]
    for depth, layer in reversed(list(enumerate(_layers(sizes, weights)))):
        before, after = sizes[depth], sizes[depth + 1]
        block = result[:, end - (before + 1) * after : end].view(
            len(weights), before + 1, after, -1
        )
        torch.mul(signals[depth][:, :, None], slope[:, None], out=block[:, :-1])
        block[:, -1] = slope
        end -= (before + 1) * after
        if depth:
            slope = (layer[:, :-1] @ slope) * (1 - signals[depth] ** 2)
    return result


def _descend(
    sizes: list[int], weights: Tensor, x: Tensor, y: Tensor, mask: Tensor, steps: int, decay: float
) -> tuple[Tensor, Tensor]:
    def assess(trial: Tensor) -> tuple[list[Tensor], Tensor, Tensor]:
        signals = forward(sizes, trial, x)
        residual = (signals[-1][:, 0] - y) * mask
        return signals, residual, residual.square().sum(1) + decay * trial.square().sum(1)

    count, size = weights.shape
    signals, residual, error = assess(weights)
    damping = weights.new_full((count,), FIRST_DAMPING)
    curvature, gradient = weights.new_empty((count, size, size)), torch.empty_like(weights)
    moved, identity = torch.arange(count, device=x.device), torch.eye(size, device=x.device)
    for _ in range(steps):
        if len(moved):  # After a bad step only the damping has changed.
            slopes = jacobian(sizes, weights[moved], [s[moved] for s in signals[:-1]], mask[moved])
            curvature[moved] = slopes @ slopes.mT
            gradient[moved] = (residual[moved, None] @ slopes.mT)[:, 0] + decay * weights[moved]
        # dw = -(J'J + lambda I)^-1 J'e
        damped = torch.addcmul(curvature, (damping + decay)[:, None, None], identity)
        factor, failed = torch.linalg.cholesky_ex(damped)
        trial = weights - torch.cholesky_solve(gradient[..., None], factor)[..., 0]
        signals, residual, trial_error = assess(trial)
        good = (trial_error < error) & (failed == 0)
        weights, error = trial.where(good[:, None], weights), trial_error.where(good, error)
        damping = torch.where(good, damping / FACTOR, damping * FACTOR).clamp(1e-7, MAX_DAMPING)
        moved = good.nonzero()[:, 0]
        if damping.min() >= MAX_DAMPING:
            break
    return weights, error


def _layers(sizes: list[int], weights: Tensor) -> list[Tensor]:
    shapes = [(before + 1, after) for before, after in itertools.pairwise(sizes)]
    parts = torch.split(weights, [a * b for a, b in shapes], dim=1)
    return [part.reshape(-1, *shape) for part, shape in zip(parts, shapes, strict=True)]


@contextmanager
def _one_thread() -> Iterator[None]:
    """The order of a threaded sum varies, and with it the suggestions."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
