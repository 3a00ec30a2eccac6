"""What is best so far?"""

from collections.abc import Sequence

from evohedra.report import charts
from evohedra.report.charts import GREY, ORANGE, Chart
from evohedra.state.means import summary
from evohedra.state.ranking import Ranking
from evohedra_schemas.exchange import Result
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Measurement

LISTED_ON_FRONT = 12
LISTED_FOR_ONE_GOAL = 5


def leaders(problem: Problem, ranking: Ranking) -> list[Result]:
    """The results for the table of the best."""
    if len(problem.goals) > 1:
        return ranking.front[:LISTED_ON_FRONT]
    return [ranking.summary(group) for group in ranking.leading(LISTED_FOR_ONE_GOAL)]


def pareto(
    problem: Problem, results: Sequence[Measurement], front: Sequence[Result]
) -> Chart | None:
    """The first two objectives against each other. Goals come before limits."""
    wanted = [objective for objective in problem.objectives if objective.is_wanted]
    if len(wanted) < 2 or not results:
        return None
    goals_first = sorted(wanted, key=lambda objective: not objective.goal)
    x, y = (objective.name for objective in goals_first[:2])

    def dots(name: str, shown: Sequence[Result], **marker: object) -> charts.Trace:
        return charts.dots(
            name,
            [result.adjusted.get(x, result.values[x]) for result in shown],
            [result.adjusted.get(y, result.values[y]) for result in shown],
            [result.id for result in shown],
            **marker,
        )

    with_both = [result for result in results if {x, y} <= result.values.keys()]
    measured = [summary([result]) for result in with_both[charts.thinned(len(with_both))]]
    on_front = [result for result in front if {x, y} <= result.values.keys()]
    front_name = "best trade-offs (Pareto front)" if len(problem.goals) > 1 else "best"
    traces = [
        dots("measured", measured, color=GREY, opacity=0.6),
        dots(front_name, on_front, color=ORANGE, size=10),
    ]
    xaxis, yaxis = (charts.ticks(objective.levels) for objective in goals_first[:2])
    return charts.chart(traces, x, y, xaxis=xaxis, yaxis=yaxis)
