"""Turns a selected batch into individuals and jobs. Safe to repeat: their ids are derived."""

from typing import Any

from evohedra.engine.inputs import GenerationInputs
from evohedra.engine.predictions import Calibrator, Predictions
from evohedra_schemas.base import Point
from evohedra_schemas.records import CampaignRecord, Generation, Individual, Job
from evohedra_worker import Floats, Population, decode, unpack


def emit_jobs(inputs: GenerationInputs, generation: Generation) -> None:
    individuals, repository = _individuals(inputs, generation), inputs.repository
    repository.insert(individuals)
    if not generation.model_only:
        slots = generation.slots or range(len(individuals))
        repository.insert(
            [
                Job.of(one, one.id, generation.plate, slot)
                for one, slot in zip(individuals, slots, strict=False)
            ]
        )

    def advanced(campaign: CampaignRecord) -> dict[str, Any]:
        # If the problem changed while this was computed, its jobs need a review.
        reviewed = min(campaign.reviewed, generation.problem_version)
        return {"generation": max(campaign.generation, generation.generation), "reviewed": reviewed}

    repository.amend(advanced)


def points(inputs: GenerationInputs, rows: Floats) -> list[Point]:
    """Without the components that only earlier versions of the problem had."""
    names = list(inputs.written.columns)
    return [{name: point[name] for name in names} for point in decode(inputs.space, rows)]


def _individuals(inputs: GenerationInputs, generation: Generation) -> list[Individual]:
    assert generation.batch
    chosen = Population.of(generation.batch.chosen)
    unscaled: list[Predictions] = [{}] * len(chosen)
    predicted = unscaled
    if forecasts := generation.batch.forecasts:
        calibrator = Calibrator(inputs)
        unscaled = calibrator.unscaled(unpack(forecasts))
        predicted = [calibrator.scaled(one) for one in unscaled]
    digits = max(3, len(str(len(chosen))))
    return [
        Individual(
            campaign=generation.campaign,
            # The campaign's name is in the id so that a plate cannot be told to the wrong one.
            id=f"{generation.campaign}-g{generation.id}-{row + 1:0{digits}}",
            generation=generation.generation,
            state="model-only" if generation.model_only else "suggested",
            point=point,
            parents=tuple(
                dict.fromkeys(generation.parents[p] for p in chosen.parents[row] if p >= 0)
            ),
            predicted=predicted[row],
            unscaled=unscaled[row],
        )
        for row, point in enumerate(points(inputs, chosen.points))
    ]
