"""Things keep their identity when they are renamed.

A name is never used for a second thing in one campaign. So whichever name a stored record, a
printed plate or a running evaluator has, it stands for one thing, whose name today is known.
"""

import copy
from collections.abc import Mapping
from typing import Any, Self, TypeVar

from evohedra_schemas import formulas
from evohedra_schemas.base import Contract, Point
from evohedra_schemas.outcomes import std_name

T = TypeVar("T")
Keys = dict[str, Any]
"""A problem, or a part of one, with the keys of a problem file."""


class Renames(Contract):
    names: dict[str, str] = {}
    """For each former name of a variable, a component or an objective, today's."""
    labels: dict[str, dict[str, str]] = {}
    """The same for the labels of each categorical variable, which goes by today's name."""

    def __bool__(self) -> bool:
        return bool(self.names or self.labels)

    def then(self, later: "Renames") -> Self:
        """Both after each other."""
        own = later.keyed(self.labels)
        labels = {
            name: _chained(own.get(name, {}), later.labels.get(name, {}))
            for name in own | later.labels
        }
        return type(self)(
            names=_chained(self.names, later.names),
            labels={name: one for name, one in labels.items() if one},
        )

    def name(self, name: str) -> str:
        return self.names.get(name, name)

    def keyed(self, by_name: Mapping[str, T]) -> dict[str, T]:
        return {self.name(name): value for name, value in by_name.items()}

    def label(self, variable: str, value: T) -> T | str:
        """`variable` is today's name. Anything but one of its former labels stays as it is."""
        return _relabelled(self.labels.get(variable, {}), value)

    def point(self, point: Point) -> Point:
        return {name: self.label(name, value) for name, value in self.keyed(point).items()}

    @property
    def columns(self) -> dict[str, str]:
        """The names, with those of the columns of known errors."""
        return {std_name(old): std_name(new) for old, new in self.names.items()} | self.names

    def problem(self, data: Mapping[str, Any]) -> Keys:
        """A copy in today's names, wherever they stand. It may be unfinished, as in a form."""
        problem = copy.deepcopy(dict(data))
        for section in ("variables", "objectives", "derived", "constraints"):
            for part in problem.get(section) or ():
                self._rename_part(part)
        if isinstance(listed := problem.get("allowed_points"), dict):
            listed["columns"] = list(map(self.name, listed["columns"]))
            listed["labels"] = self._when(listed["labels"])
        elif isinstance(listed, list | tuple):
            problem["allowed_points"] = list(map(self.point, listed))
        for control in problem.get("controls") or ():
            control["recipe"] = control.get("recipe") and self.point(control["recipe"])
        if pipetting := problem.get("pipetting"):
            self._rename_pipetting(pipetting)
        search = problem.get("search") or {}
        if columns := search.get("clusters", {}).get("columns"):
            search["clusters"]["columns"] = list(map(self.name, columns))
        for pin in search.get("models", {}).get("pins") or ():
            pin["point"] = pin.get("point") and self.point(pin["point"])
        return problem

    def _rename_part(self, part: Keys) -> None:
        for key in ("name", "total"):
            if isinstance(part.get(key), str):
                part[key] = self.name(part[key])
        for key in ("components", "of", "present"):
            if part.get(key):
                part[key] = list(map(self.name, part[key]))
        for key in ("bounds", "terms"):
            if isinstance(part.get(key), dict):
                part[key] = self.keyed(part[key])
        if part.get("when"):
            part["when"] = self._when(part["when"])
        if part.get("formula"):
            part["formula"] = formulas.renamed(part["formula"], self.names)

        labels = self.names if "components" in part else self.labels.get(part.get("name", ""), {})
        descriptors = part.get("descriptors")
        if part.get("values"):
            part["values"] = [_relabelled(labels, one) for one in part["values"]]
        if isinstance(descriptors, dict) and isinstance(descriptors.get("sets"), list):
            if descriptors.get("labels"):
                descriptors["labels"] = [_relabelled(labels, one) for one in descriptors["labels"]]
        elif isinstance(descriptors, dict):
            part["descriptors"] = {labels.get(one, one): row for one, row in descriptors.items()}
        if "assume" in part:
            part["assume"] = _relabelled(labels, part["assume"])

    def _when(self, when: Mapping[str, Any]) -> Keys:
        return {
            name: [self.label(name, one) for one in values]
            if isinstance(values, list | tuple)
            else self.label(name, values)
            for name, values in self.keyed(when).items()
        }

    def _rename_pipetting(self, pipetting: Keys) -> None:
        """A stock solution has the name of the variable, component or label that it supplies."""
        names = {
            old: new for one in (*self.labels.values(), self.names) for old, new in one.items()
        }
        stocks = pipetting.get("stocks")
        parts = [pipetting, *(stocks if isinstance(stocks, list) else ())]
        for part in [*parts, *(pipetting.get("volumes") or {}).get("dispenses", ())]:
            for key in part.keys() & {"solvent", "name", "amount", "stock", "of", "category"}:
                part[key] = _relabelled(names, part[key])
        if pipetting.get("units"):
            pipetting["units"] = self.keyed(pipetting["units"])


def _relabelled(labels: Mapping[str, str], value: T) -> T | str:
    return labels.get(value, value) if isinstance(value, str) else value


def _chained(first: Mapping[str, str], second: Mapping[str, str]) -> dict[str, str]:
    both = {old: second.get(new, new) for old, new in first.items()} | dict(second)
    return {old: new for old, new in both.items() if old != new}
