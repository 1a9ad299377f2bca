# One run for each row of a sample sheet. Editing a row, or the file that it names, reruns that sample alone.
kind: horus_workflow
name: sample_sheet

tasks:
  - kind: horus_map
    id: measure
    name: GC content of the reads that are long enough
    over: { input_id: samples, as: row, key: sample }
    on_item_failure: collect_all
    inputs:
      - kind: table
        id: samples
        path: samples.csv
        columns: { sample: str, reads: file, shortest: int }
    outputs:
      - { kind: folder, id: measured, path: results/measured }
    runtime:
      kind: command
      command: |
        awk -v sample=${row.sample} -v shortest=${row.shortest} '
          length >= shortest { bases += length; gc += gsub(/[GC]/, "") }
          END { printf "%s,%.2f\n", sample, gc / bases }' ${row.reads} > $measured/gc.csv
    executor: { kind: shell }

  - kind: horus_task
    id: tabulate
    name: One table
    inputs:
      - { kind: folder, id: measured, path: results/measured }
    outputs:
      - { kind: file, id: table, path: results/gc.csv }
    runtime: { kind: command, command: "{ echo sample,gc; cat $measured/*/gc.csv; } > $table" }
    executor: { kind: shell }
