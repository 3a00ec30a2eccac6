"""The report's first two questions: what is best so far, and is it still improving."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from evohedra.report import charts
from evohedra.report.charts import BLUE, GREY, ORANGE, PALE, Figure
from evohedra.state.ranking import means, summary
from evohedra_schemas.direction import utility
from evohedra_schemas.exchange import Result
from evohedra_schemas.problem import Objective, Problem
from evohedra_schemas.records import Measurement

Groups = Sequence[Sequence[Measurement]]

NEGLIGIBLE = 0.05
"""Even without noise, a gain below this share of the results' standard deviation is no progress."""


@dataclass(frozen=True)
class Progress:
    objective: str
    verdict: str
    chart: Figure | None


def margins(results: Sequence[Measurement], groups: Groups) -> dict[str, float]:
    """Half of a 95 % interval for one measurement of each objective, from all the replicates."""
    found = {}
    for name in {name for result in results for name in result.values}:
        sets = [
            values
            for group in groups
            if len(group) > 1
            and len(values := [m.values[name] for m in group if name in m.values]) > 1
        ]
        if freedom := sum(len(values) - 1 for values in sets):
            variance = sum(np.var(values) * len(values) for values in sets) / freedom
            found[name] = float(stdtrit(freedom, 0.975) * np.sqrt(variance))
    return found


def pareto(
    problem: Problem, results: Sequence[Measurement], front: Sequence[Result]
) -> Figure | None:
    """The first two objectives against each other."""
    if len(problem.objectives) < 2 or not results:
        return None
    x, y = (
        objective.name for objective in sorted(problem.objectives, key=lambda o: not o.goal)[:2]
    )
    both = [result for result in results if x in result.values and y in result.values]
    both = both[charts.thinned(len(both))]
    traces = [
        charts.dots(
            name,
            [p.values[x] for p in points],
            [p.values[y] for p in points],
            [p.id for p in points],
            **marker,
        )
        for name, points, marker in (
            (
                "measured",
                [summary([one]) for one in both],
                {"color": GREY, "opacity": 0.6},
            ),
            (
                "Pareto front" if len(problem.goals) > 1 else "best",
                [p for p in front if {x, y} <= p.values.keys()],
                {"color": ORANGE, "size": 10},
            ),
        )
    ]
    return charts.figure(traces, x, y)


def progress(
    goal: Objective,
    results: Sequence[Measurement],
    groups: Groups,
    noise: float | None,
    expected_gain: float | None,
) -> Progress:
    """`noise` is half of a 95 % interval for one measurement. Either of the last may be unknown."""
    trials = [result for result in results if not result.imported]
    rows = [row for row, result in enumerate(trials) if goal.name in result.values]
    if not rows:
        return Progress(goal.name, "Too early: nothing has been evaluated.", None)
    # As in the table of the best: a recipe counts with the mean of its replicates, and only if
    # allowed.
    mean_of = {one.id: means(group)[goal.name] for group in groups for one in group}
    worth = {id: utility(goal, mean) for id, mean in mean_of.items()}
    mean_by_worth = {worth[id]: mean for id, mean in mean_of.items()}
    start = max(
        (worth.get(result.id, -np.inf) for result in results if result.imported), default=-np.inf
    )
    best = np.maximum.accumulate([start, *(worth.get(trials[row].id, -np.inf) for row in rows)])[1:]
    count, values = np.array(rows) + 1, np.array([trials[row].values[goal.name] for row in rows])
    generation = np.array([trials[row].generation for row in rows])

    # Tiny generations are pooled, or their quartiles would be single results.
    ends = _ends(generation, least=max(4, len(rows) // 200))
    low, middle, high = np.transpose(
        [np.quantile(part, [0.25, 0.5, 0.75]) for part in np.split(values, ends[:-1])]
    )
    centres = [part.mean() for part in np.split(count, ends[:-1])]
    some, steps = charts.thinned(len(rows)), np.r_[True, best[1:-1] != best[:-2], True][: len(best)]
    best_values = np.array([mean_by_worth.get(one, np.nan) for one in best[steps]])
    traces = [
        charts.line("", centres, low, PALE, width=0) | {"showlegend": False, "hoverinfo": "skip"},
        charts.line("middle half of each batch", centres, high, PALE, width=0)
        | {"fill": "tonexty", "fillcolor": PALE},
        charts.dots(
            "results",
            count[some],
            values[some],
            [trials[row].trial for row in rows[some]],
            color=GREY,
            size=5,
            opacity=0.7,
        ),
        charts.line("median", centres, middle, BLUE, dash="dot"),
        charts.line("best so far", count[steps], best_values, ORANGE, shape="hv", width=3),
    ]
    return Progress(
        goal.name,
        _verdict(best, values, ends, noise, expected_gain),
        charts.figure(traces, "real evaluations", goal.name),
    )


def _ends(generation: np.ndarray, least: int) -> list[int]:
    ends = [0]
    for end in [*(np.flatnonzero(np.diff(generation)) + 1).tolist(), len(generation)]:
        if end - ends[-1] >= least or end == len(generation):
            ends.append(end)
    return ends[1:]


def _verdict(
    best: np.ndarray,
    values: np.ndarray,
    ends: list[int],
    noise: float | None,
    expected_gain: float | None,
) -> str:
    """Sets the gain of the last two batches, and the gain that is expected, against the noise."""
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
    threshold = max(negligible, 1.96 * recent.std() if noise is None else noise)
    improved = f"The best improved by {gain:.3g} over {lately}"
    if gain > threshold:
        answer, reason = "Yes", f"{improved}."
    elif gain <= 0:
        fruitless = int((best == best[-1]).sum()) - 1
        answer, reason = "Not lately", f"The last {fruitless:,} evaluations brought nothing better."
    elif noise is not None and gain <= noise:
        answer, reason = "Hardly", f"{improved}, which is within the noise of ± {noise:.2g}."
    elif gain <= negligible:
        answer, reason = "Hardly", f"{improved}, which is very little."
    else:
        answer, reason = "Perhaps", f"{improved}, but the noise is not known yet."

    if expected_gain is None:
        return f"{answer}. {reason}"
    if expected_gain <= threshold:
        return f"{answer}. {reason} The model expects no clearly better recipe."
    answer += "" if answer == "Yes" else ", but more may come"
    return f"{answer}. {reason} The model expects a further gain of about {expected_gain:.2g}."
