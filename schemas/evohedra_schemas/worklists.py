"""What a robot or a person has to pipette to make a plate."""

from evohedra_schemas.base import Contract


class Transfer(Contract):
    """One liquid into one well."""

    source: str
    """Where the liquid stands."""
    liquid: str
    """The name of the stock solution or the solvent."""
    plate: str
    """The plate that the well is on."""
    well: str
    """Such as `A1`."""
    microlitres: float
    """The volume."""
    id: str
    """The id of the job in that well."""


class LiquidNeeded(Contract):
    """How much of one stock solution or solvent a plate takes."""

    liquid: str
    """Its name."""
    concentration: str | None
    """As the table of stock solutions gives it."""
    used: float
    """The microlitres that go into wells."""
    prepare: float
    """The microlitres to have ready, which include the dead volumes."""


class Worklist(Contract):
    """The transfers that make some jobs, and the liquids that they take.

    Example:
        >>> pipetting = Pipetting(
        ...     stocks=[StockSolution(name="NaCl (mM)", concentration="2 M")],
        ...     well_volume="200 uL",
        ...     min_volume="2 uL",
        ...     solvent="water",
        ... )
        >>> problem = Problem(
        ...     name="salt",
        ...     objectives=[Objective(name="activity", goal="maximize")],
        ...     variables=[Continuous(name="NaCl (mM)", bounds=(0, 500))],
        ...     pipetting=pipetting,
        ... )
        >>> with Campaign.create(problem, "lab.db") as salt:
        ...     worklist = salt.worklist(salt.add({"NaCl (mM)": 150}))
        >>> [(one.liquid, one.well, one.microlitres) for one in worklist.transfers]
        [('water', 'A1', 185.0), ('NaCl (mM)', 'A1', 15.0)]
    """

    transfers: tuple[Transfer, ...]
    """In the order in which to do them: first the solvent, and then stock by stock."""
    liquids: tuple[LiquidNeeded, ...]
    """What to prepare."""
    protocol: str | None
    """The same as a protocol for an Opentrons robot, if one can do it."""
    notes: tuple[str, ...]
    """Which jobs are left out, and why there is no protocol."""
