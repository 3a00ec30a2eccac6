"""What a problem's space looks like, before any experiment."""

from dataclasses import dataclass

import numpy as np

from evohedra_schemas.base import Point
from evohedra_schemas.problem import Problem
from evohedra_schemas.variables import Mixture
from evohedra_worker import count_polyhedra, decode, find_new, never_appearing, sample, space_of

EXAMPLES = 5
SAMPLE_SIZE = 1000
"""The random points among which every label and component is looked for first."""


@dataclass(frozen=True)
class Survey:
    polyhedra: int
    exact: bool
    """Whether the polyhedra were counted, and not estimated."""
    examples: list[Point]
    warnings: list[str]


def survey(problem: Problem) -> Survey:
    space = space_of(problem)
    rng = np.random.default_rng(problem.search.seed)
    examples = find_new(space, EXAMPLES, np.empty(0, np.uint64), rng)
    warnings = never_appearing(space, sample(space, SAMPLE_SIZE, rng))
    warnings += [
        f"{mixture.name}: active starts at 0, which can never occur, because its components "
        f"always sum to {mixture.total:g}. To leave it out, give it a when, or add a component "
        "that stands for nothing."
        for mixture in problem.variables
        if isinstance(mixture, Mixture) and mixture.active and mixture.active[0] == 0
    ]
    polyhedra, exact = count_polyhedra(space, rng)
    return Survey(polyhedra, exact, decode(space, examples), warnings)
