"""`horus debug`, and `show` and `why` on each kind of body."""

import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest
from commands.screening import HORUS, ask, run, screening, start_slow_run
from commands.test_languages import INPUT, PLOTS, TASKS
from scratch_project import over, task, wait_until

BODIES = '''workflow bodies
map call(n in [1, 0]) -> half: float { function "steps:invert" }
map program(n in [1, 0]) -> out: file { run "echo | python steps.py $n > $out" }
map inline(n in [1, 0]) -> out: file { code """open("$out", "w").write(str(1 / $n))""" }
'''
STEPS = """\
import sys

import yaml


def invert(n: int) -> float:
    marker = 40 + 2
    return 1 / n


if __name__ == "__main__":
    if int(sys.argv[1]):
        breakpoint()
    print(invert(int(sys.argv[1])))
"""


def debug(project, *arguments, typing="", status=0):
    done = subprocess.run(
        [*HORUS, "debug", project.document, *arguments],
        cwd=project.folder,
        env=project.env,
        input=typing,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=120,
    )
    assert done.returncode == status, done.stdout
    return done.stdout


def debug_on_a_terminal(project, *arguments, typing):
    ours, theirs = pty.openpty()
    command = ["setsid", "--ctty", *HORUS, "debug", project.document, *arguments]
    process = subprocess.Popen(command, cwd=project.folder, env=project.env, stdin=theirs, stdout=theirs, stderr=theirs)
    project.started.append(process)
    os.close(theirs)
    os.write(ours, typing.encode())
    written = b""
    with suppress(OSError):
        while data := os.read(ours, 4096):
            written += data
    os.close(ours)
    assert process.wait(60) == 0, written
    return written.decode()


def results(project):
    """All but what `debug` keeps for itself."""
    return {name: facts for name, facts in project.snapshot().items() if "/debug" not in name}


@pytest.mark.slow
def test_a_body_runs_in_the_foreground_and_leaves_results_alone(project):
    screening(project)
    run(project)
    before = results(project)
    assert "docking caffeine\n" in debug(project, "dock[caffeine]")
    assert [path.read_text() for path in project.folder.glob(".horus/*/debug/**/pose")] == ["caffeine\nr\n"]
    assert "\nis caffeine\ndocking caffeine\n" in debug(
        project, "dock[1]", "--shell", typing='echo is $(cat $item); "$HORUS_BODY"; exit 7', status=7
    )
    assert results(project) == before
    screening(project, "read word; echo got $word; exit 5")
    assert "got this\n" in debug(project, "dock[1]", typing="this\n", status=5)
    assert "Missing argument 'UNIT'" in ask(project, "debug", status=2)


def test_what_a_body_does_to_its_real_outputs_is_undone(project):
    body = "mkdir -p out/sub; cat in > out/a; [ -e out/b ] && rm out/b && touch out/sub/new || touch out/b"
    project.document = "wf.horus"
    project.write({"wf.horus": f'workflow w\ntask t() -> o: folder = "out" {{ run "{body}" }}\n', "in": "old"})
    run(project)
    project.write({"in": "new"})
    before = results(project)
    debug(project, "t")
    assert results(project) == before and not project.attic()
    assert sorted(path.name for path in project.folder.glob(".horus/*/debug/*/outputs/**/*") if path.is_file()) == [
        "a",
        "new",
    ]


@pytest.mark.slow
def test_before_any_run_and_beside_one(project):
    project.write({"list.json": '[{"n": 1}]'})
    project.define(task("m", "cat $item", {"list": "list.json"}, {"o": "o/"}, over=over("list")))
    assert '{"n": 1}' in debug(project, "m[0]") and project.names(".") == [".horus", "list.json", "wf.yaml"]
    screening(project)
    start_slow_run(project)
    assert "docking aspirin" in debug(project, "dock[aspirin]")


def test_an_optional_input_need_not_be_there(project):
    project.document = "wf.horus"
    maps = 'map a(n in [1]) -> o: file? { run "true" }\nmap b(x in a) -> p: file { run "echo none ${x.o} | tee $p" }\n'
    project.write({"wf.horus": f"workflow w\n{maps}"})
    run(project)
    assert debug(project, "b[1]").endswith("\nnone\n")


def test_being_ended_ends_the_body(project):
    project.define(task("t", "sleep 60"))
    process = project.start(*HORUS, "debug", "wf.yaml", "t")
    wait_until(project.traced)
    process.terminate()
    assert process.wait(30) == 143


