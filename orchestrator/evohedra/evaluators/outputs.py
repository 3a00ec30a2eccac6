"""Finds the answer in what a simulator has written. Each failure is an `EvaluatorError`."""

import contextlib
import json
import mmap
import os
import re
from collections import deque
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from evohedra.tables.cells import Raw, has_no_value, shown
from evohedra.tables.numbers import is_number
from evohedra.tables.source import Source
from evohedra.tables.table import Table
from evohedra_schemas.errors import EvaluatorError, InputError
from evohedra_schemas.outcomes import std_name
from evohedra_schemas.simulators import Simulator

MAX_ANSWER_BYTES = 2**26
"""The longest last line that a command may print, and the largest JSON file."""
BLOCK_BYTES = 2**16

Answer = dict[str, object]


def read(
    simulator: Simulator, objectives: Collection[str], results: Path | None, logs: Sequence[Path]
) -> object:
    """`logs` are the command's standard output and its standard error."""
    if results and not results.is_file():
        raise EvaluatorError(f"it wrote no file {results.name}")
    if simulator.patterns:
        return _matches(simulator.patterns, objectives, [results] if results else logs)
    if not results:
        answer = last_line_as_json(logs[0])
    elif results.suffix.lower() == ".json":
        answer = _json_file(results)
    else:
        wanted = [simulator.names.get(name, name) for name in objectives]
        answer = _row(results, [*wanted, *map(std_name, objectives)], simulator.last_row)
    return _renamed(answer, simulator.names) if isinstance(answer, dict) else answer


def last_line_as_json(path: Path) -> object:
    last = _last_line(path)
    try:
        return json.loads(last)
    except (ValueError, RecursionError):
        found = f"its last line is not JSON: {last[:200]!r}" if last else "it printed nothing"
        raise EvaluatorError(found) from None


def tail(path: Path) -> str:
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - BLOCK_BYTES))
        return file.read().decode(errors="replace").strip()
    return ""


def _last_line(path: Path) -> str:
    """The last line that is not blank. Only as much of the file is read as it takes."""
    with path.open("rb") as file:
        length = file.seek(0, os.SEEK_END)
        for size in (BLOCK_BYTES, MAX_ANSWER_BYTES + BLOCK_BYTES):
            file.seek(max(0, length - size))
            _, newline, line = file.read().rstrip().rpartition(b"\n")
            if newline or size >= length:
                return line.decode(errors="replace")
    raise EvaluatorError(f"its last line is too long: the limit is {MAX_ANSWER_BYTES >> 20} MiB")


def _json_file(path: Path) -> object:
    if path.stat().st_size > MAX_ANSWER_BYTES:
        raise EvaluatorError(f"{path.name} is too large: the limit is {MAX_ANSWER_BYTES >> 20} MiB")
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise EvaluatorError(f"{path.name} is not JSON: {error}") from None


def _renamed(answer: Answer, names: Mapping[str, str]) -> Answer:
    renamed = {key: value for key, value in answer.items() if key not in names.values()}
    for name, key in names.items():
        value: object = answer
        for part in [key] if key in answer else key.split("."):
            value = value.get(part) if isinstance(value, dict) else None
        renamed[name] = value
    return renamed


def _matches(patterns: Mapping[str, str], needed: Collection[str], files: Sequence[Path]) -> Answer:
    answer: Answer = {}
    for name, pattern in patterns.items():
        found = next(filter(None, (_last_match(pattern, file) for file in files)), None)
        if found:
            answer[name] = _number_if_it_is_one(found)
        elif name in needed:
            where = " or ".join(file.name for file in files)
            raise EvaluatorError(f"nothing in {where} matches the pattern for {name}")
    return answer


def _last_match(pattern: str, path: Path) -> str:
    if not path.stat().st_size:
        return ""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        values = (found[1] or b"" for found in re.finditer(pattern.encode(), text, re.MULTILINE))
        return b"".join(deque(values, maxlen=1)).decode(errors="replace").strip()


def _number_if_it_is_one(text: str) -> float | str:
    try:
        return float(re.sub(r"(?<=[\d.])[dD](?=[+-]?\d)", "e", text))  # Fortran writes 1.5D+03.
    except ValueError:
        return text


def _row(path: Path, wanted: Sequence[str], takes_last: bool) -> Answer:
    """A header with the values under it, or a name and its value in each row."""
    try:
        table = Table(Source(path.name, Source.of(path).data), wanted)
        named = {column: name for name, column in table.columns(wanted).items()}
        if list(named) == [0] and len(table.header) > 1 and is_number(table.header[1]):
            return _pairs(table, named[0])
        rows = list(table.body())
        if rows[1:] and not any(map(is_number, table.rows[rows[0]])):
            del rows[0]  # It has the units.
        if len(rows) > 1 and not takes_last:
            raise InputError(
                f"{path.name} has {len(rows):,} rows of results. If the last one counts, "
                "set last_row = true."
            )
        if not rows:
            raise InputError(f"{path.name} has no row under its header.")
        row = max(rows)
        if mistake := table.row_mistake(row):
            raise InputError(mistake)
        columns = table.unused(named) | named
        return {name: _value(table, table.cell(row, j), j) for j, name in columns.items()}
    except InputError as error:
        raise EvaluatorError(str(error).removesuffix(".")) from None


def _pairs(table: Table, first_name: str) -> Answer:
    answer = {shown(table.cell(row, 0)): _value(table, table.cell(row, 1), 1) for row in table.rows}
    return answer | {first_name: _value(table, table.header[1], 1)}


def _value(table: Table, cell: Raw, column: int) -> object:
    if has_no_value(cell):
        return None
    try:
        return table.number(cell, column)
    except ValueError:
        return _number_if_it_is_one(shown(cell))
