"""Tells labels that are chosen from those that name a row, a recipe or another label."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from evohedra.drafts import mixtures
from evohedra.drafts.columns import BY_CHANCE, Column, combined, determines, follows_from
from evohedra.drafts.verdicts import IS_IT_CHOSEN, Verdict, left_out
from evohedra.tables.cells import split_unit

MAX_UNREPEATED_LABELS = 20
"""More labels than this, with hardly any used twice, name the experiments."""
MAX_SLIPS = 0.1
"""Two names for one substance may disagree in this share of the rows that repeat it."""
MANY_LABELS = 12
MIN_RANKED_LEVELS = 6
"""With so many values, two columns are not in the same order by chance."""


def is_unrepeated(column: Column) -> bool:
    rows = int(column.is_filled.sum())
    return column.distinct >= min(rows, max(0.75 * rows, 8), max(rows / 2, MAX_UNREPEATED_LABELS))


def readability(column: Column) -> float:
    """Of several names for one thing, a plate should show the one that people use."""
    if column.numbers is not None:
        is_coded = column.amounts.min() == -column.amounts.max() or (
            column.is_whole and np.ptp(column.amounts) == column.distinct - 1
        )
        return -2.0 - (is_coded and not column.has_unit)
    text = "".join(column.labels[:100])
    is_code = 2 * sum(map(str.isalpha, text)) < len(text) or len(text) > 40 * min(
        column.distinct, 100
    )
    return -float(is_code or column.is_serial) - (not column.is_filled.all()) / 2


def duplicates(
    columns: Sequence[Column], kept: Collection[Column]
) -> Iterator[tuple[Column, Column]]:
    """Each column that says only what another does, with that one. Those `kept` always stay.

    Numbers that go with a label are left alone, since they may describe it.
    """
    staying: list[Column] = []
    for column in sorted(columns, key=lambda one: (one not in kept, -readability(one))):
        original = next((one for one in staying if _are_duplicates(one, column)), None)
        if original and column not in kept:
            yield column, original
        else:
            staying.append(column)


def _are_duplicates(one: Column, other: Column) -> bool:
    both = one.is_filled & other.is_filled
    if (one.numbers is None) != (other.numbers is None) or 2 * both.sum() < len(both):
        return False
    if abs(one.distinct - other.distinct) > one.distinct / 3:
        return False
    codes, other_codes = one.codes[both], other.codes[both]
    pairs, counts = np.unique(codes * len(one.codes) + other_codes, return_counts=True)
    first, second = np.divmod(pairs, len(one.codes))
    if one.numbers is not None:
        if not np.ptp((one.amounts + other.amounts)[both]).round(9):
            return False  # They are a mixture.
        steps = np.sign(np.diff(second))
        is_in_order = len(pairs) == len(set(first)) and abs(steps.sum()) == len(steps) > 0
        return is_in_order and (len(pairs) >= MIN_RANKED_LEVELS or follows_from(one.codes, other))
    repeats = both.sum() - len(pairs)
    slips = max(both.sum() - _in_usual_pair(side, counts) for side in (first, second))
    agreeing = ((np.bincount(codes) / len(codes)) ** 2).sum()
    return bool(slips <= MAX_SLIPS * repeats and agreeing ** (repeats - slips) < 10 * BY_CHANCE)


def _in_usual_pair(labels: np.ndarray, counts: np.ndarray) -> int:
    """How many rows have the partner that their label has most often."""
    most = np.zeros(labels.max() + 1, np.int64)
    np.maximum.at(most, labels, counts)
    return int(most.sum())


def of_recipes(column: Column, others: Sequence[Column]) -> Verdict | None:
    """Whether a label names a recipe that the other columns spell out.

    Numbers that go with a label are either its ingredients, or describe a substance.
    """
    parts = [one for one in others if follows_from(column.codes, one)]
    labels = [one for one in parts if one.numbers is None and one.distinct < column.distinct]
    numbers = [one for one in parts if one.numbers is not None]
    spelled_out = [one for one in labels if _is_in_name(one, column)]
    if (len(labels) > 1 or (spelled_out and numbers)) and determines(combined(parts), column.codes):
        return left_out(
            "it only names a combination of other columns",
            is_sure=bool(spelled_out) or column.is_serial,
        )
    if len(numbers) < 2:
        return None
    same_unit = Counter(filter(None, (split_unit(one.name)[1] for one in numbers)))
    signs_of_a_recipe = [
        column.is_serial,
        column.distinct > MANY_LABELS,
        2 * max(same_unit.values(), default=0) > len(numbers),
        np.median([one.distinct for one in numbers]) <= 0.6 * column.distinct,  # Amounts recur.
        not any(one.numbers is None and _is_crossed(column, one) for one in others),
    ]
    score = sum(signs_of_a_recipe) + 3 * any(mixtures.in_columns(numbers))
    listed = ", ".join(one.name for one in numbers[:3]) + " and others" * (len(numbers) > 3)
    if score >= 3:
        reason = f"it names a recipe, whose amounts are in {listed}"
        return Verdict("ignore", reason, IS_IT_CHOSEN if score == 3 else None)
    reason = f"each label has one value of {listed}, which may describe it or be its amounts"
    return Verdict("variable", reason, IS_IT_CHOSEN) if score == 2 else None


def _is_in_name(part: Column, whole: Column) -> bool:
    pairs = set(itertools.islice(zip(part.texts, whole.texts, strict=True), 1000))
    return 2 * sum(label.casefold() in name.casefold() for label, name in pairs if label) > len(
        pairs
    )


def _is_crossed(column: Column, other: Column) -> bool:
    return not is_unrepeated(other) and combined([column, other]).max() >= 1.5 * max(
        column.distinct, other.distinct
    )
