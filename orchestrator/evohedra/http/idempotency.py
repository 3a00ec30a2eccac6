"""Lets a request take effect once, however often it is sent under one `Idempotency-Key`.

The key is stored before the request is carried out, and its answer after. So any server of the
store gives the same answer again, also after a restart.
"""

import asyncio
import contextlib
import hashlib
from collections.abc import Awaitable, Callable
from datetime import timedelta

from fastapi import Request, Response
from starlette.concurrency import run_in_threadpool

from evohedra.api.base import Context
from evohedra.http.rates import TooOftenError
from evohedra.state.repository import now
from evohedra_schemas.errors import (
    AccessError,
    ConflictError,
    InputError,
    NotFoundError,
    StoreError,
)
from evohedra_schemas.http import MAX_WAIT_SECONDS
from evohedra_schemas.records import AnswerRecord

HEADER = "idempotency-key"
PATIENCE = timedelta(seconds=2 * MAX_WAIT_SECONDS)
"""A request that has no answer after this long was cut short."""
_POLL_SECONDS = 0.05


async def once(
    context: Context, request: Request, respond: Callable[[], Awaitable[Response]]
) -> Response:
    repository = context.repository
    ours = AnswerRecord(
        campaign=repository.key,
        id=_hash(f"{context.caller.name}\n{request.headers[HEADER]}".encode()),
        request=_hash(f"{request.url.path}?{request.url.query}\n".encode() + await request.body()),
        begun=now(),
    )
    while not await run_in_threadpool(repository.insert, [ours]):
        first = await run_in_threadpool(repository.one, AnswerRecord, ours.id)
        if first and first.request != ours.request:
            raise InputError("This Idempotency-Key was used for another request. Give a new one.")
        if first and first.state == "answered":
            return Response(first.body, first.status, media_type="application/json")
        # It may have begun before this server was started, or before the store was away.
        if first and first.begun < max(now() - PATIENCE, repository.reachable_since or first.begun):
            raise ConflictError(
                "It is not known whether this request took effect when it was first sent. Look "
                "whether it did, and if not, send it anew."
            )
        await asyncio.sleep(_POLL_SECONDS)
    try:
        response = await respond()
    except (InputError, ConflictError, NotFoundError, AccessError, TooOftenError):
        await run_in_threadpool(
            repository.delete, AnswerRecord, [ours.id]
        )  # A refusal has no effect.
        raise
    except Exception:
        with contextlib.suppress(StoreError):  # So that the next try is not kept waiting.
            cut_short = ours.model_copy(update={"begun": now() - PATIENCE})
            await run_in_threadpool(repository.replace, [cut_short])
        raise
    told = {
        "state": "answered",
        "status": response.status_code,
        "body": bytes(response.body).decode(),
    }
    await run_in_threadpool(repository.replace, [ours.model_copy(update=told)])
    return response


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
