"""Keeps a campaign's result table up to date, and in the store for the next program.

A measurement never changes, so a stored page of the table cannot go stale while the problem stays.
It can only lack newer measurements, and just those are read. The pages are never needed: any that
are missing are computed again.
"""

import hashlib
import logging
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from evohedra.state import versions
from evohedra.state.repository import Repository
from evohedra_schemas.errors import StoreError
from evohedra_schemas.records import CampaignRecord, Measurement, ResultPage

if TYPE_CHECKING:
    from evohedra.state.result_table import ResultTable

PAGE_ROWS = 1000
"""A program reads fewer records than this beside the pages, in some tens of milliseconds."""
METHOD = 7
"""Raise it when a column changes its meaning, or the validator its verdict on what was made."""

log = logging.getLogger("evohedra")


@dataclass(frozen=True)
class _Known:
    table: "ResultTable"
    digest: str
    problem_version: int
    pages: int
    """How many pages the table's first rows were read from or written to."""
    next_page: int
    """The number of the next one. Some pages of a problem that has come back may be gone."""
    ids_seen: int = 0
    """The table has a row for this many of the repository's first `known_ids`."""


def result_table(
    repository: Repository, campaign: CampaignRecord, count: int | None = None
) -> "ResultTable":
    """Of every measurement, under the campaign's newest problem. The same until one is added.

    `count` spares a query to a caller who knows how many there were a moment ago.
    """
    with repository.ranking_lock:
        known = _known(repository, campaign)
        ids = repository.known_ids(Measurement, count)
        new = ids[known.ids_seen :]
        if not known.ids_seen:
            in_pages = set(known.table.id)
            new = [id for id in new if id not in in_pages]
        known = replace(known, ids_seen=len(ids))
        if new:
            added = known.table.of(repository, campaign, repository.measured(new))
            known = replace(known, table=known.table.followed_by([added]))
        repository.cache["result table"] = _saved(repository, known) if new else known
        return known.table


def _known(repository: Repository, campaign: CampaignRecord) -> _Known:
    """What this program has already, or else what the store has."""
    from evohedra.state.result_table import ResultTable  # Most commands start without numpy.

    version = len(campaign.problems)
    known: _Known | None = repository.cache.get("result table")
    if known and known.problem_version == version:
        return known
    digest = _digest(campaign)
    if known and known.digest == digest:
        return replace(known, problem_version=version)
    stored = repository.find(ResultPage, key=digest)
    pages = [ResultTable.unpacked(page.columns) for page in stored]
    table = ResultTable.of(repository, campaign, []).followed_by(pages)
    last = max((int(page.id.rpartition("-")[2]) for page in stored), default=-1)
    return _Known(table, digest, version, len(pages), last + 1)


def _saved(repository: Repository, known: _Known) -> _Known | None:
    """Stores the pages that have filled. None if another program did, whose rows may differ."""
    while (first := known.pages * PAGE_ROWS) + PAGE_ROWS <= len(known.table):
        page = ResultPage(
            campaign=repository.key,
            id=f"{known.digest}-{known.next_page}",
            digest=known.digest,
            columns=known.table[first : first + PAGE_ROWS].packed(),
        )
        try:
            if not repository.insert([page]):
                return None
        except StoreError as error:  # A store that is full or read-only can still be looked at.
            log.warning("The next command will have to read the results again. %s", error)
            break
        known = replace(known, pages=known.pages + 1, next_page=known.next_page + 1)
    return known


def remove_unused(repository: Repository, campaign: CampaignRecord) -> None:
    """The pages of other versions of the problem."""
    if ids := repository.ids(ResultPage):
        digest = _digest(campaign)
        repository.delete(ResultPage, [id for id in ids if not id.startswith(digest)])


def _digest(campaign: CampaignRecord) -> str:
    """Of all that a row depends on besides its measurement."""
    today = campaign.problem
    has_changed = not all(versions.same_space(one, today) for one in campaign.problems)
    columns = list(versions.with_labels_of(campaign.problems, []).columns)
    text = f"{METHOD} {has_changed} {columns} {today.model_dump_json(exclude={'search'})}"
    return hashlib.sha256(text.encode()).hexdigest()
