"""The report as live pages."""

import secrets
from urllib.parse import parse_qs

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from evohedra.analysis import findings, status
from evohedra.http.dependencies import OpenCampaign, RunningScheduler
from evohedra.http.sessions import Session
from evohedra.operations import tokens
from evohedra.report import page

routes = APIRouter(include_in_schema=False)
_HEADERS = {"X-Frame-Options": "DENY", "Cache-Control": "no-store"}


@routes.get("/")
def campaigns(scheduler: RunningScheduler, request: Request) -> Response:
    listed = [
        status.status(scheduler.served(name).repository, scheduler.runner)
        for name in scheduler.database.names()
        if request.state.caller.campaign in (None, name)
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
    session = Session()
    if not secrets.compare_digest(given.encode(), request.app.state.token.encode()):
        token = tokens.identify(request.app.state.scheduler.database, given)
        if not (token and token.role == "reader"):
            return HTMLResponse(page.render("login.html", wrong=True), 401, _HEADERS)
        session = Session(token.campaign, token.id)
    response = RedirectResponse("/", 303)
    request.app.state.sessions.begin(session, request, response)
    return response
