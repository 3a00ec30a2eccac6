"""What a user decides about a whole campaign: to extend it, hold it or end it."""

from typing import Any

from evohedra.engine import driver
from evohedra.jobs import budget
from evohedra.operations.updating import change_search
from evohedra.state.repository import Repository
from evohedra_schemas.errors import ConflictError, InputError
from evohedra_schemas.mistakes import Sentence
from evohedra_schemas.records import CampaignRecord, CampaignState


def extend(repository: Repository, evaluations: float) -> None:
    """Allows this many more evaluations, or this much more cost. A met target is dropped."""
    campaign = repository.campaign()
    least = budget.cost(campaign) if campaign.state == "finished" else 0
    if not campaign.problem.fidelities:
        least = 1
    if not (evaluations > 0 and evaluations >= least):
        advice = f"Give {least:g} or more." if least else "Give more than 0."
        raise InputError(f"A campaign cannot be extended by {evaluations:g}. {advice}")
    if campaign.state == "cancelled":
        raise ConflictError(f"{campaign.name} is cancelled, and cannot be extended.")
    if campaign.reason in ("exhausted", "none-found"):
        raise ConflictError(
            f"{campaign.name} has exhausted the recipes that it can find, so more budget cannot "
            "help. Widen its bounds or loosen its rules, and `update` it."
        )
    if campaign.reason == "stock":
        raise ConflictError(Sentence.of(f"{campaign.name} is out of stock.", "raise-stock"))
    search = campaign.problem.search
    spent = budget.spent(repository, campaign)
    if campaign.state != "finished" and not search.budget:
        raise ConflictError(f"{campaign.name} has no budget to extend: it runs without one.")
    so_far = spent if campaign.state == "finished" else search.budget or spent
    target = None if campaign.reason == "target" else search.target
    change_search(repository, budget=so_far + evaluations, target=target)


def set_state(repository: Repository, state: CampaignState) -> None:
    def changed(campaign: CampaignRecord) -> dict[str, Any]:
        if campaign.state == "cancelled" and state != "cancelled":
            raise ConflictError(f"{campaign.name} is cancelled, which cannot be undone.")
        return {"state": state, "reason": None}

    repository.amend(changed)
    driver.tidy(repository)
