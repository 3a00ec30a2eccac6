"""Commands that need no stored campaign."""

import json as jsonlib
import tempfile
from pathlib import Path
from typing import Annotated

from typer import Option

from evohedra.campaign import Campaign
from evohedra.cli import demo_catalyst
from evohedra.cli.options import Json, ProblemFile
from evohedra.operations import steering
from evohedra_schemas import wording
from evohedra_schemas.errors import InputError
from evohedra_schemas.problem import Problem


def read_problem(file: Path) -> Problem:
    problem = Problem.from_file(file)
    try:
        steering.require_feasible(problem)
    except InputError as error:
        raise type(error)(f"{file}: {error}") from None
    return problem


def check(file: ProblemFile, json: Json = False) -> None:
    """Check a problem file: count its polyhedra, show example points, and name what cannot be."""
    from evohedra.analysis.survey import survey

    problem = read_problem(file)
    found = survey(problem)
    if json:
        print(jsonlib.dumps(vars(found), indent=2))
        return
    noun = "polyhedron" if found.polyhedra == 1 else "polyhedra"
    count = (
        f"{found.polyhedra:,}" if found.exact else f"about {float(f'{found.polyhedra:.3g}'):,.0f}"
    )
    print(f"{file}: {problem.name} is valid, with {count} {noun}.\nExample points:")
    for point in found.examples:
        print(f"  {wording.recipe(problem, point)}")
    for warning in found.warnings:
        print(f"Warning: {warning}")


def demo(
    seed: Annotated[int, Option(min=0, help="Another seed gives another run.")] = 0,
    output: Annotated[Path, Option("--output", "-o", help="The report.")] = Path(
        "demo-report.html"
    ),
) -> None:
    """Optimise a simulated catalyst, beside a plain GA with the same budget."""
    problems = [demo_catalyst.problem(preset, seed) for preset in ("auto", "plain-ga")]
    print(f"A simulated catalyst: {demo_catalyst.SUMMARY}.\nBest yield so far, in %:\n")
    print(f"{'experiments':>11}  {'Evohedra':>8}  {'plain GA':>8}")
    with (
        tempfile.TemporaryDirectory() as folder,
        Campaign.create(problems[0], Path(folder, "demo.db")) as ours,
        Campaign.create(problems[1], Path(folder, "demo.db")) as plain,
    ):
        while ours.ask():
            for campaign in (ours, plain):
                campaign.tell({job.id: demo_catalyst.measure(job.point) for job in campaign.ask()})
            bests = [best for campaign in (ours, plain) if (best := campaign.best())]
            yields = "  ".join(f"{best.values[demo_catalyst.YIELD]:8.1f}" for best in bests)
            print(f"{ours.status().evaluated:11}  {yields}", flush=True)
        print(f"\nBest recipe: {wording.recipe(ours.problem, bests[0].point)}", flush=True)
        ours.report(output)
        print(f"Wrote {output}. Open it in a browser.")
