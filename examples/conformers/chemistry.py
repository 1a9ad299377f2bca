"""Each molecule's lowest conformer of ten and its properties, and their ranking."""

from pathlib import Path

from rdkit import Chem
from rdkit.Chem import QED, Descriptors, rdDistGeom, rdForceFieldHelpers


def embed(name: str, smiles: str, conformer: Path) -> dict:
    flat = Chem.MolFromSmiles(smiles)
    if flat is None:
        raise ValueError(f"`{smiles}` is not valid SMILES")

    molecule = Chem.AddHs(flat)
    molecule.SetProp("_Name", name)
    rdDistGeom.EmbedMultipleConfs(molecule, numConfs=10, randomSeed=7)
    energies = [energy for _, energy in rdForceFieldHelpers.MMFFOptimizeMoleculeConfs(molecule, maxIters=2000)]
    Chem.MolToMolFile(molecule, str(conformer), confId=energies.index(min(energies)))

    properties = {"qed": QED.qed(flat), "weight": Descriptors.MolWt(flat), "energy": min(energies)}
    return {column: round(value, 2) for column, value in properties.items()}


def rank(embed: list[dict]) -> list[dict]:
    """The most drug-like first."""
    rows = sorted(embed, key=lambda row: (-row["qed"], row["name"]))
    return [{column: row[column] for column in ("name", "qed", "weight", "energy")} for row in rows]
