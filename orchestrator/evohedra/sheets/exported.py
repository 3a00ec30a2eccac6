"""Reads what an export of ours says of each row beside its recipe and its results."""

from collections import defaultdict
from dataclasses import dataclass

from evohedra.tables.cells import Row, fold, shown
from evohedra.tables.source import FrameSource
from evohedra.tables.table import Table
from evohedra_schemas.base import Meta
from evohedra_schemas.records import IMPORTED

FIRST_COLUMNS = ("generation", "status", "note")
OPTIONAL_COLUMNS = ("revision", "confirmed", "plate", "well", "control", "source")
"""They follow those, where any row has something in them."""
OF_SOURCE = "source "
"""Begins the columns of a source's results, which may be in other units than the campaign's."""
_BETWEEN_IDS = "; "
EXPORT_NAMES = (*FIRST_COLUMNS, *OPTIONAL_COLUMNS)
EXPORT_PREFIXES = (OF_SOURCE, "predicted ", "planned ")
SET_ASIDE = ("excluded", "retracted", "failed")
"""The statuses of rows that are on record and do not count."""


@dataclass(frozen=True, slots=True)
class Marks:
    status: str = ""
    note: str | None = None
    confirmed: bool = False
    plate: str | None = None
    well: str | None = None
    revision: int = 1

    @property
    def flags(self) -> dict[str, bool]:
        """The fields of a measurement that these set."""
        flags = {
            "excluded": self.status in SET_ASIDE,
            "retracted": self.status in ("retracted", "failed"),
            "doubted": self.status == "suspect",
            "confirmed": self.confirmed,
        }
        return {name: True for name, is_set in flags.items() if is_set}


NO_MARKS = Marks()


def our_columns(table: Table) -> dict[str, int]:
    """In an export, the columns that follow the results, by name. None in any other table."""
    header = table.header[: table.own_width]
    names = [name.rstrip("_").casefold() for name in header]
    if "generation" not in names:
        return {}
    first = len(names) - 1 - names[::-1].index("generation")
    if names[first : first + 3] == list(FIRST_COLUMNS):
        return {name: column for column, name in list(enumerate(names))[first:]}
    if not any(fold(name).startswith("predictedstd") for name in names):
        return {}
    # They have been moved. Of two with one name, the other has more underscores or is expected.
    columns = sorted(range(len(names)), key=lambda column: -len(header[column]))
    return {
        names[column]: column
        for column in columns
        if not table.expects(header[column])
        and (names[column] in EXPORT_NAMES or names[column].startswith(EXPORT_PREFIXES))
    }


def marks(table: Table) -> dict[int, Marks]:
    """For each row of an export."""
    ours = our_columns(table)

    def text(row: int, name: str) -> str | None:
        return shown(table.cell(row, ours[name])) or None if name in ours else None

    return {
        row: Marks(
            status=fold(text(row, "status") or ""),
            note=text(row, "note"),
            confirmed=fold(text(row, "confirmed") or "") == "yes",
            plate=text(row, "plate"),
            well=text(row, "well"),
            revision=int(number) if (number := text(row, "revision") or "").isdecimal() else 1,
        )
        for row in (table.body() if ours else ())
    }


def former_ids(meta: Meta) -> list[str]:
    """The ids that an imported row came with. Each export puts its own before the earlier ones."""
    return str(meta.get("id", "")).split(_BETWEEN_IDS)


def with_first_id(meta: Meta) -> Meta:
    """Without the id that an export gave a row which had one already."""
    own, *earlier = former_ids(meta)
    first = _BETWEEN_IDS.join(earlier)
    return meta | {"id": first} if first and own.startswith(IMPORTED) else meta


def drop_uncounted(table: Table) -> None:
    """For a reader that wants only what counts in the campaign that made the export."""
    dropped = defaultdict[str, list[int]](list)
    for row, one in marks(table).items():
        if one.status in (*SET_ASIDE, "suspect", "source", "blank"):
            dropped[one.status].append(row)
    for status, rows in dropped.items():
        table.drop(rows)
        table.notes.append(f"rows left out because their status is {status}: {len(rows):,}")


def drop_blanks(table: Table) -> None:
    if rows := [row for row, one in marks(table).items() if one.status == "blank"]:
        table.drop(rows)
        table.notes.append(f"rows left out because they are blanks: {len(rows):,}")


def split_sources(table: Table, decimal: str | None) -> dict[str, tuple[FrameSource, set[int]]]:
    """Takes the rows of each source out, as a table of its own with the rows that are excluded."""
    ours = our_columns(table)
    by_source = defaultdict[str, list[int]](list)
    for row in table.body() if "source" in ours else ():
        if source := shown(table.cell(row, ours["source"])):
            by_source[source].append(row)
    of_row = marks(table) if by_source else {}
    names = table.header[: table.own_width]
    header = {j: name for j, name in enumerate(names) if j not in ours.values()}
    header |= {
        j: names[j][len(OF_SOURCE) :] for name, j in ours.items() if name.startswith(OF_SOURCE)
    }

    found = {}
    for source, rows in by_source.items():
        used = [
            j
            for j in header
            if fold(header[j]) != "id" and any(table.cell(r, j) != "" for r in rows)
        ]
        cells: list[Row] = [[header[j] for j in used]]
        cells += [[table.cell(row, j) for j in used] for row in rows]
        names = list(map(table.row_name, rows))
        excluded = {
            number for number, row in enumerate(rows, 2) if of_row[row].status == "excluded"
        }
        frame = FrameSource(table.name, b"", decimal=decimal, rows=cells, row_names=names)
        found[source] = frame, excluded
        table.drop(rows)
    return found
