"""What kind of cells a column holds, when no problem says so."""

from collections import Counter
from collections.abc import Iterable, Sequence

from evohedra.tables.cells import (
    Raw,
    as_displayed,
    fold,
    is_date_or_time,
    is_error,
    is_short_formula,
    is_unmeasured,
    name_words,
    shown,
    split_unit,
)
from evohedra.tables.numbers import is_number, is_percentage, meanings, without_side
from evohedra.tables.table import Table
from evohedra_schemas.wells import well_named

SAMPLED_CELLS = 1000
"""So many of a column's filled cells, from all over the table, decide its kind."""
_DATABASES = {
    *("id", "uuid", "barcode", "sku", "cid", "sid", "cas", "casrn", "einecs"),
    *("pubchem", "chemspider", "chembl", "chebi", "reaxys", "beilstein"),
}
_NUMBER_WORDS = {"no", "nr", "num", "number", "#", "code", "index", "idx", "rn"}
_RECORDS = {
    *("cat", "catalog", "catalogue", "article", "item", "part", "product", "compound", "registry"),
    *("ec", "entry", "row", "serial", "order", "lot", "batch", "sample", "run", "experiment"),
}


def holds_numbers(table: Table, column: int) -> bool:
    """At least half of its cells do. Errors and words for a missing number do not vote."""
    cells = _sample(table.cells(column))
    return 2 * sum(is_number(without_side(cell)) for cell in cells) >= len(cells) > 0


def holds_dates(cells: Iterable[Raw]) -> bool:
    sample = _sample(cells)
    return 2 * sum(is_date_or_time(shown(cell)) for cell in sample) > len(sample)


def holds_wells(labels: Sequence[str]) -> bool:
    """Of several rows, since F1 to F30 are likelier formulations."""
    wells = list(filter(None, map(well_named, labels)))
    return 2 * len(wells) > len(labels) and len({well[0] for well in wells}) > 1


def counts_rows(cells: Sequence[Raw]) -> bool:
    """Whether they are whole numbers that follow each other, in any order."""
    texts = set(map(shown, cells))
    if len(texts) < max(len(cells), 2) or not all(
        text.isdecimal() and len(text) < 16 for text in texts
    ):
        return False
    numbers = list(map(int, texts))
    return max(numbers) - min(numbers) == len(numbers) - 1


def is_all_percent(table: Table, column: int) -> bool:
    cells = [without_side(cell) for cell in _sample(table.cells(column))]
    return any(map(is_percentage, cells)) and all(
        is_percentage(one) or one in (0, "0") for one in cells
    )


def _sample(cells: Iterable[Raw]) -> list[Raw]:
    filled = [cell for cell in cells if cell != ""]
    spread = filled[:: len(filled) // SAMPLED_CELLS + 1]
    return [cell for cell in spread if not (is_unmeasured(cell) or is_error(cell))]


def is_identifier(header: str, cells: Iterable[Raw]) -> bool:
    """Whether it holds numbers from a database or a catalogue, whose size means nothing.

    `CID` and `Cat. No.` do. `carbon number`, `NO` and `tube ID (mm)` do not.
    """
    words = name_words(header)
    if not words or header == "NO" or split_unit(header)[1]:
        return False
    stem = [word for word in words if word not in _NUMBER_WORDS]
    is_numbered_record = words[-1] in _NUMBER_WORDS and set(stem) <= _RECORDS
    is_named_so = is_numbered_record or not _DATABASES.isdisjoint(["".join(stem), *stem[-1:]])
    return is_named_so and all(map(_may_be_whole, cells))


def _may_be_whole(cell: Raw) -> bool:
    numbers = [cell] if isinstance(cell, float) else meanings(cell).values()
    return not numbers or any(number.is_integer() for number in numbers)


def usual_spellings(cells: Sequence[Raw]) -> list[str]:
    """Each label as it is most often spelt. Short formulas such as CO and Co stay apart."""
    usual: dict[str, str] = {}
    spelling = {}
    for cell, _ in Counter(cells).most_common():
        text = "" if is_error(cell) else " ".join(as_displayed(cell).split())
        spelling[cell] = usual.setdefault(text if is_short_formula(text) else fold(text), text)
    return [spelling[cell] for cell in cells]
