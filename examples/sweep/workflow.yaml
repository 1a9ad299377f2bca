# Finds where the logistic map is chaotic, with one CPU-bound item for each growth rate.
#   horus run workflow.yaml --input input.yaml -j 4
# Add a point to input.yaml, and only that item and the summary run.
workflow:
  name: sweep
  tasks:
    - task: logistic.Measure
      name: measure
      map: {over: points, key_as: label, value_as: [rate, start], max_concurrency: 4}
    - task: logistic.Summarise
      depends_on: {exponents: measure}
