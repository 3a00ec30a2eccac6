"""Operations that ask the results and the models. Each loads the numerics only when it runs."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from evohedra.analysis import needs as waiting
from evohedra.analysis import results
from evohedra.api.base import Context, Download, on_campaign
from evohedra.state.ranking import rank
from evohedra_schemas.base import Number, Whole
from evohedra_schemas.errors import InputError
from evohedra_schemas.findings import (
    WINDOW_PROBABILITY,
    ClusterView,
    Forecast,
    Outlook,
    RuleBook,
    Screening,
    WhatIf,
    Window,
)
from evohedra_schemas.http import Contours, Need, Points
from evohedra_schemas.roles import LOOK, WORK
from evohedra_schemas.status import Best, Result

if TYPE_CHECKING:
    from evohedra.engine.predictor import Predictor


@on_campaign("GET", "/needs", LOOK)
def needs(context: Context) -> list[Need]:
    """What waits for a person, each with its kind and its jobs."""
    repository, runner = context.repository, context.host.runner
    campaign = repository.campaign()
    ranking = rank(repository, campaign)
    return list(waiting.needs(repository, campaign, ranking, runner, runner.workers()))


@on_campaign("GET", "/front", LOOK, is_costly=True)
def front(context: Context) -> list[Result]:
    """The best measured trade-offs between the goals. The best by the first goal comes first."""
    return results.front(context.repository, context.host.prediction_runner())


@on_campaign("GET", "/best", LOOK, is_costly=True)
def best(context: Context) -> Best:
    """The best measured recipe, the best predicted one, and the best trade-offs."""
    measured = front.function(context)
    has_results = rank(context.repository).table.results.has_values.any()
    predicted = _predictor(context).favourites(1) if has_results else []
    return Best(
        measured=next(iter(measured), None),
        predicted=next(iter(predicted), None),
        front=tuple(measured),
    )


@on_campaign("POST", "/best-for", LOOK, changes=False, is_costly=True)
def best_for(context: Context, values: Mapping[str, Any]) -> Forecast | None:
    """The best predicted recipe for the contexts that have these values."""
    return next(iter(_predictor(context).knowing([values]).favourites(1, values)), None)


@on_campaign("GET", "/best-for-each", LOOK, is_costly=True)
def best_for_each(context: Context) -> list[Forecast]:
    """The best predicted recipe for each context."""
    if not context.repository.campaign().problem.contexts:
        raise InputError('The problem has no context. Give a variable role = "context".')
    predictor = _predictor(context)
    return [found for one in predictor.contexts() for found in predictor.favourites(1, one)]


@on_campaign("POST", "/window", LOOK, changes=False, is_costly=True)
def window(
    context: Context,
    point: Mapping[str, Any] | None = None,
    probability: Number = WINDOW_PROBABILITY,
) -> Window:
    """Ranges in which every limit is likely to be met: around the point, or else the widest."""
    from evohedra.engine import regions

    return regions.window(_predictor(context).knowing([point or {}]), point, probability)


@on_campaign("POST", "/contours", LOOK, changes=False, is_costly=True)
def contours(
    context: Context,
    axes: Annotated[list[str] | None, Field(description="Two variables, or a mixture.")] = None,
    point: Mapping[str, Any] | None = None,
) -> Contours:
    """A contour of each goal through the point, by default the best recipe, as Plotly takes it."""
    from evohedra.report import sections

    return sections.contours_of(
        context.repository, _predictor(context).knowing([point or {}]), axes or (), point
    )


@on_campaign("POST", "/predict", LOOK, changes=False, is_costly=True)
def predict(context: Context, points: Points) -> list[Forecast]:
    """What the stored models expect of these recipes, with 95 % intervals."""
    return _predictor(context).knowing(points).predict(points)


@on_campaign("POST", "/what-if", LOOK, changes=False, is_costly=True)
def what_if(context: Context, point: Mapping[str, Any]) -> WhatIf:
    """The same for one recipe, with its chance of failure and whether it is far from all data."""
    return _predictor(context).knowing([point]).what_if(point)


@on_campaign("GET", "/outlook", LOOK, is_costly=True)
def outlook(context: Context) -> list[Outlook]:
    """What one more batch is likely to gain in each goal."""
    return _predictor(context).outlooks()


@on_campaign("GET", "/models", LOOK)
def models(context: Context) -> list[ClusterView]:
    """The models that were tried for each cluster, and their errors."""
    from evohedra.engine import clusters

    return clusters.views(context.repository)


@on_campaign("POST", "/pin", WORK, status=204)
def pin(
    context: Context,
    model: Annotated[
        str | None, Field(description="A listed model, or null to take all pins away.")
    ],
    cluster: Whole | None = None,
) -> None:
    """Uses this model from now on, whatever its error."""
    from evohedra.operations import pins

    pins.pin(context.repository, model, cluster)


@on_campaign("GET", "/screen", LOOK, is_costly=True)
def screen(context: Context, objective: str | None = None, penalty: Number = 0.002) -> Screening:
    """The variables that matter for an objective, by default the first goal."""
    from evohedra.analysis import explaining

    results = explaining.of_campaign(context.repository, objective)
    return explaining.screen(results, context.host.prediction_runner(), penalty)


@on_campaign("POST", "/rules", LOOK, changes=False, is_costly=True)
def rules(context: Context, objective: str | None = None, points: Points = ()) -> RuleBook:
    """The results as rules that a person can read, and what they give for these points."""
    from evohedra.analysis import explaining

    results = explaining.of_campaign(context.repository, objective)
    return explaining.rules(results, context.host.prediction_runner(), list(map(dict, points)))


@on_campaign("GET", "/report", LOOK, is_costly=True)
def report(context: Context, analyse: bool = True) -> Download:
    """The report, as a page that works offline. Without `analyse` it has the last analysis."""
    from evohedra.analysis import findings
    from evohedra.report import page

    repository = context.repository
    if analyse:
        findings.refresh(repository, context.host.prediction_runner())
    html = page.report(repository, context.host.runner)
    return Download(f"{repository.name}-report.html", [html])


@on_campaign("GET", "/charts", LOOK, is_costly=True)
def charts(context: Context) -> dict[str, dict[str, Any]]:
    """The report's charts, each with the `data` and the `layout` that Plotly takes."""
    from evohedra.report import sections

    return sections.charts(context.repository)


def _predictor(context: Context) -> "Predictor":
    from evohedra.engine.predictor import Predictor

    return Predictor.of(context.repository, context.host.prediction_runner())
