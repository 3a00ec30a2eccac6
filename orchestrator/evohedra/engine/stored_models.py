"""Stores models, and finds those that are current enough, so that none is trained twice."""

from dataclasses import dataclass
from typing import Self

from evohedra.state import versions
from evohedra.state.repository import Repository
from evohedra_schemas.messages import Batch
from evohedra_schemas.records import (
    CampaignRecord,
    Generation,
    GlobalModelRecord,
    LatestModels,
    Measurement,
    ModelRecord,
    SourceModelRecord,
)
from evohedra_schemas.trained import MODEL_METHOD, Models, TrainedGlobal
from evohedra_worker import Observations

MANY_RESULTS = 1000
TOLERATED_SHARE = 0.02
"""Past many results, models that lack this share of the newest predict as well as new ones."""
_KINDS: tuple[tuple[str, str, type[ModelRecord | GlobalModelRecord | SourceModelRecord]], ...] = (
    ("clusters", "models", ModelRecord),
    ("global_models", "global_models", GlobalModelRecord),
    ("sources", "source_models", SourceModelRecord),
)
"""For each field of `Models`, that of a generation which has their ids, and their records."""

ModelIds = dict[str, tuple[str, ...]]


def read_models(repository: Repository, generation: Generation) -> Models:
    """The models that a generation searched on. None if later ones have replaced them."""
    ids = {field: getattr(generation, field) for _, field, _ in _KINDS}
    known: tuple[ModelIds, Models] | None = repository.cache.get("models")
    if known and known[0] == ids:
        return known[1]
    found = {}
    for name, field, kind in _KINDS:
        records = repository.get(kind, ids[field])
        if len(records) < len(ids[field]):
            return Models()
        found[name] = tuple(records[id].trained for id in ids[field])
    repository.cache["models"] = ids, (models := Models.model_validate(found))
    return models


def store_models(
    repository: Repository, models: Models, number: int, renamed: int, last: Generation
) -> ModelIds:
    """For generation `number`. It inserts only those that `last` does not have."""
    last_models = read_models(repository, last)
    ids: ModelIds = {}
    for name, field, kind in _KINDS:
        stored = list(zip(getattr(last, field), getattr(last_models, name), strict=False))
        records = []
        ids[field] = ()
        for place, model in enumerate(getattr(models, name), 1):
            id = next((id for id, known in stored if known == model), None)
            if id is None:
                id = f"{number}-{place}.{MODEL_METHOD}.{renamed}"
                fields = {"campaign": repository.key, "generation": number, "trained": model}
                records.append(kind.model_validate(fields | {"id": id}))
            ids[field] += (id,)
        repository.insert(records)
    repository.cache["models"] = ids, models
    return ids


@dataclass(frozen=True)
class Basis:
    """How far a campaign had come when something was computed from it."""

    problem_version: int
    """The first of the versions that differ only in their budgets, which no model depends on."""
    measurements: int
    amendments: int
    """How many imported rows, earlier results and revisions there were."""

    @classmethod
    def of(cls, repository: Repository, campaign: CampaignRecord) -> Self:
        tally = repository.tally(Measurement)
        version = _first_alike(campaign, len(campaign.problems))
        return cls(version, sum(tally.values()), repository.amendments(tally))

    def serves(self, today: Self, tolerated: int) -> bool:
        """Whether nothing has happened since but at most so many new results."""
        same = (self.problem_version, self.amendments) == (today.problem_version, today.amendments)
        return same and today.measurements - self.measurements <= tolerated


def tolerated_results(observations: Observations) -> int:
    """How many of the newest results the models may lack. Every objective must have many."""
    if observations.problem.observed:  # A new result may bring a label that the models lack.
        return 0
    fewest = observations.results.known.sum(0).min()
    return int(TOLERATED_SHARE * fewest) if fewest >= MANY_RESULTS else 0


def find(
    repository: Repository, campaign: CampaignRecord, observations: Observations, today: Basis
) -> tuple[Models, Basis] | None:
    """The models of the last generation or of the last prediction, if they still serve."""
    tolerated = tolerated_results(observations)
    if found := _last_generation(repository, campaign):
        last, basis = found
        if basis.serves(today, tolerated) and (models := read_models(repository, last)).are_usable:
            return models, basis
    if record := repository.one(LatestModels, "latest"):
        basis = Basis(record.problem_version, record.measurements, record.amendments)
        models = Models(
            clusters=record.trained, global_models=record.global_models, sources=record.sources
        )
        if basis.serves(today, tolerated) and models.are_usable:
            return models, basis
    return None


def batch_chosen_now(repository: Repository, campaign: CampaignRecord) -> Batch | None:
    """The last generation's, if a search that knew of no open job would choose it again."""
    last, basis = _last_generation(repository, campaign) or (None, None)
    if not last or basis != Basis.of(repository, campaign):
        return None
    return None if last.pending or last.fixed or campaign.problem.fidelities else last.batch


def _last_generation(
    repository: Repository, campaign: CampaignRecord
) -> tuple[Generation, Basis] | None:
    """With what it knew. None unless it searched on the models that also predict."""
    generations = repository.generations(campaign.generation)
    # The thesis's presets search on other models.
    if not generations or campaign.problem.search.preset != "auto":
        return None
    last = generations[-1]
    if not last.models or last.amendments is None:
        return None
    learned = sum(len(generation.learned) for generation in generations)
    return last, Basis(_first_alike(campaign, last.problem_version), learned, last.amendments)


def _first_alike(campaign: CampaignRecord, version: int) -> int:
    # A rename rewrites the earlier versions, and not their models.
    while version > max(campaign.renamed, 1):
        if not versions.same_but_for_budget(*campaign.problems[version - 2 : version]):
            break
        version -= 1
    return version


def keep(repository: Repository, models: Models, basis: Basis) -> None:
    """Stores models for the next program that predicts, in the place of the earlier ones."""
    # No later model starts from these, so the large lists of what they learned from can go.
    global_models = [TrainedGlobal(model=one.model) for one in models.global_models]
    record = LatestModels(
        campaign=repository.key,
        id="latest",
        trained=models.clusters,
        global_models=tuple(global_models),
        sources=models.sources,
        **vars(basis),
    )
    repository.overwrite(record)
