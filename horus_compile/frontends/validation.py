"""Pydantic's complaints about a YAML document, in the document's words and at its lines."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator

from pydantic import ValidationError

from horus_compile.diagnostics import Diagnostic, listed, suggest
from horus_compile.frontends.yaml_document import Location, YamlDocument, inside

EXPECTED = {
    "string_type": "text",
    "list_type": "a list",
    "tuple_type": "a list",
    "dict_type": "a mapping of keys to values",
    "model_type": "a mapping of keys to values",
    "model_attributes_type": "a mapping of keys to values",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "int_from_float": "a whole number",
}


def explain(
    error: ValidationError,
    document: YamlDocument,
    known_keys: Callable[[Location], Iterable[str]],
    at: Location = (),
) -> Iterator[Diagnostic]:
    """Turns pydantic's errors into diagnostics. `at` locates the value; `known_keys` gives the keys allowed in it."""
    for problem in error.errors(include_url=False):
        kind, context, location = problem["type"], problem.get("ctx", {}), (*at, *problem["loc"])
        key = next((step for step in reversed(location) if isinstance(step, str)), None)
        owner = _owner(document, location)
        if kind in ("extra_forbidden", "invalid_key"):
            hint = suggest(location[-1], known_keys(problem["loc"][:-1]))
            yield Diagnostic(document.span(location, key=True), f"unknown key `{location[-1]}`{owner}", hint)
        elif kind == "missing":
            yield Diagnostic(document.span(location[:-1]), f"the key `{key}` is missing{owner}")
        elif kind == "union_tag_not_found":
            yield Diagnostic(document.span(location), f"the key `kind` is missing{owner}")
        elif kind == "union_tag_invalid":
            hint = suggest(context["tag"], _quoted(context["expected_tags"]))
            yield Diagnostic(document.span((*location, "kind")), f"unknown kind `{context['tag']}`{owner}", hint)
        elif kind == "literal_error":
            hint = suggest(problem["input"], _quoted(context["expected"]))
            yield Diagnostic(document.span(location), f"`{key}` cannot be {listed([problem['input']])}{owner}", hint)
        else:
            subject = "the document" if key is None else f"`{key}`"
            if kind in EXPECTED:
                what = f"{subject} must be {EXPECTED[kind]}"
            elif "error" in context:
                what = str(context["error"])
            else:
                what = re.sub(r"^(Input|String|List|Value)\b", subject, problem["msg"])
            scalar = kind == "string_type" and not isinstance(problem["input"], list | dict | None)
            yield Diagnostic(document.span(location), what + owner, "put it in quotes" if scalar else "")


def _quoted(text: str) -> list[str]:
    return re.findall(r"'([^']*)'", text)


def _owner(document: YamlDocument, location: Location) -> str:
    """The ids of the things around a location, innermost first."""
    ids = []
    value = document.data
    for step in location:
        value = inside(value, step)
        if isinstance(step, int) and isinstance(name := inside(value, "id"), str):
            ids.append(f"`{name}`")
    return f" (in {' of '.join(reversed(ids))})" if ids else ""
