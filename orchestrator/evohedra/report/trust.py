"""Can the model be trusted? It is judged only on what it predicted before the result was known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evohedra.engine.calibration import predicted_trials
from evohedra.report import charts
from evohedra.report.charts import BLUE, GREY, PALE, Chart
from evohedra_schemas.records import Individual, Measurement
from evohedra_worker import Floats

MIN_PREDICTIONS = 12
MAX_ERROR_BARS = 300
"""More intervals than this would hide the points."""

# The model's error is judged as a share of the error of always predicting the earlier mean.
USELESS_ERROR_SHARE = 0.9
ROUGH_ERROR_SHARE = 0.6
USELESS_CORRELATION = 0.2
ROUGH_CORRELATION = 0.5
MIN_COVERAGE = 0.88
"""The share of results inside their 95 % intervals, below which those are called too narrow."""


@dataclass(frozen=True)
class Trust:
    objective: str
    verdict: str
    count: int
    error: float = 0
    naive_error: float = 0
    correlation: float | None = None
    coverage: float = 0
    chart: Chart | None = None


def trust(
    name: str, results: Sequence[Measurement], individuals: Mapping[str, Individual]
) -> Trust:
    known = [result for result in results if name in result.values]
    values = np.array([result.values[name] for result in known])
    generations = np.array([result.generation for result in known])
    tested = {trial.result.id for trial in predicted_trials(name, known, individuals)}
    rows = [
        row
        for row, result in enumerate(known)
        if result.id in tested and result.generation > generations[0]
    ]
    if len(rows) < MIN_PREDICTIONS:
        verdict = (
            f"Too early: {len(rows)} predictions have met their results, "
            f"and it takes {MIN_PREDICTIONS}."
        )
        return Trust(name, verdict, len(rows))

    measured = values[rows]
    earlier_counts = np.searchsorted(generations, generations[rows])
    earlier_means = values.cumsum()[earlier_counts - 1] / earlier_counts
    predictions = [individuals[known[row].individual].predicted[name] for row in rows]
    mean, low, high = np.array([(one.mean, one.low, one.high) for one in predictions]).T
    error = _rmse(mean, measured)
    naive_error = _rmse(earlier_means, measured)
    coverage = float(np.mean((low <= measured) & (measured <= high)))
    both_vary = np.ptp(mean) and np.ptp(measured)
    correlation = float(np.corrcoef(mean, measured)[0, 1]) if both_vary else None
    return Trust(
        objective=name,
        verdict=_verdict(error, naive_error, correlation, coverage),
        count=len(rows),
        error=error,
        naive_error=naive_error,
        correlation=correlation,
        coverage=coverage,
        chart=_parity_chart(name, [known[row].trial for row in rows], measured, mean, low, high),
    )


def _rmse(predicted: Floats, measured: Floats) -> float:
    return float(np.sqrt(np.mean((predicted - measured) ** 2)))


def _parity_chart(
    name: str, ids: Sequence[str], measured: Floats, mean: Floats, low: Floats, high: Floats
) -> Chart:
    """Each prediction against its result."""
    shown = charts.thinned(len(ids))
    points = charts.dots(
        "batches after the first",
        measured[shown],
        mean[shown],
        ids[shown],
        color=BLUE,
        opacity=0.75,
    )
    if len(ids) <= MAX_ERROR_BARS:
        points["error_y"] = {
            "array": charts.numbers(high - mean),
            "arrayminus": charts.numbers(mean - low),
            "color": PALE,
            "width": 0,
        }
    limits = [min(measured.min(), mean.min()), max(measured.max(), mean.max())]
    padding = 0.15 * (limits[1] - limits[0]) or 1
    return charts.chart(
        [charts.line("perfect", limits, limits, GREY, dash="dash"), points],
        f"{name}, as measured",
        "predicted beforehand",
        showlegend=False,
        yaxis={"range": [limits[0] - padding, limits[1] + padding]},
    )


def _verdict(error: float, naive_error: float, correlation: float | None, coverage: float) -> str:
    if correlation is None:
        return "There is nothing to tell by: the results, or the predictions, are all the same."
    if error > USELESS_ERROR_SHARE * naive_error or correlation < USELESS_CORRELATION:
        return "No. It does not foresee the results clearly better than their mean would."
    if error > ROUGH_ERROR_SHARE * naive_error or correlation < ROUGH_CORRELATION:
        return "Partly. It is a rough guide, somewhat better than predicting the mean."
    if coverage < MIN_COVERAGE:
        return (
            "Its predictions, yes. Its intervals are too narrow, "
            "so allow for more error than they show."
        )
    return "Yes. It foresees results far better than the mean does, and its intervals hold."
