"""What a release stored, every later one reads.

Each folder `<format>/<project>/` is a finished project, made by the release that wrote that record format (format 1:
0.2.0; format 2: 0.3.0). Its `state/` is the `.horus/` folder, less what a run rebuilds: `plan/`, `runs/`, `digests/`,
`locks/`, `engine/` and `environments/`. The records hold digests of the other files, so none may be edited.
"""

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

HERE = Path(__file__).parent
RESULT = "horus-out/result.json"


@dataclass
class Change:
    """An edit of a finished project, the bodies that must then run, and what files must hold afterwards."""

    edit: dict[str, str]
    runs: list[str]
    gives: dict[str, object]


CHANGES = {
    # Maps over a folder and a JSON object, a param, and a script that a body names.
    "maps": Change({"notes/a.txt": "new\n"}, ["join", "shout[a.txt]"], {"out/all": "NEW!\nTWO!\n1\n2\n"}),
    # A sheet, zip and cross, named files and `uses`, typed bodies and a function body.
    "dsl": Change(
        {"left/q.txt": "three four\n"},
        ["count[q.txt]", "pairs[q/1]", "pairs[q/2]", "report", "total"],
        {"horus-out/report/text": "4 words\n", "horus-out/pairs/paired/q/2/text": "three four Q 2\n"},
    ),
    # A map over a JSON list, the older `map:` block, changes in place, a loop, conditions and a sub-workflow.
    "yaml": Change(
        {"numbers.json": "[2, 4]\n", "author.txt": "Bo\n"},
        ["draft", "revise", "sign", "square[1]"],
        {"out/squares/1/n": "16\n", "out/text.txt": "draft\nrevised!\nBo\n", "tell/line.txt": "reached 1\n"},
    ),
    # The names of executors' fields are in fingerprints.
    "executors": Change({"note.txt": "two\n"}, ["docker"], {"out/docker": "two\n"}),
    # Pickles and digests name the library's models, generic models and classes from a factory. `total` loads them all.
    # The fingerprint of the nested workflow spells out its edges, `collect` among them.
    "typed": Change(
        {"a.txt": "one two three\n"},
        ["count[a]", "total"],
        {RESULT: {"totals": [2, 2, 1, 5, 30, 2100, 3, 1, 1, 10, 21]}},
    ),
    # A task that alters its own copy of a map's output.
    "typed-map": Change({"b.txt": "four"}, ["join", "read[b]"], {RESULT: {"words": ["one", "two", "and", "four"]}}),
    # One rule, with a hook, a service and a map.
    "one-process": Change(
        {"input.yaml": "scale:\n  items: {a: 1, b: 3}\n"}, ["scale[b]", "total"], {RESULT: {"n": 43}}
    ),
    # A group, a temporary, a value function, and the kept results of a row that left.
    "rows": Change(
        {"lanes.csv": "sample,lane,reads\na,1,reads/a1.txt\na,2,reads/a2.txt\nb,1,reads/b1.txt\nc,1,reads/c1.txt\n"},
        [],
        {"merged/c.txt": "C1\n"},
    ),
}
STORED = sorted(path.parent for path in HERE.glob("*/*/state"))


@pytest.mark.smoke
@pytest.mark.parametrize("stored", STORED, ids=lambda path: str(path.relative_to(HERE)))
def test_a_stored_project_is_complete_and_a_change_costs_only_what_it_touches(project, stored):
    shutil.copytree(stored, project.folder, symlinks=True, dirs_exist_ok=True)
    (project / "state").rename(project / ".horus")
    project.env["PATH"] = f"{project / 'bin'}{os.pathsep}{project.env['PATH']}"
    project.env["SCRATCH"] = project.env["TRACE"]  # a name that counts in no fingerprint
    (document,) = (path.name for path in stored.glob("wf.*"))
    arguments = [document, "--input", "input.yaml"] if (stored / "input.yaml").exists() else [document]

    units = json.loads(project.horus("plan", *arguments, "--json").output.splitlines()[-1])["units"]
    assert {unit["action"] for unit in units if unit["task"] != "never"} == {"skip"}, units
    assert project.horus("run", *arguments).ran == []

    change = CHANGES[stored.name]
    project.write(change.edit)
    assert project.horus("run", *arguments).ran == change.runs
    for name, expected in change.gives.items():
        assert (json.loads(project.read(name)) if name == RESULT else project.read(name)) == expected
    assert project.attic() == []


def test_the_format_that_is_written_today_has_stored_projects(project):
    project.write({"wf.horus": 'workflow new\n\ntask a() -> out: file {\n    run "touch $out"\n}\n'})
    project.horus("run", "wf.horus")
    written = json.loads(project.read(".horus/wf.horus/units/a/records.jsonl").splitlines()[0])["format"]
    assert {path.parent.name for path in STORED} == {str(number) for number in range(1, written + 1)}
    assert {path.name for path in STORED} == set(CHANGES)
