"""A contour for each objective, with the results, the limits and the window on it."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evohedra.report import charts
from evohedra.report.charts import ORANGE, Chart, Trace
from evohedra_schemas import wording
from evohedra_schemas.base import Point
from evohedra_schemas.findings import Surface, Window
from evohedra_schemas.objectives import Objective
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Measurement
from evohedra_schemas.variables import Categorical, Range

HEIGHT = math.sqrt(3) / 2
SCALE = [[0, "#f4f7fb"], [1, "#5b93d0"]]
"""Pale enough for dark points and lines."""
INK = "#1d2733"
LIMIT_COLOURS = ("#b3261e", "#7b3fa0", "#7a5c00")
GREEN = "#12733a"

Place = tuple[Any, Any]


@dataclass(frozen=True)
class Contour:
    objective: str
    chart: Chart


def contours(
    problem: Problem, surface: Surface, results: Sequence[Measurement], window: Window | None
) -> list[Contour]:
    """One for each goal. Every limit is drawn on each."""
    plane = _Plane(problem, surface)
    wanted = [one for one in problem.objectives if one.name in surface.medians]
    shared = [*plane.limits(wanted), *plane.window(window), plane.recipe()]
    found = []
    for goal in (one for one in wanted if one.goal):
        traces = [plane.filled(goal), *plane.frame(), plane.results(goal, results), *shared]
        found.append(Contour(goal.name, plane.chart(traces)))
    return found


def caption(problem: Problem, surface: Surface) -> str:
    recipe = wording.present(problem, surface.recipe)
    fixed = {name: value for name, value in recipe.items() if name not in surface.axes}
    parts = ["The colours are the model's prediction"]
    parts += [f" at {wording.pairs(fixed)}"] * bool(fixed)
    contexts = [one.name for one in problem.contexts if one.name not in surface.recipe]
    parts += [f", over every {' and '.join(contexts)}"] * bool(contexts)
    labels = " with those labels" * any(isinstance(value, str) for value in fixed.values())
    has_amounts = any(not isinstance(value, str) for value in fixed.values())
    parts += [
        f". The points are the results{labels}",
        ", whatever their other amounts" * has_amounts,
        ".",
    ]
    has_gaps = any(None in row for rows in surface.medians.values() for row in rows)
    return "".join(parts) + " Where a recipe breaks a rule, it is left white." * has_gaps


class _Plane:
    def __init__(self, problem: Problem, surface: Surface) -> None:
        self._problem = problem
        self._surface = surface
        self._is_triangle = len(surface.axes) == 3
        self._has_labels = any(isinstance(one[0], str) for one in (surface.x, surface.y))

    def chart(self, traces: list[Trace]) -> Chart:
        if self._is_triangle:
            hidden = {"visible": False, "constrain": "domain"}
            xaxis = hidden | {"range": [-0.12, 1.12]}
            yaxis = hidden | {"range": [-0.1, HEIGHT + 0.1], "scaleanchor": "x"}
            return charts.chart(traces, height=460, xaxis=xaxis, yaxis=yaxis)
        x, y = self._surface.axes
        return charts.chart(traces, x, y, 440, xaxis=self._axis(x), yaxis=self._axis(y))

    def filled(self, objective: Objective) -> Trace:
        title = {"text": charts.text(objective.name), "side": "right"}
        bar = {"thickness": 14, "title": title, **charts.ticks(objective.levels)}
        lines = {} if self._has_labels else {"line": {"width": 0.5, "color": "white"}}
        return (
            self._grid(objective)
            | lines
            | {
                "type": "heatmap" if self._has_labels else "contour",
                "colorscale": SCALE,
                "reversescale": objective.goal == "minimize",
                "colorbar": bar,
                "hovertemplate": "%{z:.4g}<extra></extra>",
            }
        )

    def limits(self, objectives: Sequence[Objective]) -> Iterator[Trace]:
        """A line where the prediction meets each, with the side that misses it shaded."""
        colours = itertools.cycle(LIMIT_COLOURS)
        for one in objectives if not self._has_labels else ():
            sides = zip(
                (">=", "<="), ("at least", "at most"), (one.min, one.max), one.limits, strict=True
            )
            for operation, words, stated, limit in sides:
                if stated is not None and math.isfinite(limit):
                    yield self._grid(one) | {
                        "type": "contour",
                        "name": charts.text(f"{one.name} {words} {one.text(stated)}"),
                        "contours": {"type": "constraint", "operation": operation, "value": limit},
                        "line": {"color": next(colours), "width": 2},
                        "fillcolor": "rgba(90,90,90,0.22)",
                        "showlegend": True,
                        "hoverinfo": "skip",
                    }

    def window(self, window: Window | None) -> Iterator[Trace]:
        """If this plane cuts through it."""
        recipe, axes = self._surface.recipe, self._surface.axes
        if not window or any(recipe.get(name) != one for name, one in window.fixed.items()):
            return
        varied = [name for name in axes if name in window.ranges]
        is_outside = any(
            not low <= float(recipe[name] or 0) <= high
            for name, (low, high) in window.ranges.items()
            if name not in axes
        )
        if is_outside or len(varied) != 2:
            return
        (left, right), (bottom, top) = (window.ranges[name] for name in varied)
        places = []
        for pair in ((left, bottom), (right, bottom), (right, top), (left, top), (left, bottom)):
            corner: Point = dict(zip(varied, pair, strict=True))
            rest = sum(float(recipe[name] or 0) for name in axes) - sum(pair)
            places.append(self._place({**dict.fromkeys(axes, rest), **corner}))
        name = f"window ({100 * window.probability:g} %)"
        yield self._trace(name, places) | {"mode": "lines", "line": {"color": GREEN, "width": 3}}

    def recipe(self) -> Trace:
        marker = {
            "symbol": "star",
            "size": 15,
            "color": ORANGE,
            "line": {"color": "white", "width": 1},
        }
        return self._trace("this recipe", [self._place(self._surface.recipe)]) | {"marker": marker}

    def results(self, objective: Objective, results: Sequence[Measurement]) -> Trace:
        axes = self._surface.axes
        labels = {
            name: value
            for name, value in self._surface.recipe.items()
            if isinstance(self._problem.columns.get(name), Categorical) and name not in axes
        }
        shown = [
            one
            for one in results
            if objective.name in one.values
            and labels.items() <= one.point.items()
            and all(one.point.get(name) is not None for name in axes)
            and (not self._is_triangle or any(map(one.point.get, axes)))
        ]
        shown = shown[charts.thinned(len(shown))]
        texts = (
            f"{one.name or one.trial}: {objective.text(one.values[objective.name])}"
            for one in shown
        )
        return self._trace("results", [self._place(one.point) for one in shown]) | {
            "text": charts.texts(texts),
            "hoverinfo": "text",
            "marker": {"size": 6, "color": INK, "opacity": 0.65},
        }

    def frame(self) -> list[Trace]:
        if not self._is_triangle:
            return []
        corners = self._trace("", [(0, 0), (1, 0), (0.5, HEIGHT), (0, 0)])
        return [
            corners
            | {
                "mode": "lines+text",
                "text": [*charts.texts(self._surface.axes), ""],
                "textposition": ["bottom center", "bottom center", "top center", "top center"],
                "line": {"color": INK, "width": 1},
                "showlegend": False,
            }
        ]

    def _grid(self, objective: Objective) -> Trace:
        surface = self._surface
        rows = np.array(surface.medians[objective.name], float)
        return {
            "x": _cells(surface.x),
            "y": _cells(surface.y),
            "z": list(map(charts.numbers, rows)),
        }

    def _axis(self, name: str) -> dict[str, Any]:
        variable = self._problem.columns[name]
        if isinstance(variable, Categorical):
            return {"type": "category"}
        return {"type": "log" if isinstance(variable, Range) and variable.log else "linear"}

    def _place(self, point: Mapping[str, Any]) -> Place:
        values = [point.get(name) for name in self._surface.axes]
        if not self._is_triangle:
            return values[0], values[1]
        _, second, third = (amounts := np.array(values, float)) / amounts.sum()
        return second + third / 2, third * HEIGHT

    def _trace(self, name: str, places: Sequence[Place]) -> Trace:
        x, y = ([place[axis] for place in places] for axis in (0, 1))
        return {
            "name": name,
            "x": _cells(x),
            "y": _cells(y),
            "mode": "markers",
            "hoverinfo": "skip",
            "cliponaxis": False,
        }


def _cells(values: Sequence[Any]) -> list[Any]:
    return [
        charts.text(one) if isinstance(one, str) else charts.numbers([one])[0] for one in values
    ]
