"""All the campaigns in one store."""

import os
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, Self

from evohedra.state import upgrades
from evohedra.state.repository import Repository, name_taken, now
from evohedra.store import open_store
from evohedra.store.base import Change as Change
from evohedra.store.base import Heading as Heading
from evohedra.store.base import Store
from evohedra_schemas.errors import ConflictError, InputError, NotFoundError
from evohedra_schemas.explain import suggest
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import FORMAT, SERVER, CampaignRecord, CampaignState, Record

HIDDEN = ("deleted", "incomplete")
TIME_TO_COMPLETE = timedelta(days=1)
"""After this, a copy or a restore is taken to have been cut short."""

Visible = Callable[[Heading], object]


def new_key() -> str:
    return secrets.token_hex(6)


class Database:
    """An open store. Give it as the `store` of several campaigns to let them share a connection."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.location = store.location
        """Where it is, fit to be shown: without a password."""
        self.shared = Repository(store, SERVER)
        """The records that belong to no campaign.

        :meta private:
        """

    @classmethod
    def open(cls, location: str | os.PathLike[str] | None = None, create: bool = False) -> Self:
        """A file or a URL; by default what EVOHEDRA_STORE names, or else evohedra.db."""
        return cls(open_store(location, create))

    def names(self, state: CampaignState | None = None) -> list[str]:
        """The campaigns: all, or those in this state."""
        return sorted(one.full_name for one in self.headings() if state in (None, one.state))

    def repository(self, name: str) -> Repository:
        """The records of the campaign of this name."""
        repository = self.records(self.find(name).key)
        repository.campaign()
        return repository

    def close(self) -> None:
        self._store.close()

    # The rest is for Evohedra's own use.

    def headings(self, name: str | None = None, hidden: bool = False) -> list[Heading]:
        """:meta private:"""
        return [one for one in self._store.campaigns(name) if (one.state in HIDDEN) == hidden]

    def find(self, full_name: str, is_visible: Visible = lambda heading: True) -> Heading:
        """A name needs its group only where several are visible. Others might as well not exist.

        :meta private:
        """
        found = list(filter(is_visible, self.named(full_name)))
        found = [one for one in found if one.full_name == full_name] or found
        if len(found) > 1:
            listed = " or ".join(sorted(one.full_name for one in found))
            raise ConflictError(f"Several groups have a campaign {full_name!r}. Say {listed}.")
        if not found:
            known = filter(is_visible, self.headings())
            hint = suggest(
                full_name, [one.full_name if ":" in full_name else one.name for one in known]
            )
            raise NotFoundError(f"There is no campaign {full_name!r} in {self.location}.{hint}")
        return found[0]

    def named(self, full_name: str, hidden: bool = False) -> list[Heading]:
        """:meta private:"""
        group, _, name = full_name.rpartition(":")
        return [one for one in self.headings(name, hidden) if group in ("", one.group)]

    def records(self, key: str, sees_hidden: bool = False) -> Repository:
        """Nothing is read yet.

        :meta private:
        """
        return Repository(self._store, key, sees_hidden)

    def serve(self) -> None:
        """Says that this program sees to what follows from its own writes, and polls `changes`.

        :meta private:
        """
        self._store.is_served = True
        self.location = "this server"  # Its callers need not know where its files are.

    def changes(self, since: float) -> dict[str, Change]:
        """By campaign, for at least those that were written to from the stamp `since` on.

        :meta private:
        """
        return self._store.changes(since)

    def require_free(self, group: str | None, name: str) -> None:
        """The store itself settles a race, but does not know the names of old campaigns.

        :meta private:
        """
        for taken in (one for one in self.headings(name) if one.group == group):
            raise name_taken(self.records(taken.key).campaign())

    def create(self, problem: Problem, group: str | None = None) -> Repository:
        """:meta private:"""
        self.require_free(group, problem.name)
        return self._insert(new_key(), problem, group=group)

    def begin(self, problem: Problem, group: str | None, key: str) -> Repository:
        """A campaign that nobody else sees until it is given another state.

        :meta private:
        """
        expires = now() + TIME_TO_COMPLETE
        return self._insert(key, problem, group=group, state="incomplete", expires=expires)

    @contextmanager
    def completing(self, repository: Repository) -> Iterator[None]:
        """If what was begun is refused, nothing is left of it.

        :meta private:
        """
        try:
            yield
        except (InputError, ConflictError):
            self.purge(repository.key)
            raise

    def complete(self, repository: Repository, campaign: CampaignRecord, origin: str) -> None:
        """:meta private:"""
        if campaign.format < FORMAT:
            campaign = upgrades.upgraded(self._store, campaign)
        repository.amend(
            lambda begun: dict(campaign) | {"version": begun.version, "origin": origin}
        )

    def insert_as_they_are(self, records: Sequence[Record]) -> None:
        """With the logs that they have.

        :meta private:
        """
        self._store.insert(records)

    def purge(self, key: str) -> None:
        """:meta private:"""
        self._store.purge(key)

    def _insert(self, key: str, problem: Problem, **fields: Any) -> Repository:
        record = CampaignRecord(campaign=key, id=key, problems=(problem,), created=now(), **fields)
        repository = self.records(key, sees_hidden=bool(record.expires))
        if not repository.insert([record]):
            raise name_taken(record)
        repository.name = problem.name
        return repository
