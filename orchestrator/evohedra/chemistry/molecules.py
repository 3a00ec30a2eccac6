"""What RDKit says of a molecule. It is imported only when a campaign is created or drawn."""

import importlib.util
import math

from evohedra_schemas.descriptors import MAX_SMILES_CHARS
from evohedra_schemas.errors import InputError

PROPERTIES = (
    "exactmw", "amw", "lipinskiHBA", "lipinskiHBD", "NumRotatableBonds", "NumHBD", "NumHBA",
    "NumHeavyAtoms", "NumAtoms", "NumHeteroatoms", "NumAmideBonds", "FractionCSP3", "NumRings",
    "NumAromaticRings", "NumAliphaticRings", "NumSaturatedRings", "NumHeterocycles",
    "NumAromaticHeterocycles", "NumSaturatedHeterocycles", "NumAliphaticHeterocycles",
    "NumSpiroAtoms", "NumBridgeheadAtoms", "NumAtomStereoCenters",
    "NumUnspecifiedAtomStereoCenters", "labuteASA", "tpsa", "CrippenClogP", "CrippenMR", "chi0v",
    "chi1v", "chi2v", "chi3v", "chi4v", "chi0n", "chi1n", "chi2n", "chi3n", "chi4n",
    "hallKierAlpha", "kappa1", "kappa2", "kappa3", "Phi",
)  # fmt: skip
"""Size, polarity, rings and shape. They predict as well as all of RDKit's 2D descriptors, in a
tenth of the time."""
PICTURE_SIZE = (220, 150)


def is_available() -> bool:
    return importlib.util.find_spec("rdkit") is not None


class Calculator:
    def __init__(self) -> None:
        if not is_available():
            raise InputError(
                "SMILES need RDKit. Install it with `pip install rdkit`, or with Evohedra's extra "
                "`chem`."
            )
        from rdkit.Chem import rdMolDescriptors

        self._properties = rdMolDescriptors.Properties(list(PROPERTIES))

    def properties(self, smiles: str) -> list[float] | None:
        """In the order of `PROPERTIES`, with NaN for a gap. None if the SMILES is not valid."""
        molecule = _parse(smiles)
        if molecule is None:
            return None
        values = self._properties.ComputeProperties(molecule)
        return [value if math.isfinite(value) else math.nan for value in values]


def is_smiles(text: str) -> bool:
    return _parse(text) is not None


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


def _parse(smiles: str) -> object | None:
    from rdkit import Chem, rdBase

    # RDKit would take what follows a space for a name, and "CC O" for ethane.
    if len(smiles) > MAX_SMILES_CHARS or len(smiles.split()) != 1 or not smiles.isascii():
        return None
    with rdBase.BlockLogs():
        molecule: object | None = Chem.MolFromSmiles(smiles)
    return molecule
