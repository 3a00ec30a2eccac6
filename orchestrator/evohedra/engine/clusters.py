"""A campaign's latest clusters and models."""

import numpy as np

from evohedra.engine.inputs import GenerationInputs
from evohedra.state.repository import Repository
from evohedra_schemas.findings import ClusterView, RankedModel
from evohedra_schemas.messages import Trained
from evohedra_schemas.records import Generation, ModelRecord
from evohedra_worker import Router

SHOWN = 10


def latest(repository: Repository) -> tuple[Generation, list[Trained]] | None:
    emitted = repository.generations(repository.campaign().generation)
    if not (generation := next((one for one in reversed(emitted) if one.models), None)):
        return None
    records = repository.get(ModelRecord, generation.models)
    return generation, [records[id].trained for id in generation.models]


def views(repository: Repository) -> list[ClusterView]:
    if not (found := latest(repository)):
        return []
    generation, clusters = found
    inputs = GenerationInputs(repository, repository.campaign(), generation)
    problem, method, rows = inputs.problem, inputs.method, inputs.training_rows()
    router = Router(inputs.space, [trained.model for trained in clusters], method.clusters.metric)
    home = router.route(inputs.points[rows]) if len(clusters) > 1 else np.zeros(len(rows))
    results = [inputs.results[row] for row in rows]
    return [
        ClusterView(
            number=index + 1,
            objective=objective.name,
            members=tuple(results[row].trial for row in np.flatnonzero(home == index)),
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
