"""Commands that show what a campaign has found."""

from pathlib import Path
from typing import Annotated

from typer import Option

from evohedra.api import findings
from evohedra.campaign import Campaign
from evohedra.cli import display
from evohedra.cli.connecting import ComputingClient
from evohedra.cli.options import Json, Name
from evohedra_schemas import wording
from evohedra_schemas.exchange import Best
from evohedra_schemas.problem import Problem

DEFAULT_REPORT = Path("report.html")


def status(client: ComputingClient, name: Name, as_json: Json = False) -> None:
    """Show where a campaign stands, its best measured recipe, and what it needs from you."""
    campaign = Campaign(client, name)
    if as_json:
        print(campaign.status().model_dump_json(indent=2))
    else:
        display.status(campaign.problem, campaign.status())


def best(client: ComputingClient, name: Name, as_json: Json = False) -> None:
    """Show the best measured recipe, and the one that the model expects to be best.

    With several goals it lists the best trade-offs between them, known as the Pareto front.
    """
    campaign = Campaign(client, name)
    found = campaign.operation(findings.best)()
    if as_json:
        print(found.model_dump_json(indent=2))
        return
    _print_measured(campaign.problem, found)
    _print_predicted(campaign.problem, found)
    for need in campaign.status().needs:
        print(need)


def outlook(client: ComputingClient, name: Name) -> None:
    """Say what one more batch is likely to gain, to help you decide whether to go on."""
    campaign = Campaign(client, name)
    sentences = [wording.outlook(one) for one in campaign.outlook()]
    print("\n".join(sentences) or wording.NO_OUTLOOK)


def _print_measured(problem: Problem, found: Best) -> None:
    if len(found.front) > 1:
        print("Best measured trade-offs between the goals (the Pareto front):")
    else:
        print("Best measured:")
    for result in found.front:
        print(f"  {wording.result(result)}")
        print(f"    {wording.recipe(problem, result.point)}")
    if not found.front:
        at = f" at the fidelity {problem.fidelities[-1].name}" if problem.fidelities else ""
        print(f"  Nothing yet{at} that is within the rules and limits.")


def _print_predicted(problem: Problem, found: Best) -> None:
    if not found.predicted:
        return
    intervals = [
        f"{objective} = {wording.interval(prediction)}"
        for objective, prediction in found.predicted.predicted.items()
    ]
    print(f"Best predicted ({found.predicted.id or 'not measured'}):")
    print(f"  {', '.join(intervals)}")
    print(f"    {wording.recipe(problem, found.predicted.point)}")
    for objective, chance in found.predicted.chances.items():
        print(f"  Its {objective} meets the limit with a chance of {wording.chance(chance)}.")
    if found.predicted.warning:
        print(found.predicted.warning)


def report(
    client: ComputingClient,
    name: Name,
    output: Annotated[
        Path, Option("--output", "-o", help="The HTML file to write.")
    ] = DEFAULT_REPORT,
    quick: Annotated[bool, Option("--quick", help="Do not wait for the slow analyses.")] = False,
) -> None:
    """Write what the campaign found, and whether to trust it, as one page for a browser."""
    with display.spinner("Analysing"):
        Campaign(client, name).report(output, analyse=not quick)
    print(f"Wrote {output}.")
