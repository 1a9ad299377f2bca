"""What `.horus` files do when they run."""

import json
import os

import pytest

from horus_compile.api import check_workflow

TRACE = "echo ${task.id} >> $TRACE"


def test_arguments_are_edges_and_outputs_have_default_paths(on_both):
    on_both.document = "wf.horus"
    text = """
workflow test
task last(word = shout.loud, count) -> all: file = "all.txt" { run "cat $word/*/it > $all; echo $count >> $all" }
map shout(file in file) -> loud: folder { run "tr a-z A-Z < $file > $loud/it" }
input file: folder = "words"
param count: int = 2
"""
    on_both.write({"wf.horus": text, "words/b": "two\n", "words/a": "one\n"})
    on_both.run()
    assert on_both.read("all.txt") == "ONE\nTWO\n2\n"
    assert on_both.names("horus-out/shout/loud") == ["a", "b"]


def test_keywords_can_be_names(written):
    project = written("""
input in: json = "in.json"
param by: str = "!"
param zip: int = 1
map map(glob in in by by, by, zip) -> task_: folder { run "echo ${glob.key}$by$zip > $task_/x" }
task task(when = map.task_) -> json: file = "out" { run "cat $when/*/x > $json" }
task input() -> run: file { after task
    run "touch $run" }
""")
    project.write({"in.json": '[{"by": "k"}]'})
    project.run()
    assert project.read("out") == "k!1\n"


def test_a_script_counts_however_its_path_is_spelled(written, tmp_path):
    spellings = ["../work/say.sh", f"{tmp_path.resolve()}/work/say.sh", "${OTHER:-say.sh}"]
    tasks = [f'task t{n}() -> o: file {{ run "sh {word} > $o" }}' for n, word in enumerate(spellings)]
    project = written("\n".join(tasks), {"say.sh": "echo one"})
    project.run()
    project.write({"say.sh": "echo two"})
    project.run()
    assert [project.read(f"horus-out/t{n}/o") for n in range(3)] == ["two\n"] * 3


def test_a_script_counts_in_a_folder_that_the_body_enters(written):
    text = 'task t() -> o: file = "o" { run "(cd \'my tools\' && sh say.sh > $o 2> log)" }'
    project = written(text, {"my tools/say.sh": "echo one | tee -a $TRACE"})
    project.run()
    project.write({"my tools/log": "not an input"})
    assert not project.run().ran
    project.write({"my tools/say.sh": "echo two"})
    project.run()
    assert project.read("o") == "two\n"


@pytest.mark.parametrize("left_over", [False, True])
def test_a_program_that_the_body_builds_does_not_count(written, left_over):
    text = 'task t() -> o: file = "o" { run "echo t >> $TRACE; install source prog; sh prog > $o" }'
    project = written(text, {"source": "echo one"})
    if left_over:  # at first this looks like an edit during the run
        project.call("install", "source", "prog")
        project.run()
    assert project.run().ran and not project.run().ran
    project.write({"source": "echo two"})
    assert project.run().ran and not project.run().ran
    assert project.read("o") == "two\n"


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


def test_a_body_runs_in_the_documents_folder_under_strict_bash(written):
    project = written('''
task t() -> out: folder {
    run """
        test -d $out && [[ $PWD == */work ]]
        cat > $out/text <<EOF
          indented $$((1 + 1)) \\$out
        EOF
        word=mine; echo $word '$$out' > $out/words
    """
}
task unset() { after t
    run "echo $nothing" }
''')
    assert "nothing: unbound variable" in project.run(fails=True).output
    assert project.read("horus-out/t/out/text").startswith("  indented 2 ")
    assert project.read("horus-out/t/out/words") == "mine $out\n"


def test_an_unknown_field_of_an_item_fails_its_slot(written):
    text = 'input all: json = "all.json"\nmap m(one in all) -> out: folder { run "echo ${one.nmae} > $out/x" }'
    assert "has no field `nmae`" in written(text, {"all.json": '[{"name": 1}]'}).run(fails=True).output


