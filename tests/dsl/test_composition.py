"""`when`, `sub` and `loop` in `.horus` files."""

import json

from horus_compile.api import check_workflow

TRACE = "echo ${task.id} >> $TRACE"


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
