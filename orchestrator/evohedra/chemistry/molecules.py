"""What RDKit says of a molecule. It is imported only when a campaign is created or drawn."""

import functools
import hashlib
import importlib.util
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from evohedra_schemas.descriptors import FINGERPRINT, MAX_SMILES_CHARS, SMILES
from evohedra_schemas.errors import InputError
from evohedra_worker import Floats

Row = list[float] | None
"""A molecule's descriptors, or None if its SMILES is not valid."""

PROPERTIES = (
    "exactmw", "amw", "lipinskiHBA", "lipinskiHBD", "NumRotatableBonds", "NumHBD", "NumHBA",
    "NumHeavyAtoms", "NumAtoms", "NumHeteroatoms", "NumAmideBonds", "FractionCSP3", "NumRings",
    "NumAromaticRings", "NumAliphaticRings", "NumSaturatedRings", "NumHeterocycles",
    "NumAromaticHeterocycles", "NumSaturatedHeterocycles", "NumAliphaticHeterocycles",
    "NumSpiroAtoms", "NumBridgeheadAtoms", "NumAtomStereoCenters",
    "NumUnspecifiedAtomStereoCenters", "labuteASA", "tpsa", "CrippenClogP", "CrippenMR", "chi0v",
    "chi1v", "chi2v", "chi3v", "chi4v", "chi0n", "chi1n", "chi2n", "chi3n", "chi4n",
    "hallKierAlpha",
)  # fmt: skip
"""Size, polarity, rings and shape, for the models and for formulas. Kier's kappa indices and Phi
are left out. They divide by a count of paths that is nearly 0 in small molecules and salts: kappa3
is 2 for ethanol, and 1,129 for isopropanol."""
MAX_FINGERPRINTED = 20_000
"""A larger catalogue gets no fingerprints, which would slow every message to a worker."""
MIN_FOR_ALL_CORES = 5000
"""Fewer molecules are done before other processes have started."""
CHUNK = 500
PICTURE_SIZE = (220, 150)
_SAMPLED_TEXTS = 50
_ISOTOPE = re.compile(r"\[\d")
_STRUCTURE = re.compile(r"[=(\[]|c\d|CC.")
"""What abbreviations lack: a double bond, a branch, an ion, an aromatic ring or a chain."""


def is_available() -> bool:
    return importlib.util.find_spec("rdkit") is not None


def columns(molecules: int) -> tuple[str, ...]:
    """What is computed for a variable with so many molecules."""
    return PROPERTIES + FINGERPRINT * (molecules <= MAX_FINGERPRINTED)


def described(smiles: Sequence[str], names: Sequence[str]) -> Iterator[Row]:
    """A row of these columns for each, from all cores if there are many."""
    if not is_available():
        raise InputError(
            "SMILES need RDKit. Install it with `pip install rdkit`, or with Evohedra's extra "
            "`chem`."
        )
    if len(smiles) < MIN_FOR_ALL_CORES:
        yield from _rows(names, smiles)
        return
    from loky import ProcessPoolExecutor
    from rich.console import Console
    from rich.progress import track

    chunks = [smiles[first : first + CHUNK] for first in range(0, len(smiles), CHUNK)]
    console = Console(stderr=True)
    with ProcessPoolExecutor(env={"OPENBLAS_NUM_THREADS": "1"}) as pool:
        for rows in track(
            pool.map(functools.partial(_rows, names), chunks),
            f"Describing {len(smiles):,} molecules",
            total=len(chunks),
            console=console,
            transient=True,
            disable=not console.is_terminal,
        ):
            yield from rows


def _rows(names: Sequence[str], smiles: Sequence[str]) -> list[Row]:
    calculator = Calculator()
    found = (calculator.properties(one, FINGERPRINT[0] in names) for one in smiles)
    return [None if one is None else [one.get(name, math.nan) for name in names] for one in found]


