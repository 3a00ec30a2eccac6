"""The sections of the report that have charts. The page and the notebook figures both use them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from evohedra.analysis import findings
from evohedra.engine import clusters, regions
from evohedra.engine.predictor import Predictor
from evohedra.report import best, contours, coverage, plates, progress, trust
from evohedra.report.charts import Chart
from evohedra.state.ranking import Ranking, rank
from evohedra.state.repository import Repository
from evohedra_schemas.findings import ClusterView, Surface, Validation, Window
from evohedra_schemas.http import Contours
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Analysis, Individual, Measurement

MAX_READ = 1500
"""The charts that need whole records take this many, so that a large campaign is quick to show."""


@dataclass(frozen=True)
class Sections:
    ranking: Ranking
    analysis: Analysis | None
    analysis_is_current: bool
    clusters: Sequence[ClusterView]
    trade_offs: best.TradeOffs | None
    progress: list[progress.Progress]
    trust: list[trust.Trust]
    maps: list[coverage.Map]
    controls: list[plates.Controls]
    contours: Contours


def sections(repository: Repository) -> Sections:
    campaign = repository.campaign()
    problem = campaign.problem
    ranking = rank(repository, campaign)
    results = _sample(ranking)
    cluster_views = clusters.views(repository)
    cluster_of = {id: view.number for view in cluster_views for id in view.members}
    latest = ranking.records(ranking.believed[-MAX_READ:])
    individuals = repository.get(Individual, {one.individual for one in latest if not one.imported})

    analysis, is_current = findings.stored(repository)
    explanations = analysis.explanations if analysis else ()
    noise = {one.objective: one.margin for one in explanations}
    validations = {one.objective: one.validation for one in explanations}
    outlooks = {one.objective: one for one in analysis.outlooks} if analysis and is_current else {}
    return Sections(
        ranking=ranking,
        analysis=analysis,
        analysis_is_current=is_current,
        clusters=cluster_views,
        trade_offs=best.trade_offs(problem, results, ranking),
        progress=[
            progress.progress(problem, goal, ranking, noise.get(goal.name), outlooks.get(goal.name))
            for goal in problem.goals
        ],
        trust=[
            trust.trust(one.name, latest, individuals, validations.get(one.name, Validation()))
            for one in problem.searched
            if not problem.is_known(one.name)
        ],
        maps=coverage.maps(campaign.problems, ranking, cluster_of),
        controls=list(plates.controls(problem, ranking)),
        contours=_drawn(problem, analysis.surface, results, analysis.window)
        if analysis
        else Contours(),
    )


def contours_of(
    repository: Repository,
    predictor: Predictor,
    axes: Sequence[str],
    point: Mapping[str, Any] | None,
) -> Contours:
    analysis, is_current = findings.stored(repository)
    window = analysis.window if analysis and is_current else findings.likely_window(predictor)
    surface = regions.surface(predictor, axes, point)
    return _drawn(predictor.observations.problem, surface, _sample(rank(repository)), window)


def _sample(ranking: Ranking) -> list[Measurement]:
    """From the first result to the last."""
    return ranking.records(ranking.believed[:: ranking.believed_count // MAX_READ + 1])


def _drawn(
    problem: Problem, surface: Surface | None, results: Sequence[Measurement], window: Window | None
) -> Contours:
    """A stored surface may be of variables that are gone."""
    if not (surface and problem.columns.keys() >= set(surface.axes)):
        return Contours()
    found = contours.contours(problem, surface, results, window)
    charts = {f"contour/{one.objective}": one.chart for one in found}
    return Contours(axes=surface.axes, caption=contours.caption(problem, surface), charts=charts)


def charts(repository: Repository) -> dict[str, Chart]:
    """By the names that `Campaign.figures` lists."""
    found = sections(repository)
    charts = {"pareto": found.trade_offs.chart if found.trade_offs else None}
    charts |= {f"progress/{one.objective}": one.chart for one in found.progress}
    charts |= {f"trust/{one.objective}": one.chart for one in found.trust}
    charts |= {one.name: one.chart for one in found.maps}
    charts |= {one.name: one.chart for one in found.controls}
    return {name: chart for name, chart in charts.items() if chart}
