"""One outcome's model that builds on sources: earlier campaigns and cheaper fidelities.

    f(x) = constant + sum over the sources of beta u(x) + rest(x)

Each source has a Gaussian process u of its own, on its own scale, so its units do not matter. The
rest is a process with the kernel that this campaign's results give alone. This is the
autoregressive model of Kennedy and O'Hagan (Biometrika 87, 2000), with uncertain weights beta.

How far to trust the sources is not tuned. A *hypothesis* says how they correlate with f, from
inversely to almost perfectly, and the hypotheses are averaged by their posterior probabilities.
The one of no correlation is the plain Gaussian process, so a useless source soon costs nothing.

Shapes: n own results, m points to predict, s sources, h hypotheses.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.special import log_softmax, logsumexp, ndtr, softmax

from evohedra_schemas.families import Transfer
from evohedra_schemas.messages import Fitted, SourceModel, SourceName, Warp
from evohedra_worker.arrays import Floats, Ints, Rng, unpack
from evohedra_worker.models import kernel
from evohedra_worker.models.base import State, TrainingSet
from evohedra_worker.models.fitted import CHUNK, FittedModel, StoredModel, rebuild
from evohedra_worker.models.gp import (
    MIN_VARIANCE,
    GaussianProcessModel,
    Posterior,
    draw_normal,
    fold_residuals,
    inputs_of,
)
from evohedra_worker.models.warp import to_model

CORRELATIONS = {
    "campaign": {-0.85: 0.15, 0.0: 0.12, 0.5: 0.2, 0.8: 0.33, 0.95: 0.2},
    "fidelity": {-0.85: 0.02, 0.0: 0.08, 0.5: 0.05, 0.8: 0.2, 0.95: 0.35, 0.99: 0.3},
}
"""For each kind of source, the prior probability of each correlation with this campaign."""
POOLED_GAIN = 0.4
"""Several sources of a kind weigh up to this share more than one, since their errors cancel."""
COMMON_STD = 0.15
INDIVIDUAL_STD = 0.3
"""Within a hypothesis, how uncertain the sum of a kind's weights is, and each one's part of it."""
SAME_UNITS_CHANCE = {"campaign": 0.5, "fidelity": 0.9}
"""The prior probability that the results have about the level and the spread of the last source.

If so, even one result says whether that source was right. If not, only their differences do.
"""
LEVEL_VARIANCE = {True: 0.1, False: 25}
LOG_SCALE_STD = {True: 0.3, False: 2.0}
"""How uncertain f's level and spread are, in the same units and in others."""
LOG_SCALES = np.linspace(-7, 5, 97)
FEW_RESULTS = 20
"""Fewer are put on the last source's scale if they fit there. More can say what suits them."""
MIN_WEIGHT = 0.02
"""A hypothesis is dropped below this share of the best one's weight, to keep predictions quick."""
CLEAR_WEIGHT = 0.25
"""A kind of source whose weights sum to less than this counts as unrelated."""
JITTER = 1e-6
"""The share of the prior variance that keeps a covariance positive definite."""


class Source:
    """A source's process of one outcome, standardised by the source's own results."""

    def __init__(self, name: SourceName, fitted: FittedModel) -> None:
        assert isinstance(fitted.model, GaussianProcessModel)
        self.name = name
        self.warp = fitted.warp
        self.process = fitted.model
        self._inputs = fitted.inputs
        values = self.process.state["y"]
        self.centre = float(values.mean())
        self.std = float(values.std()) or 1.0

    def posterior(self, x: Floats) -> Posterior:
        return self.process.posterior(x[:, self._inputs])


class _Prior(NamedTuple):
    """The parts of the prior between two sets of points, which each hypothesis weighs anew."""

    rest: Floats
    of_sources: list[Floats]
    """The covariance of what each source's own results leave unknown."""
    left: Floats
    right: Floats
    """The sources' predictions (points, s) at the two sets."""


@dataclass(frozen=True)
class Hypothesis:
    beta: Floats
    beta_covariance: Floats
    """(s,) and (s, s), before this campaign's results are seen."""
    rest: float
    """What the rest's kernel is multiplied by."""
    noise: float
    constant: float
    """Both are variances."""
    level: float = 0
    """What the constant is expected to be."""

    def scaled(self, factor: float, level: float) -> "Hypothesis":
        square = factor**2
        rest, noise, constant = (square * one for one in (self.rest, self.noise, self.constant))
        covariance = square * self.beta_covariance
        return Hypothesis(factor * self.beta, covariance, rest, noise, constant, level)

    def mean(self, predictions: Floats) -> Floats:
        return self.level + predictions @ self.beta

    @property
    def mean_squares(self) -> Floats:
        """(s,), of the weights."""
        return np.asarray(self.beta**2 + np.diag(self.beta_covariance))

    def covariance(self, prior: _Prior) -> Floats:
        unknown = sum(w * one for w, one in zip(self.mean_squares, prior.of_sources, strict=True))
        of_weights = prior.left @ self.beta_covariance @ prior.right.T
        return np.asarray(self.rest * prior.rest + unknown + of_weights + self.constant)


