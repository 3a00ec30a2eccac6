"""The trees that stand for networks, with their crossover and mutation.

`+` sets two subnetworks side by side. `>` joins the open outputs on its left to the open inputs on
its right. The unary `R` adds a recurrent link. The root is always `>`: its left subtree has inputs
and `+`, and its right one has hidden neurons, `+`, `>` and `R`. So `(x0 + x1) > (a + b)` is a
perceptron with two hidden neurons. The operators never mix the two sides, which keeps trees valid.

One-point and uniform crossover work in the region that the parents have in common (Poli, Langdon
and McPhee, A Field Guide to Genetic Programming, 2008, section 5.3).
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from evohedra_worker.arrays import Rng
from evohedra_worker.models.evolved.network import ACTIVATIONS

PARALLEL = "+"
SERIES = ">"
RECURRENT = "R"
INPUT = "input"
NEURON = "neuron"
ALL_INPUTS = -1
"""The value of an input node that stands for every input at once."""
INPUT_SIDE = 0
HIDDEN_SIDE = 1
"""The two children of the root, and so the first entry of a path."""

ALL_INPUTS_CHANCE = 0.7
"""Most trees should see every input, which single inputs would seldom add up to."""
SERIES_CHANCE = 0.25
"""Most operators widen a network, since a deep and narrow one is hard to train."""
RECURRENT_CHANCE = 0.12
"""For each hidden node. It gives a tree of the usual size a few recurrent links."""
MAX_NEW_LEAVES = 3
"""The most input nodes of a new tree, and the most leaves by which a mutation enlarges one."""

Path = tuple[int, ...]
"""The way from the root to a node: which child to take at each step."""


@dataclass(frozen=True)
class Node:
    """A tree, or any part of one. It is never changed, so trees can share their parts."""

    symbol: str
    """An operator, `INPUT` or `NEURON`."""
    children: tuple["Node", ...] = ()
    value: int = 0
    """Which input, or for a neuron which activation."""
    id: int = 0
    """A neuron keeps its id when it is inherited, so that a recurrent link can find it again."""
    link: tuple[int, int] | None = None
    """For `R`, the ids of the neurons that it links, once it has been decoded."""

    @property
    def neurons(self) -> int:
        return sum(node.symbol == NEURON for _, node in self.walk())

    def walk(self, path: Path = ()) -> Iterator[tuple[Path, "Node"]]:
        """Every node with its path, parents before their children."""
        yield path, self
        for index, child in enumerate(self.children):
            yield from child.walk((*path, index))

    def at(self, path: Path) -> "Node":
        return self.children[path[0]].at(path[1:]) if path else self

    def with_subtree(self, path: Path, subtree: "Node") -> "Node":
        """A copy that has this subtree at the path."""
        if not path:
            return subtree
        children = list(self.children)
        children[path[0]] = children[path[0]].with_subtree(path[1:], subtree)
        return replace(self, children=tuple(children))


@dataclass(frozen=True)
class TreeOperators:
    """Makes, crosses and mutates the trees of networks with this many inputs."""

    inputs: int
    recurrent: bool
    rng: Rng

    def random_tree(self, neurons: int) -> Node:
        input_leaves = int(self.rng.integers(1, MAX_NEW_LEAVES + 1))
        input_side = self._random_subtree(INPUT_SIDE, input_leaves)
        hidden_side = self._random_subtree(HIDDEN_SIDE, neurons)
        return Node(SERIES, (input_side, hidden_side))

    def standard_crossover(self, mother: Node, father: Node) -> Node:
        """Replaces any subtree of the mother by any of the father's from the same side."""
        path = self._random_path(mother)
        same_side = [other for other, _ in father.walk() if other[:1] == path[:1]]
        return mother.with_subtree(path, father.at(self._choose(same_side)))

    def one_point_crossover(self, mother: Node, father: Node) -> Node:
        """Replaces a subtree of the mother by the one that the father has in the same place."""
        path = self._choose(_common_region(mother, father))
        return mother.with_subtree(path, father.at(path))

    def uniform_crossover(self, mother: Node, father: Node) -> Node:
        """Takes each subtree at the edge of the common region from either parent."""
        common = _common_region(mother, father)
        child = mother
        for path in common:
            at_edge = (*path, 0) not in common
            if at_edge and self.rng.random() < 0.5:
                child = child.with_subtree(path, father.at(path))
        return child

    def point_mutation(self, tree: Node, mean_changes: float) -> Node:
        """Draws single operators or leaves anew. An `R` is removed."""

        def changed(node: Node, side: int) -> Node:
            if node.symbol == RECURRENT:
                return node.children[0]
            if node.children:
                return replace(node, symbol=self._random_operator(side))
            return self._random_subtree(side, leaves=1)

        return self._mutate(tree, mean_changes, changed)

    def subtree_mutation(self, tree: Node, mean_changes: float) -> Node:
        """Replaces whole subtrees by random ones."""

        def regrown(node: Node, side: int) -> Node:
            leaves = int(self.rng.integers(1, node.neurons + MAX_NEW_LEAVES + 1))
            return self._random_subtree(side, leaves)

        return self._mutate(tree, mean_changes, regrown)

    def _mutate(self, tree: Node, mean_changes: float, change: Callable[[Node, int], Node]) -> Node:
        for _ in range(self.rng.poisson(mean_changes)):
            path = self._random_path(tree)
            tree = tree.with_subtree(path, change(tree.at(path), path[0]))
        return tree

    def _random_subtree(self, side: int, leaves: int) -> Node:
        if leaves > 1:
            left_leaves = int(self.rng.integers(1, leaves))
            symbol = self._random_operator(side)
            left = self._random_subtree(side, left_leaves)
            right = self._random_subtree(side, leaves - left_leaves)
            node = Node(symbol, (left, right))
        else:
            node = self._random_leaf(side)
        if side == HIDDEN_SIDE and self.recurrent and self.rng.random() < RECURRENT_CHANCE:
            return Node(RECURRENT, (node,))
        return node

    def _random_leaf(self, side: int) -> Node:
        if side == HIDDEN_SIDE:
            activation = int(self.rng.integers(len(ACTIVATIONS)))
            return Node(NEURON, value=activation, id=int(self.rng.integers(2**62)))
        if self.rng.random() < ALL_INPUTS_CHANCE:
            return Node(INPUT, value=ALL_INPUTS)
        return Node(INPUT, value=int(self.rng.integers(self.inputs)))

    def _random_operator(self, side: int) -> str:
        return SERIES if side == HIDDEN_SIDE and self.rng.random() < SERIES_CHANCE else PARALLEL

    def _random_path(self, tree: Node) -> Path:
        """To any node but the root."""
        return self._choose([path for path, _ in tree.walk() if path])

    def _choose(self, paths: list[Path]) -> Path:
        return paths[self.rng.integers(len(paths))]


def _common_region(first: Node, second: Node, path: Path = ()) -> list[Path]:
    """The paths, other than the root's, above which both trees have the same shape."""
    paths = [path] if path else []
    if len(first.children) == len(second.children):
        for index, pair in enumerate(zip(first.children, second.children, strict=True)):
            paths += _common_region(*pair, (*path, index))
    return paths
