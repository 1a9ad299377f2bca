"""Random workflows under random histories, against a model: never stale, never lost, never redone.

HORUS_HISTORIES=300 runs it long.
"""

import os
import random
import shutil
import signal
import time
from contextlib import suppress

import pytest
from scratch_project import edge, over, task

HISTORIES = int(os.environ.get("HORUS_HISTORIES", 6))
STEPS = 12
# Bodies append, so that a leftover would show. A lock for each unit catches two bodies of it at once.
GUARD = 'exec 9> "$TRACE.lock.${{task.id}}"; flock -n 9 || echo twin >> "$TRACE.twins"; sh "$TRACE.pause"\n'
SLOT = (
    GUARD + "echo {version} >> $out/f; find {items} {shared} -type f -exec cat {{}} + >> $out/f; ! grep -q bad $out/f"
)
PLAIN = (
    GUARD + "echo {version} >> $out; for i in {inputs}; do find $i -type f | LC_ALL=C sort | xargs cat >> $out; done"
)


class Model:
    """What a clean run would give, worked out without the product."""

    def __init__(self, rng):
        self.rng = rng
        self.items = {f"k{n}": f"{rng.randrange(3)}\n" for n in range(rng.randint(0, 5))}
        self.setting = "s\n"
        self.nodes = {}  # name: (kind, collections or inputs, reads the setting)
        maps = ["items"]
        for number in range(rng.randint(2, 5)):
            kind = rng.choice(["keyed", "keyed", "zipped", "numbered", "plain"])
            if kind == "plain":
                sources = rng.sample(["setting", "items", *self.nodes], rng.randint(1, 2))
            else:
                sources = ["items"] if kind == "numbered" else [rng.choice(maps) for _ in range(1 + (kind == "zipped"))]
                maps += [f"t{number}"] * (kind != "numbered")
            self.nodes[f"t{number}"] = kind, sources, rng.random() < 0.3
        self.versions = dict.fromkeys(self.nodes, 0)

    def write(self, project):
        tasks, edges = [], []
        for name, (kind, sources, shares) in self.nodes.items():
            inputs = {f"i{n}": source + "/" * (kind != "plain") for n, source in enumerate(sources)}
            edges += [edge(f"{s}.out", f"{name}.i{n}") for n, s in enumerate(sources) if s in self.nodes]
            version = self.versions[name]
            if kind == "plain":
                tasks.append(
                    task(name, PLAIN.format(version=version, inputs="$" + " $".join(inputs)), inputs, {"out": name})
                )
                continue
            blocks = [over(port, f"x{port}", **({} if kind == "numbered" else {"key": "name"})) for port in inputs]
            body = SLOT.format(version=version, items="$x" + " $x".join(inputs), shared="$s" * shares)
            inputs |= {"s": "setting"} if shares else {}
            tasks.append(task(name, body, inputs, {"out": f"{name}/"}, over=blocks[0], zip=blocks[1:]))
        project.define(*tasks, edges=edges)
        project.trace.with_suffix(".pause").write_text("")
        shutil.rmtree(project / "items", ignore_errors=True)
        (project / "items").mkdir()
        project.write({"setting": self.setting} | {f"items/{key}": text for key, text in self.items.items()})

    def units(self):
        """Each unit's output path, its text, and all that it depends on."""
        data = {"items": dict(sorted(self.items.items())), "setting": {"": self.setting}}
        units = {}
        for name, (kind, sources, shares) in self.nodes.items():
            head = f"{self.versions[name]}\n"
            if kind == "plain":
                data[name] = {"": head + "".join(text for source in sources for text in data[source].values())}
                units[name] = name, data[name][""], (head, [data[source] for source in sources])
                continue
            data[name] = {}
            width = len(str(max(len(self.items) - 1, 0)))
            for index, key in enumerate(data["items"]):
                slot = str(index).zfill(width) if kind == "numbered" else key
                parts = [head, *(data[source][key] for source in sources), self.setting * shares]
                data[name][slot] = "".join(parts)
                units[f"{name}[{slot}]"] = f"{name}/{slot}/f", data[name][slot], (key, parts)
        return units

    def change(self, project):
        """Returns the units that it has deprived of their output."""
        rng, key = self.rng, f"k{self.rng.randrange(8)}"
        action = rng.choice(["item", "item", "remove", "rename", "body", "setting", "delete", "nothing"])
        if action == "item":
            self.items[key] = f"{rng.randrange(3)}\n"
        elif action in ("remove", "rename") and self.items:
            text = self.items.pop(rng.choice(sorted(self.items)))
            self.items |= {key: text} if action == "rename" else {}
        elif action == "body":
            self.versions[rng.choice(sorted(self.nodes))] += 1
        elif action == "setting":
            self.setting = f"s{rng.randrange(2)}\n"
        elif action == "delete" and (units := self.units()):
            victim = rng.choice(sorted(units))
            (project / units[victim][0]).unlink()
            return {victim}
        return set()


