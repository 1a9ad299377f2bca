"""The files that the manual shows do what it says."""

import re
import sys

from scratch_project import ROOT


def test_the_manuals_example(typed):
    manual = (ROOT / "docs" / "typed-tasks.md").read_text()
    typed.write(dict(re.findall(r"```(?:python|yaml)\n# (\S+)\n(.*?)```", manual, re.DOTALL)))
    typed.horus("run", "workflow.yaml", "--input", "input.yaml")
    assert typed.result == {"area": 15}
    (typed / "horus-out/result.json").unlink()
    assert typed.call(sys.executable, "estate.py").output == "area=15\n"
    typed.again()
    assert typed.result == {"area": 15}
