"""What is best so far?"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evohedra.report import charts
from evohedra.report.charts import GREY, ORANGE, Chart
from evohedra.state.means import summary
from evohedra.state.ranking import Ranking
from evohedra_schemas import wording
from evohedra_schemas.direction import utility
from evohedra_schemas.objectives import Objective
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Measurement
from evohedra_schemas.status import Result
from evohedra_worker import rank_correlation

MAX_LISTED_ON_FRONT = 200
LISTED_FOR_ONE_GOAL = 5


@dataclass(frozen=True)
class TradeOffs:
    chart: Chart
    names: list[str]
    """The objectives that can be on an axis."""
    drawn: tuple[str, str]
    choices: dict[str, Any]
    """For the page's script: each one's axis, and each trace's points with all their values."""


def leaders(problem: Problem, ranking: Ranking) -> list[Result]:
    """The results for the table of the best. A very long front is thinned from end to end."""
    if len(problem.goals) == 1:
        return [ranking.summary(group) for group in ranking.leading(LISTED_FOR_ONE_GOAL)]
    count = len(ranking.front)
    places = np.linspace(0, count - 1, min(count, MAX_LISTED_ON_FRONT)).round().astype(int)
    return [ranking.front[place] for place in places]


def trade_offs(
    problem: Problem, results: Sequence[Measurement], ranking: Ranking
) -> TradeOffs | None:
    """Two objectives against each other, at first the goals that conflict most."""
    wanted = sorted(
        (one for one in problem.objectives if one.is_wanted), key=lambda one: not one.goal
    )
    if len(wanted) < 2 or not results:
        return None
    measured = [summary([result]) for result in results[charts.thinned(len(results))]]
    x, y = _most_conflicting(problem.goals, measured) if len(problem.goals) > 2 else wanted[:2]
    front, ruled_out = ranking.front, ranking.ruled_out()
    front_name = "best trade-offs (Pareto front)" if len(problem.goals) > 1 else "best"

    def values(result: Result, objectives: Sequence[Objective]) -> list[float]:
        known = result.values | result.adjusted
        return [known.get(one.name, np.nan) for one in objectives]

    def dots(name: str, shown: Sequence[Result], **marker: object) -> charts.Trace:
        xs, ys = np.reshape([values(result, [x, y]) for result in shown], (-1, 2)).T
        return charts.dots(name, xs, ys, [one.name or one.id for one in shown], **marker)

    def point(result: Result) -> dict[str, object]:
        told = wording.values(problem.shown(result.values), result.bounds)
        text = (
            f"{result.name or result.id}: {told}. Recipe: {wording.recipe(problem, result.point)}."
        )
        if missed := _missed_limits(wanted, result):
            text += f" It misses the limit of {' and '.join(missed)}."
        if result.id in ruled_out:
            text += f" It breaks {ruled_out[result.id]}."
        return {"values": charts.numbers(values(result, wanted)), "text": text}

    traces = [
        dots("measured", measured, color=GREY, opacity=0.6),
        dots(front_name, front, color=ORANGE, size=10),
    ]
    chart = charts.chart(
        traces,
        x.name,
        y.name,
        xaxis=charts.ticks(x.levels),
        yaxis=charts.ticks(y.levels),
        hovermode="closest",
        hoverlabel={"bgcolor": "white", "font": {"color": "black"}},
    )
    choices = {
        "axes": [
            {"title": {"text": charts.text(one.name)}, **charts.ticks(one.levels)} for one in wanted
        ],
        "points": [list(map(point, shown)) for shown in (measured, front)],
    }
    return TradeOffs(chart, [one.name for one in wanted], (x.name, y.name), choices)


def _missed_limits(objectives: Sequence[Objective], result: Result) -> list[str]:
    known = result.values | result.adjusted
    return [
        one.name for one in objectives if one.name in known and not one.accepts(known[one.name])
    ]


def _most_conflicting(goals: Sequence[Objective], results: Sequence[Result]) -> Sequence[Objective]:
    def agreement(pair: Sequence[Objective]) -> float:
        rows = [
            [utility(goal, result.values[goal.name]) for goal in pair]
            for result in results
            if all(goal.name in result.values for goal in pair)
        ]
        if len(rows) < 3 or not np.ptp(rows, axis=0).all():
            return 1
        return rank_correlation(*np.transpose(rows))

    return min(itertools.combinations(goals, 2), key=agreement)
