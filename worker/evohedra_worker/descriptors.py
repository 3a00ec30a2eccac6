"""A variable's stored descriptors on a common scale, for the models and for moves between labels.

Each column is standardised over the variable's own labels, so its unit does not matter. A gap
counts as the column's mean, and a column in which the labels agree is left out.

The descriptors of molecules give two sets: a few properties, and the fingerprint.

Shapes: l labels or components, in the variable's order, and c columns.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evohedra_schemas.descriptors import FINGERPRINT, DescriptorKind, DescriptorSet, DescriptorTable
from evohedra_schemas.variables import Categorical, Mixture, Variable, labels_of
from evohedra_worker.arrays import Floats, unpack

MAX_SCORE = 8
"""In standard deviations. A mistyped or rare value must not outweigh all the other columns."""
SAME = 1e-6
"""Values that agree to this share are the same, since they are stored in single precision."""


@dataclass(frozen=True)
class ScaledDescriptors:
    kind: DescriptorKind
    names: list[str]
    values: Floats
    """(l, c), centred. The mean squared distance between two rows is 1, as between two labels."""
    centres: Floats
    scales: Floats
    """(c,). A value in the user's units is its centre plus its scale times the one here."""


def scaled_descriptors(variable: Variable) -> list[ScaledDescriptors]:
    """The variable's sets that tell its labels apart. A label that has no row is all gaps."""
    if not isinstance(variable, Categorical | Mixture):
        return []
    table = variable.descriptors
    if not isinstance(table, DescriptorTable):
        return []
    found: list[ScaledDescriptors] = []
    for stored in table.sets:
        columns = dict(zip(stored.names, _rows_of(variable, table, stored).T, strict=True))
        if stored.kind != "molecule":
            found += _scaled(stored.kind, columns)
            continue
        fingerprint = {name: columns[name] for name in FINGERPRINT if name in columns}
        found += _scaled(stored.kind, _properties(columns))
        found += map(_with_fewest_columns, _scaled(stored.kind, fingerprint))
    return found


def descriptor_column(variable: Categorical | Mixture, name: str) -> Floats:
    """One descriptor (l,) in the user's units, with NaN for a gap."""
    table = variable.descriptors
    assert isinstance(table, DescriptorTable)
    one = next(one for one in table.sets if name in one.names)
    stored = _rows_of(variable, table, one)[:, one.names.index(name)]
    # By way of its digits, or a price of 0.3 would be 0.30000001.
    return stored.astype(np.float32).astype(str).astype(float)


def _rows_of(variable: Categorical | Mixture, table: DescriptorTable, one: DescriptorSet) -> Floats:
    row_of = {label: row for row, label in enumerate(table.labels)}
    rows = np.array([row_of.get(label, -1) for label in labels_of(variable)])
    return np.where(rows[:, None] >= 0, unpack(one.values)[rows], np.nan)


def _properties(columns: dict[str, Floats]) -> dict[str, Floats]:
    """Few that differ in kind. Most stored ones measure size, which would drown out the rest."""
    gaps = np.full_like(next(iter(columns.values())), np.nan)
    stored = defaultdict(lambda: gaps, columns)
    atoms = stored["NumHeavyAtoms"].clip(min=1)

    def root(name: str) -> Floats:
        return np.asarray(np.sqrt(stored[name].clip(min=0)))

    return {
        "log of heavy atoms": np.log(atoms),
        "log of mass": np.log(stored["amw"].clip(min=1)),
        "logP": stored["CrippenClogP"],
        "molar refractivity": stored["CrippenMR"],
        "polar share of surface": stored["tpsa"] / stored["labuteASA"].clip(min=1),
        "root of H-bond donors": root("NumHBD"),
        "root of H-bond acceptors": root("NumHBA"),
        "rotatable bonds per atom": stored["NumRotatableBonds"] / atoms,
        "share of sp3 carbons": stored["FractionCSP3"],
        "root of aromatic rings": root("NumAromaticRings"),
        "root of aliphatic rings": root("NumAliphaticRings"),
        "share of heteroatoms": stored["NumHeteroatoms"] / atoms,
    }


def _scaled(kind: DescriptorKind, columns: dict[str, Floats]) -> Iterator[ScaledDescriptors]:
    """The set of the columns that vary, if any do."""
    names = [name for name, column in columns.items() if _varies(column)]
    if names:
        values = np.column_stack([columns[name] for name in names])
        centres = np.nanmean(values, 0)
        stds = np.nanstd(values, 0)
        scores = np.nan_to_num((values - centres) / stds).clip(-MAX_SCORE, MAX_SCORE)
        norm = np.sqrt(2 * scores.var(0).sum())
        yield ScaledDescriptors(kind, names, scores / norm, centres, stds * norm)


def _varies(column: Floats) -> bool:
    greatest = np.fmax.reduce(column)
    return bool(greatest - np.fmin.reduce(column) > SAME * abs(greatest))


def _with_fewest_columns(fingerprint: ScaledDescriptors) -> ScaledDescriptors:
    """l labels need only l columns to keep their distances, and the models are then quicker."""
    values = fingerprint.values
    count = len(values)
    if count >= values.shape[1]:
        return fingerprint
    # Unlike principal components, this factor has the same signs on every machine.
    factor = np.asarray(np.linalg.cholesky(values @ values.T + SAME * np.eye(count)), float)
    names = fingerprint.names[:count]
    return ScaledDescriptors(fingerprint.kind, names, factor, np.zeros(count), np.ones(count))
