workflow:
  name: stored
  tasks:
    - {task: steps.Nothing, name: nothing}
    - {task: steps.Seed, name: seed, depends_on: nothing}
    - {task: steps.Double, name: double, depends_on: seed}
    - {task: steps.Boxed, name: boxed, depends_on: double}
    - {task: steps.Wrapped, name: wrapped, depends_on: [boxed, content]}
    - {task: steps.Make, name: made, depends_on: seed}
    - {task: steps.Long, name: long, depends_on: seed}
    - {task: steps.Count, name: count, map: {over: pages, key_as: key, value_as: path}}
    - {task: steps.Shift, name: shift, map: {over: numbers, key_as: index, value_as: n}}
    - {task: steps.Count, name: fixed, map: {over: pages, key_as: key, value_as: path}}
    - {task: steps.Whole, name: whole, depends_on: fixed}
    - task: steps.Add
      name: add
      depends_on: {listed: {collect: [seed, [boxed, content]]}, named: {collect: {twice: double}}}
    - {workflow: inner.yaml, name: nested, depends_on: add}
    - task: steps.Total
      name: total
      depends_on:
        nothing: nothing
        boxed: boxed
        wrapped: wrapped
        made: made
        long: [long, content]
        counts: count
        whole: whole
        shifted: shift
        added: [add, n]
        nested: nested
