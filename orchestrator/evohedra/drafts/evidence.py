"""What a column's values show of whether they were set or measured."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import chdtrc

from evohedra.drafts import scales
from evohedra.drafts.columns import Column, combined, sampled_rows
from evohedra.tables.cells import split_unit
from evohedra.tables.numbers import without_side
from evohedra.tables.values import says_percent
from evohedra_schemas.grades import no_and_yes
from evohedra_worker import Bools, Floats, Ints, rank_correlation, standard_ranks

Variety = Literal["few", "some", "many"]

MAX_SAMPLED_ROWS = 300
MIN_ROWS_TO_PREDICT = 20
MAX_PREDICTED_LABELS = 10
PREDICTABLE = 0.3
"""The share of the variance, by leave-one-out, from which a column counts as predicted."""
_RIDGES = (0.1, 1.0, 10.0)

_RESULT_WORDS = {
    *("yield", "yld", "conversion", "conv", "selectivity", "purity", "efficiency", "recovery"),
    *("ee", "ton", "tof", "pdi", "score", "result", "response", "output", "measured", "outcome"),
}
_SHARE_WORDS = {"yield", "yld", "conversion", "conv", "selectivity", "purity"}


class Evidence(NamedTuple):
    weight: float
    """The logarithm of how much likelier it is in a result than in a setting."""
    reason: str


def is_named_as_result(column: Column) -> bool:
    return bool(_RESULT_WORDS.intersection(column.words))


def is_percentage_of_whole(column: Column) -> bool:
    """Whether it is a percentage of a whole. A change in per cent, say, can pass 100."""
    is_named_so = says_percent(column.name) and bool(_SHARE_WORDS.intersection(column.words))
    if column.numbers is None or not (column.unit == "%" or is_named_so):
        return False
    return bool(0 <= column.amounts.min() <= column.amounts.max() <= 100)


def variety(column: Column, goal: Column) -> Variety:
    """Whether it has few or many different values, compared with a measurement in this table."""
    counts = np.bincount(column.codes[column.is_filled])
    # Results pile up at 0, and so do the amounts of an additive.
    most = max(min(max(goal.distinct, 20), counts.sum() - counts.max() + 1), 8)
    if column.distinct <= 3:
        return "few"
    power = math.log(column.distinct) / math.log(max(most, column.distinct))
    return "few" if power < 0.6 else "some" if power < 0.85 else "many"


def is_nearly_constant(levels: Floats) -> bool:
    return bool(len(levels) > 2 and np.ptp(levels) < 0.03 * abs(levels).min())


def has_round_step(levels: Floats) -> bool:
    """Whether they are coarser than their last digit, as 2.5, 5 and 7.5 or 120 and 180 are."""
    digits = [len(f"{one:.6e}".partition("e")[0].strip("-0.").replace(".", "")) for one in levels]
    step = scales.common_step(levels, float(np.ptp(levels)))
    is_multiple = step and len(levels) > 3 and not math.log10(step).is_integer()
    return bool(is_multiple or (max(digits) <= 2 and levels.max() >= 100))


def evenness(column: Column) -> float:
    """The log-likelihood of an even spread, as a sampled design has, less that of a bell."""
    values = column.amounts[column.is_filled]
    count = len(values)
    on_each_scale = [(values, 0.0)]  # With the logarithm of the scale's Jacobian.
    if values.min() > 0:
        on_each_scale.append((np.log(values), np.log(values).sum()))
    fits = []
    for scaled, stretch in on_each_scale:
        width = np.ptp(scaled) * (count + 1) / (count - 1)
        bell = math.log(scaled.std() * math.sqrt(2 * math.pi * math.e))
        fits.append((-count * math.log(width) - stretch, -count * bell - stretch))
    evenly, as_bell = np.max(fits, axis=0)
    return float(evenly - as_bell)


def predictability(columns: Sequence[Column]) -> dict[Column, bool]:
    """Whether each column can be predicted from those before it, if there are enough rows.

    It is kernel ridge regression on ranks and labels, with interactions of two.
    """
    if not columns:
        return {}
    rows = sampled_rows(columns[0], MAX_SAMPLED_ROWS)
    linear = np.zeros((len(rows), len(rows)))
    recipes = np.zeros(len(rows), np.int64)
    found = {}
    for count, column in enumerate(columns):
        codes = column.codes[rows]
        recipes = np.unique(recipes * len(column.codes) + codes, return_inverse=True)[1]
        if column.numbers is None:
            own_kernel = (codes[:, None] == codes).astype(float)
            targets = (codes[:, None] == np.unique(codes)[:MAX_PREDICTED_LABELS]).astype(float)
        else:
            targets = standard_ranks(column.amounts[rows])[:, None]
            own_kernel = targets @ targets.T
        # Replicates are left out, or each would predict the other.
        used = np.unique(recipes, return_index=True)[1]
        used = used[column.is_filled[rows][used]]
        if count and len(used) >= MIN_ROWS_TO_PREDICT and targets[used].std(0).any():
            kernel = linear[np.ix_(used, used)] / count
            found[column] = _explained(4 * kernel + kernel**2, targets[used]) > PREDICTABLE
        linear += own_kernel
    return found


def _explained(kernel: Floats, targets: Floats) -> float:
    """Of the targets (n, k), by leave-one-out, which needs only the smoother's diagonal."""
    targets = targets - targets.mean(0)
    values, vectors = np.linalg.eigh(kernel + 1)
    errors = []
    for ridge in _RIDGES:
        smoother = (vectors * (values / (values + ridge))) @ vectors.T
        left_out = (targets - smoother @ targets) / (1 - smoother.diagonal())[:, None]
        errors.append((left_out**2).mean())
    return float(1 - min(errors) / (targets**2).mean())


