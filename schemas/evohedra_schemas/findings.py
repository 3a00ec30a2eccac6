"""What analyses answer: of models, of variables, and of rules."""

from pydantic import Field

from evohedra_schemas.base import Contract, Point


class Prediction(Contract):
    """What a model expected a measurement to show. Never itself a measurement."""

    mean: float
    std: float
    """That of a normal distribution whose 95 % interval is as wide as this one."""
    low: float
    high: float
    """From low to high is a 95 % interval."""


class Forecast(Contract):
    point: Point
    predicted: dict[str, Prediction]
    id: str | None = None
    """Set if this point has been measured."""
    warning: str | None = None
    """A sentence for the user, if no point is predicted to meet the limits."""


class Accuracy(Contract):
    mse: float
    r2: float | None
    """None if the target does not vary."""


class ModelAccuracy(Contract):
    model: str
    cv: Accuracy
    test: Accuracy | None
    description: tuple[str, ...]
    drawing: str | None = Field(exclude=True)


class Comparison(ModelAccuracy):
    """The best model by cross-validation, and all that were tried."""

    rows: int
    inputs: tuple[str, ...]
    models: tuple[ModelAccuracy, ...]
    notes: tuple[str, ...]


class RankedModel(Contract):
    model: str
    error: float
    rmse: float
    chosen: bool


class ClusterView(Contract):
    number: int
    objective: str
    members: tuple[str, ...]
    criterion: str
    models: tuple[RankedModel, ...]
    """The ten best."""
    notes: tuple[str, ...]


class Tier(Contract):
    penalty: float
    variables: tuple[str, ...]


class Screening(Contract):
    target: str
    selected: tuple[str, ...]
    tiers: tuple[Tier, ...]
    """The variables that each penalty is the highest to keep, most important first."""
    error: float
    baseline: float
    """The leave-one-out RMSE with the selection and with no variable, in shares of the range."""
    rows: int
    notes: tuple[str, ...] = ()


class FuzzyRule(Contract):
    text: str
    coverage: float
    """`covered` as a share of `rows`."""
    confidence: float
    """`confirmed` as a share of `covered`."""
    weight: float
    rows: int = 0
    covered: int = 0
    """The rows that lie within the ranges of all its conditions."""
    confirmed: int = 0
    """Those of them whose result lies within the range of its conclusion."""

    def __str__(self) -> str:
        return (
            f"{self.text}  [coverage {self.covered:,} of {self.rows:,}, "
            f"confidence {self.confirmed:,} of {self.covered:,}, weight {self.weight:.2f}]"
        )


class RuleBook(Contract):
    target: str
    rules: tuple[FuzzyRule, ...]
    rows: int
    uncovered: int
    """The rows that meet the conditions of no rule."""
    r2: float | None
    """Of the tuned rules, on those same rows."""
    answers: tuple[float | None, ...]
    """For each point that was asked about; None where no rule covers it."""
    notes: tuple[str, ...] = ()


class Effect(Contract):
    change: str
    size: float
    margin: float | None
    """Half of a 95 % interval; None for an effect that a model gives."""
    counts: tuple[int, ...]
    variable: str = ""
    """The variable or component that changes."""

    @property
    def is_clear(self) -> bool:
        """Whether it is a difference in the results that is too large to be chance."""
        return self.margin is not None and abs(self.size) > self.margin


class Explanation(Contract):
    objective: str
    margin: float | None = None
    """Half of a 95 % interval for one measurement near the best, by the model's noise."""
    expected_gain: float | None = None
    """For a goal, how much more the model expects of any recipe than of the best measured one."""
    r2: float | None
    """Of the models, by cross-validation."""
    effects: tuple[Effect, ...]
    screening: Screening | None
    rules: RuleBook | None

    @property
    def passed_over(self) -> list[str]:
        """The variables with a clear effect on the results that screening did not keep."""
        kept = self.screening.selected if self.screening else ()
        clear = (effect.variable for effect in self.effects if effect.is_clear)
        return [name for name in dict.fromkeys(clear) if name not in kept]
