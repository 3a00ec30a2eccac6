"""Evaluates a problem's formulas on arrays, and finds those that are linear.

Where a formula is undefined, as with a division by 0, its value is NaN.

Shapes: n points, d columns. A result may have further axes before n, such as posterior samples.
"""

import functools
from collections.abc import Callable, Mapping

import numpy as np

from evohedra_schemas.computed import used_by
from evohedra_schemas.formulas import Name, Node, Operation, names_in
from evohedra_schemas.problem import Problem
from evohedra_schemas.variables import Categorical, Mixture
from evohedra_worker.arrays import Bools, Floats
from evohedra_worker.descriptors import descriptor_column

_FUNCTIONS: dict[str, Callable[..., Floats]] = {
    "negative": np.negative,
    "reciprocal": np.reciprocal,
    "power": np.power,
    "sqrt": np.sqrt,
    "log": np.log,
    "exp": np.exp,
    "abs": np.abs,
}
_REDUCTIONS = {"sum": np.add, "product": np.multiply, "min": np.minimum, "max": np.maximum}
_ALWAYS_DEFINED = {"negative", "abs", *_REDUCTIONS}


class Formulas:
    def __init__(self, problem: Problem) -> None:
        self.named = problem.formulas
        """The derived values and the computed objectives."""
        self._column = {name: column for column, name in enumerate(problem.columns)}
        self._owners = [variable.name for variable in problem.columns.values()]
        self._labelled = {one.name: one for one in problem.described}
        self._descriptors: dict[tuple[str, str], Floats] = {}
        self._linear_forms: dict[str, Floats | None] = {}
        # By identity, since hashing a tree is as slow as evaluating it. Each keeps its tree alive.
        self._uses: dict[int, tuple[Node, list[str]]] = {}
        self._forms: dict[int, tuple[Node, Floats | None]] = {}
        for name, tree in self.named.items():
            self._linear_forms[name] = self.linear_form(tree)

    def evaluate(
        self, tree: Node, points: Floats, exists: Bools, results: Mapping[str, Floats] | None = None
    ) -> Floats:
        """(..., n). `results` gives the measured objectives that the formula needs."""
        known = dict(results or {})
        with np.errstate(all="ignore"):
            for name in self._needed(tree):
                known[name] = self._value(self.named[name], points, exists, known)
            return self._value(tree, points, exists, known) + np.zeros(len(points))

    def _needed(self, tree: Node) -> list[str]:
        """The named formulas that a formula uses, in order."""
        if id(tree) not in self._uses:
            used = used_by(tree, self.named)
            self._uses[id(tree)] = tree, [name for name in self.named if name in used]
        return self._uses[id(tree)][1]

    def columns(self, tree: Node) -> Bools:
        """(d,). The columns that a formula depends on."""
        names = used_by(tree, self.named)
        pairs = zip(self._column, self._owners, strict=True)
        return np.array([name in names or owner in names for name, owner in pairs])

    def may_be_undefined(self, tree: Node) -> bool:
        """Going by its own operations. The named formulas that it uses answer for themselves."""
        if isinstance(tree, Operation):
            is_risky = tree.name not in _ALWAYS_DEFINED and any(names_in(tree))
            if is_risky or not any(names_in(tree)):
                return is_risky or self.linear_form(tree) is None
            return any(map(self.may_be_undefined, tree.arguments))
        return isinstance(tree, Name) and bool(tree.descriptor and np.isnan(self._of(tree)).any())

    def linear_form(self, tree: Node) -> Floats | None:
        """The weight of each column and then a constant (d + 1,), if the formula is linear."""
        form = np.zeros(len(self._column) + 1)
        if isinstance(tree, float):
            form[-1] = tree
        elif isinstance(tree, Operation):
            with np.errstate(all="ignore"):
                combined = self._linear_operation(tree)
            if combined is None:
                return None
            form = combined
        elif tree.descriptor is None:
            if tree.name not in self._column:
                return self._linear_forms.get(tree.name)
            form[self._column[tree.name]] = 1
        elif isinstance(mixture := self._labelled[tree.name], Mixture):
            form[[self._column[name] for name in mixture.components]] = self._of(tree)
        else:
            return None
        return form if np.isfinite(form).all() else None

    def _linear_operation(self, tree: Operation) -> Floats | None:
        forms = [form for one in tree.arguments if (form := self.linear_form(one)) is not None]
        if len(forms) < len(tree.arguments):
            return None
        varying = [form for form in forms if form[:-1].any()]
        constants = [form[-1] for form in forms if not form[:-1].any()]
        if not varying:
            return np.append(forms[0][:-1], _apply(tree.name, constants))
        if tree.name in ("sum", "negative"):
            return _apply(tree.name, forms)
        if tree.name == "product" and len(varying) == 1:
            return np.asarray(varying[0] * np.prod(constants))
        is_first_power = tree.name == "power" and constants == [1] and varying[0] is forms[0]
        return forms[0] if is_first_power else None

    def _of(self, name: Name) -> Floats:
        """A descriptor of each label or component."""
        key = name.name, str(name.descriptor)
        if key not in self._descriptors:
            self._descriptors[key] = descriptor_column(self._labelled[name.name], key[1])
        return self._descriptors[key]

    def _value(
        self, tree: Node, points: Floats, exists: Bools, known: Mapping[str, Floats]
    ) -> Floats:
        if isinstance(tree, float):
            return np.array(tree)
        if isinstance(tree, Operation):
            if id(tree) not in self._forms:
                self._forms[id(tree)] = tree, self.linear_form(tree)
            if (form := self._forms[id(tree)][1]) is not None:  # A sum of 30 costs is one product.
                return np.asarray(points @ form[:-1] + form[-1])
            arguments = [self._value(one, points, exists, known) for one in tree.arguments]
            return _apply(tree.name, arguments)
        if tree.descriptor is None:
            return known[tree.name] if tree.name in known else points[:, self._column[tree.name]]
        variable = self._labelled[tree.name]
        if isinstance(variable, Categorical):
            column = self._column[tree.name]
            return np.where(exists[:, column], self._of(tree)[points[:, column].astype(int)], 0.0)
        amounts = points[:, [self._column[name] for name in variable.components]]
        # A gap in a component's descriptor matters only where that component is present.
        return np.asarray(np.where(amounts > 0, amounts * self._of(tree), 0).sum(1))


def _apply(name: str, arguments: list[Floats]) -> Floats:
    if name in _REDUCTIONS:
        value = functools.reduce(_REDUCTIONS[name], arguments)
    else:
        value = _FUNCTIONS[name](*arguments)
    # A power would turn an undefined argument into 1, and a reciprocal an infinite one into 0.
    is_defined = functools.reduce(np.logical_and, map(np.isfinite, [value, *arguments]))
    return np.where(is_defined, value, np.nan)
