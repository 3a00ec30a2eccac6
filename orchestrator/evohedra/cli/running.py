"""Runs a campaign with an evaluator on this machine, and shows its progress."""

import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from typer import Argument, Exit

from evohedra.campaign import Campaign
from evohedra.cli import display
from evohedra.cli.options import Broker, Command, Function, MaxFailures, Parallel, Store, Timeout
from evohedra.cli.problems import read_problem
from evohedra.evaluators.slots import ExternalEvaluator
from evohedra_schemas import wording
from evohedra_schemas.errors import ConflictError
from evohedra_schemas.exchange import Outcome, Result
from evohedra_schemas.problem import Problem


def run(
    problem: Annotated[str, Argument(help="A problem file, or a stored campaign's name.")],
    command: Command = None,
    function: Function = None,
    parallel: Parallel = 1,
    timeout: Timeout = None,
    max_failures: MaxFailures = None,
    store: Store = None,
    broker: Broker = None,
) -> None:
    """Optimise with a command or a Python function. Run it again to resume."""
    ExternalEvaluator.of(function, command)
    with _open_or_create(problem, store, broker) as campaign:
        with interruptible(), _progress(campaign) as show:
            status = campaign.run(
                function,
                command=command,
                parallel=parallel,
                timeout=timeout,
                max_failures=max_failures,
                on_outcome=show,
            )
        display.status(campaign.problem, status)


@contextmanager
def interruptible() -> Iterator[None]:
    """Ends tidily on Ctrl-C, and on the SIGTERM that a scheduler sends."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        print("Stopped. Run the same command again to resume.", file=sys.stderr)
        raise Exit(130) from None


def _open_or_create(target: str, store: str | None, broker: str | None) -> Campaign:
    path = Path(target)
    if not (path.is_file() or path.suffix.lower() in (".toml", ".json")):
        return Campaign.open(target, store, broker)
    problem = read_problem(path)
    try:
        return Campaign.create(problem, store, broker)
    except ConflictError:
        campaign = Campaign.open(problem.name, store, broker)
    versions = campaign.repository.campaign().problems
    if problem.model_dump(exclude={"search"}) != versions[-1].model_dump(exclude={"search"}):
        campaign.close()
        raise ConflictError(
            f"{path} differs from the stored campaign {problem.name!r} in more than [search]. "
            f"Make it the new version with `evohedra update {path}`, or give it another name."
        )
    # A file that was only overtaken by `extend` or a pin must not undo them.
    known = problem.model_dump() in [version.model_dump() for version in versions]
    if not known or _authored(problem) != _authored(versions[-1]):
        campaign.update(problem)
        print(f"Using the new [search] settings in {path}.", file=sys.stderr)
    return campaign


def _authored(problem: Problem) -> dict[str, object]:
    search = problem.search.model_dump(exclude={"budget", "target"})
    search["models"].pop("pins", None)
    return search


def _changed(best: Result | None, before: Result | None) -> bool:
    return (best and best.values) != (before and before.values)


@contextmanager
def _progress(campaign: Campaign) -> Iterator[Callable[[Outcome], None]]:
    """A bar on a terminal; in a log, a line for each new best and each batch's worth of results."""
    console, search = Console(stderr=True, markup=False, highlight=False), campaign.problem.search
    status = campaign.status()
    done, best, looked = status.evaluated + status.failed, status.best, 0.0
    columns = (
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(
        *columns, console=console, disable=not console.is_terminal, transient=True
    ) as bar:
        task = bar.add_task(
            f"best {wording.pairs(best.values)}" if best else "",
            total=search.budget,
            completed=done,
        )

        def show(outcome: Outcome) -> None:
            nonlocal done, best, looked
            done, before = done + 1, best
            if outcome.error:
                console.print(
                    f"{outcome.id} failed: {outcome.error.splitlines()[-1]}", soft_wrap=True
                )
            if done % search.batch == 0 or time.monotonic() - looked > 0.2:
                best, looked = campaign.status().best, time.monotonic()
            text = f"best {wording.pairs(best.values)}" if best else ""
            bar.update(task, completed=done, description=text)
            if not console.is_terminal and (_changed(best, before) or done % search.batch == 0):
                console.print(f"{done}/{search.budget or '?'} {text}", soft_wrap=True)

        yield show
