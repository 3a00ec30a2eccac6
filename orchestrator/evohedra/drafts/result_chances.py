"""The chance that each column is a result and no setting.

It is a hidden Markov model along the columns, since neighbours tend to be of one kind. What a
setting looks like depends on how the table was made, so all such designs and all orders of the
columns are weighed by how well they explain the whole table.
"""

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from evohedra.drafts import dependence, evidence
from evohedra.drafts.columns import Column
from evohedra.drafts.evidence import Evidence, Variety
from evohedra_worker import Floats

_RESULT = 1
"""Its place in each pair of chances. That of a setting is 0."""
MAX_EVENNESS = 3.0
STRAY = 0.03
"""The chance that a column stands among those of the other kind."""


class Design(NamedTuple):
    """How a table's settings were chosen, or what its results are like."""

    share: float
    varieties: Mapping[Variety, float]
    predictable: float
    """The chance that one column can be predicted from those before it."""
    is_even: bool = False
    further: float = -0.7
    """The logarithm of how much less likely each result beside the named ones is."""
    trend: float = 1
    """How much it counts for a result that a column follows the goal."""


_DESIGNS = (
    # On a few levels.
    Design(0.45, {"few": 0.78, "some": 0.18, "many": 0.04}, 0.08),
    # Sampled.
    Design(0.20, {"few": 0.25, "some": 0.20, "many": 0.55}, 0.03, is_even=True),
    # Gathered from many studies.
    Design(0.25, {"few": 0.40, "some": 0.40, "many": 0.20}, 0.45),
    # Proposed by an optimiser.
    Design(0.10, {"few": 0.05, "some": 0.20, "many": 0.75}, 0.5, further=-1.3, trend=0.3),
)
_RESULTS = Design(1, {"few": 0.06, "some": 0.16, "many": 0.78}, 0.7)


class Order(NamedTuple):
    share: float
    first: Sequence[float]
    """The chances that the first column is a setting, and a result."""
    following: Sequence[Sequence[float]]
    """The same for the column after a setting, and after a result."""


_ORDERS = (
    Order(0.85, (0.99, 0.01), ((0.85, 0.15), (0.05, 0.95))),  # Settings first.
    Order(0.07, (0.01, 0.99), ((0.97, 0.03), (0.4, 0.6))),  # Results first.
    Order(0.08, (0.7, 0.3), ((0.7, 0.3), (0.7, 0.3))),  # No order.
)


class ResultChance(NamedTuple):
    chance: float
    reason: str
    """The strongest evidence that it is a result."""


def main_result(numeric: Sequence[Column]) -> Column:
    """The likeliest, where none was named: the last that is named or varies like a result."""
    most = max(column.distinct for column in numeric)
    varied = [column for column in numeric if column.distinct**2 >= most]
    named_so = list(filter(evidence.is_named_as_result, varied))
    yields = [column for column in named_so if "yield" in column.words]
    finest = [column for column in varied if 2 * column.distinct >= most]
    return (yields or named_so or finest)[-1]


def chances_of(
    columns: Sequence[Column],
    goal: Column,
    is_result: Mapping[Column, bool],
    in_mixtures: Collection[Column],
) -> dict[Column, ResultChance]:
    """For the columns, in the table's order, of which `is_result` does not say it already."""
    place = columns.index(goal)
    outward = list(columns[::-1] if place < (len(columns) - 1) / 3 else columns)
    inputs = [one for one in outward if not is_result.get(one)]
    predicted = {
        k: one for k, one in evidence.predictability(inputs).items() if k not in in_mixtures
    }
    factors = dependence.factors(goal, [one for one in inputs if one.numbers is not None])
    raw_signals = {one for one in factors if evidence.variety(one, goal) != "few"}
    own_evidence = {}
    for number, column in enumerate(inputs):
        own_evidence[column] = list(evidence.of(column, inputs[:number], goal))
        if column in in_mixtures:
            own_evidence[column].append(Evidence(-1.5, "it is part of a constant sum"))
        if column in raw_signals:
            own_evidence[column].append(Evidence(4, f"{goal.name} is computed from it"))

    def log_likelihoods(column: Column, design: Design) -> list[float]:
        if is_result.get(column):
            return [-math.inf, 0]
        setting, result = (
            _fit(column, goal, predicted.get(column), one) for one in (design, _RESULTS)
        )
        result += design.further + sum(one.weight for one in own_evidence[column])
        result += design.trend * evidence.trend(column, goal).weight
        return [setting, -math.inf if column in is_result else result]

    by_design = [np.array([log_likelihoods(one, design) for one in columns]) for design in _DESIGNS]
    weights, chances = [], []
    for (design, likelihoods), order in itertools.product(
        zip(_DESIGNS, by_design, strict=True), _ORDERS
    ):
        log_likelihood, own = _forward_backward(likelihoods, order)
        weights.append(log_likelihood + math.log(design.share * order.share))
        chances.append(own)
    averaged = np.average(chances, axis=0, weights=np.exp(np.array(weights) - max(weights)))
    return {
        column: ResultChance(float(chance), _reason(column, goal, own_evidence[column], predicted))
        for column, chance in zip(columns, averaged, strict=True)
        if column not in is_result
    }


def _fit(column: Column, goal: Column, is_predicted: bool | None, design: Design) -> float:
    fit = 0.0
    if is_predicted is not None:
        fit += math.log(design.predictable if is_predicted else 1 - design.predictable)
    if column.numbers is None:
        return fit
    variety = evidence.variety(column, goal)
    if design.is_even and variety == "many":
        fit += float(np.clip(evidence.evenness(column), -MAX_EVENNESS, MAX_EVENNESS / 2))
    return fit + math.log(design.varieties[variety])


def _forward_backward(likelihoods: Floats, order: Order) -> tuple[float, Floats]:
    """The log-likelihood of the table, and each column's chance of being a result.

    `likelihoods` (columns, 2) are the logarithms of those as a setting and as a result.
    """
    following = np.log(order.following)
    joint = likelihoods[:, None] + np.log([[1 - STRAY, STRAY], [STRAY, 1 - STRAY]])
    likelihoods = np.logaddexp.reduce(joint, axis=2)
    is_result = np.exp(joint[:, :, _RESULT] - likelihoods)
    forward, backward = np.zeros((2, *likelihoods.shape))
    forward[0] = np.log(order.first) + likelihoods[0]
    for j in range(1, len(likelihoods)):
        forward[j] = np.logaddexp.reduce(forward[j - 1][:, None] + following) + likelihoods[j]
        backward[-1 - j] = np.logaddexp.reduce(following + likelihoods[-j] + backward[-j], axis=1)
    log_likelihood = float(np.logaddexp.reduce(forward[-1]))
    return log_likelihood, (np.exp(forward + backward - log_likelihood) * is_result).sum(1)


def _reason(
    column: Column, goal: Column, own: Sequence[Evidence], predicted: Mapping[Column, bool]
) -> str:
    found = [*own, evidence.trend(column, goal), Evidence(0.1, "it stands next to the results")]
    if column.numbers is not None and evidence.variety(column, goal) == "many":
        found.append(
            Evidence(1.2, f"it has {column.distinct:,} different values, as a measurement has")
        )
    if predicted.get(column):
        found.append(Evidence(1.1, "it can be predicted from the columns beside it"))
    return max(found).reason
