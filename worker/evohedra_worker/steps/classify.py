"""Learns where evaluations fail, by Bayesian model averaging over explanations of the failures.

One explanation is that crashes have nothing to do with the point. Each of the others is a
classifier (`models.classifier`) with its own variables and its own smoothness of edge, with or
without random crashes besides. Each is weighted by its prior and by its evidence, so a simple
edge in one variable is learned from a few failures, and a scatter of crashes closes nothing off.

Shapes: n evaluations, d inputs.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.special import softmax

from evohedra_schemas.messages import ClassifyTask
from evohedra_schemas.trained import EdgeModel, SuccessModel
from evohedra_worker.arrays import Bools, Floats, Ints, Rng, descending, pack, unpack
from evohedra_worker.models import classifier
from evohedra_worker.space.layout import Space, space_of
from evohedra_worker.space.sampling import sample
from evohedra_worker.surrogate.features import Features
from evohedra_worker.surrogate.success import SuccessPredictor

MAX_ROWS = 300
"""The work grows with the cube of the rows, and takes about two seconds at this many."""
UNRELATED_PRIOR = 0.4
"""The prior probability that crashes have nothing to do with the point."""
ALSO_RANDOM_PRIOR = 0.25
"""The prior probability that, where a region fails, there are random crashes too."""
ISOLATED_PRIOR = 0.01
"""The prior probability that unmakeable recipes are isolated, and say nothing of their neighbours.

They are never random, so this is small. Without it, a scatter of them would make every point look
risky, and the search would seek safety instead of a good result.
"""
SUBSET_PRIORS = (0.4, 0.15, 0.05)
"""The prior probability that an edge depends on just one, two or three of the variables."""
LENGTHS = (None, 2.0, 0.85)
"""A plane, a curved edge and patches, as length scales in standard deviations of the inputs."""
SCREENING_LENGTH = 1.4
SCREENING_NOISE = 0.3
"""The length scale and the noise variance of the regression that shortlists variables."""
REFERENCE_POINTS = 200
"""Random points that show how far each variable spreads. A mixture's amounts spread little."""
REPAIRS = 8
"""The most of those that are mended by a MILP when rounding breaks a rule, since that is slow."""
LEAST_SCALE = 0.1
"""Stands in for the spread of a variable that the rules hold almost fixed."""
LEAST_WEIGHT = 0.02
"""A classifier is dropped below this share of the best one's weight, to keep predictions quick."""


def classify(task: ClassifyTask, rng: Rng) -> SuccessModel:
    space = space_of(task.problem)
    crashed_points = unpack(task.crashed)
    unmakeable_points = unpack(task.unmakeable)
    groups = [unpack(task.succeeded), crashed_points, unmakeable_points]
    group = np.arange(len(groups)).repeat([len(points) for points in groups])
    rows = _within_cap(group, rng)
    points = np.vstack(groups)[rows]
    succeeded = group[rows] == 0
    crashed = group[rows] == 1
    explanations = list(_explanations(space, points, succeeded, crashed, rng))
    log_weights = np.array([log_weight for log_weight, _ in explanations])
    unrelated_prior = UNRELATED_PRIOR * (ISOLATED_PRIOR if len(unmakeable_points) else 1)
    unrelated = classifier.log_evidence_of_chance((~succeeded).sum(), succeeded.sum())
    unrelated += math.log(unrelated_prior / (1 - unrelated_prior))
    weights = softmax(np.r_[log_weights, unrelated])[:-1]
    kept = [index for index in descending(weights) if weights[index] > LEAST_WEIGHT * weights.max()]
    # The dropped classifiers' weight goes to those that stay, not to chance.
    kept_weights = weights[kept] * weights.sum() / (weights[kept].sum() or 1)
    model = SuccessModel(
        points=pack(points),
        edges=tuple(explanations[index][1] for index in kept),
        weights=tuple(kept_weights.tolist()),
        failing_share=0,
    )
    failed_points = np.vstack([crashed_points, unmakeable_points])
    predictor = SuccessPredictor(space, model)
    changes = {"failing_share": float((1 - predictor.chance(failed_points)).sum() / len(group))}
    if not succeeded.any():
        # Nowhere is safe yet, and a batch would crowd into the one corner that is least unsafe.
        reference = np.vstack([sample(space, REFERENCE_POINTS, rng, repairs=REPAIRS), points[:1]])
        changes["attainable_chance"] = float(np.quantile(predictor.chance(reference), 0.75))
    return model.model_copy(update=changes)


