"""The sections of the report that have charts. The page and the notebook figures both use them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from evohedra.analysis import findings
from evohedra.engine import clusters
from evohedra.report import best, coverage, progress, trust
from evohedra.report.charts import Chart
from evohedra.state import versions
from evohedra.state.ranking import Ranking, rank
from evohedra.state.repository import Repository
from evohedra_schemas.findings import ClusterView
from evohedra_schemas.records import Analysis, Individual

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(frozen=True)
class Sections:
    ranking: Ranking
    analysis: Analysis | None
    analysis_is_current: bool
    margins: dict[str, float]
    """For each objective, half of a 95 % interval for one measurement."""
    has_replicates: bool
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
    replicate_margins = best.margins(results, ranking.groups)
    model_margins = {one.objective: one.margin for one in explanations if one.margin}
    # A few replicates give a very wide margin, so for progress the model's noise comes first.
    noise = replicate_margins | model_margins
    gains = {one.objective: one.expected_gain for one in explanations} if is_current else {}
    return Sections(
        ranking=ranking,
        analysis=analysis,
        analysis_is_current=is_current,
        margins=model_margins | replicate_margins,
        has_replicates=bool(replicate_margins),
        clusters=cluster_views,
        pareto=best.pareto(problem, results, ranking.front),
        progress=[
            progress.progress(
                goal, results, ranking.groups, noise.get(goal.name), gains.get(goal.name)
            )
            for goal in problem.goals
        ],
        trust=[
            trust.trust(one.name, results, individuals)
            for one in problem.searched
            if not problem.is_known(one.name)
        ],
        maps=coverage.maps(versions.widened(campaign.problems, results), results, cluster_of),
    )


def figures(repository: Repository) -> "dict[str, Figure]":
    """The report's charts as Plotly figures, by the names that `Campaign.figures` lists."""
    from plotly.graph_objects import Figure

    found = sections(repository)
    charts = {"pareto": found.pareto}
    charts |= {f"progress/{one.objective}": one.chart for one in found.progress}
    charts |= {f"trust/{one.objective}": one.chart for one in found.trust}
    charts |= {one.name: one.chart for one in found.maps}
    # The page has no template, and Plotly's own would change the colours.
    return {
        name: Figure(chart["data"], chart["layout"] | {"template": "none"})
        for name, chart in charts.items()
        if chart
    }
