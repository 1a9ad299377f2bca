"""The reference and the editor's grammar are true to the language."""

import json
import re

from scratch_project import ROOT

from horus_compile.api import check_workflow, format_text
from horus_compile.frontends.dsl import settings, tasks
from horus_compile.frontends.dsl.grammar import load_grammar
from horus_compile.frontends.dsl.ports import TYPES

REFERENCE = (ROOT / "docs/dsl.md").read_text()
KEYWORDS = [terminal.pattern.value for terminal in load_grammar().terminals if terminal.pattern.value.isalpha()]


def test_the_snippets_of_the_reference_are_one_sound_workflow(project):
    text = "\n".join(re.findall(r"(?ms)^```horus[ \w]*\n(.*?)^```$", REFERENCE))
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
