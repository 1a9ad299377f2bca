"""What rows mean to the compiler, and how they are laid out."""

import pytest
from scratch_project import over, task

from horus_compile import api, ir

BODY = '{ run "" }'


def tasks(project, **settings):
    workflow = api.check_workflow(api.Document(project / project.document, settings=settings))
    return {one.id: one for one in workflow.tasks}


def test_the_new_keywords_are_still_names(written):
    found = tasks(
        written(f"""
            input range: folder = "r"
            input rows: table(where: str, group: int, on: str) = "rows.csv"
            param json: int = 2
            param match: int = 1
            map join(by in range by stem cross on in range json) -> rows: folder {{
                conda {{ env rows = 1, range = 2 }}
                run ""
            }}
            map group(where in rows where group > json where group > match group on) -> lines: file {BODY}
        """)
    )
    first, second = ir.overs_of(found["join"])
    assert (first.source, first.key, second.source) == ("port", "stem", "range")
    clauses = found["group"].map.over[0].clauses
    assert [(one.kind, *one.columns) for one in clauses] == [("where", "group"), ("where", "group"), ("group", "on")]


def test_an_input_comes_before_a_map_of_its_name(written):
    found = tasks(
        written(f"""
            input notes: folder = "notes"
            map notes(n in notes) -> out: folder {BODY}
            task t(notes) {BODY}
            map grid(notes in range 2 cross b in notes.out) -> o: folder {BODY}
        """)
    )
    assert not found["t"].gathers and found["grid"].map.cross[0].chained


def test_only_a_word_by_itself_can_be_several(written):
    body = """a @ "@" b@ @b '@' $(c @) `d @` > @ <@ e\\ @ x=(@) @;@|@ \\\n@\\\n"""
    found = tasks(written(f'task t(x in [1, 2]) {{ run """{body.replace("@", "${x.x}")}""" }}'))
    alone = [int(part.alone) for part in found["t"].body.text.parts if isinstance(part, ir.Hole)]
    assert alone == [1, 0, 0, 0, 0, 1, 1, 0, 0, 0, 1, 1, 1, 1, 1]


def test_params_reach_paths_through_arguments_and_sub_workflows(written):
    project = written(f"""
        param k: int = 3
        param tag: str = "a$b"
        input data: file = "in/$tag-$$k"
        run_directory "runs/$k"
        task plain(data, n = 7, other = k) -> o: file = "$n-$other" {BODY}
        sub s(depth = k) {{
            param depth: int
            map m(x in range 2) -> o: file = "./d$depth//${{x}}.txt", f: file = "f$depth" {BODY}
        }}
    """)
    found = tasks(project, k="5")
    assert (found["plain"].inputs[0].path, found["plain"].outputs[0].path) == ("in/a$b-$k", "runs/5/7-5")
    scattered, in_slot = found["s/m"].outputs
    assert scattered.pattern == ("runs/5/s/d5/", ir.Hole("x"), ".txt")
    assert (in_slot.path, in_slot.file, in_slot.default) == ("runs/5/horus-out/s/m/f", "f5", True)
    assert tasks(project, data="/x/$k")["plain"].inputs[0].path == "/x/$k"


def test_a_dollar_in_a_yaml_path_is_a_dollar_in_its_conversion_too(project):
    mapped = task("m", "true", {"d": "$in/"}, {"o": "${out}/"}, over=over("d"))
    project.define(mapped, orchestrator_target={"kind": "local", "working_directory": "$run"})
    assert tasks(project)["m"].outputs[0].path == "$run/${out}"
    assert '"$${out}"' in api.convert_workflow(project / "wf.yaml").text


LAID_OUT = """workflow w

input sheet: table(a: str, mate: file?) = "s.csv" [with [".x", ".y"]]
rows short = x in sheet by (a, mate) join y in sheet on (a, mate) = (mate, a)
rows pairs = tumour in samples_that_passed where condition == "tumour"
    join normal in samples_that_passed where condition == "normal" on patient
rows long = samples_that_passed
    where condition in ["tumour", "relapse", "metastasis"]
    where depth >= least  # from the pilot
    group (patient, site)

map m(x in range 3 cross y in [1, 2]) -> o: file? [temp] {
    run ""
}
"""


@pytest.mark.parametrize("text", [LAID_OUT, LAID_OUT.replace(" (", "(").replace("?", " ?").replace("s = ", "s =\n")])
def test_layout(text):
    assert api.format_text(text) == LAID_OUT
