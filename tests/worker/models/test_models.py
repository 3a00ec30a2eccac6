"""The contract that every model family keeps, and the choice among them."""

import numpy as np
import pytest
from pydantic import TypeAdapter

from evohedra import Problem
from evohedra_schemas.families import FAMILIES, AnyFamily, Mlp, Rbf
from evohedra_schemas.records import ModelRecord
from evohedra_schemas.search import ModelSettings
from evohedra_schemas.trained import ClusterModel, Trained
from evohedra_worker.arrays import pack
from evohedra_worker.models import choice, kernel, marquardt, mlp, rbf
from evohedra_worker.models.base import TrainingSet
from evohedra_worker.models.fitted import rebuild
from helpers import spec

SMALL = {"population": 5, "generations": 2, "weight_generations": 5}
# A family that is not named here is tested with its defaults.
VARIANTS = {
    "gp": [{}, {"tune_folds": True}],
    "mlp": [{"layers": layers, "decay": 0.001} for layers in ([4], [4, 3], [3, 3, 2])],
    "rbf": [{"basis": basis, "components": 6} for basis in rbf.BASES]
    + [{"basis": "cubic", "iterations": 0}],
    "mlp-ga": [{"generations": 150}, {"generations": 20, "polish": True, "layers": [3]}],
    "evolved-net": [SMALL],
    "evolved-rnn": [SMALL],
    "fuzzy": [{"solutions": 1, "tuning_generations": 10}],
}
ARCHITECTURES = TypeAdapter(list[AnyFamily]).validate_python(
    [{"family": name, **settings} for name in FAMILIES for settings in VARIANTS.get(name, [{}])]
)
every_family = pytest.mark.parametrize("architecture", ARCHITECTURES, ids=lambda one: one.label())


def table(x, y):
    return TrainingSet(x, np.asarray(y, float))


def truth(x):
    return 500 + 40 * np.sin(3 * x[:, 0]) + 30 * x[:, 1] ** 2


def attempt(architecture, data, folds=2, mirrored=False):
    rng, settings = np.random.default_rng(1), ModelSettings(folds=folds)
    split = choice.split(data.x, settings, rng)
    return choice.attempt(architecture, data, split, settings, rng, mirrored)


@pytest.mark.slow
@every_family
def test_it_learns_knows_its_uncertainty_and_survives_the_store(architecture, store):
    x, asked = np.split(np.random.default_rng(0).random((130, 2)), [90])
    scored = attempt(architecture, table(x, truth(x)))
    value, std, low, high = forecast = scored.fitted_model.forecast(asked)
    assert np.mean((value - truth(asked)) ** 2) < 0.15 * truth(asked).var()
    assert 0 < scored.score.mse < 0.5 * truth(x).var()
    assert np.all((std > 0) & (low < value) & (value < high))
    assert np.mean((low <= truth(asked)) & (truth(asked) <= high)) >= 0.75

    mean, latent_std = scored.fitted_model.moments(asked)
    draws = scored.fitted_model.draw(asked, np.ones(2000), np.random.default_rng(0))
    assert draws.mean(0) == pytest.approx(mean, abs=0.15 * latent_std.max() + 1e-3)
    assert draws.std(0) == pytest.approx(latent_std, rel=0.15, abs=2e-3)
    alone = [scored.fitted_model.forecast(point[None]).median[0] for point in asked[:5]]
    assert alone == pytest.approx(value[:5], rel=1e-7)

    nothing = pack(np.empty(0))
    model = ClusterModel(
        fitted=[scored.fitted_model.packed("y", architecture)],
        error=0,
        columns=(),
        signatures=nothing,
        sizes=nothing,
    )
    store.insert(
        [ModelRecord(campaign="c", id="m", trained=Trained(model=model, scores=(), notes=()))]
    )
    again = rebuild(store.one(ModelRecord, "c", "m").trained.model.fitted[0])
    assert np.array_equal(again.forecast(asked), forecast)


@every_family
@pytest.mark.parametrize(
    ("x", "y"),
    [
        (np.linspace(0, 1, 20).reshape(10, 2), [7] * 10),
        (np.full((8, 2), 0.5), [6, 8] * 4),
        (np.array([[0, 0.5], [1, 0.5]] * 4), [6, 8] * 4),
        (np.array([[0.0, 1], [1, 0]]), [6, 8]),
        (np.array([[0.2, 0.7]]), [7]),
    ],
    ids=["constant", "one point", "duplicates", "two rows", "one row"],
)
def test_it_copes_with_rows_that_say_little(architecture, x, y):
    scored = attempt(architecture, table(x, y))
    forecast = scored.fitted_model.forecast(np.vstack([x, [[0.5, 0.5]]]))
    assert np.isfinite(forecast).all()
    assert np.isfinite(scored.score.error)
    assert forecast.median[:-1].mean() == pytest.approx(7, abs=1)


