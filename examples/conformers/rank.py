"""Gather the molecules into one table, the most drug-like first."""

import csv
import json
import sys
from pathlib import Path

molecules, ranking = map(Path, sys.argv[1:])
rows = [json.loads(path.read_text()) for path in molecules.glob("*/properties.json")]
with ranking.open("w", newline="") as file:
    table = csv.DictWriter(file, ["name", "qed", "weight", "energy"])
    table.writeheader()
    table.writerows(sorted(rows, key=lambda row: (-row["qed"], row["name"])))
