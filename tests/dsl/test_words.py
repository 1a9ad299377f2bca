"""Files that a body names as words, or with `uses`, are part of its fingerprint."""

import pytest

TRACE = "echo ${task.id} >> $TRACE"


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
    if left_over:  # then it looks like an edit during the run, until the task says otherwise
        project.call("install", "source", "prog")
        assert "`prog` changed while t ran" in project.run().output
        written(text.replace("{ run", '{\nignores "prog"\nrun'))
    assert project.run().ran and not project.run().ran
    project.write({"source": "echo two"})
    assert project.run().ran and not project.run().ran
    assert project.read("o") == "two\n"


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
