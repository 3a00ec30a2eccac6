"""Finds the jobs that a plate reader's wells stand for, and so makes a plate of its file."""

import math
import re
import statistics
from collections import Counter
from collections.abc import Mapping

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
from evohedra_schemas.wells import Place

WellPlate = dict[str, Job]
"""The job in each well."""
Pairs = list[tuple[Raw, float]]
"""For each well, a cell of the file and the result that is stored."""

SAME_PLATE_CORRELATION = 0.9
_PLATE_NAME = re.compile(r"(?<![a-z\d])g\d+-\d+(?!\d)")


def as_plate(
    repository: Repository, source: Source, readout: Readout, plate: str | None, correct: bool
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
        if not named:
            named = [_likely_plate(repository, source, readout, plates, correct)]
            _refuse_larger_plate(repository, source, readout, named[0])
        said = [named] * len(said)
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


def _refuse_larger_plate(
    repository: Repository, source: Source, readout: Readout, name: str
) -> None:
    (size,) = {
        record.size
        for record in repository.find(PlateRecord)
        if any(place.plate_name(record.generation) == name for place in record.places.values())
    }
    wells = {Place.of_slot(slot, size).well for slot in range(size)}
    if outside := [well for well, _ in readout.rows if well not in wells]:
        cause = f"it has the well {outside[-1]}, and the plate {name} has only {size} wells."
        raise InputError(Sentence.of(cause, "well-plate", where=source.name))


def _likely_plate(
    repository: Repository,
    source: Source,
    readout: Readout,
    plates: Mapping[str, WellPlate],
    correct: bool,
) -> str:
    """The one that has these results already, or else the only one that waits for them.

    A file that is told twice, a second reading or a correction must not fill the next plate.
    """
    if len(plates) == 1:
        return next(iter(plates))
    ids = [job.id for plate in plates.values() for job in plate.values()]
    stored = {id: history[-1] for id, history in revisions(repository, ids).items()}
    problem = repository.campaign().problem
    told = {one.name for one in problem.measured} & set(readout.header)
    alike = []
    for name, plate in reversed(list(plates.items())):
        results = {well: stored[job.id] for well, job in plate.items() if job.id in stored}
        pairs = _pairs(readout, results)
        if any(map(_are_mostly_equal, pairs)):
            return name
        alike += [name] * any(map(_go_together, pairs))

    def waits(job: Job) -> bool:
        result = stored.get(job.id)
        return job.state in OPEN or bool(result and result.values and told - result.values.keys())

    waiting = [name for name, plate in plates.items() if any(map(waits, plate.values()))]
    if len(waiting) == 1 and not (correct or alike):
        return waiting[0]
    cause = "it does not say which plate it is of, and "
    if alike:
        cause += f"it looks like a second reading of {alike[0]}."
    elif correct:
        cause += "a correction may be of any."
    elif waiting:
        cause += f"{', '.join(waiting)} all wait for results."
    else:
        cause += "none waits for results."
    raise InputError(Sentence.of(cause, "well-plate", where=source.name))


def _pairs(readout: Readout, results: Mapping[str, Measurement]) -> list[Pairs]:
    """For each of the readout's results."""
    return [
        [
            (cells[column], results[well].values[name])
            for well, cells in readout.rows
            if well in results and name in results[well].values and cells[column] != ""
        ]
        for column, name in enumerate(readout.header)
    ]


def _are_mostly_equal(pairs: Pairs) -> bool:
    """One value in many wells, such as 0, could be on any plate by chance."""
    counts = Counter(cell for cell, _ in pairs)
    usual = {cell for cell, count in counts.most_common(1) if count > 1 and len(counts) > 1}
    telling = [_shows(cell, value) for cell, value in pairs if cell not in usual]
    return 2 * sum(telling) > len(telling)


def _go_together(pairs: Pairs) -> bool:
    """As two readings of one plate do, whatever the blank or the calibration."""
    known = [(min(numbers, key=abs), value) for cell, value in pairs if (numbers := _numbers(cell))]
    read, stored = ([pair[side] for pair in known] for side in (0, 1))
    can_tell = min(len(set(read)), len(set(stored))) > 2
    return can_tell and statistics.correlation(read, stored) > SAME_PLATE_CORRELATION


def _numbers(cell: Raw) -> list[float]:
    return list(meanings(shown(cell).strip("<>% ")).values())


def _shows(cell: Raw, value: float) -> bool:
    numbers = _numbers(cell)
    return any(math.isclose(factor * number, value) for number in numbers for factor in (1, 100))
