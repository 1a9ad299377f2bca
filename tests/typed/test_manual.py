"""What the manual and the examples show holds."""

import re
import subprocess
import sys

import pytest
from scratch_project import ROOT


def test_the_manuals_example(typed):
    manual = (ROOT / "docs/from-taskmaestro.md").read_text()
    typed.write(dict(re.findall(r"```(?:python|yaml)\n# (\S+)\n(.*?)```", manual, re.DOTALL)))
    typed.horus("run", "workflow.yaml", "--input", "input.yaml")
    assert typed.result == {"area": 15}
    (typed / "horus-out/result.json").unlink()
    assert typed.call(sys.executable, "estate.py").output == "area=15\n"
    typed.again()
    assert typed.result == {"area": 15}


@pytest.mark.slow
def test_a_type_checker_sees_the_librarys_types(tmp_path):
    program = (ROOT / "examples" / "sweep" / "logistic.py").read_text().partition("class Summarise")[0]
    (tmp_path / "user.py").write_text(program + "wrong: int = ExecutionContext().scratch_dir\n")
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", tmp_path / "user.py"]
    errors = re.findall(r"error: (.*)", subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout)
    assert ['has type "Path"' in error for error in errors] == [True]
