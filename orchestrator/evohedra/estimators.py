"""The evolutionary learners as scikit-learn regressors.

They work in pipelines, cross-validation and grid searches, and can be cloned, pickled and
subclassed. Their parameters are the settings of their model families, and `random_state`. Each
scales its own inputs and outputs.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from evohedra_schemas.families import (
    EvolvedNet,
    EvolvedRnn,
    Families,
    FitnessTerm,
    Fuzzy,
    Grnn,
    MlpGa,
)
from evohedra_worker import Bools, Floats, Input, RuleSystem, TrainingSet, fit_to_all

__all__ = [
    "EvolvedNetRegressor",
    "EvolvedRnnRegressor",
    "FuzzyRegressor",
    "GrnnRegressor",
    "MlpGaRegressor",
]


# A dataclass writes the plain __init__ that scikit-learn wants. Its repr and equality would
# replace scikit-learn's.
@dataclass(kw_only=True, repr=False, eq=False)
class _Regressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Trains one model family. A subclass has an attribute for each of the family's settings."""

    _family: ClassVar[type[Families]]

    random_state: int | np.random.RandomState | None = 0

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Trains the model.

        Args:
            X: A row for each sample, with a number in each column.
            y: The value of each sample.

        Returns:
            The estimator itself.

        Raises:
            ValueError: A parameter is out of its range, or the data are not finite numbers.
        """
        settings = self._settings()
        x, values = validate_data(self, X, y, y_numeric=True, dtype=float)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        span = np.ptp(x, axis=0)
        self.low_ = x.min(0)
        self.span_ = np.where(span > 0, span, 1)
        table = TrainingSet((x - self.low_) / self.span_, values.astype(float))
        self.fitted_model_ = fit_to_all(settings, table, rng)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Predicts a value for each row.

        Args:
            X: Rows with the same columns as those that `fit` was given.

        Returns:
            One value for each row.

        Raises:
            sklearn.exceptions.NotFittedError: `fit` has not been called.
            ValueError: The columns differ, or the data are not finite numbers.
        """
        x = self._scaled(X)
        values: Floats = self.fitted_model_.forecast(x)[0]
        return values

    def describe(self) -> list[str]:
        """Says what the model has learned.

        Returns:
            Lines of text: the rules of a `FuzzyRegressor` and its error after each stage, or the
            size of an evolved network. Other models have none.

        Raises:
            sklearn.exceptions.NotFittedError: `fit` has not been called.
        """
        inputs, output = self._named_columns()
        return self.fitted_model_.model.describe(inputs, output)

    def drawing(self) -> str | None:
        """Draws an evolved network.

        Returns:
            The text of an SVG picture, or None for any other model.

        Raises:
            sklearn.exceptions.NotFittedError: `fit` has not been called.
        """
        inputs, output = self._named_columns()
        return self.fitted_model_.model.drawing(inputs, output)

    def _settings(self) -> Families:
        # Not `get_params`: a subclass may have parameters of its own, and fix some of these.
        given = {
            name: getattr(self, name) for name in self._family.model_fields if name != "family"
        }
        return self._family.model_validate(
            {name: value for name, value in given.items() if value is not None}
        )

    def _scaled(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "fitted_model_")
        x: Floats = validate_data(self, X, reset=False, dtype=float)
        scaled: Floats = (x - self.low_) / self.span_
        return scaled

    def _named_columns(self) -> tuple[list[Input], Input]:
        def named(name: str, low: float, span: float) -> Input:
            return Input(name, None, lambda value: low + span * value)

        check_is_fitted(self, "fitted_model_")
        numbered = [f"x{column}" for column in range(self.n_features_in_)]
        names = getattr(self, "feature_names_in_", numbered)
        inputs = list(map(named, names, self.low_, self.span_))
        return inputs, Input("y", None, self.fitted_model_.in_units)


