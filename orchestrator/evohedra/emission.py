"""Turns a selected batch into individuals and jobs. Safe to repeat: their ids are derived."""

from evohedra.frozen import Frozen
from evohedra_schemas.records import Generation, Individual, Job, Prediction
from evohedra_worker.arrays import unpack
from evohedra_worker.population import Crowd
from evohedra_worker.space.points import decode


def emit_jobs(frozen: Frozen, generation: Generation) -> None:
    individuals, history = _individuals(frozen, generation), frozen.history
    history.store.insert(individuals)
    history.store.insert([job_for(individual) for individual in individuals])
    history.amend(lambda campaign: {"generation": max(campaign.generation, generation.generation)})


def job_for(individual: Individual) -> Job:
    return Job(
        campaign=individual.campaign,
        id=individual.id,
        generation=individual.generation,
        individual=individual.id,
        point=individual.point,
    )


def _individuals(frozen: Frozen, generation: Generation) -> list[Individual]:
    assert generation.batch
    chosen, objective = Crowd.of(generation.batch.chosen), frozen.problem.objectives[0]
    deviations = generation.batch.deviations and unpack(generation.batch.deviations)
    digits = max(3, len(str(len(chosen))))
    return [
        Individual(
            campaign=generation.campaign,
            # The campaign's name is in the id so that a plate cannot be told to the wrong one.
            id=f"{generation.campaign}-g{generation.id}-{row + 1:0{digits}}",
            generation=generation.generation,
            point=point,
            parents=tuple(
                dict.fromkeys(generation.parents[p] for p in chosen.parents[row] if p >= 0)
            ),
            predicted={}
            if deviations is None
            else {
                objective.name: Prediction(
                    mean=objective.sign * chosen.merits[row], std=deviations[row]
                )
            },
        )
        for row, point in enumerate(decode(frozen.space, chosen.points))
    ]
