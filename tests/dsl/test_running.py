"""Arguments, bodies and settings of `.horus` files, as they run."""

import os

import pytest

from horus_compile.api import check_workflow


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


def test_a_task_can_compute_a_value(written):
    project = written("""
task a() -> n: int, word: str { run "echo 41 > $n; printf 'a b' > $word" }
task b(a.n, a.word, mark = "!") -> out: file = "out" { run "printf '%s|' $(($n + 1)) $word $mark > $out" }
""")
    project.run()
    assert project.read("out") == "42|a b|!|"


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
