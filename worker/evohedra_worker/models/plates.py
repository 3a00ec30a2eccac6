"""Finds whether one outcome differs between plates, by an offset or by a factor.

A result is the recipe's true value, moved by its plate, plus noise. The true values are a Gaussian
process with the usual kernel, so a plate of better recipes is explained by those recipes. Only what
they cannot explain speaks for a plate: a control or a replicate that has moved, or a shift that all
its recipes share. A blank has a true value of its own.

A shift says nothing where a plate's recipes lie apart from those of the others, as on a plate that
a search chose. They may be better than this rough process can foresee. So they get a level of their
own, and only what is repeated on other plates can then show an effect.

Nothing is optimised. The evidence for no effect, for offsets and for factors is each summed over
a grid of length scales, noises and spreads, with the process's variance at its likeliest. A factor
multiplies the results, which adds its Jacobian, taken to second order. Where controls repeat a
recipe, an effect counts only if it brings them closer together.

Shapes: n results, p plates, and g settings of the grid.
"""

from typing import Literal, NamedTuple

import numpy as np

from evohedra_worker.arrays import (
    Bools,
    Floats,
    Ints,
    distinct_rows,
    rank_within,
    squared_distances,
)
from evohedra_worker.models import kernel
from evohedra_worker.models.base import TrainingSet
from evohedra_worker.models.hyperprior import default_prior

Kind = Literal["offset", "factor"]

LENGTH_FACTORS = (0.3, 0.6, 1.2, 2.5)
NOISE_SHARES = np.geomspace(1e-4, 3, 8)
SPREADS: dict[Kind, tuple[float, ...]] = {"offset": (0.15, 0.4, 1.0), "factor": (0.05, 0.12, 0.3)}
"""The stds between plates: of offsets as shares of the results' own, and of factors about 1."""
LOG_ODDS_WITH_CONTROLS = 1.5
LOG_ODDS_WITHOUT = 14.0
"""How strong the evidence must be. Without controls it leans on the process being right."""
INDUCING_POINTS = 160
MAX_ROWS = 600
MIN_ROWS_EACH = 6
"""A large plate is sampled, its controls first."""
TESTED_PLATES = 24
"""Further plates are looked at only if the latest so many differ."""
OWN_LEVEL_STD = 3.0
"""That of a level which nothing else tells, against the process's own."""
APART_SCORE = 3
"""A plate lies apart if its recipes' nearest neighbours are on it this many stds too often."""
ROUNDS = 3
FACTOR_LIMITS = (0.2, 5)


class PlateEffects(NamedTuple):
    offsets: Floats
    factors: Floats
    """(p,). A result is its value on an average plate times the factor, plus the offset."""


def plate_effects(
    table: TrainingSet, plates: Ints, is_control: Bools, blanks: Ints
) -> PlateEffects | None:
    """None unless the evidence shows any. Plates are numbered from 0 by age, and all have rows.

    `blanks` (n,) says which blank each row is, from 1, and is 0 for a recipe.
    """
    count = int(plates.max()) + 1
    if count > TESTED_PLATES:
        latest = plates >= (first := count - TESTED_PLATES)
        of_latest = table.rows(latest), plates[latest] - first, is_control[latest], blanks[latest]
        if not _fitted(*of_latest):
            return None
    return _fitted(table, plates, is_control, blanks)


