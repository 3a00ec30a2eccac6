"""Can the model be trusted? It is judged only on results that it had not learned from.

Those are the predictions that were stored with the jobs. While they are few, as after an import,
cross-validation stands in.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evohedra.report import charts
from evohedra.report.charts import BLUE, GREY, PALE, Chart
from evohedra_schemas.findings import MIN_VALIDATED, Validation
from evohedra_schemas.records import Individual, Measurement
from evohedra_worker import Floats

MIN_PREDICTIONS = 12
MAX_ERROR_BARS = 300
"""More intervals than this would hide the points."""

# The model's error is judged as a share of the error of always predicting the mean.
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
    coverage: float | None = None
    """None for cross-validation, which gives no intervals."""
    chart: Chart | None = None


def trust(
    name: str,
    results: Sequence[Measurement],
    individuals: Mapping[str, Individual],
    validation: Validation,
) -> Trust:
    known = [result for result in results if name in result.values]
    rows = [
        row
        for row, result in enumerate(known)
        if result.generation > known[0].generation
        and name not in result.bounds
        and result.individual in individuals
        and individuals[result.individual].predicts(name, result.point)
    ]
    if len(rows) >= MIN_PREDICTIONS:
        values = np.array([result.values[name] for result in known])
        generations = np.array([result.generation for result in known])
        earlier_counts = np.searchsorted(generations, generations[rows])
        earlier_means = values.cumsum()[earlier_counts - 1] / earlier_counts
        predictions = [individuals[known[row].individual].predicted[name] for row in rows]
        mean, *ends = np.array([(one.mean, one.low, one.high) for one in predictions]).T
        ids = [known[row].trial for row in rows]
        return _judged(name, ids, values[rows], mean, earlier_means, ends)
    if len(validation.measured) >= MIN_VALIDATED:
        if not (validation.has_skill or validation.shows_no_skill):
            verdict = "Too early: so few results could be predicted this well by luck."
            return Trust(name, verdict, len(rows))
        measured, mean = np.array([validation.measured, validation.predicted])
        return _judged(name, [""] * len(mean), measured, mean, measured.mean(keepdims=True), [])
    verdict = f"Too early: it takes {MIN_VALIDATED} results."
    if len(known) >= MIN_VALIDATED:
        verdict = "Too early: these results have not been analysed yet."
    return Trust(name, verdict, len(rows))


def _judged(
    name: str, ids: Sequence[str], measured: Floats, mean: Floats, naive: Floats, ends: list[Floats]
) -> Trust:
    """`ends` are those of the intervals, if there are any."""
    error = _rmse(mean, measured)
    naive_error = _rmse(naive, measured)
    coverage = float(np.mean((ends[0] <= measured) & (measured <= ends[1]))) if ends else None
    both_vary = np.ptp(mean) and np.ptp(measured)
    correlation = float(np.corrcoef(mean, measured)[0, 1]) if both_vary else None
    return Trust(
        objective=name,
        verdict=_verdict(error, naive_error, correlation, coverage),
        count=len(ids),
        error=error,
        naive_error=naive_error,
        correlation=correlation,
        coverage=coverage,
        chart=_parity_chart(name, ids, measured, mean, ends),
    )


def _rmse(predicted: Floats, measured: Floats) -> float:
    return float(np.sqrt(np.mean((predicted - measured) ** 2)))


def _parity_chart(
    name: str, ids: Sequence[str], measured: Floats, mean: Floats, ends: list[Floats]
) -> Chart:
    """Each prediction against its result."""
    shown = charts.thinned(len(ids))
    points = charts.dots(
        "results",
        measured[shown],
        mean[shown],
        ids[shown],
        color=BLUE,
        opacity=0.75,
    )
    if ends and len(ids) <= MAX_ERROR_BARS:
        low, high = ends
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
        "predicted beforehand" if ends else "predicted from the other results",
        showlegend=False,
        yaxis={"range": [limits[0] - padding, limits[1] + padding]},
    )


def _verdict(
    error: float, naive_error: float, correlation: float | None, coverage: float | None
) -> str:
    if correlation is None:
        return "There is nothing to tell by: the results, or the predictions, are all the same."
    if error > USELESS_ERROR_SHARE * naive_error or correlation < USELESS_CORRELATION:
        return (
            "No. Nothing can be predicted so far: it does no better than the results' mean would."
        )
    if error > ROUGH_ERROR_SHARE * naive_error or correlation < ROUGH_CORRELATION:
        return "Partly. It is a rough guide, somewhat better than predicting the mean."
    if coverage is None:
        return "Yes. It predicts results that it has not seen far better than their mean does."
    if coverage < MIN_COVERAGE:
        return (
            "Its predictions, yes. Its intervals are too narrow, "
            "so allow for more error than they show."
        )
    return "Yes. It foresees results far better than the mean does, and its intervals hold."
