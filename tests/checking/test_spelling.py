"""Text that YAML would take for a number or a truth reaches the body as it was written."""

from horus_compile.api import check_workflow

DOCUMENT = """\
kind: horus_workflow
name: spelled
_env: &env {VERSION: 3.10, COUNTRY: NO}
artifacts: [{kind: number, id: rate, path: rate, value: 3.10}]
tasks:
  - id: child
    sub:
      name: child
      tasks:
        - kind: horus_task
          id: t
          name: t
          secrets: {PIN: {value: 0123}}
          runtime: {kind: python_script, script: s.py, args: 1.50}
          executor: {kind: docker, image: x, user: 501:20, env: {<<: *env, N: 4}, extra_args: [0x10], ports: {80: 80}}
"""


def test_words_keep_their_spelling_and_numbers_their_value(project):
    project.write({"wf.yaml": DOCUMENT})
    workflow = check_workflow(project / "wf.yaml")
    (task,), (root,) = workflow.tasks, workflow.roots
    assert (task.secrets[0].value, task.body.args.written, root.value) == ("0123", "1.50", 3.1)
    assert (task.executor.user, task.executor.extra_args) == ("501:20", ("0x10",))
    assert dict(task.executor.env) == {"VERSION": "3.10", "COUNTRY": "NO", "N": "4"}


def test_no_message_shows_such_a_secret(project):
    project.write({"wf.yaml": DOCUMENT.replace("0123}", "0123, vlaue: 1}")})
    refusal = project.refusal()
    assert "0123" not in refusal and refusal.count("error:") == 1
