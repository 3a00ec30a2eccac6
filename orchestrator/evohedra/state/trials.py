"""Each trial's latest result, kept up to date as measurements arrive."""

import itertools
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from evohedra_schemas.records import Measurement


@dataclass(frozen=True)
class Trials:
    by_id: dict[str, Measurement] = field(default_factory=dict)
    """Oldest trial first."""
    results: list[Measurement] = field(default_factory=list)
    """Those of the last fidelity that are not excluded."""
    cheaper: list[Measurement] = field(default_factory=list)
    """Those of the other fidelities that are not excluded."""
    measurement_count: int = 0
    last_place: tuple[int, str, int] = (0, "", 0)

    @classmethod
    def of(cls, measurements: Iterable[Measurement]) -> "Trials":
        ordered = sorted(measurements, key=_place)
        by_id = {one.trial: one for one in ordered if one.state != "conflict"}
        counted = [one for one in by_id.values() if not (one.excluded or one.is_blank)]
        return cls(
            by_id,
            [one for one in counted if not one.cheaper_fidelity],
            [one for one in counted if one.cheaper_fidelity],
            len(ordered),
            _place(ordered[-1]) if ordered else cls.last_place,
        )

    def brought_up_to(self, measurements: Collection[Measurement]) -> "Trials":
        """`measurements` must begin with those that these trials were made of."""
        new = list(itertools.islice(measurements, self.measurement_count, None))
        if not new:
            return self
        if any(_place(one) < self.last_place or one.trial in self.by_id for one in new):
            return Trials.of(measurements)
        # The usual case, in which new trials follow the old ones, needs no look at the old.
        added = Trials.of(new)
        return Trials(
            self.by_id | added.by_id,
            self.results + added.results,
            self.cheaper + added.cheaper,
            len(measurements),
            added.last_place,
        )


def _place(measurement: Measurement) -> tuple[int, str, int]:
    return measurement.generation, measurement.trial, measurement.revision
