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
METHOD = 4
"""Raise it when a column changes its meaning, or the validator its verdict on what was made."""

log = logging.getLogger("evohedra")


@dataclass(frozen=True)
class _Known:
    table: "ResultTable"
    digest: str
    problem_version: int
    pages: int
    """How many pages the table's first rows were read from or written to."""
    ids_seen: int = 0
    """The table has a row for this many of the repository's first `known_ids`."""


def result_table(repository: Repository, campaign: CampaignRecord) -> "ResultTable":
    """Of every measurement, under the campaign's newest problem. The same until one is added."""
    with repository.ranking_lock:
        known = _known(repository, campaign)
        ids = repository.known_ids(Measurement)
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
    pages = [ResultTable.unpacked(page.columns) for page in repository.find(ResultPage, key=digest)]
    table = ResultTable.of(repository, campaign, []).followed_by(pages)
    return _Known(table, digest, version, len(pages))


def _saved(repository: Repository, known: _Known) -> _Known | None:
    """Stores the pages that have filled. None if another program did, whose rows may differ."""
    filled = len(known.table) // PAGE_ROWS
    for number in range(known.pages, filled):
        page = ResultPage(
            campaign=repository.name,
            id=f"{known.digest}-{number}",
            digest=known.digest,
            columns=known.table[number * PAGE_ROWS : (number + 1) * PAGE_ROWS].packed(),
        )
        try:
            if not repository.insert([page]):
                return None
        except StoreError as error:  # A store that is full or read-only can still be looked at.
            log.warning("The next command will have to read the results again. %s", error)
            return replace(known, pages=number)
    return replace(known, pages=filled)


def _digest(campaign: CampaignRecord) -> str:
    """Of all that a row depends on besides its measurement."""
    today = campaign.problem
    has_changed = not all(versions.same_space(one, today) for one in campaign.problems)
    columns = list(versions.with_labels_of(campaign.problems, []).columns)
    text = f"{METHOD} {has_changed} {columns} {today.model_dump_json(exclude={'search'})}"
    return hashlib.sha256(text.encode()).hexdigest()
