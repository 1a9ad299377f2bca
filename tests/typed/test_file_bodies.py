"""Typed tasks as bodies in the DSL, among shell tasks."""

import pytest

from horus_compile import Refused, check_workflow

TASKS = """
    class Page(BaseModel):
        key: str
        page: Path
        shortest: int = Field(gt=0)

    class Count(Task[Page, Keyed]):
        def run(self, input, ctx):
            note(input.key)
            return Keyed(key=input.key, n=sum(len(word) >= input.shortest for word in input.page.read_text().split()))

    class Counts(BaseModel):
        counts: dict[str, Keyed]
        stamp: Path

    class Report(BaseModel):
        rows: list[Keyed]
        title: str

    class Tabulate(Task[Counts, Report]):
        def run(self, input, ctx):
            input.stamp.write_text("by the task")
            return Report(rows=list(input.counts.values()), title=" ".join(input.counts))

    class Rows(BaseModel):
        rows: list[Keyed]

    class Largest(Task[Rows, Number]):
        def run(self, input, ctx):
            return Number(n=max(row.n for row in input.rows))
"""
WORKFLOW = """\
workflow mixed
input pages: folder = "pages"
param shortest: int = 2

map count(page in pages, shortest) -> counts: folder { typed "tasks.Count" }
task tabulate(count.counts) -> rows: table(key: str, n: int) = "rows.csv", title: file = "title.txt", stamp: file {
    typed "tasks.Tabulate"
}
task largest(tabulate.rows) -> most: json = "most.json" { typed "tasks:Largest" }
task show(largest.most, tabulate.stamp) -> shown: file = "shown.txt" {
    run "cat $stamp $most | tr -d '[:space:]' > $shown"
}
"""


@pytest.fixture
def mixed(typed):
    typed.code(TASKS)
    typed.document = "mixed.horus"
    typed.write({"mixed.horus": WORKFLOW, "pages/one": "a bb cc", "pages/two": "dd"})
    return typed


def test_shell_and_python_steps_mix(mixed):
    assert mixed.horus("run", "mixed.horus").ran == ["one", "two"]
    assert (mixed.read("rows.csv"), mixed.read("title.txt")) == ("n,key\n2,one\n1,two\n", "one two")
    assert mixed.read("shown.txt") == 'bythetask{"n":2}'
    mixed.write({"pages/two": "dd ee ff"})
    assert (mixed.horus("run", "mixed.horus").ran, mixed.read("shown.txt")) == (["two"], 'bythetask{"n":3}')
    mixed.code(TASKS.replace("max(", "min("))
    mixed.horus("run", "mixed.horus")
    assert mixed.read("shown.txt") == 'bythetask{"n":2}'


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("int = 2", "int = 0", "`shortest`.*greater than 0"),
        ("pages, shortest)", "pages)", "Page requires `shortest`"),
        ("(tabulate.rows)", "(row = tabulate.rows)", "did you mean `rows`"),
        ('title: file = "title.txt"', "a: json, b: json", "`b`.*no field"),
        ('most: json = "most.json"', "most: table(n: int)", "no list of rows"),
        ("tasks.Count", "tasks.Page", "not a subclass of Task"),
    ],
)
def test_ports_are_checked_against_the_models(mixed, old, new, words):
    mixed.write({"mixed.horus": WORKFLOW.replace(old, new)})
    with mixed.afresh(), pytest.raises(Refused, match=words):
        check_workflow("mixed.horus")


def run_pair(typed, output, model, value):
    """One typed task returns `Out(x=value)` into `output`, and another notes the `x` that it gets."""
    typed.code(f"""
        class Out(BaseModel):
            x: {model}

        class Row(BaseModel):
            key: str
            n: int | None

        class Make(Task[EmptyConfig, Out]):
            def run(self, input, ctx):
                return Out(x={value})

        class In(BaseModel):
            {"made: Out" if output.startswith("made") else f"x: {model}"}

        class Take(Task[In, Number]):
            def run(self, input, ctx):
                note(getattr(input, "made", input).x)
                return Number(n=0)
    """)
    make = f'task make() -> {output} {{ typed "tasks.Make" }}'
    take = f'task take(make.{output.partition(":")[0]}) -> n: json {{ typed "tasks.Take" }}'
    typed.write({"pair.horus": f"workflow pair\n{make}\n{take}\n"})
    return typed.horus("run", "pair.horus", fails=None)


def test_none_passes_through_a_table(typed):
    rows = "[Row(key='a', n=None), Row(key='b', n=1)]"
    assert run_pair(typed, "x: table(key: str)", "'list[Row]'", rows).trace == [rows]


