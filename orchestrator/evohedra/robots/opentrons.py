"""Lays a worklist out on the deck of an Opentrons OT-2 or Flex, and writes it as a protocol."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from string import Template
from typing import NamedTuple

from evohedra_schemas.errors import InputError
from evohedra_schemas.pipetting import Pipette, Pipetting
from evohedra_schemas.worklists import Transfer

DECK_SLOTS = 11
TIPS_IN_A_RACK = 96
MAX_TUBES = 3
"""A liquid that needs more goes into troughs, whose dead volume is larger."""


class _PipetteModel(NamedTuple):
    least: float
    most: float
    tips: str


class _Rack(NamedTuple):
    labware: str
    places: list[str]
    capacity: float
    dead_volume: float


_PIPETTES: dict[Pipette, _PipetteModel] = {
    "p20_single_gen2": _PipetteModel(1, 20, "opentrons_96_tiprack_20ul"),
    "p300_single_gen2": _PipetteModel(20, 300, "opentrons_96_tiprack_300ul"),
    "p1000_single_gen2": _PipetteModel(100, 1000, "opentrons_96_tiprack_1000ul"),
    "flex_1channel_50": _PipetteModel(1, 50, "opentrons_flex_96_tiprack_50ul"),
    "flex_1channel_1000": _PipetteModel(5, 1000, "opentrons_flex_96_tiprack_1000ul"),
}
_PLATES = {
    24: "corning_24_wellplate_3.4ml_flat",
    48: "corning_48_wellplate_1.6ml_flat",
    96: "corning_96_wellplate_360ul_flat",
    384: "corning_384_wellplate_112ul_flat",
}
# Opentrons names labware by its maker, its number of wells, its kind and the volume of a well.
_WELLS_IN_NAME = re.compile(r"_(\d{1,3}|1536)(?=_|$)")
_VOLUME_IN_NAME = re.compile(r"_(\d+(?:\.\d+)?)([um])l(?=_|$)")
_TUBES = _Rack(
    "opentrons_24_tuberack_nest_1.5ml_snapcap",
    [f"{row}{column}" for row in "ABCD" for column in range(1, 7)],
    capacity=1500,
    dead_volume=100,
)
_TROUGHS = _Rack(
    "nest_12_reservoir_15ml",
    [f"A{column}" for column in range(1, 13)],
    capacity=15_000,
    dead_volume=1500,
)


@dataclass(eq=False)
class Vessel:
    """A tube or a trough, and how much is drawn from it."""

    liquid: str
    rack: _Rack
    dead_volume: float
    drawn: float = 0

    @property
    def load(self) -> int:
        return math.ceil(self.drawn + self.dead_volume - 1e-6)


def vessels(transfers: Sequence[Transfer], dead_volume: float | None) -> dict[Transfer, Vessel]:
    """The vessel that each transfer draws on, in the order of the transfers."""
    by_liquid: dict[str, list[Transfer]] = {}
    for transfer in transfers:
        by_liquid.setdefault(transfer.liquid, []).append(transfer)
    found: dict[Transfer, Vessel] = {}
    for own in by_liquid.values():
        filled = _filled(own, _TUBES, dead_volume)
        tubes = set(filled.values())
        fits = len(tubes) <= MAX_TUBES and all(tube.load <= _TUBES.capacity for tube in tubes)
        found |= filled if fits else _filled(own, _TROUGHS, dead_volume)
    return {transfer: found[transfer] for transfer in transfers}


def plate_labware(pipetting: Pipetting, wells: int) -> str:
    """What Opentrons calls the plate. Raises if the name shows that the recipes do not fit it.

    A name need not say so, and the protocol therefore checks the labware's definition too.
    """
    labware = pipetting.labware or _PLATES.get(wells)
    if not labware:
        raise InputError(
            f"there is no default labware of {wells:,} wells. Name your plate as labware."
        )
    counts = [int(count) for count in _WELLS_IN_NAME.findall(labware)]
    if counts and wells not in counts:
        raise InputError(
            f"{labware} has {counts[0]:,} wells, and the plate has {wells:,}. "
            "Change wells or labware."
        )
    if pipetting.volumes and (volume := _VOLUME_IN_NAME.search(labware)):
        capacity = round(float(volume[1]) * (1000 if volume[2] == "m" else 1), 6)
        if pipetting.volumes.well > capacity:
            raise InputError(
                f"a well of {labware} holds {capacity:g} uL, and well_volume is "
                f"{pipetting.volumes.well:g} uL. Lower it, or name a deeper plate as labware."
            )
    return labware


def protocol(
    name: str,
    pipetting: Pipetting,
    wells: int,
    vessel_of: Mapping[Transfer, Vessel],
    fills: int,
    pause: str = "",
) -> str:
    """The first `fills` transfers go into empty wells. Raises if the robot cannot do it all.

    With a `pause`, it shows that text and waits for a person before it begins.
    """
    assert pipetting.volumes
    labware = plate_labware(pipetting, wells)
    plates = list(dict.fromkeys(transfer.plate for transfer in vessel_of))
    deck = [(labware, f"plate {plate}") for plate in plates]
    places = _place_vessels(list(dict.fromkeys(vessel_of.values())), deck)
    steps = []
    for number, (transfer, vessel) in enumerate(vessel_of.items()):
        mount, volumes = _trips(transfer.microlitres, pipetting.pipettes)
        target = plates.index(transfer.plate) + 1, transfer.well
        steps += [(mount, places[vessel], target, volume, number < fills) for volume in volumes]
    mounts = _place_tips(pipetting.pipettes, [(step[0], step[-1]) for step in steps], deck)
    if len(deck) > DECK_SLOTS:
        raise InputError(
            f"it needs {len(deck)} slots, and a deck has {DECK_SLOTS}. Use a smaller batch."
        )
    is_flex = pipetting.pipettes[0].startswith("flex")
    text = (resources.files(__package__) / "opentrons_protocol.txt").read_text(encoding="utf-8")
    return Template(text).substitute(
        name=ascii(f"{name} {' '.join(plates)}"),
        robot=ascii("Flex" if is_flex else "OT-2"),
        pause=ascii(pause),
        plates=len(plates),
        wells=wells,
        well_volume=pipetting.volumes.well,
        deck=_listed([(slot, *labware) for slot, labware in enumerate(deck, 1)]),
        pipettes=_listed(mounts),
        liquids=_listed([(vessel.liquid, place, vessel.load) for vessel, place in places.items()]),
        steps=_listed(steps),
    )


def _filled(
    transfers: Sequence[Transfer], rack: _Rack, dead_volume: float | None
) -> dict[Transfer, Vessel]:
    dead = rack.dead_volume if dead_volume is None else dead_volume
    vessel = Vessel(transfers[0].liquid, rack, dead)
    found = {}
    for transfer in transfers:
        if vessel.drawn and vessel.load + transfer.microlitres > rack.capacity:
            vessel = Vessel(transfer.liquid, rack, dead)
        vessel.drawn += transfer.microlitres
        found[transfer] = vessel
    return found


def _place_vessels(
    vessels: Sequence[Vessel], deck: list[tuple[str, str]]
) -> dict[Vessel, tuple[int, str]]:
    """Adds racks to the deck, and gives each vessel's slot and place."""
    places = {}
    for rack, label in ((_TUBES, "tubes"), (_TROUGHS, "troughs")):
        for number, vessel in enumerate(one for one in vessels if one.rack is rack):
            if vessel.load > rack.capacity:
                raise InputError(f"no trough holds {vessel.load:,} uL of {vessel.liquid}.")
            if number % len(rack.places) == 0:
                deck.append((rack.labware, label))
            places[vessel] = len(deck), rack.places[number % len(rack.places)]
    return places


