"""All the campaigns in one store."""

import os
from typing import Self

from evohedra.state.repository import Repository, now
from evohedra.store import open_store
from evohedra.store.base import Change as Change
from evohedra.store.base import Store
from evohedra_schemas.errors import ConflictError
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignRecord, CampaignState, Generation


class Database:
    """An open store. Give it as the `store` of several campaigns to let them share a connection."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.location = store.location
        """Where it is, fit to be shown: without a password."""

    @classmethod
    def open(cls, location: str | os.PathLike[str] | None = None, create: bool = False) -> Self:
        """A file or a URL; by default what EVOHEDRA_STORE names, or else evohedra.db."""
        return cls(open_store(location, create))

    def names(self, state: CampaignState | None = None) -> list[str]:
        """The campaigns: all, or those in this state."""
        return self._store.campaigns(state)

    def serve(self) -> None:
        """Says that this program sees to what follows from its own writes, and polls `changes`."""
        self._store.is_served = True

    def changes(self, since: float) -> dict[str, Change]:
        """By campaign, for at least those that were written to from the stamp `since` on."""
        return self._store.changes(since)

    def repository(self, name: str) -> Repository:
        """The records of one campaign. Nothing is read yet, so it need not exist."""
        return Repository(self._store, name)

    def create(self, problem: Problem) -> Repository:
        name = problem.name
        repository = self.repository(name)
        record = CampaignRecord(campaign=name, id=name, problems=(problem,), created=now())
        # Generations with no campaign are what a restore that was cut short leaves behind.
        if repository.find(Generation, limit=1) or not repository.insert([record]):
            raise ConflictError(
                f"There is already a campaign {name!r} in {self.location}. "
                "Open it, or give this one another name."
            )
        return repository

    def close(self) -> None:
        self._store.close()
