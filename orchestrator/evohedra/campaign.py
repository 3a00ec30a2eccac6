"""The Python API: a thin front for one campaign."""

import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, TypeVar

from pydantic import ValidationError

from evohedra import (
    driver,
    estimates,
    extras,
    intake,
    leases,
    rows,
    standings,
    status,
    steering,
    wording,
)
from evohedra.evaluators.crew import Crew
from evohedra.evaluators.local_desk import LocalDesk
from evohedra.evaluators.slots import Function, Program
from evohedra.history import History
from evohedra.lifecycle import OPEN
from evohedra.runners import Broker, open_runner
from evohedra.runners.base import Runner
from evohedra.sheets import imports, plates
from evohedra.sheets.grid import Source
from evohedra.store import Location, open_store
from evohedra_schemas.base import Point
from evohedra_schemas.errors import ConflictError, EvohedraError, NotFoundError, refuse
from evohedra_schemas.exchange import (
    JobView,
    OpenJob,
    Outcome,
    Receipt,
    Result,
    SheetReceipt,
    Status,
)
from evohedra_schemas.explain import explain
from evohedra_schemas.findings import ClusterView, Forecast, RuleBook, Screening
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Job, Measurement

if TYPE_CHECKING:
    from evohedra.forecasts import Outlook

T = TypeVar("T")
File = str | os.PathLike[str]
Results = Mapping[str, Mapping[str, float] | float] | Iterable[Outcome] | Outcome
Ids = str | Iterable[str]


