"""What analyses answer: of models, of variables, and of rules."""

from pydantic import Field

from evohedra_schemas.base import Contract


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
