"""Makes a route of every operation, as `evohedra.api.wire` lays it out."""

import contextlib
import functools
import inspect
import json
import logging
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextvars import ContextVar
from dataclasses import replace
from pathlib import PurePosixPath
from typing import IO, Annotated, Any
from urllib.parse import quote

from fastapi import Body, Depends, Path, Query, Request, Response
from fastapi.responses import StreamingResponse
from fastapi.security import HTTPBearer
from pydantic import Field, create_model
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from evohedra.api import campaigns, evaluators, wire
from evohedra.api.base import Context, Download, Operation, perform
from evohedra.api.everything import OPERATIONS
from evohedra.http import idempotency, long_polls
from evohedra.http.site import Route, context_of, site_of
from evohedra.tables.limits import MAX_BYTES as MAX_SHEET_BYTES
from evohedra.tables.source import Source
from evohedra_schemas.base import Contract
from evohedra_schemas.errors import InputError
from evohedra_schemas.http import MAX_BODY_BYTES, Failure

MAX_NOTES_CHARS = 2000
"""A proxy takes only some 4 KiB of headers."""
_SPOOLED_BYTES = 2**20

# An SVG or a PDF can hold scripts, so a browser gets those as downloads, like all other files.
IMAGE_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
}
_FILE_BODY = {
    "requestBody": {
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
    }
}
_HOW_TO_READ = {
    "file": (
        Annotated[str, Field(max_length=4096, description="What messages call it.")],
        "the sheet",
    ),
    "encoding": (str | None, None),
    "decimal": (str | None, None),
    "page": (Annotated[str | None, Field(description="The one page of a workbook.")], None),
}
_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)


class _NoteTaker(logging.Handler):
    """Keeps for the caller what an operation would have logged in their own program."""

    def emit(self, record: logging.LogRecord) -> None:
        if (notes := _notes.get()) is not None:
            notes.append(record.getMessage())
        elif logging.lastResort and not logging.getLogger().handlers:
            logging.lastResort.handle(record)


_NOTE_TAKER = _NoteTaker(logging.WARNING)


def routes() -> Iterator[Route]:
    logging.getLogger("evohedra").addHandler(_NOTE_TAKER)
    for operation in OPERATIONS:
        layout = wire.layout(operation)
        takes_sheet = layout.body is not None and layout.body.annotation is Source
        yield Route(
            operation.method,
            operation.path,
            _endpoint(operation, layout),
            operation.allowed,
            operation.changes,
            operation.max_bytes or (MAX_SHEET_BYTES if takes_sheet else MAX_BODY_BYTES),
            _described(operation, layout),
        )


def _described(operation: Operation[..., Any], layout: wire.Layout) -> dict[str, Any]:
    function = operation.function
    answer = (
        {"response_class": Response} if layout.gives_file else {"response_model": layout.answer}
    )
    return answer | {
        "name": function.__name__.strip("_"),
        "description": inspect.getdoc(function),
        "tags": [function.__module__.rpartition(".")[2]],
        "status_code": operation.status,
        "openapi_extra": _FILE_BODY if layout.takes_file else None,
        # Access control has checked the token by now. This gives the docs their Authorize button.
        "dependencies": [Depends(HTTPBearer(auto_error=False))],
        "responses": {
            code: {"model": Failure} for code in (401, 403, 404, 409, 413, 422, 429, 503)
        },
    }


def _endpoint(operation: Operation[..., Any], layout: wire.Layout) -> Any:
    async def endpoint(request: Request, **given: Any) -> Response:
        given.pop("name", None)
        if layout.in_json:
            keys = given.pop("keys") or _keys_model(operation)()
            given |= dict(keys)
        context = replace(context_of(request), note=given.pop("note", None))

        async def respond() -> Response:
            async with contextlib.AsyncExitStack() as held:
                if operation.is_costly:
                    await held.enter_async_context(site_of(request).rates.costly(context.caller))
                if layout.takes_file:
                    given["body"] = await held.enter_async_context(_upload(request, layout, given))
                if operation is evaluators.lease:
                    offer = await long_polls.lease(request, context, given["body"])
                    return _response(operation, offer)
                return await run_in_threadpool(_carry_out, operation, context, given)

        is_repeatable = operation.method == "POST" and not operation.has_secret
        if operation.is_on_campaign and is_repeatable and idempotency.HEADER in request.headers:
            return await idempotency.once(context, request, respond)
        return await respond()

    endpoint.__signature__ = _signature(operation, layout)  # type: ignore[attr-defined]
    return endpoint


