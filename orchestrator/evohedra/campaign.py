"""The Python API: a thin front for one campaign."""

import functools
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, TypeVar

from pydantic import ValidationError

from evohedra.analysis import status
from evohedra.engine import driver, estimates
from evohedra.evaluators.local_client import LocalClient
from evohedra.evaluators.pool import EvaluatorPool
from evohedra.evaluators.slots import ExternalEvaluator, Function
from evohedra.jobs import intake, leases, revisions
from evohedra.jobs.transitions import OPEN
from evohedra.operations import manual_jobs, steering
from evohedra.runners import Broker, open_runner
from evohedra.runners.base import Runner
from evohedra.sheets import imports, plates, rows
from evohedra.sheets.grid import Source
from evohedra.state.database import Database
from evohedra.state.ranking import rank
from evohedra.state.repository import Repository
from evohedra_schemas import wording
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
    from evohedra.analysis.predictor import Predictor

T = TypeVar("T")
File = str | os.PathLike[str]
Location = File | Database | None
Results = Mapping[str, Mapping[str, float] | float] | Iterable[Outcome] | Outcome
Ids = str | Iterable[str]


class Campaign:
    """One problem being optimised.

    Get one from `create` or `open`; all its state is in the store.
    """

    def __init__(
        self, repository: Repository, runner: Runner, advance: Callable[[], object] | None = None
    ) -> None:
        """`advance` returns once no generation is due. By default it computes them here."""
        self.name = repository.name
        self.repository = repository
        self.runner = runner
        self._advance = advance or functools.partial(driver.advance, repository, runner)
        self._owned = ExitStack()
        self._latest_predictor: tuple[object, Predictor] | None = None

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
            if isinstance(store, Database):
                database = store
            else:
                database = Database.open(store, create=new is not None)
                owned.callback(database.close)
            campaign = cls(database.create(new) if new else database.repository(name), runner)
            campaign.repository.campaign()
            campaign._owned = owned.pop_all()
        return campaign

    @property
    def problem(self) -> Problem:
        return self.repository.campaign().problem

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
            intake.take(self.repository, outcomes, "correct" if correct else "refuse", note=note)
        )

    def write_plate(
        self, path: File, wells: int | None = None, force: bool = False
    ) -> list[OpenJob]:
        """`ask`, into a .csv or .xlsx file."""
        jobs, newly_held = self._hand_out()
        try:
            plates.save(self.repository, rows.plate(self.problem, jobs, wells), path, force)
        except EvohedraError:  # Nobody has seen them after all.
            leases.take_off_plate(self.repository, newly_held)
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
        return self._tidied(
            plates.tell(self.repository, Source.of(file), dry_run, skip_bad, correct)
        )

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
            imports.import_results(
                self.repository, Source.of(file), columns or {}, dry_run, skip_bad
            )
        )

    def add(self, points: Sequence[Mapping[str, object]]) -> list[OpenJob]:
        """Puts the user's own points on the open plate."""
        self._finish_generation()
        jobs = manual_jobs.add(self.repository, _listed(points, Mapping), self._advance)
        return self._tidied([leases.shown(job) for job in jobs])

    def replicate(self, ids: Ids, times: int = 1) -> list[OpenJob]:
        """Puts these points on the open plate: again, or after they ran only on the model."""
        self._finish_generation()
        jobs = manual_jobs.replicate(self.repository, _listed(ids, str), times)
        return self._tidied([leases.shown(job) for job in jobs])

    def reject(self, ids: Ids) -> None:
        """Cancels open jobs. The next `ask` has others in their places."""
        manual_jobs.reject(self.repository, _listed(ids, str))
        driver.tidy(self.repository)

    def exclude(self, ids: Ids, note: str | None = None, undo: bool = False) -> None:
        revisions.exclude(self.repository, _listed(ids, str), note, undo)
        driver.tidy(self.repository)

    def confirm(self, ids: Ids, note: str | None = None) -> None:
        """Vouches for results that are suspect, or that meet the target and may be noise."""
        revisions.confirm(self.repository, _listed(ids, str), note)
        driver.tidy(self.repository)

    def revisions(self, id: str) -> list[Measurement]:
        """All that was ever told of a job, in order."""
        if not (found := self.repository.find(Measurement, key=id)):
            raise NotFoundError(f"{self.name} has no result for {id!r}.")
        return sorted(found, key=lambda one: one.received)

    def update(self, problem: Problem) -> Status:
        """Makes this the problem's newest version. The status says what that rules out."""
        steering.update(self.repository, problem)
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
        evaluator = ExternalEvaluator.of(function, command)
        with closing(LocalClient(self.repository, self.runner, parallel)) as client:
            EvaluatorPool(client, evaluator, parallel, timeout, max_failures, on_outcome).work()
        self.front()  # So that the status has the estimate of the best result.
        return self.status()

    def status(self) -> Status:
        return status.status(self.repository, self.runner)

    def best(self) -> Result | None:
        """The best measured point within the rules and limits; of several goals, by the first."""
        return next(iter(self.front()), None)

    def front(self) -> list[Result]:
        """The Pareto front of the measured points."""
        record = self.repository.campaign()
        ranking = rank(self.repository, record)
        estimate = estimates.refresh(self.repository, record, ranking)
        return [
            estimates.beside(self.repository, one, estimate) for one in ranking.front[:1]
        ] + ranking.front[1:]

    def best_predicted(self) -> Forecast | None:
        """The allowed point that the models expect most of, measured or not."""
        measured = any(result.values for result in self.repository.results())
        return next(iter(self._predictor().favourites(1)), None) if measured else None

    def predict(self, points: Sequence[Mapping[str, object]]) -> list[Forecast]:
        return self._predictor().predict(_listed(points, Mapping))

    def models(self) -> list[ClusterView]:
        """The latest clusters, each with its ten best models."""
        from evohedra.engine import clusters

        return clusters.views(self.repository)

    def pin(self, model: str | None, cluster: int | None = None) -> None:
        from evohedra.operations import pins

        pins.pin(self.repository, model, cluster)

    def screen(self, objective: str | None = None, penalty: float = 0.002) -> Screening:
        from evohedra.analysis import explaining

        return explaining.screen(
            explaining.dataset(self.repository, objective), self.runner, penalty
        )

    def rules(self, objective: str | None = None, points: Sequence[Point] = ()) -> RuleBook:
        from evohedra.analysis import explaining

        return explaining.rules(explaining.dataset(self.repository, objective), self.runner, points)

    def report(self, path: File, analyse: bool = True) -> None:
        """One HTML file that works offline.

        Without `analyse`, it shows the last stored analysis.
        """
        from evohedra.analysis import findings
        from evohedra.report import page

        if analyse:
            findings.refresh(self.repository, self.runner)
        page.write(self.repository, self.runner, Path(path))

    def rows(self, model_only: bool = False) -> list[dict[str, Any]]:
        """Every job and imported result as a flat dict, which `pandas.DataFrame` takes directly."""
        return rows.export(self.repository, model_only).dicts()

    def export(self, path: File, model_only: bool = False, force: bool = False) -> None:
        plates.save(self.repository, rows.export(self.repository, model_only), path, force)

    def jobs(self) -> list[JobView]:
        """The jobs that have no result: queued, leased, overdue or failed."""
        return status.unresolved(self.repository)

    def retry(self, ids: Ids) -> None:
        """Queues jobs again that have failed, are overdue, or are held by a plate."""
        manual_jobs.retry(self.repository, _listed(ids, str))
        driver.tidy(self.repository)

    def extend(self, evaluations: int) -> None:
        steering.extend(self.repository, evaluations)

    def pause(self) -> None:
        steering.set_state(self.repository, "paused")

    def resume(self) -> None:
        steering.set_state(self.repository, "running")

    def cancel(self) -> None:
        steering.set_state(self.repository, "cancelled")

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

    def _finish_generation(self) -> None:
        """A job that is added meanwhile could take a place that the generation has counted on."""
        if self.repository.generation(self.repository.campaign().generation + 1):
            self._advance()

    def _hand_out(self) -> tuple[list[OpenJob], list[str]]:
        """The jobs that the plate holds, and the ids of those that it has only now taken."""
        while True:
            self._advance()
            driver.require_active(record := self.repository.campaign())
            if record.state == "finished":
                return [], []
            jobs = self.repository.find(Job, states=OPEN)
            taken = leases.put_on_plate(self.repository, jobs)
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
        driver.tidy(self.repository)
        return answer

    def _predictor(self) -> "Predictor":
        from evohedra.analysis.predictor import Predictor

        state = len(self.repository.measurements()), len(self.repository.campaign().problems)
        if self._latest_predictor is None or self._latest_predictor[0] != state:
            self._latest_predictor = state, Predictor(self.repository, self.runner)
        return self._latest_predictor[1]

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
