"""Fixes which model a cluster uses."""

from evohedra.engine.clusters import latest, views
from evohedra.operations import updating
from evohedra.state.repository import Repository
from evohedra_schemas.errors import ConflictError, InputError
from evohedra_schemas.explain import suggest
from evohedra_schemas.families import Corrected, WithSources
from evohedra_schemas.search import Pin


def pin(repository: Repository, model: str | None, cluster: int | None) -> None:
    """Fixes a listed model for one cluster or for all. With no model, takes all pins away.

    Clusters are made anew each generation, so a pin follows this cluster's latest member.
    """
    settings = repository.campaign().problem.search.models
    pins = []
    if model is not None:
        # A pin for all clusters replaces every earlier one.
        previous = settings.pins if cluster else ()
        pins = [*previous, _new_pin(repository, model, cluster)]
    updating.change_search(repository, models=settings.model_dump() | {"pins": pins})


def _new_pin(repository: Repository, model: str, cluster: int | None) -> Pin:
    found = latest(repository)
    if found is None:
        raise ConflictError(f"{repository.name} has no models yet.")
    clusters = found[1].clusters
    if cluster is not None:
        if not 1 <= cluster <= len(clusters):
            raise InputError(f"There is no cluster {cluster}. They run from 1 to {len(clusters)}.")
        clusters = (clusters[cluster - 1],)

    architectures = [score.architecture for trained in clusters for score in trained.scores[0]]
    tried = {architecture.label(): architecture for architecture in architectures}
    if model not in tried:
        raise InputError(
            f"{model!r} is not among the models that were tried.{suggest(model, tried)}"
        )
    architecture = tried[model]
    if isinstance(architecture, Corrected | WithSources):
        raise InputError(
            f"The {model} model cannot be pinned. Take the pins away to let it compete."
        )
    if cluster is None:
        return Pin(model=architecture, point=None)
    view = next(view for view in views(repository) if view.number == cluster)
    return Pin(model=architecture, point=repository.measurements()[view.members[-1]].point)
