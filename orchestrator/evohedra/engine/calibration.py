"""Widens a model's 95 % intervals so that they hold 95 % of later results.

A model's own intervals are too narrow where it matters, because the search goes to the points of
which the model is most hopeful, and those are the ones that it is most often wrong about. Two steps
mend that, each on the two sides of an interval apart, so that a skewed interval stays skewed:

1. An allowance for extrapolation. A prediction beyond nearly all results rests on a trend that no
   result has tested. It gets an extra error in proportion to the results' spread, which fades as
   batches test the model.
2. A conformal factor. Each earlier prediction has a score: its error as a multiple of its own
   interval's half-width, after step 1. The factor is the 95 % quantile of the latest scores, as in
   split conformal prediction (Lei et al., JASA 113, 2018). While scores are few, it is drawn toward
   the factor that campaigns usually need.

Only what is reported is calibrated; the search uses the models as they are. All values here are in
the objective's own units. `benchmarks/intervals.py` measures the outcome.
"""

import math
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass

import numpy as np

from evohedra_schemas.findings import Prediction
from evohedra_schemas.objectives import Objective
from evohedra_schemas.records import Individual, Measurement

LEVEL = 0.95
NORMAL_WIDTH = 2 * 1.96
"""The width of a normal distribution's 95 % interval, in standard deviations."""

# The constants below were tuned for the narrowest intervals that hold on every benchmark.
EXTRAPOLATION = 0.8
"""The allowance for a prediction beyond all results, as a share of their interquartile range."""
EXTRAPOLATION_POWER = 8
"""Keeps the allowance to the extremes: a prediction above 90 % of the results gets a sixth."""
MAX_ALLOWANCE = 6
"""It multiplies a side by at most this, or a precise model would be drowned by a wide spread."""
USUAL_FACTOR = 1.7
"""The conformal factor that campaigns usually need."""
USUAL_FACTOR_WEIGHT = 20
"""The usual factor counts for as much as this many scores."""
MIN_REPLICATES = 10
"""The degrees of freedom from which the noise that replicates show is relied on."""
RECENT_SCORES = 30
"""Older scores are of a model that knew less. The last batch always counts whole."""
FACTOR_LIMITS = (1, 5)
"""Scores come only from where the search went, so they never narrow an interval. Nor may a few
wild results widen it without end."""


@dataclass(frozen=True)
class CheckedPrediction:
    """A result, and the individual that predicted it in advance."""

    result: Measurement
    individual: Individual


def predicted_trials(
    name: str, results: Sequence[Measurement], individuals: Mapping[str, Individual]
) -> list[CheckedPrediction]:
    """The results of one objective that put a prediction to the test, in their own order."""
    tested = []
    for result in results:
        individual = individuals.get(result.individual)
        if individual is None or name not in result.values or name in result.bounds:
            continue
        if individual.predicts(name, result.point):
            tested.append(CheckedPrediction(result, individual))
    return tested


class Calibration:
    """For one objective, which must have a result.

    Only the latest scores matter, so `individuals` may lack those of the `older` generations. Their
    results are then counted as having tested a prediction.
    """

    def __init__(
        self,
        objective: Objective,
        results: Sequence[Measurement],
        individuals: Mapping[str, Individual],
        older: Set[int] = frozenset(),
    ) -> None:
        name = objective.name
        results = [result for result in results if name in result.values]
        tested = predicted_trials(name, results, individuals)
        tested_in = [one.individual.generation for one in tested]
        tested_in += [result.generation for result in results if result.generation in older]
        tested_batches = len(set(tested_in))
        self._within_range = objective.within_range
        self._values = np.sort([result.values[name] for result in results])
        lower_quartile, upper_quartile = np.quantile(self._values, [0.25, 0.75]).tolist()
        self._allowance = EXTRAPOLATION * (upper_quartile - lower_quartile) / (1 + tested_batches)
        self._learned_factor = _conformal_factor(name, tested)
        self._learned_weight = len(tested_in) / (len(tested_in) + USUAL_FACTOR_WEIGHT)
        self._noise_margin = NORMAL_WIDTH / 2 * _replicate_noise(name, results)

    def unscaled(self, mean: float, low: float, high: float) -> Prediction:
        """Step 1, from the model's own prediction. Later scores are measured against this."""
        share_below = np.searchsorted(self._values, mean) / len(self._values)
        allowance = self._allowance * abs(2 * share_below - 1) ** EXTRAPOLATION_POWER
        down, up = (
            min(math.hypot(side, allowance), MAX_ALLOWANCE * side)
            for side in (mean - low, high - mean)
        )
        # The sides move with the mean, or an interval past the range would shrink to a point.
        mean = self._within_range(mean)
        return _prediction(mean, mean - down, mean + up)

    def scaled(self, unscaled: Prediction) -> Prediction:
        """Step 2: the prediction that is reported."""
        mean = unscaled.mean
        low = mean - self._widened(mean - unscaled.low)
        high = mean + self._widened(unscaled.high - mean)
        return _prediction(mean, self._within_range(low), self._within_range(high))

    def _widened(self, side: float) -> float:
        """The usual factor is for the model's errors, so it spares the noise that was measured."""
        noise = min(self._noise_margin, side)
        usual = math.hypot(noise, USUAL_FACTOR * math.sqrt((side - noise) * (side + noise)))
        weight = self._learned_weight
        return weight * self._learned_factor * side + (1 - weight) * usual


def _replicate_noise(name: str, results: Sequence[Measurement]) -> float:
    """The pooled standard deviation of replicates; 0 while they are too few to rely on."""
    groups: dict[str, list[float]] = {}
    for result in results:
        groups.setdefault(result.individual, []).append(result.values[name])
    replicated = [values for values in groups.values() if len(values) > 1]
    freedom = sum(len(values) - 1 for values in replicated)
    if freedom < MIN_REPLICATES:
        return 0.0
    return math.sqrt(sum(np.var(values) * len(values) for values in replicated) / freedom)


def _prediction(mean: float, low: float, high: float) -> Prediction:
    return Prediction(mean=mean, std=(high - low) / NORMAL_WIDTH, low=low, high=high)


def _conformal_factor(name: str, tested: Sequence[CheckedPrediction]) -> float:
    if not tested:
        return USUAL_FACTOR
    last_generation = tested[-1].individual.generation
    last_batch = sum(one.individual.generation == last_generation for one in tested)
    scores = [_score(name, one) for one in tested[-max(RECENT_SCORES, last_batch) :]]
    # The next score is one of n + 1, so the quantile of the n known ones lies a little higher.
    level = min(1, LEVEL * (len(scores) + 1) / len(scores))
    return float(np.clip(np.quantile(scores, level), *FACTOR_LIMITS))


def _score(name: str, one: CheckedPrediction) -> float:
    """0 for a perfect prediction, and 1 for a result on the end of the unscaled interval."""
    # A prediction that was stored with no unscaled one beside it was never scaled.
    prediction = one.individual.unscaled.get(name, one.individual.predicted[name])
    error = one.result.values[name] - prediction.mean
    end = prediction.high if error > 0 else prediction.low
    side = abs(end - prediction.mean)
    return abs(error) / max(side, math.ulp(prediction.mean), 1e-150)
