"""Runs the search on a table that has been measured already, to see how soon it finds the best."""

import math
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from evohedra.engine import driver
from evohedra.jobs import intake
from evohedra.jobs.transitions import OPEN
from evohedra.operations import arguments, point_lists, preparing, telling
from evohedra.runners.base import Runner
from evohedra.runners.local import LocalRunner
from evohedra.state import means, rules
from evohedra.state.database import Database
from evohedra.state.groups import non_dominated
from evohedra.state.repository import Repository
from evohedra.tables.source import Source
from evohedra_schemas import wording
from evohedra_schemas.base import Point
from evohedra_schemas.direction import reaches, utility
from evohedra_schemas.errors import InputError
from evohedra_schemas.exchange import Outcome
from evohedra_schemas.findings import Replay
from evohedra_schemas.messages import ReplayedResult, ReplayedRun, ReplayedTable, ReplayTask
from evohedra_schemas.point_lists import PointTable
from evohedra_schemas.points import PointReader
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Job, Measurement
from evohedra_schemas.search import Trigger

TOP_SHARE = 0.01
"""With no target, a recipe is good enough if it is among this share of the best."""
DEFAULT_BUDGET = 200
RANDOM_ORDERS = 1000
MIN_RECIPES = 10
MAX_RUNS = 1000
SECONDS_PER_RUN = 2
"""Roughly what a run computes."""


def replay(
    problem: Problem,
    file: Source,
    runs: int,
    runner: Runner,
    target: float | None = None,
    on_run: Callable[[], None] = lambda: None,
) -> Replay:
    if not 1 <= runs <= MAX_RUNS:
        raise InputError(f"Give from 1 to {MAX_RUNS:,} runs.")
    unlisted = problem.model_copy(update={"allowed_points": None, "pipetting": None})
    problem = preparing.prepared(arguments.with_files(unlisted))
    with _temporary_campaign(problem) as repository:
        measured, notes = _read(repository, file)
    listed = _choosing_among(problem, [result.point for result in measured])
    assert isinstance(listed.allowed_points, PointTable)
    points = point_lists.as_points(listed.allowed_points)
    keys = rules.point_keys(listed, points)
    groups: dict[int, list[Measurement]] = {}
    for key, result, rule in zip(keys, measured, rules.broken(listed, points), strict=True):
        if not rule:
            groups.setdefault(key, []).append(result)
    order = [key for key in keys if key in groups]
    if left_out := len(keys) - len(order):
        notes.append(f"rows left out because they break the problem's rules: {left_out:,}")
    if len(groups) < MIN_RECIPES:
        raise InputError(
            f"{file.name}: {len(groups)} of its recipes obey the problem's rules and have "
            f"results, and a replay needs {MIN_RECIPES}."
        )

    good, needed, aim = _good_recipes(
        problem, groups, problem.search.target if target is None else target
    )
    results = {key: tuple(_told(problem, one) for one in group) for key, group in groups.items()}
    table = ReplayedTable(results=results, good=tuple(sorted(good)), needed=needed)
    tasks = [ReplayTask(problem=listed, generation=0, index=n, table=table) for n in range(runs)]
    runner.expect(runs * SECONDS_PER_RUN)
    searched = runner.run(tasks, on_answer=on_run)
    batch = problem.search.batch
    rng = np.random.default_rng(problem.search.seed)
    shuffled = (
        rng.permutation(np.array(list(groups), np.uint64)).tolist() for _ in range(RANDOM_ORDERS)
    )
    return Replay(
        aim=aim,
        recipes=len(groups),
        batch=batch,
        budget=int(listed.search.budget or 0),
        searched=tuple(run.experiments for run in searched),
        random=tuple(_experiments_needed(table, one, batch) for one in shuffled),
        actual=_experiments_needed(table, order, batch),
        notes=tuple(notes),
    )


@contextmanager
def _temporary_campaign(problem: Problem) -> Iterator[Repository]:
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Database.open(Path(folder, "replay.db"), create=True)) as database,
    ):
        yield database.create(problem)


def _read(repository: Repository, file: Source) -> tuple[list[Measurement], list[str]]:
    """The results in the order of their rows, but for those that the problem cannot describe."""
    receipt = telling.import_results(repository, file, {})
    problem = repository.campaign().problem
    by_id = {result.id: result for result in repository.results()}
    reader = PointReader(problem)
    results = [by_id[id] for id in receipt.measured if id in by_id]
    known = [result for result in results if not reader.point(result.point)[1]]
    if not known:
        raise InputError(f"{file.name}: no row has a result, and labels that the problem has.")
    unknown = len(results) - len(known)
    return known, [f"rows left out for their unknown labels: {unknown:,}"] if unknown else []


