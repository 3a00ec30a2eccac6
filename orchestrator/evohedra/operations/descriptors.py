"""Turns descriptors as a user gives them into the table of numbers that a campaign stores.

Numbers that an earlier version of the problem has are taken from there. So no upgrade of RDKit or
of the elements' table changes a campaign, and an update needs RDKit only for new molecules.
"""

import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evohedra.chemistry import elements, molecules
from evohedra.sheets import descriptors as sheets
from evohedra.tables.source import ProblemSource
from evohedra_schemas.descriptors import (
    ELEMENTS,
    MAX_DESCRIPTOR_VALUES,
    MAX_DESCRIPTORS,
    SMILES,
    DescriptorKind,
    DescriptorSet,
    DescriptorTable,
)
from evohedra_schemas.errors import InputError, about, refuse
from evohedra_schemas.explain import suggest, validated
from evohedra_schemas.problem import Problem
from evohedra_schemas.variables import MAX_LABELS, Categorical, Mixture, labels_of
from evohedra_worker import Floats, pack, unpack

Rows = Mapping[str, Mapping[str, str | float | None]]

MAX_MAGNITUDE = 1e38
"""Descriptors are stored in single precision."""
MAX_NAMED = 10
_NO_ELEMENT = "is not the symbol of an element from H to Cf"
ADVICE = "Nothing was changed."


def computed(problem: Problem, previous: Problem | None, files: Mapping[str, bytes]) -> Problem:
    """The problem with every variable's descriptors as a table. `previous` is its last version."""
    if not problem.described:
        return problem
    last = {one.name: one.descriptors for one in previous.described} if previous else {}
    described = {}
    room = MAX_DESCRIPTOR_VALUES
    for variable in problem.described:
        stored = last.get(variable.name)
        table = stored if isinstance(stored, DescriptorTable) else None
        builder = _Builder(variable, table, files, room)
        with about("variables", problem.variables.index(variable), "descriptors"):
            described[variable.name] = builder.variable()
        room = builder.room
    return problem.with_variables(described.get(one.name, one) for one in problem.variables)


