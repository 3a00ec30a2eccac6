"""An error as an answer: data for a program, and a page for a browser."""

import json
import logging
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from evohedra.api.wire import STATUS_OF
from evohedra.http import html
from evohedra.http.rates import TooOftenError
from evohedra.http.site import site_of
from evohedra_schemas.errors import AccessError, EvohedraError, InputError, StoreError

log = logging.getLogger("evohedra")


class UnknownCallerError(AccessError):
    pass


class TooLargeError(InputError):
    pass


_STATUS = STATUS_OF | {UnknownCallerError: 401, TooLargeError: 413, TooOftenError: 429}


def failure(request: Request, error: EvohedraError, status: int | None = None) -> Response:
    status = status or _STATUS.get(type(error), 422)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    if isinstance(error, TooOftenError):
        headers["Retry-After"] = str(error.seconds)
    elif isinstance(error, StoreError):  # Its words may name hosts, files or another campaign.
        log.warning("store error", extra={"error": str(error)})
        error = StoreError("The server cannot use its store. Its log says why.")
    if "text/html" not in request.headers.get("accept", ""):
        mistakes = [dict(one) for one in error.mistakes]
        body = {"detail": str(error), "code": error.code, "mistakes": mistakes}
        # Users' text may hold halves of characters.
        content = json.dumps(body, ensure_ascii=False).encode(errors="replace")
        return Response(content, status, headers, "application/json")
    if status == 401:
        root = site_of(request).root
        wanted = request.scope["path"].removeprefix(root)
        then = f"?next={quote(wanted)}" if wanted != "/" else ""
        return RedirectResponse(f"{root}/login{then}", 303)
    response = html.show(
        request, "error.html", status, text=str(error).encode(errors="replace").decode()
    )
    response.headers.update(headers)
    return response
