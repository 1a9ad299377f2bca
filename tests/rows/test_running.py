"""What the forms of the language do when they run. tests/running holds the tests of what reruns."""

import json
import pickle

import pytest

pytestmark = pytest.mark.slow

SHEET = "plot,crop,size,next\nash,oats,10,elm\nelm,rye,9,\nfir,oats,30,ash\n"
PLOTS = 'input plots: table(plot: str, crop: str, size: int, next: str?) = "plots.csv"\n'


def listing(name, collection, text):
    """A task that writes a placeholder of some rows to a file of its own name."""
    return f'task {name}({collection}) -> o: file = "{name}" {{ run "echo {text} > $o" }}\n'


def test_each_test_and_each_kind_of_operand(written):
    tests = {
        "by_number": ("size > 9", "ash fir"),
        "by_param": ("crop in crops", "elm"),
        "by_task": ("size >= cut.least", "fir"),
        "negated": ('crop not in ["rye"] where size != 10', "fir"),
        "inside": ('plot contains "l"', "elm"),
        "filled": ("next exists", "ash fir"),
        "empty_fails": ('next != "ash"', "ash"),
        "by_key": ('key == "fir"', "fir"),
        "qualified": ("p.size < 10", "elm"),
        "nothing": ("size > 99", ""),
    }
    text = f"""{PLOTS}param crops: list = ["rye"]
        task cut() -> least: int {{ run "echo 20 > ${{least.path}}" }}
    """ + "".join(listing(name, f"p in plots by plot where {test}", "${p.plot}") for name, (test, _) in tests.items())
    project = written(text, {"plots.csv": SHEET})
    project.run()
    assert {name: project.read(name).strip() for name in tests} == {name: kept for name, (_, kept) in tests.items()}


def test_each_source_and_each_way_to_combine(written):
    rows = {
        "big": ("[5, 20, 100] where big > 9", "${x.x}", "20 100"),
        "counted": ("range cut.n", "${x.key}", "0 1 2"),
        "years": ('tapes match "{year}-{take}.wav" where year >= 2024 by take', "${x.key} ${x.year}", "b 2025"),
        "stems": ('tapes where key != "2023-a.wav"', "${x.x.path.stem}", "2025-b"),
        "above": ("a in range 3 cross b in range 3 where b > a", "${x.key}", "0/1 0/2 1/2"),
        "after": ("a in plots by plot join b in plots by plot on next = plot", "${x.b.size}", "9 10"),
        "rekeyed": ("a in plots join b in plots on crop where a.size < b.size by b.plot", "${x.key}", "fir"),
        "crops": ("plots group crop", "${x.crop}", "oats rye"),
        "deep": ("p in above cross w in words", "${x.w}", "hi hi hi"),
        "inner": ("g in grow cross leaf in g.leaves", "${x.key}", "hi/one hi/two"),
    }
    text = f"""{PLOTS}input tapes: folder = "tapes"
        input words: lines = "words.txt"
        task cut() -> n: int {{ run "echo 3 > ${{n.path}}" }}
        map grow(w in words) -> leaves: folder {{ run "touch $leaves/one $leaves/two" }}
    """
    for name, (collection, field, _) in rows.items():
        text += f"rows {name} = {collection}\n" + listing(f"of_{name}", f"x in {name}", field)
    project = written(text, {"plots.csv": SHEET, "words.txt": "hi\n", "tapes/2023-a.wav": "", "tapes/2025-b.wav": ""})
    project.run()
    assert {name: project.read(f"of_{name}").strip() for name in rows} == {name: row[2] for name, row in rows.items()}


def test_rows_pass_into_and_out_of_a_sub_workflow(written):
    text = f"""{PLOTS}
        map sow(p in plots by plot) -> seed: file = "seeds/${{p.plot}}" {{ run "echo ${{p.crop}} > $seed" }}
        sub field(seeds = sow.seed, tag = "wet", sizes = [1, 2]) {{
            input seeds: folder
            param tag: str
            param sizes: list
            map grow(s in seeds where size > 9 cross n in sizes by value) -> stalk: file = "$tag/${{s.plot}}-$n" {{
                run "echo $(cat $s) $n > $stalk"
            }}
        }}
        task reap(x in field.stalk) -> o: file = "all" {{ run "cat ${{x.stalk}} > $o" }}
    """
    project = written(text, {"plots.csv": SHEET})
    project.run()
    assert project.names("field/wet") == ["ash-1", "ash-2", "fir-1", "fir-2"]
    assert project.read("all") == "oats 1\noats 2\n" * 2


def test_two_maps_share_a_pattern_for_different_rows(written):
    maps = (
        f"""map {crop}(p in plots by plot where crop == "{crop}") -> o: file = "out/${{p.plot}}" {{
            run "echo {crop}-${{p.key}} >> $TRACE; echo {crop} > $o"
        }}\n"""
        for crop in ("oats", "rye")
    )
    project = written(PLOTS + "".join(maps), {"plots.csv": SHEET})
    assert project.run().ran == ["oats-ash", "oats-fir", "rye-elm"]
    project.write({"plots.csv": SHEET.replace("fir,oats", "fir,rye")})
    assert project.run().ran == ["rye-fir"]
    assert [project.read(f"out/{plot}") for plot in ("ash", "elm", "fir")] == ["oats\n", "rye\n", "rye\n"]


def test_the_marks_of_a_plain_tasks_outputs(written):
    project = written("""
        task make() -> big: file = "big" [temp, with ".idx"], warning: file? = "warning" {
            run "echo make >> $TRACE; echo data > $big; echo index > $big.idx"
        }
        task use(make.big, make.warning) -> o: file = "used" {
            run "echo use >> $TRACE; set -- $warning; echo $# $(cat $big $big.idx) > $o"
        }
    """)
    assert project.run().trace == ["make", "use"]
    assert project.read("used") == "0 data index\n" and {"big", "big.idx", "warning"}.isdisjoint(project.names("."))
    assert project.run().trace == []
    (project / "used").unlink()
    assert project.run().trace == ["make", "use"]


