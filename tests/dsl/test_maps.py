"""Maps in `.horus` files."""

import pytest

TRACE = "echo ${task.id} >> $TRACE"


def test_a_childs_name_is_its_files(written):
    text = 'input d: folder = "d"\nmap m(x in d by stem) -> o: folder = "o" { run "echo ${x.key} ${x.name} > $o/x" }'
    project = written(text, {"d/one.txt": ""})
    project.run()
    assert project.read("o/one/x") == "one one.txt\n"


def test_an_item_or_an_argument_may_be_called_task(written):
    text = """
input tasks: folder = "tasks"
map a(task in tasks) -> out: folder { run "echo ${task.key} ${task.path.stem} $(cat $task) > $out/x" }
map b(x in a.out, task = "mine") -> out: folder = "b" { run "echo $(cat $x/x) $task ${task.name} > $out/y" }
"""
    project = written(text, {"tasks/one.txt": "1"})
    project.run()
    assert project.read("b/one.txt/y") == "one.txt one 1 mine task\n"


@pytest.mark.parametrize(
    ("declared", "over", "content", "slots"),
    [
        ("json", "", '["x", "y"]', ["0", "1"]),
        ("json", "by value", '["x", "y"]', ["x", "y"]),
        ("json", "by who.id", '[{"who": {"id": 7}}]', ["7"]),
        ("json", "", '{"p": 1, "q": 2}', ["p", "q"]),
        ("table", "", "name\nAda\nBo\n", ["0", "1"]),
        ("table(`Full name`: str)", "by `Full name`", "Full name\nAda\nBo\n", ["Ada", "Bo"]),
    ],
)
def test_slots_are_keyed(written, declared, over, content, slots):
    text = (
        f'input all: {declared} = "all"\nmap m(one in all {over}) -> out: folder {{ run "echo ${{one.key}} > $out/k" }}'
    )
    project = written(text, {"all": content})
    project.run()
    assert {slot: project.read(f"horus-out/m/out/{slot}/k") for slot in project.names("horus-out/m/out")} == {
        slot: f"{slot}\n" for slot in slots
    }


def test_globs_zip_and_cross_over_a_list_param(written):
    project = written(
        """
input reads: folder = "reads"
param sizes: list = [1, 2]
map m(
    a in reads glob "*.1" by stem
    zip b in reads glob "*.2" by stem
    cross size in sizes by value
) -> out: folder = "out" {
    run "echo $(cat $a $b) ${size.value} > $out/x"
}
""",
        {"reads/s.1": "left\n", "reads/s.2": "right\n", "reads/notes": ""},
    )
    project.run()
    assert [project.read(f"out/s/{size}/x") for size in project.names("out/s")] == ["left right 1\n", "left right 2\n"]


@pytest.mark.slow
def test_chained_maps_whose_outputs_share_a_name_still_cost_one_item(written):
    project = written(
        f"""
input docs: folder = "docs"
map a(x in docs) -> out: folder {{ run "{TRACE}; cp $x $out/f" }}
map b(x in a.out) -> out: folder {{ run "{TRACE}; cp $x/f $out/f" }}
map c(x in a.out zip y in b.out) -> out: folder {{ run "{TRACE}; cat $x/f $y/f > $out/f" }}
""",
        {"docs/p": "1", "docs/q": "2"},
    )
    project.run()
    project.write({"docs/q": "3"})
    assert project.run().ran == ["a[q]", "b[q]", "c[q]"]
    assert project.read("horus-out/c/out/q/f") == "33"


def test_an_unknown_field_of_an_item_fails_its_slot(written):
    text = 'input all: json = "all.json"\nmap m(one in all) -> out: folder { run "echo ${one.nmae} > $out/x" }'
    assert "has no field `nmae`" in written(text, {"all.json": '[{"name": 1}]'}).run(fails=True).output


def test_a_range_and_a_custom_collection(written):
    kinds = """
from horus_compile import BaseArtifact, FileArtifact, IterableArtifact

class Shards(BaseArtifact, IterableArtifact):
    kind: str = "shards"
    suffix: str = ""

    async def items(self, target):
        return [FileArtifact(id=path.name, path=path) for path in sorted(self.path.glob("*" + self.suffix))]
"""
    text = '''
input shards: custom("kinds:Shards") = "data" [fields """{"suffix": ".bin"}"""]
map each(shard in shards by stem) -> out: folder = "each" { run "cp $shard $out/copy" }
map squares() -> out: folder = "squares" {
    range 3
    index n
    run "echo $(($n * $n)) > $out/value"
}
'''
    project = written(text, {"kinds.py": kinds, "data/a.bin": "A", "data/b.txt": "B"})
    project.run()
    assert (project.names("each"), project.read("squares/2/value")) == (["a"], "4\n")
