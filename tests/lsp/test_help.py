"""Completion, hovering and definitions, at the place that `|` marks."""

import random

import pytest

from horus_compile.frontends.dsl import settings, tasks
from horus_compile.frontends.dsl.ports import TYPES
from horus_compile.lsp import glossary
from horus_compile.lsp.completion import complete
from horus_compile.lsp.draft import Draft
from horus_compile.lsp.meanings import meaning_at

BASE = """workflow w
# One row for each lane.
input sheet: table(sample: str, lane: int, reads: file) = "sheet.csv"
input loose: table = "loose.csv"
input tapes: folder = "tapes"
param least: int = 3
preset big { cpus 8 }
task index() -> built: file, size: int { run "true" }
map align(u in sheet by (sample, lane)) -> bam: file { run "true" }
map other(r in loose) -> made: file { run "true" }
map pair(t in align join n in align on lane) -> calls: file { run "true" }
"""
AFTER = '\ntask last() { run "true" }\n'


@pytest.fixture
def place(tmp_path):
    (tmp_path / "loose.csv").write_text("plot,Soil Type\n1,clay\n")
    (tmp_path / "steps.py").write_text("raise SystemExit\n\ndef work(): ...\n")
    return lambda text: (
        Draft(str(tmp_path / "w.horus"), BASE + text.replace("|", "") + AFTER),
        len(BASE) + text.index("|"),
    )


@pytest.mark.parametrize(
    ("text", "offered", "not_offered"),
    [
        ("ma|", "map rows keep_gb", "retries"),
        ("task t(|", "sheet least align index", "t bam"),
        ("task t(index.|) {", "built size", "sheet"),
        ("task t() -> o: |", "file lines int", "sheet"),
        ("task t() -> o: file [|]", "temp with", "min"),
        ('task t() {\n    re|\n    run "x"\n}', "retries conda when", "batch"),
        ("map m(a in align) -> o: file {\n    on_item_failure |", "drop collect_all", "true"),
        ("task t() {\n    with |\n}", "big", "sheet"),
        ("task t() {\n    after |\n}", "index align", "sheet"),
        ("task t() {\n    conda {\n        |", "channels", "retries"),
        ("map m(a in |", "sheet align", "a"),
        ("map m(a in align |", "where group by cross join", "sample"),
        ("map m(a in align where |", "sample lane bam", "least"),
        ("map m(a in align where lane > |)", "least", "sample"),
        ("map m(a in sheet by |", "sample lane", "bam"),
        ("map m(a in align group (sample, |", "lane", "least"),
        ("map m(a in align join b in other where |", "plot made `Soil·Type`", "bam"),
        ("map m(a in align cross b in align where lane > a.|", "lane bam", "least"),
        ("rows r = align where |", "sample bam", "least"),
        ('map m(a in align, index.built) -> o: file { run "cat $|" }', "a built o", "sheet"),
        ('map m(a in align) -> o: file { run "cat ${a.|', "sample reads bam key", "calls"),
        ('map m(a in other) -> o: file {\n    run """\n        cat ${a.m|} x\n    """\n}', "made plot", "bam"),
        ('map m(p in pair) -> o: file { run "cat ${p.t.|}" }', "bam sample", "calls"),
        ('map m(s in align group sample) -> o: file { run "${s.bam.|}" }', "list commas path.stem", "sample"),
        ('map m(f in tapes match "{year}.wav") -> o: file = "x/${f.|}" { run "" }', "year key", "sample"),
        ('task t() -> o: file = "x/$|" { run "" }', "least", "sheet"),
        ('task t() { run "${task.|}" }', "attempt resources.cpus", "sample"),
        ('task broken( {\nmap m(a in align where |) -> o: file { run "" }', "sample", "least"),
        ('sub s() {\n    param inner: int = 1\n    task t(|) { run "" }\n}', "inner", "least"),
        ('task t() { run "echo |" }', "", "sheet task"),
        ("# the |", "", "sheet task"),
    ],
)
def test_completion(place, text, offered, not_offered):
    words = {word.replace(" ", "·") for word in complete(*place(text)).words}
    assert words >= set(offered.split()) and words.isdisjoint(not_offered.split())


@pytest.mark.parametrize(
    ("text", "shown", "declared"),
    [
        ('task t(sh|eet) { run "" }', '"sheet.csv"\n```\nOne row for each lane.', "3:7"),
        ('task t(in|dex.size) { run "" }', "task index() -> built: file, size: int\n```", "8:6"),
        ('task t(index.si|ze) { run "" }', "task index()", "8:30"),
        ('task t(n = least) { run "echo $|n" }', "param least: int = 3", "6:7"),
        ('task t() {\nwith b|ig\nrun "" }', "preset big", "7:8"),
        ('map m(a in al|ign) -> o: file { run "" }', "map align(u in sheet", "9:5"),
        ('map m(a in align) -> o: file { run "${|a.bam}" }', "- `lane`: `int`", "12:7"),
        ('map m(a in align) -> o: file { run "${a.b|am}" }', "an output of map `align`", "9:44"),
        ('map m(a in align group sample) -> o: file { run "${a.la|ne.commas}" }', "list of `int`", "3:33"),
        ('map m(a in align where la|ne > least) -> o: file { run "" }', "a column of `sheet.csv`", "3:33"),
        ('map m(a in align where lane > le|ast) -> o: file { run "" }', "param least", "6:7"),
        ('rows r = align where la|ne > 1\ntask t(r) { run "" }', "`int`", "3:33"),
        ('map m(f in tapes match "{year}") -> o: file { run "${f.ye|ar}" }', "the item `f` of `m`", "12:7"),
        ('task broken( {\ntask t(le|ast) { run "" }', "param least", "6:7"),
        ('task t() { function "steps:wo|rk" }', "", "3:1"),
        ('task t() -> o: file [te|mp] { run "" }', "deleted once", None),
        ('task t() -> o: li|nes { run "" }', "an item on each line", None),
        ("task t() { ret|ries 1 }", "Further attempts", None),
        ('map m(a in align gr|oup lane) -> o: file { run "" }', "one item of the rows", None),
    ],
)
def test_meanings(place, text, shown, declared):
    meaning = meaning_at(*place(text))
    assert shown in meaning.text
    assert declared == (meaning.declared and f"{meaning.declared.line}:{meaning.declared.column}")


def test_every_type_and_setting_is_explained():
    assert set(glossary.TYPES) == set(TYPES)
    assert {*tasks.PLACES, *settings.WORKFLOW, *settings.SUB}.union(*tasks.TABLES.values()) <= set(glossary.SETTINGS)


def test_no_half_written_text_breaks_the_help(tmp_path):
    chance = random.Random(1)
    for _ in range(60):
        start = chance.randrange(len(BASE))
        draft = Draft(str(tmp_path / "w.horus"), BASE[:start] + BASE[start + chance.choice([0, 1, 9, 999]) :])
        completions, meaning = complete(draft, start), meaning_at(draft, start)
        assert completions.start <= start and (not meaning or meaning.text or meaning.declared)
