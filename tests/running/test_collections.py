"""Keys, sheets, pairs and grids."""

import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scratch_project import edge, over, task

from horus_compile import ir
from horus_compile.runtime.disk.failure import Failure
from horus_compile.runtime.disk.names import slot_names
from horus_compile.runtime.items.tables import read_table

ODD_KEYS = [
    "a/b",
    "a_b",
    "..",
    "",
    "two\nlines",
    "x" * 300,
    "Case",
    "case",
    "$(echo x) 'q' \"{}\" %",
    "-n",
    "é",
    "e\u0301",
]


def each(body, inputs, id="each", **more):
    return task(id, body, inputs, {"out": f"{id}/"}, **more)


def test_adding_or_removing_an_item_costs_that_item_down_a_chain(on_both):
    on_both.write({"docs/m.txt": "m", "docs/z.txt": "z", "docs/skip.md": ""})
    on_both.define(
        each("cp $item $out/f", {"docs": "docs/"}, over=over("docs", key="stem", glob="*.txt")),
        each("echo ${item.key} > $out/f", {"i": "x/"}, "next", over=over("i")),
        edges=[edge("each.out", "next.i")],
    )
    on_both.run()
    on_both.write({"docs/a.txt": "a"})
    (on_both / "docs/m.txt").unlink()
    assert on_both.run().trace == ["each[a]", "next[a]"]
    assert on_both.names("next") == ["a", "z"] and on_both.read("next/a/f") == "a\n"


def test_any_key_gets_a_folder_and_reaches_the_body(on_both):
    on_both.write({"keys.json": json.dumps({key: key for key in ODD_KEYS})})
    on_both.define(
        each("printf %s ${item.value} > $out/value", {"keys": "keys.json"}, over=over("keys")),
        each("printf %s ${item.key} > $out/key; cp $item/value $out", {"i": "each/"}, "next", over=over("i")),
    )
    on_both.run()
    slots = list((on_both / "next").iterdir())
    assert sorted((slot / "key").read_text() for slot in slots) == sorted(ODD_KEYS)
    assert all((slot / "key").read_text() == (slot / "value").read_text() for slot in slots)
    assert "a_b" in on_both.names("next")


@given(st.lists(st.text("aA/._-\n é", max_size=3) | st.text(), unique=True))
@settings(derandomize=True, database=None, deadline=None)
def test_slot_names_are_safe_and_distinct(keys):
    keys = list(dict.fromkeys(keys + slot_names(keys)))  # a key may even look like another's safe name
    names = slot_names(keys)
    assert len({name.casefold() for name in names}) == len(keys)
    assert all(0 < len(os.fsencode(name)) < 200 and "/" not in name and name[0] not in ".-" for name in names)


def test_repeated_keys_fail_before_any_slot(project):
    project.write({"docs/a.txt": "", "docs/a.md": ""})
    project.define(each("true", {"docs": "docs/"}, over=over("docs", key="stem")))
    result = project.run(fails=True)
    assert result.ran == [] and "the key `a` stands twice in docs: a.md and a.txt" in result.output


def test_objects_in_a_list_are_keyed_by_a_field(project):
    project.write({"l.json": '[{"name": "x", "size": {"mm": 2}}, {"name": "y", "size": {"mm": 3}}]'})
    project.define(each("echo ${item.name} ${item.size.mm} > $out/f", {"l": "l.json"}, over=over("l", key="name")))
    project.run()
    assert project.read("each/y/f") == "y 3\n"


def test_two_maps_that_key_one_list_differently(project):
    project.write({"l.json": "[1, 0]"})
    project.define(
        each("cp $item $out/f", {"l": "l.json"}, "by_index", over=over("l")),
        each("cp $item $out/f", {"l": "l.json"}, "by_value", over=over("l", key="value")),
    )
    project.run()
    assert (project.read("by_index/0/f"), project.read("by_value/0/f")) == ("1", "0")


def test_zip_pairs_by_key(project):
    project.write({"l/a.x": "1", "l/b.x": "2", "r.json": '{"b": "B", "a": "A"}'})
    body = "echo $(cat $item) ${other.value} > $out/f"
    project.define(each(body, {"l": "l/", "r": "r.json"}, over=over("l", key="stem"), zip=[over("r", "other")]))
    project.run()
    assert project.read("each/a/f") == "1 A\n"
    project.write({"r.json": '{"a": "A", "b": "new"}'})
    assert project.run().ran == ["each[b]"]
    project.write({"r.json": '{"a": "A", "b": "new", "c": 0}'})
    assert "the key `c` is in `r` (as `other`) and not in `l`" in project.run(fails=True).output


def test_a_grid_has_nested_slots_which_a_chain_keeps(project):
    project.write({"x.json": '["a", "b"]', "y.json": "[1, 2]"})
    axes = {"over": over("x", key="value"), "cross": [over("y", "other", key="value")]}
    project.define(
        each("echo ${item.value}${other.value} > $out/f", {"x": "x.json", "y": "y.json"}, **axes),
        each("cp $item/f $out", {"i": "each/"}, "next", over=over("i")),
    )
    project.run()
    assert project.read("next/b/2/f") == "b2\n"
    project.write({"x.json": '["b"]', "y.json": "[0, 2]"})
    assert project.run().trace == ["each[b/0]", "next[b/0]"]
    assert project.names("next") == ["b"] and project.names("next/b") == ["0", "2"] and project.attic() == []


