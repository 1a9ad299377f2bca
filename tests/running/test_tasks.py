"""Plain tasks: paths, values, order and failure."""

import json

import pytest
from scratch_project import edge, task

TIDY = task("tidy", "sort $raw > $sorted", {"raw": "raw.txt"}, {"sorted": "out/deep/sorted"})
COUNT = task("count", "wc -l < $lines > $n", {"lines": "ignored"}, {"n": "out/n"})
PIPELINE = {"edges": [edge("tidy.sorted", "count.lines")]}


def test_a_pipeline_runs_once(on_both):
    on_both.write({"raw.txt": "b\na\n"})
    on_both.define(COUNT, TIDY, **PIPELINE)
    assert on_both.run().trace == ["tidy", "count"]
    assert on_both.read("out/deep/sorted") == "a\nb\n"
    assert on_both.names("out") == ["deep", "n"]
    assert on_both.run().ran == []


def test_a_failure_says_what_where_and_stops_what_follows(on_both):
    on_both.write({"raw.txt": ""})
    broken = task("tidy", "seq 100; echo oops >&2; exit 3", {"raw": "raw.txt"}, {"sorted": "sorted"})
    on_both.define(broken, COUNT, **PIPELINE)
    result = on_both.run(fails=True)
    assert result.ran == ["tidy"]
    assert "tidy failed: exit status 3" in result.output and "  | 100\n  | oops\n" in result.output
    assert "  | 1\n" not in result.output
    log = result.output.partition("full log: ")[2].splitlines()[0]
    assert on_both.read(log).startswith("1\n2\n")


def test_continue_runs_all_that_can_and_still_fails(on_both):
    tasks = [
        task(name, "echo > $o; test ${task.id} != bad", outputs={"o": name}) for name in ("bad", "next", "last", "free")
    ]
    on_both.define(*tasks, edges=[edge("bad", "next"), edge("next", "last")], failure_policy="continue")
    assert on_both.run(fails=True, jobs=1).ran == ["bad", "free"]
    assert [entry["id"] for entry in json.loads(on_both.read(".horus/wf.yaml/failures.json"))] == ["bad"]


@pytest.mark.parametrize(
    ("definition", "ran", "cause"),
    [
        (task("t", "true", outputs={"o": "out/o"}), ["t"], "did not write its output `o`: out/o"),
        (task("t", "echo > $o", outputs={"o": "o/"}), ["t"], "its output `o` is not a folder"),
        (task("t", "true", {"i": "data/late"}), [], "its input `i` does not exist: data/late"),
        (task("t", "true", {"i": "wf.yaml/"}), [], "its input `i` is not a folder"),
        (task("t", "kill -9 $$$$"), ["t"], "killed by signal 9"),
    ],
)
def test_what_counts_as_failure(project, definition, ran, cause):
    project.define(definition)
    result = project.run(fails=True)
    assert result.ran == ran and cause in result.output


def test_outputs_go_to_the_run_directory_and_inputs_stay_by_the_document(project):
    project.document = "flows/wf.yaml"
    project.write({"flows/seed": "s\n"})
    first = task("first", "cp $seed $a; pwd > $where", {"seed": "seed"}, {"a": "a", "where": "where"})
    second = task("second", "cp $a $b", {"a": "./a"}, {"b": "b"})
    project.define(second, first, orchestrator_target={"kind": "local", "working_directory": "results"})
    assert project.run().trace == ["first", "second"]
    assert project.read("flows/results/b") == "s\n"
    assert project.read("flows/results/where").startswith(str(project / "flows/results/"))


def test_a_body_has_the_callers_environment_and_a_fresh_folder(on_both):
    on_both.env["OMP_NUM_THREADS"] = "7"
    on_both.env.pop("MKL_NUM_THREADS", None)
    body = "echo $OMP_NUM_THREADS ${MKL_NUM_THREADS-no} ${MAKEFLAGS-no} ${HORUS_RUN-no} $(ls -A) $(cat) > $o"
    body += '; touch litter "$HORUS_SIDE_ARTIFACTS_DIR/note"'
    on_both.define(task("t", body, outputs={"o": "o"}, skip_if_complete=False))
    for _ in range(2):
        assert on_both.run().ran == ["t"]
        assert on_both.read("o") == "7 no no no\n"
        assert len(list(on_both.folder.rglob("litter"))) == len(list(on_both.folder.rglob("note"))) == 1


