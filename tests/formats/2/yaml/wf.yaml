kind: horus_workflow
name: stored
_task: &task {kind: horus_task, name: step, executor: {kind: shell}}
artifacts:
  - {kind: string, id: mark, path: mark.txt, value: "!"}
tasks:
  - <<: *task
    kind: horus_map
    id: square
    over: {input_id: numbers, as: number}
    inputs: [{kind: json, id: numbers, path: numbers.json}]
    outputs: [{kind: folder, id: squares, path: out/squares}]
    runtime: {kind: command, command: 'echo ${task.id} >> "$SCRATCH"; echo $(($(cat $number) * $(cat $number))) > $squares/n'}
  - <<: *task
    id: split
    outputs: [{kind: json, id: words, path: out/words.json}]
    runtime: {kind: command, command: 'echo split >> "$SCRATCH"; echo ''["x", "y"]'' > $words'}
  - id: older
    map:
      over: {source_task: split, source_output: words, item_input: word}
      index_input: index
      template:
        <<: *task
        inputs: [{kind: json, id: word, path: word.json}, {kind: file, id: index, path: index}]
        outputs: [{kind: file, id: copy, path: copy.txt}]
        runtime: {kind: command, command: 'echo older >> "$SCRATCH"; cat $index $word > $copy'}
      gather: {task: gather, input: copies}
  - <<: *task
    id: gather
    inputs: [{kind: folder, id: copies, path: copies}]
    outputs: [{kind: file, id: all, path: out/gathered.txt}]
    runtime: {kind: command, command: 'echo gather >> "$SCRATCH"; cat $copies/*/copy.txt > $all'}
  - <<: *task
    id: draft
    outputs: [{kind: file, id: text, path: out/text.txt}]
    runtime: {kind: command, command: 'echo draft >> "$SCRATCH"; echo draft > $text'}
  - <<: *task
    id: revise
    inputs: [{kind: file, id: before, path: out/text.txt}, {kind: string, id: mark, path: mark.txt}]
    outputs: [{kind: file, id: text, path: out/text.txt}]
    runtime: {kind: command, command: 'echo revise >> "$SCRATCH"; echo revised$mark >> $text'}
  - <<: *task
    id: sign
    inputs: [{kind: file, id: before, path: out/text.txt}, {kind: file, id: author, path: author.txt}]
    outputs: [{kind: file, id: text, path: out/text.txt}]
    runtime: {kind: command, command: 'echo sign >> "$SCRATCH"; cat $author >> $text'}
  - id: count
    loop:
      until: again
      max_iterations: 5
      index_input: n
      body:
        inputs: [{kind: number, id: n, path: n}]
        outputs: [{kind: json, id: last, path: last}, {kind: json, id: again, path: again}]
        runtime:
          kind: command
          command: |
            echo count >> "$SCRATCH"; echo $n > $last
            echo "{\"continue\": $(test $n -lt 1 && echo true || echo false)}" > $again
        executor: {kind: shell}
  - id: tell
    sub:
      kind: horus_workflow
      name: tell
      artifacts: [{kind: file, id: number, path: unused}]
      tasks:
        - <<: *task
          id: write
          inputs: [{kind: file, id: number, path: number}]
          outputs: [{kind: file, id: line, path: line.txt}]
          runtime: {kind: command, command: 'echo tell >> "$SCRATCH"; echo "reached $(cat $number)" > $line'}
      edges: [{source: artifact-number, source_output: number, target: write, target_input: number}]
  - <<: *task
    id: never
    outputs: [{kind: file, id: out, path: out/never.txt}]
    runtime: {kind: command, command: 'echo never >> "$SCRATCH"; touch $out'}
  - <<: *task
    id: code
    outputs: [{kind: file, id: out, path: out/code.txt}]
    executor: {kind: python}
    runtime:
      kind: python
      code: |
        import os
        print("code", file=open(os.environ["SCRATCH"], "a"))
        print("code", file=open("$out", "w"))
  - <<: *task
    id: script
    outputs: [{kind: file, id: out, path: out/script.txt}]
    runtime: {kind: python_script, script: script.py, args: $out}
edges:
  - {source: artifact-mark, source_output: mark, target: revise, target_input: mark}
  - {source: draft, source_output: text, target: revise, target_input: before}
  - {source: revise, source_output: text, target: sign, target_input: before}
  - {source: count, source_output: last, target: tell, target_input: number, condition: {kind: declarative, op: eq, value: 1}}
  - {source: count, target: never, condition: {kind: declarative, source_task: count, source_output: last, op: gt, value: 1}}
