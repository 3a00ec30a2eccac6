"""Shows how a long run is going, and lets the user stop it."""

import signal
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from typer import Exit

from evohedra.campaign import Campaign
from evohedra_schemas import wording
from evohedra_schemas.exchange import Outcome
from evohedra_schemas.status import Counts, Result, Status

# Ranking all results after each one would slow a fast simulator down.
SECONDS_BETWEEN_RANKINGS = 0.2


@contextmanager
def interruptible() -> Iterator[None]:
    """Ends tidily on Ctrl-C, and on the SIGTERM that a scheduler sends."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        print("Stopped. Run the same command again to resume.", file=sys.stderr)
        raise Exit(128 + signal.SIGINT) from None


class RunProgress:
    """A bar on a terminal. In a log, a line for each new best result and for each batch."""

    def __init__(self, campaign: Campaign) -> None:
        from rich.console import Console  # Here, so that commands without a bar start sooner.
        from rich.progress import (
            BarColumn,
            MofNCompleteColumn,
            Progress,
            TextColumn,
            TimeElapsedColumn,
        )

        status = campaign.status()
        counts: Iterable[Status | Counts] = status.by_fidelity.values() or [status]
        self._campaign = campaign
        self._search = campaign.problem.search
        self._finished_jobs = sum(one.evaluated + one.failed for one in counts)
        self._best = _describe(status.best)
        self._ranked_at = 0.0
        self._console = Console(stderr=True, markup=False, highlight=False)
        self.bar = Progress(
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False),
            console=self._console,
            disable=not self._console.is_terminal,
            transient=True,
        )
        # With fidelities the budget is a cost, and does not say how many jobs there will be.
        self._total = None if campaign.problem.fidelities else self._search.budget
        self._task = self.bar.add_task(self._best, total=self._total, completed=self._finished_jobs)

    def record(self, outcome: Outcome) -> None:
        self._finished_jobs += 1
        if outcome.error:
            last_line = outcome.error.splitlines()[-1]
            self._console.print(f"{outcome.id} failed: {last_line}", soft_wrap=True)

        previous_best = self._best
        ends_batch = self._finished_jobs % self._search.batch == 0
        if ends_batch or time.monotonic() - self._ranked_at > SECONDS_BETWEEN_RANKINGS:
            self._best = _describe(self._campaign.status().best)
            self._ranked_at = time.monotonic()

        self.bar.update(self._task, completed=self._finished_jobs, description=self._best)
        if not self._console.is_terminal and (ends_batch or self._best != previous_best):
            budget = self._total or "?"
            self._console.print(f"{self._finished_jobs}/{budget} {self._best}", soft_wrap=True)


def _describe(best: Result | None) -> str:
    return f"best {wording.told(best)}" if best else ""
