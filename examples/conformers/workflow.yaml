kind: horus_workflow
name: Conformer screen

_rdkit: &rdkit
  kind: uv_python_environment
  requirements: [rdkit==2026.9.3]

tasks:
  - kind: horus_map
    id: embed
    name: Find each molecule's lowest conformer
    over: { input_id: library, as: molecule, key: name }
    on_item_failure: collect_all
    inputs:
      - { kind: table, id: library, path: library.csv, columns: { name: str, smiles: str } }
    outputs:
      - { kind: folder, id: out, path: results/molecules }
    runtime: { kind: python_script, script: embed.py, args: "${molecule.name} ${molecule.smiles} $out" }
    executor: *rdkit

  - kind: horus_task
    id: rank
    name: Rank by drug-likeness
    inputs:
      - { kind: folder, id: molecules, path: results/molecules }
    outputs:
      - { kind: file, id: ranking, path: results/ranking.csv }
    runtime: { kind: python_script, script: rank.py, args: $molecules $ranking }
    executor: *rdkit

edges:
  - { source: embed, source_output: out, target: rank, target_input: molecules }
