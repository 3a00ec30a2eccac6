"""Levenberg-Marquardt in torch, for many perceptrons of one shape at once.

With the residuals e and their Jacobian J, a step is dw = -(J'J + lambda I)^-1 J'e. The damping
lambda falls after a step that lowers the error. After any other it rises, and the step is undone
(Hagan and Menhaj, "Training feedforward networks with the Marquardt algorithm", 1994). For small
networks and tables this needs far fewer steps than gradient descent. All folds and starts are
trained as one batch, each with a damping of its own.

Shapes: b networks, p weights, n rows and d inputs. `sizes` and the weights are as in `mlp`.
"""

import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from evohedra_schemas.errors import InputError
from evohedra_worker.arrays import Bools, Floats, row_blocks

try:
    import torch
    from torch import Tensor
except ModuleNotFoundError:
    raise InputError(
        "The family mlp, the polish of mlp-ga and the thesis presets need PyTorch, which is not "
        "installed. Install it, or choose other models."
    ) from None

FIRST_DAMPING = 0.01
DAMPING_FACTOR = 10.0
"""The values that Hagan and Menhaj use."""
MIN_DAMPING = 1e-7
MAX_DAMPING = 1e7
"""Below the one, single precision loses it beside J'J. At the other no step helps any more."""
_MAX_JACOBIAN_CELLS = 30_000_000
"""Networks are trained in chunks whose Jacobians take at most 120 MB."""


def train(
    sizes: list[int], weights: Floats, x: Floats, y: Floats, rows: Bools, steps: int, decay: float
) -> tuple[Floats, Floats]:
    """Trains each network of `weights` (b, p) on the rows that `rows` (b, n) marks for it.

    Returns the weights and the errors (b): the sum of squared residuals, plus `decay` times the
    sum of squared weights.
    """
    device = torch.device(os.environ.get("EVOHEDRA_DEVICE", "cpu"))

    def tensor(array: Floats | Bools) -> Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=device)

    chunk_size = _MAX_JACOBIAN_CELLS // (len(y) * weights.shape[1])
    results = []
    with _one_thread(), torch.inference_mode():
        for chunk in row_blocks(len(weights), chunk_size):
            marked = rows[chunk]
            # Each network gets its own rows up front; the mask covers what is left as padding.
            order = (~marked).argsort(1, kind="stable")[:, : marked.sum(1).max()]
            mask = tensor(np.take_along_axis(marked, order, 1))
            inputs = tensor(x[order]).mT.contiguous()
            targets = tensor(y[order])
            start = tensor(weights[chunk])
            results.append(_descend(sizes, start, inputs, targets, mask, steps, decay))
    trained, errors = (
        torch.cat(parts).double().cpu().numpy() for parts in zip(*results, strict=True)
    )
    return trained, errors


def forward(sizes: list[int], weights: Tensor, x: Tensor) -> list[Tensor]:
    """Every layer's signals as (b, width, n), from the inputs to the output."""
    signals = [x]
    layers = _layers(sizes, weights)
    for layer in layers:
        potential = torch.baddbmm(layer[:, -1:].mT, layer[:, :-1].mT, signals[-1])
        signals.append(potential if layer is layers[-1] else potential.tanh())
    return signals


def jacobian(sizes: list[int], weights: Tensor, signals: list[Tensor], mask: Tensor) -> Tensor:
    """The output's derivatives by the weights, as (b, p, n), by back-propagation."""
    result = weights.new_empty((*weights.shape, mask.shape[1]))
    # The output's derivative by the potentials of the current layer, (b, width, n).
    delta = mask[:, None, :]
    end = weights.shape[1]
    for depth, layer in reversed(list(enumerate(_layers(sizes, weights)))):
        start = end - layer.shape[1] * layer.shape[2]
        block = result[:, start:end].view(*layer.shape, -1)
        torch.mul(signals[depth][:, :, None], delta[:, None], out=block[:, :-1])
        block[:, -1] = delta
        end = start
        if depth > 0:
            delta = (layer[:, :-1] @ delta) * (1 - signals[depth] ** 2)
    return result


def _descend(
    sizes: list[int], weights: Tensor, x: Tensor, y: Tensor, mask: Tensor, steps: int, decay: float
) -> tuple[Tensor, Tensor]:
    def evaluate(trial: Tensor) -> tuple[list[Tensor], Tensor, Tensor]:
        signals = forward(sizes, trial, x)
        residual = (signals[-1][:, 0] - y) * mask
        return signals, residual, residual.square().sum(1) + decay * trial.square().sum(1)

    count, size = weights.shape
    signals, residual, error = evaluate(weights)
    damping = weights.new_full((count,), FIRST_DAMPING)
    curvature = weights.new_empty((count, size, size))
    gradient = torch.empty_like(weights)
    identity = torch.eye(size, device=x.device)
    moved = torch.arange(count, device=x.device)
    for _ in range(steps):
        if len(moved):  # After a bad step only the damping has changed.
            moved_signals = [signal[moved] for signal in signals[:-1]]
            slopes = jacobian(sizes, weights[moved], moved_signals, mask[moved])
            curvature[moved] = slopes @ slopes.mT
            gradient[moved] = (residual[moved, None] @ slopes.mT)[:, 0] + decay * weights[moved]
        damped = torch.addcmul(curvature, (damping + decay)[:, None, None], identity)
        factor, failed = torch.linalg.cholesky_ex(damped)
        trial = weights - torch.cholesky_solve(gradient[..., None], factor)[..., 0]
        signals, residual, trial_error = evaluate(trial)
        better = (trial_error < error) & (failed == 0)
        weights = trial.where(better[:, None], weights)
        error = trial_error.where(better, error)
        damping = torch.where(better, damping / DAMPING_FACTOR, damping * DAMPING_FACTOR)
        damping = damping.clamp(MIN_DAMPING, MAX_DAMPING)
        moved = better.nonzero()[:, 0]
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
