"""A network of any shape, run for a whole population of weight vectors at once.

A neuron's potential z is its bias plus the weighted signals that feed it, and its signal is
a = f(z). The output is linear in the signals of the exit neurons. Derivatives come from
back-propagation through time (Werbos, 1990).

A table has no order in time. So a recurrent network runs over a point's nearest training points,
farthest first, and ends at the point itself. A prediction then never depends on which other points
are asked with it.

Shapes: p weight vectors of w weights, t steps of a sequence, n points, d inputs, h hidden neurons.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evohedra_worker.arrays import Bools, Floats, Ints, squared_distances

NEIGHBOURS = 2
"""The training points before a point in its sequence. Each costs one more pass of the network."""
LOOP_SCALE = 0.3
"""Recurrent weights are scaled by this, so that they start small and a loop does not blow up."""
_DISTANCE_DECIMALS = 9
"""Distances are rounded, so that round-off neither breaks ties nor parts a point from itself."""
_MAX_EXPONENT = 40
"""Keeps a Gaussian clear of subnormal numbers, which are slow."""


class Activation(NamedTuple):
    name: str
    function: Callable[[Floats], Floats]
    derivative: Callable[[Floats, Floats], Floats]
    """Takes the potential z and the signal a."""


# A stored network names its activations by their positions here.
ACTIVATIONS = (
    Activation("tanh", np.tanh, lambda z, a: 1 - a * a),
    Activation("sigmoid", lambda z: 0.5 + 0.5 * np.tanh(z / 2), lambda z, a: a * (1 - a)),
    Activation(
        "gauss", lambda z: np.exp(-np.minimum(z * z, _MAX_EXPONENT)), lambda z, a: -2 * z * a
    ),
    # An algebraic curve of the same shape, which needs no exponential.
    Activation("softplus", lambda z: (z + np.sqrt(z * z + 1)) / 2, lambda z, a: a / (2 * a - z)),
    Activation("relu", lambda z: np.maximum(z, 0), lambda z, a: (z > 0).astype(z.dtype)),
)


class _Matrices(NamedTuple):
    """The weights, with zeros where there is no link."""

    links: Floats
    loops: Floats
    biases: Floats
    exits: Floats
    output_bias: Floats
    """(p, h, d + h), (p, h, h), (p, h, 1), (p, h) and (p, 1)."""


class _ForwardPass(NamedTuple):
    output: Floats
    """(p, n)"""
    signals: list[Floats]
    """For each step, the inputs and then the neurons' signals, (p, d + h, n)."""
    potentials: list[Floats]
    """For each step, (p, h, n)."""


