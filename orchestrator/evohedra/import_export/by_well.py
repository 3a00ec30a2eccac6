"""Finds the jobs that a plate reader's wells stand for, and so makes a plate of its file."""

import math
import re
import statistics
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from evohedra.jobs.revisions import revisions
from evohedra.jobs.transitions import OPEN, UNSPENT
from evohedra.sheets.readouts import Readout
from evohedra.state.repository import Repository
from evohedra.tables.cells import Raw, Row, fold
from evohedra.tables.numbers import is_percentage, read_number, without_side
from evohedra.tables.source import FrameSource, Source
from evohedra_schemas.errors import InputError
from evohedra_schemas.mistakes import Sentence
from evohedra_schemas.records import Job, Measurement, PlateRecord
from evohedra_schemas.wells import WellPosition

Pairs = list[tuple[Raw, float]]
"""For each well, a cell of the file and the result that is stored."""

SAME_PLATE_CORRELATION = 0.9
_PLATE_NAME = re.compile(r"(?<![a-z\d])g\d+-\d+(?!\d)")


@dataclass
class _WellPlate:
    size: int
    is_assumed: bool
    jobs: dict[str, Job] = field(default_factory=dict)
    """By well."""

    def outside(self, wells: Iterable[str]) -> list[str]:
        own = {WellPosition.of_slot(slot, self.size).well for slot in range(self.size)}
        return [well for well in wells if well not in own]


def as_plate(
    repository: Repository, file: Source, readout: Readout, plate: str | None, correct: bool
) -> tuple[FrameSource, list[str]]:
    """The readout with the id of each well's job, and notes on how it was read."""
    plates = _well_plates(repository)
    if not plates:
        cause = f"it goes by wells, and no job of {repository.name} has one."
        raise InputError(Sentence.of(cause, "wells", where=file.name))
    stated = [found[0] for text in readout.plates if (found := _PLATE_NAME.findall(text.lower()))]
    if plate or len(stated) < len(readout.rows):
        _refuse_several_plates(file, readout)
        in_file_name = _PLATE_NAME.findall(file.name.lower())
        if not (plate := plate or next(reversed(in_file_name), None)):
            plate = _likely_plate(repository, file, readout, plates, correct)
            if not plates[plate].is_assumed:
                _refuse_larger_plate(file, readout, plate, plates[plate])
        stated = [plate] * len(readout.rows)
    names = [_known(file, name, plates) for name in stated]
    for name in (name for name in dict.fromkeys(names) if plates[name].is_assumed):
        wells = [well for own, (well, _) in zip(names, readout.rows, strict=True) if own == name]
        _refuse_other_layout(file, wells, name, plates[name])
    header: Row = ["id", *(f"{name}_" if fold(name) == "id" else name for name in readout.header)]
    rows, row_names = [header], []
    for name, (well, cells) in zip(names, readout.rows, strict=True):
        if job := plates[name].jobs.get(well):
            rows.append([job.id, *cells])
            row_names.append(f"well {well}")
    listed = ", ".join(dict.fromkeys(names))
    if not row_names:
        raise InputError(f"{file.name}: none of its wells has a job on the plate {listed}.")
    notes = [*readout.notes, f"the wells are those of the plate {listed}"]
    if idle := len(readout.rows) - len(row_names):
        notes.append(f"wells left out for having no job: {idle:,}")
    frame = FrameSource(file.name, b"", decimal=file.decimal, rows=rows, row_names=row_names)
    return frame, notes


def _well_plates(repository: Repository) -> dict[str, _WellPlate]:
    """By name, from the oldest. A rejected job's well may have been given to another."""
    records = sorted(repository.find(PlateRecord), key=lambda record: record.generation)
    jobs = repository.get(Job, [id for record in records for id in record.places])
    plates: dict[str, _WellPlate] = {}
    for record in records:
        for id, place in record.places.items():
            if jobs[id].state not in UNSPENT:
                name = place.plate_name(record.generation)
                plate = plates.setdefault(name, _WellPlate(record.size, record.is_assumed))
                plate.jobs[place.well] = jobs[id]
    return plates


