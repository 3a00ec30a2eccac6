"""Puts the answers together as HTML: a file that stands alone, or a live page."""

import functools
import importlib.resources
import os
import secrets
from pathlib import Path
from typing import Any

import jinja2

from evohedra.analysis import findings, status
from evohedra.engine import clusters
from evohedra.report import coverage, outcome, trust
from evohedra.runners.base import Runner
from evohedra.state import files, suspects, versions
from evohedra.state.ranking import rank, summary
from evohedra.state.repository import Repository, now
from evohedra_schemas import wording
from evohedra_schemas.errors import ConflictError
from evohedra_schemas.records import Individual

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("evohedra.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["figure"] = wording.figure
_TEMPLATES.globals.update(wording=wording)


def render(template: str, **context: Any) -> str:
    """Only scripts that carry this page's nonce run, whatever a user's text might hold."""
    return _TEMPLATES.get_template(template).render(nonce=secrets.token_urlsafe(16), **context)


@functools.cache
def plotly() -> str:
    return (importlib.resources.files("plotly") / "package_data" / "plotly.min.js").read_text(
        "utf-8"
    )


def write(repository: Repository, runner: Runner, path: Path) -> None:
    if path.is_file() and path.suffix.lower() not in (".html", ".htm") and path.stat().st_size:
        raise ConflictError(f"{path} exists and is no HTML file. Choose another.")
    files.write(path, campaign_page(repository, runner, live=False).encode())


def campaign_page(repository: Repository, runner: Runner, live: bool) -> str:
    campaign, results = repository.campaign(), suspects.believed(repository)
    problem, ranking = campaign.problem, rank(repository, campaign)
    groups, front, views = ranking.groups, ranking.front, clusters.views(repository)
    individuals = repository.unchanging(Individual)
    slow, current = findings.stored(repository)
    jobs, replicated = status.unresolved(repository), outcome.margins(results, groups)
    modelled = {
        one.objective: one.margin for one in (slow.explanations if slow else ()) if one.margin
    }
    # A few replicates give a very wide margin, so for progress the model's noise comes first.
    noises = replicated | modelled
    expected_gains = {
        one.objective: one.expected_gain for one in (slow.explanations if slow and current else ())
    }
    return render(
        "campaign.html",
        live=live,
        plotly=None if live else plotly(),
        made=now(),
        problem=problem,
        status=status.status(repository, runner, ranking),
        leaders=front[:12] if len(problem.goals) > 1 else [summary(group) for group in groups[:5]],
        margins=modelled | replicated,
        replicated=bool(replicated),
        pareto=outcome.pareto(problem, results, front),
        progress=[
            outcome.progress(
                goal, results, groups, noises.get(goal.name), expected_gains.get(goal.name)
            )
            for goal in problem.goals
        ],
        trust=[
            trust.trust(objective.name, results, individuals) for objective in problem.objectives
        ],
        clusters=views,
        analysis=slow,
        current=current,
        maps=coverage.maps(
            versions.widened(campaign.problems, results),
            results,
            {id: v.number for v in views for id in v.members},
        ),
        troubled=[job for job in jobs if job.state in ("overdue", "failed") or job.flag],
        flower=flower
        if (flower := os.environ.get("EVOHEDRA_FLOWER_URL", "")).startswith("http")
        else None,
    )