def test_an_optional_output_that_was_not_written_comes_as_none(typed):
    assert run_pair(typed, "x: json?", "dict | None", "None").trace == ["None"]


def test_infinity_passes_through_a_folder(typed):
    assert run_pair(typed, "made: folder", "float | None", "float('inf')").trace == ["inf"]


def test_the_mask_of_a_secret_is_not_taken_for_the_secret(typed):
    outcome = run_pair(typed, "made: folder", "SecretStr", "'hunter2'")
    assert (outcome.trace, "only its mask" in outcome.output) == ([], True)


@pytest.mark.slow
def test_a_task_that_exits_with_status_0_has_failed(mixed):
    mixed.code(TASKS.replace("return Report(", "raise SystemExit(0); Report("))
    assert "it called sys.exit(0)" in mixed.horus("run", "mixed.horus", fails=True).output


@pytest.mark.slow
def test_the_module_that_builds_a_nested_workflow_counts(typed):
    nested = "from tasks import *\nfrom horus_compile import Workflow\nNested = Workflow('w', [%s]).as_task()"
    typed.code("class Again(Double): pass")
    typed.write(
        {"n.horus": 'workflow n\nparam n: int = 1\ntask t(n) -> out: json = "o.json" { typed "flows.Nested" }\n'}
    )
    for names in ["Double"], ["Double", "Again"]:
        typed.write({"flows.py": nested % ", ".join(names)})
        assert typed.horus("run", "n.horus").trace == names


@pytest.mark.slow
def test_a_new_import_calls_for_a_compile(mixed):
    mixed.horus("compile", "mixed.horus", "-o", "Makefile")
    mixed.write({"extra.py": ""})
    mixed.code(TASKS + "    import extra")
    assert "its code now imports extra.py; compile again" in mixed.again(fails=True).output
    mixed.horus("run", "mixed.horus")


LISTED = """
    class Listing(BaseModel):
        source: Path
        copy_to: Path

    class Takes(BaseModel):
        listing: Listing

    class Copy(Task[Takes, Number]):
        def run(self, input, ctx):
            note("copy")
            input.listing.copy_to.write_text(text := input.listing.source.read_text())
            return Number(n=int(text))
"""
LISTING = """\
workflow listed
task find() -> listing: json { run "cp found.json $listing" }
task copy(find.listing) -> n: int = "n.txt" { typed "tasks.Copy" }
"""


@pytest.mark.slow
def test_the_paths_inside_upstream_json_count(typed):
    typed.code(LISTED)
    typed.write({"listed.horus": LISTING, "found.json": '{"source": "a.txt", "copy_to": "b.txt"}', "a.txt": "1"})
    typed.horus("compile", "listed.horus", "-o", "Makefile")
    assert (typed.again().ran, typed.again().ran) == (["copy"], [])
    typed.write({"a.txt": "2"})
    assert "file `a.txt` changed" in typed.again().output and typed.read("n.txt") == "2"
    (typed / "b.txt").unlink()
    assert (typed.again().ran, typed.again().ran) == (["copy"], [])
    typed.write({"a.txt": "3"})
    typed.horus("accept", "listed.horus")
    assert typed.again().ran == []


SHELVED = """
    class Shelf(BaseModel):
        folder: Path

    class Pick(BaseModel):
        key: str
        shelf: Shelf
        copy_to: Path

    class Take(Task[Pick, EmptyConfig]):
        def run(self, input, ctx):
            note(input.key)
            input.copy_to.write_text((input.shelf.folder / input.key).read_text())
            return EmptyConfig()
"""
SHELVING = """\
workflow shelved
input names: folder = "names"
input shelf: json = "shelf.json"
map take(name in names, shelf) -> copy_to: file = "data/copies/${name.key}" {
    typed "tasks.Take"
    keep true
}
"""


@pytest.mark.slow
def test_of_a_named_folder_that_holds_its_outputs_only_what_a_slot_opens_counts(typed):
    typed.code(SHELVED)
    typed.write({"shelved.horus": SHELVING, "shelf.json": '{"folder": "data"}'})
    typed.write({"names/a": "", "names/b": "", "data/a": "1", "data/b": "2"})
    typed.horus("compile", "shelved.horus", "-o", "Makefile")
    assert (typed.again().ran, typed.again().ran, typed.again().ran) == (["a", "b"], [], [])
    typed.write({"data/b": "3"})
    assert (typed.again().ran, typed.read("data/copies/b")) == (["b"], "3")
    typed.write({"data/b": "2"})
    assert (typed.again().ran, typed.read("data/copies/b")) == ([], "2")