def _known(file: Source, name: str, plates: Mapping[str, _WellPlate]) -> str:
    if name.lower() not in plates:
        newest = ", ".join(list(plates)[-5:])
        raise InputError(f"{file.name}: there is no plate {name!r}. The newest are {newest}.")
    return name.lower()


def _refuse_several_plates(file: Source, readout: Readout) -> None:
    if len(named := sorted(set(readout.plates) - {""})) > 1:
        raise InputError(
            f"{file.name}: it has the plates {named[0]!r} and {named[1]!r}. Call them as the "
            "campaign does, such as g1-1, or tell each by itself."
        )


def _refuse_larger_plate(file: Source, readout: Readout, name: str, plate: _WellPlate) -> None:
    if outside := plate.outside(well for well, _ in readout.rows):
        cause = (
            f"it has the well {outside[-1]}, and the plate {name} has only {plate.size} wells. "
            "Go on only if it is that plate, with each job in the well that it was given."
        )
        raise InputError(Sentence.of(cause, "well-plate", where=file.name))


def _refuse_other_layout(file: Source, wells: list[str], name: str, plate: _WellPlate) -> None:
    """The upgrade had to guess this plate's size, and with another one each job lies elsewhere."""
    in_file, with_jobs = set(wells), plate.jobs.keys()
    if plate.outside(wells) or (in_file - with_jobs and with_jobs - in_file):
        cause = (
            f"its wells do not fit the plate {name}, which was open during the upgrade and is "
            f"taken to have {plate.size} wells."
        )
        raise InputError(Sentence.of(cause, "printed-wells", where=file.name))


def _likely_plate(
    repository: Repository,
    file: Source,
    readout: Readout,
    plates: Mapping[str, _WellPlate],
    correct: bool,
) -> str:
    """The one that has these results already, or else the only one that waits for them.

    A file that is told twice, a second reading or a correction must not fill the next plate.
    """
    if len(plates) == 1:
        return next(iter(plates))
    ids = [job.id for plate in plates.values() for job in plate.jobs.values()]
    stored = {id: history[-1] for id, history in revisions(repository, ids).items()}
    problem = repository.campaign().problem
    told = {one.name for one in problem.measured} & set(readout.header)
    alike = []
    for name, plate in reversed(list(plates.items())):
        results = {well: stored[job.id] for well, job in plate.jobs.items() if job.id in stored}
        pairs = _pairs(readout, results)
        if any(map(_are_mostly_equal, pairs)):
            return name
        if any(map(_are_correlated, pairs)):
            alike.append(name)

    def waits(job: Job) -> bool:
        result = stored.get(job.id)
        return job.state in OPEN or bool(result and result.values and told - result.values.keys())

    waiting = [name for name, plate in plates.items() if any(map(waits, plate.jobs.values()))]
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
    raise InputError(Sentence.of(cause, "well-plate", where=file.name))


def _pairs(readout: Readout, results: Mapping[str, Measurement]) -> list[Pairs]:
    """For each column of the readout, its cells beside the stored results of the same wells."""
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


def _are_correlated(pairs: Pairs) -> bool:
    """As two readings of one plate do, whatever the blank or the calibration."""
    known = [(min(numbers, key=abs), value) for cell, value in pairs if (numbers := _numbers(cell))]
    read, stored = ([pair[side] for pair in known] for side in (0, 1))
    can_tell = min(len(set(read)), len(set(stored))) > 2
    return can_tell and statistics.correlation(read, stored) > SAME_PLATE_CORRELATION


def _numbers(cell: Raw) -> list[float]:
    """What it shows with either decimal mark, since the file's own is not settled yet."""
    return [number for mark in ".," if (number := _number(cell, mark)) is not None]


def _number(cell: Raw, mark: str) -> float | None:
    try:
        return read_number(without_side(cell), lambda text: {mark})
    except ValueError:
        return None


def _shows(cell: Raw, value: float) -> bool:
    """A percentage may have been stored as a fraction."""
    shown_as = [value, 100 * value] if is_percentage(without_side(cell)) else [value]
    return any(math.isclose(number, one) for number in _numbers(cell) for one in shown_as)