def test_root_values_are_written_and_rerun_their_readers_alone(project):
    def define(rate, unused="a"):
        roots = [
            {"kind": "number", "id": "rate", "path": "set/rate", "value": rate},
            {"kind": "string", "id": "unused", "path": "set/unused", "value": unused},
            {"kind": "boolean", "id": "fast", "path": "set/fast", "value": True, "on": {"value": "--fast"}},
        ]
        project.define(
            task("as_value", "echo $rate > $o", {"rate": {"kind": "number"}}, {"o": "a"}),
            task("as_file", "cat $rate > $o", {"rate": "x"}, {"o": "b"}),
            task("other", "echo $fast > $o", {"fast": {"kind": "boolean"}}, {"o": "c"}),
            artifacts=roots,
            edges=[edge("artifact-rate.rate", f"{name}.rate") for name in ("as_value", "as_file")]
            + [edge("artifact-fast.fast", "other.fast")],
        )

    project.write({"set/rate": "mine"})
    define(0.5)
    project.run()
    assert (project.read("a"), project.read("b"), project.read("c")) == ("0.5\n", "0.5", "--fast\n")
    define(2)
    assert project.run().ran == ["as_file", "as_value"]
    assert project.read("b") == "2" and project.attic() == ["mine"]
    define(2, unused="b")
    assert project.run().ran == [] and project.read("set/unused") == "b"


def test_a_computed_value_is_checked_before_it_is_used(project):
    def define(text):
        project.define(
            task("make", f"echo {text} > ${{n.path}}", outputs={"n": {"kind": "number", "max": 10}}),
            task("use", "echo $(($n + 1)) > $o", {"n": {"kind": "number"}}, {"o": "o"}),
            edges=[edge("make.n", "use.n")],
        )

    define(4)
    project.run()
    assert project.read("o") == "5\n"
    for text, cause in [(11, "above its maximum"), ("many", "is not JSON"), ("[]", "must be a number")]:
        define(text)
        result = project.run(fails=True)
        assert result.ran == ["make"] and cause in result.output


def test_a_value_saved_with_a_byte_order_mark(project):
    project.write({"mode": "\ufefffast"})
    project.define(task("use", "echo $mode > $o", {"mode": {"kind": "string"}}, {"o": "o"}))
    project.run()
    assert project.read("o") == "fast\n"


def test_python_runtimes(project):
    project.write({"a script.py": "import sys; open(sys.argv[1], 'w').write('one')"})
    script = {"kind": "python_script", "script": "a script.py", "args": "$o", "python": "python3 -B"}
    code = {"kind": "python", "code": "open('$o', 'w').write(open('$i').read() + ' ${task.id}')"}
    project.define(
        task("a", "", outputs={"o": "it's"}, runtime=script),
        task("b", "", {"i": "it's"}, {"o": "b"}, runtime=code, executor={"kind": "python"}),
    )
    project.run()
    assert project.read("b") == "one b"
    project.write({"a script.py": project.read("a script.py").replace("one", "two")})
    assert "script `a script.py` changed" in project.run().output
    assert project.read("b") == "two b"


def test_ordering_edges_and_unfingerprinted_inputs_rerun_nothing(project):
    project.write({"notes": "a"})
    after = task("after", "echo > $o", {"notes": "notes"}, {"o": "o"}, unfingerprinted_inputs=["notes"])
    project.define(after, task("always", "true"), edges=[edge("always", "after")])
    assert project.run().trace == ["always", "after"]
    project.write({"notes": "b"})
    assert project.run().trace == ["always"]


def test_retries_start_clean(project):
    project.define(task("t", 'echo x >> $o; test $(wc -l < "$TRACE") = 3', outputs={"o": "o"}, retries=5))
    assert project.run().ran == ["t"] * 3
    assert project.read("o") == "x\n" and project.attic() == []


def test_a_number_without_a_value_starts_at_its_minimum(project):
    project.define(artifacts=[{"kind": "number", "id": "n", "path": "n", "min": 3}])
    project.run()
    assert project.read("n") == "3"
