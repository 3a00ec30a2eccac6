"""How recipes are made from stock solutions, by a robot or by hand."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from evohedra_schemas.base import Contract, Label, ListOf
from evohedra_schemas.field_types import Positive, Size

MAX_STOCKS = 1000

Volume = Annotated[Size | Label, Field(union_mode="left_to_right")]
"""Text such as `0.2 mL`, or a number of microlitres."""
Pipette = Literal[
    "p20_single_gen2",
    "p300_single_gen2",
    "p1000_single_gen2",
    "flex_1channel_50",
    "flex_1channel_1000",
]


class StockSolution(Contract):
    """One liquid that recipes are made from.

    Example:
        >>> salt = StockSolution(name="NaCl", concentration="2 M")
        >>> enzyme = StockSolution(name="enzyme", amount="10 uL")
    """

    name: Label
    """The variable, component or label that it supplies. With any other name it goes into every
    well."""
    concentration: Label | None = None
    """Such as `0.5 M`, `20 mg/mL` or `10 x`. A pure liquid needs none."""
    amount: Label | None = None
    """How much a well gets: the name of a variable, or a fixed amount such as `5 mM` or `10 uL`.
    By default it is the variable of the same name."""
    molar_mass: Positive | None = None
    """In g/mol. It is needed only to convert between masses and moles."""
    source: Label | None = None
    """What the worklist calls its place, such as `rack 1, A3`. By default, its name."""


class Dispense(Contract):
    """The volume of one stock solution in a well, with all units converted."""

    stock: str
    """The name of the stock solution."""
    microlitres: float
    """The volume for each unit of `of`, or else the whole volume."""
    of: str | None = None
    """The variable or component that says how much."""
    category: str | None = None
    """The categorical variable that must have the stock's name as its label."""


class Volumes(Contract):
    """All the volumes of a problem's pipetting, in microlitres."""

    well: float
    """What every well is filled to."""
    least: float
    """The smallest volume that can be dispensed."""
    resolution: float
    """Every volume is a multiple of this."""
    dead: float | None
    """What cannot be drawn from a source, if that is given."""
    dispenses: tuple[Dispense, ...]
    """One for each stock solution that is used."""


class Pipetting(Contract):
    """Makes every suggestion one that can be pipetted, and gives each plate a worklist.

    Example:
        >>> pipetting = Pipetting(
        ...     stocks=[StockSolution(name="NaCl", concentration="2 M")],
        ...     units={"NaCl": "mM"},
        ...     well_volume="200 uL",
        ...     min_volume="2 uL",
        ...     solvent="water",
        ... )
    """

    stocks: Annotated[ListOf[StockSolution], Field(min_length=1, max_length=MAX_STOCKS)] | Label
    """The stock solutions, or the path of a table with a row for each."""
    well_volume: Volume
    """What every well is filled to, such as `200 uL`. A bare number is in microlitres."""
    min_volume: Volume
    """The smallest volume that can be dispensed."""
    resolution: Volume | None = None
    """Every volume is a multiple of this. By default it is the largest power of ten that is at most
    a tenth of `min_volume`."""
    solvent: Label | None = None
    """The liquid that fills each well up, or the categorical variable that chooses it. Without one,
    the stock solutions must fill the well themselves."""
    units: dict[Label, Label] = {}
    """The unit of each variable or mixture, such as `mM` or `uL`. A name that ends like `(mM)`
    needs none, nor does a mixture of pure liquids that fills the well."""
    wells: Literal[24, 48, 96, 384, 1536] = 96
    """The size of the plate."""
    dead_volume: Volume | None = None
    """What cannot be drawn from a source. By default, 100 uL of a tube and 1.5 mL of a trough."""
    pipettes: Annotated[ListOf[Pipette], Field(min_length=1, max_length=2)] = (
        "p20_single_gen2",
        "p300_single_gen2",
    )
    """The pipettes of an Opentrons robot, on its left and its right mount."""
    labware: Annotated[str, Field(pattern=r"^[a-z0-9_.]+$")] | None = None
    """What Opentrons calls the plate. By default it is Corning's flat one of that size."""
    volumes: Volumes | None = None
    """Evohedra works this out from the rest when the problem is stored. Leave it out."""

    @model_validator(mode="after")
    def _check_pipettes(self) -> Self:
        if len({name.startswith("flex") for name in self.pipettes}) > 1:
            raise ValueError("pipettes: one is for an OT-2, and the other for a Flex.")
        return self
