"""What the manual and the examples show holds."""

import re
import subprocess
import sys

import pytest
from scratch_project import ROOT

AREAS = {"meadow": {"area": 4}, "forest": {"area": 9}}


def test_the_manuals_example(typed):
    manual = (ROOT / "docs/from-taskmaestro.md").read_text()
    typed.write(dict(re.findall(r"```(?:python|yaml)\n# (\S+)\n(.*?)```", manual, re.DOTALL)))
    typed.horus("run", "workflow.yaml", "--input", "input.yaml")
    assert typed.result == AREAS
    (typed / "horus-out/result.json").unlink()
    assert typed.call(sys.executable, "estate.py").output == "root={'meadow': Area(area=4), 'forest': Area(area=9)}\n"
    typed.again()
    assert typed.result == AREAS


@pytest.mark.slow
def test_a_type_checker_sees_the_librarys_types(tmp_path):
    program = (ROOT / "examples" / "sweep" / "logistic.py").read_text().partition("class Summarise")[0]
    (tmp_path / "user.py").write_text(program + "wrong: int = ExecutionContext().scratch_dir\n")
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", tmp_path / "user.py"]
    errors = re.findall(r"error: (.*)", subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout)
    assert ['has type "Path"' in error for error in errors] == [True]