def _signature(operation: Operation[..., Any], layout: wire.Layout) -> inspect.Signature:
    """From which FastAPI learns what to read, check and describe."""
    empty = inspect.Parameter.empty
    found: dict[str, tuple[Any, Any]] = {"request": (Request, empty)}
    if operation.is_on_campaign:
        found["name"] = Annotated[str, Path(description="NAME, GROUP:NAME or @KEY.")], empty
    found |= {
        name: (Annotated[one.annotation, Path()], empty) for name, one in layout.in_path.items()
    }
    in_query = {name: (one.annotation, one.default) for name, one in layout.in_query.items()}
    if layout.body and layout.body.annotation is Source:
        in_query |= _HOW_TO_READ
    found |= {
        name: (Annotated[kind, Query()], default) for name, (kind, default) in in_query.items()
    }
    if layout.body and not layout.takes_file:
        found["body"] = Annotated[layout.body.annotation, Body()], layout.body.default
    if layout.in_json:
        model = _keys_model(operation)
        is_needed = any(one.default is empty for one in layout.in_json.values())
        found["keys"] = (model, empty) if is_needed else (model | None, None)
    return inspect.Signature(
        [
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind
            )
            for name, (kind, default) in found.items()
        ]
    )


@functools.cache
def _keys_model(operation: Operation[..., Any]) -> type[Contract]:
    fields: dict[str, Any] = {
        name: (one.annotation, ... if one.default is one.empty else one.default)
        for name, one in wire.layout(operation).in_json.items()
    }
    name = f"{operation.function.__name__.title().replace('_', '')}Body"
    return create_model(name, __base__=Contract, __doc__="", **fields)


@contextlib.asynccontextmanager
async def _upload(
    request: Request, layout: wire.Layout, given: dict[str, Any]
) -> AsyncIterator[Source | IO[bytes]]:
    """An operation begins only once its file is whole, so a slow sender holds no thread."""
    assert layout.body
    try:
        if layout.body.annotation is Source:
            name, *how = map(given.pop, _HOW_TO_READ)
            sheet = Source(name, await request.body(), *how)
            media_type = request.headers.get("content-type", "")
            yield await run_in_threadpool(wire.as_table, sheet, media_type)
            return
        with tempfile.SpooledTemporaryFile(_SPOOLED_BYTES) as file:
            async for block in request.stream():
                await run_in_threadpool(file.write, block)
            file.seek(0)
            yield file
    except ClientDisconnect:
        raise InputError("The file did not arrive whole, and was not stored.") from None


def _carry_out(operation: Operation[..., Any], context: Context, given: dict[str, Any]) -> Response:
    notes: list[str] = []
    _notes.set(notes)  # Each call in a thread has a copy of the context.
    answer = perform(operation, context, given)
    if answer is None and wire.layout(operation).gives_status:
        answer = campaigns.status.function(context)
    response = _response(operation, answer)
    while len(header := quote(json.dumps(notes))) > MAX_NOTES_CHARS:
        notes = [note[: len(note) // 2] + "..." for note in notes[:10]]
    if notes:
        response.headers[wire.NOTES_HEADER] = header
    return response


def _response(operation: Operation[..., Any], answer: Any) -> Response:
    if isinstance(answer, Download):
        return _download(answer)
    if operation.status == 204:
        return Response(status_code=204)
    status = 409 if operation is evaluators.report and answer.conflicts else operation.status
    content = wire.layout(operation).answers.dump_json(answer)
    return Response(content, status, {"Cache-Control": "no-store"}, "application/json")


def _download(file: Download) -> Response:
    image_type = IMAGE_TYPES.get(PurePosixPath(file.name).suffix.lower())
    disposition = "inline" if image_type else "attachment"
    headers = {
        "Content-Disposition": f"{disposition}; filename*=UTF-8''{quote(file.name, safe='')}",
        "Content-Security-Policy": "sandbox; default-src 'none'",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-store",
    }
    media_type = image_type or file.media_type
    if isinstance(file.contents, list):
        return Response(b"".join(file.contents), headers=headers, media_type=media_type)
    if file.size is not None:
        headers["Content-Length"] = str(file.size)
    return StreamingResponse(file.contents, headers=headers, media_type=media_type)