@pytest.mark.skipif(not shutil.which("flock"), reason="the bodies use flock")
@pytest.mark.parametrize("seed", range(HISTORIES))
@pytest.mark.slow
def test_history(project, seed):
    rng = random.Random(seed)
    model = Model(rng)
    before, left = {}, []  # `left` has the slots that were set aside
    for _ in range(STEPS):
        deprived = model.change(project) if before else set()
        model.write(project)
        units = model.units()
        stale = deprived | {name for name, unit in units.items() if unit != before.get(name)}
        project.engine = "snakemake" if rng.random() < 0.08 else "make"
        trouble = rng.choice(["fail", "kill", "kill", None, None, None])
        allowed = set(stale)
        if trouble == "fail":
            allowed |= fail_once(project, model)
        elif trouble == "kill":
            kill_once(project, rng)
        # After a kill the trace holds both runs, so that it shows what was done twice.
        project.compile()
        ran = project.call(project.engine, "-j2", keep_trace=trouble == "kill").trace
        restored = {name for name, unit in units.items() if (name, unit) in left}
        assert set(ran) <= allowed
        assert trouble or sorted(name for name in ran if name not in restored) == sorted(stale - restored)
        assert len(ran) - len(set(ran)) <= 2, "more than the bodies in flight were redone"
        found = {str(path.relative_to(project.folder)): path.read_text() for path in outputs(project)}
        assert found == {path: text for path, text, _ in units.values()}
        assert not project.trace.with_suffix(".twins").exists()
        if rng.random() < 0.4:  # a run with nothing to do leaves proofs, which the next step must not trust
            assert project.call(project.engine, "-j2").ran == []
        left += [(name, unit) for name, unit in before.items() if name not in units]
        before = units


def outputs(project):
    return [path for top in project.folder.glob("t?") for path in (top, *top.rglob("*")) if path.is_file()]


def fail_once(project, model):
    """Run with a bad item, then mend it. Returns the units that this may have disturbed."""
    good, units = model.items, model.units()
    model.items = good | {model.rng.choice([*good, "k9"]): "bad\n"}
    model.write(project)
    project.run(fails=any(kind != "plain" for kind, _, _ in model.nodes.values()))
    disturbed = {name for name, unit in model.units().items() if unit != units.get(name)}
    model.items = good
    model.write(project)
    return disturbed


def kill_once(project, rng):
    """SIGKILL the whole group, or the engine alone, at a random moment."""
    project.trace.with_suffix(".pause").write_text("sleep 0.02")
    process = project.start()
    lines = rng.randint(0, 4)
    while len(project.traced()) < lines and process.poll() is None:
        time.sleep(0.002)
    time.sleep(rng.random() * 0.12)
    with suppress(ProcessLookupError):
        (os.killpg if rng.random() < 0.5 else os.kill)(process.pid, signal.SIGKILL)
    process.wait()
    project.trace.with_suffix(".pause").write_text("")