def test_a_product_past_the_limit_is_refused(project):
    project.write({"x.json": json.dumps(list(range(1000)))})
    project.define(each("true", {"x": "x.json"}, over=over("x"), cross=[over("x", "y"), over("x", "z")]))
    assert "1,000,000,000 slots, and the limit is" in project.run(fails=True).output


def test_a_sheet(on_both):
    on_both.write({"data/s.csv": "id,reads,n\n007,a.fq,01\nb,b.fq,2\n", "data/a.fq": "A", "data/b.fq": "B"})
    sheet = {"kind": "table", "path": "data/s.csv", "columns": {"id": "str", "reads": "file", "n": "int"}}
    on_both.define(
        each("echo ${item.id} ${item.n} $(cat ${item.reads}) > $out/f", {"s": sheet}, over=over("s", key="id"))
    )
    on_both.run()
    assert on_both.read("each/007/f") == "007 01 A\n"
    on_both.write({"data/s.csv": "\ufeffN;ID;Reads;Remark\r\n2;b;b.fq;\r\n01;007;a.fq;new\r\n", "data/b.fq": "new"})
    assert on_both.run().ran == ["each[b]"]


def test_an_undeclared_column_that_is_missing_fails_before_any_slot(project):
    project.write({"s.csv": "id,dose\na,1\n"})
    project.define(each("echo ${item.does}", {"s": {"kind": "table", "path": "s.csv"}}, over=over("s")))
    result = project.run(fails=True)
    assert result.ran == [] and "has no column `does` (its columns, from s.csv, are `id`, `dose`)" in result.output


def rows(tmp_path, text, declared=True):
    (tmp_path / "s.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    columns = (ir.Column("id", "str"), ir.Column("dose", "float")) if declared else None
    port = ir.Port("s", "table", "s.csv", columns=columns)
    return [row.cells for row in read_table(port, str(tmp_path / "s.csv"), key="id" if declared else None)]


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize(
    "text",
    [
        'id,dose\n"a, b",1.5\n007,2\n',
        '\ufeffID,Dose\r\n"a, b",1.5\r\n007,2',
        'id,dose\r"a, b",1.5\r007,2\r',
        "id\tdose\na, b\t1.5\n007\t2\n",
        "id;dose;;\na, b;1.5;;\n;;;\n\n007;2;;\n",
        "sep=|\nid|dose\na, b|1.5\n007|2\n",
        'Doses of May,\n,\n id ,dose\n"a, b",1.5\n007,2\n',
        '# made today, by hand\nid,dose\n"a, b",1.5\n007,2\n',
        'dose, id\n1.5, "a, b"\n2, 007\n',
    ],
)
def test_sheets_as_people_save_them(tmp_path, text, declared):
    assert rows(tmp_path, text, declared) == [{"id": "a, b", "dose": "1.5"}, {"id": "007", "dose": "2"}]


@pytest.mark.parametrize(
    ("text", "causes"),
    [
        (
            "id;dose\na;1,5\nb;\n\na;1\n",
            ["row 2: `dose` must be a number", "row 3: `dose`", "row 5: the key `a` is also in row 2"],
        ),
        ("id,dose\na,1,2\n", ["row 2: it has 3 cells"]),
        ("id,dose\na,1\nmade in May\n", ["row 3: `made in May` stands alone"]),
        ("id,dose\n,1\n", ["row 2: its key `id` is empty"]),
        ("id,dose,Dose\n", ["the column `dose` stands twice"]),
        ('id,dose\n"a,1\nb,2\n', ["row 2: a quote"]),
        ("id,dose\na,1\nid,dose\n", ["row 3: it repeats the header"]),
        ("", ["is empty"]),
        ("id,dose\né,1\n".encode("cp1252"), ["save it as CSV UTF-8"]),
        ("id,dose\n".encode("utf-16"), ["save it as CSV UTF-8"]),
    ],
)
def test_bad_sheets_name_the_row_and_the_cause(tmp_path, text, causes):
    with pytest.raises(Failure) as failure:
        rows(tmp_path, text)
    assert all(cause in str(failure.value) for cause in causes), failure.value


def test_a_key_column_need_not_be_declared(project):
    project.write({"s.csv": "name,path,note\nada,f,x\n", "f": "1"})
    sheet = {"s": {"kind": "table", "path": "s.csv", "columns": {"path": "file"}}}
    project.define(each("cp ${item.path} $out", sheet, over=over("s", key="name")))
    project.run()
    assert project.names("each/ada") == ["f"]
    project.write({"s.csv": "name,path,note\nada,f,y\n"})
    assert project.run().ran == []


def test_an_item_may_be_the_script(project):
    project.write({"d/a.py": "import sys; open(sys.argv[1], 'w').write('ran')"})
    runtime = {"kind": "python_script", "script": "${item}", "args": "$out/f"}
    project.define(each("", {"d": "d/"}, over=over("d"), runtime=runtime))
    project.run()
    assert project.read("each/0/f") == "ran"


def test_half_a_character_fails_its_slot_alone(project):
    project.write({"l.json": '["\\ud800", "a"]'})
    project.define(each("echo ${item.value}", {"l": "l.json"}, over=over("l"), on_item_failure="drop"))
    assert "no command can take" in project.run().output
    assert project.names("each") == ["1"]
