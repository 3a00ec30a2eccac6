"""Routes for a laboratory: plates, imports, extra jobs, corrections and new versions."""

from typing import Annotated, Literal

from fastapi import Depends, Query, Request, Response

from evohedra.http.dependencies import (
    FILE_BODY,
    OpenCampaign,
    PredictingCampaign,
    disposition,
    router,
)
from evohedra.operations import steering
from evohedra.sheets import recipes, rows, worklists
from evohedra.sheets.grid import Source
from evohedra.sheets.writing import Sheet
from evohedra_schemas.errors import InputError
from evohedra_schemas.exchange import Best, OpenJob, Receipt, Revision, SheetReceipt, Status
from evohedra_schemas.findings import ClusterView, Forecast
from evohedra_schemas.http import (
    Confirmation,
    Corrections,
    Exclusion,
    JobIds,
    OwnPoints,
    PinRequest,
    Points,
    RelatedCampaign,
    Replication,
)
from evohedra_schemas.problem import Problem, split_pairs

routes = router("laboratory")
Format = Literal["csv", "xlsx"]
_TYPES = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


async def _upload(
    request: Request, encoding: str | None = None, decimal: Literal[".", ","] | None = None
) -> Source:
    return Source("the sheet", await request.body(), encoding, decimal)


Upload = Annotated[Source, Depends(_upload)]


@routes.get("/{name}/plate", response_class=Response)
def ask(
    campaign: OpenCampaign,
    format: Format | Literal["worklist", "liquids", "opentrons"] = "csv",
    wells: int | None = None,
    fidelity: str | None = None,
    fix: Annotated[list[str] | None, Query(description="NAME=VALUE for the whole batch")] = None,
) -> Response:
    """The jobs that await results, as a sheet to fill in, or as what to pipette for them."""
    if format not in _TYPES:
        campaign.worklist([], wells)  # Refuses a problem without one before any job is taken.
    fixed = recipes.typed_values(campaign.problem, fix or [])
    jobs = campaign.ask(fidelity=fidelity, fix=fixed)
    if format == "csv" or format == "xlsx":
        plate = rows.plate(campaign.repository.campaign().problems, jobs, wells)
        return _download(plate, f"{campaign.name}-plate", format)
    worklist = campaign.worklist(jobs, wells)
    name = f"{campaign.name}-{format}"
    if format != "opentrons":
        as_sheet = worklists.transfers_sheet if format == "worklist" else worklists.liquids_sheet
        return _download(as_sheet(worklist), name, "csv")
    if not worklist.protocol:
        raise InputError(worklist.notes[-1])
    headers = {"Content-Disposition": disposition(f"{name}.py")}
    return Response(worklist.protocol, media_type="text/x-python", headers=headers)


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
    columns = split_pairs(mapping or [], campaign.problem)
    return campaign.import_results(
        sheet, columns, dry_run=dry_run, skip_bad=skip_bad, source=source
    )


@routes.post("/{name}/learn")
def learn(body: RelatedCampaign, campaign: OpenCampaign, dry_run: bool = False) -> SheetReceipt:
    """Copies the results of a related campaign. They teach, and are never the best."""
    return campaign.learn_from(body.campaign, body.columns, source=body.source, dry_run=dry_run)


@routes.get("/{name}/export", response_class=Response)
def export(campaign: OpenCampaign, format: Format = "csv", model_only: bool = False) -> Response:
    """Every recipe with its result, as a sheet."""
    return _download(rows.export(campaign.repository, model_only), campaign.name, format)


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
    """Withdraws suggestions that you will not make."""
    campaign.reject(body.ids)
    return campaign.status()


@routes.post("/{name}/correct")
def correct(body: Corrections, campaign: OpenCampaign) -> Receipt:
    """Replaces results. The earlier values are kept as revisions."""
    return campaign.tell(body.results, correct=True, note=body.note)


@routes.post("/{name}/exclude")
def exclude(body: Exclusion, campaign: OpenCampaign) -> Status:
    """Keeps results from the models and from being the best, or with `undo` lets them back."""
    campaign.exclude(body.ids, body.note, body.undo)
    return campaign.status()


@routes.post("/{name}/confirm")
def confirm(body: Confirmation, campaign: OpenCampaign) -> Status:
    """Vouches for results that are suspect, or that meet the target and may be noise."""
    campaign.confirm(body.ids, body.note)
    return campaign.status()


@routes.get("/{name}/revisions")
def revisions(id: str, campaign: OpenCampaign) -> list[Revision]:
    """Every value that a job's result has had."""
    return campaign.revisions(id)


@routes.get("/{name}/problem")
def problem(campaign: OpenCampaign) -> Problem:
    """The newest version of the problem."""
    return campaign.problem


@routes.put("/{name}/problem")
def update(body: Problem, campaign: OpenCampaign) -> Status:
    """Makes this the problem's newest version."""
    steering.refuse_files(body)
    return campaign.update(body)


@routes.get("/{name}/best")
def best(campaign: PredictingCampaign) -> Best:
    """The best measured recipe, the best predicted one, and the best trade-offs."""
    return Best(
        measured=campaign.best(), predicted=campaign.best_predicted(), front=tuple(campaign.front())
    )


@routes.post("/{name}/predict")
def predict(body: Points, campaign: PredictingCampaign) -> list[Forecast]:
    """What the stored models expect of these recipes, with 95 % intervals."""
    return campaign.predict(body.points)


@routes.get("/{name}/models")
def models(campaign: OpenCampaign) -> list[ClusterView]:
    """The models that were tried for each cluster, and their errors."""
    return campaign.models()


@routes.post("/{name}/pin", status_code=204)
def pin(body: PinRequest, campaign: OpenCampaign) -> None:
    """Uses this model from now on, whatever its error."""
    campaign.pin(body.model, body.cluster)


def _download(sheet: Sheet, name: str, format: Format) -> Response:
    headers = {"Content-Disposition": disposition(f"{name}.{format}")}
    return Response(
        sheet.csv() if format == "csv" else sheet.xlsx(), media_type=_TYPES[format], headers=headers
    )
