"""Commands that create and steer a campaign."""

from typing import Annotated

from typer import Argument, Option

from evohedra.campaign import Campaign
from evohedra.cli import display
from evohedra.cli.check import prepared, read_problem
from evohedra.cli.options import Name, ProblemFile, Store
from evohedra.operations.consequences import consequences
from evohedra_schemas.problem import Problem


def create(file: ProblemFile, store: Store = None) -> None:
    """Start a campaign from a problem file."""
    with Campaign.create(read_problem(file), store) as campaign:
        print(f"Created {campaign.name} in {campaign.repository.location}.")
        display.related(campaign.name, campaign.related())


def update(
    file: ProblemFile,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Say all that the change would do, and change nothing.")
    ] = False,
    store: Store = None,
) -> None:
    """Change a campaign's problem to an edited problem file. No result is lost."""
    problem = Problem.from_file(file)
    with Campaign.open(problem.name, store) as campaign:
        problem = prepared(file, problem, campaign.repository.campaign())
        sentences = "\n".join(consequences(campaign.repository, problem))
        if dry_run:
            print(sentences)
            return
        status = campaign.update(problem)
        print(f"{problem.name} is at version {status.version}.\n{sentences}")
        display.status(problem, status)


def extend(
    name: Name,
    evaluations: Annotated[
        float, Argument(help="How many more experiments to allow, or with fidelities their cost.")
    ],
    store: Store = None,
) -> None:
    """Add to a campaign's budget. A campaign that had spent it goes on."""
    with Campaign.open(name, store) as campaign:
        campaign.extend(evaluations)
        display.status(campaign.problem, campaign.status())


def pause(name: Name, store: Store = None) -> None:
    """Hand out no more jobs for now. Results can still be told."""
    with Campaign.open(name, store) as campaign:
        campaign.pause()
        print(f"{name} is paused.")


def resume(name: Name, store: Store = None) -> None:
    """Let a campaign go on after a pause or a failure."""
    with Campaign.open(name, store) as campaign:
        campaign.resume()
        print(f"{name} is {campaign.repository.campaign().state}.")


def cancel(name: Name, store: Store = None) -> None:
    """End a campaign for good. Its results stay."""
    with Campaign.open(name, store) as campaign:
        campaign.cancel()
        print(f"{name} is cancelled.")
