"""What a problem's space looks like, before any experiment."""

from dataclasses import dataclass

import numpy as np

from evohedra_schemas.base import Point
from evohedra_schemas.problem import Problem
from evohedra_schemas.variables import Mixture
from evohedra_worker import count_polyhedra, decode, find_new, never_appearing, sample, space_of


@dataclass(frozen=True)
class Survey:
    polyhedra: int
    exact: bool
    examples: list[Point]
    warnings: list[str]


def survey(problem: Problem) -> Survey:
    space, rng = space_of(problem), np.random.default_rng(problem.search.seed)
    examples = find_new(space, 5, np.empty(0, np.uint64), rng)
    warnings = never_appearing(space, sample(space, 1000, rng))
    warnings += [
        f"{mixture.name}: active starts at 0, which can never occur, because its components "
        f"always sum to {mixture.total:g}. To leave it out, give it a when, or add a component "
        "that stands for nothing."
        for mixture in problem.variables
        if isinstance(mixture, Mixture) and mixture.active and mixture.active[0] == 0
    ]
    return Survey(*count_polyhedra(space, rng), decode(space, examples), warnings)
