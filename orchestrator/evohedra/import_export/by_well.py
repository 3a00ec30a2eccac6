"""Finds the jobs that a plate reader's wells stand for, and so makes a plate of its file."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence

from evohedra.jobs.revisions import revisions
from evohedra.jobs.transitions import OPEN, UNSPENT
from evohedra.sheets.readouts import Readout
from evohedra.state.repository import Repository
from evohedra.tables.cells import Raw, Row, fold, shown
from evohedra.tables.numbers import meanings
from evohedra.tables.source import FrameSource, Source
from evohedra_schemas.errors import InputError
from evohedra_schemas.mistakes import Sentence
from evohedra_schemas.records import Job, Measurement, PlateRecord

WellPlate = dict[str, Job]
"""The job in each well."""

_PLATE_NAME = re.compile(r"(?<![a-z\d])g\d+-\d+(?!\d)")


def as_plate(
    repository: Repository, source: Source, readout: Readout, plate: str | None
) -> tuple[FrameSource, list[str]]:
    """The readout with the id of each well's job, and notes on how it was read."""
    plates = _well_plates(repository)
    if not plates:
        cause = f"it goes by wells, and no job of {repository.name} has one."
        raise InputError(Sentence.of(cause, "wells", where=source.name))
    said = [_PLATE_NAME.findall(text.lower())[:1] for text in readout.plates]
    if plate or not all(said):
        _refuse_several_plates(source, readout)
        named = [plate] if plate else _PLATE_NAME.findall(source.name.lower())[-1:]
        said = [named or [_likely_plate(repository, source, readout, plates)]] * len(said)
    names = [_known(source, name, plates) for (name,) in said]

    header: Row = ["id", *(f"{name}_" if fold(name) == "id" else name for name in readout.header)]
    rows, row_names = [header], []
    for name, (well, cells) in zip(names, readout.rows, strict=True):
        if job := plates[name].get(well):
            rows.append([job.id, *cells])
            row_names.append(f"well {well}")
    listed = ", ".join(dict.fromkeys(names))
    if not row_names:
        raise InputError(f"{source.name}: none of its wells has a job on the plate {listed}.")
    notes = [*readout.notes, f"the wells are those of the plate {listed}"]
    if idle := len(readout.rows) - len(row_names):
        notes.append(f"wells left out for having no job: {idle:,}")
    frame = FrameSource(source.name, b"", decimal=source.decimal, rows=rows, row_names=row_names)
    return frame, notes


def _well_plates(repository: Repository) -> dict[str, WellPlate]:
    """By name, from the oldest. A rejected job's well may have been given to another."""
    records = sorted(repository.find(PlateRecord), key=lambda record: record.generation)
    jobs = repository.get(Job, [id for record in records for id in record.places])
    plates: dict[str, WellPlate] = {}
    for record in records:
        for id, place in record.places.items():
            if jobs[id].state not in UNSPENT:
                plates.setdefault(place.plate_name(record.generation), {})[place.well] = jobs[id]
    return plates


def _known(source: Source, name: str, plates: Mapping[str, WellPlate]) -> str:
    if name.lower() not in plates:
        newest = ", ".join(list(plates)[-5:])
        raise InputError(f"{source.name}: there is no plate {name!r}. The newest are {newest}.")
    return name.lower()


def _refuse_several_plates(source: Source, readout: Readout) -> None:
    if len(named := sorted(set(readout.plates) - {""})) > 1:
        raise InputError(
            f"{source.name}: it has the plates {named[0]!r} and {named[1]!r}. Call them as the "
            "campaign does, such as g1-1, or tell each by itself."
        )


def _likely_plate(
    repository: Repository, source: Source, readout: Readout, plates: Mapping[str, WellPlate]
) -> str:
    """The one that has these results already, or else the only one that waits for them.

    So a file that is told twice never gives the next plate its numbers.
    """
    ids = [job.id for plate in plates.values() for job in plate.values()]
    stored = {id: history[-1] for id, history in revisions(repository, ids).items()}
    problem = repository.campaign().problem
    told = {one.name for one in problem.measured} & set(readout.header)
    for name, plate in reversed(list(plates.items())):
        results = {well: stored[job.id] for well, job in plate.items() if job.id in stored}
        if _has_these_results(readout, results):
            return name

    def waits(job: Job) -> bool:
        result = stored.get(job.id)
        return job.state in OPEN or bool(result and result.values and told - result.values.keys())

    waiting = [name for name, plate in plates.items() if any(map(waits, plate.values()))]
    if len(waiting) == 1 or len(plates) == 1:
        return (waiting or list(plates))[0]
    cause = "it does not say which plate it is of, and "
    cause += f"{', '.join(waiting)} all wait for results." if waiting else "none waits for results."
    raise InputError(Sentence.of(cause, "well-plate", where=source.name))


def _has_these_results(readout: Readout, results: Mapping[str, Measurement]) -> bool:
    """Most of them. One value in many wells, such as 0, could be on any plate by chance."""
    pairs = [
        (cell, results[well].values[name])
        for well, cells in readout.rows
        for name, cell in zip(readout.header, cells, strict=True)
        if well in results and name in results[well].values and cell != ""
    ]
    counts = Counter(cell for cell, _ in pairs)
    usual = {cell for cell, count in counts.most_common(1) if count > 1 and len(counts) > 1}
    telling = [_shows(cell, value) for cell, value in pairs if cell not in usual]
    return 2 * sum(telling) > len(telling)


def _shows(cell: Raw, value: float) -> bool:
    numbers: Sequence[float] = list(meanings(shown(cell).strip("<>% ")).values())
    return any(math.isclose(factor * number, value) for number in numbers for factor in (1, 100))
