"""Amounts, concentrations and volumes in the units that people write, converted by Pint."""

import functools
import itertools
import re
from typing import Any

import pint

from evohedra_schemas.errors import InputError

_UNIT = r"(%|[^\W\d_]+[23]?)( ?/ ?[^\W\d_]+[23]?)?"
"""Only a unit or a quotient of two. Pint would work out any arithmetic, however long it took."""
_QUANTITY = re.compile(rf"(?P<number>[\d.]+([eE][+-]?\d{{1,2}})?)? *(?P<unit>{_UNIT})?")
_SPELLINGS = str.maketrans({"\u00d7": "x", "\u00b3": "3", "\u03bc": "u", "\u00b5": "u"})


@functools.cache
def _registry() -> Any:
    registry: Any = pint.UnitRegistry()
    registry.define("fold = 1 = x = X")  # As in a 10 x buffer.
    registry.define("cm3 = milliliter")
    registry.define("dm3 = liter")
    return registry


def quantity(text: str) -> pint.Quantity:
    """A number, a unit or both, such as `2.5 mg/mL`."""
    plain = re.sub(r"\(?\b(v/v|vol)\b\)?", "", text.translate(_SPELLINGS)).strip()
    if per_volume := re.fullmatch(r"(.*)% *\(?w/v\)?", plain):
        return quantity(f"{per_volume[1]} g/dL")
    try:
        if not (plain and (parts := _QUANTITY.fullmatch(plain))):
            raise ValueError
        found: pint.Quantity = _registry().Quantity(
            float(parts["number"] or 1), parts["unit"] or ""
        )
    except (ValueError, pint.PintError):
        raise InputError(
            f"{text!r} is not an amount that can be converted. Write it like 0.5 mM, 2 mg/mL, "
            "10 uL or 5 %."
        ) from None
    return found


def microlitres(volume: float | str) -> float:
    if not isinstance(volume, str):
        return volume
    if not (found := quantity(volume)).check("[volume]"):
        raise InputError(f"{volume!r} is not a volume. Write it like 200 uL.")
    return _number(found)


def stock_volume(
    amount: str, concentration: str | None, well: float, molar_mass: float | None
) -> float:
    """The microlitres of a stock solution that bring this amount into a well of `well` uL.

    The amount may be a volume, a concentration in the full well, or a mass or number of moles.
    """
    wanted = quantity(amount)
    if wanted.check("[volume]"):
        return _number(wanted)
    strength = quantity(concentration or "1")
    if not strength.magnitude:
        raise InputError("its concentration is 0.")
    if wanted.dimensionless and (str(wanted.units) == "fold") != (str(strength.units) == "fold"):
        raise InputError(f"{amount} cannot be made from {concentration or 'a pure liquid'}.")
    mass = _registry().Quantity(molar_mass or 1, "g/mol")
    for scale, power in itertools.product(
        (_registry().Quantity(well, "uL"), 1), (0, 1, -1) if molar_mass else (0,)
    ):
        if (volume := wanted * scale * mass**power / strength).check("[volume]"):
            return _number(volume)
    raise InputError(
        f"{amount} cannot be made from {concentration or 'a pure liquid'}. Give it a concentration "
        "in like units, or a molar mass."
    )


def _number(volume: pint.Quantity) -> float:
    return float(f"{volume.m_as('uL'):.14g}")
