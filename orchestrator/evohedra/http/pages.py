"""The report as live pages."""

import secrets
from urllib.parse import parse_qs

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from evohedra.analysis import findings, status
from evohedra.http.access import COOKIE, cookie_for
from evohedra.http.dependencies import OpenCampaign, RunningScheduler
from evohedra.report import page

routes = APIRouter(include_in_schema=False)
_HEADERS = {"X-Frame-Options": "DENY", "Cache-Control": "no-store"}


@routes.get("/")
def campaigns(scheduler: RunningScheduler) -> Response:
    listed = [
        status.status(scheduler.served(name).repository, scheduler.runner)
        for name in scheduler.database.names()
    ]
    return HTMLResponse(page.render("campaigns.html", campaigns=listed), headers=_HEADERS)


@routes.get("/campaigns/{name}")
def campaign(campaign: OpenCampaign, scheduler: RunningScheduler) -> Response:
    html = page.campaign_page(campaign.repository, campaign.runner, live=True)
    scheduler.analyse(campaign.name, lambda runner: findings.refresh(campaign.repository, runner))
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
