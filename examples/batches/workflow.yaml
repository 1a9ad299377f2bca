# Split a file into batches, work on each batch, and gather the results.
#
#   horus compile workflow.yaml -o Snakefile && snakemake -j 4
kind: horus_workflow
name: batches

artifacts:
  - { kind: file, id: readings, path: readings.txt }

tasks:
  - kind: horus_task
    id: split
    name: One file for each station
    inputs:
      - { kind: file, id: readings, path: readings.txt }
    outputs:
      - { kind: folder, id: stations, path: results/stations }
    runtime:
      kind: command
      command: |
        mkdir $stations
        while read -r station value; do echo "$value" >> $stations/"$station"; done < $readings
    executor: { kind: shell }

  - kind: horus_map
    id: average
    name: The mean of each station
    over: { input_id: stations, as: batch, key: name }
    inputs:
      - { kind: folder, id: stations, path: results/stations }
    outputs:
      - { kind: folder, id: means, path: results/means }
    runtime:
      kind: command
      command: |
        awk -v name=${batch.key} '{ sum += $1 } END { printf "%s %.1f\n", name, sum / NR }' $batch > $means/mean.txt
    executor: { kind: shell }

  - kind: horus_task
    id: summarize
    name: All means in one file
    inputs:
      - { kind: folder, id: means, path: results/means }
    outputs:
      - { kind: file, id: summary, path: results/summary.txt }
    runtime: { kind: command, command: "cat $means/*/mean.txt > $summary" }
    executor: { kind: shell }

edges:
  - { source: artifact-readings, source_output: readings, target: split, target_input: readings }
  - { source: split, source_output: stations, target: average, target_input: stations }
  - { source: average, source_output: means, target: summarize, target_input: means }
