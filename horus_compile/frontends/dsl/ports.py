"""Types, values and attributes: from a port as it is written to a port of the IR."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, Literal, get_args

from horus_compile import ir
from horus_compile.diagnostics import suggest
from horus_compile.frontends.dsl import settings, syntax
from horus_compile.frontends.dsl.literals import json_in, text_in, value_in
from horus_compile.frontends.dsl.statements import Reader
from horus_compile.frontends.dsl.syntax import Column, List, Mistake, Pair, Setting, Token
from horus_compile.ir.nodes import replace
from horus_compile.passes.patterns import Pattern, spelled, split_path
from horus_compile.runtime.disk.names import hashed_name, is_safe

Role = Literal["input", "param", "argument", "output"]

TYPES: dict[str, ir.Kind] = {
    "file": "file", "folder": "folder", "json": "json", "table": "table", "pickle": "pickle", "custom": "custom",
    "lines": "lines",
    "str": "string", "int": "number", "float": "number", "bool": "boolean",
    "list": "list", "choice": "choice", "multichoice": "multichoice",
}  # fmt: skip
TYPE_NAMES = {kind: name for name, kind in TYPES.items()}
MEANT = {
    "string": "str", "text": "str", "integer": "int", "number": "float", "boolean": "bool",
    "dir": "folder", "directory": "folder", "path": "file", "csv": "table", "tsv": "table",
}  # fmt: skip
SHAPES: dict[str, tuple[tuple[type, ...], str]] = {
    "str": ((str,), "text in double quotes"),
    "int": ((int,), "a whole number"),
    "float": ((int, float), "a number"),
    "bool": ((bool,), "true or false"),
    "choice": ((str, int, float, bool), "one of its options"),
    "list": ((tuple,), 'a list such as [1, "b"]'),
    "multichoice": ((tuple,), "a list of its options"),
}
# After the `=` of a value stands the value, and after that of an output its path. An attribute gives the other.
VALUE_PATH, OUTPUT_VALUE = settings.table(path=settings.filled), settings.table(value=settings.literal)


def identifier(token: Token) -> str:
    if not (name := text_in(token)) or "\0" in name:
        raise Mistake(token, "a name cannot be empty, or hold a NUL character")
    return name


def type_name(port: ir.Port) -> str:
    return "int" if port.limits and port.limits.whole else TYPE_NAMES[port.kind]


def literal_of(node: syntax.Port) -> syntax.Value | None:
    """The literal after a port's `=`, including `true` and `false`, which parse as references."""
    path = node.reference
    return path[0] if path and len(path) == 1 and path[0] in ("true", "false") else node.literal


def typed_by_value(node: syntax.Port, literal: syntax.Value) -> syntax.Port:
    name = {str: "str", int: "int", float: "float", bool: "bool", tuple: "list"}[type(value_in(literal))]
    return node._replace(type=syntax.Type(node.name.saying(name), []))


def stand_in(reader: Reader, name: Token, kind: ir.Kind) -> ir.Port:
    """A placeholder for a port whose mistake is reported already."""
    return ir.Port(name.strip("`"), kind, _nowhere(name), span=reader.span(name))


def _nowhere(name: Token) -> str:
    """A path that clashes with no other, so that one mistake makes one message."""
    return f"horus-out/{name.line}.{name.column}"


def lower_port(reader: Reader, node: syntax.Port, role: Role, path: str = "") -> ir.Port:
    """Lowers a port that has a type, with `path` as its default. Raises Mistake only if the type is wrong."""
    assert node.type
    name, written = identifier(node.name), node.type.name
    kind = _kind(name, written, role)
    facts = _details(node.type)
    if node.type.optional and role != "output":
        hint = "only an output or a column can be; an argument is optional if the output that feeds it is"
        reader.note(node.type.optional, f"the {role} `{name}` cannot be optional", hint)
    facts["optional"] = role == "output" and bool(node.type.optional)
    found: dict[str, Any] = {}
    if node.attributes:
        attributes = node.attributes
        if role != "output" and (temp := [one for one in attributes if one.name == "temp"]):
            reader.note(temp[0], f"the {role} `{name}` cannot be `temp`", "only an output can be made again")
            attributes = [one for one in attributes if one not in temp]
        found = reader.settings(attributes, _attributes(kind, role), f"the {written} `{name}`")
        facts |= settings.fields_in(found, settings.PORT | settings.COMPANIONS | settings.TEMP)
    if kind == "custom":
        facts["plugin"] = _plugin(reader, written, facts.pop("ref"), found.get("fields", "{}"))
    if kind in ir.VALUE_KINDS:
        limits = settings.fields_in(found, settings.LIMITS.get(kind, {}))
        stated = ir.Limits(**limits, options=facts.pop("options", ()), whole=written == "int")
        facts["limits"] = None if stated == ir.Limits() else stated
        if "on" in found or "off" in found:
            facts["switch"] = found.get("on", True), found.get("off", False)
    port = ir.Port(name, kind, found.get("path", path), default=role == "output", span=reader.span(node.name), **facts)
    # Only an argument can refer to something. Elsewhere a bare word is a literal that lacks its quotes.
    literal = literal_of(node) if role == "argument" or not node.reference else node.reference[0]
    with reader:
        if role == "output" or kind not in ir.VALUE_KINDS:
            port = port if literal is None else with_path(port, literal)
            return with_value(port, found["value"]) if "value" in found else port
        if literal is not None:
            return with_value(replace(port, path=found.get("path", "")), literal, len(node.reference or ()) > 1)
        if role == "param" and "path" in found:
            raise Mistake(node.name, f"the param `{name}` has a path to be written to, but no value")
        return port
    return replace(port, path=_nowhere(node.name))


