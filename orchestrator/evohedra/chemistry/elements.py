"""Properties of the elements, from the library mendeleev."""

import functools
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pandas import DataFrame

LAST_ELEMENT = 98
"""Californium. Little is known of the heavier ones, and nobody mixes them."""
_COLUMNS = {
    "atomic_number": "atomic number",
    "period": "period",
    "group_id": "group",
    "pettifor_number": "Pettifor number",
    "covalent_radius_cordero": "covalent radius",
    "en_pauling": "electronegativity",
    "electron_affinity": "electron affinity",
    "dipole_polarizability": "polarizability",
    "density": "density",
    "heat_of_formation": "heat of atomisation",
}
_GROUP_OF_THE_F_BLOCK = 3
_SYMBOL = re.compile(r"[A-Z][a-z]?")


@functools.cache
def properties() -> "DataFrame":
    """A row for each symbol, with NaN where a value is not known."""
    from mendeleev.fetch import fetch_table

    elements = fetch_table("elements").set_index("atomic_number", drop=False).loc[:LAST_ELEMENT]
    table = elements[list(_COLUMNS)].rename(columns=_COLUMNS)
    table["group"] = table["group"].fillna(_GROUP_OF_THE_F_BLOCK)

    energies = fetch_table("ionizationenergies").query("ion_charge == 0")
    table["ionisation energy"] = energies.groupby("atomic_number")["ionization_energy"].first()
    transitions = fetch_table("phasetransitions")
    table["melting point"] = transitions.groupby("atomic_number")["melting_point"].max()
    states = fetch_table("oxidationstates").query("category == 'main'")
    by_element = states.groupby("atomic_number")["oxidation_state"]
    table["lowest oxidation state"] = by_element.min()
    table["highest oxidation state"] = by_element.max()
    for shell in "spdf":
        counts = elements["electronic_configuration"].str.findall(rf"\d{shell}(\d*)")
        table[f"outer {shell} electrons"] = [sum(int(one or 1) for one in row) for row in counts]
    return table.set_index(elements["symbol"]).astype(float)


def are_symbols(labels: Sequence[str]) -> bool:
    # The pattern comes first, since it spares loading the table for most problems.
    return all(map(_SYMBOL.fullmatch, labels)) and set(labels) <= set(properties().index)
