"""Finds the columns that only keep records: identifiers, counters, dates, notes and errors."""

import re
from collections.abc import Sequence

import numpy as np
from scipy.special import fdtrc

from evohedra.drafts.columns import Column, combined
from evohedra.drafts.verdicts import IS_IT_SET, Verdict, left_out
from evohedra.tables import kinds

WORDS_IN_A_NOTE = 4
MIN_COUNTED_ROWS = 8
"""In fewer rows, a setting may run 1, 2, 3 too."""
MIN_WELLS = 12
MIN_CROSSED_SHARE = 0.5
"""A factor of a design has so many of its rows again, with only its own value changed."""
SIGNIFICANT = 0.01
SUGGESTIVE = 0.05

_ID_WORDS = {"id", "no", "nr", "#", "index", "idx", "uuid", "barcode", "fold", "unnamed"}
_RECORD_WORDS = {
    *("run", "row", "sample", "experiment", "exp", "entry", "trial", "test", "batch", "lot"),
    *("plate", "well", "vial", "replicate", "rep", "repeat", "order", "notebook", "page"),
}
"""Alone or before a word for a number, these name a record. `batch size` does not."""
_NUMBER_WORDS = {"number", "num", "name", "code", "order"}
_PEOPLE_WORDS = {"operator", "user", "author", "chemist", "analyst", "technician", "initials", "by"}
_NOTE_WORDS = {"note", "comment", "remark", "observation", "reference", "ref", "doi", "file", "url"}
_ERROR_WORDS = {"sd", "std", "stdev", "stddev", "sem", "stderr", "err", "uncertainty"}
_LINK = re.compile(r"://|^(doi:? ?)?10\.\d{4,}/", re.IGNORECASE)
_DATE_AS_NUMBER = re.compile(r"(19|20)\d\d(0\d|1[012])[0-3]\d\d{0,6}")
_NAMES_ROWS = "it only names or counts the experiments"


def by_its_cells(column: Column) -> Verdict | None:
    """Where a column shows by itself that it is no setting and no result."""
    words = _singular_words(column)
    is_text = column.numbers is None
    if not column.distinct:
        return left_out("it is empty")
    if holds_dates(column):
        return left_out("it holds dates")
    if _holds_years(column):
        return left_out("it holds years", is_sure="year" in words)
    if holds_notes(column):
        return left_out("it holds notes")
    if is_text and words & _PEOPLE_WORDS:
        return left_out("it says who did the work")
    if not is_text and (column.words[-1:] and column.words[-1] in _ERROR_WORDS):
        return left_out("it holds the errors of a measurement")
    if column.distinct == 1 and column.is_filled.all():
        return left_out("it is the same in every row")
    if is_text and _holds_wells(column):
        return left_out("it holds the wells of a plate")
    return None if column.has_unit else _by_its_name(column) or _by_its_order(column)


def _by_its_name(column: Column) -> Verdict | None:
    words = column.words
    is_numbered = column.is_whole or any(map(str.isdigit, "".join(column.labels[:20])))
    is_repeated = 2 * column.distinct <= column.is_filled.sum()
    if not words or (column.numbers is not None and not column.is_whole):
        return None
    if words == ["id"] or (
        words[0] in _RECORD_WORDS and set(words[1:]) <= _NUMBER_WORDS | _ID_WORDS
    ):
        return left_out(_NAMES_ROWS)
    # NO is a gas. A number that repeats may be the only name that a catalyst has.
    is_named_so = words[-1] in _ID_WORDS and not column.name.endswith("NO")
    if column.is_whole and (is_named_so or kinds.is_identifier(column.name, ())):
        return left_out("it holds numbers that only name things", is_sure=not is_repeated)
    if _RECORD_WORDS.intersection(words) and (
        column.is_serial or (is_numbered and _counts_up(column))
    ):
        return left_out(_NAMES_ROWS, is_sure=column.is_serial)
    return None


def _by_its_order(column: Column) -> Verdict | None:
    """Numbers that are never used twice, and lie densely or only ever rise."""
    if column.numbers is None:
        return None
    numbers = column.numbers[column.is_filled]
    if column.distinct < len(numbers) or len(numbers) < MIN_COUNTED_ROWS:
        return None
    gaps = np.diff(np.sort(numbers))
    if column.is_whole and (gaps == 1).all():
        return left_out("it numbers the rows")
    # Measured whole numbers that lay so densely would have repeated.
    if column.is_whole and len(numbers) ** 2 > 16 * np.ptp(numbers) and gaps.min() == 1:
        return left_out(
            "it has another number in every row, as sample numbers do", bool(np.median(gaps) <= 2)
        )
    if (np.diff(numbers) > 0).all() and numbers[0] > 3 * np.ptp(numbers) and np.ptp(gaps):
        return left_out("it only ever rises, as a clock or a serial number does", is_sure=False)
    return None


def by_its_pattern(column: Column, others: Sequence[Column], goal: Column) -> Verdict | None:
    """Rounds, plates and replicates count up in the order of the rows, but so may a factor.

    A factor is crossed with the `others`, which a round is not, and has an effect, which a
    replicate has not.
    """
    is_in_blocks = _is_in_blocks(column)
    is_ordered = is_in_blocks or _cycles(column)
    is_numbered = column.is_serial or _counts_up(column)
    is_candidate = is_ordered if is_numbered else is_in_blocks and column.numbers is None
    if not (is_candidate and others) or column.has_unit or len(column.codes) < MIN_COUNTED_ROWS:
        return None
    groups = combined(others)
    pairs = np.unique(np.column_stack([groups, column.codes]), axis=0)
    is_crossed = (np.bincount(pairs[:, 0]) > 1)[groups].mean() >= MIN_CROSSED_SHARE
    if _is_varied_alone(column, others):
        return None
    if is_crossed and (column.numbers is None or _has_effect(column, groups, goal, SIGNIFICANT)):
        return None
    if is_crossed:
        is_switch = column.distinct == 2 and column.amounts.min() == 0
        reason = "it counts through equal recipes and makes no difference, as replicates do"
        return Verdict("variable" if is_switch else "ignore", reason, IS_IT_SET)
    reason = "it follows the order of the rows, as a round, a plate or a replicate does"
    return left_out(reason, is_sure=False)