@pytest.mark.slow
def test_python_stops_in_pdb(project):
    project.document = "wf.horus"
    project.write({"wf.horus": BODIES, "steps.py": STEPS})
    told = debug(project, "call[0]", typing="p marker\n", status=1)
    assert "ZeroDivisionError" in told and "(Pdb) 42\n" in told
    assert "(Pdb) 3\n" in debug(project, "inline[0]", typing="p 1 + 2\n", status=1)
    assert "1.0" in debug(project, "call[1]")

    # On a terminal, also where the body has taken the program's input and output.
    assert "(Pdb) ['steps.py', '1']" in debug_on_a_terminal(project, "program[1]", typing="p sys.argv\nc\n")


@pytest.mark.slow
def test_secrets_are_masked_in_pipes_in_pdb_and_in_a_shell(project):
    project.document = "wf.horus"
    text = """workflow w
task tell() {
    secrets TOKEN = "hunter2hunter2"
    run "echo out $$TOKEN; echo err $$TOKEN >&2; printf hunt"
}
map give(n in [1]) -> word: str {
    secrets TOKEN = "hunter2hunter2"
    function "steps:give"
}
"""
    steps = "import os\n\ndef give(n: int) -> str:\n    word = os.environ['TOKEN']\n    breakpoint()\n    return word\n"
    project.write({"wf.horus": text, "steps.py": steps})
    assert debug(project, "tell").endswith("\nout ********\nerr ********\nhunt")
    told = debug_on_a_terminal(project, "give[1]", typing="p word\nc\n")
    assert "'********'" in told and 'it returned {"word": "********"}' in told and "hunter2" not in told
    told = debug_on_a_terminal(project, "tell", "--shell", typing='[ -t 1 ] && "$HORUS_BODY"; exit\n')
    assert "out ********\r\nerr ********\r\nhunt" in told and "hunter2" not in told and "job control" not in told


@pytest.mark.slow
def test_a_body_and_pdb_run_in_the_virtualenv(project):
    executor = {"kind": "virtualenv_python_environment", "python": sys.executable, "env": {"GREETING": "hello"}}
    project.write({"steps.py": "import os, sys\nwhere = os.path.basename(sys.prefix)\n1 / 0\n"})
    project.define(task("t", "python $steps", {"steps": "steps.py"}, executor=executor))
    told = debug(project, "t", typing="p where[:10], os.environ['GREETING']\n", status=1)
    assert "(Pdb) ('virtualenv', 'hello')" in told
    assert "/environments/virtualenv-" in debug(project, "t", "--shell", typing="command -v python")


@pytest.mark.slow
def test_why_names_modules_and_packages(project):
    import yaml

    project.document = "wf.horus"
    text = 'workflow w\ntask t() -> out: file = "out" { run "python steps.py > $out" }\n'
    project.write({"wf.horus": text, "steps.py": "import more\n", "more.py": "import yaml\n"})
    run(project)
    told = ask(project, "why", "out")
    assert "more.py  raw" in told and f"yaml {yaml.__version__}" in told.lower()


@pytest.mark.slow
@pytest.mark.parametrize("one_process", ["false", "true"])
def test_a_typed_call(project, one_process):
    project.write({"wf.yaml": PLOTS % one_process, "plots.py": TASKS, "input.yaml": "square: {sides: {a: 2, b: -3}}"})
    run(project, *INPUT, fails=True)
    before = results(project)
    assert "(Pdb) -3\n" in debug(project, "square[b]", typing="p input.side\n", status=1)
    assert "`square`, which is not complete" in debug(project, "total", status=2)
    assert results(project) == before
    shown = json.loads(ask(project, "show", "square[b]", "--json"))
    assert (shown["state"], shown["error"]) == ("failed", "ValueError: a side cannot be negative")
    project.write({"input.yaml": "square: {sides: {a: 2, b: 3}}"})
    assert "give its --input" in ask(project, "debug", "total", status=2)
    run(project, *INPUT)
    assert "Area(area=13)" in debug(project, "total")
    trace = json.loads(ask(project, "why", "horus-out/result.json", "--json"))
    assert trace["current"] and [step["task"] for step in trace["steps"]] == ["total", "square"]


@pytest.mark.slow
def test_a_round_and_a_secret(project):
    project.document = "wf.horus"
    text = """workflow w
loop refine() -> go: json, word: str {
    until go
    max_iterations 3
    secrets TOKEN = "hunter2hunter2"
    run "echo $$TOKEN > ${word.path}; echo '{\\"continue\\": true}' > $go"
}
task last(refine.go) -> out: file = "out" { run "cp $go $out" }
"""
    project.write({"wf.horus": text})
    debug(project, "refine#1")
    run(project)
    shown = ask(project, "show", "refine#2")
    assert "refine#2: complete" in shown and "********" in shown and "hunter2" not in shown
    assert "refine: 3 complete" in ask(project, "why", "out")
    before = results(project)
    debug(project, "refine#2")
    assert results(project) == before
