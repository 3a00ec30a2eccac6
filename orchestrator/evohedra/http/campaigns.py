"""Routes that create and steer campaigns."""

from evohedra.analysis import status
from evohedra.http.dependencies import OpenCampaign, RunningScheduler, router
from evohedra.operations import steering, tokens
from evohedra_schemas.exchange import JobView, Status
from evohedra_schemas.http import Campaigns, Extension, JobIds, NewToken, TokenInfo, TokenRequest
from evohedra_schemas.problem import Problem

routes = router("campaigns")


@routes.post("", status_code=201)
def create(problem: Problem, scheduler: RunningScheduler) -> Status:
    steering.require_feasible(problem)
    repository = scheduler.database.create(problem)
    scheduler.schedule(problem.name)
    return status.status(repository, scheduler.runner)


@routes.get("", name="list")
def list_(scheduler: RunningScheduler) -> Campaigns:
    return Campaigns(campaigns=tuple(status.summaries(scheduler.database)))


@routes.get("/{name}", name="status")
def status_(campaign: OpenCampaign) -> Status:
    return campaign.status()


@routes.post("/{name}/pause")
def pause(campaign: OpenCampaign) -> Status:
    campaign.pause()
    return campaign.status()


@routes.post("/{name}/resume")
def resume(campaign: OpenCampaign) -> Status:
    campaign.resume()
    return campaign.status()


@routes.post("/{name}/cancel")
def cancel(campaign: OpenCampaign) -> Status:
    campaign.cancel()
    return campaign.status()


@routes.post("/{name}/extend")
def extend(body: Extension, campaign: OpenCampaign) -> Status:
    campaign.extend(body.evaluations)
    return campaign.status()


@routes.get("/{name}/jobs")
def jobs(campaign: OpenCampaign) -> list[JobView]:
    """The jobs that have no result: queued, leased, overdue or failed."""
    return campaign.jobs()


@routes.post("/{name}/retry")
def retry(body: JobIds, campaign: OpenCampaign) -> Status:
    """Queues jobs again that have failed, are overdue, or are held by a plate."""
    campaign.retry(body.ids)
    return campaign.status()


@routes.post("/{name}/tokens", status_code=201)
def issue_token(body: TokenRequest, campaign: OpenCampaign) -> NewToken:
    """A token that can only lease and report for this campaign. It is not shown again."""
    return NewToken(label=body.label, token=tokens.issue(campaign.repository, body.label))


@routes.get("/{name}/tokens")
def list_tokens(campaign: OpenCampaign) -> list[TokenInfo]:
    issued = tokens.issued(campaign.repository)
    return [TokenInfo(label=t.label, active=t.state == "active", created=t.created) for t in issued]


@routes.post("/{name}/tokens/revoke", status_code=204)
def revoke_token(body: TokenRequest, campaign: OpenCampaign) -> None:
    tokens.revoke(campaign.repository, body.label)
