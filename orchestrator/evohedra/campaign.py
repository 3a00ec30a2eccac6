"""The Python API: a thin front for one campaign."""

import os
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import ExitStack
from types import TracebackType
from typing import Any, Self

from pydantic import ValidationError

from evohedra import driver, intake, leases, rows, standings, status, steering
from evohedra.evaluators.crew import Crew
from evohedra.evaluators.local_desk import LocalDesk
from evohedra.evaluators.slots import Function, Program
from evohedra.history import History
from evohedra.lifecycle import OPEN
from evohedra.runners import Broker, open_runner
from evohedra.runners.base import Runner
from evohedra.sheets import plates
from evohedra.store import Location, open_store
from evohedra_schemas.exchange import JobView, OpenJob, Outcome, Receipt, Result, Status
from evohedra_schemas.explain import explain
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Job

File = str | os.PathLike[str]


class Campaign:
    """One problem being optimised. Get one from `create` or `open`; all its state is in the store."""

    def __init__(self, history: History, runner: Runner) -> None:
        self.name, self.history, self.runner = history.name, history, runner
        self._owned = ExitStack()

    @classmethod
    def create(cls, problem: Problem, store: Location = None, broker: Broker = None) -> Self:
        steering.require_feasible(problem)
        return cls._connect(problem.name, store, broker, problem)

    @classmethod
    def open(cls, name: str, store: Location = None, broker: Broker = None) -> Self:
        return cls._connect(name, store, broker, None)

    @classmethod
    def _connect(cls, name: str, store: Location, broker: Broker, new: Problem | None) -> Self:
        with ExitStack() as owned:
            if (runner := open_runner(broker)) is not broker:
                owned.callback(runner.close)
            if (opened := open_store(store, create=new is not None)) is not store:
                owned.callback(opened.close)
            campaign = cls(steering.create(opened, new) if new else History(opened, name), runner)
            campaign.history.campaign()
            campaign._owned = owned.pop_all()
        return campaign

    @property
    def problem(self) -> Problem:
        return self.history.campaign().problem

    def ask(self) -> list[OpenJob]:
        """The jobs that await results, computing a generation if one is due. Empty when finished."""
        while True:
            driver.advance(self.history, self.runner)
            driver.require_active(record := self.history.campaign())
            if record.state == "finished":
                return []
            if jobs := self.history.store.find(Job, self.name, states=OPEN):
                return [leases.shown(job) for job in jobs]
            time.sleep(0.05)  # Someone else told the last result in between.

    def tell(
        self, results: Mapping[str, Mapping[str, float] | float] | Iterable[Outcome]
    ) -> Receipt:
        """Stores results by job id, all or none. An `Outcome` can also report a failure or a dose."""
        outcomes = self._outcomes(results) if isinstance(results, Mapping) else list(results)
        receipt = intake.take(self.history, outcomes)
        driver.tidy(self.history)
        return receipt

    def run(
        self,
        function: Function | str | None = None,
        *,
        command: str | None = None,
        parallel: int = 1,
        timeout: float | None = None,
        max_failures: int | None = None,
        on_outcome: Callable[[Outcome], None] = lambda outcome: None,
    ) -> Status:
        """Evaluates jobs until the campaign is finished.

        A function object runs in threads. One named as "module:name", or a command, runs in
        processes, which can be killed when their time is up.
        """
        evaluator = Program.of(function, command)
        desk = LocalDesk(self.history, self.runner)
        Crew(desk, evaluator, parallel, timeout, max_failures, on_outcome).work()
        return self.status()

    def status(self) -> Status:
        return status.status(self.history, self.runner)

    def best(self) -> Result | None:
        """The best measured point, if anything has been measured."""
        return standings.best(self.problem, self.history.results())

    def rows(self) -> list[dict[str, Any]]:
        """Every job as a flat dict, which `pandas.DataFrame` takes directly."""
        return rows.export(self.history).dicts()

    def export(self, path: File, force: bool = False) -> None:
        plates.save(self.history, rows.export(self.history), path, force)

    def jobs(self) -> list[JobView]:
        """The jobs that have no result: queued, leased, overdue or failed."""
        return status.unresolved(self.history)

    def retry(self, ids: Collection[str]) -> None:
        """Queues overdue or failed jobs again."""
        leases.retry(self.history, ids)
        driver.tidy(self.history)

    def extend(self, evaluations: int) -> None:
        steering.extend(self.history, evaluations)

    def pause(self) -> None:
        steering.set_state(self.history, "paused")

    def resume(self) -> None:
        steering.set_state(self.history, "running")

    def cancel(self) -> None:
        steering.set_state(self.history, "cancelled")

    def close(self) -> None:
        self._owned.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self.close()

    def _outcomes(self, results: Mapping[str, Any]) -> list[Outcome]:
        outcomes, problems, first = [], [], self.problem.objectives[0].name
        for id, values in results.items():
            data = {"id": id, "values": values if isinstance(values, Mapping) else {first: values}}
            try:
                outcomes.append(Outcome.model_validate(data))
            except ValidationError as error:
                problems += [
                    f"{id}: {line.removeprefix('values: ')}" for line in explain(error, data)
                ]
        intake.refuse(problems)
        return outcomes
