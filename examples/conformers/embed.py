"""Write one molecule's lowest conformer of ten, and its properties."""

import json
import sys
from pathlib import Path

from rdkit import Chem
from rdkit.Chem import QED, Descriptors, rdDistGeom, rdForceFieldHelpers

name, smiles, out = sys.argv[1:]
flat = Chem.MolFromSmiles(smiles)
if flat is None:
    sys.exit(f"`{smiles}` is not valid SMILES")

molecule = Chem.AddHs(flat)
molecule.SetProp("_Name", name)
rdDistGeom.EmbedMultipleConfs(molecule, numConfs=10, randomSeed=7)
energies = [energy for _, energy in rdForceFieldHelpers.MMFFOptimizeMoleculeConfs(molecule, maxIters=2000)]
Chem.MolToMolFile(molecule, f"{out}/conformer.mol", confId=energies.index(min(energies)))

properties = {"qed": QED.qed(flat), "weight": Descriptors.MolWt(flat), "energy": min(energies)}
Path(out, "properties.json").write_text(json.dumps({"name": name} | {k: round(v, 2) for k, v in properties.items()}))
