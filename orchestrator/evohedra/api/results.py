"""Operations that store, mend and give out results."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import Field

from evohedra.analysis import browsing, history
from evohedra.analysis import results as measured
from evohedra.api.base import Context, Download, find, on_campaign
from evohedra.api.downloads import of_sheet
from evohedra.engine import driver
from evohedra.import_export import exports, plates
from evohedra.jobs import revisions as revising
from evohedra.operations import learning, telling
from evohedra.state import sources
from evohedra.tables.source import Source
from evohedra.tables.writing import Format
from evohedra_schemas.base import Label
from evohedra_schemas.errors import InputError
from evohedra_schemas.exchange import Outcome, Receipt, SheetReceipt
from evohedra_schemas.history import History, HistoryFilter
from evohedra_schemas.http import (
    MAX_ITEMS,
    MAX_PROBLEM_BYTES,
    Ids,
    Origin,
    RelatedCampaign,
    RowQuery,
    Rows,
)
from evohedra_schemas.pairs import split_pairs
from evohedra_schemas.roles import LOOK, WORK
from evohedra_schemas.status import Revision

Outcomes = Annotated[Sequence[Outcome], Field(max_length=MAX_ITEMS)]
Newest = Annotated[int | None, Field(description="Refuse if this is not the newest. 0 for none.")]
Pairs = Annotated[list[str] | None, Field(description="NAME=COLUMN")]
Cells = Annotated[
    Mapping[Label, Annotated[str, Field(max_length=500)]],
    Field(min_length=1, description="As in a sheet, by name. An empty result is taken back."),
]


@on_campaign("POST", "/tell", WORK)
def tell(context: Context, results: Outcomes) -> Receipt:
    """Stores results. If one is bad, or contradicts a stored one, none is stored."""
    return telling.tell(context.repository, results, correct=False, note=context.note)


@on_campaign("POST", "/correct", WORK)
def correct(context: Context, results: Outcomes) -> Receipt:
    """Replaces results. The earlier values are kept as revisions."""
    return telling.tell(context.repository, results, correct=True, note=context.note)


@on_campaign("POST", "/jobs/{id}/result", WORK, action="correct")
def type_result(context: Context, id: str, cells: Cells, revision: Newest = None) -> Receipt:
    """Stores or corrects one result, from text as it would stand in a sheet."""
    return telling.tell_typed(context.repository, id, cells, context.note, revision)


@on_campaign("POST", "/plate", WORK, action="tell", is_costly=True)
def tell_plate(
    context: Context,
    body: Source,
    dry_run: bool = False,
    skip_bad: bool = False,
    correct: bool = False,
    map: Pairs = None,
    plate: Annotated[str | None, Field(description="Of a file that goes by wells.")] = None,
) -> SheetReceipt:
    """Stores the results on a plate. The body is the CSV file or workbook itself."""
    receipt = plates.tell(
        context.repository,
        body,
        _columns(context, map),
        dry_run=dry_run,
        skip_bad=skip_bad,
        correct=correct,
        note=context.note,
        plate=plate,
    )
    driver.tidy(context.repository)
    return receipt


@on_campaign("POST", "/import", WORK, is_costly=True)
def import_(
    context: Context,
    body: Source,
    map: Pairs = None,
    dry_run: bool = False,
    skip_bad: bool = False,
    source: Annotated[str | None, Field(description="The related campaign they are from.")] = None,
    plate: Annotated[str | None, Field(description="The column of plates or days.")] = None,
) -> SheetReceipt:
    """Stores earlier results. The body is the CSV file or workbook itself."""
    return telling.import_results(
        context.repository,
        body,
        _columns(context, map),
        dry_run=dry_run,
        skip_bad=skip_bad,
        source=source,
        plate=plate,
    )


@on_campaign("POST", "/exclude", WORK)
def exclude(context: Context, ids: Ids, undo: bool = False) -> None:
    """Keeps results from the models and from being the best, or with `undo` lets them back."""
    revising.exclude(context.repository, ids, context.note, undo)
    driver.tidy(context.repository)


@on_campaign("POST", "/confirm", WORK)
def confirm(context: Context, ids: Ids, revision: Newest = None) -> None:
    """Vouches for results that are suspect, or that meet the target and may be noise."""
    revising.confirm(context.repository, ids, context.note, revision)
    driver.tidy(context.repository)


@on_campaign("GET", "/revisions", LOOK)
def revisions(context: Context, id: str) -> list[Revision]:
    """Every value that a job's result has had."""
    return measured.history(context.repository, id)


