"""Where a campaign stands, and its results, as users see them in Python and over HTTP."""

from typing import Literal

from pydantic import AwareDatetime

from evohedra_schemas.base import Contract, Meta, Point
from evohedra_schemas.findings import Forecast, Prediction
from evohedra_schemas.objectives import Objective, Side
from evohedra_schemas.records import CampaignState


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
