"""A campaign's latest clusters and models, and the user's say in them."""

import numpy as np

from evohedra import steering
from evohedra.frozen import Frozen
from evohedra.history import History
from evohedra_schemas.errors import ConflictError, InputError
from evohedra_schemas.explain import suggest
from evohedra_schemas.findings import ClusterView, RankedModel
from evohedra_schemas.messages import Trained
from evohedra_schemas.records import Generation, ModelRecord
from evohedra_schemas.search import Pin
from evohedra_worker.routing import Router

SHOWN = 10


def latest(history: History) -> tuple[Generation, list[Trained]] | None:
    emitted = history.generations(history.campaign().generation)
    if not (generation := next((one for one in reversed(emitted) if one.models), None)):
        return None
    records = history.store.get(ModelRecord, history.name, generation.models)
    return generation, [records[id].trained for id in generation.models]


def views(history: History) -> list[ClusterView]:
    if not (found := latest(history)):
        return []
    generation, clusters = found
    frozen = Frozen(history, history.campaign(), generation)
    problem, method, rows = frozen.problem, frozen.method, frozen.training_rows()
    router = Router(frozen.space, [trained.model for trained in clusters], method.clusters.metric)
    home = router.route(frozen.points[rows]) if len(clusters) > 1 else np.zeros(len(rows))
    results = [frozen.results[row] for row in rows]
    return [
        ClusterView(
            number=index + 1,
            objective=objective.name,
            members=tuple(results[row].tag for row in np.flatnonzero(home == index)),
            criterion=method.models.criterion,
            models=tuple(
                RankedModel(
                    model=s.architecture.label(),
                    error=s.error,
                    rmse=s.mse**0.5,
                    chosen=s.architecture == fitted.architecture,
                )
                for s in scores[:SHOWN]
            ),
            notes=trained.notes,
        )
        for index, trained in enumerate(clusters)
        for objective, fitted, scores in zip(
            problem.objectives, trained.model.fitted, trained.scores, strict=False
        )
    ]


def pin(history: History, model: str | None, cluster: int | None) -> None:
    """Fixes a listed model for one cluster or for all. With no model, takes all pins away.

    Clusters are made anew each generation, so a pin follows this cluster's latest member.
    """
    settings, pins = history.campaign().problem.search.models, list[Pin]()
    if model is not None:
        if not (found := latest(history)):
            raise ConflictError(f"{history.name} has no models yet.")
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
            cluster and next(view for view in views(history) if view.number == cluster).members[-1]
        )
        point = history.measurements()[member].point if member else None
        pins = [*(settings.pins if cluster else ()), Pin(model=listed[model], point=point)]
    steering.change_search(history, models=settings.model_dump() | {"pins": pins})