def _fitted(
    table: TrainingSet, plates: Ints, is_control: Bools, blanks: Ints
) -> PlateEffects | None:
    count = int(plates.max()) + 1
    priority = is_control + np.random.default_rng(0).random(len(plates))
    rows = np.flatnonzero(rank_within(plates, priority) < max(MAX_ROWS // count, MIN_ROWS_EACH))
    rows = rows[np.argsort(-priority[rows])]
    table, plates, blanks = table.rows(rows), plates[rows], blanks[rows]
    if not (scale := float(table.y.std())) or blanks.all():
        return None

    recipes = distinct_rows(np.c_[table.x * (blanks == 0)[:, None], blanks])[1]
    levels = _own_levels(table.x, plates, recipes, blanks > 0)
    # The effects sum to zero, so the corrected results are those of an average plate.
    contrasts = np.linalg.svd(np.ones((1, count)))[2][1:].T
    design = contrasts[plates]
    y = (table.y - table.y.mean()) / scale
    products, log_determinants = _whitened(
        table, blanks > 0, levels, np.c_[y, design, design * table.y[:, None] / scale]
    )
    without = np.logaddexp.reduce(
        -(len(y) * (1 + np.log(products[:, 0, 0] / len(y))) + log_determinants) / 2
    )
    found = {}
    for number, kind in enumerate(SPREADS):
        columns = np.r_[0, 1 + number * (count - 1) + np.arange(count - 1)]
        found[kind] = _evidence(
            products[:, columns[:, None], columns], log_determinants, design, kind
        )
    is_control = is_control[rows]
    has_controls = len(np.unique(plates[is_control])) > 1
    recipes = recipes[is_control]
    has_repeats = len(np.unique(recipes)) < len(np.unique(recipes * count + plates[is_control]))
    for kind in sorted(found, key=lambda kind: -found[kind][0]):
        evidence, effects = found[kind]
        if evidence - without < (LOG_ODDS_WITH_CONTROLS if has_controls else LOG_ODDS_WITHOUT):
            break
        fitted = PlateEffects(scale * contrasts @ effects, np.ones(count))
        if kind == "factor":
            factors = 1 / (1 - contrasts @ effects).clip(*FACTOR_LIMITS)
            fitted = PlateEffects(np.zeros(count), factors)
        adjusted = (table.y - fitted.offsets[plates]) / fitted.factors[plates]
        before, after = (_scatter(one[is_control], recipes) for one in (table.y, adjusted))
        # A plate at an optimum near 0 has small results, which only a control tells from a factor.
        is_credible = after < before if has_repeats else kind == "offset"
        if is_credible:
            return fitted
    return None


def _own_levels(x: Floats, plates: Ints, recipes: Ints, is_blank: Bools) -> Bools:
    """(n, l): the rows that share each level which the process does not explain.

    Each blank has one. So has each plate that lies apart, without the recipes that it repeats from
    another plate, and each of those recipes.
    """
    on_plates = np.bincount(np.unique(np.c_[recipes, plates], axis=0)[:, 0])
    is_link = is_blank | (on_plates[recipes] > 1)
    first = np.unique(recipes, return_index=True)[1]
    first = first[~is_link[first]]
    is_apart = np.isin(plates, _plates_apart(x[first], plates[first]))
    level = np.where(is_link, plates.max() + 1 + recipes, plates)
    return np.asarray(level[:, None] == np.unique(level[is_apart | is_blank]))


def _plates_apart(x: Floats, plates: Ints) -> Ints:
    """Given distinct recipes. It is Schilling's test of nearest neighbours (JASA 81, 1986)."""
    if len(plates) < 2:
        return plates
    squares = squared_distances(x, x)
    np.fill_diagonal(squares, np.inf)
    sizes = np.bincount(plates)
    at_home = np.bincount(plates, plates[squares.argmin(1)] == plates)
    chance = (sizes - 1).clip(0) / (len(plates) - 1)
    stds = np.sqrt(sizes * chance * (1 - chance))
    return np.flatnonzero(at_home - sizes * chance > APART_SCORE * stds)


def _scatter(values: Floats, groups: Ints) -> float:
    """The sum of squares about each group's mean."""
    means = np.bincount(groups, values) / np.bincount(groups).clip(1)
    return float(((values - means[groups]) ** 2).sum())


def _whitened(
    table: TrainingSet, is_blank: Bools, levels: Bools, columns: Floats
) -> tuple[Floats, Floats]:
    """For each covariance C of the grid: columns^T C^-1 columns, and the log of C's determinant.

    The kernel is that of the first distinct recipes (Williams and Seeger, NIPS 2000).
    """
    inputs = kernel.Inputs(table.variable, table.labels, table.descriptors, (), table.contexts)
    thetas = np.tile(default_prior(table, inputs).start(), (len(LENGTH_FACTORS), 1))
    thetas[:, inputs.lengths] += np.log(LENGTH_FACTORS)[:, None]
    recipes = np.flatnonzero(~is_blank)
    inducing = recipes[distinct_rows(table.x[recipes])[0][:INDUCING_POINTS]]

    products, log_determinants = [], []
    for cross in kernel.covariances(table.x, table.x[inducing], inputs, thetas):
        gram = cross[inducing] + 1e-7 * np.eye(len(inducing))
        features = np.linalg.solve(np.linalg.cholesky(gram), cross.T).T
        features = np.c_[features * ~is_blank[:, None], OWN_LEVEL_STD * levels]
        variances, directions = np.linalg.eigh(features.T @ features)
        projected = directions.T @ (features.T @ columns)
        for noise in NOISE_SHARES:
            explained = projected.T / (variances + noise) @ projected
            products.append((columns.T @ columns - explained) / noise)
            log_determinants.append(
                np.log1p(variances / noise).sum() + len(columns) * np.log(noise)
            )
    return np.array(products), np.array(log_determinants)


def _evidence(
    products: Floats, log_determinants: Floats, design: Floats, kind: Kind
) -> tuple[float, Floats]:
    """The log evidence for one kind of effect, and the posterior mean of its contrasts."""
    count, size = design.shape
    of_y, with_y, of_design = products[:, 0, 0], products[:, 1:, 0], products[:, 1:, 1:]
    slope, curvature = design.sum(0) * (kind == "factor"), design.T @ design * (kind == "factor")
    evidences, means = [], []
    for spread in SPREADS[kind]:
        penalty = curvature + np.eye(size) / spread**2
        variance = of_y / count
        for _ in range(ROUNDS):
            precision = of_design / variance[:, None, None] + penalty
            effects = np.linalg.solve(precision, (with_y / variance[:, None] - slope)[..., None])
            left = (of_design @ effects)[..., 0] - 2 * with_y
            variance = (of_y + (left * effects[..., 0]).sum(1)).clip(1e-12) / count
        mean = effects[..., 0]
        misfit = count * (1 + np.log(variance)) + log_determinants
        prior = (mean @ penalty * mean).sum(1) + 2 * mean @ slope
        precision = of_design / variance[:, None, None] + penalty
        evidences.append(-(misfit + prior + np.linalg.slogdet(precision * spread**2)[1]) / 2)
        means.append(mean)
    total = np.logaddexp.reduce(np.concatenate(evidences))
    weights = np.exp(np.concatenate(evidences) - total)
    return float(total - np.log(len(SPREADS[kind]))), weights @ np.vstack(means)
