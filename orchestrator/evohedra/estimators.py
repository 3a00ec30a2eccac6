"""The evolutionary learners as scikit-learn regressors.

Their parameters are the settings of their families, and `random_state`.
"""

import dataclasses
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from evohedra_schemas.families import EvolvedNet, EvolvedRnn, Fuzzy, Grnn, MlpGa
from evohedra_schemas.search import ModelSettings
from evohedra_worker import Bools, Floats, Input, RuleSystem, TrainingSet, attempt


class _Regressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    _family: ClassVar[Any]

    def __init_subclass__(cls, family: Any, **options: Any) -> None:
        """scikit-learn reads parameters from the signature of __init__, which is made here."""
        super().__init_subclass__(**options)
        cls._family = family
        defaults = {
            name: field.default for name, field in family.model_fields.items() if name != "family"
        }
        for name, default in (defaults | {"random_state": 0}).items():
            cls.__annotations__[name] = Any
            setattr(cls, name, None if isinstance(default, dict) else default)
        dataclasses.dataclass(cls, repr=False, eq=False, kw_only=True)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        x, values = validate_data(self, X, y, y_numeric=True, dtype=float)
        settings = {name: value for name, value in self.get_params().items() if value is not None}
        rng = np.random.default_rng(
            check_random_state(settings.pop("random_state", None)).randint(2**31)
        )
        self.low_, self.span_ = x.min(0), np.where(np.ptp(x, axis=0) > 0, np.ptp(x, axis=0), 1)
        inputs = np.arange(x.shape[1])
        table = TrainingSet(
            (x - self.low_) / self.span_, values.astype(float), inputs, inputs, inputs < 0
        )
        no_folds = np.empty((0, len(values)), np.int64)
        self.fitted_model_ = attempt(
            self._family(**settings), table, no_folds, ModelSettings(), rng
        ).fitted_model
        return self

    def predict(self, X: ArrayLike) -> Floats:
        x = self._scaled(X)
        values: Floats = self.fitted_model_.forecast(x)[0]
        return values

    def describe(self) -> list[str]:
        """The rules and the error after each stage, or the size of the network."""
        return self.fitted_model_.model.describe(*self._names())

    def drawing(self) -> str | None:
        """An evolved network as SVG."""
        return self.fitted_model_.model.drawing(*self._names())

    def _scaled(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        x: Floats = (validate_data(self, X, reset=False, dtype=float) - self.low_) / self.span_
        return x

    def _names(self) -> tuple[list[Input], Input]:
        def named(name: str, low: float, span: float) -> Input:
            return Input(name, None, lambda value: low + span * value)

        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(len(self.low_))])
        return list(map(named, names, self.low_, self.span_)), Input(
            "y", None, self.fitted_model_.in_units
        )


class MlpGaRegressor(_Regressor, family=MlpGa):
    """A perceptron trained by a GA."""


class GrnnRegressor(_Regressor, family=Grnn):
    """A general regression neural network."""


class EvolvedNetRegressor(_Regressor, family=EvolvedNet):
    """A network whose architecture is evolved."""


class EvolvedRnnRegressor(_Regressor, family=EvolvedRnn):
    """The same, with recurrent links."""


class FuzzyRegressor(_Regressor, family=Fuzzy):
    """A fuzzy rule base."""

    def covers(self, X: ArrayLike) -> Bools:
        """Where this is False no rule fires, and the prediction is only the mean."""
        x = self._scaled(X)
        system = self.fitted_model_.model
        assert isinstance(system, RuleSystem)
        return system.covers(x)
