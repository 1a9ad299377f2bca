"""The tutorial, the reference and the editor's grammar are true to the language."""

import json
import re

import pytest
from scratch_project import ROOT

from horus_compile.api import check_workflow, format_text
from horus_compile.frontends.dsl import settings, tasks
from horus_compile.frontends.dsl.grammar import load_grammar
from horus_compile.frontends.dsl.ports import TYPES

REFERENCE = (ROOT / "docs/dsl.md").read_text()
KEYWORDS = [terminal.pattern.value for terminal in load_grammar().terminals if terminal.pattern.value.isalpha()]


def snippets(page):
    return re.findall(r"(?ms)^```(\w+) ?(\S*)\n(.*?)^```$", page)


@pytest.mark.slow
def test_the_tutorial_runs_as_it_says(project):
    output, shown = "", 0
    for language, option, text in snippets((ROOT / "docs/tutorial.md").read_text()):
        if language == "horus":
            assert format_text(text) == text
            project.write({option.removeprefix("file="): text})
        elif language == "sh":
            output = project.call("bash", "-ec", text, fails=option == "fails").output
        else:
            assert text.strip() in output
            shown += 1
    assert shown


@pytest.mark.parametrize("text", [text for _, _, text in snippets(REFERENCE)], ids=lambda text: text.split()[1])
def test_the_snippets_of_the_reference_are_sound_and_laid_out(project, text):
    project.write({"wf.horus": text})
    assert check_workflow(project / "wf.horus").tasks
    assert format_text(text) == text


def test_the_reference_names_every_keyword_type_and_setting():
    tables = [*tasks.TABLES.values(), *settings.LIMITS.values(), *settings.OF_KIND.values(), settings.PORT]
    names = {*KEYWORDS, *TYPES, *tasks.PLACES, *settings.WORKFLOW, *settings.SUB}.union(*tables)
    assert names - set(re.findall(r"\w+", " ".join(re.findall(r"`[^`\n]+`", REFERENCE.replace("``", ""))))) == set()


def test_the_editor_knows_every_keyword_and_type():
    def patterns(node):
        for key, value in node.items() if isinstance(node, dict) else enumerate(node if isinstance(node, list) else ()):
            yield from [re.compile(value).pattern] if key in ("match", "begin", "end") else patterns(value)

    grammar = json.loads((ROOT / "editors/vscode/horus.tmLanguage.json").read_text())
    assert {*KEYWORDS, *TYPES} - set(re.findall(r"\w+", " ".join(patterns(grammar)))) == set()
