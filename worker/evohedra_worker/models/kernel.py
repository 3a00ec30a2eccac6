"""The Gaussian process's prior mean and kernel.

    k(a, b) = v0 M(r) + v1 M(FINE r) + v2 + v3 P(broad) + v4 P(narrow)

M is Matern 5/2 and r the distance in length scales: a smooth trend, and finer detail on it. v2 is
the variance of the level. P(width) is the square of the mean, over the variables, of how near a and
b are in that variable alone. Multiplied out, it is a sum of effects of one or two variables, so a
result says something of every point that agrees with it in two variables, however far off it is in
the others (compare Duvenaud, Nickisch and Rasmussen, Additive Gaussian Processes, NIPS 2011).

Each set of descriptors counts in r like a variable, beside the label that it describes. It also has
two terms of its own: a linear one, which carries a trend on to labels beyond all that were tried,
and a squared exponential one, for the effect that similar labels share.

With contexts, what matters is the part of a result that other contexts share. So five terms take
the pair terms' place, as in an analysis of variance: the context's own level, and the effects of
single conditions and of pairs, each shared by all contexts or peculiar to one.

A teacher predicts a mean m and a std s at each point, and has a variance w. The process has the
term beta m, where beta is normal about the root of w (Kennedy and O'Hagan, Biometrika 87, 2000).
What the teacher does not know adds w s(a) s(b) times the mean of the two Matern terms. The global
model is a teacher on the process's own scale, so its beta is 1.

Earlier campaigns share one w. Their mean acts as one teacher does, and the process may also differ
from that mean as they do themselves, by a multiple of their sample covariance
(compare Wang et al., Pre-trained Gaussian Processes for Bayesian Optimization, JMLR 25, 2024).

The hyperparameters `theta` are logarithms, in the order that `Inputs` gives.

Shapes: n and m rows, d inputs, t teachers.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from evohedra_worker.arrays import (
    Bools,
    Floats,
    Ints,
    row_blocks,
)
from evohedra_worker.models.base import TeacherKind

FINE_DOUBLINGS = 2
FINE = 2**FINE_DOUBLINGS
"""How many times shorter the second Matern term's length scales are than the first one's."""
WIDTHS = (0.2, 0.04)
"""The shares of a variable's range at which nearness has fallen to a half."""
CONTEXT_TERMS = 5
MAX_PAIRED_VARIABLES = 16
"""More variables have too many pairs to learn, and get no pair terms."""
BETA_SPREAD: dict[TeacherKind, float] = {"campaign": 0.7, "fidelity": 0.3, "global": 0}
"""The std of a teacher's weight against its mean. A source may also say the opposite.

A fidelity hardly does. With more doubt, exact jobs would be spent on its worst points to find out.
"""
DISAGREEMENT = 2
"""The multiple of the earlier campaigns' sample covariance, against w."""
MAX_RADIUS = 60
"""A Matern term's decay stops here: numbers near underflow slow later products a hundredfold."""
LABEL_GAP = 1e6
"""In the pair terms, two labels are so far apart that they are not near at all."""
MOSTLY_ABSENT = 0.6
"""From this share of rows at its lowest, it is quicker to go through a variable's other rows."""
BLOCK_CELLS = 2**14
"""A covariance is worked out in blocks of this size, which stay in the processor's cache."""

NOISE = -3
BENDS = slice(-2, None)
"""The end of theta: the noise's variance, and the rates at which the two tails are bent."""


