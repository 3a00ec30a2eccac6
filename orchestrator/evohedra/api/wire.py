"""Where an operation's arguments stand in a request. The server and its client both go by this.

An argument that the path names is in the path. One called `body` is the whole body, and the others
are then in the query. Otherwise they are the keys of a JSON body, or for GET and DELETE the query.
One called `query` has the whole query as its fields. Whatever changes something also takes `note`.
"""

import functools
import inspect
import json
import re
from dataclasses import dataclass
from typing import Any, BinaryIO

from pydantic import TypeAdapter, ValidationError

from evohedra.api.base import Download, Operation
from evohedra.tables.cells import Row
from evohedra.tables.source import FrameSource, Source
from evohedra_schemas import errors
from evohedra_schemas.errors import EvohedraError, InputError
from evohedra_schemas.http import Failure, Note
from evohedra_schemas.mistakes import Sentence
from evohedra_schemas.status import Status

CELLS = "application/vnd.evohedra.cells+json"
"""A DataFrame, as its cells and the names of its rows."""
NOTES_HEADER = "evohedra-notes"
"""What the operation logged for its user, such as a column that was left out."""

STATUS_OF: dict[type[EvohedraError], int] = {
    errors.InputError: 422,
    errors.InfeasibleError: 422,
    errors.TaskError: 422,
    errors.AccessError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.NotReadyError: 409,
    errors.StoreError: 503,
}

Parameters = dict[str, inspect.Parameter]
_Cells = tuple[list[Row], list[str]]


@dataclass(frozen=True)
class Layout:
    in_path: Parameters
    in_query: Parameters
    in_json: Parameters
    body: inspect.Parameter | None
    answer: Any
    gives_status: bool
    """One that has no answer of its own gives the campaign's status, unless its code is 204."""

    @property
    def takes_file(self) -> bool:
        return self.body is not None and self.body.annotation in (Source, BinaryIO)

    @property
    def gives_file(self) -> bool:
        return self.answer is Download

    @functools.cached_property
    def answers(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.answer)


@functools.cache
def layout(operation: Operation[..., Any]) -> Layout:
    signature = inspect.signature(operation.function)
    _, *rest = signature.parameters.values()
    parameters = {one.name: one for one in rest}
    if operation.changes and operation.method != "GET":
        kind = inspect.Parameter.KEYWORD_ONLY
        parameters["note"] = inspect.Parameter("note", kind, default=None, annotation=Note | None)
    body = parameters.pop("body", None)
    named = re.findall(r"{(\w+)", operation.path)
    in_path = {name: parameters.pop(name) for name in named if name in parameters}
    has_json = not body and operation.method in ("POST", "PUT")
    gives_status = signature.return_annotation is None and operation.status != 204
    answer = Status if gives_status else signature.return_annotation
    in_query, in_json = ({}, parameters) if has_json else (parameters, {})
    return Layout(in_path, in_query, in_json, body, answer, gives_status)


def table_content(file: Source) -> tuple[bytes, str]:
    """The body of a request that sends this table, and its media type."""
    if isinstance(file, FrameSource):
        return json.dumps([file.rows, list(file.row_names)]).encode(), CELLS
    return file.data, "application/octet-stream"


def as_table(file: Source, media_type: str) -> Source:
    """The table in a request's body: the file itself, or else the cells of a DataFrame."""
    if media_type != CELLS:
        return file
    try:
        rows, names = TypeAdapter(_Cells).validate_json(file.data)
    except ValidationError:
        rows, names = [], []
    if len(rows) != len(names) + 1 or len(set(map(len, rows))) != 1:
        raise InputError("The body is no table of cells.")
    return FrameSource(
        file.name, b"", decimal=file.decimal, page=file.page, rows=rows, row_names=names
    )


def as_error(failure: Failure) -> EvohedraError:
    kind = next((one for one in STATUS_OF if one.code == failure.code), InputError)
    return kind(*map(Sentence.from_mistake, failure.mistakes))
