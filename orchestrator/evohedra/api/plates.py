"""Operations that hand out jobs to a person: plates, worklists, and jobs of one's own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from evohedra.analysis.status import status as status_of
from evohedra.analysis.status import unresolved
from evohedra.api.base import Context, Download, on_campaign
from evohedra.api.downloads import of_sheet
from evohedra.engine import driver
from evohedra.import_export import exports, overwriting
from evohedra.jobs import budget, plates
from evohedra.jobs.views import as_open_jobs
from evohedra.operations import asking, handouts, manual_jobs
from evohedra.robots import worklists
from evohedra.sheets import recipes, rows
from evohedra.tables.source import Source
from evohedra.tables.writing import Sheet
from evohedra_schemas.base import Whole
from evohedra_schemas.errors import AccessError, ConflictError, InputError
from evohedra_schemas.exchange import JobView, OpenJob
from evohedra_schemas.http import Ids, OpenPlate, Points, Rejection
from evohedra_schemas.records import Job, WorklistFormat
from evohedra_schemas.roles import LOOK, WORK
from evohedra_schemas.wells import check_size
from evohedra_schemas.worklists import Worklist

PlateFormat = Literal["csv", "xlsx", "worklist", "liquids", "opentrons"]
Again = Annotated[bool, Field(description="A worklist also has the jobs that an earlier one had.")]
Fix = Annotated[Mapping[str, Any] | None, Field(description="Values for the whole batch.")]
More = Annotated[Whole | None, Field(description="Choose so many further jobs now.")]
Wells = Annotated[int | None, Field(description="The size of the well plate.")]

_RECORDED: dict[str, WorklistFormat] = {"worklist": "transfers", "opentrons": "protocol"}


@dataclass(frozen=True)
class Handout:
    sheet: Sheet
    jobs: list[OpenJob]
    """Those on the sheet that have no result."""


@on_campaign("POST", "/ask", WORK, is_costly=True)
def ask(
    context: Context,
    fix: Fix = None,
    fidelity: str | None = None,
    more: More = None,
    wells: Wells = None,
) -> list[OpenJob]:
    """Puts the open jobs on the plate, after computing a batch if one is due."""
    check_size(wells)
    return handouts.shown(context.repository, _asked(context, fix, fidelity, more), wells)


@on_campaign("POST", "/ask/sheet", WORK, action="ask", is_costly=True)
def ask_for_sheet(
    context: Context,
    fix: Fix = None,
    fidelity: str | None = None,
    more: More = None,
    wells: Wells = None,
) -> Handout:
    """The same, with the cells of the sheet to fill in."""
    check_size(wells)
    jobs = _asked(context, fix, fidelity, more)
    sheet = handouts.sheet(context.repository, jobs, wells)
    return Handout(sheet, _shown(context, jobs))


@on_campaign("GET", "/plate", WORK, action="ask", changes=True, is_costly=True)
def ask_for_file(
    context: Context,
    format: PlateFormat = "csv",
    wells: Wells = None,
    fidelity: str | None = None,
    fix: Annotated[list[str] | None, Field(description="NAME=VALUE for the whole batch")] = None,
    again: Again = False,
) -> Download:
    """The jobs that await results, as a sheet to fill in, or as what to pipette for them."""
    problem = context.repository.campaign().problem
    if format not in ("csv", "xlsx"):
        worklists.require_pipetting(problem)  # Before any job is taken.
    check_size(wells)
    jobs = _asked(context, recipes.typed_values(problem, fix or []), fidelity, None)
    handouts.shown(context.repository, jobs, wells)
    return _file(context, jobs, format, wells, again)


@on_campaign("GET", "/open-plate", LOOK, action="ask", changes=True, while_archived=True)
def open_plate(context: Context, wells: Wells = None) -> OpenPlate:
    """The jobs that are on the plate already. It hands none out, but gives them their wells."""
    return handouts.open_plate(context.repository, wells, may_write=context.may_change(WORK))


@on_campaign("GET", "/open-plate/file", LOOK, action="ask", changes=True, while_archived=True)
def open_plate_file(
    context: Context, format: PlateFormat = "csv", wells: Wells = None, again: Again = False
) -> Download:
    """The jobs that are on the plate already, as a file. It hands none out."""
    repository = context.repository
    jobs = asking.asked_jobs(repository)
    if not (jobs or plates.partly_told(repository, repository.campaign())):
        raise ConflictError(f"{repository.name} has no open plate.")
    if format in _RECORDED and not context.may_change(WORK):
        raise AccessError("A worklist is recorded, so someone who only looks cannot have one.")
    return _file(context, jobs, format, wells, again)


@on_campaign("POST", "/worklist", WORK)
def worklist(context: Context, ids: Ids, wells: Wells = None, repeat: Ids = ()) -> Worklist:
    """What to pipette for those of the jobs that no worklist has had, or that are to `repeat`."""
    return handouts.worklist(context.repository, ids, wells, handouts.ALL_FORMATS, set(repeat))


@on_campaign("POST", "/unstored", LOOK, changes=False, is_costly=True)
def unstored(context: Context, body: Source, is_export: bool = False) -> str | None:
    """The first thing in a plate or an export that the campaign does not hold, if there is any."""
    repository = context.repository
    problems = repository.campaign().problems
    sheet = exports.export(repository) if is_export else rows.plate(problems, [], {})
    return overwriting.addition(repository, body, sheet.header)


@on_campaign("GET", "/jobs", LOOK)
def jobs(context: Context) -> list[JobView]:
    """The jobs that have no result: queued, leased, overdue or failed."""
    return unresolved(context.repository)


@on_campaign("GET", "/overspending", LOOK)
def overspending(context: Context) -> list[str]:
    """A sentence, if the jobs take more than the budget."""
    spent = budget.spent(context.repository, context.campaign)
    return list(budget.overspending(context.campaign, spent))


@on_campaign("POST", "/add", WORK)
def add(context: Context, points: Points, fidelity: str | None = None) -> list[OpenJob]:
    """Makes jobs of recipes that you chose yourself. By default they are of the last fidelity."""
    asking.finish_generation(context.repository, context.advance)
    added = manual_jobs.add(context.repository, points, context.advance, fidelity)
    driver.tidy(context.repository)
    return _shown(context, added)


@on_campaign("POST", "/replicate", WORK)
def replicate(context: Context, ids: Ids, times: Whole = 1) -> list[OpenJob]:
    """Makes new jobs that repeat the recipes of these jobs."""
    asking.finish_generation(context.repository, context.advance)
    added = manual_jobs.replicate(context.repository, ids, times)
    driver.tidy(context.repository)
    return _shown(context, added)


@on_campaign("POST", "/reject", WORK)
def reject(context: Context, ids: Ids) -> Rejection:
    """Withdraws suggestions that you will not make. The first note says what happened."""
    sentences = manual_jobs.reject(context.repository, ids)
    driver.tidy(context.repository)
    status = status_of(context.repository, context.host.runner)
    notes = (" ".join(sentences), *status.notes)
    return Rejection(**dict(status) | {"notes": notes}, sentences=tuple(sentences))


@on_campaign("POST", "/retry", WORK)
def retry(context: Context, ids: Ids) -> None:
    """Queues jobs again that have failed, are overdue, or are held by a plate."""
    manual_jobs.retry(context.repository, ids)
    driver.tidy(context.repository)


def _asked(
    context: Context, fix: Mapping[str, Any] | None, fidelity: str | None, more: int | None
) -> list[Job]:
    repository = context.repository
    return asking.ask(
        repository, context.advance, lambda: unresolved(repository), fidelity, fix, more
    )


def _shown(context: Context, jobs: Sequence[Job]) -> list[OpenJob]:
    return as_open_jobs(context.repository, jobs, context.repository.campaign())


def _file(
    context: Context, jobs: Sequence[Job], format: PlateFormat, wells: int | None, again: bool
) -> Download:
    repository = context.repository
    name = f"{repository.name}-{format}"
    if format == "csv" or format == "xlsx":
        sheet = (
            handouts.sheet(repository, jobs, wells)
            if context.may_change(WORK)
            else handouts.sheet_as_stored(repository, jobs)
        )
        return of_sheet(sheet, f"{repository.name}-plate", format)
    if format == "liquids":
        return of_sheet(worklists.liquids_sheet(handouts.liquids(repository, jobs)), name, "csv")
    ids = [job.id for job in jobs]
    issued = handouts.worklist(repository, ids, wells, [_RECORDED[format]], ids if again else ())
    if format == "worklist":
        return of_sheet(worklists.transfers_sheet(issued), name, "csv")
    if not issued.protocol:
        raise InputError(*issued.notes or [f"{repository.name} has nothing to pipette."])
    return Download(f"{name}.py", [issued.protocol.encode()], "text/x-python")
