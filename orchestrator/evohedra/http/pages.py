"""The report as live pages."""

import secrets
from urllib.parse import parse_qs

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from evohedra import status
from evohedra.http.guard import COOKIE, cookie_for
from evohedra.http.parts import Opened, Running
from evohedra.report import analysis, page

routes = APIRouter(include_in_schema=False)
_HEADERS = {"X-Frame-Options": "DENY", "Cache-Control": "no-store"}


@routes.get("/")
def campaigns(service: Running) -> Response:
    listed = [
        status.status(service.watched(name).history, service.runner)
        for name in service.store.campaigns()
    ]
    return HTMLResponse(page.render("campaigns.html", campaigns=listed), headers=_HEADERS)


@routes.get("/campaigns/{name}")
def campaign(campaign: Opened, service: Running) -> Response:
    html = page.campaign_page(campaign.history, campaign.runner, live=True)
    service.in_background(
        campaign.name, lambda: analysis.refresh(campaign.history, campaign.runner)
    )
    return HTMLResponse(html, headers=_HEADERS)


@routes.get("/plotly.js")
def plotly() -> Response:
    return Response(
        page.plotly(),
        media_type="text/javascript",
        headers={"Cache-Control": "private, max-age=86400"},
    )


@routes.get("/login")
def login_form() -> Response:
    return HTMLResponse(page.render("login.html", wrong=False), 401, _HEADERS)


@routes.post("/login")
async def login(request: Request) -> Response:
    given = parse_qs((await request.body()).decode(errors="replace")).get("token", [""])[0].strip()
    if not secrets.compare_digest(given.encode(), request.app.state.token.encode()):
        return HTMLResponse(page.render("login.html", wrong=True), 401, _HEADERS)
    response = RedirectResponse("/", 303)
    response.set_cookie(
        COOKIE,
        cookie_for(given),
        httponly=True,
        samesite="strict",
        secure=request.url.scheme == "https",
    )
    return response