class Calculator:
    def __init__(self) -> None:
        from rdkit import Chem
        from rdkit.Chem import rdFingerprintGenerator, rdMolDescriptors

        self._water = Chem.MolFromSmarts("[OX2H2]")
        self._properties = rdMolDescriptors.Properties(list(PROPERTIES))
        self._morgan = rdFingerprintGenerator.GetMorganGenerator(radius=1)

    def properties(self, smiles: str, with_fingerprint: bool = True) -> dict[str, float] | None:
        """By name, without those that are undefined. None if the SMILES is not valid."""
        molecule = _parse(smiles)
        if molecule is None:
            return None
        values = self._computed(molecule)
        if _ISOTOPE.search(smiles):
            # Deuterium would count as a part of the skeleton. It changes only the mass.
            masses = {name: values[name] for name in ("exactmw", "amw")}
            molecule = _without_isotopes(molecule)
            values = self._computed(molecule) | masses
        # RDKit's patterns for hydrogen bonds match an OH group, but not water.
        waters = len(molecule.GetSubstructMatches(self._water))
        values["NumHBD"] += waters
        values["NumHBA"] += waters
        if with_fingerprint:
            values |= zip(FINGERPRINT, self._fingerprint(molecule), strict=True)
        return {name: value for name, value in values.items() if math.isfinite(value)}

    def _fingerprint(self, molecule: Any) -> list[float]:
        """A random projection of the roots of how often each atom occurs with its neighbours.

        It keeps the distances between molecules, and does not depend on the rest of the catalogue.
        """
        counts = self._morgan.GetSparseCountFingerprint(molecule).GetNonzeroElements()
        projected = np.sqrt(list(counts.values())) @ np.array([_signs(one) for one in counts])
        return list(projected)

    def _computed(self, molecule: Any) -> dict[str, float]:
        return dict(zip(PROPERTIES, self._properties.ComputeProperties(molecule), strict=True))


@functools.lru_cache(maxsize=4096)
def _signs(fragment: int) -> Floats:
    """By a hash, since no release of a library may change them."""
    digest = hashlib.shake_128(str(fragment).encode()).digest(len(FINGERPRINT) // 8)
    return 2.0 * np.unpackbits(np.frombuffer(digest, np.uint8)) - 1


def is_smiles(text: str) -> bool:
    return _parse(text) is not None


def holds_smiles(header: str, texts: Sequence[str]) -> bool:
    """Whether most of a column's texts are SMILES. It takes RDKit to tell.

    Short labels such as CO or N are valid SMILES by chance, so then the header must say so.
    """
    sample = texts[:_SAMPLED_TEXTS]
    is_likely = SMILES in header.lower() or any(map(_STRUCTURE.search, sample))
    return is_likely and is_available() and 2 * sum(map(is_smiles, sample)) > len(sample)


def picture(smiles: str) -> str | None:
    """The structural formula as SVG."""
    molecule = _parse(smiles) if is_available() else None
    if molecule is None:
        return None
    from rdkit.Chem.Draw import rdMolDraw2D

    drawer = rdMolDraw2D.MolDraw2DSVG(*PICTURE_SIZE)
    rdMolDraw2D.PrepareAndDrawMolecule(drawer, molecule)
    drawer.FinishDrawing()
    return str(drawer.GetDrawingText())


def _parse(smiles: str) -> Any | None:
    from rdkit import Chem, rdBase

    if not (0 < len(smiles) <= MAX_SMILES_CHARS and smiles.isascii() and smiles.isprintable()):
        return None
    # After a space may come an extension such as |&1:1|, but no name, or "CC O" would be ethane.
    settings: Any = Chem.SmilesParserParams()
    settings.parseName = False
    with rdBase.BlockLogs():
        return Chem.MolFromSmiles(smiles, settings)


def _without_isotopes(molecule: Any) -> Any:
    from rdkit import Chem

    plain = Chem.Mol(molecule)
    for atom in plain.GetAtoms():
        atom.SetIsotope(0)
    return _parse(Chem.MolToSmiles(plain)) or molecule
