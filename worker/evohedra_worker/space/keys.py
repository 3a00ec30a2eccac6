"""Keys that tell points apart.

A key is a 64-bit hash of a row (d), so that asking whether a point has been used before is a search
in one array of integers.
"""

import numpy as np

from evohedra_worker.arrays import Bools, Floats, Ints, Keys
from evohedra_worker.space.layout import Space

RESOLUTION = 1e-6
"""Amounts with no step are the same if they agree to this share of their range."""
_CELLS_PER_STEP = 16
"""Stepped amounts are told apart more finely than their step, since what was made may be off it."""
_MAX_CELL = 1e18
"""Keeps a value that is far outside its bounds within a 64-bit integer."""
_ROWS_AT_ONCE = 2048
"""Hashing makes several copies of its rows, which for this many stay in the CPU's cache."""
NO_KEYS: Keys = np.empty(0, np.uint64)


def keys(space: Space, rows: Floats) -> Keys:
    """A 64-bit hash for each point, the same for points of the same recipe."""
    parts = np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1)
    return np.concatenate([_hashes(space, part) for part in parts])


def _hashes(space: Space, rows: Floats) -> Keys:
    stepped = space.step > 0
    step_cells = _CELLS_PER_STEP * (rows - space.origin) / np.where(stepped, space.step, 1)
    cells = np.where(stepped, step_cells, space.to_unit(rows) / RESOLUTION)
    amounts = np.rint(cells).clip(-_MAX_CELL, _MAX_CELL).astype(np.int64)
    level_bits = np.ascontiguousarray(rows + 0.0).view(np.int64)
    integers = np.where(space.discrete, level_bits, amounts).view(np.uint64)
    # Each value is salted with its column, or swapping two of them would give the same sum.
    salts = np.arange(1, space.size + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    hashes: Keys = splitmix64(integers + salts).sum(1, dtype=np.uint64, where=~space.is_measured)
    return hashes


def splitmix64(bits: Keys) -> Keys:
    """The finaliser of the SplitMix64 generator, in which every bit affects every other."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))


def new_rows(space: Space, rows: Floats, taken: Keys) -> Ints:
    """The numbers, in order, of the rows that are neither taken nor repeat an earlier row."""
    hashes, first = np.unique(keys(space, rows), return_index=True)
    return np.sort(first[~is_taken(hashes, taken)])


def is_taken(hashes: Keys, taken: Keys) -> Bools:
    """As `np.isin`, which takes many times longer where far more are taken than asked about."""
    ordered = np.sort(taken)
    return np.searchsorted(ordered, hashes, "right") > np.searchsorted(ordered, hashes)
