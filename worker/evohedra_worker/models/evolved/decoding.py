"""From a tree to its network."""

from dataclasses import dataclass, replace

import numpy as np

from evohedra_worker.arrays import Rng
from evohedra_worker.models.evolved.network import Network
from evohedra_worker.models.evolved.trees import Node


@dataclass(frozen=True)
class _Part:
    """A subtree, with its units that have no incoming link and those that have no outgoing one."""

    node: Node
    entries: list[int]
    exits: list[int]


def decode(tree: Node, inputs: int, rng: Rng) -> tuple[Node, Network]:
    """The network, and the tree with every recurrent link that had to be drawn written into it."""
    neurons: list[Node] = []
    links, loops = (
        np.zeros((tree.neurons, inputs + tree.neurons), bool),
        np.zeros((tree.neurons,) * 2, bool),
    )

    def visit(node: Node) -> _Part:
        if node.symbol == "input":
            return _Part(node, [], list(range(inputs)) if node.value < 0 else [node.value])
        if node.symbol == "neuron":
            neurons.append(node)
            return _Part(node, [inputs + len(neurons) - 1], [inputs + len(neurons) - 1])
        parts = [visit(child) for child in node.children]
        node, left, right = (
            replace(node, children=tuple(part.node for part in parts)),
            parts[0],
            parts[-1],
        )
        if node.symbol == "+":
            return _Part(node, left.entries + right.entries, left.exits + right.exits)
        if node.symbol == ">":
            links[np.ix_(np.array(right.entries) - inputs, left.exits)] = True
            return _Part(node, left.entries, right.exits)
        possible = {
            (neurons[a - inputs].name, neurons[b - inputs].name): (a, b)
            for a in left.exits
            for b in left.entries
        }
        link = (
            node.link
            if node.link and node.link in possible
            else list(possible)[rng.integers(len(possible))]
        )
        loops[possible[link][1] - inputs, possible[link][0] - inputs] = True
        return _Part(replace(node, link=link), left.entries, left.exits)

    whole = visit(tree)
    exits = np.isin(np.arange(len(neurons)) + inputs, whole.exits)
    return whole.node, Network(np.array([neuron.value for neuron in neurons]), links, loops, exits)
