"""A secret reaches its body, and nothing else."""

import json
import os
import random
import shlex
import signal
import subprocess
import sys
from itertools import pairwise
from unittest.mock import patch

import pytest
from scratch_project import edge, task, wait_until
from test_leading import without_privilege

from horus_compile.runtime.bodies.secrecy import MASK, Masker
from horus_compile.runtime.state.plan import Plan
from horus_compile.runtime.state.secrets import masked, spellings_of

VALUE = "s3cr3t-$(x)'\"-value"


def uses(command, value=VALUE):
    return task("a", command, outputs={"out": "a.txt"}, secrets={"TOKEN": {"value": value}})


def holders(project):
    return sorted(p.name for p in project.folder.rglob("*") if p.is_file() and b"s3cr3t" in p.read_bytes())


def test_only_the_private_file_holds_it_even_if_the_body_prints_it(on_both):
    on_both.define(uses('printf %s "$TOKEN" > $out; echo "sent $TOKEN" >&2; exit 3'))
    output = on_both.run(fails=True).output
    assert on_both.read("a.txt") == VALUE and "| sent ********" in output and "s3cr3t" not in output
    assert holders(on_both) == ["a.txt", "secrets.json", "wf.yaml"]
    assert (on_both / ".horus/wf.yaml/secrets.json").stat().st_mode & 0o777 == 0o600
    assert on_both.read(".horus/.gitignore") == "*\n"


def test_a_kill_leaves_none_in_the_log(project):
    project.define(uses('echo "sent $TOKEN"; sleep 60'))
    engine, log = project.start(), project / ".horus/wf.yaml/units/a/task.log"
    wait_until(lambda: log.exists() and "sent" in log.read_text())
    os.killpg(engine.pid, signal.SIGKILL)
    assert holders(project) == ["secrets.json", "wf.yaml"]


@pytest.mark.slow
def test_a_daemon_that_keeps_the_log_open_holds_nothing_up(project):
    project.define(uses("sleep 300 & echo $! > $out"))
    project.run()
    os.kill(int(project.read("a.txt")), signal.SIGKILL)  # it was left alone


def test_a_new_value_reruns_nothing_and_other_tasks_do_not_get_it(project):
    other = task("b", 'echo "[$TOKEN]" > $out', outputs={"out": "b.txt"})
    project.define(uses("touch $out"), other)
    project.run()
    project.define(uses("touch $out", "another"), other)
    assert project.run().ran == [] and project.read("b.txt") == "[]\n"


@pytest.mark.parametrize(
    ("variables", "text"),
    [
        ({"HORUS_SECRET_MY_KEY": "it's #1"}, ""),
        ({"TOKEN": "it's #1"}, ""),
        ({}, '{"my-key": "it\'s #1"}'),
        ({}, "\ufeff# keys\r\nother: x\r\nmy-key: 'it''s #1'  # ours\r\n"),
        ({}, 'my-key: "it\'s \\u00231"'),
    ],
)
def test_a_reference_is_looked_up_when_it_runs(project, variables, text):
    project.write({"keys": text})
    project.env |= variables | {"HORUS_SECRETS_FILE": str(project / "keys")}
    project.define(uses('printf %s "$TOKEN" > $out', "${secret:my-key}"))
    project.run()
    assert project.read("a.txt") == "it's #1"


@pytest.mark.parametrize(
    ("text", "message"), [("", "set the variable TOKEN or HORUS_SECRET_KEY"), ("key: a\n  b\n", "cannot read `key`")]
)
def test_one_that_cannot_be_found_fails_before_the_body(project, text, message):
    project.write({"keys": text})
    project.env["HORUS_SECRETS_FILE"] = str(project / "keys")
    project.define(uses("touch $out", "${secret:key}"))
    result = project.run(fails=True)
    assert result.ran == [] and message in result.output


def test_masking_does_not_depend_on_where_chunks_end():
    chance = random.Random(1)
    for _ in range(500):
        secrets = ["".join(chance.choices("ab", k=chance.randint(2, 5))) for _ in range(2)]
        text, whole, cut = bytes(chance.choices(b"abc", k=30)), Masker(secrets), Masker(secrets)
        edges = [0, *sorted(chance.sample(range(30), 6)), 30]
        masked = b"".join(cut.feed(text[start:end]) for start, end in pairwise(edges)) + cut.flush()
        assert masked == whole.pattern.sub(MASK, text)


def test_other_tasks_neither_get_it_nor_can_log_it(project):
    leak = task("b", "env | grep -c s3cr.t > $out; cat $raw; exit 1", {"raw": "a.txt"}, {"out": "b.txt"})
    project.env |= {"TOKEN": VALUE, "HORUS_SECRET_KEY": VALUE}
    project.define(uses('printf %s "$TOKEN" > $out', "${secret:key}"), leak)
    assert "| ********" in project.run(fails=True).output
    assert project.read("b.txt") == "0\n" and holders(project) == ["a.txt"]
    plan = Plan(str(project / ".horus/wf.yaml"))
    with patch.dict(os.environ, TOKEN=VALUE):
        assert masked(plan, f"not {VALUE!r}\nnot {VALUE[:9]}") == "not '********'\nnot ********"


@pytest.mark.parametrize("value", ["left'right", "left \"'$`\\ right", "left\té'right", "left1\n{\nright'2"])
def test_it_is_masked_however_it_is_quoted(value):
    script = 'set -x; : "$V"; set +x; printf "%q\\n" "$V"; declare -p V'
    shown = [repr(value), ascii(value), repr(value.encode()), json.dumps(value), shlex.quote(value)]
    for locale in ("C", "C.UTF-8"):
        done = subprocess.run(
            ["bash", "-c", script], env={"V": value, "LC_ALL": locale}, capture_output=True, text=True
        )
        shown += [done.stdout, done.stderr]
    masker = Masker(spellings_of([value]))
    left = (masker.feed("\n".join(shown).encode()) + masker.flush()).decode()
    assert "left" not in left and "right" not in left


def test_what_is_private_to_a_colleague_is_replaced(project):
    project.define(uses("echo one; touch $out"))
    project.horus("run", "wf.yaml")
    for name in ("units/a/task.log", "secrets.json"):
        (project / f".horus/wf.yaml/{name}").chmod(0)
    (project / "a.txt").unlink()
    assert project.call(*without_privilege(), sys.executable, "-m", "horus_compile", "run", "wf.yaml").ran == ["a"]


def test_a_condition_does_not_get_another_tasks_secret(project):
    project.write({"gates.py": "import os\n\n\ndef is_blind(_):\n    return 'TOKEN' not in os.environ\n"})
    project.env["TOKEN"] = VALUE
    gate = edge("a", "b", condition={"kind": "python", "ref": "gates:is_blind", "source_output": "out"})
    project.define(uses("echo {} > $out", "${secret:key}"), task("b", "true"), edges=[gate])
    assert project.run().ran == ["a", "b"]
