"""Operations for evaluators: lease, renew, release, report, and the files of jobs."""

from typing import BinaryIO

from evohedra.api.base import Context, Download, on_campaign
from evohedra.engine import driver
from evohedra.jobs import intake, leases, views
from evohedra.state import artefacts
from evohedra_schemas.artefacts import MAX_ARTEFACT_BYTES, Artefact
from evohedra_schemas.exchange import Offer, Receipt
from evohedra_schemas.http import Held, Interface, JobIds, LeaseRequest, Release, Renewal, Results
from evohedra_schemas.roles import LOOK, ROBOT, WORK

EVALUATE = WORK | ROBOT


@on_campaign("GET", "/interface", EVALUATE)
def interface(context: Context) -> Interface:
    """The names that an evaluator is given, and those that it has to return."""
    campaign = context.campaign
    return views.interface(campaign.problem, campaign.created, campaign.first_name)


# A lease does not wake the plan by itself: the long poll and the local client decide when to.
@on_campaign("POST", "/leases", EVALUATE, changes=False)
def lease(context: Context, body: LeaseRequest | None = None) -> Offer:
    """Takes queued jobs. With `wait`, a server holds its answer back until there are some."""
    body = body or LeaseRequest()
    return leases.lease(
        context.repository,
        body.count,
        body.seconds,
        body.on_expiry,
        body.request_id,
        context.caller.holder,
        body.fidelity,
    )


@on_campaign("POST", "/leases/renew", EVALUATE)
def renew(context: Context, body: Renewal) -> Held:
    """Extends a lease from now. Answers with the jobs that it still holds."""
    return leases.renew(context.repository, body)


@on_campaign("POST", "/leases/release", EVALUATE)
def release(context: Context, body: Release) -> JobIds:
    """Gives back jobs that were not evaluated."""
    released = leases.release(context.repository, body.lease, body.ids)
    driver.tidy(context.repository)
    return JobIds(ids=tuple(job.id for job in released))


@on_campaign("POST", "/results", EVALUATE)
def report(context: Context, body: Results) -> Receipt:
    """Stores results and failures. If one contradicts a stored result, it is kept beside it, the
    others are stored as usual, and the status is 409."""
    return intake.take(context.repository, body.results, "keep", note=context.note)


@on_campaign("GET", "/jobs/{id}/files", LOOK | ROBOT)
def files(context: Context, id: str) -> list[Artefact]:
    """The files that are kept with a job or an imported row."""
    return artefacts.listed(context.repository, id)


@on_campaign("PUT", "/jobs/{id}/files/{file:path}", EVALUATE, max_bytes=MAX_ARTEFACT_BYTES)
def attach(context: Context, id: str, file: str, body: BinaryIO) -> Artefact:
    """Keeps the body as a file. If another file has this name, the answer has its new one."""
    return artefacts.attach(context.repository, id, file, body)


@on_campaign("DELETE", "/jobs/{id}/files/{file:path}", WORK, status=204)
def detach(context: Context, id: str, file: str) -> None:
    """Removes a file for good."""
    artefacts.remove(context.repository, id, file)


@on_campaign("GET", "/jobs/{id}/files/{file:path}", LOOK | ROBOT)
def download(context: Context, id: str, file: str) -> Download:
    """One file, as a download. Only a PNG, JPEG, GIF or WebP image is shown in a browser."""
    record = artefacts.find(context.repository, id, file)
    contents = artefacts.chunks(context.repository, record)
    return Download(record.name.rpartition("/")[2], contents, size=record.size)
