"""From a tree to its network.

Units are numbered with the d inputs first and then the h hidden neurons, in the order in which the
tree has them from left to right. A forward link therefore always leads to a higher number.
"""

from dataclasses import dataclass, replace

import numpy as np

from evohedra_worker.arrays import Rng
from evohedra_worker.models.evolved.network import Network
from evohedra_worker.models.evolved.trees import ALL_INPUTS, INPUT, NEURON, PARALLEL, SERIES, Node


@dataclass(frozen=True)
class _Subnetwork:
    """A subtree, with its units that have no incoming link and those that have no outgoing one."""

    node: Node
    entries: list[int]
    exits: list[int]


def decode(tree: Node, inputs: int, rng: Rng) -> tuple[Node, Network]:
    """The tree, with every recurrent link that had to be drawn written into it, and its network."""
    neurons: list[Node] = []
    links = np.zeros((tree.neurons, inputs + tree.neurons), bool)
    loops = np.zeros((tree.neurons, tree.neurons), bool)

    def visit(node: Node) -> _Subnetwork:
        if node.symbol == INPUT:
            units = list(range(inputs)) if node.value == ALL_INPUTS else [node.value]
            return _Subnetwork(node, entries=[], exits=units)
        if node.symbol == NEURON:
            unit = inputs + len(neurons)
            neurons.append(node)
            return _Subnetwork(node, entries=[unit], exits=[unit])

        parts = [visit(child) for child in node.children]
        node = replace(node, children=tuple(part.node for part in parts))
        if node.symbol == PARALLEL:
            left, right = parts
            return _Subnetwork(node, left.entries + right.entries, left.exits + right.exits)
        if node.symbol == SERIES:
            left, right = parts
            links[np.ix_(np.array(right.entries) - inputs, left.exits)] = True
            return _Subnetwork(node, left.entries, right.exits)
        (inner,) = parts
        return _Subnetwork(add_recurrent_link(node, inner), inner.entries, inner.exits)

    def add_recurrent_link(node: Node, inner: _Subnetwork) -> Node:
        """Links an exit back to an entry: the inherited pair if it is still there, or any."""
        sources = [unit - inputs for unit in inner.exits]
        targets = [unit - inputs for unit in inner.entries]
        candidates = {
            (neurons[source].id, neurons[target].id): (source, target)
            for source in sources
            for target in targets
        }
        link = node.link
        if link is None or link not in candidates:
            link = list(candidates)[rng.integers(len(candidates))]
        source, target = candidates[link]
        loops[target, source] = True
        return replace(node, link=link)

    whole = visit(tree)
    activations = np.array([neuron.value for neuron in neurons])
    exits = np.isin(np.arange(len(neurons)) + inputs, whole.exits)
    return whole.node, Network(activations, links, loops, exits)
