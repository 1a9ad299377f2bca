kind: horus_workflow
name: stored
_task: &task
  kind: horus_task
  name: step
  runtime: {kind: command, command: 'echo ${task.id} >> "$SCRATCH"; echo done > $out'}
tasks:
  - <<: *task
    id: conda
    outputs: [{kind: file, id: out, path: out/conda}]
    executor:
      kind: conda_python_environment
      conda: stand-in
      python_version: "3.12"
      channels: [conda-forge]
      conda_requirements: [rdkit]
      requirements: [rich]
      env: {MODE: fast}
      recreate: true
  - <<: *task
    id: conda_file
    outputs: [{kind: file, id: out, path: out/conda_file}]
    executor: {kind: conda_python_environment, conda: stand-in, environment_file: environment.yaml}
  - <<: *task
    id: built
    outputs: [{kind: file, id: out, path: out/built}]
    executor: {kind: docker, exe: stand-in, image: "built:1", dockerfile: image/Dockerfile, build_context: image}
  - <<: *task
    id: apptainer
    outputs: [{kind: file, id: out, path: out/apptainer}]
    executor: {kind: apptainer, exe: stand-in, image: tool.sif, binds: {/data: /data}, nv: true}
  - <<: *task
    id: docker
    inputs: [{kind: file, id: note, path: note.txt}]
    outputs: [{kind: file, id: out, path: out/docker}]
    runtime: {kind: command, command: 'echo docker >> "$SCRATCH"; cat $note > $out'}
    executor:
      kind: docker
      exe: stand-in
      image: "tool:1"
      env: {MODE: fast}
      volumes: {cache: /cache}
      working_dir: /data
      network: none
      entrypoint: env
      user: "1000"
      gpus: all
      ports: {"8080": "80"}
      tty: true
      extra_args: [--init]
