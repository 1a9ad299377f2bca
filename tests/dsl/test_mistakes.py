"""Each mistake gets one message, at its place. In these documents, `@` marks the place."""

import pytest

from horus_compile.api import Refused, check_workflow

BODY = '{ run "true" }'
MADE = f"task a() -> out: file {BODY}\n"
DOCS = 'input docs: folder = "d"\n'
PARAMS = 'param n: int = 3\nparam v: bool = true\nparam mode: choice("fast", "full") = "fast"\n'
SYNTAX = [
    ('task a() @{\n run "x"\n\ntask b() {\n run "y"\n}', "this `{` is never closed"),
    ('sub s() {\n  task a() @{\n    run "x"\n}', "this `{` is never closed"),
    (f"task a() {BODY}\n@}}", "no block is open here"),
    (f"task a(x @-> out: file {BODY}", "expected `)`, `,`, `.`, `:`, `=` or `in`, but found `->`"),
    ('task a() {\n run @"echo\n}', "this quote is never closed"),
    ('task a() {\n run @"""\n echo\n}', 'this `"""` is never closed'),
    ('task a() {\n run @"""\n echo\n}\ntask b() {\n run """\n echo $x\n """\n}', 'this `"""` is never closed'),
    ('task a() { run "echo "@$x" y" }', "the quote before this ends the text"),
    ("task a() { run @'echo' }", "plain double quotes"),
    ("task a() { run @echo hi > x }", "a body goes in double quotes"),
    (f"@taks a() {BODY}", "did you mean `task`?"),
    (f"@rule a() {BODY}", "did you mean `task`?"),
    ('@Input x: file = "x"', "did you mean `input`?"),
    ("task a() {\n retries@: 2\n}", "`retries` takes no `:`"),
    ("task a() {\n retries @= 2\n}", "`retries` takes no `=`"),
    ("task a() {\n run @|\n  echo\n}", "does not start a body"),
    ('task a()@:\n  run "x"', "not under a `:`"),
    ("tasks@:\n  - id: a", "this looks like YAML"),
    ("task a() {\n @- run\n}", "this is not YAML"),
    ('task a() { retries 1@; run "x" }', "one statement a line"),
    (f"task my@-task() {BODY}", "a name cannot hold a `-`"),
    ("input x: file = data@/x", "a path goes in double quotes"),
    ('input x @= "x"', "expected `:`, but found `=`"),
    ("param x: int =@\n", "expected `[`, a name, a number or text in double quotes, but found the end of the file"),
    (f"map m(x @of docs) -> out: folder {BODY}", "map NAME(ITEM in COLLECTION)"),
    (f"task a() @out: file {BODY}", "expected `->` or `{`"),
    ("@// note", "a comment starts with `#`"),
    ("uses " + "[" * 50 + "@[", "limit of 50"),
]
MEANING = [
    ('input x: @fiel = "x"\ntask a(x) { run "cat $x" }', "did you mean `file`?"),
    ('param x: @string = "x"', "did you mean `str`?"),
    ('param x: @file = "x"', "declare it with `input`"),
    ("input x: @int = 3", "declare it with `param`"),
    ('param x: int = @"3"', "must be a whole number"),
    ("param x: int = @2.5", "must be a whole number"),
    ("param x: bool = @1", "must be true or false"),
    ("param x: bool = @True", "write `true` or `false`"),
    ("param x: str = @word", "text goes in double quotes"),
    ("param @x: int = 0 [min 1]", "below its minimum of 1"),
    ("param x: int = 0 [@mn 1]", "did you mean `min`?"),
    (f"param @x: int\ntask a(x) {BODY}", "--set x=VALUE"),
    (f"input @x: file\ntask a(x) {BODY}", "--set x=PATH"),
    (f"sub s() {{\ninput @x: file\ntask a(x) {BODY}\n}}", "pass it to `s`"),
    ("input x: file = @3", "must be text"),
    ('input x: table(a: @integer) = "x"', "did you mean `int`?"),
    ('input x: file = "a"\nparam @x: int = 1', "two roots are called `x`"),
    (f"{MADE}task @a() -> other: file {BODY}", "two tasks are called `a`"),
    (f"{DOCS}map m(x in @dosc by id) -> out: folder {BODY}", "did you mean `docs`?"),
    (f"{MADE}task b(@out) {BODY}", "did you mean `a.out`?"),
    (f"{MADE}task b(@a) {BODY}", "name its output: `a.out`"),
    (f"{MADE}task b(a.@otu) {BODY}", "did you mean `out`?"),
    (f"{MADE}task b(@c.out) {BODY}", "there is no task `c`"),
    (f"{DOCS}task b(@docs.x) {BODY}", "`docs` is not a task"),
    (f"{MADE}task b(a.@out) -> out: file {BODY}", "other = a.out"),
    (f"{MADE}task c() -> out: file {BODY}\ntask b(a.out, c.@out) {BODY}", "two arguments of `b` are called `out`"),
    (f"{MADE}task b(@x: folder = a.out) {BODY}", "takes a folder"),
    (f"task a(z = @a.x) -> x: file {BODY}", "wait for each other"),
    (f"{DOCS}task t(x in docs @cross y in docs) -> out: folder {BODY}", "declare it with `map`"),
    (f"{DOCS}map @m(docs) -> out: folder {BODY}", "has no collection"),
    (f"{DOCS}map m(x in docs, @y in docs) -> out: folder {BODY}", "write `zip`"),
    (f'{DOCS}map m(x in docs) -> out: file = @"a/b" {BODY}', "all slots would write"),
    (f"{DOCS}map m(@x in docs by size) -> out: folder {BODY}", "cannot key the files"),
    (f'{DOCS}map m(x in docs) -> o: folder {{ on_item_failure @dorp\nrun "x" }}', "did you mean `drop`?"),
    (f'{DOCS}task t(docs) {{ run "echo @${{docs.nmae}}" }}', "did you mean `name`?"),
    ("task @a() {}", "has no body"),
    ("preset p { @when a ran }", "write it in the task itself"),
    (f'{DOCS}task t(docs) {{ run "echo @${{docs.`name`}}" }}', "takes no backticks"),
    ('task a() { @rnu "x" }', "did you mean `run`?"),
    ('task a() { @command "x" }', "did you mean `run`?"),
    ('task a() { run "x"\n@code "y" }', "two bodies"),
    ('task a() { run "x"\n@run "y" }', "`run` is set twice"),
    ('task a() { run "x"\n@batch 2 }', "it is for a `map`"),
    ('task a() { run "x"\nretries @-1 }', "a whole number from 0"),
    ('task a() { run "x"\ntimeout @soon }', "not a length of time"),
    ('task a() { run "x"\nwith @big }', "no preset `big`"),
    ('task a() { run "x"\nafter @b }', "there is no task `b`"),
    ('task a() { run "x"\nwhen @flag }', "no input or param `flag`"),
    ('task a() { run "x"\nconda { @image "y" } }', "`conda` has no setting `image`"),
    ('loop @l() -> o: json { run "x"\nuntil o }', "has no `max_iterations`"),
    ('sub s() { from @"wf.horus" }', "includes itself"),
    (f'sub s() {{ from @"gone.horus" }}\ntask t(s.x) {BODY}', "no `.horus` file"),
    ('sub s() {\n@when a ran\nparam p: bool = true\ntask t() { when p\nrun "" }\n}\n' + MADE, "cannot have a `when`"),
    ('task a() { @function "nowhere:f" }', "nowhere"),
    ('input x: @custom("nowhere:Kind") = "x"', "nowhere"),
    ("sub @s() {}", "has no tasks"),
    ('loop l() -> o: json = @"o" { run "x"\nuntil o\nmax_iterations 2 }', "of a loop cannot have a path"),
    ('map @m() -> o: folder { run "x"\nrange 2\nindex o }', "the index `o` of `m` clashes"),
    (f'{DOCS}task t() {{ run "echo $(ls @$docs)" }}', "add `docs` to its arguments"),
    (f'{MADE}task t() {{ run """\n  true\n  x --out @${{out.path}}\n""" }}', "add `a.out` to its arguments"),
    (f"""{PARAMS}task t() {{ code "print('@$n')" }}""", "uses `n`, which it does not take"),
    (f'{PARAMS}task t() {{ run "x"\nwhen mode == @"fsat" }}', "did you mean `fast`?"),
    (f'{PARAMS}task t() {{ run "x"\nwhen mode not in @["fast", "all"] }}', "`all` is not an option"),
    (f'{PARAMS}task t() {{ run "x"\nwhen n > @"3" }}', 'cannot be compared with "3"'),
    (f'{PARAMS}task t() {{ run "x"\nwhen v == @"true" }}', "is of type `bool`"),
    (f'{PARAMS}task t() {{ run "x"\nwhen n contains @3 }}', "contains nothing"),
    (f'{PARAMS}task t() {{ run "x"\nwhen n.@size }}', "has no keys"),
    (f'{MADE}task t() {{ run "x"\nwhen a.out in @3 }}', "needs a list"),
    (f'{PARAMS}task t(@x: bool = v [on "-v"]) {BODY}', "give `v` the same `on` and `off`"),
    (f'{PARAMS}sub s(@v) {{ param v: bool [on "-v"]\ntask t(v) {BODY} }}', "give `v` the same `on` and `off`"),
    (f"sub s(n = @2.5) {{ param n: int = 1\ntask t(n) {BODY} }}", "must be a whole number"),
    (f'{DOCS}map @m(x in docs) -> o: folder {{ run "x"\nindex i }}', "so there is no index `i`"),
    ('map m() -> o: folder { run "x"\nrange 2\nslot_file @"../x" }', "not a path"),
    (f'{PARAMS}sub s() {{ task t() {{ run "echo @$n" }} }}', "declare `n` in the `sub` too"),
    (f'{DOCS}map m(doc in docs) -> o: folder {{ run "echo @${{dco.key}}" }}', "did you mean `doc`?"),
    ("@workflow again", "stands once"),
]


