"""A picture of a network, as SVG."""

from html import escape

import numpy as np

from evohedra_worker.arrays import Floats
from evohedra_worker.models.evolved.network import ACTIVATIONS, Network

_GAP_X, _GAP_Y, _MARGIN = 190, 56, 170
_STYLE = (
    "text{font:13px sans-serif;dominant-baseline:middle} path{fill:none;opacity:.65} "
    "rect{stroke:#334}"
)


def svg(network: Network, weights: Floats, inputs: list[str], output: str) -> str:
    """Blue links are positive and orange ones negative; wider is stronger; dashed is recurrent."""
    depths = [0] * len(inputs)
    for sources in network.links:
        depths.append(1 + max(depths[unit] for unit in np.flatnonzero(sources)))
    depths.append(max(depths) + 1)
    height = _GAP_Y * (max(map(depths.count, depths)) + 1)
    places = [
        (
            _MARGIN + _GAP_X * depth,
            height / 2 + _GAP_Y * (depths[:unit].count(depth) - (depths.count(depth) - 1) / 2),
        )
        for unit, depth in enumerate(depths)
    ]

    first = len(inputs)
    edges = [(source, first + to, False) for to, source in np.argwhere(network.links)]
    edges += [(first + source, first + to, True) for to, source in np.argwhere(network.loops)]
    edges += [(first + source, len(depths) - 1, False) for source in np.flatnonzero(network.exits)]
    strengths = np.delete(
        weights[:-1], np.arange(len(network.exits)) + network.links.sum() + network.loops.sum()
    )
    shapes = []
    for (source, to, loop), weight in zip(edges, strengths, strict=True):
        (x1, y1), (x2, y2) = places[source], places[to]
        bend = (
            f"{x1 + 110},{y1 - 42} {x2 - 110},{y2 - 42}"
            if loop
            else f"{x1 + 95},{y1} {x2 - 95},{y2}"
        )
        shapes.append(
            f'<path d="M{x1 + 34},{y1} C{bend} {x2 - 34},{y2}" '
            f'stroke="{"#2a6fb0" if weight > 0 else "#d9731a"}" '
            f'stroke-width="{0.7 + min(abs(weight), 3):.1f}" '
            f'stroke-dasharray="{"5 4" if loop else "none"}"/>'
        )
    labels = [*inputs, *(list(ACTIVATIONS)[index] for index in network.activations), output]
    for unit, ((x, y), label) in enumerate(zip(places, labels, strict=True)):
        hidden = first <= unit < len(labels) - 1
        if hidden:
            shapes.append(
                f'<rect x="{x - 34}" y="{y - 14}" width="68" height="28" rx="14" fill="#eef2f7"/>'
            )
        anchor, shift = ("middle", 0) if hidden else ("end", 28) if unit < first else ("start", -28)
        shapes.append(
            f'<text x="{x + shift}" y="{y}" text-anchor="{anchor}">{escape(label[:28])}</text>'
        )
    size = f'width="{2 * _MARGIN + _GAP_X * depths[-1]}" height="{height}" style="background:white"'
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" '
        f"{size}><style>{_STYLE}</style>{''.join(shapes)}</svg>"
    )
