"""The pages. Their scripts in `static/` do all else through the operations."""

from collections.abc import Iterator
from typing import Literal

from fastapi import Request, Response

from evohedra.analysis import findings
from evohedra.api.base import persons, viewers
from evohedra.http import html
from evohedra.http.site import Route, context_of, site_of
from evohedra.report import page
from evohedra_schemas import wells
from evohedra_schemas.roles import LOOK, MANAGE, WORK

Tab = Literal["overview", "plate", "results", "what-if", "problem", "history", "settings"]


def routes() -> Iterator[Route]:
    yield Route("GET", "/", campaigns, viewers)
    yield Route("GET", "/new", new, persons)
    yield Route("GET", "/people", people, persons)
    yield Route("GET", "/campaigns/{name}", campaign, LOOK)
    yield Route("GET", "/campaigns/{name}/findings", findings_, LOOK)
    yield Route("GET", "/campaigns/{name}/{tab}", campaign, LOOK)


def campaigns(request: Request) -> Response:
    return _app(request, "campaigns", "Campaigns")


def new(request: Request) -> Response:
    return _app(request, "new", "New campaign")


def people(request: Request) -> Response:
    return _app(request, "people", "People and tokens")


def findings_(request: Request) -> Response:
    """The sections of the report, for the overview to show."""
    repository, scheduler = context_of(request).repository, site_of(request).scheduler
    sections = page.findings(repository, scheduler.runner)
    response = html.show(request, "findings.html", live=True, **sections)
    scheduler.analyses.queue(repository, lambda runner: findings.refresh(repository, runner))
    return response


def campaign(request: Request, tab: Tab = "overview") -> Response:
    context = context_of(request)
    record = context.campaign
    return _app(
        request,
        tab,
        record.name,
        campaign=record.full_name,
        key=record.key,
        group=record.group,
        identity=f"{record.first_name} {record.created.isoformat()}",
        role=context.caller.role_in(record),
        isRobust=record.problem.is_robust,
        isArchived=record.state == "archived",
        readOnly=not context.may_change(WORK),
    )


def _app(request: Request, script: str, title: str, **own: object) -> Response:
    caller = context_of(request).caller
    settings = {
        "root": site_of(request).root,
        "caller": caller.name,
        "user": caller.user,
        "isPerson": caller.is_person,
        "isAdmin": caller.is_admin,
        "worksIn": caller.groups(WORK),
        "manages": caller.groups(MANAGE),
        "readOnly": not (caller.is_admin or caller.groups(WORK)),
        "wells": wells.LAYOUTS,
        "flower": page.flower_url() if caller.is_admin else None,
    }
    return html.show(request, "app.html", script=script, title=title, settings=settings | own)
