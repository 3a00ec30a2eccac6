"""Removes what a campaign no longer uses, so that its store grows only with its data."""

from datetime import timedelta

from evohedra.state import artefacts, result_pages
from evohedra.state.repository import Repository, now
from evohedra_schemas.records import (
    AnswerRecord,
    GlobalModelRecord,
    ModelRecord,
    ProblemVersion,
    SourceModelRecord,
)

SWEEP_EVERY = 5
"""Generations. A sweep takes a dozen queries, which is a third of a small generation's."""
KEPT_GENERATIONS = 2
"""So many generations keep their models. Another program may still be reading the one before."""
ANSWERS_KEPT = timedelta(days=7)


def sweep(repository: Repository) -> None:
    """It may be cut short, and may run beside anything else."""
    campaign = repository.campaign()
    generations = repository.generations(campaign.generation)
    ids = ((*one.models, *one.global_models, *one.source_models) for one in generations)
    with_models = list(filter(None, dict.fromkeys(ids)))
    in_use = {id for some in with_models[-KEPT_GENERATIONS:] for id in some}
    for kind in (ModelRecord, GlobalModelRecord, SourceModelRecord) if with_models else ():
        # An id begins with the number of the generation that trained it.
        past = [id for id in repository.ids(kind) if int(id.split("-")[0]) <= campaign.generation]
        repository.delete(kind, set(past) - in_use)
    result_pages.remove_unused(repository, campaign)
    artefacts.remove_unused(repository)
    repository.delete(ProblemVersion, repository.ids(ProblemVersion))
    answers = repository.find(AnswerRecord)
    repository.delete(AnswerRecord, [one.id for one in answers if now() - one.begun > ANSWERS_KEPT])
