"""Do the plates differ?"""

from collections.abc import Iterator
from dataclasses import dataclass

from evohedra.analysis.controls import ControlChart, control_charts
from evohedra.report import charts
from evohedra.report.charts import BLUE, GREY, ORANGE, Chart
from evohedra.state.ranking import Ranking
from evohedra_schemas.problem import Problem


@dataclass(frozen=True)
class Controls:
    name: str
    title: str
    chart: Chart


def controls(problem: Problem, ranking: Ranking) -> Iterator[Controls]:
    for one in control_charts(problem, ranking.table):
        title = f"{one.objective} of {one.control}"
        yield Controls(f"controls/{one.control}/{one.objective}", title, _chart(one))


def _chart(found: ControlChart) -> Chart:
    def dots(name: str, is_far_off: bool, colour: str) -> charts.Trace:
        shown = [(n, one) for n, one in enumerate(found.plates) if one.is_far_off == is_far_off]
        x = [number for number, one in shown for _ in one.ids]
        y = [value for _, one in shown for value in one.values]
        return charts.dots(
            name, x, y, [id for _, one in shown for id in one.ids], color=colour, size=9
        )

    judged = {number: one.expected for number, one in enumerate(found.plates) if one.expected}
    x = [number + side for number in judged for side in (-0.5, 0.5)]
    low, high = (
        charts.line(
            "expected from the earlier plates",
            x,
            [ends[end] for ends in judged.values() for _ in "ab"],
            GREY,
            dash="dot",
        )
        for end in (0, 1)
    )
    traces = [
        dots("measured", False, BLUE),
        dots("far off", True, ORANGE),
        low,
        high | {"showlegend": False},
    ]
    step = len(found.plates) // 20 + 1
    names = charts.texts(one.plate for one in found.plates)
    ticks = {"tickvals": list(range(len(names)))[::step], "ticktext": names[::step]}
    return charts.chart(
        [one for one in traces if one["x"]], "plate", found.objective, 280, xaxis=ticks
    )
