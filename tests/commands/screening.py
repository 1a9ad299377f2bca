"""The workflow that these tests look at, and ways to ask about it."""

import json
import re
import sys
from contextlib import chdir

from click.testing import CliRunner
from scratch_project import edge, over, task, wait_until

from horus_compile.cli import main

HORUS = sys.executable, "-m", "horus_compile"
SLOTS = ["dock[0]", "dock[1]", "dock[2]"]
EVERYTHING = [*SLOTS, "prepare", "rank"]
# An item says what its body does: `bad` fails, and `slow` waits for the file `$TRACE.go`.
DOCK = """echo "docking $(cat $item)"
if grep -q bad $item; then echo no atoms >&2; exit 3; fi
if grep -q slow $item; then echo $$$$ >> "$TRACE.pids"; until [ -e "$TRACE.go" ]; do sleep 0.02; done; fi
cat $item $grid > $poses/pose"""


def screening(project, dock=DOCK, **more):
    """prepare -> dock, a map over three ligands -> rank."""
    if not (project / "receptor").exists():
        ligands = {f"ligands/{name}.sdf": f"{name}\n" for name in ("aspirin", "caffeine", "nicotine")}
        project.write({"receptor": "r\n", **ligands})
    inputs = {"ligands": "ligands/", "grid": "grid"}
    project.define(
        task("prepare", "head -1 $receptor > $grid", {"receptor": "receptor"}, {"grid": "grid"}),
        task("dock", dock, inputs, {"poses": "poses/"}, **{"over": over("ligands"), **more}),
        task("rank", "cat $poses/*/pose > $top", {"poses": "poses/"}, {"top": "top"}),
        edges=[edge("prepare.grid", "dock.grid"), edge("dock.poses", "rank.poses")],
    )


def run(project, *arguments, fails=False):
    return project.horus("run", project.document, "--engine", project.engine, "-j2", *arguments, fails=fails)


def start_slow_run(project, *command):
    """Returns once `caffeine` is under way."""
    project.write({"ligands/caffeine.sdf": "slow\n"})
    process = project.start(*command)
    wait_until(lambda: pids(project))
    return process


def pids(project):
    path = project.trace.with_suffix(".pids")
    return list(map(int, path.read_text().split())) if path.exists() else []


def release(project):
    project.trace.with_suffix(".go").touch()


def ask(project, *arguments, status=0):
    """A command that runs nothing, in this process. Returns all that it printed."""
    with chdir(project.folder):
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def planned(project, *arguments):
    """Each unit that is not complete, with its action and reason."""
    units = json.loads(ask(project, "plan", project.document, "--json", *arguments))["units"]
    return {unit["id"]: (unit["action"], unit["reason"]) for unit in units if unit["action"] != "skip"}


def status(project, *arguments):
    return json.loads(ask(project, "status", "--json", *arguments))


def reported(project):
    """The units in the page that `horus report` wrote."""
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', project.read("horus-report.html"))[1])
    units = [dict(zip(data["columns"], row, strict=True)) for row in data["units"]]
    return {unit["task"] + f"[{unit['slot']}]" * bool(unit["slot"]): unit for unit in units}
