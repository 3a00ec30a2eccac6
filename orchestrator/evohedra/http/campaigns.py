"""Routes that create and steer campaigns."""

from evohedra.analysis import status
from evohedra.http.dependencies import OpenCampaign, RunningScheduler, router
from evohedra.operations import steering, tokens
from evohedra_schemas.exchange import JobView, Status
from evohedra_schemas.http import (
    Campaigns,
    Extension,
    JobIds,
    NewToken,
    TokenInfo,
    TokenLabel,
    TokenRequest,
)
from evohedra_schemas.problem import Problem

routes = router("campaigns")


@routes.post("", status_code=201)
def create(problem: Problem, scheduler: RunningScheduler) -> Status:
    """Starts a campaign. The body has the keys of a problem file."""
    steering.refuse_files(problem)
    repository = scheduler.database.create(steering.prepared(problem))
    scheduler.schedule(problem.name)
    return status.status(repository, scheduler.runner)


@routes.get("", name="list")
def list_(scheduler: RunningScheduler) -> Campaigns:
    """Every campaign of the store, with its state."""
    return Campaigns(campaigns=tuple(status.summaries(scheduler.database)))


@routes.get("/{name}", name="status")
def status_(campaign: OpenCampaign) -> Status:
    """How far the campaign is, and what needs a person."""
    return campaign.status()


@routes.post("/{name}/pause")
def pause(campaign: OpenCampaign) -> Status:
    """Hands out no more jobs. Results are still taken."""
    campaign.pause()
    return campaign.status()


@routes.post("/{name}/resume")
def resume(campaign: OpenCampaign) -> Status:
    """Goes on after a pause."""
    campaign.resume()
    return campaign.status()


@routes.post("/{name}/cancel")
def cancel(campaign: OpenCampaign) -> Status:
    """Ends the campaign for good. Its results are kept."""
    campaign.cancel()
    return campaign.status()


@routes.post("/{name}/extend")
def extend(body: Extension, campaign: OpenCampaign) -> Status:
    """Adds evaluations to the budget."""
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
    """A token that can only evaluate, or only look at, this campaign. It is not shown again."""
    token = tokens.issue(campaign.repository, body.label, body.read_only)
    return NewToken(label=body.label, read_only=body.read_only, token=token)


@routes.get("/{name}/tokens")
def list_tokens(campaign: OpenCampaign) -> list[TokenInfo]:
    """The labels of the campaign's tokens, never the tokens themselves."""
    return [
        TokenInfo(
            label=token.label,
            read_only=token.role == "reader",
            active=token.state == "active",
            created=token.created,
        )
        for token in tokens.issued(campaign.repository)
    ]


@routes.post("/{name}/tokens/revoke", status_code=204)
def revoke_token(body: TokenLabel, campaign: OpenCampaign) -> None:
    """Makes the token with this label useless."""
    tokens.revoke(campaign.repository, body.label)
