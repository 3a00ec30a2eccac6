"""Fixes which model a cluster uses."""

from evohedra.engine.clusters import latest, views
from evohedra.operations import steering
from evohedra.state.repository import Repository
from evohedra_schemas.errors import ConflictError, InputError
from evohedra_schemas.explain import suggest
from evohedra_schemas.search import Pin


def pin(repository: Repository, model: str | None, cluster: int | None) -> None:
    """Fixes a listed model for one cluster or for all. With no model, takes all pins away.

    Clusters are made anew each generation, so a pin follows this cluster's latest member.
    """
    settings, pins = repository.campaign().problem.search.models, list[Pin]()
    if model is not None:
        if not (found := latest(repository)):
            raise ConflictError(f"{repository.name} has no models yet.")
        if cluster is not None and not 1 <= cluster <= len(found[1]):
            raise InputError(f"There is no cluster {cluster}. They run from 1 to {len(found[1])}.")
        among = [found[1][cluster - 1]] if cluster else found[1]
        listed = {
            s.architecture.label(): s.architecture for trained in among for s in trained.scores[0]
        }
        if model not in listed:
            raise InputError(
                f"{model!r} is not among the models that were tried.{suggest(model, listed)}"
            )
        member = (
            cluster
            and next(view for view in views(repository) if view.number == cluster).members[-1]
        )
        point = repository.measurements()[member].point if member else None
        pins = [*(settings.pins if cluster else ()), Pin(model=listed[model], point=point)]
    steering.change_search(repository, models=settings.model_dump() | {"pins": pins})
