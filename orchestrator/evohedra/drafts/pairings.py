"""Finds the labels that a full table never pairs, which most likely cannot be made together."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from evohedra.drafts.columns import Column, combined

MAX_CATEGORIES = 12
MAX_LABELS = 100
MAX_RULES = 20
"""With more, the table is a sparse sample, and no design."""
BY_CHANCE = 0.01
MIN_SHARE_TRIED = 0.3
"""A full table has at least this share of all the combinations of its settings."""
MAX_DISPERSION = 1.2
"""In a random part of one, the variance of the pairs' counts is about their mean."""


def rules(variables: Sequence[Column]) -> Iterator[tuple[dict[str, Any], str]]:
    """Each as the keys of a constraint, with its reason."""
    categories = [
        one
        for one in variables
        if one.numbers is None and one.is_filled.all() and one.distinct <= MAX_LABELS
    ]
    if len(categories) < 2:
        return
    recipes = np.unique(combined(variables), return_index=True)[1]
    combinations = math.prod(one.distinct for one in variables)
    is_factorial = len(recipes) / combinations >= MIN_SHARE_TRIED
    for one, other in itertools.combinations(categories[:MAX_CATEGORIES], 2):
        counts = np.zeros((one.distinct, other.distinct))
        np.add.at(counts, (one.codes[recipes], other.codes[recipes]), 1)
        if _is_full(counts, is_factorial):
            yield from _forbidden(one, other, counts == 0)


def _is_full(counts: np.ndarray, is_factorial: bool) -> bool:
    """Whether the pairs that it has are all well tried, so that a missing one is no accident."""
    tried = counts[counts > 0]
    usual = float(np.median(tried))
    is_accident = counts.size * math.exp(-usual) > BY_CHANCE
    return not is_accident and bool(is_factorial or tried.var() <= MAX_DISPERSION * tried.mean())


def _forbidden(
    one: Column, other: Column, is_missing: np.ndarray
) -> Iterator[tuple[dict[str, Any], str]]:
    """One rule for all the labels that lack the same partners."""
    labels, partners = (list(dict.fromkeys(column.texts)) for column in (one, other))
    groups: dict[tuple[str, ...], list[str]] = {}
    for label, row in zip(labels, is_missing, strict=True):
        if row.any():
            groups.setdefault(tuple(itertools.compress(partners, row)), []).append(label)
    for lacking, own in groups.items() if len(groups) <= MAX_RULES else ():
        reason = (
            f"the table tries every other pair many times, and never has {one.name} "
            f"{' or '.join(own)} with {other.name} {' or '.join(lacking)}"
        )
        yield {"type": "forbid", "when": {one.name: own, other.name: list(lacking)}}, reason
