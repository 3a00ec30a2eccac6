"""Where a campaign stands."""

from evohedra import standings
from evohedra.history import History
from evohedra.lifecycle import OPEN
from evohedra_schemas.exchange import Status
from evohedra_schemas.records import Job, ModelRecord


def status(history: History) -> Status:
    campaign, results = history.campaign(), history.results()
    jobs = history.store.tally(Job, history.name)
    upcoming = history.generation(campaign.generation + 1)
    return Status(
        name=campaign.id,
        state=campaign.state,
        reason=campaign.reason,
        objectives=campaign.problem.objectives,
        generation=campaign.generation,
        stage=upcoming.state if upcoming else None,
        evaluated=len(results),
        failed=jobs.get("failed", 0),
        pending=sum(jobs.get(state, 0) for state in OPEN),
        overdue=jobs.get("overdue", 0),
        budget=campaign.problem.search.budget,
        best=standings.best(campaign.problem, results),
        notes=tuple(_model_notes(history, campaign.generation)),
    )


def _model_notes(history: History, number: int) -> list[str]:
    generation = history.generation(number)
    records = history.store.get(ModelRecord, history.name, generation.models if generation else ())
    return list(
        dict.fromkeys(note for record in records.values() for note in record.trained.notes)
    )[:5]
