"""A campaign's latest clusters and models."""

from collections.abc import Sequence

import numpy as np

from evohedra.engine.reading import read_frozen
from evohedra.engine.stored_models import read_models
from evohedra.state.repository import Repository
from evohedra_schemas.findings import ClusterView, RankedModel
from evohedra_schemas.records import Generation
from evohedra_schemas.trained import Fitted, Models, Score
from evohedra_worker import Features, router

MAX_MODELS_SHOWN = 10


def latest(repository: Repository) -> tuple[Generation, Models] | None:
    """The last generation that has models, and those models."""
    campaign = repository.campaign()
    for generation in reversed(repository.generations(campaign.generation)):
        if generation.models:
            return generation, read_models(repository, generation)
    return None


def views(repository: Repository) -> list[ClusterView]:
    """One for each cluster and objective."""
    found = latest(repository)
    if found is None:
        return []
    generation, stored = found
    clusters = stored.clusters
    inputs = read_frozen(repository, repository.campaign(), generation)
    observations = inputs.observations
    method = observations.problem.search.method
    rows = observations.training_rows()
    cluster_of = np.zeros(len(rows), np.int64)
    if len(clusters) > 1:
        models = [trained.model for trained in clusters]
        routes = router(observations.space, models, method.clusters.metric)
        points = observations.results.points[rows]
        cluster_of = routes.route(points, Features(observations.space).encode(points))
    return [
        ClusterView(
            number=index + 1,
            objective=objective.name,
            members=tuple(inputs.rows.trial[rows[cluster_of == index]]),
            criterion=method.models.criterion,
            models=_ranked(scores, fitted),
            notes=trained.notes,
        )
        for index, trained in enumerate(clusters)
        # An old record may have a further model, of whether a recipe can be made.
        for objective, fitted, scores in zip(
            observations.problem.learned, trained.model.fitted, trained.scores, strict=False
        )
        if not np.isnan(observations.values(objective.name)).all()
    ]


def _ranked(scores: Sequence[Score], chosen: Fitted) -> tuple[RankedModel, ...]:
    return tuple(
        RankedModel(
            model=score.architecture.label(),
            error=score.error,
            rmse=score.mse**0.5,
            chosen=score.architecture == chosen.architecture,
        )
        for score in scores[:MAX_MODELS_SHOWN]
    )
