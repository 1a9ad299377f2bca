workflow:
  name: stored
  tasks:
    - {task: steps.Offsets, name: offsets}
    - {task: steps.Scale, name: scale, depends_on: {offsets: offsets}, map: {over: items, key_as: key, value_as: n}}
    - {task: steps.Total, name: total, depends_on: {numbers: scale}}
runner:
  hooks: [{hook: horus_compile.hooks.timing.TimingHook}]
context:
  services: {factor: 10}
