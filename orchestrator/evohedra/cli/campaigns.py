"""Commands that create and steer a campaign."""

from typing import Annotated

from typer import Argument, Option

from evohedra.api import problems
from evohedra.campaign import Campaign
from evohedra.cli import display
from evohedra.cli.options import InGroup, Name, Note, ProblemFile
from evohedra.client import Client
from evohedra.operations import arguments
from evohedra_schemas.errors import located
from evohedra_schemas.names import full_name
from evohedra_schemas.problem import Problem


def create(client: Client, file: ProblemFile, group: InGroup = None, note: Note = None) -> None:
    """Start a campaign from a problem file."""
    problem = Problem.from_file(file)
    with located(file):
        campaign = Campaign.create(problem, client, group=group, note=note)
    print(f"Created {full_name(campaign.group, campaign.name)} in {client.location}.")
    display.related(campaign.name, campaign.related())


def update(
    client: Client,
    file: ProblemFile,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Say all that the change would do, and change nothing.")
    ] = False,
    group: InGroup = None,
    note: Note = None,
) -> None:
    """Change a campaign's problem to an edited problem file. No result is lost."""
    problem = Problem.from_file(file)
    campaign = Campaign(client, full_name(group, problem.name))
    with located(file):
        follows = campaign.operation(problems.consequences)(arguments.with_files(problem))
    if dry_run:
        print(*follows, sep="\n")
        return
    status = campaign.update(problem, note=note)
    print(f"{problem.name} is at version {status.version}.", *follows, sep="\n")
    display.status(campaign.problem, status)


def extend(
    client: Client,
    name: Name,
    evaluations: Annotated[
        float, Argument(help="How many more experiments to allow, or with fidelities their cost.")
    ],
    note: Note = None,
) -> None:
    """Add to a campaign's budget. A campaign that had spent it goes on."""
    campaign = Campaign(client, name)
    campaign.extend(evaluations, note=note)
    display.status(campaign.problem, campaign.status())


def pause(client: Client, name: Name, note: Note = None) -> None:
    """Hand out no more jobs for now. Results can still be told."""
    Campaign(client, name).pause(note=note)
    print(f"{name} is paused.")


def resume(client: Client, name: Name, note: Note = None) -> None:
    """Let a campaign go on after a pause or a failure."""
    campaign = Campaign(client, name)
    campaign.resume(note=note)
    print(f"{name} is {campaign.status().state}.")


def cancel(client: Client, name: Name, note: Note = None) -> None:
    """End a campaign for good. Its results stay."""
    Campaign(client, name).cancel(note=note)
    print(f"{name} is cancelled.")
