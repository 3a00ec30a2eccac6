"""Can the model be trusted? It is judged only on what it predicted before the result was known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evohedra.engine.calibration import predicted_trials
from evohedra.report import charts
from evohedra.report.charts import BLUE, GREY, PALE, Figure
from evohedra_schemas.records import Individual, Measurement

MIN_PAIRS = 12


@dataclass(frozen=True)
class Trust:
    objective: str
    verdict: str
    count: int
    error: float = 0
    naive_error: float = 0
    correlation: float | None = None
    coverage: float = 0
    chart: Figure | None = None


def trust(
    name: str, results: Sequence[Measurement], individuals: Mapping[str, Individual]
) -> Trust:
    known = [result for result in results if name in result.values]
    values, generation = (
        np.array([r.values[name] for r in known]),
        np.array([r.generation for r in known]),
    )
    tested = {trial.result.id for trial in predicted_trials(name, known, individuals)}
    rows = [
        row
        for row, result in enumerate(known)
        if result.id in tested and result.generation > generation[0]
    ]
    if len(rows) < MIN_PAIRS:
        return Trust(
            name,
            f"Too early: {len(rows)} predictions have met their results, and it takes {MIN_PAIRS}.",
            len(rows),
        )

    measured, earlier = values[rows], np.searchsorted(generation, generation[rows])
    naive = values.cumsum()[earlier - 1] / earlier
    predictions = [individuals[known[row].individual].predicted[name] for row in rows]
    mean, low, high = np.array([(p.mean, p.low, p.high) for p in predictions]).T
    error, naive_error = (
        float(np.sqrt(np.mean((guess - measured) ** 2))) for guess in (mean, naive)
    )
    coverage = float(np.mean((low <= measured) & (measured <= high)))
    correlation = (
        float(np.corrcoef(mean, measured)[0, 1]) if np.ptp(mean) and np.ptp(measured) else None
    )

    some, limits = (
        charts.thinned(len(rows)),
        [min(measured.min(), mean.min()), max(measured.max(), mean.max())],
    )
    points = charts.dots(
        "batches after the first",
        measured[some],
        mean[some],
        [known[row].trial for row in rows[some]],
        color=BLUE,
        opacity=0.75,
    )
    if len(rows) <= 300:
        points["error_y"] = {
            "array": charts.numbers(high - mean),
            "arrayminus": charts.numbers(mean - low),
            "color": PALE,
            "width": 0,
        }
    pad = 0.15 * (limits[1] - limits[0]) or 1
    chart = charts.figure(
        [charts.line("perfect", limits, limits, GREY, dash="dash"), points],
        f"{name}, as measured",
        "predicted beforehand",
        showlegend=False,
        yaxis={"range": [limits[0] - pad, limits[1] + pad]},
    )
    return Trust(
        name,
        _verdict(error, naive_error, correlation, coverage),
        len(rows),
        error,
        naive_error,
        correlation,
        coverage,
        chart,
    )


def _verdict(error: float, naive_error: float, correlation: float | None, coverage: float) -> str:
    if correlation is None:
        return "There is nothing to tell by: the results, or the predictions, are all the same."
    if error > 0.9 * naive_error or correlation < 0.2:
        return "No. It does not foresee the results clearly better than their mean would."
    if error > 0.6 * naive_error or correlation < 0.5:
        return "Partly. It is a rough guide, somewhat better than predicting the mean."
    if coverage < 0.88:
        return (
            "Its predictions, yes. Its intervals are too narrow, "
            "so allow for more error than they show."
        )
    return "Yes. It foresees results far better than the mean does, and its intervals hold."
