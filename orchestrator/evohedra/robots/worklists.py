"""Turns the jobs of a plate into volumes to pipette."""

import codecs
import hashlib
from collections.abc import Collection, Sequence
from pathlib import Path

from evohedra.robots import opentrons
from evohedra.state import files
from evohedra.tables.writing import Sheet
from evohedra_schemas.dosing import Dosing
from evohedra_schemas.errors import ConflictError, InputError
from evohedra_schemas.exchange import OpenJob
from evohedra_schemas.mistakes import Sentence
from evohedra_schemas.pipetting import Pipetting, StockSolution, Volumes
from evohedra_schemas.problem import Problem
from evohedra_schemas.variables import Categorical
from evohedra_schemas.worklists import LiquidNeeded, Transfer, Worklist

_HEADER = ["source", "liquid", "plate", "well", "volume (uL)", "id"]


def require_pipetting(problem: Problem) -> Pipetting:
    if not (problem.pipetting and problem.pipetting.volumes):
        raise InputError(f"{problem.name} has no [pipetting] section, and so no worklist.")
    return problem.pipetting


def worklist(
    problem: Problem, jobs: Sequence[OpenJob], wells: int, retried: Collection[str] = ()
) -> Worklist:
    """For jobs that have wells, on plates of this size. Those of the `retried` need cleaning."""
    pipetting = require_pipetting(problem)
    assert pipetting.volumes
    assert not isinstance(pipetting.stocks, str)
    stocks = {stock.name: stock for stock in pipetting.stocks}
    notes = [f"{job.id} is left out, since it breaks {job.flag}." for job in jobs if job.flag]
    allowed = [job for job in jobs if not job.flag]
    used = ", ".join(f"{job.well} of {job.well_plate}" for job in allowed if job.id in retried)
    caution = ""
    if used:
        caution = f"First empty and clean these wells, which an earlier attempt used: {used}."
        notes.append(caution)
    fills, doses = _transfers(problem, pipetting, pipetting.volumes, stocks, allowed)
    transfers = [*fills, *doses]
    filled = {transfer.id for transfer in transfers}
    for job in (job for job in allowed if job.control and job.id not in filled):
        notes.append(
            f"Fill well {job.well} by hand: the blank {job.control} has no recipe that says "
            "which solvent it gets."
        )
    vessels = opentrons.vessels(transfers, pipetting.volumes.dead)
    protocol = None
    try:
        if transfers:
            protocol = opentrons.protocol(
                problem.name, pipetting, wells, vessels, len(fills), caution
            )
    except InputError as error:
        notes.append(f"There is no Opentrons protocol: {error}")
    liquids = [
        LiquidNeeded(
            liquid=name,
            concentration=stocks[name].concentration if name in stocks else None,
            used=round(sum(one.microlitres for one in transfers if one.liquid == name), 9),
            prepare=sum(vessel.load for vessel in set(vessels.values()) if vessel.liquid == name),
        )
        for name in dict.fromkeys(transfer.liquid for transfer in transfers)
    ]
    return Worklist(
        transfers=tuple(transfers), liquids=tuple(liquids), protocol=protocol, notes=tuple(notes)
    )


def transfers_sheet(worklist: Worklist) -> Sheet:
    return Sheet(_HEADER, [list(dict(transfer).values()) for transfer in worklist.transfers])


def liquids_sheet(worklist: Worklist) -> Sheet:
    header = ["liquid", "concentration", "used (uL)", "prepare (uL)"]
    return Sheet(header, [list(dict(liquid).values()) for liquid in worklist.liquids])


def paths_beside(plate: Path) -> tuple[Path, Path]:
    return plate.parent / f"{plate.stem}-worklist.csv", plate.parent / f"{plate.stem}-opentrons.py"


def require_replaceable(plate: Path) -> None:
    for path, is_ours in zip(paths_beside(plate), (_is_worklist, _is_sealed), strict=True):
        if path.is_file() and not is_ours(path.read_bytes()):
            raise ConflictError(Sentence.of(f"{path} has been changed.", "force"))


def write_beside(plate: Path, worklist: Worklist) -> None:
    table, protocol = paths_beside(plate)
    files.write(table, transfers_sheet(worklist).csv())
    if worklist.protocol:
        files.write(protocol, _sealed(worklist.protocol.encode()))
    else:
        protocol.unlink(missing_ok=True)  # That of an earlier plate must not be run for this one.


def _transfers(
    problem: Problem,
    pipetting: Pipetting,
    volumes: Volumes,
    stocks: dict[str, StockSolution],
    jobs: Sequence[OpenJob],
) -> tuple[list[Transfer], list[Transfer]]:
    """Those of the solvent, and those of the stock solutions."""
    dosing = Dosing(problem, volumes)
    is_chosen = isinstance(problem.columns.get(pipetting.solvent or ""), Categorical)

    def transfer(job: OpenJob, liquid: str, volume: float) -> Transfer:
        source = stocks[liquid].source if liquid in stocks else None
        return Transfer(
            source=source or liquid,
            liquid=liquid,
            plate=str(job.well_plate),
            well=str(job.well),
            microlitres=round(volume, 9),
            id=job.id,
        )

    fills = []
    doses = []
    for job in jobs:
        is_blank = all(value is None for value in job.point.values())
        of_stocks = {} if is_blank else dosing.volumes_of(job.point)
        doses += [transfer(job, stock, volume) for stock, volume in of_stocks.items()]
        if solvent := job.point[str(pipetting.solvent)] if is_chosen else pipetting.solvent:
            fills.append(transfer(job, str(solvent), volumes.well - sum(of_stocks.values())))
    order = {name: number for number, name in enumerate(stocks)}
    fills.sort(key=lambda one: one.liquid)
    doses.sort(key=lambda one: order[one.liquid])
    return fills, doses


def _is_worklist(data: bytes) -> bool:
    lines = data.removeprefix(codecs.BOM_UTF8).splitlines()
    return lines[:1] in ([], [",".join(_HEADER).encode()])


def _sealed(text: bytes) -> bytes:
    """With a checksum in its last line, which shows whether anyone has edited it since."""
    return text + f"# {hashlib.sha256(text).hexdigest()[:16]}\n".encode()


def _is_sealed(data: bytes) -> bool:
    return data == _sealed(data.rpartition(b"# ")[0])
