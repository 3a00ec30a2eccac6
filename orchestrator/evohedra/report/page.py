"""Puts the answers together as HTML: a file that stands alone, or a part of a live page."""

import functools
import importlib.resources
import os
import secrets
from typing import Any

import jinja2

from evohedra.analysis import status
from evohedra.report import best, knowledge
from evohedra.report.sections import sections
from evohedra.runners.base import Runner
from evohedra.state import computing
from evohedra.state.repository import Repository, now
from evohedra_schemas import wording
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Measurement
from evohedra_schemas.status import Status


@functools.cache
def templates(*packages: str) -> jinja2.Environment:
    """The report's own, its styles and scripts, and the templates of these packages."""
    loaders = [jinja2.PackageLoader(package) for package in (*packages, "evohedra.report")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([*loaders, jinja2.PackageLoader("evohedra.report", "static")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["figure"] = wording.figure
    environment.globals.update(wording=wording)
    return environment


def render(environment: jinja2.Environment, template: str, **context: Any) -> str:
    """Only scripts that carry this page's nonce run, whatever a user's text might hold."""
    return environment.get_template(template).render(nonce=secrets.token_urlsafe(16), **context)


def report(repository: Repository, runner: Runner) -> bytes:
    jobs = status.unresolved(repository)
    troubled = [job for job in jobs if job.state in ("overdue", "failed") or job.flag]
    context = findings(repository, runner)
    return standalone("report.html", made=now(), troubled=troubled, flower=flower_url(), **context)


def summary(problem: Problem, standing: Status) -> str:
    """A few lines for a notebook."""
    return render(templates(), "summary.html", problem=problem, status=standing)


def flower_url() -> str | None:
    url = os.environ.get("EVOHEDRA_FLOWER_URL", "")
    return url if url.startswith("http") else None


def standalone(template: str, **context: Any) -> bytes:
    """A page with its scripts in it."""
    script = importlib.resources.files(__package__) / "static/vendor/plotly-cartesian.min.js"
    plotly = script.read_text("utf-8")
    return render(templates(), template, plotly=plotly, live=False, **context).encode()


def findings(repository: Repository, runner: Runner) -> dict[str, Any]:
    """What the templates of the report are filled with."""
    problem = repository.campaign().problem
    found = sections(repository)
    standing = status.status(repository, runner, found.ranking)
    believed = found.ranking.believed
    leaders = best.leaders(problem, found.ranking)
    favourites = found.analysis.favourites if found.analysis else ()
    explanations = found.analysis.explanations if found.analysis else ()
    points = [one.point for one in leaders] + [one.point for one in favourites]
    favourites_measured = repository.get(Measurement, [one.id for one in favourites if one.id])
    proven = {one.objective for one in explanations if one.validation.has_skill}
    derived = computing.derived(repository.campaign().problems, points)
    return dict(  # noqa: C408
        problem=problem,
        status=standing,
        leaders=leaders,
        unproven=[one.name for one in problem.goals if not (one.formula or one.name in proven)],
        names={id: one.name for id, one in favourites_measured.items() if one.name},
        plates_with_results=len(set(zip(believed.generation, believed.plate, strict=True))),
        derived=derived[: len(leaders)],
        derived_of_favourites=derived[len(leaders) :],
        molecules=knowledge.molecules_in(problem, points),
        knowledge=list(knowledge.verdicts(problem, standing, explanations)),
        trade_offs=found.trade_offs,
        progress=found.progress,
        trust=found.trust,
        clusters=found.clusters,
        analysis=found.analysis,
        current=found.analysis_is_current,
        maps=found.maps,
        controls=found.controls,
        plate_effects=list(wording.plate_effects(found.ranking.adjusted.effects)),
        contours=found.contours,
    )