class _Points(NamedTuple):
    """Points as the rest and the sources see them."""

    own: Floats
    posteriors: list[Posterior]
    predictions: Floats
    """(m, s), standardised."""


class _Conditioned(NamedTuple):
    """A hypothesis that has seen the results."""

    hypothesis: Hypothesis
    inverse_factor: Floats
    alpha: Floats


class TransferModel(StoredModel):
    """`state` is that of the plain process, with all `features` of its rows in place of `x`.

    `with_hypotheses` adds what is learned here. The sources' models are stored on their own.
    """

    def __init__(self, state: State, inputs: Ints, warp: Warp, sources: Sequence[Source]) -> None:
        self._state = state
        self.inputs = inputs
        self.warp = warp
        self.sources = sources
        self._kernel_inputs = inputs_of(state)
        self._measured = self._points(state["features"])
        self._prior = self._between(self._measured, self._measured)
        self._chances = state.get("chances", np.empty(0))
        self._parts = [
            self._conditioned(Hypothesis(beta, covariance, *variances))
            for beta, covariance, variances in zip(
                *(state.get(name, ()) for name in ("betas", "beta_covariances", "variances")),
                strict=True,
            )
        ]

    def with_hypotheses(self, reference: Floats) -> "TransferModel":
        """Weighs the hypotheses. `reference` has the features of random points of the space."""
        everywhere = self._rest(reference[:, self.inputs], reference[:, self.inputs])
        spread = max(float(np.diag(everywhere).mean() - everywhere.mean()), MIN_VARIANCE)
        noise = float(self.state["noise"]) ** 2
        last = self.sources[-1]
        chance = SAME_UNITS_CHANCE[last.name.kind] if self.warp == last.warp else 0
        units = {True: chance, False: 1 - chance} if len(self.state["y"]) else {True: 1}
        hypotheses = []
        log_weights = []
        for same_units in filter(units.get, units):
            constant = LEVEL_VARIANCE[same_units]
            for log_prior, unscaled in _hypotheses(self.sources, spread, noise, constant):
                log_evidence, hypothesis = self._evidence(unscaled, same_units)
                hypotheses.append(hypothesis)
                log_weights.append(np.log(units[same_units]) + log_prior + log_evidence)
        weights = softmax(log_weights)
        is_kept = weights > MIN_WEIGHT * weights.max()
        kept = list(itertools.compress(hypotheses, is_kept))
        learned = {
            "chances": weights[is_kept] / weights[is_kept].sum(),
            "betas": np.array([one.beta for one in kept]),
            "beta_covariances": np.array([one.beta_covariance for one in kept]),
            "variances": np.array([(one.rest, one.noise, one.constant, one.level) for one in kept]),
            "spread": np.array(spread),
        }
        return TransferModel(self.state | learned, self.inputs, self.warp, self.sources)

    def latent(self, x: Floats) -> tuple[Floats, Floats]:
        chunks = np.array_split(x, len(x) // CHUNK + 1)
        means, variances = zip(*(self._moments(self._points(one)) for one in chunks), strict=True)
        return np.concatenate(means), np.sqrt(np.concatenate(variances))

    def draw(self, x: Floats, count: int, rng: Rng) -> Floats:
        """From the normal distribution with the mean and the covariance of the mixture."""
        points = self._points(x)
        mean, disagreement, explained = self._condition(points)
        covariance = self._average().covariance(self._between(points, points))
        covariance[np.diag_indices_from(covariance)] *= 1 + JITTER
        covariance += disagreement @ disagreement.T - explained @ explained.T
        return draw_normal(mean, covariance, count, rng)

    def noise(self, x: Floats) -> Floats:
        return np.full(len(x), np.sqrt(self._average().noise))

    def revealed(self, x: Floats, name: SourceName) -> Floats:
        """The share (m,) of the variance at each point that a job of one source would remove."""
        index = next((j for j, one in enumerate(self.sources) if one.name == name), None)
        if index is None:
            return np.zeros(len(x))  # It does not give this outcome.
        points = self._points(x)
        source = self.sources[index]
        variance = source.process.variance(points.posteriors[index])
        learned = variance**2 / (variance + source.process.noise**2) / source.std**2
        beta = self._chances @ self._betas()[0][:, index]
        return np.asarray((beta**2 * learned / self._moments(points)[1]).clip(max=1))

    def held_out(self, folds: Ints) -> Floats:
        """Each result's prediction (repeats, n) with its fold held out."""
        residuals = [fold_residuals(one.inverse_factor, one.alpha, folds) for one in self._parts]
        return np.asarray(self.state["y"] - np.tensordot(self._chances, residuals, 1))

    def trust(self) -> tuple[Floats, Floats, Floats]:
        """For each source (s,) its weight, and the chances that this is clearly above or below 0.

        The weights are in standard deviations of f over the space.
        """
        means, stds = self._betas()
        rest = np.array([one.hypothesis.rest for one in self._parts]) * self.state["spread"]
        scales = np.sqrt(abs(means).sum(1) ** 2 + rest)[:, None]
        kinds = [source.name.kind for source in self.sources]
        clear = scales * CLEAR_WEIGHT / np.array([kinds.count(kind) for kind in kinds])
        weights = self._chances
        above = weights @ ndtr((means - clear) / stds)
        return weights @ (means / scales), above, weights @ ndtr((-means - clear) / stds)

    @property
    def architecture(self) -> Transfer:
        return Transfer()

    @property
    def state(self) -> State:
        return self._state

    @property
    def weights(self) -> Floats:
        return self.state["theta"]

    def _points(self, x: Floats) -> _Points:
        posteriors = [source.posterior(x) for source in self.sources]
        predictions = [
            (posterior.mean - source.centre) / source.std
            for source, posterior in zip(self.sources, posteriors, strict=True)
        ]
        return _Points(x[:, self.inputs], posteriors, np.column_stack(predictions))

    def _rest(self, a: Floats, b: Floats) -> Floats:
        return kernel.covariance(a, b, self._kernel_inputs, self.state["theta"])

    def _between(self, a: _Points, b: _Points) -> _Prior:
        of_sources = [
            source.process.covariance(left, right) / source.std**2
            for source, left, right in zip(self.sources, a.posteriors, b.posteriors, strict=True)
        ]
        return _Prior(self._rest(a.own, b.own), of_sources, a.predictions, b.predictions)

    def _conditioned(self, hypothesis: Hypothesis) -> _Conditioned:
        gram = hypothesis.covariance(self._prior)
        noise = hypothesis.noise + self.state["extra_noise"] + JITTER * np.diag(gram)
        factor = cholesky(gram + np.diag(noise), lower=True)
        inverse = solve_triangular(factor, np.eye(len(gram)), lower=True)
        residuals = self.state["y"] - hypothesis.mean(self._measured.predictions)
        return _Conditioned(hypothesis, inverse, inverse.T @ (inverse @ residuals))

    def _evidence(self, hypothesis: Hypothesis, same_units: bool) -> tuple[float, Hypothesis]:
        """The log evidence with f's spread integrated out, and the hypothesis at the likeliest."""
        y = self.state["y"]
        last = self.sources[-1]
        level = last.centre if same_units else float(y.mean())
        # In other units, the level takes up one of the results.
        freedom = len(y) if same_units else len(y) - 1
        log_scales = LOG_SCALES + (np.log(last.std) if self.warp == last.warp else 0)
        inverse = self._conditioned(hypothesis).inverse_factor
        expected = inverse @ self._measured.predictions @ hypothesis.beta
        residuals = np.outer(np.exp(-log_scales), inverse @ (y - level)) - expected
        log_density = log_softmax(-((LOG_SCALES / LOG_SCALE_STD[same_units]) ** 2) / 2)
        log_density += np.log(np.diag(inverse)).sum() - freedom * log_scales
        log_density -= (residuals**2).sum(1) / 2
        scale = float(np.exp(softmax(log_density) @ log_scales))
        return float(logsumexp(log_density)), hypothesis.scaled(scale, level)

    def _average(self) -> Hypothesis:
        """Its covariance is the weighted mean of those of all hypotheses."""
        beta = np.sqrt(self._chances @ self.state["betas"] ** 2)
        covariance = np.tensordot(self._chances, self.state["beta_covariances"], 1)
        return Hypothesis(beta, covariance, *(self._chances @ self.state["variances"]))

    def _condition(self, points: _Points) -> tuple[Floats, Floats, Floats]:
        """The mean (m,), and factors D and E: the covariance is the prior's, + D D^T - E E^T."""
        prior = self._between(points, self._measured)
        means = []
        explained = []
        for weight, (hypothesis, inverse, alpha) in zip(self._chances, self._parts, strict=True):
            cross = hypothesis.covariance(prior)
            means.append(hypothesis.mean(points.predictions) + cross @ alpha)
            explained.append(np.sqrt(weight) * cross @ inverse.T)
        mean = self._chances @ means
        disagreement = (np.array(means) - mean).T * np.sqrt(self._chances)
        return mean, disagreement, np.hstack(explained)

    def _moments(self, points: _Points) -> tuple[Floats, Floats]:
        mean, disagreement, explained = self._condition(points)
        average = self._average()
        variance = average.rest * kernel.variance(
            points.own, self._kernel_inputs, self.state["theta"]
        )
        for source, posterior, square in zip(
            self.sources, points.posteriors, average.mean_squares, strict=True
        ):
            variance += square * source.process.variance(posterior) / source.std**2
        variance += (points.predictions @ average.beta_covariance * points.predictions).sum(1)
        variance += average.constant + (disagreement**2).sum(1) - (explained**2).sum(1)
        return mean, variance.clip(MIN_VARIANCE)

    def _betas(self) -> tuple[Floats, Floats]:
        """The posterior means and stds (h, s) of the weights."""
        means = []
        variances = []
        for hypothesis, inverse, alpha in self._parts:
            cross = self._measured.predictions @ hypothesis.beta_covariance
            means.append(hypothesis.beta + alpha @ cross)
            variances.append(np.diag(hypothesis.beta_covariance) - ((inverse @ cross) ** 2).sum(0))
        return np.array(means), np.sqrt(np.array(variances).clip(MIN_VARIANCE))


def on_shared_scale(plain: FittedModel, table: TrainingSet, last: Source) -> tuple[State, Warp]:
    """The plain process's state and warp, or the same with the results on the source's scale."""
    state = {name: array for name, array in plain.state.items() if name != "x"}
    y = to_model(last.warp, table.y)
    known = last.process.state["y"]
    margin = max(np.ptp(known), last.std)
    is_apart = y.min() < known.min() - margin or y.max() > known.max() + margin
    # What stands for known errors and bounds holds only on the plain process's own scale.
    if len(y) >= FEW_RESULTS or is_apart or table.stds is not None or table.sides is not None:
        return state, plain.warp
    return state | {"y": y, "extra_noise": 0 * y}, last.warp


def sources_of(models: Sequence[SourceModel], outcome: str | None) -> list[Source]:
    """Those that have results of this outcome."""
    return [
        Source(model.source, rebuild(fitted))
        for model in models
        for fitted in model.fitted
        if fitted.outcome == outcome
    ]


def rebuild_transfer(fitted: Fitted, sources: Sequence[SourceModel]) -> TransferModel:
    state = {name: unpack(array) for name, array in fitted.state.items()}
    inputs = np.array(fitted.inputs, np.int64)
    return TransferModel(state, inputs, fitted.warp, sources_of(sources, fitted.outcome))


def _hypotheses(
    sources: Sequence[Source], spread: float, noise: float, constant: float
) -> Iterator[tuple[float, Hypothesis]]:
    """Each with the log of its prior probability, for an f that has a variance of about 1.

    `spread` and `noise` are the plain process's variances: over the space, and of a measurement.
    """
    kinds = np.array([source.name.kind for source in sources])
    # Fidelities come first, and campaigns explain a share of what they leave.
    present = [kind for kind in ("fidelity", "campaign") if kind in kinds]
    for choice in itertools.product(*(CORRELATIONS[kind].items() for kind in present)):
        beta = np.zeros(len(sources))
        covariance = np.zeros((len(sources), len(sources)))
        unexplained = 1.0
        for kind, (correlation, _) in zip(present, choice, strict=True):
            share = (kinds == kind) / (kinds == kind).sum()
            gain = 1 + POOLED_GAIN * (1 - share.max())
            beta += correlation * gain * np.sqrt(unexplained) * share
            if correlation:
                deviations = np.diag(1.0 * (kinds == kind)) - np.outer(share, kinds == kind)
                covariance += unexplained * COMMON_STD**2 * np.outer(share, share)
                covariance += unexplained * INDIVIDUAL_STD**2 * deviations
            unexplained *= 1 - correlation**2
        log_prior = sum(np.log(probability) for _, probability in choice)
        total = spread + noise
        # What the plain process took for noise may be noise, or detail that the sources know.
        for kept_noise in (1, unexplained):
            variances = unexplained / total, kept_noise * noise / total, constant
            yield log_prior, Hypothesis(beta, covariance, *variances)