class Campaign:
    """One problem being optimised.

    Get one from `create` or `open`; all its state is in the store.
    """

    def __init__(self, history: History, runner: Runner) -> None:
        self.name, self.history, self.runner = history.name, history, runner
        self._owned = ExitStack()
        self._latest_outlook: tuple[object, Outlook] | None = None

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
        """The jobs that await results, computing a generation if one is due.

        Empty when finished. Evaluators no longer get these jobs, and theirs are left out.
        """
        return self._hand_out()[0]

    def tell(self, results: Results, *, correct: bool = False, note: str | None = None) -> Receipt:
        """Stores results by job id, all or none. An `Outcome` can also report a failure or a dose.

        With `correct`, they replace stored results, whose history is kept.
        """
        if isinstance(results, Mapping):
            outcomes = self._outcomes(results)
        else:
            outcomes = [results] if isinstance(results, Outcome) else list(results)
        return self._tidied(
            intake.take(self.history, outcomes, "correct" if correct else "refuse", note=note)
        )

    def write_plate(
        self, path: File, wells: int | None = None, force: bool = False
    ) -> list[OpenJob]:
        """`ask`, into a .csv or .xlsx file."""
        jobs, newly_held = self._hand_out()
        try:
            plates.save(self.history, rows.plate(self.problem, jobs, wells), path, force)
        except EvohedraError:  # Nobody has seen them after all.
            leases.take_off_plate(self.history, newly_held)
            raise
        return jobs

    def tell_plate(
        self,
        file: File | Source,
        *,
        dry_run: bool = False,
        skip_bad: bool = False,
        correct: bool = False,
    ) -> SheetReceipt:
        """`tell`, from a sheet.

        `Source.of(path, encoding, decimal)` says how to read an unusual one.
        """
        return self._tidied(plates.tell(self.history, Source.of(file), dry_run, skip_bad, correct))

    def import_results(
        self,
        file: File | Source,
        columns: Mapping[str, str] | None = None,
        *,
        dry_run: bool = False,
        skip_bad: bool = False,
    ) -> SheetReceipt:
        """Earlier results from any table.

        `columns` gives, for a name in the problem, its column.
        """
        return self._tidied(
            imports.import_results(self.history, Source.of(file), columns or {}, dry_run, skip_bad)
        )

    def add(self, points: Sequence[Mapping[str, object]]) -> list[OpenJob]:
        """Puts the user's own points on the open plate."""
        self._finish_generation()
        jobs = extras.add(self.history, _listed(points, Mapping), self._advance)
        return self._tidied([leases.shown(job) for job in jobs])

    def replicate(self, ids: Ids, times: int = 1) -> list[OpenJob]:
        """Puts these points on the open plate: again, or after they ran only on the model."""
        self._finish_generation()
        jobs = extras.replicate(self.history, _listed(ids, str), times)
        return self._tidied([leases.shown(job) for job in jobs])

    def reject(self, ids: Ids) -> None:
        """Cancels open jobs. The next `ask` has others in their places."""
        extras.reject(self.history, _listed(ids, str))
        driver.tidy(self.history)

    def exclude(self, ids: Ids, note: str | None = None, undo: bool = False) -> None:
        intake.exclude(self.history, _listed(ids, str), note, undo)
        driver.tidy(self.history)

    def confirm(self, ids: Ids, note: str | None = None) -> None:
        """Vouches for results that are suspect, or that meet the target and may be noise."""
        intake.confirm(self.history, _listed(ids, str), note)
        driver.tidy(self.history)

    def revisions(self, id: str) -> list[Measurement]:
        """All that was ever told of a job, in order."""
        if not (found := self.history.store.find(Measurement, self.name, tag=id)):
            raise NotFoundError(f"{self.name} has no result for {id!r}.")
        return sorted(found, key=lambda one: one.received)

    def update(self, problem: Problem) -> Status:
        """Makes this the problem's newest version. The status says what that rules out."""
        steering.update(self.history, problem)
        return self.status()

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
        self.front()  # So that the status has the estimate of the best result.
        return self.status()

    def status(self) -> Status:
        return status.status(self.history, self.runner)

    def best(self) -> Result | None:
        """The best measured point within the rules and limits; of several goals, by the first."""
        return next(iter(self.front()), None)

    def front(self) -> list[Result]:
        """The Pareto front of the measured points."""
        record = self.history.campaign()
        ranking = standings.rank(self.history, record)
        estimate = estimates.refresh(self.history, record, ranking)
        return [
            estimates.beside(self.history, one, estimate) for one in ranking.front[:1]
        ] + ranking.front[1:]

    def best_predicted(self) -> Forecast | None:
        """The allowed point that the models expect most of, measured or not."""
        measured = any(result.values for result in self.history.results())
        return next(iter(self._outlook().favourites(1)), None) if measured else None

    def predict(self, points: Sequence[Mapping[str, object]]) -> list[Forecast]:
        return self._outlook().predict(_listed(points, Mapping))

    def models(self) -> list[ClusterView]:
        """The latest clusters, each with its ten best models."""
        from evohedra import clusters

        return clusters.views(self.history)

    def pin(self, model: str | None, cluster: int | None = None) -> None:
        from evohedra import clusters

        clusters.pin(self.history, model, cluster)

    def screen(self, objective: str | None = None, penalty: float = 0.002) -> Screening:
        from evohedra import explaining

        return explaining.screen(explaining.dataset(self.history, objective), self.runner, penalty)

    def rules(self, objective: str | None = None, points: Sequence[Point] = ()) -> RuleBook:
        from evohedra import explaining

        return explaining.rules(explaining.dataset(self.history, objective), self.runner, points)

    def report(self, path: File, analyse: bool = True) -> None:
        """One HTML file that works offline.

        Without `analyse`, it shows the last stored analysis.
        """
        from evohedra.report import analysis, page

        if analyse:
            analysis.refresh(self.history, self.runner)
        page.write(self.history, self.runner, Path(path))

    def rows(self, model_only: bool = False) -> list[dict[str, Any]]:
        """Every job and imported result as a flat dict, which `pandas.DataFrame` takes directly."""
        return rows.export(self.history, model_only).dicts()

    def export(self, path: File, model_only: bool = False, force: bool = False) -> None:
        plates.save(self.history, rows.export(self.history, model_only), path, force)

    def jobs(self) -> list[JobView]:
        """The jobs that have no result: queued, leased, overdue or failed."""
        return status.unresolved(self.history)

    def retry(self, ids: Ids) -> None:
        """Queues jobs again that have failed, are overdue, or are held by a plate."""
        extras.retry(self.history, _listed(ids, str))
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

    def _advance(self) -> None:
        driver.advance(self.history, self.runner)

    def _finish_generation(self) -> None:
        """A job that is added meanwhile could take a place that the generation has counted on."""
        if self.history.generation(self.history.campaign().generation + 1):
            self._advance()

    def _hand_out(self) -> tuple[list[OpenJob], list[str]]:
        """The jobs that the plate holds, and the ids of those that it has only now taken."""
        while True:
            self._advance()
            driver.require_active(record := self.history.campaign())
            if record.state == "finished":
                return [], []
            jobs = self.history.store.find(Job, self.name, states=OPEN)
            taken = leases.put_on_plate(self.history, jobs)
            if held := taken + [job for job in jobs if job.asked and job.state == "queued"]:
                held.sort(key=lambda job: (job.plate, job.slot))
                return [leases.shown(job) for job in held], [job.id for job in taken]
            if theirs := next(
                (job for job in self.jobs() if job.expires and job.state in ("leased", "overdue")),
                None,
            ):
                raise ConflictError(
                    f"Evaluators hold all the open jobs of {self.name}. {theirs.id}: "
                    f"{wording.trouble(theirs)}. Wait for their results, or see `jobs`."
                )
            time.sleep(0.05)  # Someone else took the last job, or told its result, in between.

    def _tidied(self, answer: T) -> T:
        driver.tidy(self.history)
        return answer

    def _outlook(self) -> "Outlook":
        from evohedra.forecasts import Outlook

        state = len(self.history.measurements()), len(self.history.campaign().problems)
        if self._latest_outlook is None or self._latest_outlook[0] != state:
            self._latest_outlook = state, Outlook(self.history, self.runner)
        return self._latest_outlook[1]

    def _outcomes(self, results: Mapping[str, Any]) -> list[Outcome]:
        outcomes, problems = [], []
        names = [objective.name for objective in self.problem.objectives]
        for id, values in results.items():
            if not isinstance(values, Mapping) and len(names) > 1:
                problems.append(f"{id}: say which of {', '.join(names)} is {values!r}, in a dict.")
                continue
            named = values if isinstance(values, Mapping) else {names[0]: values}
            data = {"id": id, "values": named}
            try:
                outcomes.append(Outcome.model_validate(data))
            except ValidationError as error:
                problems += [
                    f"{id}: {line.removeprefix('values: ')}" for line in explain(error, data)
                ]
        refuse(problems)
        return outcomes


def _listed(given: Any, kind: type) -> list[Any]:
    """One id or one point is a list of one, not of its letters or its names."""
    return [given] if isinstance(given, kind) else list(given)