@dataclass(kw_only=True, repr=False, eq=False)
class MlpGaRegressor(_Regressor):
    """A multilayer perceptron that is trained by a genetic algorithm, with no derivatives.

    Args:
        layers: The number of neurons in each of one to three hidden layers.
        activation: How a neuron responds: along a smooth curve, by a step, or along a line with
            two limits.
        selection: How parents are chosen: by contests of two, or in proportion to their fitness.
        population: The number of networks in a generation, at least 10.
        generations: The most generations that are bred.
        target_error: Training stops early once half the sum of the squared errors is this low.
            Errors are measured in standard deviations of `y`.
        polish: Whether the Levenberg-Marquardt method finishes the training. It needs "sigmoid".
        random_state: The seed, or a `numpy.random.RandomState`. None gives a new model each time.

    Attributes:
        n_features_in_: The number of columns that `fit` was given.
        feature_names_in_: Their names, if `fit` was given a DataFrame.
        low_: The least value of each column.
        span_: The range of each column, or 1 for a column that is constant.
        fitted_model_: The trained model, which takes `(X - low_) / span_`.

    Raises:
        ValueError: From `fit`, if a parameter is out of its range or the data are not finite
            numbers.

    Example:
        >>> from evohedra.estimators import MlpGaRegressor
        >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
        >>> model = MlpGaRegressor(layers=(3,), activation="step", target_error=0.001)
        >>> (model.fit(X, [0, 1, 1, 0]).predict(X) > 0.5).tolist()
        [False, True, True, False]
    """

    _family = MlpGa

    layers: Sequence[int] = (6,)
    activation: Literal["sigmoid", "step", "saturated"] = "sigmoid"
    selection: Literal["tournament", "roulette"] = "tournament"
    population: int = 60
    generations: int = 500
    target_error: float = 0
    polish: bool = False


@dataclass(kw_only=True, repr=False, eq=False)
class GrnnRegressor(_Regressor):
    """A general regression neural network: a mean of `y`, in which near samples count more.

    Args:
        smoothing: The distance over which samples are averaged, where each column runs from -1
            to 1. None takes the one that best predicts each sample from the others.
        random_state: The seed, or a `numpy.random.RandomState`. None gives a new model each time.

    Attributes:
        n_features_in_: The number of columns that `fit` was given.
        feature_names_in_: Their names, if `fit` was given a DataFrame.
        low_: The least value of each column.
        span_: The range of each column, or 1 for a column that is constant.
        fitted_model_: The trained model, which takes `(X - low_) / span_`.

    Raises:
        ValueError: From `fit`, if a parameter is out of its range or the data are not finite
            numbers.

    Example:
        >>> from evohedra.estimators import GrnnRegressor
        >>> model = GrnnRegressor(smoothing=0.1).fit([[0], [1], [2]], [10, 20, 40])
        >>> model.predict([[1.5]]).round().tolist()
        [30.0]
    """

    _family = Grnn

    smoothing: float | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class _EvolvedRegressor(_Regressor):
    """The parameters that both kinds of evolved network share."""

    population: int = 12
    generations: int = 6
    max_neurons: int = 14
    max_evaluations: int = 2_250_000
    weight_generations: int = 10
    polish: bool = True
    early_stopping: bool = True


class EvolvedNetRegressor(_EvolvedRegressor):
    """A neural network whose architecture is found by genetic programming.

    Args:
        population: The number of architectures in a generation.
        generations: The number of generations of architectures, including the first, random one.
        max_neurons: The most hidden neurons in a network. A small table gets fewer.
        max_evaluations: The most sets of weights that are tried, over all architectures.
        weight_generations: The generations of differential evolution for each architecture.
        polish: Whether the Levenberg-Marquardt method then improves the weights.
        early_stopping: Whether training ends once the error on held-out rows stops falling.
        random_state: The seed, or a `numpy.random.RandomState`. None gives a new model each time.

    Attributes:
        n_features_in_: The number of columns that `fit` was given.
        feature_names_in_: Their names, if `fit` was given a DataFrame.
        low_: The least value of each column.
        span_: The range of each column, or 1 for a column that is constant.
        fitted_model_: The trained model, which takes `(X - low_) / span_`.

    Raises:
        ValueError: From `fit`, if a parameter is out of its range or the data are not finite
            numbers.

    Example:
        >>> import numpy as np
        >>> from evohedra.estimators import EvolvedNetRegressor
        >>> X = np.random.default_rng(0).uniform(1, 5, (100, 2))
        >>> y = X[:, 0] * X[:, 1]
        >>> model = EvolvedNetRegressor(population=4, generations=2).fit(X[:80], y[:80])
        >>> model.score(X[80:], y[80:]) > 0.95
        True
    """

    _family = EvolvedNet


