"""The jobs that go out to evaluators, and the outcomes that come back, in Python and over HTTP."""

import contextlib
from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import AwareDatetime, BeforeValidator, Field, computed_field, model_validator

from evohedra_schemas.base import Cell, Contract, Label, Meta, Number, Point
from evohedra_schemas.controls import CONTROL
from evohedra_schemas.fidelities import FIDELITY
from evohedra_schemas.objectives import Side
from evohedra_schemas.outcomes import as_meta, split_bound
from evohedra_schemas.records import CampaignState, JobState

MAX_ERROR_CHARS = 2000
MAX_VALUE = 1e100
MAX_CHANGES = 2000


def _not_text(value: object) -> object:
    if isinstance(value, str | bytes):
        raise ValueError(f"expected a number, not the text {value[:40]!r}")
    return value


def _is_word(value: object) -> bool:
    """Numpy's truth values are none of Python's."""
    return isinstance(value, str) or type(value).__name__ in ("bool", "bool_")


def _as_meta(given: object) -> object:
    return as_meta(given) if isinstance(given, Mapping) else given


Value = Annotated[Number, Field(ge=-MAX_VALUE, le=MAX_VALUE), BeforeValidator(_not_text)]


class Outcome(Contract):
    """What became of a job: its results, or why it has none.

    Give either `values`, or `error`, or `unmakeable`. Before the result is known, you may give
    `point` or `meta` alone. Anything else raises pydantic's `ValidationError`.

    Example:
        >>> a, b, c, *_ = campaign.ask()
        >>> receipt = campaign.tell(
        ...     [
        ...         Outcome(id=a.id, values={"yield": 61.2}, point={"temperature": 71.5}),
        ...         Outcome(id=b.id, error="the pump jammed", instrument_fault=True),
        ...         Outcome(id=c.id, unmakeable=True),
        ...     ]
        ... )
        >>> receipt.dosed_differently == (a.id,)
        True
    """

    id: Label
    """The id of the job."""
    values: dict[Label, Value] = {}
    """The measured value of each objective, by name. Some may be left out and told later. Text
    such as `"<0.1"` or `">99"` gives a bound, and is moved to `bounds`. Other text, and `True` or
    `False`, gives a level, and is moved to `grades`."""
    grades: dict[Label, Label] = {}
    """For each objective that has levels, the one that was seen."""
    bounds: dict[Label, Side] = {}
    """For each value that is only a bound, whether the true one is below or above it."""
    std: dict[Label, Annotated[Value, Field(ge=0)]] = {}
    """The known error of each value that has one, as a standard deviation."""
    meta: Annotated[Meta, BeforeValidator(_as_meta)] = {}
    """Anything else to keep with the result, such as a sample's name. It is never learned from."""
    error: Annotated[str, Field(min_length=1, max_length=MAX_ERROR_CHARS)] | None = None
    """What went wrong. The search learns to avoid such recipes, unless you set
    `instrument_fault`."""
    point: dict[Label, Value | Label | None] = {}
    """The values that were really used, where they differ from the plan, and those of measured
    variables. These may also stand in `values`."""
    unmakeable: bool = False
    """The recipe itself is at fault, and the search should move away from it."""
    instrument_fault: bool = False
    """The error had nothing to do with the recipe, so the search learns nothing from it."""
    retract: tuple[Label, ...] = ()
    """In a correction, the objectives whose stored values are taken back. With all of them, the
    job counts as failed. A name such as `yield sd` takes back a known error."""
    lease: Label | None = None
    """The lease under which an evaluator got the job over HTTP. Leave it out in Python."""

    @model_validator(mode="before")
    @classmethod
    def _read_bounds(cls, data: object) -> object:
        values = data.get("values") if isinstance(data, dict) else None
        if not (isinstance(data, dict) and isinstance(values, Mapping)):
            return data
        for name, value in values.items():
            if isinstance(value, str) and (bound := split_bound(value)):
                with contextlib.suppress(ValueError, TypeError):  # The field's own error says it.
                    data = data | {
                        "values": {**data["values"], name: float(bound[1].removesuffix("%"))},
                        "bounds": {**data.get("bounds", {}), name: bound[0]},
                    }
        words = {name: one for name, one in data["values"].items() if _is_word(one)}
        if not (words and isinstance(stated := data.get("grades", {}), Mapping)):
            return data
        return data | {
            "values": {name: one for name, one in data["values"].items() if name not in words},
            "grades": {**stated, **{name: str(one) for name, one in words.items()}},
        }

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name in (self.bounds.keys() | self.std.keys()) - self.values.keys():
            raise ValueError(f"{name!r} has a bound or an error, but no value.")
        has_failed = self.error or self.unmakeable
        says_more = self.point or self.meta or self.retract
        has_result = self.values or self.grades
        if (has_result and has_failed) or not (has_result or has_failed or says_more):
            raise ValueError("give either values, or an error, or unmakeable.")
        if self.instrument_fault and (self.unmakeable or not self.error):
            raise ValueError("instrument_fault says what kind an error is. Give it with an error.")
        return self


class Change(Contract):
    """What a preview shows of one row: its cells by name, as they are stored and as they would be.

    Example:
        >>> import pandas
        >>> table = pandas.DataFrame({"id": ["coupling-g1-001"], "yield": [12]})
        >>> campaign.tell_plate(table, dry_run=True, correct=True).changes[0].new
        {'yield': 12.0}
    """

    id: str
    """The id of the job or imported row."""
    place: str | None = None
    """Its well, such as `well B3 of g2-1`, if it has one."""
    old: dict[str, Cell] | None
    """None if it has no result yet."""
    new: dict[str, Cell]
    """The results, the notes, and the amounts that are not as planned or stored."""


