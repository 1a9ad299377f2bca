workflow:
  name: stored
  tasks:
    - {task: steps.Read, name: read, map: {over: pages, key_as: key, value_as: path}}
    - {task: steps.Join, name: join, depends_on: {pages: read}}
