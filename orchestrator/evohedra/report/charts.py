"""Plotly figures as plain data.

Plotly reads some markup in text, so users' text is escaped here.
"""

import html
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

Chart = dict[str, Any]
"""The data and the layout of a Plotly figure."""
Trace = dict[str, Any]

BLUE = "#1f5fa8"
ORANGE = "#d9731a"
GREY = "#9aa5b1"
PALE = "rgba(31,95,168,0.14)"
SCALE = [[0, "#eef3f9"], [1, "#123c6b"]]
MAX_POINTS = 800


def text(label: object) -> str:
    return html.escape(str(label), quote=False)


def texts(labels: Iterable[object]) -> list[str]:
    return [text(label) for label in labels]


def thinned(count: int) -> slice:
    """Every so many points, so that a chart stays quick."""
    return slice(None, None, count // MAX_POINTS + 1)


def numbers(values: ArrayLike) -> list[Any]:
    return [
        float(f"{value:.6g}") if np.isfinite(value) else None for value in np.asarray(values, float)
    ]


def line(name: str, x: ArrayLike, y: ArrayLike, colour: str, **style: Any) -> Trace:
    return {
        "name": name,
        "x": numbers(x),
        "y": numbers(y),
        "mode": "lines",
        "line": {"color": colour, **style},
    }


def dots(name: str, x: ArrayLike, y: ArrayLike, ids: Sequence[str], **marker: Any) -> Trace:
    return {
        "name": name,
        "x": numbers(x),
        "y": numbers(y),
        "mode": "markers",
        "text": texts(ids),
        "marker": {"size": 6, **marker},
    }


def ticks(levels: Sequence[str] | None) -> dict[str, Any]:
    """Those of an axis for an objective, which name its levels if it has any."""
    return {"tickvals": list(range(len(levels))), "ticktext": texts(levels)} if levels else {}


def chart(traces: list[Trace], x: str = "", y: str = "", height: int = 340, **layout: Any) -> Chart:
    def axis(title: str, name: str) -> dict[str, Any]:
        return {
            "title": {"text": text(title)},
            "automargin": True,
            "zeroline": False,
            "gridcolor": "#edf0f4",
            **layout.pop(name, {}),
        }

    return {
        "data": traces,
        "layout": {
            "height": height,
            "margin": {"l": 50, "r": 20, "t": 30, "b": 45},
            "font": {"family": "system-ui, sans-serif", "size": 13, "color": "#27313d"},
            # Against the top of the whole chart, so that a legend of several rows makes room.
            "legend": {"orientation": "h", "yref": "container", "y": 1, "yanchor": "top", "x": 0},
            "xaxis": axis(x, "xaxis"),
            "yaxis": axis(y, "yaxis"),
            **layout,
        },
    }