def _explanations(
    space: Space, points: Floats, succeeded: Bools, crashed: Bools, rng: Rng
) -> Iterator[tuple[float, EdgeModel]]:
    """Each classifier, with the log of its prior times its evidence."""
    features = Features(space, descriptors=False)
    variable_of = features.variable
    centres, scales = _standardization(space, features, points, rng)
    x = (features.encode(points) - centres) / scales
    randomness = _randomness(succeeded, crashed)
    for variables, subset_prior in _subsets(x, variable_of, succeeded):
        inputs = np.flatnonzero(np.isin(variable_of, variables))
        norm = math.sqrt(len(variables))
        for length in LENGTHS:
            covariance = classifier.covariance(x[:, inputs] / norm, x[:, inputs] / norm, length)
            for maybe_random, randomness_prior in randomness:
                sites = classifier.fit(covariance, succeeded, maybe_random)
                prior = subset_prior * randomness_prior / len(LENGTHS)
                edge = EdgeModel(
                    inputs=tuple(inputs.tolist()),
                    centres=pack(centres[inputs]),
                    scales=pack(scales[inputs] * norm),
                    length=length,
                    precisions=pack(sites.precisions),
                    coefficients=pack(sites.coefficients),
                )
                yield math.log(prior) + sites.log_evidence, edge


def _randomness(succeeded: Bools, crashed: Bools) -> list[tuple[Bools, float]]:
    """The choices of which failures may lie inside the working region, each with its prior."""
    choices = []
    if crashed.any():
        choices.append((crashed, ALSO_RANDOM_PRIOR))
    if (~succeeded & ~crashed).any():
        choices.append((~succeeded, ISOLATED_PRIOR))
    return [*choices, (np.zeros_like(crashed), 1 - sum(prior for _, prior in choices))]


def _standardization(
    space: Space, features: Features, points: Floats, rng: Rng
) -> tuple[Floats, Floats]:
    """Centres and scales (d,) that give each variable a mean of 0 and a variance of 1."""
    drawn = sample(space, REFERENCE_POINTS, rng, repairs=REPAIRS)
    reference = features.encode(drawn if len(drawn) else points)
    stds = np.sqrt(np.bincount(features.variable, reference.var(0)))
    return reference.mean(0), stds.clip(min=LEAST_SCALE)[features.variable]


def _subsets(x: Floats, variable_of: Ints, succeeded: Bools) -> Iterator[tuple[list[int], float]]:
    """The sets of variables that are worth a classifier, each with its prior probability.

    They are the best of each small size by forward selection, the second best single variable,
    and all variables together.
    """
    everything = np.unique(variable_of).tolist()
    priors = SUBSET_PRIORS[: len(everything) - 1]
    chosen: list[int] = []
    for size, prior in enumerate(priors, 1):
        subsets = [[*chosen, variable] for variable in everything if variable not in chosen]
        scores = [
            _screen(x[:, np.isin(variable_of, subset)], size, succeeded) for subset in subsets
        ]
        order = descending(np.array(scores))
        for index in order[: 2 if size == 1 else 1]:
            yield subsets[index], prior / math.comb(len(everything), size)
        chosen = subsets[order[0]]
    yield everything, 1 - sum(priors)


def _screen(x: Floats, variables: int, succeeded: Bools) -> float:
    """The log evidence of a regression on 1 and -1, which ranks inputs far sooner than EP does."""
    covariance = classifier.covariance(x, x, SCREENING_LENGTH * math.sqrt(variables))
    factor = cholesky(covariance + SCREENING_NOISE * np.eye(len(x)), lower=True)
    whitened = solve_triangular(factor, np.where(succeeded, 1.0, -1.0), lower=True)
    return float(-whitened @ whitened / 2 - np.log(np.diag(factor)).sum())


def _within_cap(group: Ints, rng: Rng) -> Ints:
    """At most MAX_ROWS rows, shared evenly among the groups as far as each has rows.

    In a group, the newest, which lie where the search is, take turns with rows drawn at random.
    """
    turn = np.empty(len(group))
    for one in np.unique(group):
        rows = np.flatnonzero(group == one)
        newest_or_drawn = np.minimum(np.arange(len(rows))[::-1], rng.permutation(len(rows)) + 0.5)
        turn[rows] = newest_or_drawn.argsort(kind="stable").argsort()
    return np.sort(turn.argsort(kind="stable")[:MAX_ROWS])
