"""Is it still improving?"""

from dataclasses import dataclass

import numpy as np

from evohedra.report import charts
from evohedra.report.charts import BLUE, GREY, ORANGE, PALE, Chart
from evohedra.state.ranking import Ranking
from evohedra_schemas.findings import Outlook
from evohedra_schemas.normal import Z_95
from evohedra_schemas.objectives import Objective
from evohedra_schemas.problem import Problem
from evohedra_worker import Floats, Ints

NEGLIGIBLE = 0.05
"""Even without noise, a gain below this share of the results' standard deviation is no progress."""
MIN_BATCH = 4
"""Smaller generations are pooled into one batch, or their quartiles would be single results."""
MAX_BATCHES = 200
"""Generations are also pooled so that the chart has no more batches than this."""
LIKELY = 0.5
POSSIBLE = 0.2
"""The outlook's chances from which the answer is yes, and perhaps."""


@dataclass(frozen=True)
class Progress:
    objective: str
    verdict: str
    chart: Chart | None


def progress(
    problem: Problem,
    goal: Objective,
    ranking: Ranking,
    noise: float | None,
    outlook: Outlook | None,
) -> Progress:
    """`noise` is half of a 95 % interval for one measurement. It and the outlook may be unknown."""
    rows = ranking.believed
    has_goal = ~rows.lacks(problem, goal.name)
    is_trial = has_goal & ~rows.imported
    trials = rows[is_trial]
    if not len(trials):
        past = f"All {has_goal.sum():,} results are imported, and no batch has followed them yet."
        past = past if has_goal.any() else f"There is no result of {goal.name} yet."
        return Progress(goal.name, _answer("Too early to tell", past, outlook), None)

    # As in the table of the best, a recipe counts only if it is allowed, and with the mean of its
    # replicates.
    utilities, means = ranking.standings(goal)
    best_imported = utilities[rows.imported].max(initial=-np.inf)
    best = np.maximum(np.maximum.accumulate(utilities[is_trial]), best_imported)
    mean_by_utility = dict(zip(utilities.tolist(), means.tolist(), strict=True))
    best_values = np.array([mean_by_utility[one] for one in best.tolist()])

    numbers = np.flatnonzero(has_goal[~rows.imported]) + 1
    values = trials.values_of(problem, goal.name)
    ends = _batch_ends(trials.generation, min_size=max(MIN_BATCH, len(trials) // MAX_BATCHES))
    shown = charts.thinned(len(trials))
    ids = trials.trial[shown].tolist()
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
        _answer(*_history(best, values, ends, noise), outlook),
        charts.chart(traces, "experiments so far", goal.name),
    )


def _batch_ends(generations: Ints, min_size: int) -> list[int]:
    """Where each batch of whole generations ends, as an index past its last result."""
    ends = [0]
    for end in [*(np.flatnonzero(np.diff(generations)) + 1).tolist(), len(generations)]:
        if end - ends[-1] >= min_size or end == len(generations):
            ends.append(end)
    return ends[1:]


def _answer(by_history: str, history: str, outlook: Outlook | None) -> str:
    """The outlook answers where there is one, since the past gains may be over."""
    if outlook is None:
        return f"{by_history}. {history}"
    if outlook.chance >= LIKELY:
        return f"Yes, the next batch is likely to improve it. {history}"
    if outlook.chance >= POSSIBLE:
        return f"Perhaps: the next batch may improve it. {history}"
    return f"Hardly: the next batch is unlikely to improve it. {history}"


def _history(best: Floats, values: Floats, ends: list[int], noise: float | None) -> tuple[str, str]:
    """Sets the gain of the last two batches against the noise: an answer, and its reason.

    `best` has the best utility so far after each of the results in `values`.
    """
    if not np.isfinite(best[-1]):
        return "Not yet", "No complete result is within the rules and limits yet."
    if len(ends) < 3:
        return "Too early to tell", "There are too few batches so far to show a trend."
    recent = values[ends[-3] :]
    lately = f"the last {len(recent):,} evaluations"
    before = best[ends[-3] - 1]
    if not np.isfinite(before):
        return "Yes", f"The first result within the limits came in {lately}."

    gain = best[-1] - before
    negligible = NEGLIGIBLE * values.std()
    improved = f"The best improved by {gain:.3g} over {lately}"
    # Noise that is not known can be as large as the whole scatter of the recent results.
    if gain > max(negligible, Z_95 * recent.std() if noise is None else noise):
        return "Yes", f"{improved}."
    if gain <= 0:
        fruitless = (best == best[-1]).sum() - 1
        return "Not lately", f"The last {fruitless:,} evaluations brought nothing better."
    if noise is not None and gain <= noise:
        return "Hardly", f"{improved}, which is within the noise of ± {noise:.2g}."
    if gain <= negligible:
        return "Hardly", f"{improved}, which is very little."
    return "Perhaps", f"{improved}, but the noise is not known yet."
