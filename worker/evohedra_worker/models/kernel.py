"""The Gaussian process's kernel, and the marginal likelihood of its hyperparameters.

    k(a, b) = v0 M(r) + v1 M(FINE r) + v2 P(broad) + v3 P(narrow)

M is Matern 5/2 and r the distance in length scales: a smooth trend, and finer detail on it.
P(width) is the square of the mean, over the variables, of how near a and b are in that variable
alone. Multiplied out, it is a sum of effects of one or two variables, so a result says something
of every point that agrees with it in two variables, however far off it is in the others (compare
Duvenaud, Nickisch and Rasmussen, Additive Gaussian Processes, NIPS 2011).

Each set of descriptors counts in r like a variable, beside the label that it describes. It also has
two terms of its own: a linear one, which carries a trend on to labels beyond all that were tried,
and a squared exponential one, for the effect that similar labels share.

The hyperparameters `theta` are logarithms: a length scale for each variable and set of descriptors,
the variances of each set's two terms, the four v, the noise's variance, and the rates at which the
two tails of the outputs are bent.

Shapes: n and m rows, d inputs.
"""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, lapack

from evohedra_worker.arrays import (
    Bools,
    Floats,
    Ints,
    distance_factor,
    row_blocks,
    squared_distances,
    with_norms,
)
from evohedra_worker.models.warp import bend

FINE_DOUBLINGS = 2
FINE = 2**FINE_DOUBLINGS
"""How many times shorter the second Matern term's length scales are than the first one's."""
WIDTHS = (0.2, 0.04)
"""The shares of a variable's range at which nearness has fallen to a half."""
MAX_RADIUS = 60
"""A Matern term's decay stops here: numbers near underflow slow later products a hundredfold."""
LABEL_GAP = 1e6
"""In the pair terms, two labels are so far apart that they are not near at all."""
MOSTLY_ABSENT = 0.6
"""From this share of rows at its lowest, it is quicker to go through a variable's other rows."""
BLOCK_CELLS = 2**14
"""A covariance is worked out in blocks of this size, which stay in the processor's cache."""
MAX_SHARED_CELLS = 2**20
_latest_pair_terms: deque[tuple[list[np.ndarray], Floats]] = deque(maxlen=2)

# The parts of theta that do not depend on the inputs.
VARIANCES = slice(-7, -3)
NOISE = -3
BENDS = slice(-2, None)


class Inputs:
    """What kind each input is. The arrays are (d,), as those of a `TrainingSet`."""

    def __init__(self, source: Ints, labels: Bools, descriptors: Bools) -> None:
        self.source = np.unique(source, return_inverse=True)[1]
        """Each input's variable or set of descriptors, numbered from 0."""
        self.labels = labels
        self.descriptors = descriptors
        self.sets = [self.source == one for one in np.unique(self.source[descriptors])]
        self.lengths = slice(self.source.max() + 1)
        self.all_variances = slice(self.lengths.stop, VARIANCES.stop)
        """The parts of theta that are the length scales, and the variances of all terms."""


@dataclass(frozen=True)
class Data:
    """All that the likelihood depends on, besides the hyperparameters."""

    x: Floats
    y: Floats
    inputs: Inputs
    of_sets: list[Floats]
    pairs: Floats
    """The descriptors' terms and the pair terms of x with itself. No length scale is in them."""
    extra_noise: Floats
    """(n,). A variance for each row, on top of the noise that all share."""

    @classmethod
    def of(cls, x: Floats, y: Floats, inputs: Inputs) -> "Data":
        of_sets = descriptor_terms(x, x, inputs)
        return cls(x, y, inputs, of_sets, pair_terms(x, x, inputs), np.zeros(len(y)))