def _kind(name: str, written: Token, role: Role) -> ir.Kind:
    if (kind := TYPES.get(written)) is None:
        raise Mistake(written, f"there is no type `{written}`", suggest(MEANT.get(written, written), TYPES))
    wrong, right = ("input", "param") if kind in ir.VALUE_KINDS else ("param", "input")
    if role == wrong:
        raise Mistake(written, f"the {role} `{name}` cannot be of type `{written}`", f"declare it with `{right}`")
    return kind


def _attributes(kind: ir.Kind, role: Role) -> settings.Table:
    entries = settings.PORT | settings.LIMITS.get(kind, {}) | settings.OF_KIND.get(kind, {})
    if role == "output":
        return entries | settings.TEMP | (OUTPUT_VALUE if kind in ir.VALUE_KINDS else settings.COMPANIONS)
    return entries | (VALUE_PATH if kind in ir.VALUE_KINDS else settings.COMPANIONS)


def with_path(port: ir.Port, node: syntax.Value) -> ir.Port:
    if not isinstance(node, Token) or node.type != "STRING" or not text_in(node):
        raise Mistake(node, f"the path of `{port.id}` must be text in double quotes, and not empty")
    parts = path_parts(node)
    is_plain = all(isinstance(part, str) for part in parts)
    return replace(port, path=spelled(parts), pattern=() if is_plain else parts, default=False)


def path_parts(node: Token) -> Pattern:
    try:
        return split_path(text_in(node))
    except ValueError as error:
        raise Mistake(node.part("${"), str(error), "write `${NAME}` for a param, and `$$` for a dollar") from None


def in_slots(port: ir.Port, node: syntax.Port, items: Collection[str], default: str) -> ir.Port:
    """Places the output of a map. Unless it is a folder or its path names an item, it is a file in each slot."""
    if port.kind == "folder" or any(isinstance(part, ir.Hole) and part.name in items for part in port.pattern):
        return port
    if port.default:
        return replace(port, file=port.id if is_safe(port.id) else hashed_name(port.id))
    if "/" not in port.path and port.path not in (".", ".."):
        return replace(port, path=default, file=port.path, default=True)
    if port.path == _nowhere(node.name):
        return port
    item = next(iter(items), "ITEM")
    if holes := [part.name for part in port.pattern if isinstance(part, ir.Hole)]:
        hint = f"`{holes[0]}` is no item of this map; name one, as in `${{{item}.key}}`"
    else:
        hint = f"name the item in the path, as in `${{{item}.key}}`; or give a bare file name, which lies in the slot"
    raise Mistake(node.literal or node.name, f"all slots would write the one file `{port.path}`", hint)


def with_value(port: ir.Port, node: syntax.Value, is_reference: bool = False) -> ir.Port:
    shapes, wanted = SHAPES[type_name(port)]
    value = None if is_reference else value_in(node)
    if type(value) not in shapes:
        raise Mistake(node, f"`{port.id}` is of type `{type_name(port)}`, so its value must be {wanted}")
    if isinstance(node, List) and (inner := [element for element in node.elements if isinstance(element, List)]):
        raise Mistake(inner[0], f"the list `{port.id}` cannot hold a list", "put nested data in a `json` input")
    return replace(port, value=value)


def _details(node: syntax.Type) -> dict[str, Any]:
    """What stands in brackets after a type's name."""
    name, details = node.name, node.details
    if name == "table":
        columns: dict[str, ir.Column] = {}
        for column in details:
            if not isinstance(column, Column):
                raise Mistake(column, "a column needs a name and a type", "write table(name: str, age: int)")
            if column.type not in get_args(ir.CellType):
                hint = suggest(MEANT.get(column.type, column.type), get_args(ir.CellType))
                raise Mistake(column.type, f"a column cannot be of type `{column.type}`", hint)
            if (heading := identifier(column.name)) in columns:
                raise Mistake(column, f"two columns are called `{heading}`")
            columns[heading] = ir.Column(heading, text_in(column.type), bool(column.optional))  # type: ignore[arg-type]
        return {"columns": tuple(columns.values()) or None}
    written = Setting(name, [Pair(one.name, one.type) if isinstance(one, Column) else one for one in details])
    if name == "custom":
        return {"ref": settings.filled(written)}
    if details and name in ("choice", "multichoice"):
        return {"options": settings.scalars(written)}
    if details:
        raise Mistake(details[0], f"the type `{name}` takes nothing in brackets", "limits follow the value: 3 [min 1]")
    return {}


def _plugin(reader: Reader, at: Token, ref: str, fields: str) -> ir.Plugin:
    if not isinstance(data := json_in(at, fields), dict):
        raise Mistake(at, f"the `fields` of `{ref}` must be a JSON object")
    if not reader.folder:
        return ir.Plugin(ref, fields, iterable=True)

    from pydantic import ValidationError

    from horus_compile.frontends.horus.custom_kinds import class_of_kind, plugin_of

    try:
        if (kind := class_of_kind(ref, reader.folder)) is None:
            raise Mistake(at, f"there is no kind `{ref}`", 'name its class: custom("module:Class")')
        return plugin_of(kind.model_validate(data | {"id": "id", "path": "path"}))
    except ValidationError as error:
        fault = error.errors()[0]
        reason = fault["msg"].removeprefix("Value error, ")
        raise Mistake(at, f"the `{'.'.join(map(str, fault['loc']))}` of `{ref}` is wrong: {reason}") from None
    except ValueError as error:
        raise Mistake(at, str(error)) from None
