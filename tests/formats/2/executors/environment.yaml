dependencies: [rdkit]
