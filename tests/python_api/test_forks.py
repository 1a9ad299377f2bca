"""A map's Python bodies in forks of a host: each must see, and leave, what a new interpreter would."""

import gzip
import json
import py_compile
import subprocess
import sys

import pytest

from horus_compile.runtime.forks.preloading import Preloader

LIBRARY = """\
import os, sys
OWNER, MODE = os.getpid(), os.environ.get("MODE")
print("library loaded")
if "numpy" in sys.modules:
    import random, numpy
    LOOSE = random.Random(), numpy.random.default_rng()
    SEEDED = random.Random(1), numpy.random.default_rng(1)
"""
PROBE = """\
import atexit, ctypes, gzip, json, os, random, sys, threading, time
import numpy.random
import library, shared

name, out = sys.argv[1:3]
seen = {
    "owner": library.OWNER, "forked": library.OWNER != os.getpid(), "argv": sys.argv, "file": __file__,
    "names": sorted(globals()), "path": sys.path, "cwd": os.getcwd(), "shared": list(shared.SEEN),
    "left": os.environ.get("LEFT"), "stdin": sys.stdin.read(),
    "draws": [random.random(), numpy.random.random(), *(each.random() for each in library.LOOSE)],
    "seeded": [each.random() for each in library.SEEDED],
}
shared.SEEN.append(name)
os.environ["LEFT"] = name
os.chdir(out)
json.dump(seen, open("seen.json", "w"))
atexit.register(lambda: open("atexit", "w").write(name))
threading.Thread(target=lambda: (time.sleep(0.02), open("thread", "w").write(name))).start()
library.kept = gzip.open("unclosed.gz", "wt")
library.kept.write(name)
ctypes.CDLL(None).printf(b"from C\\n")
if name == "bad":
    raise KeyError(name)
"""


def install(project, **modules):
    project.write({f"../site-packages/{name}.py": text for name, text in modules.items()})
    project.env["PYTHONPATH"] = str(project.folder.parent / "site-packages")


def define(project, names, **bodies):
    project.document = "wf.horus"
    maps = "".join(
        f'map {name}(x in names by name) -> out: folder = "{name}" {{\n{body}\n}}\n' for name, body in bodies.items()
    )
    head = 'workflow forks\ninput names: table(name: str) = "names.csv"\n'
    project.write({"wf.horus": head + maps, "names.csv": "\n".join(["name", *names, ""])})


def log(project, task, slot):
    return project.read(f".horus/wf.horus/units/{task}/logs/{slot}.log")


@pytest.mark.slow
def test_a_fork_is_like_a_new_interpreter(project):
    install(project, library=LIBRARY)
    project.write({"bin/probe.py": PROBE, "bin/shared.py": "SEEN = []"})
    body = 'script "bin/probe.py"\nargs "${x.name} $out \'two words\'"\non_item_failure collect_all'
    define(project, ["a", "bad", "c"], forked=body, fresh=body + "\nfresh_process true")
    project.run("-k", fails=True, jobs=1)
    seen = {(task, x): json.loads(project.read(f"{task}/{x}/seen.json")) for task in ("forked", "fresh") for x in "ac"}
    assert seen["forked", "a"]["owner"] == seen["forked", "c"]["owner"]
    assert len({draw for each in seen.values() for draw in each.pop("draws")}) == 16
    for x in "ac":
        forked, fresh = seen["forked", x], seen["fresh", x]
        assert (forked.pop("forked"), fresh.pop("forked")) == (True, False)
        fresh["argv"][2] = fresh["argv"][2].replace("/fresh/", "/forked/")
        assert forked | {"owner": 0} == fresh | {"owner": 0}
        assert [project.read(f"forked/{x}/{name}") for name in ("atexit", "thread")] == [x, x]
        assert gzip.decompress((project / f"forked/{x}/unclosed.gz").read_bytes()) == x.encode()
    for x in ("a", "bad"):
        assert sorted(log(project, "forked", x).splitlines()) == sorted(log(project, "fresh", x).splitlines())


@pytest.mark.slow
def test_forks_are_not_used_where_they_could_change_the_result(project):
    install(
        project,
        library=LIBRARY,
        device="import os, socket\nOWNER, LINE = os.getpid(), socket.socket()",
        busy="import os, threading, time\nOWNER = os.getpid()\n"
        "threading.Thread(target=time.sleep, args=[9], daemon=True).start()",
    )
    report = "\nimport os, sys\nprint({0}.OWNER == os.getpid(), getattr({0}, 'MODE', None))\n"
    scripts = {
        "plain": "import library" + report.format("library"),
        "setting": "import setup\nimport library" + report.format("library"),
        "opens": "import device" + report.format("device"),
        "threads": "import busy" + report.format("busy"),
        "shadow/main": "import ast" + report.format("ast"),
    }
    project.write({f"{name}.py": text for name, text in scripts.items()})
    project.write({"setup.py": "import os\nos.environ['MODE'] = 'set'", "shadow/ast.py": LIBRARY})
    define(project, "a", **{name.partition("/")[0]: f'run "python {name}.py > $out/said"' for name in scripts})
    project.run()
    said = {name: project.read(f"{name.partition('/')[0]}/a/said").splitlines()[-1] for name in scripts}
    assert (said.pop("plain"), said.pop("setting"), set(said.values())) == ("False None", "True set", {"True None"})


