"""Fills the templates of the pages."""

from typing import Any

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from evohedra.http.site import site_of
from evohedra.report import page

_HEADERS = {
    "X-Frame-Options": "DENY",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
}


def show(request: Request, template: str, status: int = 200, /, **context: Any) -> Response:
    text = page.render(
        page.templates("evohedra.http"), template, root=site_of(request).root, **context
    )
    return HTMLResponse(text, status, _HEADERS)
