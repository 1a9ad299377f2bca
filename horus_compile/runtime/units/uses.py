"""What a body takes from each of its items: the item itself, some of its columns, or all of them."""

from __future__ import annotations

from ..disk.failure import Failure
from ..items.bindings import is_path_field
from ..items.columns import KEY, MEMBERS, NoColumn
from ..items.item import ATTRIBUTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from horus_compile.ir import Over, Task

    from ..items.columns import Column, Schema


class Use:
    """One cell that each unit of a task takes. It is plain data, so that the job which lists can hand it to lanes.

    Its `kind` is `item` for a listed item, `made` for an output, `path` for a file or folder, or else `text`.
    """

    def __init__(self, item: str, name: str, kind: str, part: str = "") -> None:
        self.item, self.name, self.kind = item, name, kind
        self.part = part  # of the fingerprint; several may share one, and some need none
        self.type, self.origin, self.many = "any", ".", False
        self.output: Sequence[str] = ()  # its task and port
        self.fields: dict[str, str] = {}  # how the body names it, each with what follows the column's name
        self.in_row = False  # it goes into the file that stands for the whole row

    @classmethod
    def of(cls, data: dict[str, Any]) -> Use:
        use = cls("", "", "")
        vars(use).update(data)
        return use


def _use_of(item: str, column: Column, part: str) -> Use:
    kind = "made" if column.output else "path" if column.leaf in ("file", "path") else "text"
    use = Use(item, column.name, kind, part)
    use.type, use.origin, use.many = column.type, column.origin, column.is_list
    use.output = (column.output[0].id, column.output[1].id) if column.output else ()
    return use


def names_itself(field: str) -> bool:
    return not field or is_path_field(field)


def uses_of(task: Task, over: Over, schema: Schema, first: bool) -> Iterator[tuple[Use, Column | None]]:
    """Each with its column. The item itself has none."""
    item, whole = over.item, False
    own_part = "item" if first else f"item {item}"
    declared = schema.listed and not schema.itself and any(column.type != "any" for column in schema.own.values())
    named: dict[str, tuple[Use, Column]] = {}
    for field in over.columns:
        if not (found := _column_named(task, over, schema, field, declared)):
            whole |= names_itself(field) or field == "value"
            continue
        column, rest = found
        if column.name not in named:
            named[column.name] = _use_of(item, column, "" if column is KEY else f"column {item}.{column.name}"), column
        named[column.name][0].fields[field] = rest
    # A slot of a map inside a map depends on its inner item, and on the folder around that only if the body reads it.
    if schema.itself and _is_only_opened(task, over, schema.itself):
        own_part, declared, whole = "", True, False
    if schema.listed:
        yield Use(item, "", "item", own_part if whole or not declared else ""), None
        for use, _ in named.values():
            use.part = use.part if declared and not whole else ""
    elif schema.itself:
        use = _use_of(item, schema.itself, own_part if whole or not schema.itself.is_temp else "")
        use.name = ""
        yield use, schema.itself
    yield from named.values()
    if whole and not schema.itself and (not schema.listed or task.body.kind == "call"):
        yield from row_uses(item, schema, "" if schema.listed else own_part)
    if not schema.listed and "key" not in named:
        yield _use_of(item, KEY, ""), KEY


def _is_only_opened(task: Task, over: Over, itself: Column) -> bool:
    inner = task.map.cross if task.map else ()
    opened = any(other.column == f"{over.item}.{itself.name}" for other in inner)
    return opened and not any(names_itself(f) and f not in ("path.name", "path.stem") for f in over.columns)


def _column_named(task: Task, over: Over, schema: Schema, field: str, declared: bool) -> tuple[Column, str] | None:
    """None for a field of the item itself. In Horus YAML only a sheet has columns."""
    own = names_itself(field) or field in ATTRIBUTES
    if schema.itself and names_itself(field):  # even where it has inherited a column called `path`
        return None
    if not field or not (task.dialect.strict_fields or (schema.listed and schema.folds)):
        return None
    try:
        column, rest = schema.find(field)
    except NoColumn as error:
        if own or (schema.listed and not schema.folds):  # the fields of JSON are checked element by element
            return None
        raise Failure(f"`{over.item}` {error}") from None
    guessed = column.type == "any" and not schema.is_known()
    return None if guessed and own and not declared and (names_itself(field) or schema.itself) else (column, rest)


def row_uses(item: str, schema: Schema, part: str) -> Iterator[tuple[Use, Column]]:
    """The columns of the file that stands for a row, or for a group's members."""
    key = KEY.behind([MEMBERS]) if schema.grouped else KEY
    for column in (key, *(column for column in schema.columns() if not column.is_temp and column.name != "key")):
        use = _use_of(item, column, part)
        use.in_row = True
        yield use, column