def of(column: Column, before: Sequence[Column], goal: Column) -> Iterator[Evidence]:
    """What counts alike in any table. `before` are the columns on the settings' side."""
    yield from _of_name(column, before, goal)
    yield from _of_gaps(column, goal)
    if column.numbers is None:
        yield Evidence(-0.5 if no_and_yes(column.labels) else -1.5, "it holds labels")
        return
    yield from _of_levels(column, goal)
    if variety(column, goal) != "few":
        yield from _of_repeats(column, before, goal)


def _of_name(column: Column, before: Sequence[Column], goal: Column) -> Iterator[Evidence]:
    shared = {word for word in column.words if len(word) > 2 and word in goal.words}
    unit = split_unit(column.name)[1]
    if is_named_as_result(column):
        yield Evidence(3, "its name is that of a result")
    elif shared - {word for one in before[:1] for word in one.words}:
        yield Evidence(2, f"it is named like {goal.name}")
    elif unit and unit == split_unit(goal.name)[1]:
        yield Evidence(1, f"it has the unit of {goal.name}")


def _of_gaps(column: Column, goal: Column) -> Iterator[Evidence]:
    unmeasured = ~goal.is_filled
    if column.numbers is not None and any(without_side(text) != text for text in set(column.texts)):
        yield Evidence(4, "it has bounds, such as a limit of detection")
    if column.numbers is None and _predicts_gaps(column, unmeasured):
        yield Evidence(5, f"it tells whether {goal.name} was measured")
    elif unmeasured.sum() > 1 and column.is_filled[unmeasured].all():
        yield Evidence(-1, f"it is filled where {goal.name} is not")
    elif unmeasured.any() and not column.is_filled[unmeasured].any():
        yield Evidence(3, f"it is empty wherever {goal.name} is")
    elif not column.is_filled.all():
        is_varied = column.numbers is not None and variety(column, goal) != "few"
        weight = 1 + 1.5 * (column.is_filled.mean() < 0.5) + 2 * is_varied
        yield Evidence(weight, "it is filled only in some rows")


def _predicts_gaps(column: Column, is_gap: Bools) -> bool:
    """Whether its label says, far better than a guess, where the gaps are."""
    gaps, rows = np.bincount(column.codes, is_gap), np.bincount(column.codes)
    guessed = min(is_gap.sum(), (~is_gap).sum())
    return bool(
        guessed > 1 and column.distinct < 6 and np.minimum(gaps, rows - gaps).sum() <= guessed / 2
    )


