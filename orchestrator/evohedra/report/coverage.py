"""Where has it searched?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import dendrogram as lay_out

from evohedra.report import charts
from evohedra.report.charts import BLUE, GREY, SCALE, Chart
from evohedra.state import versions
from evohedra.state.ranking import Ranking
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Measurement
from evohedra_schemas.variables import Categorical
from evohedra_worker import (
    Floats,
    Ints,
    Space,
    cluster_signatures,
    dendrogram,
    distinct_rows,
    space_of,
)

MAX_LEAVES = 24
MAX_ROWS = 60
MAX_COLUMNS = 40
MAX_LABEL_CHARS = 60


@dataclass(frozen=True)
class Map:
    name: str
    """Its key in `Campaign.figures`."""
    title: str
    caption: str
    chart: Chart


def maps(problems: Sequence[Problem], ranking: Ranking, cluster_of: dict[str, int]) -> list[Map]:
    rows = ranking.believed
    if not len(rows):
        return []
    problem = versions.with_labels_of(problems, rows.labels_used(problems))
    space = space_of(problem)
    points = rows.for_models(problems, problem).points

    caption = (
        "The darker a cell, the more that generation used it. A label shows its share of the "
        "batch, and a number shows where its mean lies within its range."
    )
    found = [Map("use", "Use by generation", caption, _use(space, points, rows.generation))]

    clusters = np.array([cluster_of.get(trial, 0) for trial in rows.trial])
    if tree := _tree(problem, space, points, clusters):
        caption = (
            f"Up to {MAX_LEAVES} of the most tried combinations of ingredients, each with its "
            "number of results. The more alike two are, the further left they join."
        )
        found.append(Map("groups", "How the recipes group", caption, tree))

    goal = problem.goals[0].name
    shown = np.flatnonzero(~rows.lacks(problem, goal))
    shown = shown[charts.thinned(len(shown))]
    for mixture in space.mixtures:
        if len(mixture.columns) < 3 or not len(shown):
            continue
        name = space.variables[mixture.columns[0]].name
        if len(mixture.columns) == 3:
            caption = "Each result, placed by its three components."
        else:
            caption = "Each result, placed by the two most used components and the rest."
        chart = _ternary(space, mixture.columns, points[shown], ranking.records(rows[shown]), goal)
        found.append(Map(f"mixture/{name}", f"The mixture {name}", caption, chart))
    return found


def _use(space: Space, points: Floats, generation: Ints) -> Chart:
    """A heat map with a row for each label or number, and a column for each generation."""
    unit = space.to_unit(points)
    exists = space.exists(points)
    rows: dict[str, np.ndarray] = {}
    for column, (name, variable) in enumerate(zip(space.names, space.variables, strict=True)):
        if isinstance(variable, Categorical):
            uses = np.bincount(points[:, column].astype(int), minlength=len(variable.values))
            rows |= {
                f"{name}: {variable.values[i]}": (points[:, column] == i) & exists[:, column]
                for i in np.sort(np.argsort(-uses, kind="stable")[:MAX_ROWS])
            }
        else:
            rows[name] = unit[:, column] * exists[:, column]
    kept = set(sorted(rows, key=lambda name: -rows[name].mean())[:MAX_ROWS])
    groups = np.array_split(np.unique(generation), min(MAX_COLUMNS, len(set(generation))))
    member = np.array([np.isin(generation, group) for group in groups])
    heatmap = {
        "type": "heatmap",
        "x": [_generations_label(group) for group in groups],
        "y": charts.texts(name for name in rows if name in kept),
        "z": [
            charts.numbers(member @ (1.0 * values) / member.sum(1))
            for name, values in rows.items()
            if name in kept
        ],
        "colorscale": SCALE,
        "zmin": 0,
        "xgap": 2,
        "ygap": 2,
        "colorbar": {"thickness": 10},
    }
    plain = {"type": "category", "showgrid": False}
    return charts.chart(
        [heatmap],
        "generation",
        height=110 + 20 * len(kept),
        xaxis=plain,
        yaxis=plain | {"autorange": "reversed", "dtick": 1},
    )


def _generations_label(generations: Ints) -> str:
    if len(generations) > 1:
        return f"{generations[0]} to {generations[-1]}"
    return "imported" if generations[0] == 0 else str(generations[0])


def _tree(problem: Problem, space: Space, points: Floats, cluster: Ints) -> Chart | None:
    signatures = cluster_signatures(space, points)
    columns = np.flatnonzero(space.discrete | space.optional).tolist()
    first, which = distinct_rows(signatures)
    if len(first) < 2:
        return None
    sizes = np.bincount(which)
    leaves = np.argsort(-sizes, kind="stable")[:MAX_LEAVES]
    rows = first[leaves]
    layout = lay_out(
        dendrogram(
            space, columns, signatures[rows][:, columns], problem.search.method.clusters.metric
        ),
        no_plot=True,
    )

    def label(leaf: int) -> str:
        words = [_word(space, column, signatures[rows[leaf], column]) for column in columns]
        combination = " ".join(filter(None, words))[:MAX_LABEL_CHARS]
        count = sizes[leaves[leaf]]
        if cluster.max() > 1 and cluster[rows[leaf]]:
            return f"{combination} ({count}, cluster {cluster[rows[leaf]]})"
        return f"{combination} ({count})"

    # A NaN after each link breaks the line, so that one trace draws them all.
    x, y = (
        np.c_[np.array(layout[key]), np.full(len(leaves) - 1, np.nan)].ravel()
        for key in ("dcoord", "icoord")
    )
    ticks = {
        "tickvals": list(range(5, 10 * len(leaves), 10)),
        "ticktext": charts.texts(map(label, layout["leaves"] or ())),
        "showgrid": False,
    }
    branches = charts.line("", x, y, BLUE, width=1.5) | {"hoverinfo": "skip"}
    return charts.chart(
        [branches],
        "share of the ingredients and choices that differ",
        height=110 + 20 * len(leaves),
        yaxis=ticks,
        xaxis={"rangemode": "tozero"},
    )


def _word(space: Space, column: int, value: float) -> str:
    variable = space.variables[column]
    if isinstance(variable, Categorical):
        return variable.values[int(value)]
    if space.discrete[column]:
        return f"{space.names[column]}={value:g}"
    return space.names[column] if value else ""


def _ternary(
    space: Space, columns: Ints, points: Floats, results: Sequence[Measurement], goal: str
) -> Chart:
    a, b, *rest = columns[np.argsort(-points[:, columns].sum(0), kind="stable")]
    titles = [
        space.names[a],
        space.names[b],
        space.names[rest[0]] if len(rest) == 1 else "the rest",
    ]
    scale = {
        "colorscale": "Viridis",
        "colorbar": {"title": {"text": charts.text(goal)}, "thickness": 10},
    }
    trace = {
        "type": "scatterternary",
        "mode": "markers",
        "cliponaxis": False,
        "a": charts.numbers(points[:, a]),
        "b": charts.numbers(points[:, b]),
        "c": charts.numbers(points[:, rest].sum(1)),
        "name": "",
        "text": charts.texts(result.name or result.trial for result in results),
        "marker": {
            "size": 8,
            "opacity": 0.85,
            "color": charts.numbers([result.values[goal] for result in results]),
            **scale,
        },
    }
    axes = {
        f"{key}axis": {"title": {"text": charts.text(title)}, "linecolor": GREY}
        for key, title in zip("abc", titles, strict=True)
    }
    return charts.chart(
        [trace], height=440, ternary=axes, margin={"l": 50, "r": 50, "t": 50, "b": 50}
    )