def by_its_place(column: Column, others: Sequence[Column], goal: Column) -> Verdict | None:
    """For a column next to the identifiers, where operators, channels and kinds of run stand too.

    It is doubted if it has no unit, is no level of a design, and makes no difference.
    """
    counts = np.bincount(column.codes)
    is_balanced = counts.max() <= 1.15 * counts.min()
    is_numbering = column.is_serial and column.distinct > MIN_WELLS
    is_designed = is_balanced and column.numbers is None and not is_numbering
    is_code = (
        column.is_whole
        and np.ptp(column.amounts) == column.distinct - 1
        and column.amounts.min() <= 1
    )
    has_siblings = is_code and sum(set(one.texts) == set(column.texts) for one in others) > 1
    if column.has_unit or is_designed or has_siblings or not (is_code or column.numbers is None):
        return None
    if _is_varied_alone(column, others):
        return None
    if _has_effect(column, np.zeros(len(column.codes), int), goal, SUGGESTIVE):
        return None
    changes = np.mean(np.diff(column.codes) != 0)
    comes_in_runs = changes < 0.6 * (1 - ((counts / counts.sum()) ** 2).sum())
    is_lopsided = counts.max() > 3 * counts.min()
    reason = "it stands with the identifiers, and makes no clear difference"
    is_likely_set = not (is_code or comes_in_runs or is_lopsided or is_numbering) or not others
    return Verdict("variable" if is_likely_set else "ignore", reason, IS_IT_SET)


def _is_varied_alone(column: Column, others: Sequence[Column]) -> bool:
    """Whether one recipe has had most of its labels, as when one thing is changed at a time."""
    if column.numbers is not None or len(others) < 3:
        return False
    groups = combined(others)
    pairs = np.unique(np.column_stack([groups, column.codes]), axis=0)
    is_by_chance = groups.max() < len(groups) / 3
    return bool(
        not is_by_chance and np.bincount(pairs[:, 0]).max() >= max(0.7 * column.distinct, 3)
    )


def counts_rounds(column: Column) -> bool:
    return _counts_up(column) and _is_in_blocks(column)


def _is_in_blocks(column: Column) -> bool:
    return bool(np.count_nonzero(np.diff(column.codes)) == column.distinct - 1)


def _counts_up(column: Column) -> bool:
    """From 0 or 1, leaving none out."""
    if not (column.is_whole and column.is_filled.all()):
        return False
    return column.amounts.min() in (0, 1) and np.ptp(column.amounts) == column.distinct - 1


def _cycles(column: Column) -> bool:
    """As 1, 2, 3, 1, 2, 3 does."""
    if column.numbers is None:
        return False
    steps = np.diff(column.codes)
    return bool(((steps == 1) | (column.codes[1:] == 0)).all() and (steps == 1).mean() > 0.4)


def _has_effect(column: Column, groups: np.ndarray, goal: Column, level: float) -> bool:
    """The F test of a blocked design, whose blocks are the rows that agree in all else."""
    rows = goal.is_filled
    groups = np.unique(groups[rows], return_inverse=True)[1]
    codes, values = column.codes[rows], goal.amounts[rows]
    within = values - (np.bincount(groups, values) / np.bincount(groups))[groups]
    effects = (np.bincount(codes, within) / np.bincount(codes).clip(1))[codes]
    levels, freedom = column.distinct - 1, len(values) - groups.max() - column.distinct
    noise = ((within - effects) ** 2).sum()
    if freedom < 1 or not noise:
        return bool(effects.any())
    return bool(fdtrc(levels, freedom, (effects**2).sum() / levels / (noise / freedom)) < level)


def _singular_words(column: Column) -> set[str]:
    return {word.removesuffix("s") if len(word) > 4 else word for word in column.words}


def holds_notes(column: Column) -> bool:
    is_named_so = bool(_singular_words(column) & _NOTE_WORDS)
    return column.numbers is None and (is_named_so or _holds_sentences(column))


def holds_dates(column: Column) -> bool:
    if _singular_words(column) & {"date", "timestamp", "datetime"}:
        return True
    if column.numbers is None:
        return kinds.holds_dates(column.texts)
    return (
        all(_DATE_AS_NUMBER.fullmatch(text) for text in column.texts[:100] if text)
        and column.is_whole
    )


def _holds_years(column: Column) -> bool:
    if not column.is_whole or column.has_unit or column.distinct < 3:
        return False
    years = column.amounts[column.is_filled]
    return bool(years.min() > 1950 and years.max() < 2050 and (years % 5).any())


def _holds_wells(column: Column) -> bool:
    """A1 to A8 and B1 to B4 could be amines and bases, but those would recur in more rows."""
    count = column.distinct
    is_plate = count >= MIN_WELLS and (count >= 48 or 3 * count >= len(column.codes))
    return is_plate and kinds.holds_wells(column.labels)


def _holds_sentences(column: Column) -> bool:
    labels = column.labels
    if 2 * sum(bool(_LINK.search(label)) for label in labels) > len(labels):
        return True
    is_varied = 2 * len(labels) > column.is_filled.sum()
    return bool(is_varied and np.mean([len(label.split()) for label in labels]) >= WORDS_IN_A_NOTE)