@dataclass(frozen=True)
class Network:
    """An architecture, without its weights.

    Their order is: the links, the loops, the neurons' biases, the exits, and the output's bias.
    """

    activations: Ints
    """Each neuron's position in `ACTIVATIONS`, (h)."""
    links: Bools
    """For each neuron, which inputs and earlier neurons feed it, (h, d + h)."""
    loops: Bools
    """The recurrent links: for each neuron, whose signals of the step before feed it, (h, h)."""
    exits: Bools
    """Which neurons feed the output, (h)."""

    @property
    def size(self) -> int:
        """The number of weights, w."""
        return int(self.links.sum() + self.loops.sum() + len(self.exits) + self.exits.sum() + 1)

    def split(self, weights: Floats) -> list[Floats]:
        """Weights (..., w) as those of the links, the loops, the neurons' biases and the exits."""
        counts = [self.links.sum(), self.loops.sum(), len(self.exits), self.exits.sum()]
        return np.split(weights, np.cumsum(counts), axis=-1)[:-1]

    def outputs(self, weights: Floats, sequences: Floats) -> Floats:
        """Weights (p, w) and sequences (t, d, n) give outputs (p, n)."""
        return self._forward(self._matrices(weights), sequences).output

    def jacobian(self, weights: Floats, sequences: Floats) -> tuple[Floats, Floats]:
        """For one weight vector (w): the outputs (n), and their derivatives by it (w, n)."""
        matrices = self._matrices(weights[None])
        output, signals, potentials = self._forward(matrices, sequences)
        links, loops, exits = matrices.links[0], matrices.loops[0], matrices.exits[0]
        _, inputs, points = sequences.shape
        link_targets, link_sources = self.links.nonzero()
        loop_targets, loop_sources = self.loops.nonzero()
        by_link = np.zeros((len(link_targets), points), output.dtype)
        by_loop = np.zeros((len(loop_targets), points), output.dtype)
        by_bias = np.zeros((len(exits), points), output.dtype)

        # The output's derivative by each neuron's signal, and once visited by its potential.
        delta = exits[:, None] * np.ones_like(output)
        for step in reversed(range(len(signals))):
            signal = signals[step][0]
            potential = potentials[step][0]
            for neuron, activation, feeders in reversed(self._neurons):
                delta[neuron] *= activation.derivative(potential[neuron], signal[inputs + neuron])
                for earlier in feeders:
                    delta[earlier] += links[neuron, inputs + earlier] * delta[neuron]
            by_link += delta[link_targets] * signal[link_sources]
            by_bias += delta
            if step > 0:
                signal_before = signals[step - 1][0, inputs + loop_sources]
                by_loop += LOOP_SCALE * delta[loop_targets] * signal_before
                delta = loops.T @ delta
        by_exit = signals[-1][0, inputs:][self.exits]
        by_output_bias = np.ones_like(output)
        return output[0], np.vstack([by_link, by_loop, by_bias, by_exit, by_output_bias])

    @cached_property
    def _neurons(self) -> list[tuple[int, Activation, list[int]]]:
        """Each one's number, its activation, and the earlier neurons that feed it."""
        among_neurons = self.links[:, -len(self.exits) :]
        return [
            (neuron, ACTIVATIONS[activation], np.flatnonzero(among_neurons[neuron]).tolist())
            for neuron, activation in enumerate(self.activations)
        ]

    @cached_property
    def _cells(self) -> tuple[Ints, int]:
        """Where each weight lies among the cells of all the matrices, and how many there are."""
        masks = self.links, self.loops, np.ones_like(self.exits), self.exits, np.ones(1, bool)
        is_used = np.concatenate([mask.ravel() for mask in masks])
        return np.flatnonzero(is_used), len(is_used)

    def _matrices(self, weights: Floats) -> _Matrices:
        used, count = self._cells
        cells = np.zeros((len(weights), count), weights.dtype)
        cells[:, used] = weights
        neurons = len(self.exits)
        links_end = self.links.size
        loops_end = links_end + self.loops.size
        return _Matrices(
            links=cells[:, :links_end].reshape(len(weights), neurons, -1),
            loops=LOOP_SCALE * cells[:, links_end:loops_end].reshape(-1, neurons, neurons),
            biases=cells[:, loops_end : loops_end + neurons, None],
            exits=cells[:, loops_end + neurons : -1],
            output_bias=cells[:, -1:],
        )

    def _forward(self, matrices: _Matrices, sequences: Floats) -> _ForwardPass:
        links, loops, biases, exits, output_bias = matrices
        _, inputs, points = sequences.shape
        if not self.loops.any():
            sequences = sequences[-1:]
        signals: list[Floats] = []
        potentials = []
        for x in sequences:
            signal = np.empty((len(links), links.shape[2], points), links.dtype)
            signal[:, :inputs] = x
            potential = links[:, :, :inputs] @ x + biases
            if signals:
                potential += loops @ signals[-1][:, inputs:]
            for neuron, activation, feeders in self._neurons:
                if feeders:
                    earlier = slice(inputs, inputs + neuron)
                    from_earlier = links[:, neuron, None, earlier] @ signal[:, earlier]
                    potential[:, neuron] += from_earlier[:, 0]
                signal[:, inputs + neuron] = activation.function(potential[:, neuron])
            signals.append(signal)
            potentials.append(potential)
        output = (exits[:, None] @ signals[-1][:, inputs:])[:, 0] + output_bias
        return _ForwardPass(output, signals, potentials)


def as_sequences(x: Floats, training: Floats | None) -> Floats:
    """Points (n, d) as sequences (t, d, n). With no training points, t is 1.

    A point is not its own neighbour, so that training sees what prediction will.
    """
    if training is None:
        return x.T[None].copy()
    squares = squared_distances(x, training).round(_DISTANCE_DECIMALS)
    nearest = np.where(squares > 0, squares, np.inf).argsort(1, kind="stable")[:, :NEIGHBOURS]
    steps = np.concatenate([training[nearest[:, ::-1]], x[:, None]], axis=1)
    return np.ascontiguousarray(steps.transpose(1, 2, 0))