@pytest.mark.parametrize(("text", "says"), SYNTAX + MEANING, ids=[says for _, says in SYNTAX + MEANING])
def test_one_mistake_gets_one_message(written, text, says):
    before = text.partition("@")[0].split("\n")
    refusal = written(text.replace("@", "")).refusal()
    assert says in refusal
    assert f"wf.horus:{len(before) + 1}:{len(before[-1]) + 1}\n" in refusal
    assert refusal.count("error:") == 1, refusal


def test_mistakes_of_syntax_come_together(written):
    text = """
input x @= "x"
task a(
    x @y,
    z,
) -> out: file {
    run "fine"
}
sub s() {
    task b() {
        retries@: 2
        timeout @= 3
        run @|
            echo {a,b}
    }
    @taks c() { run "true" }
}
task d() { run @'echo' }
task e()@:
    run "true"
task sound() { run "true" }
param n@ 3
"""
    lines = text.split("\n")
    with pytest.raises(Refused) as refused:
        check_workflow(written(text.replace("@", "")) / "wf.horus")
    found = [one.span.line for one in refused.value.diagnostics]
    assert found == [number for number, line in enumerate(lines, 2) if "@" in line]


def test_mistakes_of_all_kinds_come_together(written):
    text = 'param n: int = "1"\ntask a(gone) { run "${task.nope}" }\ntask b(a.none) { timeout x\nrun "" }'
    assert written(text).refusal().count("error:") == 5


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("", "is empty"),
        ("# only this", "is empty"),
        ("worklfow w", "did you mean `workflow`?"),
        ("param x: int = 1", "starts with `workflow"),
    ],
)
def test_a_document_starts_with_its_name(written, text, says):
    assert says in written("", {"wf.horus": text}).refusal()


