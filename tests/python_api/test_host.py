"""The process that runs users' Python."""

import os
import py_compile
import subprocess
import sys
from pathlib import Path


def ask(folder: Path, subject: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-P", "-m", "horus_compile.host", "condition", "rules:holds"]
    return subprocess.run(command, input=subject, cwd=folder, capture_output=True, text=True, check=True)


def test_a_condition_prints_only_its_answer_and_leaves_no_bytecode(tmp_path: Path) -> None:
    (tmp_path / "rules.py").write_text("print('imported')\nasync def holds(n):\n    return n\n")
    assert [(done.stdout, done.stderr) for done in (ask(tmp_path, "3"), ask(tmp_path, "0"))] == [
        ("true", "imported\n"),
        ("false", "imported\n"),
    ]
    assert os.listdir(tmp_path) == ["rules.py"]


def test_an_edit_that_python_would_take_for_the_cached_source_is_seen(tmp_path: Path) -> None:
    source = tmp_path / "rules.py"
    source.write_text("holds = lambda n: n > 1\n")
    py_compile.compile(str(source), invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    before = source.stat()
    source.write_text("holds = lambda n: n < 1\n")
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert ask(tmp_path, "3").stdout == "false"


def test_a_plain_function_does_not_load_pydantic() -> None:
    code = "import sys, horus_compile.host.function_body; sys.exit('pydantic' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
