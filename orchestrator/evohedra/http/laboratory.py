"""Routes for a laboratory: plates, imports, extra jobs, corrections and pins."""

from collections.abc import Sequence
from typing import Annotated, Literal

from fastapi import HTTPException, Query, Request, Response

from evohedra.campaign import Campaign
from evohedra.engine import driver
from evohedra.http.dependencies import (
    FILE_BODY,
    OpenCampaign,
    Upload,
    disposition,
    router,
)
from evohedra.jobs import plates
from evohedra.jobs import revisions as history
from evohedra.operations import asking, handouts, telling
from evohedra.sheets import exports, recipes, worklists
from evohedra.sheets.writing import Sheet
from evohedra_schemas.errors import ConflictError, InputError
from evohedra_schemas.exchange import OpenJob, Receipt, Revision, SheetReceipt, Status
from evohedra_schemas.findings import ClusterView
from evohedra_schemas.http import (
    Confirmation,
    Corrections,
    Exclusion,
    JobIds,
    OwnPoints,
    PinRequest,
    PlateRequest,
    RelatedCampaign,
    Replication,
    SourceLabel,
    TypedResult,
)
from evohedra_schemas.problem import split_pairs
from evohedra_schemas.records import Job, WorklistFormat

routes = router("laboratory")
Format = Literal["csv", "xlsx"]
PlateFormat = Literal["csv", "xlsx", "worklist", "liquids", "opentrons"]
Again = Annotated[bool, Query(description="A worklist also has the jobs that an earlier one had.")]
_FORMATS: dict[str, WorklistFormat] = {"worklist": "transfers", "opentrons": "protocol"}
_TYPES = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


@routes.post("/{name}/ask")
def ask_for_jobs(campaign: OpenCampaign, body: PlateRequest | None = None) -> list[OpenJob]:
    """Puts the open jobs on the plate, after computing a batch if one is due."""
    body = body or PlateRequest()
    return campaign.ask(fidelity=body.fidelity, fix=body.fix, more=body.more, wells=body.wells)


@routes.get("/{name}/plate", response_class=Response)
def ask(
    campaign: OpenCampaign,
    format: PlateFormat = "csv",
    wells: int | None = None,
    fidelity: str | None = None,
    fix: Annotated[list[str] | None, Query(description="NAME=VALUE for the whole batch")] = None,
    again: Again = False,
) -> Response:
    """The jobs that await results, as a sheet to fill in, or as what to pipette for them."""
    if format not in _TYPES:
        worklists.require_pipetting(campaign.problem)  # Before any job is taken.
    fixed = recipes.typed_values(campaign.problem, fix or [])
    ids = [job.id for job in campaign.ask(fidelity=fidelity, fix=fixed, wells=wells)]
    jobs = campaign.repository.get(Job, ids)
    return _plate_file(campaign, [jobs[id] for id in ids], format, wells, again)


@routes.get("/{name}/open-plate/file", response_class=Response)
def open_plate_file(
    campaign: OpenCampaign,
    request: Request,
    format: PlateFormat = "csv",
    wells: int | None = None,
    again: Again = False,
) -> Response:
    """The same for the jobs that are on the plate already. It hands none out."""
    repository = campaign.repository
    jobs = asking.asked_jobs(repository)
    if not (jobs or plates.partly_told(repository, repository.campaign())):
        raise ConflictError(f"{campaign.name} has no open plate.")
    if request.state.caller.role != "admin":
        if format in _FORMATS:
            raise HTTPException(403, "A worklist is recorded, so this token cannot have one.")
        return _plate_file(campaign, jobs, format, may_write=False)
    return _plate_file(campaign, jobs, format, wells, again)


@routes.post("/{name}/plate", openapi_extra=FILE_BODY)
def tell(
    campaign: OpenCampaign,
    sheet: Upload,
    dry_run: bool = False,
    skip_bad: bool = False,
    correct: bool = False,
) -> SheetReceipt:
    """The body is the CSV file or workbook itself."""
    return campaign.tell_plate(sheet, dry_run=dry_run, skip_bad=skip_bad, correct=correct)


@routes.post("/{name}/import", name="import", openapi_extra=FILE_BODY)
def import_(
    campaign: OpenCampaign,
    sheet: Upload,
    mapping: Annotated[list[str] | None, Query(alias="map", description="NAME=COLUMN")] = None,
    dry_run: bool = False,
    skip_bad: bool = False,
    source: Annotated[str | None, Query(description="The related campaign they are from.")] = None,
) -> SheetReceipt:
    """Earlier results. The body is the CSV file or workbook itself."""
    columns = split_pairs(mapping or [], campaign.problem, campaign.repository.former_names())
    return campaign.import_results(
        sheet, columns, dry_run=dry_run, skip_bad=skip_bad, source=source
    )


