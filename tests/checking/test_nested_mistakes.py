"""How the YAML front end tells of mistakes, at any depth."""

import copy
import datetime
import random
from contextlib import suppress

import pytest
import yaml
from blocks import loop, sub, template, when
from scratch_project import edge, over, ports, task, workflow

from horus_compile import Refused, check_workflow

NESTED = """\
kind: horus_workflow
name: nested
_shell: &shell {kind: horus_task, name: t, executor: {kind: shel}, runtime: {kind: command, command: "true"}}
tasks:
  - {<<: *shell, id: a}
  - {<<: *shell, id: b}
  - id: child
    sub:
      kind: horus_workflow
      name: child
      tasks:
        - kind: horus_task
          id: inner
          name: inner
          runtime: {kind: command, comand: "true"}
          executor: {kind: shell}
          outputs: [{kind: file, id: o, path: o}]
        - id: again
          loop:
            until: nothing
            max_iterations: 2
            body: {runtime: {kind: command, command: "true"}, executor: {kind: shell}}
      edges:
        - {source: inner, target: agian}
edges:
  - {source: child, source_output: o, target: a, target_input: i}
  - {source: a, target: b}
"""


def test_independent_mistakes_come_together_and_each_once(project):
    project.write({"wf.yaml": NESTED})
    with pytest.raises(Refused) as refused:
        check_workflow(project / "wf.yaml")
    assert [(found.span.line, found.span.column, found.hint) for found in refused.value.diagnostics] == [
        (3, 61, "did you mean `shell`?"),
        (15, 36, "did you mean `command`?"),
        (20, 20, ""),
        (24, 35, "did you mean `again`?"),
    ]


JUNK = [
    None, True, -1, 1.5, "", "/", "..", "\0", "artifact-", "a:b", "task", "folder", "subworkflow", "loop_controller",
    [], [None], {}, {"kind": []}, {1: 2}, {"ref": 5}, {"sub": 1}, datetime.date(2020, 1, 1), b"x",
]  # fmt: skip


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.slow
def test_no_shape_of_document_gives_anything_but_a_refusal(project):
    source = {"source_task": "a", "source_output": "o", "item_input": "i"}
    older = {
        "over": source,
        "template": template("true", {"i": "i"}, {"o": "o"}),
        "gather": {"task": "m", "input": "c"},
    }
    inner = task("t", "true", {"n": {"kind": "number"}}, {"o": "o"})
    sound = workflow(
        task("a", "true", outputs={"o": "o.json"}),
        task("m", "true", {"c": "c/"}, {"o": "m/"}, over=over("c")),
        {"id": "old", "map": older},
        loop("l"),
        sub("s", inner, artifacts=ports({"n": {"kind": "number"}}), edges=[edge("artifact-n.n", "t.n")]),
        edges=[edge("a", "s", condition=when("o")), edge("s.o", "l.top")],
    )
    project.write({"wf.yaml": yaml.safe_dump(sound)})
    check_workflow(project / "wf.yaml")
    chance, accepted = random.Random(1), 0
    for _ in range(300):
        document = copy.deepcopy(sound)
        for _ in range(chance.randint(1, 3)):
            holder, key = chance.choice(list(places(document)))
            value = holder.pop(key)
            if isinstance(holder, dict):
                renamed = chance.choice([key, key, "sub", "map", 5, None, str(holder.get("kind"))])
                holder[renamed] = copy.deepcopy(chance.choice(JUNK)) if renamed == key else value
        project.write({"wf.yaml": yaml.dump(document, Dumper=yaml.CSafeDumper, sort_keys=False)})
        with suppress(Refused):
            check_workflow(project / "wf.yaml")
            accepted += 1
    assert accepted < 100