def _place_tips(
    pipettes: Sequence[Pipette], steps: Sequence[tuple[str, bool]], deck: list[tuple[str, str]]
) -> list[tuple[str, str, list[int]]]:
    """Adds as many racks as are needed and fit. Gives each used pipette with its racks' slots."""
    mounted = _mounted(pipettes)
    tips = {
        mount: 1 + sum(not is_fill for used, is_fill in steps if used == mount)
        for mount in mounted
        if any(used == mount for used, _ in steps)
    }
    slots: dict[str, list[int]] = {mount: [] for mount in tips}
    while short := [mount for mount in tips if len(slots[mount]) * TIPS_IN_A_RACK < tips[mount]]:
        mount = min(short, key=lambda mount: len(slots[mount]))
        if slots[mount] and len(deck) >= DECK_SLOTS:
            break  # The protocol pauses for new tips.
        deck.append((_PIPETTES[mounted[mount]].tips, "tips"))
        slots[mount].append(len(deck))
    return [(mount, mounted[mount], racks) for mount, racks in slots.items()]


def _trips(volume: float, pipettes: Sequence[Pipette]) -> tuple[str, list[float]]:
    """The mount of the pipette that needs the fewest trips, and the volume of each."""
    options = [
        (math.ceil(volume / model.most), model.most, mount)
        for mount, name in _mounted(pipettes).items()
        if (model := _PIPETTES[name]).least <= volume
    ]
    if not options:
        raise InputError(f"none of the pipettes can dispense {volume:g} uL.")
    count, _, mount = min(options)
    return mount, [round(volume / count, 6)] * count


def _mounted(pipettes: Sequence[Pipette]) -> dict[str, Pipette]:
    return dict(zip(("left", "right"), pipettes, strict=False))


def _listed(rows: Sequence[object]) -> str:
    """As Python literals, in which the user's names stay text."""
    return "[\n" + "".join(f"    {row!a},\n" for row in rows) + "]"
