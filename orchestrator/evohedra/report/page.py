"""Puts the answers together as HTML: a file that stands alone, or a live page."""

import functools
import importlib.resources
import os
import secrets
from pathlib import Path
from typing import Any

import jinja2

from evohedra import clusters, files, standings, status, suspects, versions, wording
from evohedra.history import History, now
from evohedra.report import analysis, ground, outcome, trust
from evohedra.runners.base import Runner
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


def write(history: History, runner: Runner, path: Path) -> None:
    if path.is_file() and path.suffix.lower() not in (".html", ".htm") and path.stat().st_size:
        raise ConflictError(f"{path} exists and is no HTML file. Choose another.")
    files.write(path, campaign_page(history, runner, live=False).encode())


def campaign_page(history: History, runner: Runner, live: bool) -> str:
    campaign, results = history.campaign(), suspects.believed(history)
    problem, ranking = campaign.problem, standings.rank(history, campaign)
    groups, front, views = ranking.groups, ranking.front, clusters.views(history)
    individuals = history.unchanging(Individual)
    slow, current = analysis.stored(history)
    jobs, replicated = status.unresolved(history), outcome.margins(results, groups)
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
        status=status.status(history, runner, ranking),
        leaders=front[:12]
        if len(problem.goals) > 1
        else [standings.summary(group) for group in groups[:5]],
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
        maps=ground.maps(
            versions.widened(campaign.problems, results),
            results,
            {id: v.number for v in views for id in v.members},
        ),
        troubled=[job for job in jobs if job.state in ("overdue", "failed") or job.flag],
        flower=flower
        if (flower := os.environ.get("EVOHEDRA_FLOWER_URL", "")).startswith("http")
        else None,
    )
