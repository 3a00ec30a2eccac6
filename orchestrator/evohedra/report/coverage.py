"""Where has it searched?"""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import dendrogram as lay_out

from evohedra.report import charts
from evohedra.report.charts import BLUE, GREY, SCALE, Figure
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Measurement
from evohedra_schemas.variables import Categorical
from evohedra_worker import Floats, Ints, Space, dendrogram, distinct_rows, encode, marks, space_of

MAX_LEAVES, MAX_ROWS, MAX_COLUMNS = 24, 60, 40


def maps(
    problem: Problem, results: Sequence[Measurement], cluster_of: dict[str, int]
) -> list[tuple[str, str, Figure]]:
    """Each with a title and a sentence."""
    if not results:
        return []
    space, goal = space_of(problem), problem.goals[0].name
    points = encode(space, [result.point for result in results])
    found = [
        (
            "Use by generation",
            "Darker is more: a label's share of the batch, or an amount's mean within its range.",
            _use(space, points, np.array([r.generation for r in results])),
        )
    ]
    if tree := _tree(
        problem, space, points, np.array([cluster_of.get(result.trial, 0) for result in results])
    ):
        found.append(
            (
                "How the recipes group",
                f"Up to {MAX_LEAVES} of the most tried combinations, "
                "linked by how much they differ, with their counts and clusters.",
                tree,
            )
        )
    some = np.flatnonzero([goal in result.values for result in results])
    some = some[charts.thinned(len(some))]
    for blend in (blend for blend in space.mixtures if len(blend.columns) >= 3 and len(some)):
        corners = (
            "its three parts" if len(blend.columns) == 3 else "its two most used parts and the rest"
        )
        found.append(
            (
                f"The mixture {space.variables[blend.columns[0]].name}",
                f"Each result, placed by {corners}.",
                _ternary(
                    space,
                    blend.columns,
                    points[some],
                    [results[row] for row in some.tolist()],
                    goal,
                ),
            )
        )
    return found


def _use(space: Space, points: Floats, generation: Ints) -> Figure:
    unit, exists, rows = space.to_unit(points), space.exists(points), dict[str, np.ndarray]()
    for column, (name, variable) in enumerate(zip(space.names, space.variables, strict=True)):
        if isinstance(variable, Categorical):
            rows |= {
                f"{name}: {label}": (points[:, column] == i) & exists[:, column]
                for i, label in enumerate(variable.values)
            }
        else:
            rows[name] = unit[:, column] * exists[:, column]
    kept = set(sorted(rows, key=lambda name: -rows[name].mean())[:MAX_ROWS])
    groups = np.array_split(np.unique(generation), min(MAX_COLUMNS, len(set(generation))))
    member = np.array([np.isin(generation, group) for group in groups])
    heatmap = {
        "type": "heatmap",
        "x": [
            ("imported" if g[0] == 0 else str(g[0])) if len(g) == 1 else f"{g[0]} to {g[-1]}"
            for g in groups
        ],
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
    return charts.figure(
        [heatmap],
        "generation",
        height=110 + 20 * len(kept),
        xaxis=plain,
        yaxis=plain | {"autorange": "reversed", "dtick": 1},
    )


def _tree(problem: Problem, space: Space, points: Floats, cluster: Ints) -> Figure | None:
    signatures, columns = (
        marks(space, points),
        np.flatnonzero(space.discrete | space.optional).tolist(),
    )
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
        home = f", cluster {cluster[rows[leaf]]}" * bool(cluster.max() > 1 and cluster[rows[leaf]])
        return f"{' '.join(filter(None, words))[:60]} ({sizes[leaves[leaf]]}{home})"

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
    return charts.figure(
        [branches],
        "share of the discrete values that differ",
        height=110 + 20 * len(leaves),
        yaxis=ticks,
        xaxis={"rangemode": "tozero"},
    )


def _word(space: Space, column: int, value: float) -> str:
    variable = space.variables[column]
    if isinstance(variable, Categorical):
        return variable.values[int(value)]
    return (
        f"{space.names[column]}={value:g}"
        if space.discrete[column]
        else space.names[column] * bool(value)
    )


def _ternary(
    space: Space, columns: Ints, points: Floats, results: Sequence[Measurement], goal: str
) -> Figure:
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
        "text": charts.texts(result.trial for result in results),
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
    return charts.figure(
        [trace], height=440, ternary=axes, margin={"l": 50, "r": 50, "t": 50, "b": 50}
    )
