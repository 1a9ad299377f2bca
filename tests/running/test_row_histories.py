"""Random pipelines of rows under random histories, against a model: never stale, never lost, never redone.

HORUS_HISTORIES=300 runs it long.
"""

import os
import random
import signal
import sys
import time
from contextlib import suppress

import pytest
from row_model import RowModel

from horus_compile.api import run_workflow
from horus_compile.runtime.disk.failure import Refusal

HISTORIES = int(os.environ.get("HORUS_HISTORIES", 3))
FIRST = int(os.environ.get("HORUS_FIRST_HISTORY", 0))
STEPS = 6
RESULTS = ("horus-out/*/out", "work", "merged", "report", "index.txt")


class History:
    def __init__(self, project, monkeypatch, seed):
        self.project, self.monkeypatch, self.rng = project, monkeypatch, random.Random(seed)
        for name in ("TRACE", "PATH"):
            monkeypatch.setenv(name, project.env[name])
        self.model = RowModel(self.rng)
        self.present = {}  # each unit with the inputs of its result
        self.kept = set()  # the results that must come back without running
        self.treasures = set()  # texts that exist nowhere else
        project.document = "a.horus"
        for name in ("pause", "bad"):
            self.signal(name, "")

    def signal(self, name, text):
        self.project.trace.with_suffix(f".{name}").write_text(text)

    def treasure(self, path):
        self.treasures.add(text := f"treasure {len(self.treasures)}\n")
        self.project.write({path: text})

    def run(self, may_fail=False, **choices):
        """In this process, which spares most of a run's time. Returns the units that started."""
        self.project.trace.write_text("")
        assert run_workflow(self.project / self.project.document, jobs=2, **choices) == 0 or may_fail
        return [name for name in self.project.traced() if not name.startswith("shelve")]

    def meddle(self, units):
        """Do what users do to a project. Returns the units that must run for it, whatever is kept."""
        project, rng = self.project, self.rng
        action = rng.choice(["rename", "copy", "fusion", "delete", "add", "edit", "inbox", None, None])
        there = sorted(name for name, unit in units.items() if unit.path and (project / unit.path).is_file())
        victim = rng.choice(there) if there else None
        if action in ("rename", "copy"):
            if action == "rename":
                (project / project.document).unlink(missing_ok=True)
            project.document = rng.choice(["a.horus", "b.horus", "c.horus"])
        elif action == "fusion":
            project.env["HORUS_FUSE"] = rng.choice("01")
            self.monkeypatch.setenv("HORUS_FUSE", project.env["HORUS_FUSE"])
            (project / project.document).unlink(missing_ok=True)
            project.document = f"fused{project.env['HORUS_FUSE']}.horus"
        elif action == "delete" and victim:
            (project / units[victim].path).unlink()
            return {victim, victim.replace("trim", "link")}
        elif action == "add" and victim and units[victim].path.startswith(("horus-out", "merged")):
            self.treasure(f"{os.path.dirname(units[victim].path)}/mine{len(self.treasures)}")
        elif action == "edit" and victim and victim.startswith(("both", "pair", "concat")):
            self.treasure(units[victim].path)
            self.model.versions[victim.partition("-")[0]] ^= 1
            self.kept = {(name, inputs) for name, inputs in self.kept if name != victim}
            del self.present[victim]
        elif action == "inbox" and "shelve" in self.model.has:
            self.treasure(f"inbox/n{len(self.treasures)}")
        return set()

    def trouble(self, stale):
        """A run that does not get through all the work. Returns what it was, and the units that it started."""
        project, rng = self.project, self.rng
        kind = rng.choice(["fail", "kill", "limit", "where", None, None, None])
        project.trace.write_text("")
        if kind == "fail" and stale:
            self.signal("bad", rng.choice(sorted(stale)))
            self.run(may_fail=True)
            self.signal("bad", "")
        elif kind == "kill":
            self.signal("pause", "sleep 0.01")
            process = project.start(sys.executable, "-m", "horus_compile", "run", project.document, "-j2")
            runs = project / f".horus/{project.document}/runs/latest"
            before = runs.exists() and runs.read_text()
            while process.poll() is None and (runs.exists() and runs.read_text()) == before:
                time.sleep(0.002)
            time.sleep(rng.random() * 0.35)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            self.signal("pause", "")
        elif kind == "limit":
            self.run(limit=rng.randint(1, 3))
        elif kind == "where":
            asked = [{"sample": "s0"}, {"sample": "s1"}, {"lane": "1"}, {"patient": "p1"}, {"key": "s2*"}]
            try:
                self.run(where=rng.choice(asked))
            except Refusal as refusal:
                assert "no row fits" in str(refusal)
        return kind, [name for name in project.traced() if not name.startswith("shelve")]

    def step(self):
        project, model = self.project, self.model
        versions = dict(model.versions)
        deprived = self.meddle(model.units()) if self.present else set()
        if self.present:
            meddled = dict(model.versions)
            model.change()
            # An edited result stays unless its body changes, so that change must not be undone.
            model.versions |= {name: version for name, version in meddled.items() if version != versions[name]}
        model.write(project)
        units = model.units()
        changed = {name for name, unit in units.items() if unit.inputs != self.present.get(name)}
        stale = {name for name in changed if (name, units[name].inputs) not in self.kept} | (deprived & units.keys())
        kind, before = self.trouble(stale)
        ran = before + self.run(engine="snakemake" if self.rng.random() < 0.03 else "make")

        # A temporary is made again for a reader that may run, which is one that has anything stale before it.
        doubtful, remade = set(changed | deprived), set()
        sizes_change = any(name.startswith("align") for name in doubtful)
        for name, unit in units.items():
            if doubtful.intersection(unit.needs) or (sizes_change and name.startswith(("trim", "merge"))):
                doubtful.add(name)
        for name in reversed(units):
            if name in doubtful | remade:
                remade.update(filter(model.is_temporary, units[name].needs))
        if any(name.startswith("align") for name in remade) or (sizes_change and model.temp):
            remade |= set(filter(model.is_temporary, units))  # its other output decides which rows there are
        extra = set(ran) - stale - remade - ({"summary", "index"} if kind == "limit" else set())
        assert len(extra) <= (2 if kind == "kill" else 0), (kind, extra)
        again = [name for name in set(ran) if ran.count(name) > 1 and not model.is_temporary(name)]
        assert len(again) <= {"kill": 2, "limit": 2, "fail": 1}.get(kind, 0), (kind, again)
        self.check_files(units)
        if self.rng.random() < 0.7:  # a run with nothing to do leaves proofs, which the next step must not trust
            assert self.run() == []

        for name, inputs in self.present.items():
            left, replaced = name not in units, name in changed and name.partition("-")[0] in model.keep
            links_to_a_temporary = name.startswith("link") and "trim" in model.temp
            if (left or replaced) and name not in deprived and not links_to_a_temporary:
                self.kept.add((name, inputs))
        self.present = {name: unit.inputs for name, unit in units.items()}
        self.kept = set() if kind == "kill" else self.kept - set(self.present.items())

    def check_files(self, units):
        project, model = self.project, self.model
        tops = [top for pattern in RESULTS for top in project.folder.glob(pattern) if "split" not in top.parts]
        paths = [path for top in tops for path in (top, *top.rglob("*")) if path.is_file() and "mine" not in path.name]
        found = {str(path.relative_to(project.folder)): path.read_text() for path in paths}
        expected = {}
        for name, unit in units.items():
            linked = name.startswith("trim") and "link" in model.has
            if unit.path and (linked or not model.is_temporary(name)):
                expected[unit.path] = unit.text
            elif unit.path and any(project.folder.glob(f"{os.path.dirname(unit.path)}/mine*")):
                found.pop(unit.path, None)  # it stays beside the user's file
        assert found == expected
        if self.treasures:
            everything = [path for path in project.folder.rglob("*") if path.is_file() and "plan" not in path.parts]
            assert self.treasures <= {path.read_text(errors="replace") for path in everything}


@pytest.mark.parametrize("seed", range(FIRST, FIRST + HISTORIES))
@pytest.mark.slow
def test_history_of_rows(project, monkeypatch, seed):
    history = History(project, monkeypatch, seed)
    for _ in range(STEPS):
        history.step()
    assert history.run() == []
