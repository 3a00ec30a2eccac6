"""Carries operations out in this program, on a store that it has open."""

import os
import threading
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from evohedra.accounts.callers import Caller
from evohedra.api.base import Operation, R, admitted, perform
from evohedra.engine import driver
from evohedra.notifications.notifier import Notifier
from evohedra.runners import Broker, open_runner
from evohedra.runners.base import Runner
from evohedra.state.database import Database
from evohedra.state.repository import Repository

Location = str | os.PathLike[str] | Database | None


class Local:
    """It closes what it opens, but not what it is given open."""

    def __init__(self, store: Location, broker: Broker) -> None:
        self.caller = Caller.at_the_store()
        self._opened = ExitStack()
        self._store = store
        self._may_make_store = False
        self._repositories: dict[str, Repository] = {}
        self._notifier: Notifier | None = None
        self._lock = threading.RLock()
        self.runner = open_runner(broker)
        if self.runner is not broker:
            self._opened.callback(self.runner.close)

    @property
    def location(self) -> str:
        return self.database.location

    @property
    def database(self) -> Database:
        """It is opened late, so that a campaign that is refused leaves no file."""
        with self._lock:
            if not isinstance(self._store, Database):
                self._store = Database.open(self._store, create=self._may_make_store)
                self._opened.callback(self._store.close)
            return self._store

    def call(
        self,
        operation: Operation[..., R],
        campaign: str | None,
        note: str | None,
        arguments: Mapping[str, Any],
    ) -> R:
        self._may_make_store = operation.makes_store
        context = admitted(self, self.caller, operation.allowed, campaign)
        return perform(operation, replace(context, note=note), arguments)

    def repository(self, key: str) -> Repository:
        return self._repositories.get(key) or self._repositories.setdefault(
            key, self.database.records(key)
        )

    def await_batch(self, key: str) -> None:
        driver.advance(self.repository(key), self.runner)

    def prediction_runner(self) -> Runner:
        return self.runner

    def changed(self, key: str) -> None:
        """With no server, this program sends what is due. `close` waits for one try at each."""
        repository = self.repository(key)
        if repository.has_subscriptions:
            with self._lock:
                if not self._notifier:
                    self._notifier = Notifier(self.database)
                    self._opened.callback(self._notifier.close, wait=True)
            self._notifier.look_at(repository)

    def close(self) -> None:
        self._opened.close()
