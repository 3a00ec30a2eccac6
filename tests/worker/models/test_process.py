"""The Gaussian process: its likelihood, its samples of hyperparameters, and its teachers."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from evohedra_schemas.families import GaussianProcess
from evohedra_schemas.trained import Warp
from evohedra_worker.models import hyperposterior, kernel
from evohedra_worker.models.base import TrainingSet, differ
from evohedra_worker.models.choice import fit_to_all
from evohedra_worker.models.gp import inputs_of
from evohedra_worker.models.hyperprior import default_prior
from evohedra_worker.models.likelihood import Likelihood
from evohedra_worker.models.misfit import with_misfit
from evohedra_worker.models.warp import rescaled, transform, untransform

AS_IT_IS = Warp(offset=0, scale=1, below=0, above=0)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def wave(x):
    return np.sin(12 * x[:, 0])


def with_teacher(x, mean, std=0.05):
    return np.c_[x, mean, np.full(len(x), std)]


def taught(x, y, kind, mean, **settings):
    table = TrainingSet(x, y, **settings).taught_by([kind], with_teacher(x, mean)[:, -2:], 1)
    return fit_to_all(GaussianProcess(), table, None)


@pytest.mark.parametrize(
    "teachers",
    [[], ["campaign", "fidelity"], ["global"], [*["campaign"] * 3, "fidelity", "fidelity"]],
)
def test_the_gradient_and_the_variance_agree_with_the_kernel(teachers, rng):
    variable = np.array([0, 1, 1, 2, 2])
    table = TrainingSet(
        rng.random((15, 5)),
        rng.normal(size=15),
        variable,
        labels=variable == 1,
        descriptors=variable == 2,
    ).taught_by(teachers, rng.random((15, 2 * len(teachers))), 5)
    inputs = inputs_of(table)
    prior = default_prior(table, inputs)
    likelihood = Likelihood(table.x, table.y, rng.random(15), inputs)
    theta = rng.normal(-0.5, 0.5, len(prior.mean))
    for cost in (likelihood.loss_and_gradient, prior.loss_and_gradient):
        numeric = approx_fprime(theta, lambda at, cost=cost: cost(at)[0], 1e-7)
        assert cost(theta)[1] == pytest.approx(numeric, abs=1e-4)
    assert likelihood.loss(theta) == pytest.approx(likelihood.loss_and_gradient(theta)[0])
    (covariance,) = kernel.covariances(table.x, table.x, inputs, theta[None])
    assert np.diag(covariance) == pytest.approx(kernel.variances(table.x, inputs, theta[None])[0])


@pytest.mark.slow
def test_the_samples_of_the_hyperparameters_have_their_posterior(rng):
    x = rng.random((8, 1))
    table = TrainingSet(x, wave(x / 3) + rng.normal(0, 0.2, 8))
    inputs = inputs_of(table)
    prior = default_prior(table, inputs)
    prior.bounds[kernel.BENDS] = prior.mean[kernel.BENDS, None]
    likelihood = Likelihood(x, table.y, np.zeros(8), inputs)
    mode, _ = hyperposterior.mode(likelihood, prior, prior.start())
    samples = hyperposterior.samples(likelihood, prior, mode, 1000, rng)

    # Importance sampling from the prior is exact, and with so few results it is quick.
    drawn = rng.multivariate_normal(prior.mean, prior.covariance, 6000).clip(*prior.bounds.T)
    weights = np.exp([-likelihood.loss(theta) for theta in drawn])
    expected = np.average(drawn, 0, weights)
    assert samples.mean(0) == pytest.approx(expected, abs=0.25 * prior.std.max())
    spread = np.sqrt(np.average((drawn - expected) ** 2, 0, weights))
    assert samples.std(0) == pytest.approx(spread, rel=0.3, abs=1e-6)


@pytest.mark.parametrize("count", [0, 1, 12])
def test_no_results_and_equal_results_leave_the_rest_of_the_space_unknown(count, rng):
    x = 0.2 * rng.random((count, 2))
    process = fit_to_all(GaussianProcess(), TrainingSet(x, np.zeros(count), warp=AS_IT_IS), rng)
    mean, std = process.moments(np.array([[0.1, 0.1], [0.9, 0.9]]))
    assert mean == pytest.approx([0, 0])
    assert std[1] > 0.8
    assert (std[0] < 0.5 * std[1]) == bool(count)


@pytest.mark.parametrize(
    ("values", "sides", "expected"),
    [
        ([3, 3], [0, 0], False),
        ([3, 4], [0, 0], True),
        ([5, 10], [-1, -1], False),
        ([5, 3], [-1, 0], False),
        ([5, 7], [-1, 0], True),
        ([5, 7], [-1, 1], True),
    ],
)
def test_results_differ_only_if_no_constant_explains_them(values, sides, expected):
    assert differ(np.array(values, float), np.array(sides)) == expected


@pytest.mark.parametrize(("offset", "factor"), [(0, 1), (300, 40), (0.5, 0.01), (0, -1)])
def test_a_few_results_and_a_source_predict_in_any_units(offset, factor):
    own = np.linspace(0.05, 0.5, 6)[:, None]
    process = taught(own, offset + factor * wave(own), "campaign", wave(own))
    asked = np.array([[0.65], [0.9]])
    predicted = process.forecast(with_teacher(asked, wave(asked))).median
    assert (predicted - offset) / factor == pytest.approx(wave(asked), abs=0.35)
    assert process.model.teacher_weights()[0][0] * np.sign(factor) > 0.7


@pytest.mark.slow
def test_a_process_on_the_global_model_leaves_noise_alone_and_learns_what_is_left(rng):
    x, asked = np.split(rng.random((350, 1)), [300])
    noise = rng.normal(0, 0.1, 300)
    for bias, most in ((0, 0.02), (0.3, 0.04)):
        process = taught(x, wave(x) + bias * x[:, 0] + noise, "global", wave(x), warp=AS_IT_IS)
        mean, _ = process.moments(with_teacher(asked, wave(asked)))
        assert np.std(mean - wave(asked) - bias * asked[:, 0]) < most
        assert process.model.noise == pytest.approx(0.1, rel=0.15)


def test_a_known_error_and_a_bound_teach_only_what_they_say(rng):
    x = np.linspace(0, 1, 21)[:, None]
    table = TrainingSet(x, 10 * x[:, 0] + rng.normal(0, 0.1, 21))
    is_odd = np.arange(21) % 2 == 1
    rough = replace(table, y=table.y + 4 * is_odd, stds=20.0 * is_odd)
    bounded = replace(table, y=table.y + 4 * is_odd, sides=-1.0 * is_odd)
    for told in (rough, bounded):
        predicted = fit_to_all(GaussianProcess(), told, rng).forecast(x).median
        assert predicted == pytest.approx(10 * x[:, 0], abs=0.4)


@pytest.mark.parametrize("span", [None, (-2.0, 5.0)])
def test_a_warp_can_be_undone_and_rescaled_and_is_straight_beyond_its_span(span):
    warp = Warp(offset=3, scale=-2, below=0.7, above=1.5, span=span)
    values = np.linspace(-40, 40, 81)
    scaled = transform(warp, values)
    assert untransform(warp, scaled) == pytest.approx(values)
    assert transform(rescaled(warp, 4), values) == pytest.approx(scaled / 4)
    assert (abs(np.diff(scaled[:20], 2)).max() < 1e-9) == bool(span)


def test_intervals_widen_only_where_results_were_missed_or_the_prediction_passes_them():
    y = np.arange(100.0)
    means, stds = np.array([20.0, 50.0, 120.0]), np.ones(3)
    below, above = with_misfit(means, stds, y, np.where(abs(y - 50) < 5, 4.0, 1.0))
    assert below[0] == above[0] == pytest.approx(1)
    assert 2 < below[1] == above[1] < 4
    assert 1.5 < below[2] < above[2] / 2
    assert with_misfit(means, stds / 1000, y, np.ones(100)).max() < 0.005