def _of_levels(column: Column, goal: Column) -> Iterator[Evidence]:
    levels, counts = np.unique(column.amounts[column.is_filled], return_counts=True)
    if len(levels) < 2:
        return
    if counts.min() > 1 and counts.max() <= 1.25 * counts.min() and variety(column, goal) == "few":
        yield Evidence(-3, "each of its values is used equally often")
    if has_round_step(levels):
        yield Evidence(-1.5, "its values are round")
    is_count = levels[0] >= 0 and len(levels) < 12 and (np.diff(levels) == 1).all()
    if is_count and not column.has_unit and _is_uneven(counts):
        yield Evidence(
            2.5 if len(levels) > 2 else 1.5,
            "it holds counts or scores, some far more often than others",
        )
    if is_nearly_constant(levels):
        yield Evidence(6, "it only jitters around one value")
    is_symmetric = np.allclose(
        levels + levels[::-1], levels[0] + levels[-1], atol=0.01 * np.ptp(levels)
    )
    if is_symmetric and 2 < len(levels) < 10 and counts.max() > 2 and (np.diff(levels) != 1).any():
        yield Evidence(-2.5, "its values lie evenly around a centre")
    # Results pile up too, but at 0 or 100, or at one end only.
    is_free = ~np.isin(levels[[0, -1]].round(), [0, 100]) | (levels[0] > 0.1 * np.ptp(levels))
    is_repeated = counts[[0, -1]] > max(2, 3 * np.median(counts))
    near = abs(levels - levels[[0, -1], None]) < 0.03 * np.ptp(levels)
    is_crowded = near @ counts > max(3, 0.12 * counts.sum())
    if len(levels) > 10 and ((is_free & is_repeated).any() or (is_free & is_crowded).all()):
        yield Evidence(-2.5, "its values pile up at its bounds")


def trend(column: Column, goal: Column) -> Evidence:
    """An optimiser's settings follow its goal too, so what this means depends on the design."""
    weight = 0.0
    if column.numbers is not None and (kind := variety(column, goal)) != "few":
        strength = _sure_correlation(column, goal)
        weight = 4 if strength > 0.9 else 2.5 if strength > 0.75 else 1 if strength > 0.5 else 0
        weight /= 1 if kind == "many" else 2
    return Evidence(weight, f"it rises or falls with {goal.name}")


def _is_uneven(counts: Ints) -> bool:
    """By the chi-squared test."""
    statistic = ((counts - counts.mean()) ** 2).sum() / counts.mean()
    return bool(chdtrc(len(counts) - 1, statistic) < 0.02)


def _of_repeats(column: Column, before: Sequence[Column], goal: Column) -> Iterator[Evidence]:
    is_many = variety(column, goal) == "many"
    if _repeats_beyond_chance(column, goal):
        yield Evidence(-2.5, "it is held at one value for several rows")
    if len(before) < 2:
        return
    rows = len(column.codes)
    without, with_it = (combined(some).max() + 1 for some in (before, [*before, column]))
    repeats = rows - without
    is_replicated = repeats >= max(4, rows / 4) and without >= rows / 6
    if is_replicated and is_many and rows - with_it < repeats / 2:
        yield Evidence(2, "it differs between rows of one recipe")


def _repeats_beyond_chance(column: Column, goal: Column) -> bool:
    """Whether its values repeat far more often than their digits would let them by chance."""
    levels = np.unique(column.amounts[column.is_filled])
    step = scales.common_step(levels, float(np.ptp(levels)))
    is_fine = not step or np.ptp(levels) / step > 4 * len(levels)
    repeats = np.bincount(column.codes[column.is_filled])
    return bool(is_fine and np.median(repeats) >= 2 and goal.distinct > 1.5 * column.distinct)


def _sure_correlation(one: Column, other: Column) -> float:
    """The size of their rank correlation, less one standard error by Fisher's transformation."""
    both = one.is_filled & other.is_filled
    if both.sum() < 5 or other.numbers is None:
        return 0
    correlation = abs(rank_correlation(one.amounts[both], other.amounts[both]))
    return math.tanh(math.atanh(min(correlation, 0.9999)) - 1 / math.sqrt(both.sum() - 3))
