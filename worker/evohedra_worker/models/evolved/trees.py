"""The trees that stand for networks, and their variation.

The root is `>`. Its left subtree has inputs and `+`; its right one has hidden neurons, `+`, `>`
and the unary `R`. `+` sets two subnetworks side by side, `>` joins the open outputs on its left
to the open inputs on its right, and `R` adds a recurrent link.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from evohedra_worker.arrays import Rng
from evohedra_worker.models.evolved.network import ACTIVATIONS

Path = tuple[int, ...]


@dataclass(frozen=True)
class Node:
    symbol: str
    """An operator, "input" or "neuron"."""
    children: tuple["Node", ...] = ()
    value: int = 0
    """Which input (-1 for all of them), or which activation."""
    name: int = 0
    """A neuron keeps its name when it is inherited, so that a recurrent link can find it again."""
    link: tuple[int, int] | None = None

    def walk(self, path: Path = ()) -> Iterator[tuple[Path, "Node"]]:
        yield path, self
        for index, child in enumerate(self.children):
            yield from child.walk((*path, index))

    def at(self, path: Path) -> "Node":
        return self.children[path[0]].at(path[1:]) if path else self

    def grafted(self, path: Path, branch: "Node") -> "Node":
        if not path:
            return branch
        children = list(self.children)
        children[path[0]] = children[path[0]].grafted(path[1:], branch)
        return replace(self, children=tuple(children))

    @property
    def neurons(self) -> int:
        return sum(node.symbol == "neuron" for _, node in self.walk())


@dataclass(frozen=True)
class Grower:
    inputs: int
    recurrent: bool
    rng: Rng

    def tree(self, neurons: int) -> Node:
        return Node(">", (self.branch(0, int(self.rng.integers(1, 4))), self.branch(1, neurons)))

    def branch(self, side: int, leaves: int) -> Node:
        rng = self.rng
        if leaves > 1:
            left = int(rng.integers(1, leaves))
            node = Node(
                self._operator(side), (self.branch(side, left), self.branch(side, leaves - left))
            )
        elif side:
            node = Node(
                "neuron", value=int(rng.integers(len(ACTIVATIONS))), name=int(rng.integers(2**62))
            )
        else:
            node = Node("input", value=-1 if rng.random() < 0.7 else int(rng.integers(self.inputs)))
        return Node("R", (node,)) if side and self.recurrent and rng.random() < 0.12 else node

    def standard_crossover(self, mother: Node, father: Node) -> Node:
        place = self._any([path for path, _ in mother.walk() if path])
        return mother.grafted(
            place, father.at(self._any([p for p, _ in father.walk() if p[:1] == place[:1]]))
        )

    def one_point_crossover(self, mother: Node, father: Node) -> Node:
        place = self._any(self._common(mother, father))
        return mother.grafted(place, father.at(place))

    def uniform_crossover(self, mother: Node, father: Node) -> Node:
        common = self._common(mother, father)
        for place in common:
            if (*place, 0) not in common and self.rng.random() < 0.5:
                mother = mother.grafted(place, father.at(place))
        return mother

    def point_mutation(self, tree: Node, expected: float) -> Node:
        def changed(node: Node, side: int) -> Node:
            if len(node.children) == 2:
                return replace(node, symbol=self._operator(side))
            return node.children[0] if node.children else self.branch(side, 1)

        return self._mutated(tree, expected, changed)

    def growth_mutation(self, tree: Node, expected: float) -> Node:
        return self._mutated(
            tree,
            expected,
            lambda node, side: self.branch(side, int(self.rng.integers(1, 4 + node.neurons))),
        )

    def _mutated(self, tree: Node, expected: float, change: Callable[[Node, int], Node]) -> Node:
        for _ in range(self.rng.poisson(expected)):
            place = self._any([path for path, _ in tree.walk() if path])
            tree = tree.grafted(place, change(tree.at(place), place[0]))
        return tree

    def _operator(self, side: int) -> str:
        return ">" if side and self.rng.random() < 0.25 else "+"

    def _any(self, paths: list[Path]) -> Path:
        return paths[self.rng.integers(len(paths))]

    def _common(self, a: Node, b: Node, path: Path = ()) -> list[Path]:
        """The places where both trees have the same shape above."""
        alike = len(a.children) == len(b.children)
        below = zip(a.children, b.children, strict=True) if alike else []
        return [path] * bool(path) + [
            p for i, pair in enumerate(below) for p in self._common(*pair, (*path, i))
        ]
