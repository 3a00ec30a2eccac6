"""The contents of a file with a table, before anything has been read from them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from evohedra.tables.cells import Row
from evohedra.tables.limits import MAX_BYTES
from evohedra.tables.writing import Sheet
from evohedra_schemas.errors import InputError, using_file
from evohedra_schemas.mistakes import Sentence

TYPED = "what you typed"
"""What messages call values that were typed."""


@dataclass(frozen=True)
class Source:
    """The contents of a file with a table, and how to read them.

    You need one only for a file with an unusual encoding or with numbers such as `1,234`, or for
    contents that are not on disk.

    Example:
        >>> source = Source("earlier.csv", b"temperature;solvent;yield\\n75;THF;41,5")
        >>> campaign.import_results(source).summary
        '1 matched, 1 measured'
    """

    name: str
    """What messages call the file."""
    data: bytes
    """The bytes of a text file or a workbook."""
    encoding: str | None = None
    """The encoding of a text file, such as `cp1252`. By default it is UTF-8."""
    decimal: str | None = None
    """The decimal mark, `.` or `,`. By default the file's own numbers settle it."""
    page: str | None = None
    """The one page of a workbook to read. By default, all pages that have the same columns."""

    @classmethod
    def typed(cls, cells: Mapping[str, str]) -> "Source":
        """One row of text, to be read like any other table.

        Args:
            cells: The text of each cell, by the name of its column.
        """
        return cls(TYPED, Sheet(list(cells), [list(cells.values())]).csv())

    @classmethod
    def of(
        cls,
        file: "str | os.PathLike[str] | Source",
        encoding: str | None = None,
        decimal: str | None = None,
        page: str | None = None,
    ) -> "Source":
        """Reads a file.

        Args:
            file: The path of a CSV, xlsx, xls or ods file. A `Source` is returned as it is.
            encoding: The encoding of a text file, if it is not UTF-8.
            decimal: The decimal mark, `.` or `,`, if the file's own numbers do not settle it.
            page: The one page of a workbook to read.

        Returns:
            What `tell_plate` and `import_results` take in place of a path.

        Raises:
            InputError: The file cannot be read, or has more than 100 MiB.

        Example:
            >>> source = Source.of("examples/earlier.csv", encoding="cp1252", decimal=",")
        """
        if isinstance(file, Source):
            return file
        path = Path(file)
        with using_file(path):
            if path.stat().st_size > MAX_BYTES:
                raise InputError(
                    f"{path}: a sheet may have at most {MAX_BYTES // 2**20} MiB. Split it."
                )
            return cls(str(path), path.read_bytes(), encoding, decimal, page)


@dataclass(frozen=True, kw_only=True)
class FrameSource(Source):
    """The cells of a DataFrame. The first row is the header."""

    rows: list[Row]
    row_names: Sequence[str]
    """What messages call each row under the header."""


class ProblemSource(Source):
    """A file that a problem names. No option says how to read it, so no message may offer one."""

    @classmethod
    def among(cls, files: Mapping[str, bytes], name: str) -> "ProblemSource":
        """It comes with its problem, so that no problem can make a server read its own files."""
        if name not in files:
            cause = (
                f"The problem cannot name a file here, as it does with {name!r}. Give the table's "
                "contents in its place, or send the file with it."
            )
            raise InputError(Sentence.of(cause, code="no-file", name=name))
        return cls(name, files[name])
