"""Published paths and temporary outputs, where rows change under them."""

import pytest

pytestmark = pytest.mark.slow

NAMED = """
    input sheet: table(id: str, name: str) = "sheet.csv"
    map tag(r in sheet by id) -> o: file = "out/${r.name}" { run "echo ${r.id} > $o" }
    task all(r in tag) -> o: file = "all" { run "cat ${r.o} > $o" }
"""


@pytest.mark.parametrize(("other", "names"), [("b,x\n", ["x", "y"]), ("", ["y"])], ids=["swapped", "gone"])
def test_a_chosen_row_takes_the_path_of_one_that_is_not_chosen(written, other, names):
    project = written(NAMED, {"sheet.csv": "id,name\na,x\nb,y\n"})
    project.run()
    project.write({"sheet.csv": f"id,name\na,y\n{other}"})
    project.horus("run", project.document, "--where", "id=a")
    project.horus("run", project.document)
    assert project.names("out") == names and project.read("out/y") == "a\n" and not project.attic()


@pytest.mark.parametrize("name", [".git", ".horus"])
def test_a_cell_cannot_name_a_folder_of_bookkeeping(written, name):
    project = written(NAMED, {"sheet.csv": f"id,name\na,{name}\n", f"out/{name}/HEAD": "mine"})
    assert "has a name that belongs to git" in project.run(fails=True).output
    assert project.read(f"out/{name}/HEAD") == "mine"


@pytest.mark.parametrize("setting", ["", "skip_if_complete false"])
def test_a_new_row_of_a_written_sheet_remakes_no_other_temporary(written, setting):
    text = """
        input raw: file = "raw.csv"
        task fetch(raw) -> sheet: table(id: str, pool: str), ref: file {
            SETTING
            run "cp $raw $sheet; echo ref > $ref"
        }
        map align(r in fetch.sheet by id, fetch.ref) -> o: file [temp] { run "echo ${r.id} | tee -a $RAN > $o" }
        map merge(g in align group pool, fetch.ref) -> o: file = "out/${g.pool}" { run "cat ${g.o} > $o" }
    """.replace("SETTING", setting).replace("$RAN", "ran")
    project = written(text, {"raw.csv": "id,pool\na,p\nb,q\n"})
    project.run()
    project.write({"raw.csv": "id,pool\na,p\nb,q\nc,q\n", "ran": ""})
    project.run()
    assert sorted(project.read("ran").split()) == ["b", "c"] and project.read("out/q") == "b\nc\n"


def test_a_slot_publishes_into_the_folder_that_it_reads(written):
    text = """
        input data: folder = "data"
        map copy(d in data) -> o: folder = "made/${d.key}", p: file = "data/${d.key}/qc/note" {
            run "cp $d/raw $o; cp $d/raw $p"
        }
        map note(c in copy) -> p: file = "made/${c.key}/qc/note" [with ".i"] { run "cp ${c.o}/raw $p; touch $p.i" }
    """
    project = written(text, {"data/a/raw": "1", "data/b/raw": "2"})
    project.run()
    assert "running" not in project.run().output
    project.write({"data/a/raw": "3"})
    assert "(1 of 2 slots)" in project.run().output and project.read("made/a/qc/note") == "3"
    assert "running" not in project.run().output


def test_a_folder_input_waits_for_the_map_that_publishes_into_it(written):
    text = """
        map make(n in ["a", "b"]) -> o: file = "made/$n/f" { run "echo $n > $o" }
        task take(d: folder = "made/a") -> o: file = "taken" { run "cp $d/f $o" }
    """
    project = written(text)
    project.run()
    assert project.read("taken") == "a\n"


def test_a_published_file_gives_way_to_a_folder_of_its_name(written):
    written(NAMED, {"sheet.csv": "id,name\na,x\n"}).run()
    project = written(NAMED.replace("${r.name}", "${r.name}/f"))
    project.run()
    assert project.read("out/x/f") == "a\n" and project.attic() == ["a\n"]


def test_what_stands_in_for_the_folder_of_published_files_is_named_and_left(written):
    project = written(NAMED, {"sheet.csv": "id,name\na,x\n"})
    (project / "out").symlink_to("scratch")
    assert "go into out, which is a link to nothing" in project.run(fails=True).output
    project.write({"scratch": "mine"})
    assert "go into out, which is no folder" in project.run(fails=True).output and project.read("out") == "mine"
