"""What was measured: the best results, and the history of one."""

from evohedra.engine import estimates
from evohedra.runners.base import Runner
from evohedra.state import plates
from evohedra.state.ranking import rank
from evohedra.state.repository import Repository
from evohedra_schemas.errors import NotFoundError
from evohedra_schemas.records import Measurement
from evohedra_schemas.status import Result, Revision


def front(repository: Repository, runner: Runner) -> list[Result]:
    """The Pareto front, best first. The first has an estimate of its true value if it is noisy."""
    campaign = repository.campaign()
    ranking = rank(repository, campaign)
    estimate = estimates.refresh(repository, campaign, ranking, runner)
    if not ranking.front:
        return []
    best, *others = ranking.front
    return [estimates.beside(repository, best, estimate), *others]


def history(repository: Repository, id: str) -> list[Revision]:
    """All that was ever told of a job or an imported row, oldest first."""
    measurements = repository.find(Measurement, key=id)
    if not measurements:
        raise NotFoundError(f"{repository.name} has no result for {id!r}.")
    place = {"place": plates.wells_of(repository, [id]).get(id), "campaign": repository.name}
    problem = repository.campaign().problem
    return [
        Revision.model_validate(measurement, from_attributes=True).model_copy(
            update=place | {"grades": problem.grades(measurement.values)}
        )
        for measurement in sorted(measurements, key=lambda measurement: measurement.received)
    ]
