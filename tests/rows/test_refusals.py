"""Each mistake with rows gets one message, at the place that `@` marks. `{}` stands for a body."""

import pytest

BASE = """input sheet: table(name: str, size: int, reads: file, site: str) = "sheet.csv"
input dir: folder = "dir"
input words: lines = "words.txt"
param least: int = 1
param label: str = ""
param sizes: list = [1, 2]
task count() -> n: int, scrap: json [temp] {}
map first(s in sheet by name) -> made: file = "made/${s.name}", depth: float, box: folder {}
map pair(a in first join b in first on site) -> both: file {}
"""
COLLECTIONS = [
    ("x in first where @dpeth > 1", "did you mean `depth`?"),
    ("x in first group (site, @kind)", "has no column `kind`"),
    ("x in first by (name, @name)", "names `name` twice"),
    ("x in first by name @by site", "by (A, B)"),
    ('x in first where @size == "3"', "`size` is of type `int`"),
    ("x in first where @name > least", "`name` is of type `str`"),
    ("x in first where @name > count.n", "cannot be compared with `count.n`"),
    ("x in first where @depth contains 1", "contains nothing"),
    ("x in first where @size in least", "`in` needs a list"),
    ("x in first where site == @north", 'double quotes: "north"'),
    ("x in first where size > @dir", "needs a value"),
    ("x in first where size > @y.size", "no earlier item or task `y`"),
    ("x in first cross y in first where size > @x.sise", "did you mean `x.size`?"),
    ("x in first cross y in first where @size > x.name", "of type `str`"),
    ('x in first where size @passes "m:f"', "for `when` alone"),
    ("x in first where size > 1 @and size < 3", "holds one test"),
    ("x in first where size @= 1", "takes `==`"),
    ("x in first group @by site", "without `by`"),
    ("x in first join y in first@", "has no `on`"),
    ("x in first join y in first on @plot", "has no column `plot`"),
    ("x in first join y in first on name = @plot", "`y` has no column `plot`"),
    ("x in first join y in first on @name = size", "no rows would join"),
    ("x in first join y in first @on (name, site) = name", "as many columns"),
    ("x in first join y in first on site @group site", "cannot follow `on`"),
    ("x in first join y in first on site where @size > 1", "write `x.size` or `y.size`"),
    ("x in pair where @depth > 1", "write `a.depth` or `b.depth`"),
    ("x in first zip y in @x.box", "only `cross`"),
    ("x in first cross y in @x.depth", "holds no folder, table or lines"),
    ("x in first cross y in @x.boxes", "did you mean `x.box`?"),
    ("x in @m", "cannot go over itself"),
    ("x in @frist", "did you mean `first`?"),
    ("x in @count", "name its output"),
    ('x in sheet @match "{a}"', "on a table"),
    ('x in first.box @match "{a}"', "on the rows of a map"),
    ('@x in first glob "*"', "the rows of a map"),
    ('x in dir @match "{a}_{a}"', "captures `a` twice"),
    ('x in dir @match "*.{a,b}"', "are for `glob`"),
    ('x in dir @match "*.fq"', "has no capture"),
    ('x in dir @match "{x}.fq"', "would hide"),
    ('x in dir @match "../{a}"', "can fit no path"),
    ('x in dir glob "*" @match "{a}"', "one `glob` or `match`"),
    ("@x in words by name", "write `by value`"),
    ('x in [1, 2, @"1"]', "stands twice"),
    ("x in [1, @[2]]", "cannot hold a list"),
    ("x in range @-1", "whole number"),
    ("x in @range label", "of type `int`"),
    ("x in @range 99999999", "from 0 to"),
]
OUTPUTS = [
    ('o: file = @"all/one"', "all slots would write"),
    ('o: file = @"all/$least"', "`least` is no item"),
    ('o: file = "all/@${x.nmae}"', "did you mean `name`?"),
    ('o: file = "all/@${x.reads}"', "${x.reads.path.stem}"),
    ('o: file = "all/@${x.reads.stem}"', "did you mean `reads.path.stem`?"),
    ('o: file = "all/@$x"', "name a column"),
    ('o: file = "all/@${x.name.list}"', "for the members of a group"),
    ('o: file = "${x.name}/@$HOME"', "a dollar is written `$$`"),
    ('o: file = "${x.name}/@$sizes"', "which is a list"),
    ('o: file = "all/@${x.name"', "no placeholder"),
    ('@o: file = "${x.name}/../o"', "a `..` after"),
    ('@o: file = "$label/${x.name}"', "is empty"),
    ('o: file [with @"a/b"]', "endings"),
    ('o: int [@with ".a"]', "has no setting `with`"),
    ('o: file = "${x.name}" [with ".i"], @p: file = "${x.name}.i"', "are both at"),
]
STATEMENTS = [
    ('map m(x in first) -> o: file { run "@${x.kind}" }', "has no column `kind`"),
    ('map m(x in first.made) -> o: file { run "@$made" }', "write `x in first`"),
    ('map m(x in first group site) -> o: file = "@${x.name.list}" {}', "${x.name.commas}"),
    ('task t() { run "@${first.made}" }', "add `first` to its arguments"),
    ('map @m(x in first) -> o: file { script "${x.reads}" }', "but no field"),
    ('map @m(x in words) -> o: file { slots numbered\nindex i\nrun "" }', "there is no index"),
    ("task t(first.@made) {}", "write `x in first`"),
    ("task t(@d: float = first.depth) {}", "write `x in first`"),
    ('task t() { when @first.depth > 1\nrun "" }', "each slot has a `depth`"),
    ('task t() { when @count.scrap\nrun "" }', "which is temporary"),
    ('task t(count.n) -> o: file = "@$n" {}', "only a run can tell"),
    ('task t(x in first) -> o: file = "@${x.site}" {}', "no param"),
    ("task t(x in first @join y in first on site) {}", "write `rows NAME"),
    ("task t(@first) -> first: file {}", "which is taken"),
    ("map m(x in words, @first) -> o: file {}", "a second collection"),
    ('map @m(x in words) -> o: file { slot_file "f"\nrun "" }', "`slot_file` needs"),
    ("sub s(@first) { task t() {} }", "pass one of that map's outputs"),
    ('loop l() -> go: json@? { until go\nmax_iterations 2\nrun "" }', "cannot have `?`"),
    ('loop l(@i: file = "l.iter/1/go") -> go: json { until go\nmax_iterations 2\nrun "" }', "its rounds replace"),
    ('input i: file = "i" [@temp]', "only an output"),
    ('input i: file@? = "i"', "cannot be optional"),
    ('input i: file = "@$dir/i"', "which is a folder"),
    ('run_directory "runs/@$lable"', "did you mean `label`?"),
    ("rows @r = first", "nothing uses"),
    ("rows @dir = first", "and of an input"),
    ("rows r = first\nrows @r = first\ntask t(r) {}", "two `rows`"),
    ("rows r = q\nrows @q = r\ntask t(r) {}\ntask u(q) {}", "is made of itself"),
    ("rows @r = x in first cross x in words\ntask t(r) {}", "two items"),
    ("rows r = first where @sise > 1\ntask t(r) {}\ntask u(x in r) {}", "did you mean `size`?"),
    ("rows r = first\ntask t(@r.made) {}", "columns and no outputs"),
    ("rows r = @m\nmap m(x in r) -> o: file {}", "which `r` comes from"),
    ("map m(x in n) -> o: file {}\nmap n(x in @m) -> p: file {}", "wait for each other"),
    ('map m(x in n) -> o: file [temp] {}\nmap n(x in @m) -> p: file = "${x.key}/p" {}', "wait for each other"),
    ("map m(x in first) -> o: @flaot {}\ntask t(x in m where o > 1) {}", "did you mean `float`?"),
    ('map m(x in first group @sight) -> o: file {}\ntask t(m) { run "${m.what}" }', "`sight`"),
]
CASES = [
    *((f"map m({text}) -> o: file {{}}", says) for text, says in COLLECTIONS),
    *((f"map m(x in first) -> {text} {{}}", says) for text, says in OUTPUTS),
    *STATEMENTS,
]


@pytest.mark.parametrize(("text", "says"), CASES, ids=[text for text, _ in CASES])
def test_one_mistake_gets_one_message(written, text, says):
    text = (BASE + text).replace("{}", '{ run "" }')
    before = text.partition("@")[0].split("\n")
    refusal = written(text.replace("@", "")).refusal()
    assert says in refusal and refusal.count("error:") == 1, refusal
    assert f"wf.horus:{len(before) + 1}:{len(before[-1]) + 1}\n" in refusal, refusal


def test_rows_that_double_at_each_step_are_refused_at_once(written):
    steps = [f"rows r{n + 1} = a in r{n} cross b in r{n}" for n in range(400)]
    text = "\n".join(["rows r0 = range 2", *steps, 'task t(r400) { run "" }'])
    assert "limit of 100 collections" in written(text).refusal()
