"""A network of any shape, run for a whole population of weight vectors at once.

Shapes: p weight vectors, t steps of a sequence, n points, h hidden neurons. A recurrent network
runs over a point's nearest training points, farthest first, and ends at the point itself. So a
prediction never depends on which other points are asked with it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evohedra_worker.arrays import Bools, Floats, Ints, squared_distances

NEIGHBOURS = 2
DAMPING = 0.3
"""Recurrent weights are scaled by this, so that they start small and a loop does not blow up."""

Function = Callable[[Floats], Floats]
# Each activation, and its derivative from the potential z and the output a.
ACTIVATIONS: dict[str, tuple[Function, Callable[[Floats, Floats], Floats]]] = {
    "tanh": (np.tanh, lambda z, a: 1 - a * a),
    "sigmoid": (lambda z: 0.5 + 0.5 * np.tanh(z / 2), lambda z, a: a * (1 - a)),
    "gauss": (lambda z: np.exp(-np.minimum(z * z, 40)), lambda z, a: -2 * z * a),
    "softplus": (lambda z: (z + np.sqrt(z * z + 1)) / 2, lambda z, a: a / (2 * a - z)),
    "relu": (lambda z: np.maximum(z, 0), lambda z, a: (z > 0).astype(z.dtype)),
}
_FUNCTIONS = list(ACTIVATIONS.values())


@dataclass(frozen=True)
class Network:
    """The weights' order: links, loops, the neurons' biases, the exits, the output's bias."""

    activations: Ints
    links: Bools
    """For each neuron, which inputs and earlier neurons feed it."""
    loops: Bools
    """For each neuron, whose outputs of the step before feed it."""
    exits: Bools

    @property
    def size(self) -> int:
        return int(self.links.sum() + self.loops.sum() + len(self.exits) + self.exits.sum() + 1)

    def outputs(self, weights: Floats, sequences: Floats) -> Floats:
        """(p, size) and (t, inputs, n) give (p, n)."""
        return self._run(weights, sequences)[0]

    def jacobian(self, weights: Floats, sequences: Floats) -> tuple[Floats, Floats]:
        """For one weight vector: the outputs, and their derivatives, back through time."""
        output, signals, potentials = self._run(weights[None], sequences)
        links, loops, _, exits = (part[0] for part in self._matrices(weights[None]))
        inputs, (to, source), (loop_to, loop_source) = (
            sequences.shape[1],
            self.links.nonzero(),
            self.loops.nonzero(),
        )
        by_link, by_loop, by_bias = (
            np.zeros((size, output.shape[1]), output.dtype)
            for size in (len(to), len(loop_to), len(exits))
        )
        blame = exits[:, None] * np.ones_like(output)
        for step in reversed(range(len(signals))):
            signal = signals[step][0]
            for neuron in reversed(range(len(exits))):
                blame[neuron] *= _FUNCTIONS[self.activations[neuron]][1](
                    potentials[step][0, neuron], signal[inputs + neuron]
                )
                for earlier in np.flatnonzero(self.links[neuron, inputs:]):
                    blame[earlier] += links[neuron, inputs + earlier] * blame[neuron]
            by_link += blame[to] * signal[source]
            by_bias += blame
            if step:
                by_loop += DAMPING * blame[loop_to] * signals[step - 1][0, inputs + loop_source]
                blame = loops.T @ blame
        last = signals[-1][0, inputs:][self.exits]
        return output[0], np.vstack([by_link, by_loop, by_bias, last, np.ones_like(output)])

    def _matrices(self, weights: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        masks = self.links, self.loops, np.ones(len(self.exits), bool), self.exits
        parts = np.split(weights, np.cumsum([mask.sum() for mask in masks]), axis=1)
        links, loops, biases, exits = matrices = [
            np.zeros((len(weights), *mask.shape), weights.dtype) for mask in masks
        ]
        for matrix, mask, part in zip(matrices, masks, parts, strict=False):
            matrix[:, mask] = part
        return links, loops * DAMPING, biases, exits

    def _run(self, weights: Floats, sequences: Floats) -> tuple[Floats, list[Floats], list[Floats]]:
        links, loops, biases, exits = self._matrices(weights)
        inputs, signals, potentials = sequences.shape[1], list[Floats](), []
        for x in sequences if self.loops.any() else sequences[-1:]:
            signal = np.empty((len(weights), links.shape[2], x.shape[1]), weights.dtype)
            signal[:, :inputs] = x
            potential = links[:, :, :inputs] @ x + biases[..., None]
            if signals:
                potential += loops @ signals[-1][:, inputs:]
            for neuron, activation in enumerate(self.activations):
                if self.links[neuron, inputs:].any():
                    earlier = slice(inputs, inputs + neuron)
                    potential[:, neuron] += (links[:, neuron, None, earlier] @ signal[:, earlier])[
                        :, 0
                    ]
                signal[:, inputs + neuron] = _FUNCTIONS[activation][0](potential[:, neuron])
            signals.append(signal)
            potentials.append(potential)
        return (
            (exits[:, None] @ signals[-1][:, inputs:])[:, 0] + weights[:, -1:],
            signals,
            potentials,
        )


def sequences(x: Floats, training: Floats | None) -> Floats:
    """(t, inputs, n). A point is not its own neighbour, so training sees what prediction will."""
    if training is None:
        return x.T[None].copy()
    squares = squared_distances(x, training).round(9)
    nearest = np.where(squares > 0, squares, np.inf).argsort(1, kind="stable")[:, :NEIGHBOURS]
    return np.ascontiguousarray(
        np.concatenate([training[nearest[:, ::-1]], x[:, None]], 1).transpose(1, 2, 0)
    )
