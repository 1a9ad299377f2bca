"""What a release stored, every later one reads. Each folder here is a finished project of one record format."""

import json
import shutil
from pathlib import Path

import pytest

from horus_compile.runtime.records import FORMAT


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_project_is_complete_and_its_files_are_known(project, version):
    shutil.copytree(Path(__file__).parent / str(version), project.folder, dirs_exist_ok=True)
    shutil.copytree(project / "state", project / ".horus/wf.horus")
    units = json.loads(project.horus("plan", "wf.horus", "--json").output)["units"]
    assert len(units) >= 5 and {unit["action"] for unit in units} == {"skip"}
    project.write({"notes/a.txt": "new\n"})
    assert "1 of 2 slots" in project.horus("run", "wf.horus").output
    assert project.read("out/all") == "NEW!\nTWO!\n1\n2\n" and project.attic() == []
