"""How a replicate is tied to the point that it repeats."""

from evohedra_schemas.records import IMPORTED, Individual, Measurement


def individual_of(result: Measurement) -> Individual:
    """An imported row gets its individual when it is first replicated."""
    return Individual(
        campaign=result.campaign,
        id=result.trial,
        state="added",
        point=result.point,
        cheaper_fidelity=result.cheaper_fidelity,
    )


def replicate_id(campaign: str, individual: str, number: int) -> str:
    return f"{individual.replace(IMPORTED, f'{campaign}-row-')}-r{number}"
