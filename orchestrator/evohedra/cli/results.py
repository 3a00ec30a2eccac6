"""Commands that show what a campaign has found."""

from pathlib import Path
from typing import Annotated

from pydantic_core import to_json
from typer import Argument, Option

from evohedra.api import findings
from evohedra.campaign import Campaign
from evohedra.cli import display
from evohedra.cli.connecting import ComputingClient
from evohedra.cli.options import Json, Name
from evohedra.sheets import recipes
from evohedra_schemas import wording
from evohedra_schemas.base import Point
from evohedra_schemas.descriptors import DescriptorTable
from evohedra_schemas.errors import InputError
from evohedra_schemas.findings import WINDOW_PROBABILITY, Forecast
from evohedra_schemas.problem import Problem
from evohedra_schemas.status import Best
from evohedra_schemas.variables import Categorical

DEFAULT_REPORT = Path("report.html")


def status(client: ComputingClient, name: Name, as_json: Json = False) -> None:
    """Show where a campaign stands, its best measured recipe, and what it needs from you."""
    campaign = Campaign(client, name)
    if as_json:
        print(campaign.status().model_dump_json(indent=2))
    else:
        display.status(campaign.problem, campaign.status())


def best(
    client: ComputingClient,
    name: Name,
    context: Annotated[
        list[str] | None,
        Option("--for", help="`NAME=VALUE` of a context, to get the best recipe for that alone."),
    ] = None,
    each: Annotated[bool, Option("--each", help="Give the best recipe for each context.")] = False,
    as_json: Json = False,
) -> None:
    """Show the best measured recipe, and the one that the model expects to be best.

    With several goals it lists the best trade-offs between them, known as the Pareto front.
    """
    campaign = Campaign(client, name)
    problem = campaign.problem
    if each and context:
        raise InputError("Give either --for or --each.")
    if each or context:
        forecasts = (
            campaign.best_for_each()
            if each
            else [campaign.best_predicted(_typed(problem, context))]
        )
        _print_by_context(problem, list(filter(None, forecasts)), as_json)
        return
    found = campaign.operation(findings.best)()
    if as_json:
        print(found.model_dump_json(indent=2))
        return
    if problem.is_robust:  # A single experiment then says little.
        _print_predicted(problem, found)
    _print_measured(problem, found)
    if not problem.is_robust:
        _print_predicted(problem, found)
    for need in campaign.status().needs:
        print(need)


def window(
    client: ComputingClient,
    name: Name,
    values: Annotated[
        list[str] | None,
        Argument(help="A recipe that it must hold, as `NAME=VALUE` for each variable."),
    ] = None,
    probability: Annotated[
        float, Option(help="How likely the limits must be met, everywhere in it.")
    ] = WINDOW_PROBABILITY,
    add: Annotated[bool, Option("--add", help="Queue the runs that would confirm it.")] = False,
    as_json: Json = False,
) -> None:
    """Give ranges within which every recipe is likely to meet every limit."""
    campaign = Campaign(client, name)
    problem = campaign.problem
    with display.spinner("Searching"):
        found = campaign.window(_typed(problem, values) or None, probability)
    jobs = campaign.add(found.edges) if add and found.edges else []
    if as_json:
        print(found.model_dump_json(indent=2))
        return
    print(f"Every limit is met with a probability of at least {100 * probability:g} % within:")
    print("\n".join(f"  {line}" for line in wording.window(found)))
    if add:
        print(f"Added {wording.plural(len(jobs), 'job')} at its edges. The next `ask` has them.")
    elif found.edges:
        print("These runs would confirm its edges. To queue them, give --add.")
        print("\n".join(f"  {wording.recipe(problem, edge)}" for edge in found.edges))


def outlook(client: ComputingClient, name: Name) -> None:
    """Say what one more batch is likely to gain, to help you decide whether to go on."""
    campaign = Campaign(client, name)
    sentences = [wording.outlook(one) for one in campaign.outlook()]
    print("\n".join(sentences) or wording.no_outlook(campaign.problem))


def _typed(problem: Problem, pairs: list[str] | None) -> Point:
    """A label may also be one that only the descriptors have."""
    variables = (
        one.model_copy(
            update={"values": tuple(dict.fromkeys([*one.values, *one.descriptors.labels]))}
        )
        if isinstance(one, Categorical) and isinstance(one.descriptors, DescriptorTable)
        else one
        for one in problem.variables
    )
    return recipes.typed_values(problem.with_variables(variables), pairs) if pairs else {}


def _print_by_context(problem: Problem, forecasts: list[Forecast], as_json: bool) -> None:
    if as_json:
        print(to_json(forecasts, indent=2).decode())
        return
    for one in forecasts:
        context = {v.name: one.point[v.name] for v in problem.contexts if v.name in one.point}
        recipe = {name: value for name, value in one.point.items() if name not in context}
        print(f"For {wording.pairs(context)}: {wording.recipe(problem, recipe)}")
        print(f"  {_intervals(problem, one)}")
        if one.warning:
            print(f"  {one.warning}")


def _intervals(problem: Problem, forecast: Forecast) -> str:
    is_one = not problem.tolerances and all(one.name in forecast.point for one in problem.contexts)
    return ", ".join(
        f"{name if is_one else wording.over(problem, name)} = "
        f"{wording.interval(one, of_true_value=problem.is_robust)}"
        for name, one in forecast.predicted.items()
    )


def _print_measured(problem: Problem, found: Best) -> None:
    if problem.is_robust and len(found.front) < 2:
        print("Best single experiment:")
    elif len(found.front) > 1:
        print("Best measured trade-offs between the goals (the Pareto front):")
    else:
        print("Best measured:")
    for result in found.front:
        print(f"  {wording.result(result)}")
        print(f"    {wording.recipe(problem, result.point)}")
    if not found.front:
        at = f" at the fidelity {problem.fidelities[-1].name}" if problem.fidelities else ""
        print(f"  No complete result{at} is within the rules and limits yet.")


def _print_predicted(problem: Problem, found: Best) -> None:
    if not found.predicted:
        return
    note = wording.judged(problem) or f" ({found.predicted.id or 'not measured'})"
    print(f"Best predicted{note}:")
    print(f"  {_intervals(problem, found.predicted)}")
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
