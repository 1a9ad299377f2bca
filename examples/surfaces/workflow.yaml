# Loads several surfaces through one connection, then measures the layers between them.
#   horus run workflow.yaml --input input.yaml
# A connection cannot leave its process, so these tasks share one, and run together or not at all.
workflow:
  name: layers
  tasks:
    - task: layers.Connect
      name: connect
    - task: layers.LoadSurface
      name: load_surfaces
      map: {over: surfaces, key_as: surface_name, value_as: path}
      depends_on: {database: connect}
    - task: layers.MeasureLayers
      name: measure
      depends_on: {surfaces: load_surfaces}
    - task: layers.Convert
      name: convert
      depends_on: measure
