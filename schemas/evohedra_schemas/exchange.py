"""What passes between a campaign and its evaluators and users, in Python and over HTTP."""

import contextlib
from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, BeforeValidator, Field, computed_field, model_validator

from evohedra_schemas.base import Cell, Contract, Label, Meta, Number, Point
from evohedra_schemas.controls import CONTROL
from evohedra_schemas.fidelities import FIDELITY
from evohedra_schemas.findings import Forecast, Prediction
from evohedra_schemas.objectives import Objective, Side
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
    """The jobs whose results were stored for the first time."""
    failed: tuple[str, ...] = ()
    """The jobs that were marked as failed."""
    unmakeable: tuple[str, ...] = ()
    """The jobs whose recipes cannot be made."""
    corrected: tuple[str, ...] = ()
    """The jobs whose stored results were changed or completed."""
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
    """A sentence on each suspect result."""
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


class Result(Contract):
    """A measured recipe, with its replicates taken together.

    Example:
        >>> best = campaign.best()
        >>> best.point["solvent"], best.values["yield"] > 80
        ('DMF', True)
    """

    id: str
    """The id of the job or imported row."""
    name: str | None = None
    """What its table calls an imported row, such as a sample's name."""
    point: Point
    """The recipe as it was really made."""
    values: dict[str, float]
    """The mean of each objective over the replicates, by name."""
    grades: dict[str, str] = {}
    """The level of each objective that has levels. `values` has its place among them."""
    adjusted: dict[str, float] = {}
    """What the values would be on an average plate, where plates are found to differ. The ranking
    goes by these."""
    replicates: int
    """How many times the recipe was measured."""
    generation: int
    """The generation in which it was measured. It is 0 for an imported row."""
    place: str | None = None
    """Its well, such as `well B3 of g2-1`, if it has one."""
    bounds: dict[str, Side] = {}
    """For each value that is only a bound, whether the true one is below or above it."""
    std: dict[str, float] = {}
    """The known error of each value that has one. That of a mean is smaller."""
    meta: Meta = {}
    """What was told beside the results, such as the sample's name."""
    estimate: dict[str, Prediction] = {}
    """The best of noisy results is partly luck, so this is the model's estimate of its true value.
    It is empty for other results, and where no noise is evident."""
    outstanding: tuple[str, ...] = ()
    """The objectives with a limit whose results are not back yet. The recipe may still miss those
    limits."""


class Revision(Contract):
    """One entry in the history of a result. Corrections add entries, and none is ever removed.

    Example:
        >>> campaign.exclude("coupling-g1-001", note="contaminated")
        >>> [(one.revision, one.excluded) for one in campaign.revisions("coupling-g1-001")]
        [(1, False), (2, True)]
    """

    campaign: str
    """The name of the campaign."""
    id: str
    """The id of this entry. The first entry has the id of its job."""
    trial: str
    """The id of the job or imported row whose history this is."""
    name: str | None = None
    """What its table calls an imported row, such as a sample's name."""
    individual: str
    """The id of the recipe, which its replicates share."""
    generation: int
    """The generation of the job. It is 0 for an imported row."""
    revision: int
    """Its number in the history, from 1. The highest that is not a conflict counts."""
    state: Literal["measured", "imported", "revision", "conflict"]
    """How it arose. A `conflict` contradicted the stored result, and does not count."""
    point: Point
    """The recipe as it was really made."""
    values: dict[str, float]
    """The measured value of each objective, by name."""
    grades: dict[str, str] = {}
    """The level of each objective that has levels. `values` has its place among them."""
    bounds: dict[str, Side] = {}
    """For each value that is only a bound, whether the true one is below or above it."""
    std: dict[str, float] = {}
    """The known errors of the values."""
    meta: Meta = {}
    """What was told beside the results."""
    unmakeable: bool
    """Whether the recipe could not be made."""
    excluded: bool
    """Whether the result is set aside."""
    retracted: bool
    """Whether it is set aside because the job was later reported as failed."""
    confirmed: bool
    """Whether a person has vouched for it."""
    note: str | None
    """The reason that was given for the change."""
    problem_version: int
    """The version of the problem under which the result came in."""
    received: AwareDatetime
    """When the entry was stored."""
    late: bool
    """Whether the result came after its evaluator had lost the job."""
    place: str | None = None
    """The job's well, such as `well B3 of g2-1`, if it has one."""


class Best(Contract):
    measured: Result | None
    predicted: Forecast | None
    front: tuple[Result, ...]


class StockLeft(Contract):
    """How much of one stock is left.

    Example:
        >>> low = [one.formula for one in campaign.status().stock if one.left < one.max / 10]
    """

    formula: str
    """What a job uses of it."""
    per: Literal["campaign", "batch"]
    """Whether it is the campaign's, or that of the open batch."""
    max: float
    """What there was."""
    left: float
    """What remains after real doses and pending jobs. It is below 0 if more was used."""


class Counts(Contract):
    """What became of the jobs and rows of one fidelity.

    Example:
        >>> failed = {name: one.failed for name, one in campaign.status().by_fidelity.items()}
    """

    evaluated: int
    """How many jobs have a result."""
    imported: int
    """How many earlier results were imported."""
    pending: int
    """How many jobs await a result."""
    failed: int
    """How many jobs have failed."""
    unmakeable: int
    """How many recipes could not be made."""


class Status(Contract):
    """Where a campaign stands.

    Example:
        >>> status = campaign.status()
        >>> status.state, status.evaluated, status.budget
        ('running', 24, 40)
    """

    name: str
    """The name of the campaign."""
    group: str | None = None
    """The group that it belongs to, if any."""
    state: CampaignState
    """Whether it is running, paused, finished, failed, cancelled or archived."""
    reason: str | None
    """Why it is in that state, such as `budget` or `target`."""
    objectives: tuple[Objective, ...]
    """The objectives of the problem."""
    version: int
    """The version of the problem, from 1."""
    generation: int
    """The last generation whose jobs are out."""
    stage: str | None
    """The step that the next generation has reached, if it is being computed."""
    evaluated: int
    """How many jobs have a result."""
    imported: int
    """How many earlier results were imported."""
    failed: int
    """How many jobs have failed."""
    unmakeable: int
    """How many recipes could not be made."""
    pending: int
    """How many jobs await a result."""
    overdue: int
    """How many jobs an evaluator has kept past its time."""
    conflicts: int
    """How many results contradicted a stored one. They are on record, and do not count."""
    workers: int | None
    """How many workers are running. None if there is no broker."""
    budget: int | float | None
    """How many jobs the campaign may have in all. With fidelities, what they may cost."""
    spent: int | float
    """How much of the budget the jobs so far take, pending ones included."""
    cheaper: dict[str, int] = {}
    """How many results each cheaper fidelity has. `evaluated` and `imported` are of the last."""
    by_fidelity: dict[str, Counts] = {}
    """The counts of each fidelity, the cheapest first. `pending`, `failed` and `unmakeable` above
    are of all fidelities together."""
    earlier: dict[str, int] = {}
    """How many results of each earlier campaign teach the models."""
    stock: tuple[StockLeft, ...] = ()
    """What is left of each stock."""
    best: Result | None
    """The best measured recipe within the rules and limits, if there is one. Until one is known to
    meet every limit, it may have `outstanding` results."""
    front: int
    """How many results no other beats in every goal."""
    needs: tuple[str, ...]
    """A sentence on each thing that waits for a person."""
    notes: tuple[str, ...]
    """Remarks that need no action."""
