"""A setting has its effect on every shape of task, whatever that takes and whichever jobs it shares."""

import pytest

pytestmark = pytest.mark.slow

SHAPES = {
    "plain": "task plain(source)",
    "gather": "task gather(source, x in base)",
    "whole": "task whole(source, all = base.o)",
    "counted": "map counted(source, x in range one.n)",
    "chained": "map chained(source, x in base)",
    "of_output": "map of_output(source, x in base.o)",
    "filtered": "map filtered(source, x in base where x < one.n)",
    "grouped": "map grouped(source, x in base group x)",
    "zipped": "map zipped(source, x in base zip y in range 1)",
    "crossed": "map crossed(source, x in base cross y in range 1)",
    "looped": "loop looped(source)",
}
BEFORE = """
input source: file = "source"
param off: bool = false
task one() -> n: int { run "echo 1 > ${n.path}" }
map base(x in range 1) -> o: file { run "touch $o" }
"""
ALL = sorted(SHAPES)


def define(flow, setting, command="", more=""):
    """Each body notes its name and what `command` prints."""
    text = BEFORE + more
    for name, head in SHAPES.items():
        loop = "until o\nmax_iterations 1" if name == "looped" else ""
        body = f"""ME={name}; {command or ":"}; echo {name} >> $TRACE; echo '{{"continue": false}}' > $o"""
        text += f'{head} -> o: json {{\n{loop}\n{setting}\nrun """{body}"""\n}}\n'
    return flow.define(text, {} if (flow / "source").exists() else {"source": "1", "side": "1"})


@pytest.mark.parametrize("test", ["off", "one.n > 1"])
def test_when(flow, test):
    assert define(flow, f"when {test}").run() == []
    assert define(flow, "when one.n == 1").run() == ALL


def test_after(flow):
    slow = 'task slow() -> o: file { run "sleep 0.3; touch $o $TRACE.slow" }\n'
    assert define(flow, "after slow", "test -e $TRACE.slow", slow).run(jobs=4) == ALL


def test_retries_and_timeout(flow):
    first_hangs = "test -e $TRACE.$ME || { touch $TRACE.$ME; sleep 60; }"
    assert define(flow, "retries 1\ntimeout 0.5", first_hangs).run(jobs=8) == ALL


def test_skip_if_complete(flow):
    assert define(flow, "skip_if_complete false").run() == flow.run() == ALL


@pytest.mark.parametrize(
    ("setting", "command", "changed", "reruns"),
    [
        ('uses "si*"', "", "side", ALL),
        ('ignores "side"', "cat side", "side", []),
        ("unfingerprinted_inputs source", "", "source", []),
    ],
)
def test_what_counts(flow, setting, command, changed, reruns):
    assert define(flow, setting, command).run() == ALL and flow.run() == []
    flow.project.write({changed: "2"})
    assert flow.run() == reruns


def test_keep(flow):
    assert define(flow, "keep true").run() == define(flow, "keep true", "true").run() == ALL
    assert define(flow, "keep true").run() == []


def test_what_a_body_is_given(flow, monkeypatch):
    monkeypatch.setenv("WORD", "swordfish")
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    settings = 'secrets WORD\ncpus 2\nworking_directory "fast"\nstart_in scratch\nshell sh'
    checks = 'echo $WORD && test "$OMP_NUM_THREADS$0" = 2/bin/sh && pwd | grep -q /fast/ || exit'
    assert define(flow, settings, checks).run() == ALL
    assert [log.read_text() for log in flow.project.folder.glob(".horus/*/units/**/*.log")].count("********\n") == len(
        ALL
    )
