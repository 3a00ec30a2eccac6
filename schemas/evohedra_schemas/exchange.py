"""What passes between a campaign and its evaluators and users, in Python and over HTTP."""

from typing import Annotated, Self

from pydantic import AwareDatetime, BeforeValidator, Field, computed_field, model_validator

from evohedra_schemas.base import Contract, Label, Number, Point
from evohedra_schemas.findings import Forecast, Prediction
from evohedra_schemas.problem import Objective
from evohedra_schemas.records import CampaignState, JobState

MAX_ERROR_CHARS = 2000
MAX_VALUE = 1e100


def _not_text(value: object) -> object:
    if isinstance(value, str | bytes):
        raise ValueError(f"expected a number, not the text {value[:40]!r}")
    return value


Value = Annotated[Number, Field(ge=-MAX_VALUE, le=MAX_VALUE), BeforeValidator(_not_text)]


class Outcome(Contract):
    """What became of a job: its values, or the error that kept it from having any."""

    id: Label
    values: dict[Label, Value] = {}
    error: Annotated[str, Field(min_length=1, max_length=MAX_ERROR_CHARS)] | None = None
    point: dict[Label, Value | Label | None] = {}
    """The values that were really used, where they differ from the plan."""
    unmakeable: bool = False
    """The recipe itself is at fault, and the search should move away from it."""
    instrument_fault: bool = False
    """The error had nothing to do with the recipe, so the search learns nothing from it."""
    lease: Label | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.values) == bool(self.error or self.unmakeable):
            raise ValueError("give either values, or an error, or unmakeable.")
        if self.instrument_fault and (self.unmakeable or not self.error):
            raise ValueError("instrument_fault says what kind an error is. Give it with an error.")
        return self


class Receipt(Contract):
    """What some outcomes did, as lists of job ids."""

    measured: tuple[str, ...] = ()
    failed: tuple[str, ...] = ()
    unmakeable: tuple[str, ...] = ()
    corrected: tuple[str, ...] = ()
    repeated: tuple[str, ...] = ()
    conflicts: tuple[str, ...] = ()
    late: tuple[str, ...] = ()
    dosed_differently: tuple[str, ...] = ()
    suspect: tuple[str, ...] = ()
    """Stored, but so unlikely that they count only once a replicate or a person confirms them."""
    warnings: tuple[str, ...] = ()
    """A sentence on each of those."""


class SheetReceipt(Receipt):
    empty: int = 0
    skipped: tuple[str, ...] = ()
    """The problems of the rows that were left out."""
    notes: tuple[str, ...] = ()
    dry_run: bool = False

    @computed_field  # type: ignore[prop-decorator]
    @property
    def summary(self) -> str:
        told = (self.measured, self.failed, self.unmakeable, self.corrected, self.repeated)
        counts = {
            "failed": len(self.failed),
            "unmakeable": len(self.unmakeable),
            "corrected": len(self.corrected),
            "dosed differently": len(self.dosed_differently),
            "suspect": len(self.suspect),
            "already stored": len(self.repeated),
            "still empty": self.empty,
            "bad cells skipped": len(self.skipped),
        }
        parts = [
            f"{sum(map(len, told)) + self.empty:,} matched",
            f"{len(self.measured):,} measured",
        ]
        return ", ".join(parts + [f"{count:,} {word}" for word, count in counts.items() if count])


class OpenJob(Contract):
    id: str
    point: Point
    generation: int
    state: JobState
    slot: int
    """Its place on its plate, from 0."""
    plate: int
    flag: str | None


class JobView(OpenJob):
    holder: str | None
    expires: AwareDatetime | None
    error: str | None


class Offer(Contract):
    """The jobs of one lease. `state` tells an evaluator that got none whether to ask again."""

    jobs: tuple[OpenJob, ...]
    lease: str
    expires: AwareDatetime | None
    state: CampaignState
    objectives: tuple[str, ...]
    ranges: dict[str, tuple[float, float]] = {}
    """What can be measured at all, for the objectives that say."""
    advice: str | None = None
    """What to change so that evaluators need not wait, if the batch is too small for them."""
    held: str | None = None
    """Why there are no jobs, if a plate holds the open ones."""


class Result(Contract):
    id: str
    point: Point
    values: dict[str, float]
    """The mean over the replicates."""
    replicates: int
    generation: int
    estimate: dict[str, Prediction] = {}
    """For the best of noisy results, which is partly luck: its true value, by the model."""


class Best(Contract):
    measured: Result | None
    predicted: Forecast | None
    front: tuple[Result, ...]


class Status(Contract):
    name: str
    state: CampaignState
    reason: str | None
    objectives: tuple[Objective, ...]
    version: int
    generation: int
    stage: str | None
    """The step that the next generation has reached, if it is being computed."""
    evaluated: int
    imported: int
    failed: int
    unmakeable: int
    pending: int
    overdue: int
    conflicts: int
    """Results that contradicted a stored one. They are on record, and teach nothing."""
    workers: int | None
    """Live workers; None where there is no broker."""
    budget: int | None
    best: Result | None
    front: int
    """How many results no other beats in every goal."""
    needs: tuple[str, ...]
    """What waits for a person."""
    notes: tuple[str, ...]
