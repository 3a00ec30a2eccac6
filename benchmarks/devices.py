"""Seconds to train perceptrons on each device that torch finds, with the error that they reach."""

import os
import time

import common

import numpy as np
import torch
from sklearn.datasets import make_friedman1

from evohedra_worker.models import marquardt, mlp

FOLDS = 10
STARTS = 3
STEPS = 60
SHAPES = [(100, 5, 6), (500, 10, 13), (2_000, 20, 20)]
"""Rows, inputs and hidden neurons."""


def measure(rows, inputs, neurons):
    x, y = make_friedman1(rows, inputs, noise=1, random_state=0)
    x = 2 * x - 1
    y = (y - y.mean()) / y.std()
    marked = (np.arange(rows) % FOLDS != np.arange(FOLDS)[:, None]).repeat(STARTS, axis=0)
    sizes = [inputs, neurons, 1]
    starts = mlp.initial_weights(sizes, len(marked), np.random.default_rng(0))
    started = time.perf_counter()
    _, errors = marquardt.train(sizes, starts, x, y, marked, STEPS, 0.01)
    return f"{time.perf_counter() - started:.2f}", f"{np.median(errors / marked.sum(1)):.4f}"


def main():
    common.options(__doc__)
    devices = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]
    table = [list(shape) for shape in SHAPES]
    for device in devices:
        os.environ["EVOHEDRA_DEVICE"] = device
        measure(*SHAPES[0])  # A device's first use loads its libraries.
        for row, shape in zip(table, SHAPES, strict=True):
            row += measure(*shape)
    columns = [f"{device}, {what}" for device in devices for what in ("seconds", "error")]
    common.table(["rows", "inputs", "neurons", *columns], table)


if __name__ == "__main__":
    main()