class EvolvedRnnRegressor(_EvolvedRegressor):
    """An evolved neural network that may also have recurrent links.

    It runs over a row's two nearest training samples before the row itself. So the order of the
    rows means nothing, and this is no model of a time series.

    Args:
        population: The number of architectures in a generation.
        generations: The number of generations of architectures, including the first, random one.
        max_neurons: The most hidden neurons in a network. A small table gets fewer.
        max_evaluations: The most sets of weights that are tried, over all architectures.
        weight_generations: The generations of differential evolution for each architecture.
        polish: Whether the Levenberg-Marquardt method then improves the weights.
        early_stopping: Whether training ends once the error on held-out rows stops falling.
        random_state: The seed, or a `numpy.random.RandomState`. None gives a new model each time.

    Attributes:
        n_features_in_: The number of columns that `fit` was given.
        feature_names_in_: Their names, if `fit` was given a DataFrame.
        low_: The least value of each column.
        span_: The range of each column, or 1 for a column that is constant.
        fitted_model_: The trained model, which takes `(X - low_) / span_`.

    Raises:
        ValueError: From `fit`, if a parameter is out of its range or the data are not finite
            numbers.

    Example:
        >>> import numpy as np
        >>> from evohedra.estimators import EvolvedRnnRegressor
        >>> X = np.random.default_rng(0).uniform(1, 5, (60, 2))
        >>> model = EvolvedRnnRegressor(population=4, generations=2).fit(X, X[:, 0] * X[:, 1])
        >>> model.drawing().startswith("<svg")
        True
    """

    _family = EvolvedRnn


@dataclass(kw_only=True, repr=False, eq=False)
class FuzzyRegressor(_Regressor):
    """Fuzzy rules that a person can read, such as "IF Fe is high THEN y is low".

    Args:
        terms: How many words, such as "low" and "high", divide the range of a column.
        max_rules: The most rules that are kept after simplification.
        fitness: What makes a new rule good: a weight from 0 to 1 for any of "j", "frequency",
            "covering", "negatives", "confidence", "completeness" and "symmetry". None takes the
            weights of the `fuzzy` family, whose settings explain each.
        combine: Whether those criteria are multiplied, with their weights as powers, or added up.
        brevity: How much simplification prefers fewer rules to a smaller error.
        solutions: How many different simplifications are tried.
        tuning_generations: The generations that adjust the ranges of the terms at the end.
        polish: Whether gradient descent then finishes the ranges and the weights.
        random_state: The seed, or a `numpy.random.RandomState`. None gives a new model each time.

    Attributes:
        n_features_in_: The number of columns that `fit` was given.
        feature_names_in_: Their names, if `fit` was given a DataFrame.
        low_: The least value of each column.
        span_: The range of each column, or 1 for a column that is constant.
        fitted_model_: The trained model, which takes `(X - low_) / span_`.

    Raises:
        ValueError: From `fit`, if a parameter is out of its range or the data are not finite
            numbers.

    Example:
        >>> import pandas as pd
        >>> from evohedra.estimators import FuzzyRegressor
        >>> table = pd.DataFrame({"Fe": range(40)})
        >>> model = FuzzyRegressor(terms=3).fit(table, 400 - 2 * table["Fe"])
        >>> print(model.describe()[0])  # doctest: +ELLIPSIS
        IF Fe is low (0 to ...) THEN y is high (... to 400) ...
    """

    _family = Fuzzy

    terms: Literal[3, 5, 7] = 5
    max_rules: int = 15
    fitness: Mapping[FitnessTerm, float] | None = None
    combine: Literal["product", "sum"] = "product"
    brevity: float = 0.1
    solutions: int = 3
    tuning_generations: int = 20
    polish: bool = True

    def covers(self, X: ArrayLike) -> Bools:
        """Says where some rule applies. Anywhere else the prediction is only the mean of `y`.

        Args:
            X: Rows with the same columns as those that `fit` was given.

        Returns:
            True or False for each row.

        Raises:
            sklearn.exceptions.NotFittedError: `fit` has not been called.
            ValueError: The columns differ, or the data are not finite numbers.
        """
        x = self._scaled(X)
        system = self.fitted_model_.model
        assert isinstance(system, RuleSystem)
        return system.covers(x)