@pytest.mark.parametrize(
    ("body", "changed", "reruns"),
    [
        ("sh tools/make.sh", "tools/make.sh", True),
        ("sh ./tools/make.sh", "tools/make.sh", True),
        ("echo --config=data.txt", "data.txt", True),
        ("cat < 'data.txt'", "data.txt", True),
        ("echo $(cat data.txt)", "data.txt", True),
        ("cat later.txt || true", "later.txt", True),
        ("echo x >> data.txt", "data.txt", False),
        ("echo x 2> data.txt", "data.txt", False),
        ("echo x | tee -a data.txt", "data.txt", False),
        ("sh tools/make.sh", "tools/lib.sh", False),
    ],
)
def test_files_that_a_body_names_count(written, body, changed, reruns):
    files = {"tools/make.sh": ". tools/lib.sh\n", "tools/lib.sh": "true\n", "data.txt": "1\n"}
    project = written(f'task t() -> out: file {{ run "{TRACE}; {body}; touch $out" }}', files)
    project.run()
    assert project.run().ran == []
    project.write({changed: "true; true\n"})
    assert project.run().ran == ["t"] * reruns


def test_uses_adds_what_a_script_imports(written):
    text = f'task t() -> out: file {{\n uses "lib/*.py"\n run "{TRACE}; touch $out"\n}}'
    project = written(text, {"lib/a.py": "", "lib/notes": ""})
    project.run()
    project.write({"lib/notes": "changed"})
    assert project.run().ran == []
    project.write({"lib/b.py": ""})
    assert project.run().ran == ["t"]


def test_a_task_can_compute_a_value(written):
    project = written("""
task a() -> n: int, word: str { run "echo 41 > $n; printf 'a b' > $word" }
task b(a.n, a.word, mark = "!") -> out: file = "out" { run "printf '%s|' $(($n + 1)) $word $mark > $out" }
""")
    project.run()
    assert project.read("out") == "42|a b|!|"


def test_only_when_lines_decide_whether_a_task_runs(written):
    tests = {
        "truthy": "check.report.ok",
        "small": "check.report.size.rows < 2",
        "big": "check.report.size.rows >= 2",
        "among": 'mode in ["fast", "full"]',
        "not_among": 'mode not in ["fast"]',
        "tagged": 'check.report.tags contains "x"',
        "absent": "check.report.none exists",
        "whole": 'check.report.size == json """{"rows": 3}"""',
        "asked": 'check.report passes "judge:is_fine"',
        "either": "small ran\nwhen big ran",
        "after_small": "check.report.ok via small",
        "flagged": "flag",
    }
    text = (
        'param mode: str = "fast"\nparam flag: bool = false\ntask check() -> report: json { run "cp r.json $report" }\n'
    )
    text += "".join(f'task {name}(check.report) {{\nwhen {test}\nrun "{TRACE}"\n}}\n' for name, test in tests.items())
    report = json.dumps({"ok": True, "size": {"rows": 3}, "tags": ["x"]})
    project = written(text, {"r.json": report, "judge.py": "def is_fine(report): return report['ok']\n"})
    assert project.run().ran == ["among", "asked", "big", "either", "tagged", "truthy", "whole"]


def test_sub_workflows_inline_and_from_a_file(written):
    library = f"""workflow repeat
input text: file
param times: int = 2
task copy(text, times) -> copies: file {{ run "{TRACE}; for _ in $(seq $times); do cat $text; done > $copies" }}
"""
    project = written(
        """
input word: file = "word"
sub twice(text = word) { from "lib/repeat.horus" }
sub outer(seed = twice.copies) {
    input seed: file
    sub thrice(text = seed, times = 3) { from "lib/repeat.horus" }
}
sub other(text = "word") { from "lib/repeat.horus" }
task count(outer.copies) -> n: file = "n" { run "wc -l < $copies > $n" }
""",
        {"word": "w\n", "lib/repeat.horus": library},
    )
    assert project.run().ran == ["other/copy", "outer/thrice/copy", "twice/copy"]
    assert project.read("n").strip() == "6"
    assert project.read("horus-out/outer/thrice/copy/copies") == "w\n" * 6
    assert check_workflow(project / "wf.horus").sources == ("lib/repeat.horus",)


def test_a_loop_runs_until_its_body_says_stop(written):
    project = written('''
loop grow() -> size: file, again: json {
    until again
    max_iterations 9
    index round
    run """
        printf $round > $size
        echo "{\\"continue\\": $([ $round -lt 2 ] && echo true || echo false)}" > $again
    """
}
task last(grow.size) -> out: file = "out" { run "cp $size $out" }
''')
    project.run()
    assert project.read("out") == "2"


