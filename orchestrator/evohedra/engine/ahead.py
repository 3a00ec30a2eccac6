"""Global models that are trained while the jobs of the generation before are still out.

They take longer than all other steps together. They are a function of what that generation froze,
so a program that finds none stored trains the very same when it needs them.
"""

from evohedra.engine.reading import read_frozen
from evohedra.engine.stored_models import read_models
from evohedra.state.repository import Repository
from evohedra_schemas.messages import RunTasks
from evohedra_schemas.records import CampaignRecord, Generation, GlobalModelRecord
from evohedra_schemas.trained import TrainedGlobal
from evohedra_worker import train_ahead


def models_ahead(
    repository: Repository, campaign: CampaignRecord, last: Generation, run: RunTasks
) -> list[TrainedGlobal]:
    """Those that an emitted generation calls for. They are trained and stored if need be."""
    number = last.generation + 1
    ids = [f"{number}-ahead-{place}.{campaign.renamed}" for place in range(last.models_ahead)]
    stored = repository.get(GlobalModelRecord, ids)
    if len(stored) == len(ids):
        return [stored[id].trained for id in ids]
    observations = read_frozen(repository, campaign, last).observations
    trained = train_ahead(observations, number, read_models(repository, last), last.size, run)
    repository.insert(
        [
            GlobalModelRecord(campaign=repository.key, id=id, generation=number, trained=one)
            for id, one in zip(ids, trained, strict=False)
        ]
    )
    return trained