class Inputs:
    """What kind each input is, as a `TrainingSet` says, and so what the parts of theta are."""

    def __init__(
        self,
        variable: Ints,
        labels: Bools,
        descriptors: Bools,
        teachers: Sequence[TeacherKind],
        contexts: Bools | None = None,
    ) -> None:
        count = len(variable) - 2 * len(teachers)
        self.features = slice(count)
        self.means = slice(count, None, 2)
        self.stds = slice(count + 1, None, 2)
        """The columns that describe the point, and those of the teachers' predictions."""
        self.variable = np.unique(variable[:count], return_inverse=True)[1]
        """Each feature's variable or set of descriptors, numbered from 0."""
        self.labels = labels[:count]
        self.descriptors = descriptors[:count]
        self.sets = [self.variable == one for one in np.unique(self.variable[self.descriptors])]
        self.teachers = teachers
        self.is_source = np.array([kind != "global" for kind in teachers], bool)
        self.has_global = "global" in teachers
        owners = [
            teachers.index(kind) if kind == "campaign" else number
            for number, kind in enumerate(teachers)
        ]
        first, self.teacher_variance = np.unique(np.array(owners, np.int64), return_inverse=True)
        """Which w each teacher has, numbered from 0."""
        self.variance_kinds: list[TeacherKind] = [teachers[number] for number in first]
        self._shares = 1 / np.bincount(self.teacher_variance)[self.teacher_variance]
        spreads = np.array([BETA_SPREAD[kind] for kind in teachers])
        averaging = (self.teacher_variance[:, None] == self.teacher_variance) * self._shares
        of_deviations = DISAGREEMENT * (np.eye(len(teachers)) - averaging)
        self.beta_covariance = spreads**2 * averaging + of_deviations
        """(t, t), against the teachers' parts of w."""
        groups = int(self.variable.max()) + 1
        self.has_pairs = groups - len(self.sets) <= MAX_PAIRED_VARIABLES and not self.has_global
        self.contexts = np.zeros(count, bool) if contexts is None else contexts[:count]
        self.conditions = ~(self.contexts | self.descriptors)
        self.has_contexts = bool(self.has_pairs and self.contexts.any() and self.conditions.any())
        self.pair_terms = CONTEXT_TERMS if self.has_contexts else len(WIDTHS) * self.has_pairs
        """How many there are."""

        self.lengths = slice(groups)
        self.smooth, self.fine, self.level = range(groups, groups + 3)
        self.of_teachers = slice(groups + 3, groups + 3 + len(first))
        self.of_fixed_terms = slice(self.of_teachers.stop, NOISE)

    def teacher_variances(self, theta: Floats) -> Floats:
        """Each teacher's part (t,) of its w."""
        return np.asarray(np.exp(theta[self.of_teachers])[self.teacher_variance] * self._shares)

    def betas(self, theta: Floats) -> tuple[Floats, Floats]:
        """The prior means (t,) and covariance (t, t) of the teachers' weights."""
        variances = self.teacher_variances(theta)
        means = np.where(self.is_source, np.sqrt(variances * self._shares), 1)
        return means, self.beta_covariance * variances

    def weights(self, theta: Floats) -> Floats:
        """Of each feature's squared difference, so that they sum to 5 r^2."""
        return np.asarray(5 * np.exp(-2 * theta[self.lengths])[self.variable])


def mean(x: Floats, inputs: Inputs, theta: Floats) -> Floats:
    """(n,), before any result."""
    return x[:, inputs.means] @ inputs.betas(theta)[0]


