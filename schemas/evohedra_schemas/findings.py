"""What analyses answer: of models, of variables, and of rules."""

from pydantic import Field

from evohedra_schemas.base import Contract, Point


class Prediction(Contract):
    """What a model expected a measurement to show. Never itself a measurement."""

    mean: float
    std: float
    low: float
    high: float
    """From low to high is a 95 % interval."""


class Forecast(Contract):
    point: Point
    predicted: dict[str, Prediction]
    id: str | None = None
    """Set if this point has been measured."""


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
    confidence: float
    weight: float

    def __str__(self) -> str:
        return (
            f"{self.text}  [coverage {self.coverage:.0%}, confidence {self.confidence:.0%}, "
            f"weight {self.weight:.2f}]"
        )


class RuleBook(Contract):
    target: str
    rules: tuple[FuzzyRule, ...]
    rows: int
    uncovered: int
    r2: float | None
    """Of the tuned rules, on the rows that they were made from."""
    answers: tuple[float | None, ...]
    """For each point that was asked about; None where no rule covers it."""


class Effect(Contract):
    change: str
    size: float
    margin: float | None
    """Half of a 95 % interval; None for an effect that a model gives."""
    counts: tuple[int, ...]


class Explanation(Contract):
    objective: str
    margin: float | None = None
    """Half of a 95 % interval for one measurement near the best, by the model's noise."""
    r2: float | None
    """Of the models, by cross-validation."""
    effects: tuple[Effect, ...]
    screening: Screening | None
    rules: RuleBook | None