def test_a_script_never_runs_stale_bytecode(project):
    project.write({"step.py": "import rate; print(rate.RATE)", "rate.py": "RATE = 1"})
    py_compile.compile(project / "rate.py", invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    subprocess.run("cp -p rate.py was; sed -i s/1/2/ rate.py; touch -r was rate.py", shell=True, cwd=project.folder)
    define(project, "a", piped='run "python step.py | cat > $out/rate"')
    project.run()
    assert project.read("piped/a/rate") == "2\n"


@pytest.mark.slow
def test_a_reused_worker_is_replaced_after_a_crash_a_timeout_or_an_edit(project):
    code = """\
import os, pathlib, time
CALLS = []
def step(x, out):
    CALLS.append(x.key)
    print("called with", x.key)
    if x.key == "crash":
        os._exit(9)
    if x.key == "hang":
        time.sleep(60)
    if x.key == "edit":
        os.system("echo '# edited' >> workers.py")
    (out.path / "calls").write_text(" ".join(CALLS))
"""
    project.write({"workers.py": code})
    names = ["a", "b", "crash", "c", "hang", "d", "edit", "e"]
    define(project, names, each='function "workers:step"\nreuse_process true\ntimeout 1s\non_item_failure collect_all')
    said = project.run(fails=True, jobs=1).output
    assert "each[crash] failed: exit status 9" in said and "each[hang] failed: timed out" in said
    assert [project.read(f"each/{x}/calls") for x in ("b", "c", "edit", "e")] == ["a b", "c", "d edit", "e"]
    assert log(project, "each", "b") == "called with b\n"


@pytest.mark.slow
def test_a_reused_workers_unit_waits_for_the_process_that_it_started(project):
    late = "import subprocess\ndef step(x, out):\n    subprocess.Popen(f'sleep .2; : >{out.path}/late', shell=True)"
    project.write({"leaving.py": late})
    define(project, "a", each='function "leaving:step"\nreuse_process true')
    project.run()
    assert "each/a/late" in "".join(path.read_text() for path in project.folder.glob(".horus/*/units/each/*.j*"))


@pytest.mark.parametrize(
    "source, ahead",
    [
        ("import json\nSIZES = [1]\n@dataclass\nclass A:\n    n: int = field(default=1)\ndef f(): print()", True),
        ("def f(): pass\nif __name__ == '__main__':\n    f()", True),
        ("import time\ndef f(began=time.time()): pass", False),
        ("import random\nclass A:\n    n = random.random()", False),
        ("import os\nSIDE = os.environ['HORUS_SIDE_ARTIFACTS_DIR']", False),
        ("def noting(f): print()\n@noting\ndef f(): pass", False),
        ("def join(): print()\nX = join()", False),
        ("class A:\n    import other", False),
    ],
)
def test_a_host_imports_a_module_itself_only_if_that_just_defines_things(tmp_path, monkeypatch, source, ahead):
    (tmp_path / "defining.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    (preloader := Preloader()).function("defining", "f")
    assert preloader.only_definitions == ahead


@pytest.mark.slow
def test_a_module_that_the_host_imported_is_fresh_for_each_item(project):
    code = "SEEN = []\ndef step(x, out):\n    SEEN.append(x.key)\n    (out.path / 'seen').write_text(''.join(SEEN))"
    project.write({"seeing.py": code})
    define(project, "ab", each='function "seeing:step"')
    project.run(jobs=1)
    assert [project.read(f"each/{x}/seen") for x in "ab"] == ["a", "b"]


def test_a_function_says_that_its_python_lacks_this_package(project, tmp_path):
    (bare := tmp_path / "python").write_text(f'#!/bin/sh\nexec {sys.executable} -S -E "$@"\n')
    bare.chmod(0o755)
    project.write({"lacking.py": "def step(out): pass"})
    define(project, "a", each='function "lacking:step"')
    project.env["HORUS_BODY_PYTHON"] = str(bare)
    assert (
        "each[a] failed: a `function` or `typed` body needs horus-compile installed" in project.run(fails=True).output
    )


GUARDED = """\
import sys, time
import horus_compile as h
LIMIT, OPTIONS, BEGAN, UNUSED = 1, {"a": 1}, time.time(), 0
def limit(): return LIMIT
def step(out): out.write(f"{limit()} {OPTIONS} {BEGAN} {arguments}")
def configure():
    global LIMIT, UNUSED
    LIMIT = UNUSED = 2
    OPTIONS.update(a=2)
if __name__ == "__main__":
    arguments = sys.argv
    print(BEGAN)
    configure()
    body = {"runtime": h.PythonFunctionRuntime(func=step), "executor": h.PythonFunctionExecutor()}
    task = h.HorusTask(id="t", name="t", outputs=[h.FileArtifact(id="out", path="out")], **body)
    h.HorusWorkflow(name="guarded", tasks=[task]).check()
"""


@pytest.mark.slow
def test_globals_that_a_script_changes_under_its_guard_are_refused_by_name(project):
    project.write({"build.py": GUARDED})
    said = project.call(sys.executable, "build.py", fails=True).output
    named = [name for name in ("LIMIT", "OPTIONS", "arguments", "BEGAN", "UNUSED") if f"changes `{name}`" in said]
    assert named == ["LIMIT", "OPTIONS", "arguments"]