def covariances(a: Floats, b: Floats, inputs: Inputs, thetas: Floats) -> Iterator[Floats]:
    """k between the rows of a (n, d) and of b (m, d), as (n, m), for each row of thetas."""
    features, others = a[:, inputs.features], b[:, inputs.features]
    squares, other_squares = features**2, others**2
    of_fixed = np.empty((len(thetas), len(a), len(b)))
    variances = np.exp(thetas[:, inputs.of_fixed_terms])
    for rows in row_blocks(len(a), 2 * BLOCK_CELLS // max(len(b), 1)):
        of_fixed[:, rows] = np.tensordot(variances, fixed_terms(a[rows], b, inputs), 1)
    for theta, matrix in zip(thetas, of_fixed, strict=True):
        weights = inputs.weights(theta)
        right = -2 * (others * weights).T
        left_norms, right_norms = (squares @ weights)[:, None], other_squares @ weights
        for rows in row_blocks(len(a), BLOCK_CELLS // max(len(b), 1)):
            distances = features[rows] @ right
            distances += left_norms[rows]
            distances += right_norms
            add_other_terms(matrix[rows], a[rows], b, inputs, theta, matern_terms(distances))
        yield matrix


def add_other_terms(
    total: Floats,
    a: Floats,
    b: Floats,
    inputs: Inputs,
    theta: Floats,
    materns: tuple["Matern", "Matern"],
) -> None:
    """Makes k (n, m) of the weighted sum of the fixed terms."""
    for variance, matern in zip(matern_variances(a, b, inputs, theta), materns, strict=True):
        total += variance * matern.correlation
    total += np.exp(theta[inputs.level])
    if inputs.is_source.any():
        total += a[:, inputs.means] @ (inputs.betas(theta)[1] @ b[:, inputs.means].T)


def matern_variances(a: Floats, b: Floats, inputs: Inputs, theta: Floats) -> tuple[Floats, Floats]:
    """What the two Matern terms are multiplied by: one number each, or with teachers (n, m)."""
    variances = np.exp(theta)
    unknown: Floats | float = 0.0
    if inputs.teachers:
        unknown = a[:, inputs.stds] * inputs.teacher_variances(theta) / 2 @ b[:, inputs.stds].T
    return variances[inputs.smooth] + unknown, variances[inputs.fine] + unknown


def variances(a: Floats, inputs: Inputs, thetas: Floats) -> Floats:
    """k of each row of a (n, d) with itself, as (thetas, n)."""
    of_terms = np.exp(thetas)
    ones = np.ones(len(a))
    features = a[:, inputs.features]
    fixed = [term for one in inputs.sets for term in (2 * (features[:, one] ** 2).sum(1), ones)]
    fixed += [ones] * inputs.pair_terms
    means = a[:, inputs.means]
    of_teachers = means @ inputs.beta_covariance * means + a[:, inputs.stds] ** 2
    return np.asarray(
        of_terms[:, [inputs.smooth, inputs.fine, inputs.level]].sum(1, keepdims=True)
        + of_terms[:, inputs.of_fixed_terms] @ np.reshape(fixed, (len(fixed), len(a)))
        + np.array([inputs.teacher_variances(theta) for theta in thetas]) @ of_teachers.T
    )


def fixed_terms(a: Floats, b: Floats, inputs: Inputs) -> Floats:
    """(terms, n, m). They have no length scale: those of the descriptors, and of the pairs."""
    a, b = a[:, inputs.features], b[:, inputs.features]
    count = 2 * len(inputs.sets)
    terms = np.empty((count + inputs.pair_terms, len(a), len(b)))
    for one, linear, smooth in zip(inputs.sets, terms[:count:2], terms[1:count:2], strict=True):
        # A typical label has a variance of 1 in each.
        left, right = a[:, one], b[:, one]
        np.matmul(left, 2 * right.T, out=linear)
        np.subtract(linear, (left**2).sum(1)[:, None], out=smooth)
        smooth -= (right**2).sum(1)
        np.exp(smooth.clip(-MAX_RADIUS, 0, out=smooth), out=smooth)
    if inputs.has_contexts:
        (context,) = mean_nearness(a, b, inputs, inputs.contexts, WIDTHS[:1])
        # Half for each context variable alone, and half for all together.
        terms[count] = (context + ((context**2) ** 2) ** 2) / 2
        (terms[count + 1],) = mean_nearness(a, b, inputs, inputs.conditions, WIDTHS[:1])
        np.square(terms[count + 1], out=terms[count + 2])
        np.multiply(terms[count], terms[count + 1 : count + 3], out=terms[count + 3 :])
    elif inputs.has_pairs:
        np.square(mean_nearness(a, b, inputs, ~inputs.descriptors, WIDTHS), out=terms[count:])
    return terms


def mean_nearness(
    a: Floats, b: Floats, inputs: Inputs, features: Bools, widths: Sequence[float]
) -> Floats:
    """Over the variables of the marked features, as (widths, n, m). P is its square."""
    if not len(b):
        return np.empty((len(widths), len(a), 0))
    # Each variable becomes one number: its amount, or a code for its label.
    codes = np.where(inputs.labels, LABEL_GAP * np.sqrt(np.arange(2, a.shape[1] + 2)), 1)
    variables = np.unique(inputs.variable[features])
    to_variables = (inputs.variable[:, None] == variables) * codes[:, None]
    left = (a @ to_variables).T
    right = np.ascontiguousarray((b @ to_variables).T)

    # A component is mostly absent. All rows then start from that, and only the others change.
    lowest = right.min(1, keepdims=True)
    is_sparse = (right == lowest).mean(1) > MOSTLY_ABSENT
    when_absent = _nearness(lowest[is_sparse], right[is_sparse], widths)
    nearness = np.repeat(when_absent.sum(1, keepdims=True), len(a), axis=1)
    for variable, absent in zip(np.flatnonzero(is_sparse), when_absent.swapaxes(0, 1), strict=True):
        (present,) = np.nonzero(left[variable] != lowest[variable])
        near = _nearness(left[variable, present, None], right[variable], widths)
        nearness[:, present] += near - absent[:, None]

    for rows in row_blocks(len(a), BLOCK_CELLS // len(b)):
        for in_a, in_b in zip(left[~is_sparse, rows], right[~is_sparse], strict=True):
            # Steps repeat their values, which are worked out only once.
            values, which = np.unique(in_a, return_inverse=True)
            squares = (values[:, None] - in_b) ** 2
            for total, width in zip(nearness[:, rows], widths, strict=True):
                total += (width**2 / (width**2 + squares))[which]
    nearness /= len(left)
    return np.asarray(nearness)


def _nearness(a: Floats, b: Floats, widths: Sequence[float]) -> Floats:
    """Of amounts that broadcast to (n, m), as (widths, n, m)."""
    squares = np.square(widths)[:, None, None]
    sums = squares + np.square(a - b)
    return np.asarray(np.divide(squares, sums, out=sums))


class Matern(NamedTuple):
    correlation: Floats
    first_order: Floats
    """Times 5 / 3, it is minus twice the correlation's derivative by the squared distance."""


def matern_terms(squares: Floats) -> tuple[Matern, Matern]:
    """The smooth term and the fine one, at 5 r^2. The squares are overwritten."""
    radius = np.sqrt(squares.clip(min=0, out=squares), out=squares)
    decay = np.exp(-radius.clip(max=MAX_RADIUS))
    # Squaring is several times quicker than a second exponential.
    fine_decay = decay.clip(min=np.exp(-MAX_RADIUS / FINE))
    for _ in range(FINE_DOUBLINGS):
        fine_decay *= fine_decay
    return _matern(radius, decay), _matern(FINE * radius, fine_decay)


def _matern(radius: Floats, decay: Floats) -> Matern:
    """(1 + radius + radius^2 / 3) decay. The decay is overwritten."""
    correlation = radius * decay
    first_order = np.add(decay, correlation, out=decay)
    correlation *= radius
    correlation *= 1 / 3
    correlation += first_order
    return Matern(correlation, first_order)
