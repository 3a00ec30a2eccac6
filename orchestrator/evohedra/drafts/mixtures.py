"""Finds the columns that sum to a constant, with a column for each component or in slots."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evohedra.drafts import scales
from evohedra.drafts.columns import Column, sampled_rows
from evohedra.sheets import slots
from evohedra.tables.cells import has_no_value
from evohedra_schemas.base import without_round_off
from evohedra_schemas.points import WEIGHING
from evohedra_worker import Floats

MIN_ROWS = 4
MAX_SAMPLED_ROWS = 500
USUAL_SHARE = 0.9
"""The other rows may be blanks or slips."""
MAX_SPREAD_OF_PARTS = 0.1
"""A sum that varies more than this share of its parts is steady only since one part is large."""
MAX_SCATTERED_COLUMNS = 12
"""Among this many columns, components are also looked for that do not stand side by side."""
NEARLY_ALL = 0.9
EXACT = 0.001


@dataclass(frozen=True)
class FoundMixture:
    columns: Sequence[Column]
    """All that it takes of the table."""
    components: Sequence[str]
    amounts: Floats
    """A row for each experiment, and a column for each component."""
    total: float
    slots: Sequence[str] = ()

    def variable(self) -> tuple[dict[str, Any], str]:
        """Its keys in a problem file, and what they were guessed from."""
        total = self.total
        amounts = self.amounts[abs(self.amounts.sum(1) / total - 1) <= WEIGHING]
        counts = (amounts > 0).sum(1)
        used = amounts[amounts > 0]
        step = scales.common_step(np.r_[used, total], total) or scales.round_step(total / 10)
        keys: dict[str, Any] = {
            "type": "mixture",
            "components": list(self.components),
            "total": total,
        }
        reason = f"these sum to {total:g} in {len(amounts):,} of {len(self.amounts):,} rows"
        if self.slots:
            keys["slots"] = list(self.slots)
            reason = (
                f"the amounts in the slots {', '.join(self.slots)} {reason.removeprefix('these ')}"
            )
        keys["step"] = step
        if counts.max() < len(self.components):
            keys["active"] = [int(counts.min()), int(counts.max())]
            reason += f", with {counts.min()} to {counts.max()} of them at once"
        least = without_round_off(math.floor(used.min() / step + 1e-6) * step)
        if least > step and counts.min() < len(self.components):
            keys["min_amount"] = least
        if bounds := {} if self.slots else self._bounds(amounts, step):
            keys["bounds"] = bounds
            reason += ". The bounds are the amounts that were tried"
        return keys, reason

    def _bounds(self, amounts: Floats, step: float) -> dict[str, list[float]]:
        lows = np.floor(amounts.min(0) / step + 1e-6) * step
        highs = np.minimum(np.ceil(amounts.max(0) / step - 1e-6) * step, self.total)
        return {
            name: [without_round_off(low), without_round_off(high)]
            for name, low, high in zip(self.components, lows, highs, strict=True)
            if low > 0 or 0 < high < NEARLY_ALL * self.total
        }


def in_slots(columns: Sequence[Column]) -> Iterator[FoundMixture]:
    """Columns such as M1, M2 and M3, whose amounts are in columns that are named alike."""
    by_pattern: dict[str, list[Column]] = {}
    for column in columns:
        if column.numbers is None:
            by_pattern.setdefault(slots.unnumbered(column.name), []).append(column)
    numeric = {column.position: column for column in columns if column.numbers is not None}
    names = {position: column.name for position, column in numeric.items()}
    for group in (group for group in by_pattern.values() if len(group) > 1):
        for positions in slots.named_alike({one.name: one.position for one in group}, names):
            doses = [numeric[position] for position in positions]
            if total := _constant_total(np.column_stack([dose.amounts for dose in doses])):
                yield _unfolded(group, doses, total)
                break


def in_columns(columns: Sequence[Column]) -> Iterator[FoundMixture]:
    left = [one for one in columns if one.numbers is not None and one.amounts.min() >= 0]
    while members := _summing_up(left):
        amounts = np.column_stack([member.amounts for member in members])
        total = _constant_total(amounts)
        if total:
            yield FoundMixture(members, [member.name for member in members], amounts, total)
        left = [column for column in left if column not in members]


def _unfolded(group: Sequence[Column], doses: Sequence[Column], total: float) -> FoundMixture:
    rows = len(group[0].codes)
    amounts: dict[str, Floats] = {}
    for slot, dose in zip(group, doses, strict=True):
        labels = np.array(slot.texts)
        for label in slot.labels:
            own = np.where(labels == label, dose.amounts, 0)
            if own.any() or not has_no_value(label):
                amounts[label] = amounts.get(label, np.zeros(rows)) + own
    components = sorted(amounts)
    table = np.column_stack([amounts[name] for name in components])
    return FoundMixture([*group, *doses], components, table, total, [slot.name for slot in group])


def _summing_up(columns: Sequence[Column]) -> list[Column]:
    """The columns whose sum varies least. Two mixtures together also sum up, so the fewest."""
    if len(columns) < 2 or len(columns[0].codes) < MIN_ROWS:
        return []
    rows = sampled_rows(columns[0], MAX_SAMPLED_ROWS)
    table = np.column_stack([column.amounts[rows] for column in columns])
    spreads = table.std(0)
    found = []
    for members in _subsets(len(columns)):
        sums = table[:, members].sum(1)
        centre = np.median(sums)
        is_usual = abs(sums - centre) <= WEIGHING * centre
        if centre > 0 and is_usual.mean() >= USUAL_SHARE:
            second_largest = np.sort(table[is_usual][:, members].std(0))[-2]
            spread = sums[is_usual].std()
            if spread < MAX_SPREAD_OF_PARTS * second_largest and spreads[members].all():
                found.append((round(spread / centre, 5), len(members), members))
    if not found:
        return []
    *_, best = min(found)
    parts = (members for *_, members in found if set(members) < set(best))
    halves = [one for one in parts if any(set(best) - set(one) == set(m) for *_, m in found)]
    return [columns[member] for member in min(halves or [best], key=len)]


def _subsets(count: int) -> Iterator[list[int]]:
    for size in range(2, count + 1):
        if count <= MAX_SCATTERED_COLUMNS:
            yield from map(list, itertools.combinations(range(count), size))
        else:
            yield from (list(range(first, first + size)) for first in range(count - size + 1))


def _constant_total(amounts: Floats) -> float | None:
    """The roundest number that nearly all the rows that have any amounts sum to."""
    sums = amounts.sum(1)
    sums = sums[sums > 0]
    centre = float(np.median(sums)) if len(sums) else 0
    if not centre or np.mean(abs(sums - centre) <= WEIGHING * centre) < USUAL_SHARE:
        return None
    scatter = max(
        float(np.median(abs(sums - centre))), 0.002 * centre * (sums.std() > 1e-9 * centre)
    )
    rounded = (float(f"{centre:.{digits}g}") for digits in range(1, 13))
    total = next(total for total in rounded if abs(total - centre) <= scatter + 1e-9 * centre)
    # Amounts that only roughly sum to an odd number do so by chance, as the oxides of a mineral do.
    is_round = total == float(f"{total:.2g}")
    return total if is_round or np.median(abs(sums - total)) < EXACT * total else None
