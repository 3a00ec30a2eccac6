"""The estimators keep scikit-learn's contract, and agree with the settings of their families."""

import doctest
import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

from evohedra import estimators
from evohedra.estimators import (
    EvolvedNetRegressor,
    EvolvedRnnRegressor,
    FuzzyRegressor,
    GrnnRegressor,
    MlpGaRegressor,
)
from evohedra_schemas.families import EvolvedNet, EvolvedRnn, Fuzzy, Grnn, MlpGa

FAMILIES = {
    EvolvedNetRegressor: EvolvedNet,
    EvolvedRnnRegressor: EvolvedRnn,
    FuzzyRegressor: Fuzzy,
    GrnnRegressor: Grnn,
    MlpGaRegressor: MlpGa,
}
SMALL_NETWORK = {"population": 4, "generations": 1, "weight_generations": 1, "max_neurons": 3}
SMALL_SETTINGS = {
    EvolvedNetRegressor: SMALL_NETWORK,
    EvolvedRnnRegressor: SMALL_NETWORK,
    FuzzyRegressor: {"terms": 3, "solutions": 1, "tuning_generations": 3},
    GrnnRegressor: {},
    MlpGaRegressor: {"generations": 40},
}
X = np.random.default_rng(0).uniform(1, 5, (24, 2))
Y = X.prod(1)

each_estimator = pytest.mark.parametrize("name", estimators.__all__)


def small(name):
    estimator = getattr(estimators, name)
    return estimator(**SMALL_SETTINGS[estimator])


@pytest.mark.slow
@each_estimator
def test_it_passes_the_checks_of_scikit_learn(name):
    results = check_estimator(small(name), on_skip=None)
    not_passed = {result["check_name"] for result in results if result["status"] != "passed"}
    # scikit-learn skips this one unless scipy was imported with SCIPY_ARRAY_API set.
    assert not_passed <= {"check_array_api_input"}


@each_estimator
def test_its_parameters_and_defaults_are_those_of_its_family(name):
    estimator = getattr(estimators, name)
    expected = FAMILIES[estimator]().model_dump(exclude={"family"}) | {"random_state": 0}
    if "fitness" in expected:
        expected["fitness"] = None  # scikit-learn allows no dict as a default.
    assert estimator().get_params() == expected
    assert [key for key in expected if f"{key}: " not in estimator.__doc__] == []


@pytest.mark.slow
@each_estimator
def test_its_example_runs(name):
    (example,) = [
        test
        for test in doctest.DocTestFinder().find(getattr(estimators, name), globs={})
        if test.examples
    ]
    assert doctest.DocTestRunner().run(example).failed == 0


@pytest.mark.slow
@each_estimator
def test_a_subclass_has_the_same_parameters_and_predictions(name):
    parent = small(name)

    class Child(type(parent)):
        pass

    child = clone(Child(**parent.get_params()))
    assert type(child) is Child
    assert child.get_params() == parent.get_params()
    assert np.array_equal(child.fit(X, Y).predict(X), parent.fit(X, Y).predict(X))


class PositiveGrnn(GrnnRegressor):
    def predict(self, X):
        return super().predict(X).clip(min=0)


class ShiftedPerceptron(MlpGaRegressor):
    """Has a parameter of its own, passes one on, and fixes another."""

    def __init__(self, shift=0, generations=30):
        super().__init__(layers=(2,), generations=generations)
        self.shift = shift

    def predict(self, X):
        return super().predict(X) + self.shift


@pytest.mark.parametrize(
    ("estimator", "grid", "best"),
    [
        (PositiveGrnn(), {"smoothing": [50, 0.3]}, {"smoothing": 0.3}),
        (
            ShiftedPerceptron(),
            {"shift": [100, 0], "generations": np.array([1, 60])},
            {"shift": 0, "generations": 60},
        ),
    ],
)
def test_a_subclass_can_be_grid_searched_and_pickled(estimator, grid, best):
    search = GridSearchCV(estimator, grid, cv=2, error_score="raise").fit(X, Y)
    assert search.best_params_ == best
    copy = pickle.loads(pickle.dumps(search.best_estimator_))
    assert type(copy) is type(estimator)
    assert np.array_equal(copy.predict(X), search.predict(X))


def test_a_setting_that_a_subclass_fixes_reaches_the_model():
    plain = MlpGaRegressor(layers=(2,), generations=30).fit(X, Y)
    assert np.array_equal(ShiftedPerceptron().fit(X, Y).predict(X), plain.predict(X))


def test_a_grid_may_hold_numpy_integers():
    model = small("FuzzyRegressor").set_params(terms=np.int64(3)).fit(X, Y)
    assert "very" not in "".join(model.describe())


@pytest.mark.parametrize("method", ["describe", "drawing"])
def test_a_bad_parameter_is_named_and_leaves_the_estimator_unfitted(method):
    model = EvolvedNetRegressor(population=1)
    with pytest.raises(ValueError, match="population"):
        model.fit(X, Y)
    with pytest.raises(NotFittedError):
        getattr(model, method)()
