"""Is it still improving?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evohedra.report import charts
from evohedra.report.charts import BLUE, GREY, ORANGE, PALE, Chart
from evohedra.state.means import assured, means
from evohedra_schemas.direction import utility
from evohedra_schemas.objectives import Objective
from evohedra_schemas.records import Measurement
from evohedra_worker import Floats, Ints

NEGLIGIBLE = 0.05
"""Even without noise, a gain below this share of the results' standard deviation is no progress."""
MIN_BATCH = 4
"""Smaller generations are pooled into one batch, or their quartiles would be single results."""
MAX_BATCHES = 200
"""Generations are also pooled so that the chart has no more batches than this."""
Z_95 = 1.96


@dataclass(frozen=True)
class Progress:
    objective: str
    verdict: str
    chart: Chart | None


def progress(
    goal: Objective,
    results: Sequence[Measurement],
    groups: Sequence[Sequence[Measurement]],
    noise: float | None,
    expected_gain: float | None,
) -> Progress:
    """`noise` is half of a 95 % interval for one measurement. It and the gain may be unknown."""
    evaluated = [result for result in results if not result.imported]
    numbers = np.flatnonzero([goal.name in result.values for result in evaluated]) + 1
    trials = [result for result in evaluated if goal.name in result.values]
    if not trials:
        return Progress(goal.name, "Too early: nothing has been evaluated.", None)

    # As in the table of the best, a recipe counts only if it is allowed, and with the mean of its
    # replicates.
    utility_of = {}
    mean_by_utility = {-np.inf: np.nan}
    for group in groups:
        rating = utility(goal, assured([goal], group)[goal.name])
        mean_by_utility[rating] = means(group)[goal.name]
        for one in group:
            utility_of[one.id] = rating
    imported = [utility_of.get(result.id, -np.inf) for result in results if result.imported]
    utilities = [utility_of.get(trial.id, -np.inf) for trial in trials]
    best = np.maximum.accumulate([max(imported, default=-np.inf), *utilities])[1:]
    best_values = np.array([mean_by_utility.get(one, np.nan) for one in best])

    values = np.array([trial.values[goal.name] for trial in trials])
    generations = np.array([trial.generation for trial in trials])
    ends = _batch_ends(generations, min_size=max(MIN_BATCH, len(trials) // MAX_BATCHES))
    shown = charts.thinned(len(trials))
    ids = [trial.trial for trial in trials[shown]]
    steps = np.r_[True, best[1:-1] != best[:-2], True][: len(best)]
    batches = np.split(values, ends[:-1])
    low, median, high = np.transpose([np.quantile(batch, [0.25, 0.5, 0.75]) for batch in batches])
    centres = [batch.mean() for batch in np.split(numbers, ends[:-1])]
    traces = [
        charts.line("", centres, low, PALE, width=0) | {"showlegend": False, "hoverinfo": "skip"},
        charts.line("middle half of each batch", centres, high, PALE, width=0)
        | {"fill": "tonexty", "fillcolor": PALE},
        charts.dots("results", numbers[shown], values[shown], ids, color=GREY, size=5, opacity=0.7),
        charts.line("median", centres, median, BLUE, dash="dot"),
        charts.line("best so far", numbers[steps], best_values[steps], ORANGE, shape="hv", width=3),
    ]
    return Progress(
        goal.name,
        _verdict(best, values, ends, noise, expected_gain),
        charts.chart(traces, "experiments so far", goal.name),
    )


def _batch_ends(generations: Ints, min_size: int) -> list[int]:
    """Where each batch of whole generations ends, as an index past its last result."""
    ends = [0]
    for end in [*(np.flatnonzero(np.diff(generations)) + 1).tolist(), len(generations)]:
        if end - ends[-1] >= min_size or end == len(generations):
            ends.append(end)
    return ends[1:]


def _verdict(
    best: Floats,
    values: Floats,
    ends: list[int],
    noise: float | None,
    expected_gain: float | None,
) -> str:
    """Sets the gain of the last two batches, and the gain that is expected, against the noise.

    `best` has the best utility so far after each of the results in `values`.
    """
    if not np.isfinite(best[-1]):
        return "No result is within the rules and limits yet."
    if len(ends) < 3:
        return "Too early: it takes three batches to tell."
    recent = values[ends[-3] :]
    lately = f"the last {len(recent):,} evaluations"
    before = best[ends[-3] - 1]
    if not np.isfinite(before):
        return f"Yes. The first result within the limits came in {lately}."

    gain = best[-1] - before
    negligible = NEGLIGIBLE * values.std()
    # Noise that is not known can be as large as the whole scatter of the recent results.
    threshold = max(negligible, Z_95 * recent.std() if noise is None else noise)
    improved = f"The best improved by {gain:.3g} over {lately}"
    if gain > threshold:
        answer = "Yes"
        reason = f"{improved}."
    elif gain <= 0:
        answer = "Not lately"
        reason = f"The last {(best == best[-1]).sum() - 1:,} evaluations brought nothing better."
    elif noise is not None and gain <= noise:
        answer = "Hardly"
        reason = f"{improved}, which is within the noise of ± {noise:.2g}."
    elif gain <= negligible:
        answer = "Hardly"
        reason = f"{improved}, which is very little."
    else:
        answer = "Perhaps"
        reason = f"{improved}, but the noise is not known yet."

    if expected_gain is None:
        return f"{answer}. {reason}"
    if expected_gain <= threshold:
        return f"{answer}. {reason} The model expects no clearly better recipe."
    if answer != "Yes":
        answer += ", but more may come"
    return f"{answer}. {reason} The model expects a further gain of about {expected_gain:.2g}."
