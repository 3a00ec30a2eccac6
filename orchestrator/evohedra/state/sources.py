"""The earlier campaigns that a campaign learns from. Their rows stay, and only change state."""

from collections import Counter
from collections.abc import Collection, Iterable

from evohedra.state.repository import Repository
from evohedra_schemas.errors import NotFoundError
from evohedra_schemas.explain import suggest
from evohedra_schemas.records import EarlierResult, EarlierState, SourceChange


def counts(repository: Repository) -> dict[str, int]:
    """How many results of each source count. No row is read."""
    stored = Counter(repository.tally_by_key(EarlierResult))
    changed = repository.earlier_states().values() if stored else ()
    stored -= Counter(source for source, state in changed if state != "counts")
    return dict(sorted(stored.items()))


def rows_of(repository: Repository, source: str) -> list[EarlierResult]:
    """Excluded ones too. Each fidelity of a source is one of its own, such as `old (coarse)`."""
    return [
        one
        for one in repository.earlier("counts", "excluded")
        if source in (one.source, one.label or one.source)
    ]


def find(repository: Repository, ids: Collection[str]) -> list[EarlierResult]:
    """Those of the ids that are rows of a source, unless they were removed."""
    found = repository.get(EarlierResult, ids).values()
    changed = repository.earlier_states() if found else {}
    return [one for one in found if changed.get(one.id) != (one.source, "removed")]


def change(
    repository: Repository,
    rows: Iterable[tuple[EarlierResult, EarlierState]],
    note: str | None = None,
) -> None:
    """Gives rows new states, all in one write."""
    wanted = {row.id: (row.source, state) for row, state in rows}
    while wanted:
        number = repository.count(SourceChange) + 1
        known = repository.earlier_states(number - 1)
        new = {
            id: (source, state)
            for id, (source, state) in wanted.items()
            if known.get(id, (source, "counts"))[1] not in (state, "removed")
        }
        record = SourceChange(
            campaign=repository.key, id=str(number), generation=number, rows=new, note=note
        )
        if not new or repository.insert([record]):
            return


def forget(repository: Repository, names: Iterable[str], note: str | None = None) -> None:
    forgotten = []
    for source in names:
        if not (rows := rows_of(repository, source)):
            known = list(counts(repository))
            hint = suggest(source, known) or f" It learns from {', '.join(known) or 'none'}."
            raise NotFoundError(f"{repository.name} has no source {source!r}.{hint}")
        forgotten += rows
    change(repository, ((row, "removed") for row in forgotten), note)
