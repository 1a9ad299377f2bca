"""The users' own kinds of artifact, and maps over them."""

import pytest
from scratch_project import edge, over, task

KINDS = """
import json
from pathlib import Path
from horus_compile import ArtifactIterationError, BaseArtifact, FileArtifact, IterableArtifact, JSONArtifact

class Shards(BaseArtifact[str], IterableArtifact):
    kind: str = "shards"
    suffix: str = ".shard"

    async def items(self, target):
        print("listing")
        entries = [e for e in await target.list_dir(target.path_on_target(self)) if e.name.endswith(self.suffix)]
        if not entries:
            raise ArtifactIterationError("it holds no shards")
        return [FileArtifact(id=f"{self.id}:{e.name}", path=Path(e.path)) for e in reversed(entries)]

class Lines(BaseArtifact[list], IterableArtifact):
    kind: str = "lines"

    async def items(self, target):
        items = []
        for n, line in enumerate((await target.get_file(target.path_on_target(self))).decode().split()):
            items.append(JSONArtifact(id=f"{self.id}:{n}", path=f"{self.path}.parts/{n}.json"))
            await target.put_file(json.dumps({"word": line}).encode(), items[-1].path)
        return items

class Note(BaseArtifact[str]):
    kind: str = "note"

    def read(self):
        return self.path.read_text().upper()

def shout(note, o):
    o.write(note.read())
"""


def each(collection, command="cp $item $o/f", **more):
    return task("m", command, {"all": collection}, {"o": "out/"}, over=over("all", **more))


@pytest.fixture
def shards(project):
    project.write({"own_kinds.py": KINDS, "all/a.shard": "a", "all/b.shard": "b", "all/c.txt": "c"})
    return project


@pytest.mark.slow
def test_slots_follow_the_order_of_the_items(on_both):
    on_both.write({"own_kinds.py": KINDS, "all/a.shard": "a", "all/b.shard": "b", "all/c.txt": "c"})
    on_both.define(each({"kind": "own_kinds:Shards"}))
    assert on_both.run().ran == ["m[0]", "m[1]"]
    assert on_both.read("out/0/f") == "b"
    on_both.write({"all/a.shard": "new", "all/c.txt": "other"})
    assert on_both.run().ran == ["m[1]"]


@pytest.mark.slow
def test_its_own_keys_reach_the_class_and_its_errors_the_user(shards):
    shards.define(each({"kind": "own_kinds:Shards", "suffix": ".txt"}, key="stem"))
    shards.run()
    assert shards.read("out/c/f") == "c"
    shards.define(each({"kind": "own_kinds:Shards", "suffix": ".none"}))
    output = shards.run(fails=True).output
    assert "it holds no shards" in output and "Traceback" not in output


@pytest.mark.slow
def test_items_that_are_made_from_an_earlier_tasks_output(shards):
    lines = {"kind": "own_kinds:Lines"}
    make = task("make", "cp $i $o", {"i": "words"}, {"o": lines})
    shards.define(make, each(lines, "cp $item $o/f"), edges=[edge("make.o", "m.all")])
    for words, ran in [("x y", ["m[0]", "m[1]", "make"]), ("x z", ["m[1]", "make"]), ("x z", [])]:
        shards.write({"words": words})
        assert shards.run().ran == ran
    assert shards.read("out/1/f") == '{"word": "z"}'


def test_a_function_gets_an_instance_of_the_class(shards):
    body = {"runtime": {"kind": "python_function", "func": "own_kinds:shout"}, "executor": {"kind": "python_function"}}
    shards.define(task("t", "", {"note": {"kind": "own_kinds:Note", "path": "all/c.txt"}}, {"o": "o"}, **body))
    shards.run()
    assert shards.read("o") == "C"


@pytest.mark.parametrize("point", ["shards = own_kinds:Shards", "mine = own_kinds"])
@pytest.mark.slow
def test_a_kind_is_found_by_entry_point(shards, point):
    (shards / "own_kinds.py").unlink()
    metadata = {"METADATA": "Name: mine\nVersion: 1\n", "entry_points.txt": f"[horus.artifact]\n{point}\n"}
    shards.write({"lib/own_kinds.py": KINDS} | {f"lib/mine-1.dist-info/{k}": v for k, v in metadata.items()})
    shards.env["PYTHONPATH"] = str(shards / "lib")
    shards.define(each({"kind": "shards"}))
    assert shards.horus("run", "wf.yaml").ran == ["m[0]", "m[1]"]


@pytest.mark.parametrize(
    "collection, message",
    [
        ({"kind": "own_kinds:Note"}, "cannot go over `all`"),
        ({"kind": "own_kinds:Shard"}, "did you mean `Shards`?"),
        ({"kind": "own_kinds:shout"}, "is no subclass"),
        ({"kind": "own_kinds:Shards", "sufix": ""}, "unknown key `sufix`"),
        ({"kind": "fodler"}, "did you mean `folder`?"),
    ],
)
def test_mistakes(shards, collection, message):
    shards.define(each(collection))
    refusal = shards.refusal()
    assert message in refusal and refusal.count("error:") == 1, refusal
