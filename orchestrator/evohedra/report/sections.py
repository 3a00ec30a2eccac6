"""The sections of the report that have charts. The page and the notebook figures both use them."""

from collections.abc import Sequence
from dataclasses import dataclass

from evohedra.analysis import findings
from evohedra.engine import clusters
from evohedra.report import best, coverage, progress, trust
from evohedra.report.charts import Chart
from evohedra.state import versions
from evohedra.state.ranking import Ranking, rank
from evohedra.state.repository import Repository
from evohedra_schemas.findings import ClusterView, Validation
from evohedra_schemas.records import Analysis, Individual


@dataclass(frozen=True)
class Sections:
    ranking: Ranking
    analysis: Analysis | None
    analysis_is_current: bool
    clusters: Sequence[ClusterView]
    pareto: Chart | None
    progress: list[progress.Progress]
    trust: list[trust.Trust]
    maps: list[coverage.Map]


def sections(repository: Repository) -> Sections:
    campaign = repository.campaign()
    problem = campaign.problem
    ranking = rank(repository, campaign)
    results = [one for one in repository.results() if one.trial not in ranking.suspect_trials]
    cluster_views = clusters.views(repository)
    cluster_of = {id: view.number for view in cluster_views for id in view.members}
    individuals = repository.unchanging(Individual)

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
        pareto=best.pareto(problem, results, ranking.front),
        progress=[
            progress.progress(
                goal, results, ranking.groups, noise.get(goal.name), outlooks.get(goal.name)
            )
            for goal in problem.goals
        ],
        trust=[
            trust.trust(one.name, results, individuals, validations.get(one.name, Validation()))
            for one in problem.searched
            if not problem.is_known(one.name)
        ],
        maps=coverage.maps(versions.widened(campaign.problems, results), results, cluster_of),
    )


def charts(repository: Repository) -> dict[str, Chart]:
    """By the names that `Campaign.figures` lists."""
    found = sections(repository)
    charts = {"pareto": found.pareto}
    charts |= {f"progress/{one.objective}": one.chart for one in found.progress}
    charts |= {f"trust/{one.objective}": one.chart for one in found.trust}
    charts |= {one.name: one.chart for one in found.maps}
    return {name: chart for name, chart in charts.items() if chart}