@pytest.mark.parametrize(
    "line",
    [
        'secrets A = "hunter2" B',
        'secrets A: "hunter2"',
        "secrets A = 'hunter2'",
        'secrets A = "hunter2',
        'secrets B,\n A = "hunter2", C = []',
        'secret A = "hunter2"',
        'secrets { A "hunter2" }',
    ],
)
def test_no_message_shows_a_secret(written, line):
    assert "hunter2" not in written(f'task a() {{\n run "true"\n {line}\n}}').refusal()


@pytest.mark.parametrize(
    "body",
    [
        "n=1; echo $n",
        "for n in 1 2; do echo $n; done",
        "while read -r a n; do echo $n; done",
        "echo $$n ${n:-1} \\$n '$n' # $n",
        ". ./settings.sh; echo $n",
        "cat <<'END'\n$n\nEND",
        "echo $unknown '${some.template}'",
    ],
)
def test_a_variable_of_the_shell_may_share_a_params_name(written, body):
    assert check_workflow(written(f'{PARAMS}task t() {{ run """{body}""" }}') / "wf.horus").tasks


def test_a_field_is_reported_at_each_place_where_it_counts(written):
    body = "# ${o.pth}\necho $${o.pth}\necho ${o.pth}\ncat ${o.pth}"
    refusal = written(f'task t() -> o: file {{ run """\n{body}\n""" }}').refusal()
    assert [line.split(":", 1)[1] for line in refusal.splitlines() if "-->" in line] == ["5:6", "6:5"]