@pytest.mark.parametrize("sizes", [[3, 4, 1], [2, 3, 2, 1], [2, 3, 2, 2, 1]])
def test_the_jacobian_agrees_with_autograd(sizes):
    import torch

    rng = np.random.default_rng(0)
    weights, x = (
        torch.tensor(mlp.initial_weights(sizes, 2, rng)),
        torch.tensor(rng.normal(size=(2, sizes[0], 7))),
    )
    ours = marquardt.jacobian(
        sizes, weights, marquardt.forward(sizes, weights, x), torch.ones(2, 7, dtype=x.dtype)
    )
    theirs = torch.autograd.functional.jacobian(
        lambda w: marquardt.forward(sizes, w, x)[-1][:, 0], weights
    )
    for network in range(2):
        assert torch.allclose(ours[network], theirs[network, :, network].T)


def test_torch_trains_on_the_device_that_is_set(monkeypatch):
    monkeypatch.setenv("EVOHEDRA_DEVICE", "abacus")
    with pytest.raises(RuntimeError, match="abacus"):
        attempt(Mlp(), table(np.eye(3), [1, 2, 3]))


@pytest.mark.slow
@pytest.mark.parametrize("basis", rbf.BASES)
def test_training_all_of_an_rbfs_parameters_lowers_its_error(basis):
    x = np.random.default_rng(0).random((80, 2))
    plain, refined = (
        attempt(Rbf(basis=basis, components=4, iterations=n), table(x, truth(x))).score.mse
        for n in (0, 100)
    )
    assert refined < 0.5 * plain


def test_a_mirrored_model_predicts_the_values_themselves():
    x, asked = np.split(np.random.default_rng(0).random((50, 2)), [40])
    costs = np.exp(truth(x) / 10 - 50)
    mirrored = attempt(ARCHITECTURES[0], table(x, costs), mirrored=True).fitted_model
    of_negated = attempt(ARCHITECTURES[0], table(x, -costs)).fitted_model
    median, std, low, high = of_negated.forecast(asked)
    assert np.array_equal(mirrored.forecast(asked), [-median, std, -high, -low])


def test_a_wild_result_does_not_mislead_the_gaussian_process():
    x = np.random.default_rng(0).random((40, 2))
    y = truth(x) + 3000 * (np.arange(40) == 5)
    assert attempt(ARCHITECTURES[0], table(x, y)).fitted_model.forecast(x)[0] == pytest.approx(
        truth(x), abs=5
    )


def test_the_pair_terms_follow_their_formula_across_blocks_and_repeated_values():
    a, b = np.split(np.random.default_rng(0).random((700, 3)).round(1), [400])
    gaps = a[:, None] - b
    expected = [np.mean(1 / (1 + (gaps / width) ** 2), 2) ** 2 for width in kernel.WIDTHS]
    inputs = kernel.Inputs(np.arange(3), *np.zeros((2, 3), bool), ())
    assert np.allclose(kernel.fixed_terms(a, b, inputs), expected)


def test_the_order_of_a_categorys_labels_means_nothing_to_the_kernel():
    labels, variable = np.eye(4) / np.sqrt(2), np.zeros(4, int)
    inputs = kernel.Inputs(variable, variable == 0, variable == 1, ())
    (covariance,) = kernel.covariances(labels, labels, inputs, np.zeros((1, 9)))
    apart = covariance[~np.eye(4, dtype=bool)]
    assert np.ptp(apart) < 1e-12


def test_replicates_share_a_fold_in_every_repeat():
    x = np.repeat(np.arange(12.0), 3)[:, None]
    folds = choice.split(x, ModelSettings(folds=4, repeats=2), np.random.default_rng(0))
    assert (np.ptp(folds.reshape(2, 12, 3), axis=2) == 0).all()
    assert [np.bincount(fold).tolist() for fold in folds] == [[9] * 4] * 2
    assert (folds[0] != folds[1]).any()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("mse", 5),
        ("mae", 2),
        ("msereg", 0.9 * 5 + 0.1 * 4),
        ("aic", 2 * np.log(5) + 6),
        ("bic", 2 * np.log(5) + 3 * np.log(2)),
    ],
)
def test_the_five_criteria(name, expected):
    assert choice.criterion(
        ModelSettings(criterion=name), np.array([[1, -3.0]]), np.full(3, 2.0), 1
    ) == pytest.approx(expected)


def test_an_architecture_with_more_weights_than_rows_is_left_out_and_said_so():
    x = np.random.default_rng(0).random((20, 2))
    kept, notes = choice.affordable([Mlp(layers=((2, 5),))], table(x, truth(x)), 5)
    assert [one.label() for one in kept] == ["mlp 2", "mlp 3"]
    assert notes[0].endswith("mlp 4, mlp 5")


def test_a_family_may_be_named_by_a_word():
    problem = Problem.model_validate(spec(models={"candidates": ["GP", "svr"]}))
    assert [one.family for one in problem.search.method.models.candidates] == ["gp", "svr"]
