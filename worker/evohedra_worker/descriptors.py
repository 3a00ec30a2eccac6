"""A variable's stored descriptors on a common scale, for the models and for moves between labels.

Each column is standardised over the variable's own labels, so its unit does not matter. A gap
counts as the column's mean, and a column in which the labels agree is left out.

Shapes: l labels or components, in the variable's order, and c columns.
"""

from dataclasses import dataclass

import numpy as np

from evohedra_schemas.descriptors import DescriptorKind, DescriptorSet, DescriptorTable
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
    found = []
    for one in table.sets:
        values = _rows_of(variable, table, one)
        least = np.fmin.reduce(values)
        greatest = np.fmax.reduce(values)
        varies = greatest - least > SAME * abs(greatest)
        if varies.any():
            names = [name for name, kept in zip(one.names, varies, strict=True) if kept]
            found.append(_scaled(one.kind, names, values[:, varies]))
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


def _scaled(kind: DescriptorKind, names: list[str], values: Floats) -> ScaledDescriptors:
    centres = np.nanmean(values, 0)
    stds = np.nanstd(values, 0)
    scores = np.nan_to_num((values - centres) / stds).clip(-MAX_SCORE, MAX_SCORE)
    norm = np.sqrt(2 * scores.var(0).sum())
    return ScaledDescriptors(kind, names, scores / norm, centres, stds * norm)
