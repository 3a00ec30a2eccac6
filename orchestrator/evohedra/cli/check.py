"""Reads and checks a problem file."""

import dataclasses
import json
from pathlib import Path

from evohedra.cli.options import Json, ProblemFile
from evohedra.operations import arguments, preparing
from evohedra_schemas import wording
from evohedra_schemas.errors import located
from evohedra_schemas.problem import Problem
from evohedra_schemas.variables import Mixture, Range


def read_problem(file: Path) -> Problem:
    """As it would be stored. It is refused if no point obeys all its rules."""
    problem = Problem.from_file(file)
    with located(file):
        return preparing.prepared(arguments.with_files(problem))


def check(file: ProblemFile, as_json: Json = False) -> None:
    """Check a problem file, and show some recipes that it allows.

    It names rules that contradict each other, and components that can never appear.
    """
    from evohedra.analysis.survey import survey

    problem = read_problem(file)
    found = survey(problem)
    if as_json:
        print(json.dumps(dataclasses.asdict(found), indent=2))
        return
    print(
        f"{file}: {problem.name} is valid. {_describe_size(problem, found.polyhedra, found.exact)}"
    )
    print("Example recipes:")
    for point in found.examples:
        print(f"  {wording.recipe(problem, point)}")
    for note in found.notes:
        print(note)
    for warning in found.warnings:
        print(f"Warning: {warning}")


def _describe_size(problem: Problem, polyhedra: int, exact: bool) -> str:
    """Says how many polyhedra there are, without that word."""
    if problem.allowed_points:
        return "Its recipes come from a list."
    has_mixture = any(isinstance(variable, Mixture) for variable in problem.variables)
    has_range = any(isinstance(variable, Range) for variable in problem.variables)
    if polyhedra == 1 and (has_mixture or has_range):
        return "Its recipes differ only in their amounts."

    if exact:
        count = wording.plural(polyhedra, "combination")
    else:
        three_digits = float(f"{polyhedra:.3g}")
        count = f"about {three_digits:,.0f} combinations"
    if has_mixture:
        return f"It allows {count} of ingredients, each with many possible amounts."
    if has_range:
        return f"It allows {count} of choices, each with many possible amounts."
    return f"It allows {count} of choices."
