"""Would it have helped? A replay in words, as a table and as a page."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from evohedra.report import charts, page
from evohedra.report.charts import BLUE, GREY, ORANGE, Chart
from evohedra.state import files
from evohedra_schemas.findings import Replay

HEADER = ["order", "experiments needed (median)", "middle half", "runs"]
SHOWN_SHARE = 0.95
"""The chart ends where this share of the random orders has succeeded."""


def rows(replay: Replay) -> list[list[str]]:
    def row(name: str, counts: Sequence[int | None]) -> list[str]:
        low, median, high = (
            _words(replay, _quantile(counts, share)) for share in (0.25, 0.5, 0.75)
        )
        return [name, median, f"{low} to {high}" if len(counts) > 1 else "", f"{len(counts):,}"]

    return [
        row("Evohedra", replay.searched),
        row("random", replay.random),
        row("as in the table", [replay.actual]),
    ]


def verdict(replay: Replay) -> str:
    searched = _quantile(replay.searched, 0.5)
    text = (
        f"To find {replay.aim}, among {replay.recipes:,} recipes in batches of {replay.batch:,}, "
        f"Evohedra needs {_words(replay, searched)} experiments in a typical run. Random order "
        f"needs {_quantile(replay.random, 0.5):,.0f}, and the table's own order {replay.actual:,}."
    )
    if misses := replay.searched.count(None):
        text += (
            f" In {misses} of {len(replay.searched)} runs its {replay.budget:,} were not enough."
        )
    return text


def write(name: str, replay: Replay, path: Path) -> None:
    context = {"header": HEADER, "rows": rows(replay), "verdict": verdict(replay)}
    html = page.standalone("replay.html", name=name, replay=replay, chart=_chart(replay), **context)
    files.write(path, html)


def _chart(replay: Replay) -> Chart:
    longest = max(count or replay.budget for count in replay.searched)
    end = 1.05 * max(_quantile(replay.random, SHOWN_SHARE), replay.actual, longest)

    def curve(name: str, counts: Sequence[int | None], last: float, colour: str) -> charts.Trace:
        x, repeats = np.unique([count for count in counts if count], return_counts=True)
        shares = 100 * np.r_[0, repeats.cumsum(), repeats.sum()] / len(counts)
        return charts.line(name, np.r_[0, x, max([last, *x])], shares, colour, shape="hv", width=3)

    traces = [
        curve("random order", replay.random, end, GREY),
        charts.line("the table's own order", [replay.actual] * 2, [0, 100], ORANGE, dash="dash"),
        curve("Evohedra", replay.searched, longest if None in replay.searched else end, BLUE),
    ]
    axes = {"xaxis": {"range": [0, end]}, "yaxis": {"range": [-2, 102]}}
    return charts.chart(traces, "experiments", "% of the runs that have found it", 400, **axes)


def _quantile(counts: Sequence[int | None], share: float) -> float:
    """A run that missed counts as more than all the others."""
    return sorted(count or math.inf for count in counts)[math.ceil(share * len(counts)) - 1]


def _words(replay: Replay, count: float) -> str:
    return f"over {replay.budget:,}" if math.isinf(count) else f"{count:,.0f}"