def test_python_bodies(written):
    text = '''
param word: str = "it's"
task a(word) -> out: file = "a" { code """open("$out", "w").write("$word")""" }
task b(word) -> out: file = "b" {
    script "write.py"
    args "$out $word"
}
task c(word) -> out: file = "c" { function "bodies:write" }
'''
    files = {
        "write.py": "import sys; open(sys.argv[1], 'w').write(sys.argv[2])",
        "bodies.py": "def write(word, out): out.path.write_text(word.read())",
    }
    project = written(text, files)
    project.run()
    assert [project.read(name) for name in "abc"] == ["it's"] * 3


def test_settings_come_from_defaults_then_presets_then_the_task(written):
    project = written("""
defaults { retries 1
    uses "a"
    max_concurrency 3 }
preset big { cpus 8
    retries 2
    docker "alpine" { env LANG = "C" } }
task plain() { run "true" }
task large() { with big
    cpus 4
    uses "b"
    run "true" }
""")
    plain, large = check_workflow(project / "wf.horus").tasks
    assert (plain.retries, plain.resources.cpus, plain.executor, plain.uses) == (1, None, None, ("a",))
    assert (large.retries, large.resources.cpus, large.uses) == (2, 4, ("a", "b"))
    assert (large.executor.image, large.executor.env) == ("alpine", (("LANG", "C"),))


@pytest.mark.parametrize("saved", [lambda text: "\ufeff" + text, lambda text: text.replace("\n", "\r\n")])
def test_a_file_from_windows_means_the_same(written, saved):
    project = written('task t() -> out: file {\n\trun """\n\t\techo a\n\t\ttouch $out\n\t"""\n}\n')
    clean = check_workflow(project / "wf.horus")
    assert clean.tasks[0].body.text.written == "echo a\ntouch $out\n"
    project.write({"wf.horus": saved(project.read("wf.horus"))})
    assert check_workflow(project / "wf.horus") == clean


def test_init_writes_a_workflow_that_runs_and_never_overwrites(project):
    project.horus("init", "new")
    project.document = "new/workflow.horus"
    project.run()
    assert project.read("new/results/total.txt") == "Words in all notes: 15\n"
    project.horus("fmt", "--check")
    os.remove(project / "new/workflow.horus")
    assert "there is `new/notes` already" in project.horus("init", "new", fails=True).output
    assert "workflow.horus" not in project.names("new")


def test_a_when_inside_a_sub_holds_whatever_feeds_the_sub(written):
    project = written(f"""
task a() -> out: file {{ run "touch $out" }}
sub s(text = a.out) {{
    input text: file
    param wanted: bool = false
    task optional(text) {{ when wanted
        run "{TRACE}" }}
    task always(text, own: file = "wf.horus") {{ run "{TRACE}" }}
}}
""")
    assert project.run().ran == ["s/always"]


def test_a_sub_is_left_out_with_the_task_before_it_though_a_task_in_it_has_a_when(written):
    project = written(f"""
param wanted: bool = false
task a() {{ when wanted
    run "{TRACE}" }}
sub s(wanted) {{ after a
    param wanted: bool
    task optional() {{ when wanted
        run "{TRACE}" }}
    task plain() {{ run "{TRACE}" }}
}}
""")
    assert project.run().ran == []


def test_a_when_tests_a_bool_and_not_its_stand_in(written):
    tests = {"plain": "", "is_false": "== false", "is_true": "== true", "spelled": '== "--slow"'}
    text = "".join(f'task {name}() {{ when fast {test}\nrun "{TRACE}" }}\n' for name, test in tests.items())
    assert written(f'param fast: bool = false [on "--fast", off "--slow"]\n{text}').run().ran == ["is_false", "spelled"]


def test_a_literal_argument_of_a_sub_has_the_type_of_its_param(written):
    project = written("""
sub s(mode = "b", loud = true) {
    param mode: choice("a", "b") = "a"
    param loud: bool = false [on "-v", off "-q"]
    task t(mode, loud) { run "echo $mode $loud >> $TRACE" }
}
""")
    assert project.run().ran == ["b -v"]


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