def test_cells_stay_text_in_lists_and_in_python(written):
    text = '''
        input words: lines = "words.txt"
        task shell(w in words) -> o: file = "shell" { run "printf '<%s>' ${w.w} ${w.w.commas} > $o" }
        map python(w in words) -> o: file { code """open("$o", "w").write("<$w>")""" }
        task all(python) -> o: file = "all" { run "cat ${python.o} > $o" }
    '''
    words = ["a b", "$(touch x)", "*", 'it\'s "so"']
    project = written(text, {"words.txt": "\n".join(words)})
    project.run()
    each = "".join(f"<{word}>" for word in words)
    assert (project.read("shell"), project.read("all")) == (f"{each}<{','.join(words)}>", each)


def test_an_inner_slot_does_not_depend_on_the_folder_around_it(written):
    text = """
        input shelves: folder = "shelves"
        map read(s in shelves cross book in s) -> o: file = "${s.name}-${book.name}" {
            run "echo ${book.key} >> $TRACE; cp $book $o"
        }
    """
    project = written(text, {"shelves/top/one": "1"})
    project.run()
    project.write({"shelves/top/two": "2"})
    assert project.run().ran == ["two"]


def test_inherited_columns_do_not_hide_the_path_and_name_of_a_slot(written):
    text = """
        input sheet: table = "sheet.csv"
        map first(r in sheet by id) -> out: folder { run "echo ${r.path} > $out/f" }
        map by_output(x in first.out) -> o: file = "a${x.key}" { run "echo ${x.name} $(cat ${x.path}/f) > $o" }
        map by_row(x in first) -> o: file = "b${x.key}" { run "echo ${x.name} ${x.path} > $o" }
    """
    project = written(text, {"sheet.csv": "id,name,path\n1,ann,far\n"})
    project.run()
    assert (project.read("a1"), project.read("b1")) == ("1 far\n", "ann far\n")


def test_a_condition_holds_whatever_a_collection_takes(written):
    takers = {"of_rows": "x in first", "of_range": "x in range cut.n", "of_operand": "x in range 2 where x < cut.n"}
    text = """param go: bool = false
        task cut() -> n: int { run "echo 1 > ${n.path}" }
        map first(x in range 1) -> o: file { run "touch $o" }
    """
    for name, collection in takers.items():
        for keyword in ("map", "task"):
            text += f'{keyword} {keyword}_{name}({collection}) -> p: file {{\nwhen go\nrun "touch $p"\n}}\n'
    project = written(text)
    project.run()
    assert not list(project.folder.glob("horus-out/*_of_*"))
    project.horus("run", project.document, "--set", "go=true")
    assert len(list(project.folder.glob("horus-out/*_of_*"))) == 6


def test_values_in_records_become_files_for_a_task_that_takes_their_folder(written):
    text = 'param size: int = 2\nmap twice(n in range size) -> v: int { function "steps:twice" }\n'
    project = written(text, {"steps.py": "def twice(n: int) -> int:\n    return 2 * n\n"})
    project.run()
    project.horus("run", project.document, "--set", "size=1")  # so one result is present, and one is kept
    project = written(text + 'task all(twice.v) -> o: file = "all" { run "grep -rh . $v | sort > $o" }')
    project.run()
    assert project.read("all").split() == ["0", "2"] and "running" not in project.run().output


def test_values_in_records_follow_an_edit_of_their_type_or_limits(written):
    text = 'map twice(n in [3]) -> v: TYPE { function "steps:twice" }\n' + listing("all", "x in twice", "${x.v}")
    written(text.replace("TYPE", "int"), {"steps.py": "def twice(n: int) -> int:\n    return 2 * n\n"}).run()
    project = written(text.replace("TYPE", "float"))
    project.run()
    assert project.read("all") == "6.0\n" and "running" not in project.run().output
    assert "above its maximum of 5" in written(text.replace("TYPE", "float [max 5]")).run(fails=True).output


def test_a_function_runs_again_if_its_ports_are_read_or_written_in_another_way(written):
    text = 'task first(rows: TABLE = "plots.csv") -> o: KIND = "o" { function "steps:first" }'
    files = {"plots.csv": SHEET, "steps.py": "def first(rows: list) -> list:\n    return [rows[0]['size']]\n"}
    for table, kind, load, wanted in [
        ("table", "json", json.loads, ["10"]),
        ("table(size: int)", "json", json.loads, [10]),
        ("table(size: int)", "pickle", pickle.loads, [10]),
    ]:
        project = written(text.replace("TABLE", table).replace("KIND", kind), files)
        project.run()
        assert load((project / "o").read_bytes()) == wanted
    assert "running" not in project.run().output


def test_a_function_that_takes_whole_rows_follows_the_types_of_their_columns(written):
    text = """input plots: table(plot: str, size: TYPE) = "plots.csv"
        map one(p in plots by plot) -> shown: str { function "steps:one" }
        task all(one) -> o: json = "o" { function "steps:all" }
    """
    code = "def one(p: dict) -> str: return repr(p['size'])\n"
    code += "def all(one: list) -> list: return [one[0]['size'], one[0]['shown']]\n"
    for kind, wanted in [("str", ["10", "'10'"]), ("int", [10, "10"])]:
        project = written(text.replace("TYPE", kind), {"plots.csv": SHEET, "steps.py": code})
        project.run()
        assert json.loads(project.read("o")) == wanted and "running" not in project.run().output
