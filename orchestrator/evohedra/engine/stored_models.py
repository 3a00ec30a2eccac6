"""Finds stored models that are current enough to predict with, so that none is trained twice."""

from dataclasses import dataclass
from typing import Self

from evohedra.engine.reading import read_models
from evohedra.engine.training import Models
from evohedra.state.repository import Repository
from evohedra_schemas.messages import TrainedGlobal
from evohedra_schemas.records import CampaignRecord, LatestModels, Measurement
from evohedra_worker import Observations

MANY_RESULTS = 1000
TOLERATED_SHARE = 0.02
"""Past many results, models that lack this share of the newest predict as well as new ones."""


@dataclass(frozen=True)
class Basis:
    """How far a campaign had come when something was computed from it."""

    problem_version: int
    measurements: int
    amendments: int
    """How many imported rows, earlier results and revisions there were."""

    @classmethod
    def of(cls, repository: Repository, campaign: CampaignRecord) -> Self:
        tally = repository.tally(Measurement)
        return cls(len(campaign.problems), sum(tally.values()), repository.amendments(tally))

    def serves(self, today: Self, tolerated: int) -> bool:
        """Whether nothing has happened since but at most so many new results."""
        same = (self.problem_version, self.amendments) == (today.problem_version, today.amendments)
        return same and today.measurements - self.measurements <= tolerated


def tolerated_results(observations: Observations) -> int:
    """How many of the newest results the models may lack. Every objective must have many."""
    fewest = observations.results.known.sum(0).min()
    return int(TOLERATED_SHARE * fewest) if fewest >= MANY_RESULTS else 0


def find(
    repository: Repository, campaign: CampaignRecord, observations: Observations, today: Basis
) -> tuple[Models, Basis] | None:
    """The models of the last generation or of the last prediction, if they still serve."""
    tolerated = tolerated_results(observations)
    generations = repository.generations(campaign.generation)
    last = generations[-1] if generations else None
    # The thesis's presets search on other models than those that predict.
    is_alike = campaign.problem.search.preset == "auto"
    if last and last.models and last.amendments is not None and is_alike:
        learned = sum(len(generation.learned) for generation in generations)
        basis = Basis(last.problem_version, learned, last.amendments)
        if basis.serves(today, tolerated) and (models := read_models(repository, last)).are_usable:
            return models, basis
    if record := repository.one(LatestModels, "latest"):
        basis = Basis(record.problem_version, record.measurements, record.amendments)
        models = Models(record.trained, record.global_models, record.sources)
        if basis.serves(today, tolerated) and models.are_usable:
            return models, basis
    return None


def keep(repository: Repository, models: Models, basis: Basis) -> None:
    """Stores models for the next program that predicts, in the place of the earlier ones."""
    # No later model starts from these, so the large lists of what they learned from can go.
    global_models = [TrainedGlobal(model=one.model) for one in models.global_models]
    record = LatestModels(
        campaign=repository.name,
        id="latest",
        trained=tuple(models.clusters),
        global_models=tuple(global_models),
        sources=tuple(models.sources),
        **vars(basis),
    )
    repository.overwrite(record)