@routes.get("/{name}/related")
def related(campaign: OpenCampaign) -> dict[str, int]:
    """The related campaigns that it does not learn from yet, each with its number of results."""
    return campaign.related()


@routes.post("/{name}/learn")
def learn(body: RelatedCampaign, campaign: OpenCampaign, dry_run: bool = False) -> SheetReceipt:
    """Copies the results of a related campaign. They teach, and are never the best."""
    return campaign.learn_from(body.campaign, body.columns, source=body.source, dry_run=dry_run)


@routes.post("/{name}/forget")
def forget(body: SourceLabel, campaign: OpenCampaign) -> Status:
    """Stops learning from a related campaign."""
    campaign.forget(body.source)
    return campaign.status()


@routes.get("/{name}/export", response_class=Response)
def export(campaign: OpenCampaign, format: Format = "csv", model_only: bool = False) -> Response:
    """Every recipe with its result, as a sheet."""
    return _download(exports.export(campaign.repository, model_only), campaign.name, format)


@routes.post("/{name}/add")
def add(body: OwnPoints, campaign: OpenCampaign) -> list[OpenJob]:
    """Makes jobs of recipes that you chose yourself."""
    return campaign.add(body.points, fidelity=body.fidelity)


@routes.post("/{name}/replicate")
def replicate(body: Replication, campaign: OpenCampaign) -> list[OpenJob]:
    """Makes new jobs that repeat the recipes of these jobs."""
    return campaign.replicate(body.ids, body.times)


@routes.post("/{name}/reject")
def reject(body: JobIds, campaign: OpenCampaign) -> Status:
    """Withdraws suggestions that you will not make. The first note says what happened."""
    said = " ".join(campaign.reject(body.ids))
    status = campaign.status()
    return status.model_copy(update={"notes": (said, *status.notes)})


@routes.post("/{name}/correct")
def correct(body: Corrections, campaign: OpenCampaign) -> Receipt:
    """Replaces results. The earlier values are kept as revisions."""
    return campaign.tell(body.results, correct=True, note=body.note)


@routes.post("/{name}/jobs/{id}/result")
def type_result(id: str, body: TypedResult, campaign: OpenCampaign) -> Receipt:
    """Stores or corrects one result, from text as it would stand in a sheet."""
    return telling.tell_typed(campaign.repository, id, body.cells, body.note, body.revision)


@routes.post("/{name}/exclude")
def exclude(body: Exclusion, campaign: OpenCampaign) -> Status:
    """Keeps results from the models and from being the best, or with `undo` lets them back."""
    campaign.exclude(body.ids, body.note, body.undo)
    return campaign.status()


@routes.post("/{name}/confirm")
def confirm(body: Confirmation, campaign: OpenCampaign) -> Status:
    """Vouches for results that are suspect, or that meet the target and may be noise."""
    history.confirm(campaign.repository, body.ids, body.note, body.revision)
    driver.tidy(campaign.repository)
    return campaign.status()


@routes.get("/{name}/revisions")
def revisions(id: str, campaign: OpenCampaign) -> list[Revision]:
    """Every value that a job's result has had."""
    return campaign.revisions(id)


@routes.get("/{name}/models")
def models(campaign: OpenCampaign) -> list[ClusterView]:
    """The models that were tried for each cluster, and their errors."""
    return campaign.models()


@routes.post("/{name}/pin", status_code=204)
def pin(body: PinRequest, campaign: OpenCampaign) -> None:
    """Uses this model from now on, whatever its error."""
    campaign.pin(body.model, body.cluster)


def _plate_file(
    campaign: Campaign,
    jobs: Sequence[Job],
    format: PlateFormat,
    wells: int | None = None,
    again: bool = False,
    may_write: bool = True,
) -> Response:
    repository = campaign.repository
    name = f"{campaign.name}-{format}"
    if format == "csv" or format == "xlsx":
        sheet = (
            handouts.sheet(repository, jobs, wells)
            if may_write
            else handouts.as_it_is(repository, jobs)
        )
        return _download(sheet, f"{campaign.name}-plate", format)
    if format == "liquids":
        return _download(worklists.liquids_sheet(handouts.liquids(repository, jobs)), name, "csv")
    ids = [job.id for job in jobs]
    worklist = handouts.worklist(repository, ids, wells, [_FORMATS[format]], ids if again else ())
    if format == "worklist":
        return _download(worklists.transfers_sheet(worklist), name, "csv")
    if not worklist.protocol:
        raise InputError("\n".join(worklist.notes) or f"{campaign.name} has nothing to pipette.")
    headers = {"Content-Disposition": disposition(f"{name}.py")}
    return Response(worklist.protocol, media_type="text/x-python", headers=headers)


def _download(sheet: Sheet, name: str, format: Format) -> Response:
    headers = {"Content-Disposition": disposition(f"{name}.{format}")}
    return Response(
        sheet.csv() if format == "csv" else sheet.xlsx(), media_type=_TYPES[format], headers=headers
    )