class Receipt(Contract):
    """What `tell` did, as the ids of the jobs in each case.

    Example:
        >>> job = campaign.ask()[0]
        >>> campaign.tell({job.id: 61.2}).measured == (job.id,)
        True
    """

    measured: tuple[str, ...] = ()
    """The jobs whose results were stored for the first time, or were completed."""
    failed: tuple[str, ...] = ()
    """The jobs that were marked as failed."""
    unmakeable: tuple[str, ...] = ()
    """The jobs whose recipes cannot be made."""
    corrected: tuple[str, ...] = ()
    """The jobs whose stored results were changed."""
    noted: tuple[str, ...] = ()
    """The jobs that still have no result, and whose real doses or notes were stored."""
    repeated: tuple[str, ...] = ()
    """The jobs for which the same was already stored, so that nothing changed."""
    conflicts: tuple[str, ...] = ()
    """The jobs whose new results contradict the stored ones. They are on record, and do not
    count."""
    late: tuple[str, ...] = ()
    """The jobs whose results came after their evaluator had lost them. The results still count."""
    dosed_differently: tuple[str, ...] = ()
    """The jobs that were not made exactly as planned."""
    suspect: tuple[str, ...] = ()
    """The jobs whose results are so unlikely that they count only once a replicate or a person
    confirms them."""
    warnings: tuple[str, ...] = ()
    """A sentence on each suspect result, and on each measured variable outside its bounds."""
    changes: tuple[Change, ...] = ()
    """Only in a preview: the first 2,000 rows that would change anything."""


class SheetReceipt(Receipt):
    """What became of the rows of a sheet or a DataFrame.

    Example:
        >>> plate = campaign.ask().to_frame()
        >>> plate["yield"] = [61.2, "failed", None, None, None, None, None, None]
        >>> campaign.tell(plate).summary
        '8 matched, 1 measured, 1 failed, 6 still empty'
    """

    empty: int = 0
    """How many rows have no result yet."""
    skipped: tuple[str, ...] = ()
    """A sentence on each bad cell whose row was left out."""
    notes: tuple[str, ...] = ()
    """Remarks on how the table was read, such as which columns were not used."""
    sources: tuple[str, ...] = ()
    """The sources that an imported export adds rows to."""
    dry_run: bool = False
    """Whether this was only a preview, so that nothing was stored."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def summary(self) -> str:
        """The counts in one line."""
        told = (self.measured, self.failed, self.unmakeable, self.corrected, self.repeated)
        counts = {
            "failed": len(self.failed),
            "unmakeable": len(self.unmakeable),
            "corrected": len(self.corrected),
            "dosed differently": len(self.dosed_differently),
            "suspect": len(self.suspect),
            "already stored": len(self.repeated),
            "still empty": self.empty,
            "of those with a new dose or note": len(self.noted),
            "bad cells skipped": len(self.skipped),
        }
        parts = [
            f"{sum(map(len, told)) + self.empty:,} matched",
            f"{len(self.measured):,} measured",
        ]
        return ", ".join(parts + [f"{count:,} {word}" for word, count in counts.items() if count])


class OpenJob(Contract):
    """One experiment that awaits its result.

    Example:
        >>> job = campaign.ask()[0]
        >>> job.id, list(job.point)
        ('coupling-g4-001', ['temperature', 'solvent'])
    """

    id: str
    """The id under which you tell its result."""
    point: Point
    """The recipe: a value for each variable and component. A variable that does not exist in this
    recipe is None."""
    generation: int
    """The generation that it belongs to, from 1."""
    state: JobState
    """Where it stands, such as `queued`, `overdue` or `failed`."""
    slot: int
    """Its place on its plate, from 0."""
    plate: int
    """The number of the plate that it is on."""
    flag: str | None
    """The rule that it breaks, if the problem changed after it was handed out."""
    fidelity: str | None = None
    """How it is to be evaluated, if the problem has fidelities."""
    derived: dict[str, float] = {}
    """The problem's derived values for this recipe, by name."""
    well: str | None = None
    """Such as `B3`, once it has been given one. It never changes."""
    well_plate: str | None = None
    """The well plate that has that well, such as `g2-1`."""
    dosed: Point = {}
    """The real amounts that were told for it, where they differ from the recipe."""
    pipetted: bool = False
    """Whether a worklist has had it."""
    control: str | None = None
    """The name of the control that it is, if any. Every value of a blank's point is None."""

    @property
    def inputs(self) -> Point:
        """What an evaluator is given: the point, and any `fidelity` and `control`."""
        marks = {FIDELITY: self.fidelity, CONTROL: self.control}
        return {name: mark for name, mark in marks.items() if mark} | self.point


class JobView(OpenJob):
    """A job that has no result, with who has it or what went wrong.

    Example:
        >>> jobs = campaign.ask()
        >>> campaign.jobs()[0].holder
        'a plate'
    """

    holder: str | None
    """The evaluator that has it, or `a plate`."""
    expires: AwareDatetime | None
    """When the evaluator's time for it runs out."""
    error: str | None
    """Why it failed."""
    scheduler_id: str | None = None
    """What a batch scheduler calls it, if it was given to one."""


class Offer(Contract):
    """The jobs of one lease. `state` tells an evaluator that got none whether to ask again."""

    jobs: tuple[OpenJob, ...]
    lease: str
    expires: AwareDatetime | None
    state: CampaignState
    objectives: tuple[str, ...]
    ranges: dict[str, tuple[float, float]] = {}
    """What can be measured at all, for the objectives that say."""
    levels: dict[str, tuple[str, ...]] = {}
    """Those of the objectives that are told in grades."""
    advice: str | None = None
    """Why evaluators wait, if the batch is too small for them or another fidelity is due."""
    held: str | None = None
    """Why there are no jobs, if a plate holds the open ones."""
