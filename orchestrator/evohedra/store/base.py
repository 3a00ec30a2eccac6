"""The store interface. It keeps records and knows no business rules."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple, TypeVar

from evohedra_schemas.names import full_name
from evohedra_schemas.records import KINDS, ProblemPart, ProblemVersion, Record

R = TypeVar("R", bound=Record)
Indexed = Literal["state", "tag"]

CHUNK_BYTES = 2**20
"""The size of every chunk of a file but its last. Stored files and dumps depend on it."""
CAMPAIGN_KINDS: tuple[type[Record], ...] = (*KINDS[1:], ProblemPart, ProblemVersion, KINDS[0])
"""All that a campaign may have, with its own record last."""


class Change(NamedTuple):
    """Numbers that grow with the writes to one campaign. The last two may also grow without."""

    stamp: float
    """With any."""
    by_others: float
    """With those of other programs."""
    unserved: float
    """With those of programs that are no servers."""


class Heading(NamedTuple):
    """What the indexes say of a campaign, so that thousands are listed without reading one."""

    key: str
    name: str
    group: str | None
    state: str
    generation: int

    @classmethod
    def of(cls, key: str, tag: str, state: str, generation: int) -> "Heading":
        """One that has not been read since format 3 has no tag."""
        name, group, *_ = (tag or f"{key}:").split(":")
        return cls(key, name, group or None, state, generation)

    @property
    def full_name(self) -> str:
        return full_name(self.group, self.name)


class Contents(ABC):
    """The contents of files, as chunks that are numbered from 0. A write may be repeated."""

    @abstractmethod
    def write(self, key: str, number: int, chunk: bytes) -> None: ...

    @abstractmethod
    def read(self, key: str, number: int) -> bytes:
        """Empty if there is no such chunk."""

    @abstractmethod
    def delete(self, key: str) -> None: ...

    @abstractmethod
    def keys(self, campaign: str) -> list[str]:
        """Those that have a chunk, and begin with the campaign's key and a slash."""

    def complete(self, key: str, name: str, size: int) -> None:  # noqa: B027
        """For a store that also lists whole files, for other programs to find."""


class Store(ABC):
    """A write that has returned is on disk. Each record's write is atomic; a batch need not be.

    All the records of one call are of one kind and one campaign. Any thread may call.
    A write also loses if it would give two campaigns the same `lookup_key`.
    """

    location: str
    """Where the store is, fit to be shown: without a password."""
    contents: Contents
    is_served: bool = False
    """Whether a server has it open. Its writes may then be stamped at its next `changes`."""

    @abstractmethod
    def insert(self, records: Sequence[R]) -> list[R]:
        """Adds the records whose ids are free, and returns those."""

    @abstractmethod
    def replace(self, records: Sequence[R], durable: bool = True) -> list[R]:
        """Replaces each record whose stored version is still its own. Returns the new versions.

        A write that is not `durable` may be lost in a crash, and so need not wait for the disk.
        """

    @abstractmethod
    def delete(self, kind: type[Record], campaign: str, ids: Collection[str]) -> None:
        """Removes those of the records that exist. It is never used on a job or a result."""

    @abstractmethod
    def get(self, kind: type[R], campaign: str, ids: Collection[str]) -> dict[str, R]:
        """Those of the records that exist."""

    @abstractmethod
    def find(
        self,
        kind: type[R],
        campaign: str,
        *,
        states: Collection[str] | None = None,
        generation: int | None = None,
        tag: str | None = None,
        limit: int | None = None,
    ) -> list[R]:
        """The matching records, by generation and then by id."""

    @abstractmethod
    def ids(self, kind: type[Record], campaign: str) -> list[str]: ...

    @abstractmethod
    def tally(self, kind: type[Record], campaign: str, by: Indexed = "state") -> dict[str, int]:
        """How many records are in each state, or have each tag."""

    @abstractmethod
    def campaigns(self, name: str | None = None) -> list[Heading]:
        """All, or those of this name in any group."""

    @abstractmethod
    def purge(self, campaign: str) -> None:
        """Removes all that a campaign has, and its own record last."""

    @abstractmethod
    def changes(self, since: float, campaign: str | None = None) -> dict[str, Change]:
        """By campaign, for at least those that were written to from the stamp `since` on.

        Stamps only grow, so one query tells a server which of all its campaigns to look at.
        """

    @abstractmethod
    def verify(self) -> None:
        """Looks for damage that reading records would not show. It may read the whole store."""

    @abstractmethod
    def close(self) -> None: ...

    def one(self, kind: type[R], campaign: str, id: str) -> R | None:
        return self.get(kind, campaign, [id]).get(id)


def bumped(record: R) -> R:
    return record.model_copy(update={"version": record.version + 1})
