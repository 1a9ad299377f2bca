workflow:
  name: inner
  tasks:
    - {task: steps.Double, name: first}
    - {task: steps.Double, name: second, depends_on: first}
    - task: steps.Add
      name: sum
      depends_on: {listed: {collect: [first]}, named: {collect: {other: second}}}
