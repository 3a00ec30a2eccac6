"""A picture of a network, as SVG.

Each unit stands one column to the right of the furthest unit that feeds it. Units are numbered with
the inputs first, then the hidden neurons, and the output last. Lengths are in pixels.
"""

from html import escape

import numpy as np

from evohedra_worker.arrays import Floats
from evohedra_worker.models.evolved.network import ACTIVATIONS, Network

_COLUMN_GAP = 190
_ROW_GAP = 56
_MARGIN = 170
"""Room at each side for the names of the inputs and the output."""
_MAX_LABEL = 28
"""The characters of a name that fit in the margin."""
_HALF_WIDTH = 34
_HALF_HEIGHT = 14
"""The size of a neuron's box."""
_LABEL_SHIFT = 28
"""Brings the name of an input or the output, which has no box, up to its links."""
_LOOP_REACH = 110
_LOOP_RISE = 42
"""Where the control points of a recurrent link lie, so that it arches over the boxes."""
_THINNEST = 0.7
_MAX_EXTRA_WIDTH = 3
_BLUE = "#2a6fb0"
_ORANGE = "#d9731a"
_STYLE = (
    "text{font:13px sans-serif;dominant-baseline:middle} path{fill:none;opacity:.65} "
    "rect{stroke:#334}"
)

Position = tuple[int, float]


def svg(network: Network, weights: Floats, inputs: list[str], output: str) -> str:
    """Blue links are positive and orange ones negative; wider is stronger; dashed is recurrent."""
    depths = _depths(network, len(inputs))
    width = 2 * _MARGIN + _COLUMN_GAP * depths[-1]
    height = _ROW_GAP * (max(map(depths.count, depths)) + 1)
    positions = _positions(depths, height)

    shapes = [
        _link(positions[source], positions[target], weight, recurrent)
        for source, target, weight, recurrent in _links(network, weights, len(inputs))
    ]
    for (x, y), name in zip(positions[: len(inputs)], inputs, strict=True):
        shapes.append(_text(x + _LABEL_SHIFT, y, "end", name))
    for (x, y), activation in zip(positions[len(inputs) : -1], network.activations, strict=True):
        shapes.append(_box(x, y))
        shapes.append(_text(x, y, "middle", ACTIVATIONS[activation].name))
    x, y = positions[-1]
    shapes.append(_text(x - _LABEL_SHIFT, y, "start", output))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'style="background:white"><style>{_STYLE}</style>{"".join(shapes)}</svg>'
    )


def _depths(network: Network, inputs: int) -> list[int]:
    depths = [0] * inputs
    for sources in network.links:
        depths.append(1 + max(depths[unit] for unit in np.flatnonzero(sources)))
    return [*depths, max(depths) + 1]


def _positions(depths: list[int], height: int) -> list[Position]:
    positions = []
    for unit, depth in enumerate(depths):
        row = depths[:unit].count(depth)
        middle_row = (depths.count(depth) - 1) / 2
        positions.append(
            (_MARGIN + _COLUMN_GAP * depth, height / 2 + _ROW_GAP * (row - middle_row))
        )
    return positions


def _links(network: Network, weights: Floats, inputs: int) -> list[tuple[int, int, float, bool]]:
    """Each link's source unit, target unit and weight, and whether it is recurrent."""
    link_weights, loop_weights, _, exit_weights = network.split(weights)
    output = inputs + len(network.activations)
    found = []
    for (target, source), weight in zip(np.argwhere(network.links), link_weights, strict=True):
        found.append((source, inputs + target, weight, False))
    for (target, source), weight in zip(np.argwhere(network.loops), loop_weights, strict=True):
        found.append((inputs + source, inputs + target, weight, True))
    for source, weight in zip(np.flatnonzero(network.exits), exit_weights, strict=True):
        found.append((inputs + source, output, weight, False))
    return found


def _link(source: Position, target: Position, weight: float, recurrent: bool) -> str:
    x1, y1 = source
    x2, y2 = target
    reach, rise = (_LOOP_REACH, _LOOP_RISE) if recurrent else (_COLUMN_GAP // 2, 0)
    controls = f"{x1 + reach},{y1 - rise} {x2 - reach},{y2 - rise}"
    colour = _BLUE if weight > 0 else _ORANGE
    thickness = _THINNEST + min(abs(weight), _MAX_EXTRA_WIDTH)
    dashes = "5 4" if recurrent else "none"
    return (
        f'<path d="M{x1 + _HALF_WIDTH},{y1} C{controls} {x2 - _HALF_WIDTH},{y2}" '
        f'stroke="{colour}" stroke-width="{thickness:.1f}" stroke-dasharray="{dashes}"/>'
    )


def _box(x: int, y: float) -> str:
    return (
        f'<rect x="{x - _HALF_WIDTH}" y="{y - _HALF_HEIGHT}" width="{2 * _HALF_WIDTH}" '
        f'height="{2 * _HALF_HEIGHT}" rx="{_HALF_HEIGHT}" fill="#eef2f7"/>'
    )


def _text(x: int, y: float, anchor: str, text: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(text[:_MAX_LABEL])}</text>'
