"""Runs tasks in this process, or in a pool of processes once the work is heavy.

While the pool's processes are there, every task goes to them, since they hold the rebuilt models.
"""

import contextlib
import os
import threading
import time
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from typing import Any

from evohedra.runners.base import Abandoned, Answers, Runner, Wanted, as_answer, as_message
from evohedra_schemas.errors import TaskError
from evohedra_schemas.messages import AnyTask, Task
from evohedra_worker import answer_locally, execute_locally, set_up_process

HEAVY_SECONDS = 4.0
"""Starting a pool takes a second or two, so it pays only with this much left to do."""
MAX_PROCESSES = 8
IDLE_SECONDS = 120
"""A process of the pool ends after this long without a task, and gives back its memory."""
TRIES = 3
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
"""Or each process would start a thread for each core, and they spin before they sleep."""


def default_processes() -> int:
    return min(os.cpu_count() or 1, MAX_PROCESSES)


class LocalRunner(Runner):
    def __init__(
        self,
        heavy_seconds: float = HEAVY_SECONDS,
        processes: int | None = None,
        low_priority: bool = False,
    ) -> None:
        super().__init__()
        self._heavy_seconds = heavy_seconds
        self._processes = processes or default_processes()
        self._low_priority = low_priority
        self._pool: Executor | None = None
        self._warm_until = 0.0
        self._lock = threading.Lock()

    def expect(self, seconds: float) -> None:
        if self._is_worth_a_pool(seconds):
            self._warm_until = time.monotonic() + IDLE_SECONDS
            # Any task starts the processes. If one has died, the first real task sees to that.
            with contextlib.suppress(BrokenExecutor):
                self._started_pool().submit(os.getpid)

    def execute(self, tasks: Sequence[AnyTask], wanted: Wanted) -> Answers:
        left = dict(enumerate(tasks))
        each = 0.0
        while left:
            is_warm = time.monotonic() < self._warm_until
            if is_warm or self._is_worth_a_pool(each * (len(left) - 1)):
                yield from self._in_pool(left, wanted)
                self._warm_until = time.monotonic() + IDLE_SECONDS
                return
            started = time.perf_counter()
            index = next(iter(left))
            task: Task[Any] = left.pop(index)
            yield index, execute_locally(task)
            each = time.perf_counter() - started

    def close(self) -> None:
        with self._lock:
            if self._pool:
                self._pool.shutdown(kill_workers=True)  # type: ignore[call-arg]
            self._pool = None
            self._warm_until = 0.0

    def _is_worth_a_pool(self, seconds: float) -> bool:
        # With no threshold the pool is there to keep this process responsive, and not for speed.
        return seconds >= self._heavy_seconds and (self._processes > 1 or not self._heavy_seconds)

    def _in_pool(self, left: dict[int, AnyTask], wanted: Wanted) -> Answers:
        for _ in range(TRIES):
            try:
                yield from self._submit_all(left, wanted)
                return
            except BrokenExecutor:
                self.close()
        raise TaskError(f"A task's process died {TRIES} times. It may have run out of memory.")

    def _submit_all(self, left: dict[int, AnyTask], wanted: Wanted) -> Answers:
        """Takes each answered task out of `left`.

        It keeps few tasks waiting, so that other campaigns on this runner get their turns.
        """
        waiting = list(left)
        running: dict[Future[str], int] = {}
        due = time.monotonic() + 1
        while waiting or running:
            if time.monotonic() >= due:
                if not wanted():
                    raise Abandoned
                due = time.monotonic() + 1
            while waiting and len(running) < self._processes:
                index = waiting.pop(0)
                message = as_message(left[index])
                running[self._started_pool().submit(answer_locally, message)] = index
            for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                text = future.result()
                index = running.pop(future)
                yield index, as_answer(left.pop(index), text)

    def _started_pool(self) -> Executor:
        # Unlike multiprocessing, loky does not run the user's script again in each process.
        from loky import ProcessPoolExecutor

        with self._lock:
            pool: Executor = self._pool or ProcessPoolExecutor(
                self._processes,
                timeout=IDLE_SECONDS,
                initializer=set_up_process,
                initargs=(os.getpid(), self._low_priority),
                env=ONE_THREAD,
            )
            self._pool = pool
            return pool