def covariance(a: Floats, b: Floats, inputs: Inputs, theta: Floats) -> Floats:
    """k between the rows of a (n, d) and of b (m, d), as (n, m)."""
    lengths = np.exp(theta[inputs.lengths])[inputs.source] / np.sqrt(5)
    variances = np.exp(theta[inputs.all_variances])
    left = with_norms(a / lengths)
    right = distance_factor(b / lengths)
    matrix = np.empty((len(a), len(b)))
    for part in row_blocks(len(a), MAX_SHARED_CELLS // len(b)) if len(b) else ():
        pairs = _pair_terms_of(a[part], b, inputs)
        for rows in row_blocks(pairs.shape[1], BLOCK_CELLS // len(b)):
            radius = np.sqrt((left[part][rows] @ right).clip(min=0))
            of_sets = descriptor_terms(a[part][rows], b, inputs)
            smooth, fine = _matern_terms(radius)
            terms = *of_sets, smooth.correlation, fine.correlation, *pairs[:, rows]
            matrix[part][rows] = _weighted_sum(variances, terms)
    return matrix


def inverse_cholesky(matrix: Floats) -> Floats:
    """The inverse of a positive definite matrix's lower Cholesky factor."""
    factor = cholesky(matrix, lower=True)
    return np.asarray(lapack.dtrtri(factor, lower=True)[0] if len(factor) else factor)


def _pair_terms_of(a: Floats, b: Floats, inputs: Inputs) -> Floats:
    """They have no hyperparameters, so the models of several outcomes share the latest few."""
    given = a, b, inputs.source, inputs.labels, inputs.descriptors
    for arguments, terms in tuple(_latest_pair_terms):
        if all(map(np.array_equal, arguments, given)):
            return terms
    terms = pair_terms(a, b, inputs)
    _latest_pair_terms.append(([one.copy() for one in given], terms))
    return terms


def variance(a: Floats, inputs: Inputs, theta: Floats) -> Floats:
    """k of each row of a (n, d) with itself."""
    ones = np.ones(len(a))
    of_sets = [term for one in inputs.sets for term in (2 * (a[:, one] ** 2).sum(1), ones)]
    return _weighted_sum(np.exp(theta[inputs.all_variances]), (*of_sets, ones, ones, ones, ones))


def descriptor_terms(a: Floats, b: Floats, inputs: Inputs) -> list[Floats]:
    """The linear and the smooth term (n, m) of each set. A typical label has a variance of 1."""
    terms = []
    for one in inputs.sets:
        terms.append(2 * a[:, one] @ b[:, one].T)
        terms.append(np.exp(-squared_distances(a[:, one], b[:, one]).clip(max=MAX_RADIUS)))
    return terms


def pair_terms(a: Floats, b: Floats, inputs: Inputs) -> Floats:
    """P for each width, as (widths, n, m)."""
    # Each variable becomes one number: its amount, or a code for its label.
    source = inputs.source
    codes = np.where(inputs.labels, LABEL_GAP * np.sqrt(np.arange(2, len(source) + 2)), 1)
    variables = np.unique(source[~inputs.descriptors])
    to_variables = (source[:, None] == variables) * codes[:, None]
    left = (a @ to_variables).T
    right = np.ascontiguousarray((b @ to_variables).T)

    # A component is mostly absent. All rows then start from that, and only the others change.
    lowest = right.min(1, keepdims=True)
    is_sparse = (right == lowest).mean(1) > MOSTLY_ABSENT
    when_absent = _nearness(lowest[is_sparse], right[is_sparse])
    nearness = np.repeat(when_absent.sum(1, keepdims=True), len(a), axis=1)
    for variable, absent in zip(np.flatnonzero(is_sparse), when_absent.swapaxes(0, 1), strict=True):
        (present,) = np.nonzero(left[variable] != lowest[variable])
        near = _nearness(left[variable, present, None], right[variable])
        nearness[:, present] += near - absent[:, None]

    for rows in row_blocks(len(a), BLOCK_CELLS // len(b)):
        for in_a, in_b in zip(left[~is_sparse, rows], right[~is_sparse], strict=True):
            # Steps repeat their values, which are worked out only once.
            values, which = np.unique(in_a, return_inverse=True)
            squares = (values[:, None] - in_b) ** 2
            for total, width in zip(nearness[:, rows], WIDTHS, strict=True):
                total += (width**2 / (width**2 + squares))[which]
    nearness /= len(left)
    return np.asarray(np.square(nearness, out=nearness))


def _nearness(a: Floats, b: Floats) -> Floats:
    """Of amounts that broadcast to (n, m), as (widths, n, m)."""
    widths = np.square(WIDTHS)[:, None, None]
    sums = widths + np.square(a - b)
    return np.asarray(np.divide(widths, sums, out=sums))


def negative_log_likelihood(theta: Floats, data: Data) -> tuple[float, Floats]:
    """Minus the log marginal likelihood of y, and its gradient by theta.

    These are equations 5.8 and 5.9 of Rasmussen and Williams, Gaussian Processes for Machine
    Learning, with the likeliest constant mean, and with the Jacobian of the bend.
    """
    y = data.y
    inputs = data.inputs
    variances = np.exp(theta[inputs.all_variances])
    smooth_variance, fine_variance, *_ = np.exp(theta[VARIANCES])
    noise = np.exp(theta[NOISE])
    below, above = np.exp(theta[BENDS])

    z = data.x / np.exp(theta[inputs.lengths])[inputs.source]
    smooth, fine = _matern_terms(np.sqrt(5 * squared_distances(z, z)))
    terms = *data.of_sets, smooth.correlation, fine.correlation, *data.pairs
    gram = _weighted_sum(variances, terms)
    gram[np.diag_indices_from(gram)] += noise + data.extra_noise
    # Transposed, the matrix is in LAPACK's order and need not be copied.
    factor = cholesky(gram.T, lower=True, overwrite_a=True, check_finite=False)
    lower_precision = lapack.dpotri(factor, lower=True)[0]
    precision = lower_precision.T + lower_precision
    precision[np.diag_indices_from(precision)] /= 2

    bent = bend(y, below, above)
    centred = bent - precision.sum(0) @ bent / precision.sum()
    alpha = precision @ centred
    stretch = 1 + (np.where(y < 0, below, above) * y) ** 2  # The bend's slope is stretch ** -0.5.
    value = centred @ alpha / 2 + np.log(np.diag(factor)).sum() + np.log(stretch).sum() / 2

    # d log p = tr(W dK) / 2, and each length scale's dK is a slope times squared differences.
    w = np.outer(alpha, alpha) - precision
    factors = 5 / 3 * np.array([smooth_variance, fine_variance * FINE**2])
    slopes = w * _weighted_sum(factors, (smooth.first_order, fine.first_order))
    by_length = np.bincount(inputs.source, slopes.sum(1) @ (z * z) - (z * (slopes @ z)).sum(0))
    by_variance = variances * [np.vdot(w, term) for term in terms] / 2
    by_noise = noise * np.trace(w) / 2
    by_bend = 1 / stretch - 1 - alpha * (y / np.sqrt(stretch) - bent)
    gradient = np.r_[by_length, by_variance, by_noise, by_bend[y < 0].sum(), by_bend[y >= 0].sum()]
    return float(value), -gradient


def _weighted_sum(variances: Floats, terms: tuple[Floats, ...]) -> Floats:
    total: Floats = variances[0] * terms[0]
    for factor, term in zip(variances[1:], terms[1:], strict=True):
        total += factor * term
    return total


class _Matern(NamedTuple):
    correlation: Floats
    first_order: Floats
    """Times 5 / 3, it is minus twice the correlation's derivative by the squared distance."""


def _matern_terms(radius: Floats) -> tuple[_Matern, _Matern]:
    """The smooth term and the fine one, at sqrt(5) r."""
    decay = np.exp(-radius.clip(max=MAX_RADIUS))
    # Squaring is several times quicker than a second exponential.
    fine_decay = decay.clip(min=np.exp(-MAX_RADIUS / FINE))
    for _ in range(FINE_DOUBLINGS):
        fine_decay *= fine_decay
    return _matern(radius, decay), _matern(FINE * radius, fine_decay)


def _matern(radius: Floats, decay: Floats) -> _Matern:
    """(1 + radius + radius^2 / 3) decay. The decay is overwritten."""
    correlation = radius * decay
    first_order = np.add(decay, correlation, out=decay)
    correlation *= radius
    correlation *= 1 / 3
    correlation += first_order
    return _Matern(correlation, first_order)
