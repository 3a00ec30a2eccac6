"""Takes results as outcomes, as typed cells, and from imported tables."""

from collections.abc import Iterator, Mapping, Sequence

from evohedra.engine import driver
from evohedra.import_export import earlier, imports
from evohedra.jobs import intake
from evohedra.jobs.revisions import revisions
from evohedra.sheets import exported, recipes
from evohedra.sheets.results import Told, std_names
from evohedra.state import versions
from evohedra.state.repository import Repository
from evohedra.tables.cells import FAULT, UNMAKEABLE, fold
from evohedra.tables.source import Source
from evohedra_schemas.errors import ConflictError, InputError
from evohedra_schemas.exchange import Outcome, Receipt, SheetReceipt


def tell(
    repository: Repository, outcomes: Sequence[Outcome], correct: bool, note: str | None
) -> Receipt:
    """Stores all the results or, if one is bad, none."""
    receipt = intake.take(repository, outcomes, "correct" if correct else "refuse", note=note)
    driver.tidy(repository)
    return receipt


def tell_typed(
    repository: Repository,
    id: str,
    typed: Mapping[str, str],
    note: str | None = None,
    based_on: int | None = None,
) -> Receipt:
    """Corrects a job's result or doses by cells as they would stand in a sheet.

    An empty result is taken back. It is refused if `based_on` is not the newest revision.
    """
    history = revisions(repository, [id]).get(id, [])
    if based_on not in (None, len(history)):
        raise ConflictError(f"Someone else has changed {id} meanwhile. Nothing was stored.")
    campaign = repository.campaign()
    problem = campaign.problem
    objectives = [objective.name for objective in problem.measured]
    cells = {campaign.renames.columns.get(name, name): text for name, text in typed.items()}
    of_results = [*objectives, *std_names(problem)]
    retract = tuple(name for name in of_results if name in cells and not cells[name].strip())
    cells = {name: text for name, text in cells.items() if name not in retract}
    words = {fold(cells[name]) for name in objectives if name in cells}
    named = [one for one in problem.measured if one.name in cells]
    levels = [{fold(level) for level in one.levels or ()} for one in named]
    is_level = any(words & own for own in levels)
    # Beside the level fail, the reader of results asks what `failed` means.
    is_level |= words == {FAULT} and all("fail" in own for own in levels)
    word = words.pop() if words in ({FAULT}, {UNMAKEABLE}) and not is_level else None
    stored = Told()
    if word:
        cells = {name: text for name, text in cells.items() if name not in of_results}
    elif history and not history[-1].retracted:
        last = history[-1]
        stored.values = {name: one for name, one in last.values.items() if name not in retract}
        stored.bounds = {name: one for name, one in last.bounds.items() if name not in retract}

    doses, told = recipes.read_correction(problem, cells, stored) if cells else ({}, stored)
    if not (word or doses or told.values or (retract and history)):
        raise InputError(f"{id}: no result was given. Nothing was stored.")
    outcome = Outcome(
        id=id,
        point=doses,
        **told.for_outcome(problem),
        error="corrected to failed" if word == FAULT else None,
        instrument_fault=word == FAULT,
        unmakeable=word == UNMAKEABLE,
        retract=retract,
    )
    return tell(repository, [outcome], correct=True, note=note)


def import_results(
    repository: Repository,
    file: Source,
    columns: Mapping[str, str],
    *,
    dry_run: bool = False,
    skip_bad: bool = False,
    source: str | None = None,
    plate: str | None = None,
) -> SheetReceipt:
    """`source` is the name of the related campaign that they are from, if they are not its own."""
    if source is not None and plate:
        raise InputError("A source's plates are not learned. Leave out the plate or the source.")
    if source is None:
        receipt = _import_own(repository, file, columns, dry_run, skip_bad, plate)
    else:
        receipt = earlier.import_results(repository, file, source, columns, dry_run, skip_bad)
    driver.tidy(repository)
    return receipt


def _import_own(
    repository: Repository,
    file: Source,
    columns: Mapping[str, str],
    dry_run: bool,
    skip_bad: bool,
    plate: str | None,
) -> SheetReceipt:
    """The sources in an export become sources here too."""
    campaign = repository.campaign()
    problem = versions.with_former_fidelities(campaign.problems)
    table, found = imports.open_table(file, problem, columns, campaign.renames)
    imports.drop_own_rows(repository, table, problem, found)
    exported.drop_blanks(table)
    sources = exported.split_sources(table, file.decimal)
    grown: set[str] = set()

    def import_sources(dry_run: bool) -> Iterator[str]:
        for name, (frame, excluded) in sources.items():
            header = set(map(fold, frame.rows[0]))
            mapping = {ours: theirs for ours, theirs in columns.items() if fold(theirs) in header}
            names = [mapping.get(one.name, one.name) for one in problem.measured]
            former = [old for old, new in campaign.renames.names.items() if new in names]
            teaches = not header.isdisjoint(map(fold, names + former))
            if not (teaches and problem.search.method.models.candidates):
                yield f"the source {name} is left out, since it could teach this campaign nothing"
                continue
            receipt = earlier.import_results(
                repository, frame, name, mapping, dry_run, skip_bad, excluded=excluded
            )
            if receipt.measured:
                grown.add(name)
            yield f"the source {name}: {receipt.summary}"

    notes = list(import_sources(dry_run=True))  # So that a mistake in one stores nothing.
    receipt = imports.import_results(repository, table, found, dry_run, skip_bad, plate)
    if not dry_run:
        notes = list(import_sources(dry_run=False))
    return receipt.model_copy(
        update={"notes": (*receipt.notes, *notes), "sources": tuple(sorted(grown))}
    )
