"""A perceptron with two hidden layers, trained by AdamW (Loshchilov and Hutter, 2019).

It is written in numpy because importing torch takes longer than this training does. The
activation is SiLU, which is smooth, and the loss is Huber's, so that wild results pull little.

All weights are one vector: each layer's matrix, with its biases as the last row.
"""

import itertools
from typing import Self

import numpy as np
from numpy.typing import NDArray

from evohedra_worker.arrays import Bools, Floats, Ints, Rng
from evohedra_worker.models.global_model.learner import Learner, Rows, chunks

Singles = NDArray[np.float32]

HIDDEN = (64, 64)
BATCH = 256
STEPS_PER_ROOT = 25
"""The steps grow with the root of the rows: 3,500 at 20,000 rows."""
LEARNING_RATE = 0.02
DECAY = 7
"""The weight decay times the root of the rows. It is a prior, which more rows outweigh."""
HUBER = 2.0
"""Errors count linearly past this many times their minibatch's mean size."""
LAST_SHARE = 0.2
"""Once it is scored, the network trains on all rows for this share of its steps and rate."""


class Network(Learner):
    @classmethod
    def train(cls, rows: Rows, held_out: Bools, rng: Rng) -> tuple[Self, Floats]:
        x, y, precision = rows
        # The floor keeps a rare label or a trace of a component from becoming a huge input.
        state = {"centre": x.mean(0), "spread": x.std(0).clip(min=0.1)}
        inputs = ((x - state["centre"]) / state["spread"]).astype(np.float32)
        targets = y.astype(np.float32)
        steps = int(STEPS_PER_ROOT * len(y) ** 0.5)

        weights = _initial_weights(x.shape[1], rng)
        batches = _minibatches(precision * ~held_out, steps, rng)
        _descend(weights, inputs, targets, batches, LEARNING_RATE)
        predictions = cls(state | {"weights": weights.astype(float)}).predict(x[held_out])
        batches = _minibatches(precision, int(LAST_SHARE * steps), rng)
        _descend(weights, inputs, targets, batches, LAST_SHARE * LEARNING_RATE)
        return cls(state | {"weights": weights.astype(float)}), predictions

    def predict(self, x: Floats) -> Floats:
        *hidden, output = _layers(self.state["weights"], x.shape[1])
        means = []
        for rows in chunks(len(x)):
            signal: NDArray[np.floating] = (x[rows] - self.state["centre"]) / self.state["spread"]
            for layer in hidden:
                signal, _ = _silu(signal @ layer[:-1] + layer[-1])
            means.append(signal @ output[:-1, 0] + output[-1, 0])
        return np.concatenate(means)


def _minibatches(precision: Floats, steps: int, rng: Rng) -> Ints:
    """(steps, BATCH), of rows that are drawn in proportion to their precision."""
    counts = rng.multinomial(steps * BATCH, precision / precision.sum())
    return rng.permutation(np.arange(len(counts)).repeat(counts)).reshape(steps, BATCH)


def _descend(weights: Singles, x: Singles, y: Singles, batches: Ints, rate: float) -> None:
    """Changes the weights in place, at a rate that falls in a line to 0."""
    gradient, momentum, squares = np.zeros((3, len(weights)), np.float32)
    layers = _layers(weights, x.shape[1])
    layer_gradients = _layers(gradient, x.shape[1])
    for step, rows in enumerate(batches, 1):
        _backpropagate(layers, x[rows], y[rows], layer_gradients)
        momentum += 0.1 * (gradient - momentum)
        squares += 0.01 * (gradient**2 - squares)
        now = rate * (1 - step / len(batches))
        unbiased = (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        weights *= 1 - now * DECAY / len(y) ** 0.5
        weights -= now * unbiased * momentum / (np.sqrt(squares) + 1e-8)


def _backpropagate(layers: list[Singles], x: Singles, y: Singles, gradients: list[Singles]) -> None:
    """Writes the gradient of the loss by each layer into `gradients`."""
    signals, slopes = [x], []
    for layer in layers[:-1]:
        signal, gate = _silu(signals[-1] @ layer[:-1] + layer[-1])
        signals.append(signal)
        slopes.append(gate + signal * (1 - gate))
    error = signals[-1] @ layers[-1][:-1] + layers[-1][-1] - y[:, None]
    limit = HUBER * abs(error).mean()
    error = error.clip(-limit, limit)
    for depth in reversed(range(len(layers))):
        gradients[depth][:-1] = signals[depth].T @ error
        gradients[depth][-1] = error.sum(0)
        if depth:
            error = np.dot(error, layers[depth][:-1].T) * slopes[depth - 1]


def _silu(total: NDArray[np.floating]) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """The activation, and the logistic function that is its gate."""
    gate = 0.5 + 0.5 * np.tanh(0.5 * total)
    return total * gate, gate


def _shapes(inputs: int) -> list[tuple[int, int]]:
    return [(before + 1, after) for before, after in itertools.pairwise([inputs, *HIDDEN, 1])]


def _layers(weights: NDArray[np.floating], inputs: int) -> list[NDArray[np.floating]]:
    """Views of the weights, one matrix for each layer."""
    shapes = _shapes(inputs)
    parts = np.split(weights, np.cumsum([rows * columns for rows, columns in shapes])[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


def _initial_weights(inputs: int, rng: Rng) -> Singles:
    parts = [rng.normal(0, rows**-0.5, rows * columns) for rows, columns in _shapes(inputs)]
    return np.concatenate(parts).astype(np.float32)
