"""The ways to evaluate a recipe, from a cheap estimate to the one that counts."""

from evohedra_schemas.base import Contract, Label
from evohedra_schemas.field_types import Positive

FIDELITY = "fidelity"
"""The column of a sheet, and the key of an evaluator's input, that names a job's fidelity."""
MAX_FIDELITIES = 10


class Fidelity(Contract):
    """One way to evaluate a recipe, such as a coarse mesh or the laboratory.

    List them from the cheapest to the one that counts. Only results of the last can be the best.

    Example:
        >>> fidelities = [Fidelity(name="coarse", cost=0.05), Fidelity(name="fine", cost=1)]
    """

    name: Label
    """What it is called on plates and by evaluators."""
    cost: Positive
    """What one job of this fidelity costs, in any unit. `search.budget` is in the same unit."""
