"""Results as the models take them: those of a campaign, of a source, or of a cluster.

Shapes: n results, oldest first, and k outcomes, in the order of `messages.outcome_names`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from evohedra_schemas.messages import PackedResults
from evohedra_worker.arrays import Bools, Floats, Ints, pack, unpack


@dataclass(frozen=True, eq=False)
class Results:
    points: Floats
    """(n, columns of the space)."""
    values: Floats
    """(n, k), as measured or computed. NaN is a missing value."""
    stds: Floats
    """(n, k). The known errors, with 0 where there is none."""
    sides: Floats
    """(n, k). -1 where the true value is below the one given, 1 where it is above, and else 0."""

    @classmethod
    def unpacked(cls, message: PackedResults) -> "Results":
        return cls(*(unpack(getattr(message, column.name)) for column in fields(cls)))

    @classmethod
    def join(cls, parts: Sequence["Results"]) -> "Results":
        columns = ([getattr(part, column.name) for part in parts] for column in fields(cls))
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: Bools | Ints | slice) -> "Results":
        return Results(self.points[rows], self.values[rows], self.stds[rows], self.sides[rows])

    @property
    def known(self) -> Bools:
        """(n, k)."""
        return ~np.isnan(self.values)

    def packed(self, single_precision: bool = False) -> PackedResults:
        """Only the points can do with single precision."""
        return PackedResults(
            points=pack(self.points, single_precision),
            values=pack(self.values),
            stds=pack(self.stds),
            sides=pack(self.sides),
        )
