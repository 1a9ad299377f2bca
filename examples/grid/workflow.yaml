# One run for each pair of a rate and a number of years. A new rate costs its own pairs alone.
kind: horus_workflow
name: grid

tasks:
  - kind: horus_map
    id: grow
    name: Compound growth
    over: { input_id: rates, as: rate, key: value }
    cross:
      - { input_id: spans, as: years, key: value }
    inputs:
      - { kind: json, id: rates, path: rates.json }
      - { kind: json, id: spans, path: years.json }
    outputs:
      - { kind: folder, id: grown, path: results/grown }
    runtime:
      kind: command
      command: |
        awk -v r=${rate.value} -v n=${years.value} 'BEGIN { printf "%s,%s,%.2f\n", r, n, (1 + r) ^ n }' > $grown/row.csv
    executor: { kind: shell }

  - kind: horus_task
    id: tabulate
    name: One table
    inputs:
      - { kind: folder, id: grown, path: results/grown }
    outputs:
      - { kind: file, id: table, path: results/growth.csv }
    runtime: { kind: command, command: "{ echo rate,years,factor; cat $grown/*/*/row.csv; } > $table" }
    executor: { kind: shell }