def _choosing_among(problem: Problem, points: Sequence[Point]) -> Problem:
    stated = problem.search
    budget = stated.budget if stated.budget and not problem.fidelities else DEFAULT_BUDGET
    settings = {"batch": stated.batch, "budget": budget, "target": None, "patience": None}
    search = stated.model_copy(update=settings | {"trigger": Trigger()})
    changes = {"allowed_points": points, "fidelities": (), "search": search}
    return point_lists.with_table(problem.model_copy(update=changes), {})


def _good_recipes(
    problem: Problem, groups: dict[int, list[Measurement]], target: float | None
) -> tuple[set[int], int, str]:
    """Their keys, how many of them are needed, and that aim in words."""
    values = {key: means.worst_case(problem.objectives, group) for key, group in groups.items()}
    values = {key: one for key, one in values.items() if means.is_acceptable(problem, one)}
    if not values:
        raise InputError("No recipe of the table meets the problem's limits.")
    if len(problem.goals) > 1:
        if target is not None:
            raise InputError("A target needs a single goal.")
        rated = {key: means.utilities(problem, one) for key, one in values.items()}
        best_first = sorted(rated, key=rated.__getitem__)[::-1]
        front = {best_first[row] for row in non_dominated([rated[key] for key in best_first])}
        needed = math.ceil(len(front) / 2)
        return front, needed, f"{needed:,} of the {len(front):,} best trade-offs between the goals"

    (goal,) = problem.goals
    if target is None:
        best_first_values = sorted(
            (one[goal.name] for one in values.values()), key=lambda one: -utility(goal, one)
        )
        last = best_first_values[math.ceil(TOP_SHARE * len(values)) - 1]
        target = last if goal.value is None else abs(last - goal.value)
    good = {key for key, one in values.items() if reaches(goal, one[goal.name], target)}
    if not good:
        raise InputError(f"No recipe of the table reaches the target of {target:g}.")
    side = {"maximize": "at least", "minimize": "at most"}.get(str(goal.goal), "off by at most")
    which = "the best recipe" if len(good) == 1 else f"one of the {len(good):,} best recipes"
    return good, 1, f"{which}, with {goal.name} {side} {wording.figure(target)}"


def _told(problem: Problem, result: Measurement) -> ReplayedResult:
    values = {
        one.name: result.values[one.name] for one in problem.measured if one.name in result.values
    }
    bounds = {name: side for name, side in result.bounds.items() if name in values}
    return ReplayedResult(values=values, bounds=bounds, std=result.std)


def _experiments_needed(table: ReplayedTable, order: Sequence[int], batch: int) -> int:
    """Counted in whole batches, as the search's are."""
    missing = set(table.good)
    for count, key in enumerate(order, 1):
        missing.discard(key)
        if len(table.good) - len(missing) == table.needed:
            return min(math.ceil(count / batch) * batch, len(order))
    raise AssertionError("Every order has all the good recipes.")


def run_once(task: ReplayTask, _: np.random.Generator) -> ReplayedRun:
    """The step of a worker. It has the run's campaign in a store of its own."""
    table = task.table
    seed = (task.problem.search.seed + task.index) % 2**64
    search = task.problem.search.model_copy(update={"seed": seed})
    problem = task.problem.model_copy(update={"search": search})
    rng = np.random.default_rng(seed)
    runner = LocalRunner(processes=1)
    found: set[int] = set()
    experiments = 0
    with _temporary_campaign(problem) as repository:
        while len(found) < table.needed:
            driver.advance(repository, runner)
            driver.require_active(repository.campaign())
            if not (jobs := repository.find(Job, states=OPEN)):
                return ReplayedRun(experiments=None)
            keys = rules.point_keys(problem, [job.point for job in jobs])
            told = [table.results[key][rng.integers(len(table.results[key]))] for key in keys]
            outcomes = [
                Outcome(id=job.id, **dict(one)) for job, one in zip(jobs, told, strict=True)
            ]
            intake.take(repository, outcomes)
            experiments += len(jobs)
            found |= set(keys).intersection(table.good)
    return ReplayedRun(experiments=experiments)