@dataclass
class _Builder:
    """Builds the table of one variable."""

    given: Categorical | Mixture
    last: DescriptorTable | None
    files: Mapping[str, bytes]
    room: int
    """How many more numbers the problem may have."""

    def variable(self) -> Categorical | Mixture:
        descriptors = self.given.descriptors
        labels = labels_of(self.given)
        assert descriptors is not None
        if isinstance(descriptors, DescriptorTable):
            table = self._checked(descriptors)
            labels = labels or table.labels
        elif descriptors == ELEMENTS:
            table = self._of_elements()
        else:
            if isinstance(descriptors, str):
                stored = self._stored("given")
                kept = stored.names if stored else ()
                file = ProblemSource.among(self.files, descriptors)
                descriptors = sheets.read(file, self.given.name, labels, kept)
            labels = labels or tuple(descriptors)
            self._require_rows(labels, list(descriptors), "has no descriptors")
            table = self._with_former_labels(self._of_rows(descriptors))
        is_elements = any(one.kind == "element" for one in table.sets)
        complaint = _NO_ELEMENT if is_elements else "has no descriptors"
        self._require_rows(labels, table.labels, complaint)

        fields = dict(self.given) | {"descriptors": table}
        if isinstance(self.given, Categorical):
            fields["values"] = labels
        return validated(type(self.given), fields, where=self.given.name)

    def _require_rows(self, labels: Sequence[str], rows: Sequence[str], complaint: str) -> None:
        known = set(rows)
        missing = [label for label in labels if label not in known]
        name = self.given.name
        lines = [f"{name}: {one!r} {complaint}.{suggest(one, rows)}" for one in missing[:MAX_NAMED]]
        if len(missing) > MAX_NAMED:
            lines.append(f"{name}: the same holds for {len(missing) - MAX_NAMED:,} more labels.")
        refuse(lines, ADVICE)

    def _take_room(self, rows: int, columns: int) -> None:
        self.room -= rows * columns
        if self.room < 0 or rows > 2 * MAX_LABELS or columns > MAX_DESCRIPTORS:
            raise InputError(
                f"{self.given.name}: there are too many descriptors. A variable may have "
                f"{MAX_LABELS:,} labels and {MAX_DESCRIPTORS:,} columns, and a problem "
                f"{MAX_DESCRIPTOR_VALUES:,} numbers. A SMILES counts as "
                f"{len(molecules.columns(rows))} columns."
            )

    def _checked(self, table: DescriptorTable) -> DescriptorTable:
        """One that was stored before, as `Campaign.problem` gives it. Anyone may have edited it."""
        rows = len(table.labels)
        try:
            for one in table.sets:
                self._take_room(rows, len(one.names))
                if one.values.shape != (rows, len(one.names)) or one.values.dtype != "<f4":
                    raise ValueError
                if np.isinf(unpack(one.values)).any() or len(table.smiles) not in (0, rows):
                    raise ValueError
        except InputError:
            raise
        except (ValueError, zlib.error):
            raise InputError(
                f"{self.given.name}: its stored descriptors are damaged. Give them anew."
            ) from None
        return table

    def _of_elements(self) -> DescriptorTable:
        if self.last and [one.kind for one in self.last.sets] == ["element"]:
            return self.last
        table = elements.properties()
        numbers = _set("element", list(table.columns), table.to_numpy())
        return DescriptorTable(labels=tuple(table.index), sets=(numbers,))

    def _of_rows(self, rows: Rows) -> DescriptorTable:
        keys = dict.fromkeys(name for row in rows.values() for name in row)
        smiles_keys = [name for name in keys if name.lower() == SMILES]
        names = [name for name in keys if name not in smiles_keys]
        smiles = [next(filter(None, map(row.get, smiles_keys)), None) for row in rows.values()]
        self._take_room(len(rows), len(names) + len(molecules.columns(len(rows))) * any(smiles))
        sets = [self._of_numbers(rows, names)] if names else []
        texts = tuple(None if one is None else str(one).strip() for one in smiles)
        if any(texts):
            sets.append(self._of_molecules(list(rows), texts))
        if not sets:
            raise InputError(f"{self.given.name}: its descriptors have no SMILES and no numbers.")
        smiles_column = texts if any(texts) else ()
        return DescriptorTable(labels=tuple(rows), smiles=smiles_column, sets=tuple(sets))

    def _of_numbers(self, rows: Rows, names: list[str]) -> DescriptorSet:
        refuse(
            (
                f"{self.given.name}: {label}: {name} is {repr(value)[:40]}, which is "
                f"{'no number' if isinstance(value, str) else 'too large'}."
                for label, row in rows.items()
                for name, value in row.items()
                if name.lower() != SMILES
                and (isinstance(value, str) or abs(value or 0) > MAX_MAGNITUDE)
            ),
            ADVICE,
        )
        values = np.array([list(map(row.get, names)) for row in rows.values()], float)
        return _set("given", names, values)

    def _of_molecules(self, labels: list[str], smiles: Sequence[str | None]) -> DescriptorSet:
        """A stored column that is no longer computed stays, with a gap for each new molecule."""
        names: Sequence[str] = molecules.columns(len(labels))
        known: dict[str | None, Sequence[float] | Floats | None] = {}
        if self.last and (stored := self._stored("molecule")):
            names = stored.names
            known = dict(zip(self.last.smiles, unpack(stored.values), strict=False))
        known[None] = [math.nan] * len(names)
        if new := list({one for one in smiles if one is not None and one not in known}):
            known.update(zip(new, molecules.described(new, names), strict=True))
        refuse(
            (
                f"{self.given.name}: {label}: {str(text)[:80]!r} is not a valid SMILES."
                for label, text in zip(labels, smiles, strict=True)
                if known[text] is None
            ),
            ADVICE,
        )
        return _set("molecule", names, np.array([known[one] for one in smiles]))

    def _stored(self, kind: DescriptorKind) -> DescriptorSet | None:
        sets = self.last.sets if self.last else ()
        return next((one for one in sets if one.kind == kind), None)

    def _with_former_labels(self, table: DescriptorTable) -> DescriptorTable:
        """Results with a label that was dropped go on teaching what its descriptors mean."""
        last = self.last
        columns = [[(one.kind, one.names) for one in each.sets] for each in (table, last or table)]
        if not last or columns[0] != columns[1]:
            return table
        kept = set(table.labels)
        former = [row for row, label in enumerate(last.labels) if label not in kept]
        if not former or len(former) * sum(len(one.names) for one in last.sets) > self.room:
            return table
        sets = [
            _set(new.kind, new.names, np.vstack([unpack(new.values), unpack(old.values)[former]]))
            for new, old in zip(table.sets, last.sets, strict=True)
        ]
        return DescriptorTable(
            labels=(*table.labels, *(last.labels[row] for row in former)),
            smiles=(*table.smiles, *(last.smiles[row] for row in former if last.smiles)),
            sets=tuple(sets),
        )


def _set(kind: DescriptorKind, names: Sequence[str], values: Floats) -> DescriptorSet:
    # Every gap gets the same bits, so that the same descriptors give the same text.
    values = np.where(np.isnan(values), np.nan, values)
    fields = {"kind": kind, "names": tuple(names), "values": pack(values, single_precision=True)}
    return validated(DescriptorSet, fields, where="descriptors")