@on_campaign("GET", "/related", LOOK, is_costly=True)
def related(context: Context) -> dict[str, int]:
    """The related campaigns that it does not learn from yet, each with its number of results."""
    database, own = context.database, context.repository
    others = (one for one in database.headings() if one.key != own.key and context.caller.sees(one))
    return learning.related(own, (database.records(one.key) for one in others))


@on_campaign("GET", "/origin", LOOK, is_costly=True)
def origin(context: Context) -> Origin:
    """What a campaign of another store needs in order to learn from this one."""
    return learning.as_origin(context.repository)


@on_campaign("POST", "/learn", WORK, is_costly=True, max_bytes=MAX_PROBLEM_BYTES)
def learn(context: Context, body: RelatedCampaign, dry_run: bool = False) -> SheetReceipt:
    """Copies the results of a related campaign. They teach, and are never the best."""
    other = body.campaign
    if isinstance(other, str):
        beside = (one for one in context.database.named(other) if context.caller.sees(one))
        own = [one.full_name for one in beside if one.group == context.campaign.group]
        key = find(context.host, context.caller, own[0] if own else other).key
        other = learning.as_origin(context.database.records(key))
    return learning.learn_from(context.repository, other, body.columns, body.source, dry_run)


@on_campaign("POST", "/forget", WORK)
def forget(context: Context, source: Label, others: Sequence[Label] = ()) -> None:
    """Stops learning from a related campaign, and from any others."""
    sources.forget(context.repository, [source, *others], context.note)
    driver.tidy(context.repository)


@on_campaign("GET", "/rows", LOOK)
def rows(context: Context, query: RowQuery) -> Rows:
    """Some rows of the export, sorted and filtered."""
    return browsing.page(context.repository, query)


@on_campaign("GET", "/export", LOOK, is_costly=True)
def export(context: Context, format: Format = "csv", model_only: bool = False) -> Download:
    """Every recipe with its result, as a sheet."""
    repository = context.repository
    return of_sheet(exports.export(repository, model_only), repository.name, format)


@on_campaign("GET", "/export/rows", LOOK, is_costly=True)
def export_rows(context: Context, model_only: bool = False) -> list[dict[str, Any]]:
    """The same as JSON."""
    return exports.export(context.repository, model_only).dicts()


@on_campaign("GET", "/history", LOOK, is_costly=True)
def history_(context: Context, query: HistoryFilter) -> History:
    """Who changed what, when and why."""
    return history.of_campaign(context.database, context.repository, query)


@on_campaign("GET", "/history/{format}", LOOK, is_costly=True)
def history_file(context: Context, format: Format, query: HistoryFilter) -> Download:
    """The same as a sheet, with a row for each value that changed."""
    entries = history_.function(context, query).entries
    return of_sheet(history.as_sheet(entries), f"{context.repository.name}-history", format)


def _columns(context: Context, pairs: Sequence[str] | None) -> dict[str, str]:
    """From pairs NAME=COLUMN, where both sides may hold an equals sign."""
    campaign = context.campaign
    columns: dict[str, str] = {}
    for pair in pairs or []:
        try:
            columns |= split_pairs([pair], campaign.problem, campaign.renames.columns)
        except InputError:
            name, equals, column = pair.partition("=")
            if not equals:
                raise
            columns[name] = column  # The table's reader knows more names, and refuses others.
    return columns
