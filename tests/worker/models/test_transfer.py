"""The model that builds on sources, against the Gaussian process that it is defined to be."""

import numpy as np
import pytest
from evohedra_worker.models.transfer import Source, TransferModel, on_shared_scale

from evohedra_schemas.families import GaussianProcess
from evohedra_schemas.messages import SourceName
from evohedra_schemas.search import ModelSettings
from evohedra_worker.models.base import TrainingSet
from evohedra_worker.models.choice import attempt

CHEAP = SourceName(kind="fidelity", name="cheap")
RNG = np.random.default_rng(0)
KNOWN = 0.5 * RNG.random((30, 1))
OWN = np.array([[0.1], [0.2], [0.3], [0.45]])
ASKED = np.array([[0.15], [0.4], [0.8], [0.95]])


def wave(x):
    return np.sin(12 * x[:, 0])


def process(x, y):
    no_folds = np.empty((0, len(y)), int)
    return attempt(
        GaussianProcess(), TrainingSet(x, y), no_folds, ModelSettings(), RNG
    ).fitted_model


def transfer(own_values):
    source = Source(CHEAP, process(KNOWN, wave(KNOWN)))
    plain = process(OWN, own_values)
    state, warp = on_shared_scale(plain, TrainingSet(OWN, own_values), source)
    model = TransferModel(state | {"features": OWN}, plain.inputs, warp, [source])
    return model.with_hypotheses(np.linspace(0, 1, 50)[:, None])


@pytest.mark.parametrize(("offset", "factor"), [(0, 1), (300, 40), (0.5, 0.01), (0, -1)])
def test_four_results_and_a_source_predict_in_any_units(offset, factor):
    model = transfer(offset + factor * wave(OWN))
    predicted = (model.forecast(ASKED[:2]).median - offset) / factor
    assert predicted == pytest.approx(wave(ASKED[:2]), abs=0.25)
    assert model.trust()[0][0] * np.sign(factor) > 0.7


def test_joint_samples_have_the_mean_and_the_spread_of_the_predictions():
    model = transfer(wave(OWN) + RNG.normal(0, 0.4, 4))
    mean, std = model.latent(ASKED)
    samples = model.draw(ASKED, 40_000, RNG)
    assert samples.mean(0) == pytest.approx(mean, abs=0.02 * std.max())
    assert samples.std(0) == pytest.approx(std, rel=0.02)


def test_a_cheap_job_reveals_much_only_where_the_source_is_unknown():
    shares = transfer(wave(OWN)).revealed(ASKED, CHEAP)
    assert shares[:2].max() < 0.1
    assert shares[2:].min() > 0.7
